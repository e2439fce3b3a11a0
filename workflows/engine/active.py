"""A run while a worker holds it: all that a block may use."""

import time
from collections.abc import Callable, Coroutine, Sequence
from concurrent import futures
from dataclasses import replace
from datetime import timedelta
from functools import cached_property, partial
from typing import Any, NoReturn, TypeVar

from django.db import OperationalError, connection
from django.utils import timezone

from workflows.engine import child_scheduler, cpu, daily_cap, journal, judge, lease, ledger, pacing, turns
from workflows.engine.call import Call, add_if_succeeded
from workflows.engine.events import Alarm, CallPlanned, ChildrenStarted, Choice, Event, Paused, RequesterAsked, TimerSet
from workflows.engine.failsafe import FailsafeGuard
from workflows.engine.guard import Calling, Intent, Question, Thinking, Waiting
from workflows.engine.lineage import lineage_of
from workflows.engine.run_values import RunValues
from workflows.engine.spending import Charged, Judged
from workflows.engine.state import Visit
from workflows.graph.fields import InputField
from workflows.graph.rule_book import RuleBook
from workflows.lib import event_loop
from workflows.lib.references import Filled, fill
from workflows.lib.region import Region
from workflows.lib.result import Result, Throttled
from workflows.llm.failures import ModelError
from workflows.llm.pace import MAX_UNSERVED_SECONDS
from workflows.llm.prices import Billed
from workflows.llm.servers import Server
from workflows.models import Run
from workflows.models.starts import PauseRequest, new_key
from workflows.models.workspace import current_region

T = TypeVar("T")
MAX_CALL_SECONDS = 3600
WRITE_GRACE_SECONDS = 20
MAX_WAIT_FOR_REQUESTER = timedelta(hours=24)
_SEVERITY = ("watch", "nudge", "handoff")
_CALLER_OVER_BUDGET = Alarm(
    "budget", "watch", "The run that started this one has used up its budget.", evidence={"scope": "caller"}
)


class ReleaseRun(Exception):
    """The worker lets go of the run: it has paused or ended, or the worker is shutting down."""


class BlockFailure(Exception):
    """This try at a block failed, and changed nothing. The text is for people."""


class CallTimeout(Exception):
    """An outside call took too long and was abandoned."""

    def __init__(self, alarm: Alarm, seconds: float) -> None:
        self.alarm, self.seconds = alarm, seconds


class TryAgain(Exception):
    """A call that may be repeated took too long and was abandoned. No alarm was journalled."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class ActiveRun:
    def __init__(self, run: Run, held: lease.Lease) -> None:
        lines = journal.read(run.pk, until=run.last_seq)
        self.run, self.file = run, run.version.file
        self.journal = journal.Journal(run, lines, turns.earlier_turns(run))
        self.state = self.journal.state
        self.answer_form: Sequence[InputField] = ()  # of the current block
        # Since the last safe point: whether there was an outside call, and whether there was that or any event.
        self.has_called_outside = self.has_left_safe_point = False
        self._lease = held
        self._guard = FailsafeGuard(run)
        self._guards = {run.workflow_id: self._guard}  # and those of the workflows above it
        for line in lines:
            for event in turns.events_for_guard(line.event, self.state.earlier):
                self._guard.observe(event)

    @property
    def visit(self) -> Visit:
        """The state of the block that the run is in."""
        assert self.state.visit, "only a running block has a visit"
        return self.state.visit

    @cached_property
    def other_writes(self) -> list[turns.OtherWrite]:
        """The writes of other runs that count with this one's. They are read only once a write needs them."""
        stored = map(turns.OtherWrite.from_json, self.state.started.earlier_writes or ())
        return [*stored, *turns.other_writes(self.run)]

    @cached_property
    def succeeded_before(self) -> dict[str, list[Call]]:
        """By tool, the conversation's successful calls that other runs made: earlier turns, and those above an item."""
        reads = (call for turn in self.state.earlier for call in turn.calls.values() if call.plan.effect == "read")
        visits = lineage_of(self.run, self.state).visits
        above = (call for visit in visits[: len(visits) - len(self.state.visits)] for call in visit.calls)
        by_tool: dict[str, list[Call]] = {}
        for call in (*reads, *(write.call for write in self.other_writes), *above):
            add_if_succeeded(by_tool, call)
        return by_tool

    @cached_property
    def region(self) -> Region:
        return current_region()

    @property
    def writes(self) -> list[Call]:
        """The conversation's writes in order, up to this run's latest."""
        return [*(write.call for write in self.other_writes), *self.state.writes]

    def add(self, event: Event) -> None:
        """Adds an event to the journal, for the next commit, and shows it to the guard."""
        self.has_left_safe_point = True
        self.journal.add(event)
        self._guard.observe(event)

    @property
    def values(self) -> RunValues:
        return RunValues(self.state.outputs, self.file, self.region)

    def fill(self, template: str) -> Filled:
        """The filled template for a program. `values` writes one for a person or a model."""
        return fill(template, self.state.outputs)

    def consult(self, intent: Intent, *, can_nudge: bool, call: str = "") -> Alarm | None:
        """Journals the guard's alarms for the intent and returns the worst, unless it only watches.

        First it checks shared budgets (for `Thinking`) and asks any judge, either of which may release the run.
        """
        if isinstance(intent, Thinking):
            self._pause_ancestor_if_over_budget()
            if capped := self._check_daily_cap():
                return capped
        while question := self._guard.question_for_judge(intent):  # more than once only if the rule changes meanwhile
            self._ask_judge(question, intent)
        alarms = [replace(alarm, call=call) for alarm in self._guard.check(intent, can_nudge=can_nudge)]
        for alarm in alarms:
            self.add(alarm)
        worst = max(alarms, key=lambda alarm: _SEVERITY.index(alarm.mode), default=None)
        return worst if worst and worst.mode != "watch" else None

    def rule_book(self) -> RuleBook | None:
        """The business rules in force. None if the monitor has failed, and they cannot be read."""
        return self._guard.rule_book()

    def pause(self, alarm: Alarm, choices: Sequence[Choice]) -> NoReturn:
        """Pauses the run over this alarm, for a person to take one of the choices or to cancel."""
        form = [field.model_dump() for field in self.answer_form] if "finish" in choices else None
        self.add(Paused(alarm.kind, alarm.reason, [*choices, "cancel"], alarm.call, form or None))
        raise ReleaseRun

    def suspend(self, until: TimerSet | ChildrenStarted) -> NoReturn:
        """Releases the run until a timer or its children end. The block then runs again, with `visit.has_slept`."""
        self.add(until)
        raise ReleaseRun

    def ask_requester(self, question: RequesterAsked) -> NoReturn:
        """Releases the run until the requester answers. The block then runs again. With no answer, it is cancelled."""
        self.add(replace(question, key=new_key(), until=(timezone.now() + MAX_WAIT_FOR_REQUESTER).isoformat()))
        raise ReleaseRun

    def hand_off(self, kind: str, reason: str, choices: Sequence[Choice], call: str = "") -> NoReturn:
        """Hands the run to a person, for a cause that no policy can switch off."""
        self.hand_off_for(Alarm(kind, "handoff", reason, call=call), choices)

    def hand_off_for(self, alarm: Alarm, choices: Sequence[Choice]) -> NoReturn:
        """Journals an alarm that the engine raised itself, and pauses the run over it."""
        self.add(alarm)
        held = self.state.calls.get(alarm.call)
        if held and held.plan.effect != "read" and not held.started and alarm.kind != "complexity":
            # An approved call is not put to the guard, so this is the only chance to say that it is high stakes.
            for other in self._guard.check(Calling(held.plan), can_nudge=False):
                if other.kind == "complexity" and other.mode == "handoff":
                    self.add(replace(other, call=alarm.call))
        self.pause(alarm, choices)

    def stop_if_asked(self) -> None:
        """Journals new remarks, and releases the run if a shutdown or a pause is pending. Call it only at a safe point.

        There, no call is under way, and the journal holds all that is needed to go on.
        """
        if lease.stopping.done():
            raise ReleaseRun
        requests = self.listen()
        if requests and child_scheduler.descendants(requests).filter(pk=self.run.pk).exists():
            raise ReleaseRun  # a run above it is to pause, and it gets its next turn after that
        self.has_called_outside = self.has_left_safe_point = False

    def listen(self) -> dict[int, PauseRequest]:
        """Journals new chat remarks, and pauses the run if asked to. Returns its relatives' pause requests."""
        self.get_ready()
        requests = child_scheduler.pause_requests(self.run.family_id)
        for said in journal.new_remarks(self.run, self.state) if self.run.turn else ():
            self.add(said)
        if request := requests.get(self.run.pk):
            for event in journal.pause_events(request):
                self.add(event)
            raise ReleaseRun
        return requests

    def get_ready(self) -> None:
        """Waits for a permit to compute, and for PostgreSQL however long it is away: a result may be unsaved."""
        if connection.in_atomic_block:
            return None
        while True:
            cpu.acquire()
            try:
                return connection.ensure_connection()
            except OperationalError:
                if connection.vendor == "sqlite" or lease.stopping.done():
                    raise
            self._wait_for_any([lease.stopping], 1)

    def sleep(self, seconds: float) -> None:
        """Commits the journal and waits, keeping the lease. Then releases the run if a shutdown or pause is pending."""
        self.journal.commit(keep_lease=True)
        self._wait_for_any([lease.stopping], seconds)
        self.stop_if_asked()

    def wait(
        self, work: Coroutine[Any, Any, T], call: CallPlanned | None, *, can_nudge: bool, can_retry: bool = False
    ) -> T:
        """Commits the journal, then runs an outside call within its time limits. No `call` means a model request.

        With `can_retry`, a wait that the guard would hand to a person raises TryAgain instead of CallTimeout.
        """
        try:
            limits = ((self._guard.expected_seconds(call), True), (self._guard.timeout(), False))
            self.journal.commit(keep_lease=True)
        except BaseException:
            work.close()
            raise
        self.has_called_outside = self.has_left_safe_point = True
        began, future = time.monotonic(), event_loop.submit(work)
        try:
            for limit, is_early in limits:
                if limit is not None and not self._finishes_by_or_release(future, call, began + limit):
                    waiting = Waiting(call, time.monotonic() - began, is_early)
                    alarms = self._guard.check(waiting, can_nudge=can_nudge) if can_retry else ()
                    if any(raised.mode == "handoff" for raised in alarms):
                        raise TryAgain(waiting.seconds)
                    if alarm := self.consult(waiting, can_nudge=can_nudge, call=call.call if call else ""):
                        raise CallTimeout(alarm, waiting.seconds)
                    self.journal.commit(keep_lease=True)
            if not self._finishes_by_or_release(future, call, began + MAX_CALL_SECONDS):
                alarm = Alarm("latency", "handoff", "No call may take over an hour.", call=call.call if call else "")
                self.add(alarm)
                raise CallTimeout(alarm, MAX_CALL_SECONDS)
            if isinstance(outcome := future.exception() or future.result(), Billed) and outcome.charge:
                self.add(Charged(*outcome.charge))
            return future.result()
        finally:
            future.cancel()

    def wait_aside(self, work: Coroutine[Any, Any, T]) -> T:
        """Commits the journal, then runs a read that keeps a deadline of its own. The guard is not asked about it."""
        try:
            self.journal.commit(keep_lease=True)
        except BaseException:
            work.close()
            raise
        future = event_loop.submit(work)
        try:
            self._wait_for_any([future, lease.stopping], MAX_CALL_SECONDS)
            if not future.done():
                raise ReleaseRun
            self.get_ready()
            return future.result()
        finally:
            future.cancel()

    def paced(self, target: pacing.Target, send: Callable[[], T], *, can_park: Callable[[], bool]) -> T:
        """Calls `send` when the target's rate limit allows, and again while it raises Throttled. That is no failure.

        A long wait releases the run if `can_park`, which says that nothing is lost if the step begins again. Raises
        the target's error if it goes on refusing.
        """
        ticket = pacing.Ticket(self.run, target)
        while True:
            is_safe = can_park()
            delay = ticket.ask_for_slot(can_park=is_safe)
            if delay.is_long and is_safe:
                self.journal.is_parking = True
                raise ReleaseRun
            if delay.seconds > 0 and is_safe:
                self.sleep(delay.seconds)
            elif delay.seconds > 0:
                self.journal.commit(keep_lease=True)
                self._wait_for_any([lease.stopping], delay.seconds)
                if lease.stopping.done():
                    raise ReleaseRun
                self.get_ready()
            if delay.has_slot:
                try:
                    result = send()
                except Throttled as refusal:
                    self.get_ready()
                    ticket.note_refused(refusal)
                else:
                    if ticket.has_met_limit:
                        self.get_ready()
                        ticket.note_served()
                    return result

    def paced_read(self, tool: str, send: Callable[[], Result], *, can_park: bool = True) -> Result:
        """The result of `send`, which is paced and repeated while the tool's service says that it has too many."""

        def send_or_throttle() -> Result:
            result = send()
            if result.is_rate_limit and (result.retry_after or 0) <= MAX_UNSERVED_SECONDS:
                refusal = Throttled(result.value)
                refusal.retry_after = result.retry_after
                raise refusal
            return result

        target = pacing.Target.for_tool(self.run.workflow_id, tool)
        try:
            return self.paced(target, send_or_throttle, can_park=lambda: can_park)
        except pacing.StillRefused as error:
            return Result("error", str(error))

    def _ask_judge(self, question: Question, intent: Intent) -> None:
        """Journals a model's judgement. Only a call may pause here: an answer would be asked for again."""
        if isinstance(intent, Calling):
            self._pause_ancestor_if_over_budget()
        is_safe = isinstance(intent, Calling) and not self.has_left_safe_point
        judgement = judge.Judgement(question)
        try:
            server = judgement.load_server()
            send = partial(self._wait_for_judge, judgement, server)
            target = pacing.Target.for_model(server)
            self.add(self.paced(target, send, can_park=lambda: is_safe and not judgement.charges))
        except ModelError as error:
            self.add(judgement.without_verdict(str(error)))
        if isinstance(intent, Calling):
            self.stop_if_asked()

    def _wait_for_judge(self, judgement: judge.Judgement, server: Server) -> Judged:
        return self.wait_aside(judgement.ask(server))

    def _pause_ancestor_if_over_budget(self) -> None:
        """Commits a child's spending. If an ancestor is over budget, asks that one to pause and releases this one."""
        if self.run.parent_id:
            self.journal.commit(keep_lease=True)
        for payer, spent in ledger.ancestor_spending(self.run):
            if payer.workflow_id not in self._guards:
                self._guards[payer.workflow_id] = FailsafeGuard(payer)
            if alarm := self._guards[payer.workflow_id].check_budget(spent, is_item=payer.is_item):
                ledger.ask_to_pause(payer, alarm)
                if not self.run.is_item and self.journal.tally.spent.turns:
                    self.add(_CALLER_OVER_BUDGET)
                raise ReleaseRun

    def _check_daily_cap(self) -> Alarm | None:
        """Journals and returns an alarm for a used-up daily cap. A child pauses its root instead: one case in all."""
        if not daily_cap.applies_to(self.run):
            return None
        self.journal.commit(keep_lease=True)
        if alarm := daily_cap.alarm_for(self.run.root or self.run):
            if self.run.root:
                ledger.ask_to_pause(self.run.root, alarm)
                raise ReleaseRun
            self.add(alarm)
        return alarm

    def _finishes_by_or_release(self, future: futures.Future[Any], call: CallPlanned | None, deadline: float) -> bool:
        """Waits up to the deadline, and says whether the future is done. A shutdown releases the run instead."""
        if not future.done():
            self._wait_for_any([future, lease.stopping], deadline - time.monotonic())
        if not future.done() and lease.stopping.done():
            if call and call.effect != "read":
                self._wait_for_any([future], WRITE_GRACE_SECONDS)  # a write that is cut off would need a person
            if not future.done():
                raise ReleaseRun
        return future.done()

    def _wait_for_any(self, flags: list[futures.Future[Any]], seconds: float) -> None:
        """Waits up to `seconds` for a flag, with no permit and no PostgreSQL connection. May raise LeaseLost."""
        if connection.vendor != "sqlite":
            connection.close()  # back to the pool, which is far smaller than the number of waiting runs
        cpu.release()
        futures.wait([*flags, self._lease.lost], max(seconds, 0), futures.FIRST_COMPLETED)
        if self._lease.lost.done():
            raise lease.LeaseLost
