"""The totals that one person may see. Every page and download of the dashboard gets its numbers here."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

from accounts.models import User
from console.dashboard.counting import teams_in
from console.dashboard.figures import Counts
from console.dashboard.periods import Period
from console.dashboard.selection import Selection
from handoffs.models.total import Total
from monitor.models import StoredPolicy
from workflows.models import Version, Workflow

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class Sum:
    start: date
    workflow: int
    version: int
    policy: str
    teams: str
    counts: dict[str, int]


def sums_of(workflow: Workflow | None, period: Period, reader: User) -> list[Sum]:
    totals = Total.objects.filter(span=period.span, start__range=(period.first, period.last))
    totals = totals.filter(workflow=workflow) if workflow else totals
    found = [Sum(*row) for row in totals.values_list("start", "workflow", "version", "policy", "teams", "counts")]
    if reader.is_admin:
        return found
    own = set(reader.teams.values_list("pk", flat=True))
    return [one for one in found if not one.teams or teams_in(one.teams) <= own]


def narrowed(sums: Iterable[Sum], selection: Selection) -> list[Sum]:
    version, policy = selection.version, selection.policy
    return [one for one in sums if (not version or one.version == version.pk) and policy in ("", one.policy)]


def added_up(counts: Iterable[dict[str, int]]) -> Counts:
    total: defaultdict[str, int] = defaultdict(int)
    for one in counts:
        for name, count in one.items():
            total[name] += count
    return Counts(total)


def grouped(sums: Iterable[Sum], by: Callable[[Sum], K]) -> dict[K, Counts]:
    groups: defaultdict[K, list[dict[str, int]]] = defaultdict(list)
    for one in sums:
        groups[by(one)].append(one.counts)
    return {key: added_up(counts) for key, counts in groups.items()}


def workflow_names(ids: Iterable[int]) -> dict[int, str]:
    return dict(Workflow.objects.filter(pk__in=set(ids)).order_by("name", "pk").values_list("pk", "name"))


def version_names(ids: Iterable[int]) -> dict[int, str]:
    """Oldest first."""
    numbers = Version.objects.filter(pk__in=set(ids)).order_by("pk").values_list("pk", "number")
    return {pk: f"Version {number}" for pk, number in numbers}


def policy_names(policies: Iterable[str]) -> dict[str, str]:
    """Oldest first. The monitor is not asked about a run that makes no call, so some have no policy."""
    layers = {policy: tuple(map(int, policy.split("-"))) for policy in policies if policy}
    stored = StoredPolicy.objects.filter(pk__in={pk for pair in layers.values() for pk in pair})
    numbers = dict(stored.values_list("pk", "number"))
    names = {}
    for policy, (default, own) in sorted(layers.items(), key=lambda item: item[1]):
        base = f"Default triggers {numbers[default]}" if default in numbers else "Original triggers"
        names[policy] = f"{base} + own {numbers[own]}" if own in numbers else base
    return names
