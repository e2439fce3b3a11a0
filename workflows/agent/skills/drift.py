"""Whether an agent's calls still have to do with its goal, judged by words alone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from workflows.engine.events import CallFinished, CallPlanned
from workflows.lib.terms import terms_of
from workflows.lib.values import BadJson, as_text, parse_json

STRAYS = 3  # in a row, that make a drift
MOST_VALUES, MOST_CHARACTERS = 2000, 20_000  # that are read of one result
_SHORT_VALUE = 80
_NAME_OR_ID = re.compile(r"\b(?:[A-Z]|\w*\d)\w*")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+Z?)?|\d\d?:\d\d")


class Drift:
    """A call is a stray if it asks in words, and none of them comes from a person or from a call that was no stray."""

    def __init__(self, goal: str, tools: Any) -> None:
        self.strays: list[CallPlanned] = []
        self._goal = _words(_terms(goal))
        self._leads = _terms(goal)
        self._neutral = _terms(" ".join(_values(tools)))  # such as the choices that a tool offers

    def allow(self, text: str) -> None:
        self._leads |= _terms(text)

    def follow(self, result: Any) -> None:
        self._leads |= _leads_in(result)

    def is_stray(self, call: CallPlanned) -> bool:
        asked = _asked(call)
        return asked.isdisjoint(self._leads) and bool(_words(asked) - self._neutral)

    def observe(self, call: CallPlanned, end: CallFinished) -> None:
        """A call with nothing to go by, such as one for the next page, neither adds to a drift nor ends it."""
        if self.is_stray(call) and not self._found_the_goal(end):
            self.strays.append(call)
            return
        if _words(asked := _asked(call)) - self._neutral or any(len(one) > 2 for one in asked & self._leads):
            self.strays.clear()
        if not self.strays and end.outcome in ("ok", "supplied"):
            self.follow(end.result)

    def forgive(self) -> None:
        """A person has seen these calls, so their subject is no evidence any more."""
        for call in self.strays:
            self._neutral |= _asked(call)
        self.strays.clear()

    def _found_the_goal(self, end: CallFinished) -> bool:
        """A search in other words shows by its result that it was to the point."""
        if end.outcome != "ok" or not self._goal:
            return False
        return len(self._goal & _terms(" ".join(_values(_opened(end.result))))) >= min(2, len(self._goal))


def _asked(call: CallPlanned) -> set[str]:
    return _terms(" ".join(_values(call.arguments)))


def _leads_in(result: Any) -> set[str]:
    """Of prose, only names and IDs: a long text has nearly every other word."""
    values = _values(_opened(result))
    return _terms(" ".join(one if len(one) <= _SHORT_VALUE else " ".join(_NAME_OR_ID.findall(one)) for one in values))


def _terms(text: str) -> set[str]:
    """Small numbers and dates are everywhere, and tie nothing together."""
    terms = terms_of(_DATE_OR_TIME.sub(" ", text[:MOST_CHARACTERS]))
    return {term for term in terms if not term.isdigit() or len(term) > 2}


def _words(terms: set[str]) -> set[str]:
    return {term for term in terms if term.isalpha() and len(term) > 1}


def _opened(result: Any) -> Any:
    with suppress(BadJson):
        return parse_json(result) if isinstance(result, str) else result
    return result


def _values(value: Any) -> Iterator[str]:
    def walk(part: Any) -> Iterator[str]:
        if isinstance(part, dict | list):
            for inner in part.values() if isinstance(part, dict) else part:
                yield from walk(inner)
        elif not isinstance(part, bool):
            yield as_text(part)[:MOST_CHARACTERS]

    return islice(walk(value), MOST_VALUES)
