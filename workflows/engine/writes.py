"""What the earlier writes of a conversation mean for the next one: a repeat, a doubt, or a sum that grows.

Each function takes calls in the order in which they were planned, whichever run made them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from workflows.engine.call import Call
from workflows.engine.events import Alarm
from workflows.lib.values import Json, as_text, gist, in_words, shorten

REPEATED_WRITE = "same change"  # the `pattern` in the evidence of its alarms
MAX_QUOTED_RESULT_LENGTH = 500


@dataclass
class Doubts:
    """Writes with an unknown outcome that no person has settled.

    `calls` has each by its signature. Any use of one of the `tools` could do the same thing in other words. Once
    a person has let one through, only a call that shares one of the `values` is held: an order, say, that was in doubt
    and that no call which a person has seen since was about.
    """

    calls: dict[str, Call] = field(default_factory=dict)
    tools: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.calls)

    def cover(self, call: Call) -> bool:
        is_alike = bool(self.values) and not self.values.isdisjoint(call.values)
        return call.plan.tool in self.tools or call.signature in self.calls or is_alike


def unsettled(writes: Iterable[Call]) -> Doubts:
    """The doubts that remain. Only a person ends one: by having that call sent again, or by giving its result."""
    doubts = Doubts()
    for call in writes:
        outcome = call.end.outcome if call.end else ""
        if outcome == "supplied" or (call.was_approved and (call.started or call.has_child)):
            doubts.tools.discard(call.plan.tool)
            doubts.values -= call.values
            if settled := doubts.calls.get(call.signature):
                doubts.calls = {key: other for key, other in doubts.calls.items() if other is not settled}
        if outcome == "unknown" or call.may_have_been_made_unseen:
            for alias in call.with_original():
                doubts.calls[alias.signature] = call
                if not call.is_of_other_item:
                    doubts.tools.add(alias.plan.tool)
                    doubts.values |= alias.values
    return doubts


def repeat_alarm(call: Call, earlier: Sequence[Call], *, was_told: bool) -> Alarm | None:
    """The alarm for an agent's write that was made before: a nudge at first, and a handoff if it `was_told` so.

    After any other write the old result may no longer be true, so nobody but a person can say whether it is needed.
    """
    if call.plan.safe_to_repeat:
        return None
    is_latest = True
    for other in reversed(earlier):
        if other.took_effect and other.answers_for(call.signature):
            return _alarm_for_repeat(call, other, is_latest=is_latest, was_told=was_told)
        is_latest &= not (other.took_effect or other.is_in_doubt) or other is call
    return None


def _alarm_for_repeat(call: Call, made: Call, *, is_latest: bool, was_told: bool) -> Alarm:
    assert made.end
    name, result = call.plan.tool, shorten(as_text(made.end.result), MAX_QUOTED_RESULT_LENGTH)
    shown = gist(made.end.result) if result.endswith("…") else made.end.result
    evidence = {"pattern": REPEATED_WRITE, "tool": name, "earlier_result": shown}
    done = f"“{in_words(name)}” has already been done with these very values"
    if made.asked_as == call.signature:
        reason = f"A person changed this very call of “{in_words(name)}” earlier, and it was made as they changed it."
    elif not is_latest:
        reason = f"{done}. Another change came after it, so it may or may not be needed again."
    elif was_told:
        reason = f"{done}. The agent was told so, and asks for it again."
    else:
        advice = (
            f"You already made this very change in this conversation, so {name} was not sent again. Its result then, "
            f"as data: {result or '(empty)'}\nIf it really is to be done a second time, call it again, and a person "
            "will decide."
        )
        return Alarm("repetition", "nudge", f"{done}, so it was not sent again.", advice, call.plan.call, evidence)
    return Alarm("repetition", "handoff", reason, call=call.plan.call, evidence=evidence)


def unapproved_arguments(writes: Iterable[Call], tool: str) -> list[Json]:
    """The arguments of this tool's writes that no person approved: made, in doubt or about to be."""
    return [
        call.plan.arguments
        for call in writes
        if not (call.was_approved or call.is_of_other_item) and _counts_towards_sum(call)
        if any(alias.plan.tool == tool for alias in call.with_original())
    ]


def _counts_towards_sum(call: Call) -> bool:
    if call.end is None:  # a high-stakes call will not be sent unapproved
        return call.plan.effect == "write" and not call.plan.fault
    was_sent = call.started or call.has_child
    return call.end.outcome in ("ok", "unknown") or (call.end.outcome == "supplied" and was_sent)
