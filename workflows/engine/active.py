"""A run while a worker holds it: all that a block may use."""

import time
from collections.abc import Coroutine, Sequence
from concurrent import futures
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

from django.db import connection

from workflows.engine import child_scheduler, daily_cap, journal, judge, lease, ledger
from workflows.engine.events import Alarm, CallPlanned, ChildrenStarted, Choice, Event, Paused, TimerSet
from workflows.engine.failsafe import FailsafeGuard
from workflows.engine.guard import Calling, Intent, Question, Thinking, Waiting
from workflows.engine.spending import Charged
from workflows.engine.state import Visit
from workflows.graph.fields import InputField
from workflows.lib import event_loop
from workflows.lib.references import Filled, fill
from workflows.llm.prices import Billed
from workflows.models import Run, Via
from workflows.models.starts import PauseRequest

T = TypeVar("T")
LONGEST_CALL = 3600
WRITE_GRACE = 20
_GRAVITY = ("watch", "nudge", "handoff")
_CALLER_IS_OUT = Alarm(
    "budget", "watch", "The run that started this one has used up its budget.", evidence={"scope": "caller"}
)


class Stop(Exception):
    """The worker lets go of the run: it has paused or ended, or the worker is shutting down."""


class Failure(Exception):
    """This try at a block failed, and changed nothing. The text is for people."""


class Overdue(Exception):
    """An outside call took too long and was abandoned."""

    def __init__(self, alarm: Alarm, seconds: float) -> None:
        self.alarm, self.seconds = alarm, seconds


class ActiveRun:
    def __init__(self, run: Run, held: lease.Lease) -> None:
        lines = journal.read(run.pk, until=run.last_seq)
        self.run, self.file = run, run.version.file
        self.journal = journal.Journal(run, lines)
        self.state = self.journal.state
        self.answer_form: Sequence[InputField] = ()  # of the current block
        self._lease = held
        self._guard = FailsafeGuard(run)
        self._guards = {run.workflow_id: self._guard}  # and those of the workflows above it
        for line in lines:
            self._guard.observe(line.event)

    @property
    def visit(self) -> Visit:
        assert self.state.visit, "only a running block has a visit"
        return self.state.visit

    def add(self, event: Event) -> None:
        self.journal.add(event)
        self._guard.observe(event)

    def fill(self, template: str) -> Filled:
        return fill(template, self.state.outputs)

    def consult(self, intent: Intent, *, can_nudge: bool, call: str = "") -> Alarm | None:
        """Asks the guard and journals its alarms. Returns the gravest, if that is one to act on."""
        if isinstance(intent, Thinking):
            self._stop_if_overdrawn_above()
            if capped := self._check_daily_cap():
                return capped
        while question := self._guard.question(intent):  # more than once only if the rule changes meanwhile
            self._have_judged(question, intent)
        alarms = [replace(alarm, call=call) for alarm in self._guard.check(intent, can_nudge=can_nudge)]
        for alarm in alarms:
            self.add(alarm)
        gravest = max(alarms, key=lambda alarm: _GRAVITY.index(alarm.mode), default=None)
        return gravest if gravest and gravest.mode != "watch" else None

    def pause(self, alarm: Alarm, choices: Sequence[Choice]) -> NoReturn:
        form = [field.model_dump() for field in self.answer_form] if "finish" in choices else None
        self.add(Paused(alarm.kind, alarm.reason, [*choices, "cancel"], alarm.call, form or None))
        raise Stop

    def fall_asleep(self, until: TimerSet | ChildrenStarted) -> NoReturn:
        """The block is run again after the run wakes, with `visit.has_slept` set."""
        self.add(until)
        raise Stop

    def hand_off(self, kind: str, reason: str, choices: Sequence[Choice], call: str = "") -> NoReturn:
        """Stops for a cause that no policy can switch off."""
        alarm = Alarm(kind, "handoff", reason, call=call)
        self.add(alarm)
        held = self.state.calls.get(call)
        if held and held.plan.effect == "write" and not held.started and kind != "complexity":
            # An approved call is not put to the guard, so this is the only chance to say that it is high stakes.
            for other in self._guard.check(Calling(held.plan), can_nudge=False):
                if other.kind == "complexity" and other.mode == "handoff":
                    self.add(replace(other, call=call))
        self.pause(alarm, choices)

    def stop_if_asked(self) -> None:
        """A safe point: no call is under way, and the journal holds all that is needed to go on."""
        if lease.stopping.done():
            raise Stop
        asked = self.listen()
        if asked and child_scheduler.below(asked).filter(pk=self.run.pk).exists():
            raise Stop  # a run above it is to pause, and it gets its next turn after that

    def listen(self) -> dict[int, PauseRequest]:
        """Takes in what was said meanwhile, and pauses if asked to. Returns what its relatives were asked."""
        asked = child_scheduler.pause_requests(self.run.family_id)
        for said in journal.unheard(self.run, self.state) if self.run.via == Via.CHAT else ():
            self.add(said)
        if request := asked.get(self.run.pk):
            for event in journal.takeover(request):
                self.add(event)
            raise Stop
        return asked

    def sleep(self, seconds: float) -> None:
        self.journal.commit(keep_lease=True)
        self._wait_for([lease.stopping], seconds)
        self.stop_if_asked()

    def wait(self, work: Coroutine[Any, Any, T], call: CallPlanned | None, *, can_nudge: bool) -> T:
        """Commits the journal, and only then starts an outside call. With no `call`, it is a model request."""
        try:
            marks = ((self._guard.expectation(call), True), (self._guard.patience(), False))
            self.journal.commit(keep_lease=True)
        except BaseException:
            work.close()
            raise
        began, future = time.monotonic(), event_loop.submit(work)
        try:
            for mark, is_early in marks:
                if mark is not None and not self._finishes(future, call, began + mark):
                    waiting = Waiting(call, time.monotonic() - began, is_early)
                    if alarm := self.consult(waiting, can_nudge=can_nudge, call=call.call if call else ""):
                        raise Overdue(alarm, waiting.seconds)
                    self.journal.commit(keep_lease=True)
            if not self._finishes(future, call, began + LONGEST_CALL):
                alarm = Alarm("latency", "handoff", "No call may take over an hour.", call=call.call if call else "")
                self.add(alarm)
                raise Overdue(alarm, LONGEST_CALL)
            if isinstance(outcome := future.exception() or future.result(), Billed) and outcome.charge:
                self.add(Charged(*outcome.charge))
            return future.result()
        finally:
            future.cancel()

    def _have_judged(self, question: Question, intent: Intent) -> None:
        """Only before a call is this a safe point: an answer that was left here would be asked for again."""
        if isinstance(intent, Calling):
            self._stop_if_overdrawn_above()
        self.journal.commit(keep_lease=True)
        future = event_loop.submit(judge.judging(question))
        try:
            self._wait_for([future, lease.stopping], LONGEST_CALL)  # the judge keeps a deadline of its own
            if not future.done():
                raise Stop
            self.add(future.result())
        finally:
            future.cancel()
        if isinstance(intent, Calling):
            self.stop_if_asked()

    def _stop_if_overdrawn_above(self) -> None:
        if self.run.parent_id:
            self.journal.commit(keep_lease=True)
        for payer, spent in ledger.above(self.run):
            if payer.workflow_id not in self._guards:
                self._guards[payer.workflow_id] = FailsafeGuard(payer)
            if alarm := self._guards[payer.workflow_id].overdrawn(spent, is_item=payer.is_item):
                ledger.ask_to_pause(payer, alarm)
                if not self.run.is_item and self.journal.tally.spent.turns:
                    self.add(_CALLER_IS_OUT)
                raise Stop

    def _check_daily_cap(self) -> Alarm | None:
        """A request has one case for this, however many parts it has."""
        if not daily_cap.applies_to(self.run):
            return None
        self.journal.commit(keep_lease=True)
        if alarm := daily_cap.alarm_for(self.run.root or self.run):
            if self.run.root:
                ledger.ask_to_pause(self.run.root, alarm)
                raise Stop
            self.add(alarm)
        return alarm

    def _finishes(self, future: futures.Future[Any], call: CallPlanned | None, deadline: float) -> bool:
        if not future.done():
            self._wait_for([future, lease.stopping], deadline - time.monotonic())
        if not future.done() and lease.stopping.done():
            if call and call.effect != "read":
                self._wait_for([future], WRITE_GRACE)  # a write that is cut off would need a person
            if not future.done():
                raise Stop
        return future.done()

    def _wait_for(self, flags: list[futures.Future[Any]], seconds: float) -> None:
        if connection.vendor != "sqlite":
            connection.close()  # back to the pool, which is far smaller than the number of waiting runs
        futures.wait([*flags, self._lease.lost], max(seconds, 0), futures.FIRST_COMPLETED)
        if self._lease.lost.done():
            raise lease.LeaseLost
