"""All that a run was told by its request, its instructions, its tools and people. Not what its model said."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from monitor.rules.tool_calls import is_code_call
from workflows.engine import events
from workflows.engine.events import CallFinished, CallPlanned, Event
from workflows.lib.arguments import argument_at
from workflows.lib.grounding.figures import (
    FIGURE,
    NUMBER_WORDS,
    KnownNumbers,
    figures_in,
    possible_values,
    spelled_numbers_in,
    to_hundredths,
)
from workflows.lib.grounding.leaves import KeyPath, name_words, nodes
from workflows.lib.grounding.names import identifiers_in, normalize_unicode
from workflows.lib.references import MISSING
from workflows.lib.values import Json, as_text

MAX_TEXT_LENGTH, MAX_VALUES = 300_000, 30_000
_QUANTITY = re.compile(r"-?[$€£]?(\d{1,8}(?:,\d{3}){0,3}(?:\.\d+)?)")
_RATE = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d{1,2})?) ?(?:%|percent)")
_WORD_OR_BREAK = re.compile(r"[a-z]+|[.,\n]")


class Facts:
    """The names and numbers in one value, read on demand. `with_totals` adds list lengths, column sums and means."""

    def __init__(self, value: Any, with_totals: bool) -> None:
        self._text, self._derived = _flatten(value, with_totals)
        self._names: set[str] | None = None
        self._numbers: list[int] | None = None

    def names(self) -> set[str]:
        if self._names is None:
            self._names = identifiers_in(self._text)
        return self._names

    def numbers(self) -> list[int]:
        """Every figure, spelled-out number and derived total in the value, in hundredths."""
        if self._numbers is None:
            self._numbers = [*figures_in(self._text), *self._spelled_out_numbers(), *self._derived]
        return self._numbers

    def percentages(self) -> list[int]:
        has_any = "%" in self._text or "percent" in self._text
        return [to_hundredths(float(rate)) for rate in _RATE.findall(self._text)] if has_any else []

    def _spelled_out_numbers(self) -> list[int]:
        words = _WORD_OR_BREAK.findall(self._text.lower())
        if NUMBER_WORDS.isdisjoint(words) or ("ty-" not in self._text and NUMBER_WORDS.isdisjoint(self.names())):
            return []  # such as the "one" of "one-off"
        return [*spelled_numbers_in(words)]


def extract_facts(value: Any, *, with_totals: bool = True) -> Facts:
    if isinstance(value, dict | list) or len(text := as_text(value)) > 30_000:
        return Facts(value, with_totals)
    return _cached_text_facts(text, with_totals)


# Every run of a workflow has the same instructions.
_cached_text_facts = lru_cache(maxsize=64)(Facts)


def _flatten(value: Any, with_totals: bool) -> tuple[str, list[int]]:
    """A value's keys and values as one text, and the numbers that follow from its form, such as column sums."""
    texts: list[str] = []
    derived: list[int] = []
    columns: dict[KeyPath, list[int]] = defaultdict(list)
    for path, node in islice(nodes(value), MAX_VALUES):
        if isinstance(node, dict):
            texts += node
            derived += [len(node) * 100] * (with_totals and len(node) > 10)
        elif isinstance(node, list):
            derived += [len(node) * 100] * with_totals
        elif node is not None and not isinstance(node, bool):
            texts.append(text := str(node).removesuffix(".0"))
            if path and (found := _QUANTITY.fullmatch(text)):
                number, words = to_hundredths(float(found[1].replace(",", ""))), name_words(path[-1])
                # Keys with digits are dates or IDs, and their values are one column.
                columns[path if words and words[0].isalpha() else path[:-1]].append(number)
                derived += [number // 100] * ("cents" in words)
    for column in columns.values():
        if with_totals and len(column) > 1:
            derived += (sum(column), round(sum(column) / len(column)))
    joined = "\n".join(dict.fromkeys(texts))[:MAX_TEXT_LENGTH]
    return normalize_unicode(joined)[:MAX_TEXT_LENGTH], derived  # one character can become 18


MAX_CHECKED_FIGURES = 100
_NOTHING_FOUND = re.compile(r"\b(?:not found|no (?:\w+ )?(?:results?|match\w*|found|such)|does not exist)\b", re.I)


@dataclass(frozen=True)
class _Source:
    """What is in `value` counts as given, unless it is an `echo` of the arguments that were sent."""

    value: Any
    with_totals: bool = True
    echo: Json | None = None

    @cached_property
    def _facts(self) -> Facts:
        return extract_facts(self.value, with_totals=self.with_totals)

    def names(self) -> set[str]:
        names = self._facts.names()
        return names if self.echo is None else names - extract_facts(self.echo, with_totals=False).names()

    def numbers(self) -> list[int]:
        """The source's numbers, without any that also appear in `echo`."""
        if self.echo is None:
            return self._facts.numbers()
        echoed = set(extract_facts(self.echo, with_totals=False).numbers())
        return [number for number in self._facts.numbers() if number not in echoed]

    def add_to(self, numbers: KnownNumbers) -> None:
        """Add its numbers and, with no `echo`, each percentage as three rates: itself, and 100% plus and minus it."""
        numbers.add(self.numbers())
        if self.echo is None:
            for rate in self._facts.percentages():
                numbers.rates.extend((rate, 10_000 + rate, 10_000 - rate))


class KnownFacts:
    """The names and numbers that a run was given. Most runs never need both, so each is updated only when read."""

    def __init__(self) -> None:
        self.open_calls: dict[str, CallPlanned] = {}
        self.is_models_turn = False  # or else a call's arguments are the builder's
        self._held = ""
        self._names: set[str] = set()
        self._numbers = KnownNumbers()
        self._unread_for_names: list[_Source] = []
        self._unread_for_numbers: list[_Source | events.ModelReplied] = []

    @property
    def names(self) -> set[str]:
        while self._unread_for_names:
            self._names |= self._unread_for_names.pop().names()
        return self._names

    @property
    def numbers(self) -> KnownNumbers:
        # Taken out first, so that `supported_numbers_in` judges each reply by the numbers as they stood then.
        unread, self._unread_for_numbers = self._unread_for_numbers, []
        for entry in unread:
            if isinstance(entry, _Source):
                entry.add_to(self._numbers)
            else:
                self._numbers.recall(self.supported_numbers_in(entry.text))
        return self._numbers

    def observe(self, event: Event) -> None:
        """Add whatever the event told the run to the known facts."""
        match event:
            case events.RunStarted():
                self.add_source([event.known, [turn.get("content") for turn in event.history or ()]], with_totals=False)
                self.add_source(event.input)
            case events.AgentBriefed():
                self.add_source(event.instructions)
                self.add_source(event.task)
            case events.Said() | events.LessonGiven():
                self.add_source(event.text)
            case events.SkillUsed() if event.loaded:
                self.add_source(event.loaded)
            case events.BlockStarted():
                self.is_models_turn = False
            case events.BlockFinished():
                self.add_source(event.output)
            case events.ModelReplied():
                self.is_models_turn = True
                if event.text:
                    self._unread_for_numbers.append(event)
            case CallPlanned():
                self.open_calls[event.call] = event
                if not self.is_models_turn:
                    self.add_source(event.arguments)
                elif event.fixed:
                    given = (argument_at(event.arguments, name) for name in event.fixed)
                    self.add_source([value for value in given if value is not MISSING], with_totals=False)
            case events.Paused():
                self._held = event.call
            case events.Decided():
                self.add_source([event.guidance, event.arguments, event.output], with_totals=False)
                if event.arguments is not None and self._held in self.open_calls:
                    self.open_calls[self._held] = replace(self.open_calls[self._held], arguments=event.arguments)
            case CallFinished() if call := self.open_calls.pop(event.call, None):
                may_echo = _is_empty_or_refused(event.result) or is_code_call(call, event.result)
                if event.outcome == "supplied" or (event.outcome == "ok" and not may_echo):
                    self.add_source(event.result)
                elif event.outcome in ("ok", "error"):
                    self._queue_source(_Source(event.result, echo=call.arguments))

    def add_source(self, value: Any, *, with_totals: bool = True) -> None:
        self._queue_source(_Source(value, with_totals))

    def has_all_numbers(self, numbers: Iterable[int]) -> bool:
        """Whether each number was given as it stands. It reads from the newest back, and only as far as it must."""
        missing = set(numbers) - self._numbers.given
        for entry in reversed(self._unread_for_numbers):
            if not missing:
                break
            if isinstance(entry, _Source):
                missing.difference_update(entry.numbers())
        return not missing

    def supported_numbers_in(self, text: str) -> list[int]:
        """The numbers in a model's text that are given or follow from given ones, so nothing invented gets in."""
        backed: list[int] = []
        for candidates in _parse_quantities(text[:20_000]):
            backed += [number for number in candidates if self.numbers.backs(number, backed)][:1]
        return backed

    def _queue_source(self, source: _Source) -> None:
        self._unread_for_names.append(source)
        self._unread_for_numbers.append(source)


@lru_cache(maxsize=32)
def _parse_quantities(text: str) -> list[list[int]]:
    """The possible values of each figure in the text, but for small whole ones, which number the lines of lists."""
    figures = islice(FIGURE.finditer(text), MAX_CHECKED_FIGURES)
    return [[number for number in possible_values(found) if number > 1000 or number % 100] for found in figures]


def _is_empty_or_refused(result: Any) -> bool:
    if isinstance(result, dict):
        lists = [value for value in result.values() if isinstance(value, list)]
        is_empty = len(result) <= 3 and any(result.get(name) == [] for name in ("results", "hits", "rows", "matches"))
        is_refusal = bool(result.get("error")) or False in (result.get("found", True), result.get("ok", True))
        return (is_empty and not any(lists)) or is_refusal
    return isinstance(result, str) and bool(_NOTHING_FOUND.search(result[:120]))
