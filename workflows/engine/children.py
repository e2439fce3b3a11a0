from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from django.db.models import Q
from django.utils import timezone

from workflows.engine import journal, ledger, priority
from workflows.engine.active import ActiveRun
from workflows.engine.call import Call
from workflows.engine.child_scheduler import MAX_CHILD_DEPTH
from workflows.engine.events import (
    CODE_DECLINED,
    NOT_CONFIRMED,
    UNANSWERED,
    Alarm,
    ChildrenFellShort,
    ChildrenStarted,
    RunStarted,
)
from workflows.engine.turns import CALL_EVENTS, read_journals, with_writes
from workflows.lib.values import Json, gist
from workflows.lib.writing import with_values_written
from workflows.models import Entry, Run, Status, Version

MAX_WRITES_RECORDED = 20  # of those made, and of the others


@dataclass(frozen=True)
class ChildResult:
    run: int
    request: str
    status: str
    output: Any
    reason: str


def start(
    active: ActiveRun, version: Version, starts: Sequence[RunStarted], at_once: int, call: Call | None = None
) -> NoReturn:
    """Starts child runs and suspends the parent. One commit does both, so a crash makes all of them or none."""
    parent, step = active.run, step_key(active.visit.block, call)
    own, restored = active.state.started, active.state.restored
    inherited: Json = {"simulate": own.simulate, "restored": restored}
    inherited |= {"requester": active.state.requester, "verified_by": active.state.verified_by}
    starts = [replace(event, may_repeat=event.may_repeat or own.may_repeat, **inherited) for event in starts]

    def request_of(started: RunStarted) -> str:
        given = started.input["item"] if started.inside else started.input
        return gist(with_values_written(given, lambda: active.region))

    def create_children() -> None:
        Run.objects.filter(pk=parent.pk).update(at_once=at_once)
        ledger.open_ledger(parent, active.journal.tally.spent)
        runs = Run.objects.bulk_create(
            Run(
                workflow_id=version.workflow_id,
                version=version,
                started_by_id=parent.started_by_id,
                requester=parent.requester,
                turn=parent.turn,
                is_test=parent.is_test,
                priority=priority.of_children(parent, len(starts)),
                parent=parent,
                root_id=parent.family_id,
                is_item=bool(started.inside),
                step=step,
                place=place,
                request=request_of(started),
                last_seq=1,
            )
            for place, started in enumerate(starts, 1)
        )
        now = timezone.now()
        Entry.objects.bulk_create(
            (
                Entry(run=run, seq=1, at=now, type=started.type, data=started.as_json())
                for run, started in zip(runs, starts, strict=True)
            ),
            batch_size=200,
        )

    active.journal.with_next_commit(create_children)
    active.suspend(ChildrenStarted(len(starts), call.plan.call if call else ""))


def child_results(parent: Run, block: str, call: Call | None = None) -> list[ChildResult]:
    """How each child that this block or call started has ended, in the order of their places."""
    runs = parent.children.filter(step=step_key(block, call))
    stopped = Entry.objects.filter(run__in=runs.exclude(status="succeeded"), type="run_ended")
    reasons = {run: data.get("reason", "") for run, data in stopped.values_list("run", "data")}
    found = runs.order_by("place").values_list("pk", "request", "status", "output")
    return [ChildResult(pk, request, status, output, reasons.get(pk, "")) for pk, request, status, output in found]


def record_unmade_writes(active: ActiveRun, call: Call | None = None) -> None:
    """Journals the writes below this block or call if any was not made, so that no later answer can claim it."""
    levels = [active.run.children.filter(step=step_key(active.visit.block, call))]
    for _ in range(MAX_CHILD_DEPTH - 1):
        levels.append(Run.objects.filter(parent__in=levels[-1].values("pk")))
    below = with_writes(Run.objects.filter(Q(*(("pk__in", level.values("pk")) for level in levels), _connector=Q.OR)))
    states = (journal.fold(lines) for _, lines in read_journals(below, (*CALL_EVENTS, Alarm)))
    writes = [
        write
        for state in states
        for write in state.writes
        # A repeat that was skipped had been made before.
        if not write.has_child and (write.took_effect or not state.was_a_repeat(write))
    ]
    made = [write for write in writes if write.took_effect][-MAX_WRITES_RECORDED:]
    if unmade := [write for write in writes if not write.took_effect][-MAX_WRITES_RECORDED:]:
        listed = [
            {"tool": write.plan.tool, "arguments": write.plan.arguments, "outcome": write.end.outcome}
            for write in (*unmade, *made)
            if write.end
        ]
        active.add(ChildrenFellShort(listed, call.plan.call if call else ""))


def cancellation_notes(run_ids: Collection[int]) -> dict[int, str]:
    """What operators wrote when they cancelled these runs, or that the requester did not go on.

    Other reasons name people and systems, and stay inside.
    """
    is_cancellation = Q(type="run_ended", run__status=Status.CANCELLED)
    notes = {}
    for run, data in Entry.objects.filter(Q(type="decided") | is_cancellation, run__in=run_ids).values_list(
        "run", "data"
    ):
        if data.get("action") == "cancel":
            notes[run] = data.get("guidance", "")
        elif data.get("reason") in (UNANSWERED, CODE_DECLINED, NOT_CONFIRMED):
            notes[run] = data["reason"]
    return notes


def sent_a_write(run_id: int) -> bool:
    """Whether this run, or any below it, has sent a write."""
    generation = [run_id]
    while generation:
        if Entry.objects.filter(run__in=generation, type="write_started").exists():
            return True
        generation = list(Run.objects.filter(parent__in=generation).values_list("pk", flat=True))
    return False


def nesting_depth(run: Run) -> int:
    return 1 + nesting_depth(run.parent) if run.parent else 0


def step_key(block: str, call: Call | None) -> str:
    """The `step` of the runs that this block, or this call of it, starts."""
    return f"{block} {call.number}" if call else block
