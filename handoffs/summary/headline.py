"""Why a run stopped: the one-sentence headline, the alarm's evidence, and the alarms that did not stop it."""

from itertools import takewhile

from handoffs.cases.case import Case, handoff_alarms, stopping_alarm, stopping_rules
from handoffs.summary.quotes import held_answer
from handoffs.summary.text import Point, call_text, is_short, quoted, times_in_words, tool_name
from monitor.rules.wording import pluralize
from monitor.triggers import RULES
from monitor.watcher.kinds import ALARM_OUTCOMES, format_inline, get_alarm_kind, readable_evidence
from workflows.agent.ask_person import is_question
from workflows.blocks import label_of
from workflows.engine import daily_cap
from workflows.engine.call import Call
from workflows.engine.events import OUTDATED_VALUE, REQUESTER, UNCONFIRMED, Alarm
from workflows.engine.state import RunState
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.graph.file import WorkflowFile
from workflows.lib.values import as_text, in_words, shorten
from workflows.lib.writing import with_values_written
from workflows.models.workspace import current_region

MAX_QUESTION_LENGTH = 200
MAX_REASON_LENGTH = 160


def headline(file: WorkflowFile, state: RunState) -> str:
    item = f", item {state.input['number']}," if state.started.inside else ""
    return f"{file.name}{item} {_describe_stop(file, state)}"


def question_of(state: RunState) -> str:
    """What a block or the agent asked a person, if that is why the run stopped."""
    if state.pause is None or state.pause.kind != "asked" or state.pause.asked_by:
        return ""
    held = state.calls.get(state.pause.call)
    if held and held.plan.effect != "read":
        return ""  # it did not ask: the engine doubts a change
    return as_text(held.plan.arguments.get("question")) if held and is_question(held) else state.pause.reason


def _describe_stop(file: WorkflowFile, state: RunState) -> str:
    pause, visit = state.pause, state.visit
    assert pause and visit
    if pause.asked_by == REQUESTER:
        return "was stopped because the requester asked for a person."
    if pause.asked_by:
        return f"was stopped so that {shorten(pause.asked_by, 40)} could take over."
    held, block = state.calls.get(pause.call), file.block[visit.block]
    if held and held.started:
        return f"does not know whether {call_text(held, quote=True)} went through."
    if held and held.abandoned:
        return f"gave up waiting: {call_text(held, quote=True)} did not answer."
    if held and held.signature in state.refused:
        return f"is trying again a call that a person refused: {call_text(held, quote=True)}."
    match pause.kind, held:
        case "asked", Call() if held.plan.effect != "read":
            return f"is not sure enough to go ahead with {call_text(held, quote=True)}."
        case "asked", _:
            return f"asks: {quoted(question_of(state), MAX_QUESTION_LENGTH)}"
        case "repetition", Call() if _repeats_one_write(held, state):
            return f"wants to repeat a change that was already made: {call_text(held, quote=True)}."
        case "repetition", Call() if "identical call" in pause.reason or _repeats_last_two_calls(held, visit.calls):
            return f"is stuck: {_describe_loop(held, state)}."
        case kind, Call() if kind == BUSINESS_RULES:
            rules = (
                f"{len(held.broken)} rules" if len(held.broken) != 1 else f"the rule {quoted(min(held.broken), 120)}"
            )
            return f"was stopped before {call_text(held, quote=True)} by {rules}."
        case "complexity", Call():
            return f"needs approval for {call_text(held, quote=True)}."
        case "unknown_outcome", Call() if state.restored:
            return f"came from a backup, and may already have done {call_text(held, quote=True)}."
        case "unknown_outcome", Call():
            return f"wants to use “{tool_name(held)}” again, though its last use may have gone through."
        case "complexity", None if not held_answer(state):
            return f"needs a person before it goes on. {shorten(pause.reason, MAX_REASON_LENGTH)}"
        case kind, Call() if kind == UNCONFIRMED:
            return f"cannot ask the requester to confirm {call_text(held, quote=True)}."
        case kind, _ if kind == OUTDATED_VALUE:
            return f"would use an old value at “{label_of(block)}”, from before an operator changed it."
        case "risk", _:
            before = f", and was stopped before {call_text(held, quote=True, length=70)}" if held else ""
            return f"looks likely to fail{', so its answer is held' if held_answer(state) else before}."
        case "budget", _ if pause.reason.startswith(daily_cap.REASON):
            return "has used up its daily cap, with this request unfinished."
        case "budget", _ if not pause.reason.startswith("The budget in money cannot"):
            return "has used up its budget without finishing."
        case "latency", _:
            return "gave up waiting for its model." if state.last_failed == "model" else "is taking too long."
        case "errors", _ if state.last_failed == "model":
            return "cannot get an answer from its model."
        case "errors", _ if state.last_failed == "call" and (failed := _failed_in_a_row(visit.calls)):
            return _describe_failures(failed)
    # Any other trigger, known here or not, is told in its own words.
    reason = shorten(pause.reason, MAX_REASON_LENGTH)
    if (rule := RULES.get(pause.kind)) and rule.headline:
        before = f", before “{tool_name(held)}”" if held and rule.headline_names_tool else ""
        return f"{rule.headline}{before}. {reason}".strip()
    if held:
        return f"was stopped before {call_text(held, quote=True, length=70)}. {reason}".strip()
    if held_answer(state):
        return f"has an answer that needs checking. {reason}".strip()
    return f"cannot go on at “{label_of(block)}”. {reason}".strip()


def _repeats_one_write(held: Call, state: RunState) -> bool:
    """Whether the held call is a write that was made once, here or in an earlier run, rather than one of a loop."""
    tries = (call for call in state.writes if call.signature == held.signature)
    made = [call for call in tries if call.end and call.end.outcome != "skipped"]
    return held.plan.effect != "read" and len(made) < 2 and all(call.took_effect for call in made)


def _repeats_last_two_calls(held: Call, calls: list[Call]) -> bool:
    return all(call.signature == held.signature for call in [made for made in calls if made.end][-2:])


def _describe_loop(held: Call, state: RunState) -> str:
    ends = [call.end for call in state.calls.values() if call.end and call.signature == held.signature]
    made, words = [end for end in ends if end.outcome in ("ok", "error")], call_text(held, quote=True, length=70)
    if not made:
        return f"it keeps trying {words}"
    if held.plan.effect != "read" and (done := sum(end.outcome == "ok" and not end.simulated for end in made)):
        return f"it has already done {words} {times_in_words(done)}, and wants to do it again"
    last = made[-1]
    same = len(list(takewhile(lambda end: end.result == last.result, reversed(made))))
    when = " each time" if same == len(made) else " the last time" if same == 1 else f" the last {times_in_words(same)}"
    if last.result in (None, "", [], {}):
        got = "nothing back"
    elif last.outcome == "error" or is_short(last.result):
        got = quoted(last.result)
    else:
        got = "the same answer" if same > 1 else "an answer"
    return f"it tried {words} {times_in_words(len(made))} and got {got}{when if len(made) > 1 else ''}"


def _failed_in_a_row(calls: list[Call]) -> list[Call]:
    """Return the unbroken streak of failed calls at the end, the latest first."""
    made = [call for call in calls if call.end and call.end.outcome not in ("skipped", "rejected")]
    return list(takewhile(lambda call: call.end is not None and call.end.outcome == "error", reversed(made)))


def _describe_failures(failed: list[Call]) -> str:
    last = failed[0]
    said = quoted(last.end and last.end.result, 120)
    if len(failed) == 1:
        return f"hit an error: “{tool_name(last)}” failed with {said}"
    return f"keeps failing: {len(failed)} calls in a row failed, the last (“{tool_name(last)}”) with {said}"


MAX_OTHER_ALARMS = 4
MAX_EVIDENCE_FIELDS = 8


def alarm_evidence(case: Case) -> list[Point]:
    """List the first fields of the stopping alarm's evidence, or nothing if the headline and reason cover them."""
    if (cause := stopping_alarm(case)) is None or cause[1].kind == BUSINESS_RULES:  # each rule has a row of its own
        return []
    seq, alarm = cause
    fields = list(with_values_written(readable_evidence(alarm), current_region).items())[:MAX_EVIDENCE_FIELDS]
    if {name for name, _ in fields} <= {"tool", "count", "limit", "seconds"}:
        return []  # the headline and the reason have said all of it
    return [Point(f"{in_words(name)}: {shorten(format_inline(item, 160), 240)}", seq) for name, item in fields]


def other_alarms(case: Case) -> list[Point]:
    """List a few alarms besides the stopping one: those that fired with it, then each trigger's latest milder one."""
    cause = stopping_alarm(case)
    points = [
        Point(
            f"{get_alarm_kind(alarm.kind).label} ({ALARM_OUTCOMES[alarm.mode]} too): {shorten(alarm.reason, 160)}", seq
        )
        for seq, alarm in handoff_alarms(case)
        if (seq, alarm) != cause and alarm.kind != BUSINESS_RULES
    ]
    told = {seq for seq, _ in stopping_rules(case)}
    milder: dict[str, list[tuple[int, Alarm]]] = {}
    for line in reversed(case.lines):
        if isinstance(line.event, Alarm) and line.event.mode != "handoff" and line.seq not in told:
            milder.setdefault(line.event.kind, []).append((line.seq, line.event))
    for kind, raised in milder.items():
        seq, last = raised[0]
        often = f"{times_in_words(len(raised))}, last: " if raised[1:] else ""
        came = ALARM_OUTCOMES[last.mode]
        points.append(Point(f"{get_alarm_kind(kind).label} ({often}{came}): {shorten(last.reason, 160)}", seq))
    rest = points[MAX_OTHER_ALARMS:]
    return points[:MAX_OTHER_ALARMS] + [Point(f"and {pluralize(len(rest), 'other')}", point.seq) for point in rest[:1]]
