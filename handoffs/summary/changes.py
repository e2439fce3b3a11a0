"""What this run, the rest of its request and earlier chat turns changed. A write is done only once it has a result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.models import User
from handoffs.cases.case import Case
from handoffs.models import Handoff
from handoffs.summary.text import Point, call_text, quoted, seq_by_call, tool_name, varying_fields
from monitor.rules.wording import pluralize
from workflows.engine import journal
from workflows.engine.call import Call
from workflows.engine.child_scheduler import MAX_CHILD_DEPTH
from workflows.engine.events import TYPES, ChildrenStarted
from workflows.engine.journal import JournalLine
from workflows.engine.state import RunState
from workflows.engine.turns import earlier_runs
from workflows.models import Entry, Run

MAX_LISTED_SINGLY = 5
MAX_LINES = 8
MAX_CALL_LENGTH = 90


@dataclass(frozen=True)
class Change:
    """A write that was made, or may have been."""

    call: Call
    seq: int
    run: int | None = None


def changes_in(lines: list[JournalLine], state: RunState, run: int | None = None) -> list[Change]:
    seqs = seq_by_call(lines)
    made = (call for call in state.calls.values() if call.changed_something or call.is_in_doubt)
    return [Change(call, seqs[call.plan.call], run) for call in made]


def list_done(changes: Sequence[Change], limit: int = MAX_LINES) -> list[Point]:
    return _describe_changes([change for change in changes if change.call.changed_something], limit)


def list_in_doubt(changes: Sequence[Change]) -> list[Point]:
    return _describe_changes([change for change in changes if change.call.is_in_doubt], MAX_LISTED_SINGLY)


def _describe_changes(changes: list[Change], limit: int) -> list[Point]:
    """Describe changes in at most `limit` points, grouping like calls. The oldest that do not fit share the first."""
    by_tool = _group_changes(changes, lambda call: call.plan.tool)
    varying = {tool: varying_fields([change.call for change in group]) for tool, group in by_tool.items()}
    alike = _group_changes(changes, lambda call: call.signature)
    groups = list((alike if len(alike) <= MAX_LISTED_SINGLY else by_tool).values())
    shown, rest = (groups, []) if len(groups) <= limit else (groups[1 - limit :], groups[: 1 - limit])
    points = [Point(_describe_group(group, varying), group[-1].seq, group[-1].run) for group in shown]
    if rest:
        names = ", ".join(tool_name(group[0].call) for group in rest[:2]) + " and others" * (len(rest) > 2)
        points.insert(
            0, Point(f"{pluralize(sum(map(len, rest)), 'change')} by {names}", rest[0][0].seq, rest[0][0].run)
        )
    return points


def _group_changes(changes: list[Change], key: Callable[[Call], str]) -> dict[str, list[Change]]:
    """Group changes by key, in the order of each group's last change, which is the one that stands."""
    groups: dict[str, list[Change]] = {}
    for change in changes:
        group = groups.pop(name := key(change.call), [])
        group.append(change)
        groups[name] = group
    return groups


def _describe_group(group: list[Change], varying: dict[str, list[str]]) -> str:
    last = group[-1].call
    words = call_text(last, length=MAX_CALL_LENGTH, first=varying[group[0].call.plan.tool])
    if len({change.call.signature for change in group}) > 1:
        values = words.removeprefix(tool_name(last))
        words = f"{tool_name(last)} ×{len(group):,}" + (f", most recently{values}" if values else "")
    elif len(group) > 1:
        words += f" ×{len(group):,}"
    reports = [change.call.end.result for change in group if change.call.end and change.call.end.outcome == "supplied"]
    if not reports:
        return words
    return f"{words}, of {'which' if len(group) == 1 else 'one of which'} a person said {quoted(reports[-1])}"


MAX_RUNS_READ = 20
_WRITE_EVENT_TYPES = ("block_started", "call_planned", "write_started", "call_finished", "paused", "decided")
_SENT = Q(type="write_started")
_SUPPLIED = Q(type="decided", data__regex='^."action":"supply"')


@dataclass(frozen=True)
class RunChanges:
    """Other runs' changes. `unread` counts more that may have made some: too many to read, or kept from this reader."""

    changes: Sequence[Change] = ()
    unread: int = 0


@dataclass(frozen=True)
class RelatedRuns:
    """Changes by child runs (`parts`) and by `earlier` turns, which is None unless the run follows a stored chat's.

    For a run that is itself a part, `above` has what its request had changed before it began.
    """

    parts: RunChanges = RunChanges()
    earlier: RunChanges | None = None
    is_part: bool = False
    above: RunChanges = RunChanges()


def related_runs(handoff: Handoff, case: Case, reader: User | None) -> RelatedRuns:
    """Read what child runs and earlier chat turns changed. The number of queries does not depend on how many ran."""
    parts, earlier = RunChanges(), None
    if any(isinstance(line.event, ChildrenStarted) for line in case.lines):
        parts = _read_changes(Run.objects.filter(parent=handoff.run_id, created_at__lte=handoff.created_at), reader)
    run = handoff.run
    if run.turn > 1:
        earlier = _read_changes(earlier_runs(run), reader)
    if run.parent_id is None:
        return RelatedRuns(parts, earlier)
    return RelatedRuns(parts, earlier, is_part=True, above=_read_changes_above(run, reader))


def _read_changes_above(part: Run, reader: User | None) -> RunChanges:
    """Read the writes of the runs above a part, and of what their earlier steps started. Its fellow items are not."""
    callers, earlier_steps = [], Q()
    while part.parent:
        callers.append(part.parent.pk)
        earlier_steps |= Q(parent=part.parent, pk__lt=part.pk) & ~Q(step=part.step)
        part = part.parent
    own = _read_changes(Run.objects.filter(pk__in=callers), reader, depth=0)
    started = _read_changes(Run.objects.filter(earlier_steps), reader)
    return RunChanges([*started.changes, *own.changes], started.unread + own.unread)


def _read_changes(runs: QuerySet[Run], reader: User | None, depth: int = MAX_CHILD_DEPTH) -> RunChanges:
    """Read the writes of these runs and `depth` levels below. Those past the cap or hidden are only counted."""
    levels = [runs]
    for _ in range(depth):
        levels.append(Run.objects.filter(parent__in=levels[-1].values("pk")))
    # A person may have made a held change themselves, and given its result.
    wrote = Exists(Entry.objects.filter(_SENT | _SUPPLIED, run=OuterRef("pk")))
    first, *below = (level.filter(wrote).values_list("pk", flat=True) for level in levels)
    writers = sorted(first.union(*below, all=True))
    allowed = Run.objects.visible_to(reader) if reader else Run.objects.unlimited()
    entries = Entry.objects.filter(run__in=allowed.filter(pk__in=writers[-MAX_RUNS_READ:]), type__in=_WRITE_EVENT_TYPES)
    rows = entries.order_by("run_id", "seq").values_list("run_id", "seq", "at", "type", "data")
    changes, unread = [], len(writers)
    for run, own in groupby(rows, key=lambda row: row[0]):
        lines = [journal.JournalLine(seq, at, TYPES[kind](**data)) for _, seq, at, kind, data in own]
        # A call that was never sent stands for a workflow, whose own writes are among these, or for a manual change.
        for change in changes_in(lines, journal.fold(lines), run):
            if change.call.started or (change.call.end and change.call.end.outcome == "supplied"):
                changes.append(change)
        unread -= 1
    return RunChanges(changes, unread)
