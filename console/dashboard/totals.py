"""The totals that one person may see. Every page and download of the dashboard gets its numbers here."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

from accounts.models import User
from console.dashboard.counting import parse_team_ids
from console.dashboard.figures import Counts
from console.dashboard.selection import Period, Selection
from handoffs.models.total import Total
from monitor.models import StoredPolicy
from workflows.models import Version, Workflow

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class TotalRow:
    start: date
    workflow: int
    version: int
    policy: str
    teams: str
    counts: dict[str, int]


def visible_totals(workflow: Workflow | None, period: Period, reader: User) -> list[TotalRow]:
    """Returns the period's totals. Unless an admin, the reader must be in every team that a row is limited to."""
    totals = Total.objects.filter(span=period.span, start__range=(period.first, period.last))
    totals = totals.filter(workflow=workflow) if workflow else totals
    rows = [TotalRow(*row) for row in totals.values_list("start", "workflow", "version", "policy", "teams", "counts")]
    if reader.is_admin:
        return rows
    own_teams = set(reader.teams.values_list("pk", flat=True))
    return [row for row in rows if not row.teams or parse_team_ids(row.teams) <= own_teams]


def filter_totals(rows: Iterable[TotalRow], selection: Selection) -> list[TotalRow]:
    version, policy = selection.version, selection.policy
    return [row for row in rows if (not version or row.version == version.pk) and policy in ("", row.policy)]


def sum_counts(counts: Iterable[dict[str, int]]) -> Counts:
    total: defaultdict[str, int] = defaultdict(int)
    for addend in counts:
        for name, count in addend.items():
            total[name] += count
    return Counts(total)


def sum_by(rows: Iterable[TotalRow], by: Callable[[TotalRow], K]) -> dict[K, Counts]:
    groups: defaultdict[K, list[dict[str, int]]] = defaultdict(list)
    for row in rows:
        groups[by(row)].append(row.counts)
    return {key: sum_counts(counts) for key, counts in groups.items()}


def workflow_names(ids: Iterable[int]) -> dict[int, str]:
    return dict(Workflow.objects.filter(pk__in=set(ids)).order_by("name", "pk").values_list("pk", "name"))


def version_names(ids: Iterable[int]) -> dict[int, str]:
    """Returns each version's name by its id, oldest first."""
    numbers = Version.objects.filter(pk__in=set(ids)).order_by("pk").values_list("pk", "number")
    return {pk: f"Version {number}" for pk, number in numbers}


def policy_names(policies: Iterable[str]) -> dict[str, str]:
    """Names each policy, oldest first. Some runs have none: the monitor is not asked if a run makes no call."""
    layers = {policy: tuple(map(int, policy.split("-"))) for policy in policies if policy}
    stored = StoredPolicy.objects.filter(pk__in={pk for pair in layers.values() for pk in pair})
    numbers = dict(stored.values_list("pk", "number"))
    names = {}
    for policy, (default, own) in sorted(layers.items(), key=lambda item: item[1]):
        base = f"Default triggers {numbers[default]}" if default in numbers else "Original triggers"
        names[policy] = f"{base} + own {numbers[own]}" if own in numbers else base
    return names
