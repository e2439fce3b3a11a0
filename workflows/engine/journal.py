"""The journal is the truth: a run is its numbered events, and nothing else writes to a run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from workflows.engine import broadcast, child_scheduler, daily_cap, lease, ledger, log, priority, queue, signals
from workflows.engine.events import TYPES, Alarm, Event, Paused, Said, TimerSet, Woke
from workflows.engine.lease import LeaseLost
from workflows.engine.recall import Turn
from workflows.engine.spending import NOTHING, PartsSpent, SpendingTracker
from workflows.engine.state import RunState
from workflows.lib.numerals import compact_json
from workflows.models import Entry, Run, Status, WaitsFor
from workflows.models.starts import PauseRequest, Remark

_CLAIM = "UPDATE workflows_run SET last_seq = %s WHERE id = %s AND lease = %s AND last_seq = %s"
_INSERT = "INSERT INTO workflows_entry (run_id, seq, at, type, data)"
_CLAIM_AND_INSERT = f"""
    WITH claimed AS ({_CLAIM} RETURNING id)
    {_INSERT} SELECT id, seq, at, type, data FROM claimed, (VALUES {{rows}}) AS added (seq, at, type, data)
"""
_ASLEEP = (WaitsFor.TIME, WaitsFor.RUNS, WaitsFor.LIMIT, WaitsFor.REQUESTER)
_MAX_PARKED = timedelta(hours=1)  # then it asks for a slot by itself, so no lost place in line can strand it


@dataclass(frozen=True)
class JournalLine:
    seq: int
    at: datetime
    event: Event


def read(run_id: int, after: int = 0, until: int | None = None, only: Sequence[type[Event]] = ()) -> list[JournalLine]:
    """The run's journal lines in order, numbered above `after` and up to `until`, and of the types in `only` if any."""
    found = Entry.objects.filter(run_id=run_id, seq__gt=after).order_by("seq")
    if until is not None:
        found = found.filter(seq__lte=until)
    if only:
        found = found.filter(type__in=[kind.type for kind in only])
    rows = found.values_list("seq", "at", "type", "data")
    return [JournalLine(seq, at, TYPES[kind](**data)) for seq, at, kind, data in rows]


def fold(lines: list[JournalLine], earlier: Sequence[Turn] = ()) -> RunState:
    """Rebuilds a run's state from its journal lines. Without `earlier`, an agent's recalled messages are blank."""
    state = RunState(earlier=earlier)
    for line in lines:
        state.apply(line.event)
    return state


def new_remarks(run: Run, state: RunState) -> list[Said]:
    """The remarks on the run's request that this state lacks. None for a child open to more teams than its root."""
    remarks = Remark.objects.filter(run_id=run.family_id).order_by("pk")
    said = [Said(text, by) for text, by in remarks.values_list("text", "by")[len(state.said) :]]
    # A part may be open to more people than the whole, and must not bring them what a team said in private.
    if said and run.root and not {*run.root.limiting_teams()} <= {*run.limiting_teams()}:
        return []
    return said


def pause_events(request: PauseRequest) -> tuple[Alarm, Paused]:
    """The alarm and the pause to journal for a pause request, whether a person's or the budget's."""
    if request.by == ledger.BY_THE_BUDGET:
        alarm = ledger.stored_alarm(request.run_id)
        return alarm, Paused(alarm.kind, alarm.reason, ["resume", "cancel"])
    pause = Paused("asked", request.reason, ["resume", "finish", "cancel"], asked_by=request.by)
    return Alarm("asked", "handoff", request.reason), pause


class Journal:
    """`add` folds an event at once; `commit` stores all that were added, or none of them."""

    def __init__(self, run: Run, lines: list[JournalLine], earlier: Sequence[Turn] = ()) -> None:
        self.run = run
        self.state = fold(lines, earlier)
        self.tally = SpendingTracker()
        for line in lines:
            self.tally.apply(line.event)
        self._owed = NOTHING  # to the ledgers above, for the unsaved events
        self._owed_to_cap = NOTHING  # likewise, to the daily cap
        self.is_parking = False  # the commit that lets go leaves the run waiting for a rate limit: see pacing.py
        self._unsaved: list[tuple[datetime, Event]] = []
        self._commit_hooks: list[Callable[[], None]] = []

    def with_next_commit(self, store: Callable[[], None]) -> None:
        self._commit_hooks.append(store)

    def add(self, event: Event) -> None:
        """Applies the event to the state and the tally now, and holds it and what it spent for the next commit."""
        self.state.apply(event)
        added = self.tally.apply(event)
        if added is not NOTHING and not isinstance(event, PartsSpent):
            if self.run.parent_id:
                self._owed += added
            if daily_cap.applies_to(self.run):
                self._owed_to_cap += added
        self._unsaved.append((timezone.now(), event))

    def add_new_remarks(self) -> None:
        for said in new_remarks(self.run, self.state):
            self.add(said)

    def add_child_spending(self) -> None:
        if spent := ledger.take_child_spending(self.run):
            self.add(spent)

    def wake(self) -> None:
        """Wakes a run whose children have all ended, and journals what they spent."""
        self.add_child_spending()
        ledger.close_ledger(self.run)
        self.add(Woke())
        self.commit()

    def commit(self, *, keep_lease: bool = False) -> None:
        """Stores the added events and the run's status, passes its spending on, and schedules it and its relatives.

        Without `keep_lease`, a run that has neither ended nor paused is queued.
        """
        if keep_lease and not self._unsaved:
            return
        run, updates = self.run, self._run_row_updates(keep_lease)
        owes = self._owed is not NOTHING or self._owed_to_cap is not NOTHING
        if not (updates or owes or self._commit_hooks or lease.was_skipped(run.lease)):
            self._announce(self._save(updates))  # most steps: nothing else must commit with the events
            return
        with transaction.atomic():
            if "status" in updates or self._owed is not NOTHING:
                child_scheduler.lock_family(run.root_id)
            saved = self._save(updates)
            if self._owed is not NOTHING:
                ledger.pass_up(run, self._owed)
                self._owed = NOTHING
            while self._commit_hooks:
                self._commit_hooks.pop(0)()
            self._announce(saved)
            if "status" in updates:
                self._queue_or_wake_relatives()
                if run.parent_id or ((self.state.asleep or self.is_parking) and not self.state.pause):
                    pause_sleepers(run)
            if self._owed_to_cap is not NOTHING:  # last, because all runs of the workflow wait for this lock
                daily_cap.charge(run, self._owed_to_cap)
                self._owed_to_cap = NOTHING
            lease.renew_if_skipped(run)

    def _save(self, updates: dict[str, Any]) -> dict[int, Event]:
        """Stores the unsaved events and the changes to the run's row. Returns the events by their numbers."""
        _append_entries(self.run, self._unsaved, updates)
        first_seq = self.run.last_seq - len(self._unsaved) + 1
        saved, self._unsaved = {seq: event for seq, (_, event) in enumerate(self._unsaved, first_seq)}, []
        return saved

    def _run_row_updates(self, keep_lease: bool) -> dict[str, Any]:
        """The changes to the run's row: ended, waiting or queued, each without its lease. Empty if it works on."""
        now, state = timezone.now(), self.state
        if keep_lease and not (state.ended or state.pause or state.asleep):
            return {}
        let_go: dict[str, Any] = {"status": Status.WAITING, "waits_for": "", "lease": "", "due_at": None}
        let_go["priority"] = priority.after_events(self.run, (event for _, event in self._unsaved))
        if state.ended:
            return let_go | {"status": state.ended.status, "output": state.ended.output, "ended_at": now}
        if state.pause:
            return let_go | {"waits_for": WaitsFor.PERSON}
        if isinstance(state.asleep, TimerSet):
            return let_go | {"waits_for": WaitsFor.TIME, "due_at": datetime.fromisoformat(state.asleep.until)}
        if state.question:
            return let_go | {"waits_for": WaitsFor.REQUESTER, "due_at": datetime.fromisoformat(state.question.until)}
        if state.asleep:
            return let_go | {"waits_for": WaitsFor.RUNS}
        if self.is_parking:
            return let_go | {"waits_for": WaitsFor.LIMIT, "due_at": now + _MAX_PARKED}
        # A child is queued when its turn comes.
        return let_go | {
            "status": Status.QUEUED,
            "due_at": None if self.run.parent_id else now,
        }

    def _queue_or_wake_relatives(self) -> None:
        run = self.run
        if run.waits_for == WaitsFor.RUNS:
            child_scheduler.queue_children(run.pk)
        if run.parent_id:
            if child_scheduler.queue_children(run.parent_id):
                with locked(run.parent_id) as parent:
                    parent.wake()
            else:
                child_scheduler.queue_for_ancestors(run)
            for relative in {run.parent_id, run.root_id or run.parent_id}:
                broadcast.after_commit(broadcast.run_group(relative))

    def _announce(self, saved: dict[int, Event]) -> None:
        """Sends the signals, queue message, broadcast and log lines for the events just saved."""
        if self.state.ended:
            signals.run_ended.send(Run, run=self.run, state=self.state)
        elif self.state.pause:
            # What is said during a pause is committed too, and is no new pause.
            if seq := next((seq for seq, event in saved.items() if isinstance(event, Paused)), None):
                signals.run_paused.send(Run, run=self.run, seq=seq, state=self.state)
        elif self.run.status == Status.QUEUED and self.run.due_at:
            queue.after_commit(self.run.pk)
        broadcast.after_commit(broadcast.run_group(self.run.pk))
        transaction.on_commit(lambda: log.log_events(self.run.pk, self.run.workflow_id, saved), robust=True)


def pause_sleepers(relative: Run) -> None:
    """Pauses each sleeping run of this family that was asked to, once no part below it is at work."""
    for run_id, request in child_scheduler.pause_requests(relative.family_id).items():
        at_work = (
            child_scheduler.descendants([run_id])
            .filter(status__in=(Status.QUEUED, Status.RUNNING))
            .exclude(due_at=None)
        )
        if not at_work.exists() and Run.objects.filter(pk=run_id, waits_for__in=_ASLEEP):
            with locked(run_id) as sleeper:
                sleeper.add_new_remarks()
                sleeper.add_child_spending()
                for event in pause_events(request):
                    sleeper.add(event)
                sleeper.commit()


@contextmanager
def locked(run_id: int) -> Iterator[Journal]:
    """Locks a run and yields its journal, for a person or the sweep. A commit takes the lease from any worker."""
    with transaction.atomic():
        child_scheduler.lock_family(Run.objects.values_list("root_id", flat=True).get(pk=run_id))
        run = Run.objects.select_for_update(no_key=True).get(pk=run_id)
        yield Journal(run, read(run_id))


def _append_entries(run: Run, events: Sequence[tuple[datetime, Event]], updates: dict[str, Any]) -> None:
    """Stores events, or raises LeaseLost. Row `updates` need a transaction. Plain SQL, since every step does it."""
    last_seq, stored_time = run.last_seq + len(events), connection.ops.adapt_datetimefield_value
    rows = [
        (seq, stored_time(at), event.type, compact_json(event.as_json()))
        for seq, (at, event) in enumerate(events, run.last_seq + 1)
    ]
    if not _claim_and_insert(run, last_seq, rows):
        raise LeaseLost
    if updates:
        Run.objects.filter(pk=run.pk).update(**updates)
    vars(run).update(updates, last_seq=last_seq)


def _claim_and_insert(run: Run, last_seq: int, rows: Sequence[tuple[Any, ...]]) -> bool:
    """Adds all the rows if the run's lease and length are as last read, or else none. One statement on PostgreSQL."""
    claim = (last_seq, run.pk, run.lease, run.last_seq)
    with connection.cursor() as cursor:
        if rows and connection.vendor == "postgresql":
            statement = _CLAIM_AND_INSERT.format(rows=", ".join(["(%s, %s, %s, %s)"] * len(rows)))
            cursor.execute(statement, [*claim, *chain.from_iterable(rows)])
            return bool(cursor.rowcount)
        with transaction.atomic(savepoint=False):
            cursor.execute(_CLAIM, claim)
            if is_claimed := bool(cursor.rowcount):
                for row in rows:
                    cursor.execute(f"{_INSERT} VALUES (%s, %s, %s, %s, %s)", (run.pk, *row))
        return is_claimed
