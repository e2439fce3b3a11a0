"""Measures each ended request, with its parts (items, and workflows used as tools), and adds it to the totals.

The commit that ends a request adds one row to Uncounted, which no other run touches. A background job takes that row
away in the transaction that adds the request to the totals. So each is counted once, whatever crashes and however many
workers there are. The job waits for no run's lock, so it cannot be part of a deadlock with the engine or erasure.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from itertools import groupby
from operator import itemgetter

from django.db import Error as DjangoDatabaseError
from django.db import connection, transaction

from accounts.models import Team
from console.dashboard.figures import COST_PLACES, WAIT_BANDS, Counts
from console.dashboard.selection import span_start
from handoffs.models import Handoff
from handoffs.models.total import Mark, Span, Total, Uncounted
from monitor.models import JudgedBy
from workflows.engine import events, spending
from workflows.graph.file import WorkflowFile
from workflows.models import Entry, Run, Status, Version
from workflows.tools.kinds import tool_kind_of

# PartsSpent is left out, since the parts are read themselves.
_SPENDING_EVENTS = (events.ModelReplied, events.ModelFailed, spending.Charged, spending.Judged, spending.ModelConsulted)
_PROGRESS_EVENTS = (events.BlockStarted, events.CallPlanned, events.Alarm, events.Paused, events.BlockFailed)
_RUN_FIELDS = ("workflow", "version", "parent", "root", "status", "is_item", "step", "created_at", "ended_at")
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Measurement:
    run: int
    workflow: int
    version: int
    policy: str
    teams: frozenset[int]
    day: date
    counts: Counts


@dataclass
class JournalSummary:
    """What the journals of a request say. A stall is a block, and the tool that it was using or else ""."""

    spent: spending.Spending = spending.NOTHING
    nudges: set[str] = field(default_factory=set)
    stalls: set[tuple[str, str]] = field(default_factory=set)


def measure_requests(requests: Collection[int]) -> list[Measurement]:
    """Returns what each ended request adds to the totals. Only a team's removal can change what is read here."""
    runs = Run.objects.families(requests)
    family: defaultdict[int, dict[int, Run]] = defaultdict(dict)
    for run in runs.only(*_RUN_FIELDS):
        family[run.family_id][run.pk] = run
    cases: defaultdict[int, list[Handoff]] = defaultdict(list)
    roots = {pk: root for root, members in family.items() for pk in members}
    for case in Handoff.objects.filter(run__in=runs).defer("headline"):
        cases[roots[case.run_id]].append(case)
    policies: defaultdict[int, list[str]] = defaultdict(list)
    for pk, default, own in JudgedBy.objects.filter(run__in=requests).values_list("run", "default", "own"):
        policies[pk].append(f"{default or 0}-{own or 0}")
    unlimited = set(Run.objects.filter(pk__in=requests).unlimited().values_list("pk", flat=True))
    file_of = cache(lambda version: Version.objects.get(pk=version).file)

    measurements = []
    for pk, members in family.items():
        request = members[pk]
        assert request.ended_at
        try:
            summary = _read_spending_nudges_and_stalls(request, members, file_of(request.version_id))
        except DjangoDatabaseError:
            raise
        except Exception:
            logger.exception("The journal of %s cannot be read, so it is counted without its steps", request)
            summary = JournalSummary()
        counts = request_counts(request, summary, cases[pk])
        if request.status == Status.SUCCEEDED and any(part.status != Status.SUCCEEDED for part in members.values()):
            counts["gaps"] = 1
        if len(policies[pk]) > 1:
            counts["mixed"] = 1
        teams = {case.team_id for case in cases[pk] if case.is_limited and case.team_id}
        teams |= set() if pk in unlimited else {team.pk for team in request.limiting_teams()}
        # The first policy, since leaving out the runs that saw two would leave out those that waited for a person.
        cohort = (request.workflow_id, request.version_id, next(iter(policies[pk]), ""), frozenset(teams))
        measurements.append(Measurement(pk, *cohort, request.ended_at.date(), counts))
    return measurements


def request_counts(request: Run, summary: JournalSummary, cases: Sequence[Handoff]) -> Counts:
    """Returns the figures and amounts that one request adds to the totals."""
    assert request.ended_at
    finished = "person" if cases else "nudged" if summary.nudges else "alone"
    figures = {"runs", finished if request.status == Status.SUCCEEDED else request.status}
    figures |= {f"nudge:{kind}" for kind in summary.nudges}
    figures |= {f"stall:{block}" for block, _ in summary.stalls}
    figures |= {f"stall:{block}:{tool}" for block, tool in summary.stalls if tool}
    figures |= {name for name in ("unpriced", "estimated") if getattr(summary.spent, name)}
    counts = Counts()
    for case in cases:
        for figure in _case_figure_names(case):
            figures.add(figure)
            counts[f"+{figure}"] += 1
        if case.decided_by_id:
            counts["+waited"] += round(_seconds_to_close(case) * 1000)
    counts.update(figures)
    taken = max(round((request.ended_at - request.created_at).total_seconds() * 1000), 0)
    cost = round(summary.spent.cost.scaleb(COST_PLACES))
    for name, amount in (("ms", taken), ("tokens", summary.spent.tokens), ("cost", cost)):
        counts[f"+{name}"], counts[f"+{name} squared"] = amount, amount**2  # the squares give a mean its interval
    return +counts


def _case_figure_names(case: Handoff) -> Iterator[str]:
    yield "handoff"
    yield f"handoff:{case.kind}"
    if case.was_needed is not None:
        yield f"{'needed' if case.was_needed else 'needless'}:{case.kind}"
    if case.decided_by_id:
        yield f"wait:{max(begins for begins in WAIT_BANDS if begins <= _seconds_to_close(case))}"
    elif case.status == Handoff.Status.DECIDED:
        yield "overdue"


def _seconds_to_close(case: Handoff) -> float:
    return max(((case.closed_at or case.created_at) - case.created_at).total_seconds(), 0)


def _read_spending_nudges_and_stalls(request: Run, members: Mapping[int, Run], file: WorkflowFile) -> JournalSummary:
    """Sums up the journals of a request's runs. A stall in a called workflow is put down to the calling block."""
    summary, tools = JournalSummary(), {action.name for action in file.actions}
    runs = Run.objects.families([request.pk]) if len(members) > 1 else [request.pk]
    types = [kind.type for kind in (*_SPENDING_EVENTS, *_PROGRESS_EVENTS)]
    entries = Entry.objects.filter(run__in=runs, type__in=types).order_by("run_id", "seq")
    for pk, rows in groupby(entries.values_list("run_id", "type", "data").iterator(200), itemgetter(0)):
        run, tally, block = members[pk], spending.SpendingTracker(), ""
        calls: dict[str, str] = {}
        stalls: set[tuple[str, str]] = set()
        for _, kind, data in rows:
            event = events.TYPES[kind](**data)
            if isinstance(event, _SPENDING_EVENTS):
                summary.spent += tally.apply(event)
            match event:
                case events.BlockStarted():
                    block, calls = event.block, {}
                case events.CallPlanned():
                    # A name that the model made up may hold a requester's words, and totals are never erased.
                    calls[event.call] = event.tool if event.tool in tools else ""
                case events.Alarm(mode="nudge"):
                    summary.nudges.add(event.kind)
                    stalls.add((block, calls.get(event.call, "")))
                case events.Paused(asked_by=""):
                    stalls.add((block, calls.get(event.call, "")))
                case events.BlockFailed():
                    stalls.add((block, next(reversed(calls.values()), "")))
        if run.status == Status.FAILED:
            stalls.add((block, ""))
        if stalls and (caller := _calling_block_and_tool(run, members, file)):
            stalls = {caller}
        summary.stalls |= {stall for stall in stalls if stall[0]}
    return summary


def _calling_block_and_tool(run: Run, members: Mapping[int, Run], file: WorkflowFile) -> tuple[str, str] | None:
    """Returns the block and tool of the request's own workflow that led to this run of another one, or None."""
    called = None
    while run.parent_id:
        run, called = members[run.parent_id], called if run.is_item else run
    if called is None:
        return None
    key = str(called.workflow.key)
    names = (action.name for action in file.actions if tool_kind_of(action).child_workflow(action) == key)
    return called.step.partition(" ")[0], next(names, "")


BATCH = 100
MAX_SECONDS_PER_PASS = 2
_KEY = ("workflow_id", "version_id", "policy", "teams", "span", "start")


def queue_for_counting(run: Run, **_: object) -> None:
    """Queues an ended run to be added to the totals, unless it is a test or a part of another."""
    if run.parent_id is None and not run.is_test:
        Uncounted.objects.bulk_create([Uncounted(run_id=run.pk)], ignore_conflicts=True)


def count_ended_requests() -> None:
    """Adds ended requests to the totals. It reads before its transaction, which in SQLite blocks all writers."""
    deadline = time.monotonic() + MAX_SECONDS_PER_PASS
    while waiting := list(Uncounted.objects.order_by("pk").values_list("pk", flat=True)[:BATCH]):
        if not count_once(measure_requests(waiting)) or len(waiting) < BATCH or time.monotonic() > deadline:
            return


@transaction.atomic
def count_once(measured: Sequence[Measurement]) -> int:
    """Adds those still uncounted to the totals, and returns how many. Any that it skips is measured again later."""
    _lock_totals()
    teams = set(Team.objects.values_list("pk", flat=True))
    waiting = Uncounted.objects.filter(pk__in=[request.run for request in measured if request.teams <= teams])
    # Locked, so that none is removed before its marks are stored. One that is being removed is passed over.
    runs = Run.objects.filter(pk__in=waiting.values("run")).select_for_update(no_key=True, skip_locked=True)
    taken = set(runs.values_list("pk", flat=True))
    Uncounted.objects.filter(pk__in=taken).delete()
    new = taken - set(Mark.objects.filter(run__in=taken).values_list("run", flat=True))
    add_to_totals([request for request in measured if request.run in new])
    return len(taken)


def add_to_totals(measured: Sequence[Measurement]) -> None:
    """Adds the counts to the stored totals of each span, and stores a Mark that leads from each figure to its run."""
    added: defaultdict[tuple[int, int, str, str, str, date], Counts] = defaultdict(Counts)
    marks: list[Mark] = []
    for item in measured:
        cohort = (item.workflow, item.version, item.policy, _format_team_ids(item.teams))
        for span in Span.values:
            added[*cohort, span, span_start(span, item.day)].update(item.counts)
        shared = dict(zip(_KEY, cohort, strict=False), run_id=item.run, day=item.day, tokens=item.counts["+tokens"])
        marks += [Mark(figure=name, **shared) for name in item.counts if not name.startswith("+")]
    Mark.objects.bulk_create(marks, batch_size=500)
    candidates = Total.objects.filter(
        workflow__in={key[0] for key in added}, span__in=Span.values, start__in={key[-1] for key in added}
    )
    stored = {tuple(getattr(total, name) for name in _KEY): total for total in candidates}
    for key, counts in added.items():
        total = stored.get(key) or Total(**dict(zip(_KEY, key, strict=True)), counts={})
        counts.update(total.counts)
        total.counts = counts
        total.save()


def reassign_team_totals(team: Team, heir: Team | None, **_: object) -> None:
    """Gives the totals that only a removed team could see to its heir or, with none, to everyone, as with cases."""
    _lock_totals()
    for before in set(Total.objects.exclude(teams="").values_list("teams", flat=True)):
        if team.pk in (teams := parse_team_ids(before)):
            after = _format_team_ids(teams - {team.pk} | ({heir.pk} if heir else set()))
            Total.objects.filter(teams=before).update(teams=after)
            Mark.objects.filter(teams=before).update(teams=after)


def parse_team_ids(stored: str) -> set[int]:
    return set(map(int, stored.split()))


def _format_team_ids(teams: Iterable[int]) -> str:
    return " ".join(map(str, sorted(teams)))


def _lock_totals() -> None:
    """Locks the totals until the transaction ends, so that they have one writer. All of SQLite has only one."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext('totals'))")
