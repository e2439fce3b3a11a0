"""The very same call, made again with nothing gained. A cycle is several of these, taking turns."""

from collections import deque
from dataclasses import dataclass, field

from monitor.rules.rule import Finding
from monitor.rules.wording import counted
from monitor.triggers.repetition.essence import digest
from workflows.engine.events import CallPlanned, Mode
from workflows.lib.values import in_words

LONGEST_CYCLE = 5


@dataclass
class Tally:
    """One tool with one set of arguments. `writes` is how many changes the run had made when it was last called."""

    count: int = 0
    writes: int = 0
    raised: frozenset[Mode] = frozenset()
    results: set[bytes] = field(default_factory=set)

    def start_again(self) -> None:
        self.count, self.raised = 0, frozenset()


class IdenticalCalls:
    def __init__(self) -> None:
        self.tallies: dict[bytes, Tally] = {}
        self.writes = 0
        self.latest: deque[tuple[bytes, str]] = deque(maxlen=2 * LONGEST_CYCLE)

    def tally(self, call: CallPlanned) -> Tally:
        return self.tallies.setdefault(_identity(call), Tally(writes=self.writes))

    def count(self, call: CallPlanned, result: bytes | None) -> bool:
        """`result` is None for a call that failed. Returns whether this is the first call of its kind."""
        identity = _identity(call)
        is_first = identity not in self.tallies
        tally = self.tallies.setdefault(identity, Tally(writes=self.writes))
        self.latest.append((identity, call.tool))
        # A write's new receipt is no progress, nor is an error in new words, nor a result that was seen before.
        if call.effect == "read" and result and result not in tally.results:
            tally.results.add(result)
            tally.start_again()
            tally.count = 1
        elif not self._follows_a_change(call, tally):
            tally.count += 1
        self.writes += call.effect != "read" and result is not None
        tally.writes = self.writes
        return is_first

    def check(self, call: CallPlanned, limit: int) -> Finding | None:
        tally = self.tallies.get(identity := _identity(call))
        if tally is None or tally.count < limit or self._follows_a_change(call, tally):
            return None
        reason = f"The repetition trigger allows {counted(limit, 'identical call')}."
        if cycle := [in_words(tool) for tool in self._cycle_from(identity)]:
            reason = f"The agent goes round the same calls ({', then '.join(cycle)}), and learns nothing new."
        return Finding(
            reason=reason,
            advice=f"You have already called {call.tool} with these arguments {counted(tally.count, 'time')}, so this "
            "call was not made. Use what you have, try something different, or say that you cannot do it.",
            call=call.call,
            evidence={"tool": call.tool, "count": tally.count, "limit": limit} | ({"cycle": cycle} if cycle else {}),
            raised=tally.raised,
        )

    def seen_with(self, call: CallPlanned) -> list[Tally]:
        """The tallies that one alarm about this call speaks for: its own, and those of its cycle."""
        identity = _identity(call)
        others = list(self.latest)[len(self.latest) - len(self._cycle_from(identity)) :]
        return [self.tally(call), *(self.tallies[other] for other, _ in others)]

    def _follows_a_change(self, call: CallPlanned, tally: Tally) -> bool:
        return call.effect == "read" and tally.writes < self.writes

    def _cycle_from(self, identity: bytes) -> list[str]:
        """The tools of the round that this call would begin for at least the third time."""
        made = list(self.latest)
        for length in range(1, len(made) // 2 + 1):
            if made[-length][0] == identity and made[-length:] == made[-2 * length : -length]:
                return [tool for _, tool in made[-length:]] if length > 1 else []
        return []


def _identity(call: CallPlanned) -> bytes:
    return digest([call.tool, call.arguments])
