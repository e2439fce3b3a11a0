"""All that a run was told by its request, its instructions, its tools and people. Not what its model said."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from monitor.rules.grounds.facts import Facts, facts_of
from monitor.rules.tool_calls import is_of_own_code
from workflows.engine import events
from workflows.engine.events import CallFinished, CallPlanned, Event
from workflows.lib.grounds.figures import FIGURE, Numbers, readings
from workflows.lib.values import Json

MOST_FIGURES = 100
_NOTHING_FOUND = re.compile(r"\b(?:not found|no (?:\w+ )?(?:results?|match\w*|found|such)|does not exist)\b", re.I)


@dataclass(frozen=True)
class _Told:
    """What is in `value` counts as given, unless it is an `echo` of the arguments that were sent."""

    value: Any
    is_counted: bool = True
    echo: Json | None = None

    @cached_property
    def _facts(self) -> Facts:
        return facts_of(self.value, is_counted=self.is_counted)

    def names(self) -> set[str]:
        names = self._facts.names()
        return names if self.echo is None else names - facts_of(self.echo, is_counted=False).names()

    def numbers(self) -> list[int]:
        if self.echo is None:
            return self._facts.numbers()
        echoed = set(facts_of(self.echo, is_counted=False).numbers())
        return [one for one in self._facts.numbers() if one not in echoed]

    def add_to(self, numbers: Numbers) -> None:
        numbers.add(self.numbers())
        if self.echo is None:
            numbers.rates.extend(one for rate in self._facts.rates() for one in (rate, 10_000 + rate, 10_000 - rate))


class Known:
    """Most runs never need its names, or never its numbers. So each is brought up to date only when it is looked at."""

    def __init__(self) -> None:
        self.open: dict[str, CallPlanned] = {}
        self.is_models_turn = False  # or else a call's arguments are the builder's
        self._held = ""
        self._names: set[str] = set()
        self._numbers = Numbers()
        self._unread_for_names: list[_Told] = []
        self._unread_for_numbers: list[_Told | events.ModelReplied] = []

    @property
    def names(self) -> set[str]:
        while self._unread_for_names:
            self._names |= self._unread_for_names.pop().names()
        return self._names

    @property
    def numbers(self) -> Numbers:
        # Taken out first, so that `backed_in` judges each reply by the numbers as they stood then.
        unread, self._unread_for_numbers = self._unread_for_numbers, []
        for one in unread:
            if isinstance(one, _Told):
                one.add_to(self._numbers)
            else:
                self._numbers.recall(self.backed_in(one.text))
        return self._numbers

    def observe(self, event: Event) -> None:
        match event:
            case events.RunStarted():
                self.learn([event.known, [one.get("content") for one in event.history or ()]], is_counted=False)
                self.learn(event.input)
            case events.AgentBriefed():
                self.learn(event.instructions)
                self.learn(event.task)
            case events.Said() | events.LessonGiven():
                self.learn(event.text)
            case events.SkillUsed() if event.loaded:
                self.learn(event.loaded)
            case events.BlockStarted():
                self.is_models_turn = False
            case events.BlockFinished():
                self.learn(event.output)
            case events.ModelReplied():
                self.is_models_turn = True
                if event.text:
                    self._unread_for_numbers.append(event)
            case CallPlanned():
                self.open[event.call] = event
                if not self.is_models_turn:
                    self.learn(event.arguments)
            case events.Paused():
                self._held = event.call
            case events.Decided():
                self.learn([event.guidance, event.arguments, event.output], is_counted=False)
                if event.arguments is not None and self._held in self.open:
                    self.open[self._held] = replace(self.open[self._held], arguments=event.arguments)
            case CallFinished() if call := self.open.pop(event.call, None):
                may_echo = _found_nothing(event.result) or is_of_own_code(call, event.result)
                if event.outcome == "supplied" or (event.outcome == "ok" and not may_echo):
                    self.learn(event.result)
                elif event.outcome in ("ok", "error"):
                    self._keep(_Told(event.result, echo=call.arguments))

    def learn(self, value: Any, *, is_counted: bool = True) -> None:
        self._keep(_Told(value, is_counted))

    def gives_all(self, numbers: Iterable[int]) -> bool:
        """Whether each was given as it stands. It reads from the newest back, and only as far as it must."""
        missing = set(numbers) - self._numbers.given
        for one in reversed(self._unread_for_numbers):
            if not missing:
                break
            if isinstance(one, _Told):
                missing.difference_update(one.numbers())
        return not missing

    def backed_in(self, text: str) -> list[int]:
        """The numbers that the model is working with. Each is given or follows, so nothing invented gets in."""
        backed: list[int] = []
        for ways in _quantities(text[:20_000]):
            backed += [one for one in ways if self.numbers.backs(one, backed)][:1]
        return backed

    def _keep(self, told: _Told) -> None:
        self._unread_for_names.append(told)
        self._unread_for_numbers.append(told)


@lru_cache(maxsize=32)
def _quantities(text: str) -> list[list[int]]:
    """The readings of each figure but the small whole ones, which number the lines of lists."""
    figures = islice(FIGURE.finditer(text), MOST_FIGURES)
    return [[one for one in readings(found) if one > 1000 or one % 100] for found in figures]


def _found_nothing(result: Any) -> bool:
    if isinstance(result, dict):
        lists = [one for one in result.values() if isinstance(one, list)]
        is_empty = len(result) <= 3 and any(result.get(name) == [] for name in ("results", "hits", "rows", "matches"))
        is_refusal = bool(result.get("error")) or False in (result.get("found", True), result.get("ok", True))
        return (is_empty and not any(lists)) or is_refusal
    return isinstance(result, str) and bool(_NOTHING_FOUND.search(result[:120]))
