"""The journal is the truth: a run is its numbered events, and nothing else writes to a run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from workflows.engine import broadcast, child_scheduler, daily_cap, ledger, log, queue, signals
from workflows.engine.events import TYPES, Alarm, Event, Paused, Said, TimerSet, Woke
from workflows.engine.lease import LeaseLost
from workflows.engine.spending import NOTHING, PartsSpent, Tally
from workflows.engine.state import RunState
from workflows.fields import as_stored
from workflows.models import Entry, Run, Status, WaitsFor
from workflows.models.starts import PauseRequest, Remark

_CLAIM = "UPDATE workflows_run SET last_seq = %s WHERE id = %s AND lease = %s AND last_seq = %s"
_INSERT = "INSERT INTO workflows_entry (run_id, seq, at, type, data) VALUES (%s, %s, %s, %s, %s)"


@dataclass(frozen=True)
class Line:
    seq: int
    at: datetime
    event: Event


def read(run_id: int, after: int = 0, until: int | None = None, only: Sequence[type[Event]] = ()) -> list[Line]:
    found = Entry.objects.filter(run_id=run_id, seq__gt=after).order_by("seq")
    if until is not None:
        found = found.filter(seq__lte=until)
    if only:
        found = found.filter(type__in=[kind.type for kind in only])
    rows = found.values_list("seq", "at", "type", "data")
    return [Line(seq, at, TYPES[kind](**data)) for seq, at, kind, data in rows]


def fold(lines: list[Line]) -> RunState:
    state = RunState()
    for line in lines:
        state.apply(line.event)
    return state


def unheard(run: Run, state: RunState) -> list[Said]:
    """What has been said about the run's request, and is not yet in this state."""
    remarks = Remark.objects.filter(run_id=run.family_id).order_by("pk")
    said = [Said(text, by) for text, by in remarks.values_list("text", "by")[len(state.said) :]]
    # A part may be open to more people than the whole, and must not bring them what a team said in private.
    if said and run.root and not {*run.root.limiting_teams()} <= {*run.limiting_teams()}:
        return []
    return said


def takeover(request: PauseRequest) -> tuple[Alarm, Paused]:
    if request.by == ledger.BY_THE_BUDGET:
        alarm = ledger.alarm_of(request.run_id)
        return alarm, Paused(alarm.kind, alarm.reason, ["resume", "cancel"])
    pause = Paused("asked", request.reason, ["resume", "finish", "cancel"], asked_by=request.by)
    return Alarm("asked", "handoff", request.reason), pause


class Journal:
    """`add` folds an event at once; `commit` stores all that were added, or none of them."""

    def __init__(self, run: Run, lines: list[Line]) -> None:
        self.run = run
        self.state = fold(lines)
        self.tally = Tally()
        for line in lines:
            self.tally.apply(line.event)
        self._owed = NOTHING  # to the ledgers above, for the unsaved events
        self._for_the_day = NOTHING  # likewise, to the daily cap
        self._unsaved: list[tuple[datetime, Event]] = []
        self._alongside: list[Callable[[], None]] = []

    def with_next_commit(self, store: Callable[[], None]) -> None:
        self._alongside.append(store)

    def add(self, event: Event) -> None:
        self.state.apply(event)
        added = self.tally.apply(event)
        if added is not NOTHING and not isinstance(event, PartsSpent):
            if self.run.parent_id:
                self._owed += added
            if daily_cap.applies_to(self.run):
                self._for_the_day += added
        self._unsaved.append((timezone.now(), event))

    def hear(self) -> None:
        for said in unheard(self.run, self.state):
            self.add(said)

    def count_parts(self) -> None:
        if spent := ledger.take(self.run):
            self.add(spent)

    def wake(self) -> None:
        """Its parts have all ended."""
        self.count_parts()
        ledger.end(self.run)
        self.add(Woke())
        self.commit()

    def commit(self, *, keep_lease: bool = False) -> None:
        """Without `keep_lease`, a run that has neither ended nor paused goes to the queue."""
        if keep_lease and not self._unsaved:
            return
        run, head = self.run, self._head(keep_lease)
        first_seq = run.last_seq + 1
        with transaction.atomic():
            if "status" in head or self._owed is not NOTHING:
                child_scheduler.lock_family(run.root_id)
            _append_entries(run, self._unsaved, head)
            if self._owed is not NOTHING:
                ledger.pass_up(run, self._owed)
                self._owed = NOTHING
            saved, self._unsaved = {seq: event for seq, (_, event) in enumerate(self._unsaved, first_seq)}, []
            while self._alongside:
                self._alongside.pop(0)()
            self._announce(saved)
            if "status" in head:
                self._move_family_on()
                if run.parent_id or (self.state.asleep and not self.state.pause):
                    pause_sleepers(run)
            if self._for_the_day is not NOTHING:  # last, because all runs of the workflow wait for this lock
                daily_cap.charge(run, self._for_the_day)
                self._for_the_day = NOTHING

    def _head(self, keep_lease: bool) -> dict[str, Any]:
        now, state = timezone.now(), self.state
        let_go = {"status": Status.WAITING, "waits_for": "", "lease": "", "due_at": None}
        if state.ended:
            return let_go | {"status": state.ended.status, "output": state.ended.output, "ended_at": now}
        if state.pause:
            return let_go | {"waits_for": WaitsFor.PERSON}
        if isinstance(state.asleep, TimerSet):
            return let_go | {"waits_for": WaitsFor.TIME, "due_at": datetime.fromisoformat(state.asleep.until)}
        if state.asleep:
            return let_go | {"waits_for": WaitsFor.RUNS}
        if keep_lease:
            return {}
        # A child is queued when its turn comes.
        return let_go | {
            "status": Status.QUEUED,
            "due_at": None if self.run.parent_id else now + queue.PRESUMED_LOST_AFTER,
        }

    def _move_family_on(self) -> None:
        run = self.run
        if run.waits_for == WaitsFor.RUNS:
            child_scheduler.give_turns(run.pk)
        if run.parent_id:
            if child_scheduler.give_turns(run.parent_id):
                with locked(run.parent_id) as parent:
                    parent.wake()
            else:
                child_scheduler.give_turns_above(run)
            for relative in {run.parent_id, run.root_id or run.parent_id}:
                broadcast.after_commit(broadcast.run_group(relative))

    def _announce(self, saved: dict[int, Event]) -> None:
        if self.state.ended:
            signals.run_ended.send(Run, run=self.run, state=self.state)
        elif self.state.pause:
            # What is said during a pause is committed too, and is no new pause.
            if seq := next((seq for seq, event in saved.items() if isinstance(event, Paused)), None):
                signals.run_paused.send(Run, run=self.run, seq=seq, state=self.state)
        elif self.run.status == Status.QUEUED and self.run.due_at:
            queue.after_commit(self.run.pk)
        broadcast.after_commit(broadcast.run_group(self.run.pk))
        events = [(seq, event.type, event.as_json()) for seq, event in saved.items()]
        transaction.on_commit(lambda: log.log_events(self.run.pk, self.run.workflow_id, events), robust=True)


def pause_sleepers(relative: Run) -> None:
    """Pauses each sleeping run of this family that was asked to, once no part below it is at work."""
    for run_id, request in child_scheduler.pause_requests(relative.family_id).items():
        at_work = (
            child_scheduler.below([run_id]).filter(status__in=(Status.QUEUED, Status.RUNNING)).exclude(due_at=None)
        )
        if not at_work.exists() and Run.objects.filter(pk=run_id, waits_for__in=(WaitsFor.TIME, WaitsFor.RUNS)):
            with locked(run_id) as sleeper:
                sleeper.hear()
                sleeper.count_parts()
                for event in takeover(request):
                    sleeper.add(event)
                sleeper.commit()


@contextmanager
def locked(run_id: int) -> Iterator[Journal]:
    """The journal for a person or the sweep. A commit through it takes the lease from any worker."""
    with transaction.atomic():
        child_scheduler.lock_family(Run.objects.values_list("root_id", flat=True).get(pk=run_id))
        run = Run.objects.select_for_update(no_key=True).get(pk=run_id)
        yield Journal(run, read(run_id))


def _append_entries(run: Run, events: Sequence[tuple[datetime, Event]], head: dict[str, Any]) -> None:
    """Store the events and the changes to the run's `head`, inside a transaction, if its lease still holds.

    Each step of a run does this, so it is plain SQL.
    """
    last_seq, stored_time = run.last_seq + len(events), connection.ops.adapt_datetimefield_value
    with connection.cursor() as cursor:
        cursor.execute(_CLAIM, (last_seq, run.pk, run.lease, run.last_seq))
        if not cursor.rowcount:
            raise LeaseLost
        for seq, (at, event) in enumerate(events, run.last_seq + 1):
            cursor.execute(_INSERT, (run.pk, seq, stored_time(at), event.type, as_stored(event.as_json())))
    if head:
        Run.objects.filter(pk=run.pk).update(**head)
    vars(run).update(head, last_seq=last_seq)
