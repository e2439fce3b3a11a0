"""The very same call or answer, made again with nothing gained. A cycle is several such calls, taking turns."""

from collections import Counter, deque
from dataclasses import dataclass, field
from functools import lru_cache

from monitor.rules.rule import Finding, ModeOrOff
from monitor.rules.wording import pluralize
from monitor.triggers.repetition.normalize import digest, mask_volatile_text
from workflows.engine.events import CallPlanned, Mode
from workflows.lib.values import Json, as_text, in_words, shorten

MAX_CYCLE_LENGTH = 5


@dataclass
class CallCounter:
    """One tool with one set of arguments. `writes` is how many changes the run had made when it was last called."""

    count: int = 0
    writes: int = 0
    raised: frozenset[Mode] = frozenset()
    results: set[bytes] = field(default_factory=set)

    def reset(self) -> None:
        self.count, self.raised = 0, frozenset()


class IdenticalCalls:
    def __init__(self) -> None:
        self.counters: dict[bytes, CallCounter] = {}
        self.writes = 0
        self.latest: deque[tuple[bytes, str]] = deque(maxlen=2 * MAX_CYCLE_LENGTH)

    def counter_for(self, call: CallPlanned) -> CallCounter:
        return self.counters.setdefault(_call_digest(call), CallCounter(writes=self.writes))

    def record_call(self, call: CallPlanned, result: bytes | None) -> bool:
        """Count a finished call, and return whether it is the first of its kind. `result` is None if it failed."""
        identity = _call_digest(call)
        is_first = identity not in self.counters
        counter = self.counters.setdefault(identity, CallCounter(writes=self.writes))
        self.latest.append((identity, call.tool))
        # A write's new receipt is no progress, nor is an error in new words, nor a result that was seen before.
        if call.effect == "read" and result and result not in counter.results:
            counter.results.add(result)
            counter.reset()
            counter.count = 1
        elif not self._is_read_after_write(call, counter):
            counter.count += 1
        self.writes += call.effect != "read" and result is not None
        counter.writes = self.writes
        return is_first

    def check(self, call: CallPlanned, limit: int) -> Finding | None:
        counter = self.counters.get(identity := _call_digest(call))
        if counter is None or counter.count < limit or self._is_read_after_write(call, counter):
            return None
        reason = f"The repetition trigger allows {pluralize(limit, 'identical call')}."
        if cycle := [in_words(tool) for tool in self._cycle_from(identity)]:
            reason = f"The agent goes round the same calls ({', then '.join(cycle)}), and learns nothing new."
        return Finding(
            reason=reason,
            advice=f"You have already called {call.tool} with these arguments {pluralize(counter.count, 'time')}, "
            "so this call was not made. Use what you have, try something different, or say that you cannot do it.",
            call=call.call,
            evidence={"tool": call.tool, "count": counter.count, "limit": limit} | ({"cycle": cycle} if cycle else {}),
            raised=counter.raised,
        )

    def counters_in_cycle(self, call: CallPlanned) -> list[CallCounter]:
        """The counters that one alarm about this call speaks for: its own, and those of its cycle."""
        identity = _call_digest(call)
        others = list(self.latest)[len(self.latest) - len(self._cycle_from(identity)) :]
        return [self.counter_for(call), *(self.counters[other] for other, _ in others)]

    def _is_read_after_write(self, call: CallPlanned, counter: CallCounter) -> bool:
        return call.effect == "read" and counter.writes < self.writes

    def _cycle_from(self, identity: bytes) -> list[str]:
        """The tools of the round that this call would begin for at least the third time."""
        made = list(self.latest)
        for length in range(1, len(made) // 2 + 1):
            if made[-length][0] == identity and made[-length:] == made[-2 * length : -length]:
                return [tool for _, tool in made[-length:]] if length > 1 else []
        return []


def _call_digest(call: CallPlanned) -> bytes:
    return digest([call.tool, call.arguments])


class RepeatedAnswers:
    """Counts how often the agent has given each answer, in this run or earlier in the chat."""

    def __init__(self, history: list[Json] | None) -> None:
        replies = (as_text(turn.get("content")) for turn in history or () if turn.get("role") == "assistant")
        self.in_chat = Counter(map(_digest_of_answer_opening, replies))
        self.begin_block()

    def begin_block(self) -> None:
        """Forget the last block's answers: two blocks that give one answer are not repeating themselves."""
        self.given, self.latest = self.in_chat.copy(), b""
        self.raised: frozenset[Mode] = frozenset()

    def record_answer(self, text: str) -> None:
        if (key := _digest_of_answer_opening(text)) != self.latest:
            self.raised &= {"nudge"}
        self.latest = key
        self.given[key] += 1

    def reset_latest(self) -> None:
        self.given[self.latest] = self.in_chat[self.latest] = 0
        self.raised = frozenset()

    def check(self, text: str, limit: int, mode: ModeOrOff) -> Finding | None:
        """A finding if the answer was given `limit` times before. The reply that holds it has been counted already."""
        if (before := self.given[_digest_of_answer_opening(text)] - 1) < limit:
            return None
        return Finding(
            reason=f"The agent has already given this same answer {pluralize(before, 'time')}.",
            advice=f"You have already given this answer {pluralize(before, 'time')}, so it was not sent. Say something "
            "that moves the request on, or ask a person for help.",
            evidence={"pattern": "same answer", "answer": shorten(text, 200), "count": before, "limit": limit},
            raised=self.raised,
            mode=mode,
        )


def _digest_of_answer_opening(text: str) -> bytes:
    return _opening_digest(text[:2000])


@lru_cache(maxsize=256)
def _opening_digest(opening: str) -> bytes:
    """A digest that ignores case and timestamps. Cached, since each chat message brings all earlier answers."""
    return digest(mask_volatile_text(opening).casefold().strip(" \n.!").split())
