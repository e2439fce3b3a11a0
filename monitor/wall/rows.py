"""One viewer's wall: a row for each request, with its parts folded into it."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Count, F

from accounts.models import User
from monitor.run_page.takeover import may_take_over, saved_case_rerun_ids
from monitor.wall.tracker import RunSnapshot, snapshot_runs
from workflows.models import ENDED, Run, Status, WaitsFor
from workflows.models.run import Runs
from workflows.models.starts import PauseRequest

MAX_TRACKED_RUNS = 1000
MAX_WORKING_ROWS = 300
MAX_WAITING_ROWS = 20


@dataclass(frozen=True)
class WallRow:
    """One run on the wall. With `part`, `sight` is that of its riskiest part. A run that a person has needs none."""

    id: int
    workflow: str
    request: str
    is_test: bool
    sight: RunSnapshot | None
    part: int | None
    parts: str
    paused_by: str
    may_act: bool

    @cached_property
    def mark(self) -> str:
        """A hash that differs whenever the row would look different."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Wall:
    rows: list[WallRow]
    at_work: int
    asleep: int
    with_a_person: int
    left_out: int


def build_wall(user: User) -> Wall:
    """Build the user's wall: runs at work by risk, then the latest that sleep, then the latest that a person has."""
    active = Run.objects.visible_to(user).filter(status__in=(Status.QUEUED, Status.RUNNING, Status.WAITING))
    requests = active.filter(parent=None)
    counts = Counter(dict(requests.values_list("waits_for").annotate(Count("pk"))))
    # Parts that wait for their turn have nothing to show, and there may be thousands.
    busy = active.filter(waits_for__in=("", WaitsFor.RUNS, WaitsFor.LIMIT)).exclude(status=Status.QUEUED, due_at=None)
    at_work = _newest_runs(busy, MAX_TRACKED_RUNS)
    asleep, held = (
        _newest_runs(requests.filter(waits_for=what), MAX_WAITING_ROWS) if counts[what] else []
        for what in (WaitsFor.TIME, WaitsFor.PERSON)
    )
    sights = snapshot_runs([*at_work, *asleep])

    # A part whose request is limited to another team, or is with a person, stands by itself.
    listed, families = {run.pk for run in at_work}, defaultdict(list)
    for run in at_work:
        families[run.root_id if run.root_id in listed else run.pk].append(run)
    riskiest = {head: max(family, key=lambda run: _risk_rank(run, sights[run.pk])) for head, family in families.items()}
    heads = [run for run in at_work if run.pk in riskiest]
    heads.sort(key=lambda run: _risk_rank(riskiest[run.pk], sights[riskiest[run.pk].pk]), reverse=True)

    shown = [*heads[:MAX_WORKING_ROWS], *asleep, *held]
    parts = _progress_text_by_parent([run.pk for run in shown if run.waits_for == WaitsFor.RUNS])
    asked = dict(PauseRequest.objects.filter(run__in=[run.pk for run in heads]).values_list("run", "by"))
    reruns = saved_case_rerun_ids(shown)

    def build_row(run: Run) -> WallRow:
        riskiest_id = riskiest.get(run.pk, run).pk
        return WallRow(
            id=run.pk,
            workflow=vars(run)["workflow_name"],
            request=run.request,
            is_test=run.is_test,
            sight=sights.get(riskiest_id),
            part=None if riskiest_id == run.pk else riskiest_id,
            parts=parts.get(run.pk, ""),
            paused_by=asked.get(run.pk, ""),
            may_act=may_take_over(user, run) and run.pk not in reruns,
        )

    working = max(counts[""] + counts[WaitsFor.RUNS] + counts[WaitsFor.LIMIT], len(heads))
    totals = working, counts[WaitsFor.TIME], counts[WaitsFor.PERSON]
    return Wall([build_row(run) for run in shown], *totals, left_out=max(sum(totals) - len(shown), 0))


def _newest_runs(runs: Runs, limit: int) -> list[Run]:
    return list(runs.defer("output").annotate(workflow_name=F("workflow__name")).order_by("-pk")[:limit])


def _risk_rank(run: Run, sight: RunSnapshot) -> tuple[bool, int, int, int]:
    """Order runs by risk. A run that only waits for its parts speaks for them when none is at work."""
    return run.waits_for != WaitsFor.RUNS, sight.concern.percent, len(sight.alarms), -run.pk


def _progress_text_by_parent(run_ids: list[int]) -> dict[int, str]:
    tallies: dict[int, Counter[str]] = defaultdict(Counter)
    groups = Run.objects.filter(parent__in=run_ids).values_list("parent", "status", "waits_for").annotate(Count("pk"))
    for parent, status, waits_for, count in groups:
        tallies[parent]["done" if status in ENDED else waits_for] += count
    return {
        parent: f"{tally['done']:,} of {tally.total():,} part{'s' * (tally.total() != 1)} done"
        + (f", {held:,} with a person" if (held := tally[WaitsFor.PERSON]) else "")
        for parent, tally in tallies.items()
    }
