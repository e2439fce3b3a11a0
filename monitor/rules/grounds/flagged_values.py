"""Which unsupported values have raised an alarm, so that each is recorded once and none returns after a decision."""

from collections.abc import Iterable

from workflows.engine.events import Mode


class FlaggedValues:
    def __init__(self) -> None:
        self.decided: set[str] = set()
        self._recorded: set[str] = set()
        self._was_nudged = False

    def record_alarm(self, mode: Mode, keys: Iterable[str]) -> None:
        """Note a nudge, for all values alike, or for a "watch" that these `keys` are recorded. A handoff is ignored."""
        self._was_nudged |= mode == "nudge"
        if mode == "watch":
            self._recorded.update(keys)

    def mark_decided(self, keys: Iterable[str]) -> None:
        self.decided.update(keys)
        self._was_nudged = False

    def modes_raised(self, keys: Iterable[str]) -> frozenset[Mode]:
        """The modes already raised for these values. The agent is nudged once, so then any value goes to a person."""
        modes: dict[Mode, bool] = {"watch": self._recorded.issuperset(keys), "nudge": self._was_nudged}
        return frozenset(mode for mode, is_raised in modes.items() if is_raised)
