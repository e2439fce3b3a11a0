"""What the run tried, in the order in which it did, folded so that 500 steps read as quickly as 5."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from handoffs.cases.case import Case
from handoffs.decisions.decide import PAST_TENSE
from handoffs.summary.text import Point, abbreviate, call_text, is_short, quoted, seq_by_call, tool_name, varying_fields
from monitor.rules.wording import pluralize
from workflows.agent.ask_person import ASK_PERSON
from workflows.engine.call import Call
from workflows.engine.events import CallFinished, Decided, Paused
from workflows.lib.differences import describe_edits
from workflows.lib.values import canonical, in_words, shorten

HEAD_STEPS, TAIL_STEPS = 2, 3
MAX_STEPS = HEAD_STEPS + 1 + TAIL_STEPS
MAX_CYCLE_LENGTH = 4
MAX_CALL_LENGTH = 70


@dataclass(frozen=True)
class _StepGroup:
    """Calls that followed one another, or with none a decision. A cycle repeats its `turn` `rounds` times."""

    seq: int
    calls: Sequence[Call] = ()
    decision: str = ""
    turn: Sequence[Call] = ()
    rounds: int = 1


def describe_attempts(case: Case) -> list[Point]:
    """List the run's calls and decisions with repeats folded, then the held call. A long list loses its middle."""
    steps = _calls_and_decisions(case)
    groups = _fold_repeats(steps, lambda call: call.signature)
    if len(groups) >= MAX_STEPS:
        groups = _fold_repeats(steps, lambda call: call.plan.tool)
    left_out = groups[HEAD_STEPS:-TAIL_STEPS] if len(groups) > MAX_STEPS else []
    points: list[Point] = []
    shown: dict[str, Call] = {}  # each tool's last call, where the reader has been given its values
    for index, group in enumerate(groups):
        if not left_out or not HEAD_STEPS <= index < HEAD_STEPS + len(left_out):
            points.append(Point(group.decision or _describe_group_and_update_shown(group, shown), group.seq))
        elif index == HEAD_STEPS:
            points.append(Point(_describe_omitted(left_out), group.seq))
            shown.clear()
    if held := case.held:
        points.append(Point(_describe_held_call(held, case, shown), seq_by_call(case.lines)[held.plan.call]))
    return points


def _calls_and_decisions(case: Case) -> list[_StepGroup]:
    """Return a step for each decision and finished call, except skipped calls and a skill's successful ones."""
    steps, seqs = [], seq_by_call(case.lines)
    held: Call | None = None
    for line in case.lines:
        if isinstance(event := line.event, Paused):
            held = case.state.calls.get(event.call)
        elif isinstance(event, Decided):
            words = f": {quoted(event.guidance)}" if event.guidance else ""
            edits = held and held.proposed and event.arguments and describe_edits(held.proposed, event.arguments)
            deed = f"changed {edits}" if edits else PAST_TENSE[event.action]
            steps.append(_StepGroup(line.seq, decision=f"{shorten(event.by, 40)} {deed}{words}"))
        elif isinstance(event, CallFinished) and event.outcome != "skipped":
            call = case.state.calls[event.call]
            if not call.plan.skill or event.outcome != "ok":  # a skill's bookkeeping matters only when it fails
                steps.append(_StepGroup(seqs[event.call], [call]))
    return steps


def _fold_repeats(steps: list[_StepGroup], key: Callable[[Call], str]) -> list[_StepGroup]:
    """Join repeated steps, but only neighbours: A, B, A told as "A twice, then B" would name the wrong last step."""
    for lengths in (range(1, 2), range(2, MAX_CYCLE_LENGTH + 1)):
        keys = [key(step.calls[0]) if step.calls else step.seq for step in steps]
        joined, at = [], 0
        while at < len(steps):
            repeats = ((length, rounds) for length in lengths if (rounds := _count_repeats(keys, at, length)) > 1)
            length, rounds = next(repeats, (1, 1))
            part = steps[at : at + length * rounds]
            calls = [call for step in part for call in step.calls]
            turn = [step.calls[0] for step in part[:length]] if length > 1 else []
            joined.append(_StepGroup(part[0].seq, calls, turn=turn, rounds=rounds) if rounds > 1 else part[0])
            at += len(part)
        steps = joined
    return steps


def _count_repeats(keys: Sequence[object], at: int, length: int) -> int:
    rounds = 1
    while keys[at + rounds * length : at + (rounds + 1) * length] == keys[at : at + length]:
        rounds += 1
    return rounds


def _describe_group_and_update_shown(group: _StepGroup, shown: dict[str, Call]) -> str:
    calls = group.calls
    different = len({call.signature for call in calls})
    if different > 1:
        for call in calls:
            shown.pop(call.plan.tool, None)
    if group.turn:
        is_exact = different == len({call.signature for call in group.turn})
        names = (call_text(call, length=30) if is_exact else tool_name(call) for call in group.turn)
        total = f" ({len(calls):,} calls)" if len(calls) > group.rounds * len(group.turn) else ""
        return f"{pluralize(group.rounds, 'round')} of {', then '.join(names)}{total}{_failure_note(calls)}"
    count = f" ×{len(calls):,}" if len(calls) > 1 else ""
    if different > 1:
        return f"{tool_name(calls[0])}{count} ({_describe_varying_arguments(calls)}){_failure_note(calls)}"
    outcomes = [_describe_result(call) for call in calls]
    outcome = outcomes[-1] if len(set(outcomes)) == 1 else f"varying results, the last {outcomes[-1] or 'an answer'}"
    words = _describe_against(calls[0], shown.get(calls[0].plan.tool))
    shown[calls[0].plan.tool] = calls[0]
    return f"{words}{count}" + (f": {outcome}" if outcome else "")


def _describe_against(call: Call, earlier: Call | None) -> str:
    """Describe a call by what differs from an earlier one. Cut short, two long calls would look the same."""
    if earlier is None:
        return call_text(call, length=MAX_CALL_LENGTH)
    new = {name: call.plan.arguments.get(name) for name in varying_fields([call, earlier])}
    if not new:
        return f"{tool_name(call)} again"
    if new.keys() >= call.plan.arguments.keys():
        return call_text(call, length=MAX_CALL_LENGTH)
    return f"{tool_name(call)} again, but with {abbreviate(new, MAX_CALL_LENGTH)}"


def _describe_varying_arguments(calls: Sequence[Call]) -> str:
    names = varying_fields(calls)
    if len(names) != 1:
        return f"varying {abbreviate([in_words(name) for name in names] or 'values', MAX_CALL_LENGTH)}"
    values = {canonical(value): value for value in (call.plan.arguments.get(names[0]) for call in calls)}
    return abbreviate({names[0]: list(values.values())}, MAX_CALL_LENGTH)


def _failure_note(calls: Sequence[Call]) -> str:
    """Count the calls that failed or were not made, so that folding does not make them look as if they worked."""
    ends = [call.end for call in calls if call.end]
    failed = [end for end in ends if end.outcome == "error"]
    counts = {
        "refused by a person": sum(end.outcome == "rejected" for end in ends),
        "answered by a person": sum(end.outcome == "supplied" for end in ends),
        "with an unknown outcome": sum(end.outcome == "unknown" for end in ends),
        "simulated": sum(end.simulated for end in ends),
    }
    parts = [f"{count:,} {what}" for what, count in counts.items() if count]
    if failed:
        parts.append(f"{len(failed):,} failed{', the last' * (len(failed) > 1)} with {quoted(failed[-1].result, 60)}")
    return f": {', '.join(parts)}" if parts else ""


def _describe_omitted(groups: list[_StepGroup]) -> str:
    calls = [call for group in groups for call in group.calls]
    failed = sum(call.end is not None and call.end.outcome == "error" for call in calls)
    decisions = sum(not group.calls for group in groups)
    words = pluralize(len(calls), "more call") + (f" ({failed:,} failed)" if failed else "")
    return f"… {words}{' and ' + pluralize(decisions, 'decision') if decisions else ''} …"


def _describe_result(call: Call) -> str:
    """Say in a few words how a call ended, or "" if it worked and its result is long, or is a write's empty one."""
    assert call.end
    result = call.end.result
    if call.end.simulated:
        return "simulated"
    if result in (None, "", [], {}):
        answer = "nothing came back" if call.plan.effect == "read" else ""
    else:
        answer = quoted(result) if is_short(result) else ""
    return {
        "error": f"failed, {quoted(result)}",
        "supplied": f"a person gave {quoted(result)}",
        "rejected": "refused by a person",
        "unknown": "outcome unknown",
    }.get(call.end.outcome, answer)


def _describe_held_call(held: Call, case: Case, shown: dict[str, Call]) -> str:
    if held.plan.tool == ASK_PERSON.name:
        return "asked for a person"
    if held.abandoned:
        return f"{call_text(held, length=MAX_CALL_LENGTH)}: {abbreviate(held.abandoned, 120)}".removesuffix(".")
    earlier = shown.get(held.plan.tool)
    if earlier and earlier.signature == held.signature:
        return f"was about to try {tool_name(held)} again"
    made = (call for call in case.state.calls.values() if call.end and call.end.outcome in ("ok", "error"))
    if any(call.signature == held.signature for call in made):
        return f"was about to try {call_text(held, length=MAX_CALL_LENGTH)} again"
    if earlier is None and case.pause.kind == "complexity":
        return f"was about to use {tool_name(held)}"  # the headline has its values
    return f"was about to use {_describe_against(held, earlier)}"
