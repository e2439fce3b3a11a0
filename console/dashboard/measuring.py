"""What one request adds to the totals. Its parts, which are items and workflows used as tools, count towards it."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from itertools import groupby
from operator import itemgetter

from django.db import Error as DatabaseTrouble

from console.dashboard.figures import COST_PLACES, WAITS, Counts
from handoffs.models import Handoff
from monitor.models.policy import JudgedBy
from workflows.engine import events, spending
from workflows.graph.file import WorkflowFile
from workflows.models import Entry, Run, Status, Version
from workflows.tools.kinds import tool_kind_of

# PartsSpent is left out, since the parts are read themselves.
_SPENDING = (events.ModelReplied, events.ModelFailed, spending.Charged, spending.Judged, spending.ModelConsulted)
_COURSE = (events.BlockStarted, events.CallPlanned, events.Alarm, events.Paused, events.BlockFailed)
_HEAD = ("workflow", "version", "parent", "root", "status", "is_item", "step", "created_at", "ended_at")
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Measured:
    run: int
    workflow: int
    version: int
    policy: str
    teams: frozenset[int]
    day: date
    counts: Counts


@dataclass
class Course:
    """What the journals of a request say. A stall is a block, and the tool that it was using or else ""."""

    spent: spending.Spending = spending.NOTHING
    nudges: set[str] = field(default_factory=set)
    stalls: set[tuple[str, str]] = field(default_factory=set)


def measure(requests: Collection[int]) -> list[Measured]:
    """They have ended, so nothing that is read here can change, but for a team that is removed."""
    runs = Run.objects.families(requests)
    family: defaultdict[int, dict[int, Run]] = defaultdict(dict)
    for run in runs.only(*_HEAD):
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

    found = []
    for pk, members in family.items():
        request = members[pk]
        assert request.ended_at
        try:
            course = _course_of(request, members, file_of(request.version_id))
        except DatabaseTrouble:
            raise
        except Exception:
            logger.exception("The journal of %s cannot be read, so it is counted without its steps", request)
            course = Course()
        counts = counts_of(request, course, cases[pk])
        if request.status == Status.SUCCEEDED and any(one.status != Status.SUCCEEDED for one in members.values()):
            counts["gaps"] = 1
        if len(policies[pk]) > 1:
            counts["mixed"] = 1
        teams = {case.team_id for case in cases[pk] if case.is_limited and case.team_id}
        teams |= set() if pk in unlimited else {team.pk for team in request.limiting_teams()}
        # The first policy, since leaving out the runs that saw two would leave out those that waited for a person.
        cohort = (request.workflow_id, request.version_id, next(iter(policies[pk]), ""), frozenset(teams))
        found.append(Measured(pk, *cohort, request.ended_at.date(), counts))
    return found


def counts_of(request: Run, course: Course, cases: Sequence[Handoff]) -> Counts:
    assert request.ended_at
    finished = "person" if cases else "nudged" if course.nudges else "alone"
    figures = {"runs", finished if request.status == Status.SUCCEEDED else request.status}
    figures |= {f"nudge:{kind}" for kind in course.nudges}
    figures |= {f"stall:{block}" for block, _ in course.stalls}
    figures |= {f"stall:{block}:{tool}" for block, tool in course.stalls if tool}
    figures |= {name for name in ("unpriced", "estimated") if getattr(course.spent, name)}
    counts = Counts()
    for case in cases:
        for figure in _figures_of(case):
            figures.add(figure)
            counts[f"+{figure}"] += 1
        if case.decided_by_id:
            counts["+waited"] += round(_seconds_open(case) * 1000)
    counts.update(figures)
    taken = max(round((request.ended_at - request.created_at).total_seconds() * 1000), 0)
    cost = round(course.spent.cost.scaleb(COST_PLACES))
    for name, amount in (("ms", taken), ("tokens", course.spent.tokens), ("cost", cost)):
        counts[f"+{name}"], counts[f"+{name} squared"] = amount, amount**2  # the squares give a mean its interval
    return +counts


def _figures_of(case: Handoff) -> Iterator[str]:
    yield "handoff"
    yield f"handoff:{case.kind}"
    if case.was_needed is not None:
        yield f"{'needed' if case.was_needed else 'needless'}:{case.kind}"
    if case.decided_by_id:
        yield f"wait:{max(begins for begins in WAITS if begins <= _seconds_open(case))}"
    elif case.status == Handoff.Status.DECIDED:
        yield "overdue"


def _seconds_open(case: Handoff) -> float:
    return max(((case.closed_at or case.created_at) - case.created_at).total_seconds(), 0)


def _course_of(request: Run, members: Mapping[int, Run], file: WorkflowFile) -> Course:
    course, tools = Course(), {action.name for action in file.actions}
    runs = Run.objects.families([request.pk]) if len(members) > 1 else [request.pk]
    theirs = Entry.objects.filter(run__in=runs)
    entries = theirs.filter(type__in=[kind.type for kind in (*_SPENDING, *_COURSE)]).order_by("run_id", "seq")
    for pk, rows in groupby(entries.values_list("run_id", "type", "data").iterator(200), itemgetter(0)):
        run, tally, block = members[pk], spending.Tally(), ""
        calls: dict[str, str] = {}
        stalls: set[tuple[str, str]] = set()
        for _, kind, data in rows:
            event = events.TYPES[kind](**data)
            if isinstance(event, _SPENDING):
                course.spent += tally.apply(event)
            match event:
                case events.BlockStarted():
                    block, calls = event.block, {}
                case events.CallPlanned():
                    # A name that the model made up may hold a requester's words, and totals are never erased.
                    calls[event.call] = event.tool if event.tool in tools else ""
                case events.Alarm(mode="nudge"):
                    course.nudges.add(event.kind)
                    stalls.add((block, calls.get(event.call, "")))
                case events.Paused(asked_by=""):
                    stalls.add((block, calls.get(event.call, "")))
                case events.BlockFailed():
                    stalls.add((block, next(reversed(calls.values()), "")))
        if run.status == Status.FAILED:
            stalls.add((block, ""))
        if stalls and (caller := _calling_place(run, members, file)):
            stalls = {caller}
        course.stalls |= {stall for stall in stalls if stall[0]}
    return course


def _calling_place(run: Run, members: Mapping[int, Run], file: WorkflowFile) -> tuple[str, str] | None:
    """For a run of another workflow: the block and the tool of the request's own workflow that led to it."""
    called = None
    while run.parent_id:
        run, called = members[run.parent_id], called if run.is_item else run
    if called is None:
        return None
    key = str(called.workflow.key)
    names = (action.name for action in file.actions if tool_kind_of(action).child_workflow(action) == key)
    return called.step.partition(" ")[0], next(names, "")
