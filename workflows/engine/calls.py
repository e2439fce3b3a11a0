"""Making one call of a tool.

The invariant: a write is sent only after its intent is committed, and a write with an intent and no
result is never sent again unless a person says so, in this turn of the conversation or any later one.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import takewhile
from typing import NoReturn

from accounts.refusal import Refused
from workflows.engine import children, writes
from workflows.engine.active import ActiveRun, CallTimeout, TryAgain
from workflows.engine.call import Call
from workflows.engine.channels import requesters_channel
from workflows.engine.child_scheduler import MAX_CHILD_DEPTH
from workflows.engine.confirmation import needs_confirmation, why_not_confirmed
from workflows.engine.events import Alarm, CallAbandoned, CallFinished, Choice, Outcome, RunStarted, WriteStarted
from workflows.engine.failsafe import FAILED
from workflows.engine.fixed_inputs import unfilled_fault
from workflows.engine.guard import Calling
from workflows.engine.rules import enforce
from workflows.engine.rules.enforce import Clearance
from workflows.engine.rules.lookups import BuildTool
from workflows.engine.tool import Tool
from workflows.graph.fields import validate_answers, with_money_read
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, shorten
from workflows.models.workflow import find_published_version
from workflows.resources.uploads import store_reply_files

MAX_INNER_RESULT_LENGTH = 2000
_NO_RULES = nullcontext(Clearance())
_OUTCOME_LABELS = {
    "ok": "done",
    "supplied": "done, with a result from a person",
    "error": "failed",
    "skipped": "not made",
    "rejected": "refused by a person; do not try it again",
    "unknown": "sent, with an unknown outcome; do not send it again",
}


def is_cleared(active: ActiveRun, call: Call, choices: Sequence[Choice], *, can_nudge: bool) -> bool:
    """Whether the guard lets the call be made. A nudge journals all open calls as skipped; a handoff pauses the run."""
    _stop_if_asked_or_held(active, call, choices)
    return _passes_guard(active, call, choices, can_nudge=can_nudge)


def _stop_if_asked_or_held(active: ActiveRun, call: Call, choices: Sequence[Choice]) -> None:
    active.stop_if_asked()
    if not call.approved:
        _hand_off_if_in_doubt_or_refused(active, call, choices)


def _passes_guard(active: ActiveRun, call: Call, choices: Sequence[Choice], *, can_nudge: bool) -> bool:
    if call.approved:
        return True
    if alarm := active.consult(Calling(call.plan), can_nudge=can_nudge, call=call.plan.call):
        if alarm.mode == "handoff":
            active.pause(alarm, choices)
        _skip_open_calls(active, call, alarm.advice)
    return alarm is None


def _is_confirmed(active: ActiveRun, call: Call, choices: Sequence[Choice]) -> bool:
    """Whether the requester has confirmed the call, or need not. If they declined, all open calls are skipped."""
    if declined := why_not_confirmed(active, call, choices):
        _skip_open_calls(active, call, declined)
    return not declined


def _skip_open_calls(active: ActiveRun, call: Call, why: str) -> None:
    active.add(CallFinished(call.plan.call, "skipped", why))
    for later in list(active.visit.open_calls):
        active.add(dropped_call_event(later, "skipped", "The call before it was held."))


def make_call(
    active: ActiveRun,
    call: Call,
    tool: Tool,
    choices: Sequence[Choice],
    build_tool: BuildTool,
    *,
    can_nudge: bool,
    improve: Callable[[Call, Result], Result] = lambda _call, result: result,
    abandoned: Callable[[Call], None] = lambda _call: None,
) -> None:
    """Makes a tool call and journals its result, or hands the run off with the call held.

    The result of a read goes through `improve`. That of a write never does: nothing may delay or alter its record.
    `abandoned` is told of a call that got no clear answer, before the run is handed off.
    `build_tool` makes the tools with which business rules look things up.
    """
    if call.has_child:
        (ending,) = children.child_results(active.run, active.visit.block, call)
        _record_child_result(active, call, ending)
        enforce.note_child_ended(active, call)
        return
    if tool.fixed and (fault := unfilled_fault(tool, call.plan.arguments, active.values)):
        active.add(CallFinished(call.plan.call, "error", fault))
        return
    _stop_if_asked_or_held(active, call, choices)
    if active.state.restored and _may_be_turned_down(active, call, tool):
        # A rule would refuse a change for having been made since the backup, and the receipt would say "Not done".
        _hand_off_if_restored(active, call, choices)
    doubted_key = _key_of_doubted_twin(active, call)
    with checked_by_rules(active, call, tool, choices, doubted_key, build_tool) as clearance:
        if clearance.stopping:
            _refuse_or_hand_off(active, call, clearance.stopping, choices)
        elif _is_confirmed(active, call, choices) and _passes_guard(active, call, choices, can_nudge=can_nudge):
            _send(active, call, tool, choices, doubted_key, clearance, can_nudge, improve, abandoned)
    if call.end is None:  # a read that timed out has one more try
        make_call(active, call, tool, choices, build_tool, can_nudge=can_nudge, improve=improve, abandoned=abandoned)


def _may_be_turned_down(active: ActiveRun, call: Call, tool: Tool) -> bool:
    """Whether it is a real call that a business rule or its requester could stop, with no operator asked."""
    if active.state.started.simulate or tool.only_pretends:
        return False
    book = active.rule_book()
    return needs_confirmation(active, call) or (book is not None and enforce.has_rules(book, call))


def _hand_off_if_restored(active: ActiveRun, call: Call, choices: Sequence[Choice]) -> None:
    if call.plan.effect != "read" and active.state.restored and not call.approved:
        reason = "This run came from a backup, and may have made this change after it. Check in the other system first."
        active.hand_off("unknown_outcome", reason, choices, call.plan.call)


def checked_by_rules(
    active: ActiveRun, call: Call, tool: Tool, choices: Sequence[Choice], doubted_key: str, build_tool: BuildTool
) -> AbstractContextManager[Clearance]:
    """If the rules cannot even be read, only a person who was told that the monitor has failed can let a call go."""
    if (book := active.rule_book()) is None and not (call.approved and call.held_because == FAILED.reason):
        active.hand_off_for(replace(FAILED, call=call.plan.call), choices)
    if book is None or not enforce.has_rules(book, call):
        return _NO_RULES
    return enforce.checked(active, book, call, tool, doubted_key or _own_key(active, call), build_tool)


def _refuse_or_hand_off(active: ActiveRun, call: Call, alarms: Sequence[Alarm], choices: Sequence[Choice]) -> None:
    if alarms[0].mode == "handoff":
        is_asked = requesters_channel(active.run).can_confirm and not active.run.is_test
        if is_asked and not _is_confirmed(active, call, choices):
            return  # no operator is fetched for a change that the requester does not want
        if not call.approved:  # an approved call is not put to the guard, so its other doubts must be seen now
            active.consult(Calling(call.plan), can_nudge=False, call=call.plan.call)
        active.pause(alarms[0], choices)
    _skip_open_calls(active, call, enforce.refusal_text(alarms))


def _send(
    active: ActiveRun,
    call: Call,
    tool: Tool,
    choices: Sequence[Choice],
    doubted_key: str,
    clearance: Clearance,
    can_nudge: bool,
    improve: Callable[[Call, Result], Result],
    abandoned: Callable[[Call], None],
) -> None:
    """Sends a call that has been cleared. It leaves the call open only if that is a read to be tried again."""
    is_write = call.plan.effect != "read"
    was_in_doubt = call.started or bool(doubted_key)
    if tool.workflow:
        clearance.count_with_intent()
        _start_child_or_fail_call(active, call, tool.workflow)
        return
    if tool.only_pretends or (is_write and active.state.started.simulate):
        active.add(CallFinished(call.plan.call, "ok", tool.pretend(call.plan.arguments), simulated=True))
        return
    _hand_off_if_restored(active, call, choices)
    send = tool.send_in_run(active, call) if tool.send_in_run else tool.send
    if is_write:
        active.add(WriteStarted(call.plan.call, doubted_key))
        clearance.count_with_intent()
    began = time.monotonic()

    def send_and_wait() -> Result:
        nonlocal began
        began, work = time.monotonic(), send(call.plan.arguments, doubted_key or _own_key(active, call))
        can_retry = not (is_write or call.is_second_try)
        return active.wait(work, call.plan, can_nudge=can_nudge and not is_write, can_retry=can_retry)

    try:
        # An agent is told of a rate limit, and may take another way. A block could only fail.
        result = send_and_wait() if is_write or can_nudge else active.paced_read(tool.name, send_and_wait)
    except TryAgain as overdue:
        reason = f"No answer came within {overdue.seconds:.0f} s."
        active.add(CallAbandoned(call.plan.call, reason, round(overdue.seconds, 3), will_retry=True))
        return
    except CallTimeout as overdue:
        _abandon_overdue_call(active, call, overdue, choices, abandoned)
        return

    seconds = round(time.monotonic() - began, 3)
    keep_files(active, result)
    if not is_write:
        result = improve(call, result)
    if was_in_doubt and result.outcome in ("error", "skipped"):
        # The second sending failed, which says nothing of the first.
        result = Result("unknown", f"It was sent again, and that failed: {result.value}")
    if result.outcome != "unknown":
        active.add(CallFinished(call.plan.call, result.outcome, result.value, seconds, current=result.current))
    elif is_write:
        active.add(CallAbandoned(call.plan.call, result.value, seconds))
        abandoned(call)
        _hand_off_unknown_outcome(active, call, choices)
    else:
        active.add(CallFinished(call.plan.call, "error", result.value, seconds))


def keep_files(active: ActiveRun, result: Result) -> None:
    """Stores the files of a reply, before anything in the journal names them."""
    if result.files:
        active.get_ready()
        store_reply_files(active.run, result)


def _start_child_or_fail_call(active: ActiveRun, call: Call, workflow: str) -> None:
    try:
        if (version := find_published_version(workflow)) is None:
            raise Refused("The workflow behind this tool is archived or gone.")
        if children.nesting_depth(active.run) >= MAX_CHILD_DEPTH:
            raise Refused(f"Runs can start runs only {MAX_CHILD_DEPTH} levels deep.")
        validate_answers(version.file.form, call.plan.arguments, "The call")
    except Refused as refusal:
        active.add(CallFinished(call.plan.call, "error", str(refusal)))
    else:
        may_repeat = any(other.took_effect and other.signature == call.signature for other in active.writes)
        given = with_money_read(version.file.form, call.plan.arguments)
        children.start(active, version, [RunStarted(given, may_repeat=may_repeat)], 1, call)


def _record_child_result(active: ActiveRun, call: Call, ending: children.ChildResult) -> None:
    """Journals the child's ending as the call's result: "unknown" if it did not succeed but may have really written."""
    if ending.status == "succeeded":
        simulated = active.state.started.simulate and call.plan.effect != "read"
        active.add(CallFinished(call.plan.call, "ok", ending.output, simulated=simulated))
    else:
        # It may have made some of its changes before it stopped, even if the tool is marked as only reading.
        may_have_acted = call.child_may_have_acted or children.sent_a_write(ending.run)
        outcome: Outcome = "unknown" if may_have_acted and not active.state.started.simulate else "error"
        words = children.cancellation_notes([ending.run]).get(ending.run, "")  # the agent may repeat them
        active.add(CallFinished(call.plan.call, outcome, f"Run {ending.run} did not finish. {words}".strip()))
    children.record_unmade_writes(active, call)


def _hand_off_if_in_doubt_or_refused(active: ActiveRun, call: Call, choices: Sequence[Choice]) -> None:
    if call.started:
        active.add(CallAbandoned(call.plan.call, "Handrail was stopped before the answer came."))
        _hand_off_unknown_outcome(active, call, choices)
    if held := why_held(active, call):
        active.hand_off(*held, choices, call.plan.call)


def why_held(active: ActiveRun, call: Call) -> tuple[str, str] | None:
    """The trigger and the reason if an earlier doubt or refusal sends this call to a person, whatever the policy."""
    others = active.other_writes if call.plan.effect != "read" else []
    if writes.unsettled([*(other.call for other in others), *active.state.writes]).cover(call):
        reason = "An earlier call of this tool may have gone through, so this one could do the same thing twice."
        return "unknown_outcome", reason
    refused = {other.call.signature: other.refused_as for other in others if other.refused_as} | active.state.refused
    if refused and (kind := refused.get(call.signature)):
        return kind, "A person refused this very call earlier, so it comes back to one."
    return None


def skip_if_repeated(active: ActiveRun, call: Call, choices: Sequence[Choice]) -> bool:
    """Skips an agent's write that was already made, and says whether it did. If need be, hands the run off instead."""
    if call.plan.effect == "read" or call.signature in writes.unsettled(active.writes).calls:
        return False
    earlier = active.state.writes if active.state.started.may_repeat else active.writes
    if (alarm := writes.repeat_alarm(call, earlier, was_told=active.visit.was_told_of_repeat(call))) is None:
        return False
    if alarm.mode == "handoff":
        active.hand_off_for(alarm, choices)
    active.add(alarm)
    active.add(CallFinished(call.plan.call, "skipped", alarm.advice))
    return True


def _own_key(active: ActiveRun, call: Call) -> str:
    return f"{active.run.key}-{call.number}"


def _key_of_doubted_twin(active: ActiveRun, call: Call) -> str:
    """The Idempotency-Key of the earlier write in doubt that this call sends again, so the service can tell. Or ""."""
    if not call.was_approved:
        return ""
    twin = writes.unsettled(takewhile(lambda other: other is not call, active.writes)).calls.get(call.signature)
    if twin is None or twin.signature != call.signature:
        return ""
    own_key = next((other.key for other in active.other_writes if other.call is twin), _own_key(active, twin))
    return twin.key or own_key


def _abandon_overdue_call(
    active: ActiveRun, call: Call, overdue: CallTimeout, choices: Sequence[Choice], abandoned: Callable[[Call], None]
) -> None:
    """Journals the call as abandoned and pauses the run. If the alarm only nudges, fails the call and returns."""
    alarm, seconds = overdue.alarm, round(overdue.seconds, 3)
    reason = f"No answer came within {seconds:.0f} s."
    if alarm.mode == "nudge":
        active.add(CallFinished(call.plan.call, "error", f"{reason} {alarm.advice}", seconds))
        return
    active.add(CallAbandoned(call.plan.call, reason, seconds))
    abandoned(call)
    if call.started:
        _hand_off_unknown_outcome(active, call, choices)
    active.pause(alarm, choices)


def _hand_off_unknown_outcome(active: ActiveRun, call: Call, choices: Sequence[Choice]) -> NoReturn:
    reason = "A change that may have gone through is never sent again unless a person says so."
    active.hand_off("unknown_outcome", reason, choices, call.plan.call)


def inner_call_results(call: Call) -> list[Json]:
    """The outcomes of the calls made within this one, for the agent. Only the last result is given whole."""
    parts = []
    for inner in call.inner:
        if end := inner.end:
            text = as_text(end.result)
            is_whole = inner is call.inner[-1] or len(text) <= MAX_INNER_RESULT_LENGTH
            result = end.result if is_whole else shorten(text, MAX_INNER_RESULT_LENGTH)
            parts.append({"tool": inner.plan.tool, "outcome": _OUTCOME_LABELS[end.outcome], "result": result})
    return parts


def stopped_midway_text(call: Call, why: str) -> str:
    so_far = as_text(inner_call_results(call))
    return f"It stopped part-way. {why} What is done stays done, so do not repeat it. So far: {so_far}"


def dropped_call_event(call: Call, outcome: Outcome, why: str) -> CallFinished:
    """The event that closes a dropped call. Never "not made" with inner calls, or the agent would repeat them."""
    if call.inner:
        return CallFinished(call.plan.call, "error", stopped_midway_text(call, why))
    return CallFinished(call.plan.call, outcome, why)
