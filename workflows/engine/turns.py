"""A run as one turn of a conversation: the turns before it, and the writes of other runs that count with its own.

The invariant: a turn begins only when all those before it have ended, so what is read here no longer changes.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from workflows.engine import events, journal, queue
from workflows.engine.call import Call
from workflows.engine.events import Event
from workflows.engine.journal import JournalLine
from workflows.engine.recall import AgentWork, Turn, talk_in
from workflows.lib.values import Json
from workflows.models import ENDED, Entry, Receipt, Run, Status

# All that is needed to fold a run's calls.
CALL_EVENTS = (
    events.RunStarted,
    events.RequesterVerified,
    events.RunRestored,
    events.BlockStarted,
    events.CallPlanned,
    events.WriteStarted,
    events.CallFinished,
    events.ChildrenStarted,
    events.Woke,
    events.Paused,
    events.Decided,
    events.RequesterAsked,
    events.RequesterAnswered,
)
_STORED_OF_A_CALL = ("number", "was_approved", "proposed", "started", "has_child", "is_of_other_item")
_PLANS_A_WRITE = Q(type=events.CallPlanned.type) & (
    Q(data__contains='"effect":"write"') | Q(data__contains='"effect":"high_stakes"')
)


@dataclass(frozen=True)
class OtherWrite:
    """A write of another run. `key` is the Idempotency-Key that it was, or would have been, sent with."""

    call: Call
    key: str
    refused_as: str  # the trigger that held it, if a person then refused it

    def as_json(self) -> Json:
        """All that bears on a later write, for a test case, which outlives the journals of its earlier turns."""
        return {"key": self.key, "refused_as": self.refused_as, "call": _call_as_json(self.call)}

    @classmethod
    def from_json(cls, stored: Json) -> "OtherWrite":
        return cls(_call_from_json(stored["call"]), stored["key"], stored["refused_as"])


def _call_as_json(call: Call) -> Json:
    return {name: getattr(call, name) for name in _STORED_OF_A_CALL} | {
        "plan": call.plan.as_json(),
        "end": call.end and call.end.as_json(),
        "stands_in_for": call.stands_in_for and _call_as_json(call.stands_in_for),
    }


def _call_from_json(stored: Json) -> Call:
    return Call(
        events.CallPlanned(**stored["plan"]),
        end=stored["end"] and events.CallFinished(**stored["end"]),
        stands_in_for=stored["stands_in_for"] and _call_from_json(stored["stands_in_for"]),
        **{name: stored[name] for name in _STORED_OF_A_CALL},
    )


def earlier_runs(run: Run) -> QuerySet[Run]:
    """The turns before the one that this run is, or is a part of."""
    if run.turn < 2:
        return Run.objects.none()
    chat = Receipt.objects.filter(run=run.family_id).values("chat")
    return Run.objects.filter(receipt__chat__in=chat, turn__lt=run.turn)


def earlier_turns(run: Run) -> list[Turn]:
    """The earlier turns of the run's conversation, oldest first. A child has none: it is given only its own task."""
    if run.turn < 2 or run.parent_id:
        return []
    return [_turn_from(run_id, lines) for run_id, lines in read_journals(earlier_runs(run))]


def events_for_guard(event: Event, earlier: Sequence[Turn]) -> list[Event]:
    """What a guard is shown for this event. A turn's start brings the conversation so far, as in a replay."""
    if not (earlier and isinstance(event, events.RunStarted)):
        return [event]
    return [*(past for turn in earlier for past in turn.events), replace(event, history=talk_in(earlier))]


def read_journals(runs: QuerySet[Run], only: Sequence[type[Event]] = ()) -> Iterator[tuple[int, list[JournalLine]]]:
    """The journals of these runs, in the order of their ids, with one query."""
    entries = Entry.objects.filter(run__in=runs.values("pk")).order_by("run_id", "seq")
    if only:
        entries = entries.filter(type__in=[kind.type for kind in only])
    for run_id, rows in groupby(entries.values_list("run_id", "seq", "at", "type", "data"), key=lambda row: row[0]):
        yield run_id, [JournalLine(seq, at, events.TYPES[kind](**data)) for _, seq, at, kind, data in rows]


def with_writes(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Those of the runs that planned a write, or started a workflow that may have made one."""
    return runs.filter(
        Exists(Entry.objects.filter(_PLANS_A_WRITE | Q(type=events.ChildrenStarted.type), run=OuterRef("pk")))
    )


def _turn_from(run_id: int, lines: list[JournalLine]) -> Turn:
    state, happened = journal.fold(lines), [line.event for line in lines]
    guidance, held, note = dict[str, str](), "", ""
    for event in happened:
        if isinstance(event, events.Paused):
            held = event.call
        elif isinstance(event, events.Decided) and event.action == "cancel":
            note = event.guidance
        elif isinstance(event, events.Decided) and event.guidance:
            guidance[held] = event.guidance
    work = {
        visit.block: AgentWork(visit.task, [message for message in visit.conversation.messages if message.calls])
        for visit in state.visits
        if visit.task
    }
    return Turn(run_id, happened, state.input, state.said, work, state.calls, guidance, state.ended, note)


def other_writes(run: Run) -> list[OtherWrite]:
    """The writes of this workflow's other runs in the conversation, in the order in which they were planned.

    Those are the earlier turns and the workflows that were run as tools. The items of this turn's For each are left
    out, since each counts by itself; those of earlier turns are marked as `is_of_other_item`, unless they are the same
    item as this one.
    """
    if run.turn < 2 and (run.is_item or not run.parent_id):
        return []
    top = run
    while top.parent and not top.is_item:
        top = top.parent
    earlier = list(earlier_runs(run).values_list("pk", flat=True))
    together = _with_tool_runs([top.pk] if top.is_item else [top.pk, *earlier])
    of_earlier = Q(pk__in=earlier) | Q(root__in=earlier)
    if top.is_item:
        # Thousands of items must not each read thousands more, so only those that could bear on this one are read.
        was_cut_off = Exists(Entry.objects.filter(run=OuterRef("pk"), type=events.CallAbandoned.type))
        of_earlier &= Q(is_item=False) | Q(request=top.request) | ~Q(status=Status.SUCCEEDED) | Q(was_cut_off)
    runs = with_writes(Run.objects.filter(Q(pk__in=together) | of_earlier, workflow=run.workflow_id).exclude(pk=run.pk))
    keys, found = dict(runs.values_list("pk", "key")), []
    if top.is_item:
        same_item = Run.objects.filter(root__in=earlier, is_item=True, step=top.step, request=top.request)
        together |= _with_tool_runs(list(same_item.values_list("pk", flat=True)))
    for run_id, lines in read_journals(runs, CALL_EVENTS):
        state = journal.fold(lines)
        planned = {line.event.call: line.at for line in lines if isinstance(line.event, events.CallPlanned)}
        for call in state.writes:
            call.is_of_other_item = run_id not in together
            write = OtherWrite(call, f"{keys.get(run_id)}-{call.number}", state.refused.get(call.signature, ""))
            found.append((planned[call.plan.call], write))
    return [write for _, write in sorted(found, key=lambda pair: pair[0])]


def _with_tool_runs(run_ids: Collection[int]) -> set[int]:
    """These runs and all that they started as tools, at any depth, but no item of a For each."""
    found, generation = set(run_ids), list(run_ids)
    while generation:
        generation = list(Run.objects.filter(parent__in=generation, is_item=False).values_list("pk", flat=True))
        found.update(generation)
    return found


def queue_due_turns() -> None:
    """Queues each turn that waited for the one before it, once that has ended. Workers may do this at once."""
    unfinished = Run.objects.filter(receipt__chat=OuterRef("receipt__chat"), turn__lt=OuterRef("turn"))
    waiting = Run.objects.filter(status=Status.QUEUED, due_at=None, parent=None)
    for run_id in waiting.exclude(Exists(unfinished.exclude(status__in=ENDED))).values_list("pk", flat=True):
        if waiting.filter(pk=run_id).update(due_at=timezone.now()):
            queue.after_commit(run_id)


def queue_next_turn_after_commit(run: Run, **_: object) -> None:
    if run.turn and not run.parent_id:
        transaction.on_commit(queue_due_turns, robust=True)
