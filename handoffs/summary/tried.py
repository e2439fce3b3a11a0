"""What the run tried, in the order in which it did, folded so that 500 steps read as quickly as 5."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from handoffs.cases.case import Case
from handoffs.decisions.decide import DID
from handoffs.summary.words import Point, brief, call_words, differing, is_short, planned_at, quoted, tool_name
from monitor.rules.wording import counted
from workflows.agent.ask_person import ASK_PERSON
from workflows.engine.events import CallFinished, Decided
from workflows.engine.state import Call
from workflows.lib.values import canonical, in_words, shorten

FIRST, LAST = 2, 3
MOST = FIRST + 1 + LAST
LONGEST_CYCLE = 4
ROOM = 70


@dataclass(frozen=True)
class _Stretch:
    """Calls that followed one another, or with none a decision. A cycle repeats its `turn` `rounds` times."""

    seq: int
    calls: Sequence[Call] = ()
    decision: str = ""
    turn: Sequence[Call] = ()
    rounds: int = 1


def tried(case: Case) -> list[Point]:
    steps = _steps(case)
    stretches = _folded(steps, lambda call: call.signature)
    if len(stretches) >= MOST:
        stretches = _folded(steps, lambda call: call.plan.tool)
    left_out = stretches[FIRST:-LAST] if len(stretches) > MOST else []
    points: list[Point] = []
    shown: dict[str, Call] = {}  # each tool's last call, where the reader has been given its values
    for place, one in enumerate(stretches):
        if not left_out or not FIRST <= place < FIRST + len(left_out):
            points.append(Point(one.decision or _words(one, shown), one.seq))
        elif place == FIRST:
            points.append(Point(_left_out_words(left_out), one.seq))
            shown.clear()
    if held := case.held:
        points.append(Point(_held_words(held, case, shown), planned_at(case.lines)[held.plan.call]))
    return points


def _steps(case: Case) -> list[_Stretch]:
    steps, seqs = [], planned_at(case.lines)
    for line in case.lines:
        if isinstance(event := line.event, Decided):
            words = f": {quoted(event.guidance)}" if event.guidance else ""
            steps.append(_Stretch(line.seq, decision=f"{shorten(event.by, 40)} {DID[event.action]}{words}"))
        elif isinstance(event, CallFinished) and event.outcome != "skipped":
            call = case.state.calls[event.call]
            if not call.plan.skill or event.outcome != "ok":  # a skill's bookkeeping matters only when it fails
                steps.append(_Stretch(seqs[event.call], [call]))
    return steps


def _folded(steps: list[_Stretch], key: Callable[[Call], str]) -> list[_Stretch]:
    """Only neighbours are joined: A, B, A told as "A twice, then B" would name the wrong one as the last."""
    for lengths in (range(1, 2), range(2, LONGEST_CYCLE + 1)):
        keys = [key(one.calls[0]) if one.calls else one.seq for one in steps]
        joined, at = [], 0
        while at < len(steps):
            repeats = ((length, rounds) for length in lengths if (rounds := _rounds(keys, at, length)) > 1)
            length, rounds = next(repeats, (1, 1))
            part = steps[at : at + length * rounds]
            calls = [call for one in part for call in one.calls]
            turn = [one.calls[0] for one in part[:length]] if length > 1 else []
            joined.append(_Stretch(part[0].seq, calls, turn=turn, rounds=rounds) if rounds > 1 else part[0])
            at += len(part)
        steps = joined
    return steps


def _rounds(keys: Sequence[object], at: int, length: int) -> int:
    rounds = 1
    while keys[at + rounds * length : at + (rounds + 1) * length] == keys[at : at + length]:
        rounds += 1
    return rounds


def _words(stretch: _Stretch, shown: dict[str, Call]) -> str:
    calls = stretch.calls
    different = len({call.signature for call in calls})
    if different > 1:
        for call in calls:
            shown.pop(call.plan.tool, None)
    if stretch.turn:
        is_exact = different == len({call.signature for call in stretch.turn})
        names = (call_words(one, room=30) if is_exact else tool_name(one) for one in stretch.turn)
        total = f" ({len(calls):,} calls)" if len(calls) > stretch.rounds * len(stretch.turn) else ""
        return f"{counted(stretch.rounds, 'round')} of {', then '.join(names)}{total}{_mishaps(calls)}"
    count = f" ×{len(calls):,}" if len(calls) > 1 else ""
    if different > 1:
        return f"{tool_name(calls[0])}{count} ({_what_varied(calls)}){_mishaps(calls)}"
    outcomes = [_outcome_words(call) for call in calls]
    outcome = outcomes[-1] if len(set(outcomes)) == 1 else f"varying results, the last {outcomes[-1] or 'an answer'}"
    words = _beside(calls[0], shown.get(calls[0].plan.tool))
    shown[calls[0].plan.tool] = calls[0]
    return f"{words}{count}" + (f": {outcome}" if outcome else "")


def _beside(call: Call, earlier: Call | None) -> str:
    """Cut short, two long calls would look the same, so the second tells only what is new."""
    if earlier is None:
        return call_words(call, room=ROOM)
    new = {name: call.plan.arguments.get(name) for name in differing([call, earlier])}
    if not new:
        return f"{tool_name(call)} again"
    is_all_new = new.keys() >= call.plan.arguments.keys()
    return call_words(call, room=ROOM) if is_all_new else f"{tool_name(call)} again, but with {brief(new, ROOM)}"


def _what_varied(calls: Sequence[Call]) -> str:
    names = differing(calls)
    if len(names) != 1:
        return f"varying {brief([in_words(name) for name in names] or 'values', ROOM)}"
    values = {canonical(value): value for value in (call.plan.arguments.get(names[0]) for call in calls)}
    return brief({names[0]: list(values.values())}, ROOM)


def _mishaps(calls: Sequence[Call]) -> str:
    """Folding must not make a call that was not made, or failed, look like one that worked."""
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


def _left_out_words(stretches: list[_Stretch]) -> str:
    calls = [call for one in stretches for call in one.calls]
    failed = sum(call.end is not None and call.end.outcome == "error" for call in calls)
    decisions = sum(not one.calls for one in stretches)
    words = counted(len(calls), "more call") + (f" ({failed:,} failed)" if failed else "")
    return f"… {words}{' and ' + counted(decisions, 'decision') if decisions else ''} …"


def _outcome_words(call: Call) -> str:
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


def _held_words(held: Call, case: Case, shown: dict[str, Call]) -> str:
    if held.plan.tool == ASK_PERSON.name:
        return "asked for a person"
    if held.abandoned:
        return f"{call_words(held, room=ROOM)}: {brief(held.abandoned, 120)}".removesuffix(".")
    earlier = shown.get(held.plan.tool)
    if earlier and earlier.signature == held.signature:
        return f"was about to try {tool_name(held)} again"
    made = (call for call in case.state.calls.values() if call.end and call.end.outcome in ("ok", "error"))
    if any(call.signature == held.signature for call in made):
        return f"was about to try {call_words(held, room=ROOM)} again"
    if earlier is None and case.pause.kind == "complexity":
        return f"was about to use {tool_name(held)}"  # the headline has its values
    return f"was about to use {_beside(held, earlier)}"
