"""Whether an agent's calls still have to do with its goal, by words alone. Attention and a benchmark use it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from workflows.engine.events import CallFinished, CallPlanned
from workflows.lib.terms import search_terms_in
from workflows.lib.values import BadJson, as_text, parse_json

STRAYS_PER_DRIFT = 3  # in a row, that make a drift
MAX_VALUES, MAX_CHARACTERS = 2000, 20_000  # that are read of one result
_SHORT_VALUE = 80
_NAME_OR_ID = re.compile(r"\b(?:[A-Z]|\w*\d)\w*")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+Z?)?|\d\d?:\d\d")


class DriftDetector:
    """Counts stray calls in a row. Leads are the terms from people, and from results of calls that did not stray."""

    def __init__(self, goal: str, tools: Any) -> None:
        """The goal's terms are the first leads. `tools` is JSON whose words alone never make a call stray."""
        self.strays: list[CallPlanned] = []
        self._goal = _alphabetic(_terms(goal))
        self._leads = _terms(goal)
        self._neutral = _terms(" ".join(_leaf_texts(tools)))  # such as the choices that a tool offers

    def allow(self, text: str) -> None:
        """Take every term of a person's text as a lead."""
        self._leads |= _terms(text)

    def follow(self, result: Any) -> None:
        """Take the short values, names and IDs in a result as leads."""
        self._leads |= _leads_in(result)

    def is_stray(self, call: CallPlanned) -> bool:
        """Whether the call asks in words, and none of its terms is a lead."""
        asked = _argument_terms(call)
        return asked.isdisjoint(self._leads) and bool(_alphabetic(asked) - self._neutral)

    def observe(self, call: CallPlanned, end: CallFinished) -> None:
        """Count a finished call as a stray, or end the drift and follow its result. One with no terms ends no drift."""
        if self.is_stray(call) and not self._found_the_goal(end):
            self.strays.append(call)
            return
        if _alphabetic(asked := _argument_terms(call)) - self._neutral or any(
            len(term) > 2 for term in asked & self._leads
        ):
            self.strays.clear()
        if not self.strays and end.outcome in ("ok", "supplied"):
            self.follow(end.result)

    def forgive(self) -> None:
        """End the drift after a person has seen it: the terms of its calls no longer count against a call."""
        for call in self.strays:
            self._neutral |= _argument_terms(call)
        self.strays.clear()

    def _found_the_goal(self, end: CallFinished) -> bool:
        """Whether the result has the goal's words, which shows that a search in other words was to the point."""
        if end.outcome != "ok" or not self._goal:
            return False
        return len(self._goal & _terms(" ".join(_leaf_texts(_parse_if_json(end.result))))) >= min(2, len(self._goal))


def _argument_terms(call: CallPlanned) -> set[str]:
    return _terms(" ".join(_leaf_texts(call.arguments)))


def _leads_in(result: Any) -> set[str]:
    """The terms of a result that later calls may use. Of prose, only names and IDs: it has nearly every word."""
    values = _leaf_texts(_parse_if_json(result))
    leads = (text if len(text) <= _SHORT_VALUE else " ".join(_NAME_OR_ID.findall(text)) for text in values)
    return _terms(" ".join(leads))


def _terms(text: str) -> set[str]:
    """The text's search terms, without small numbers and dates, which are everywhere and tie nothing together."""
    terms = search_terms_in(_DATE_OR_TIME.sub(" ", text[:MAX_CHARACTERS]))
    return {term for term in terms if not term.isdigit() or len(term) > 2}


def _alphabetic(terms: set[str]) -> set[str]:
    return {term for term in terms if term.isalpha() and len(term) > 1}


def _parse_if_json(result: Any) -> Any:
    with suppress(BadJson):
        return parse_json(result) if isinstance(result, str) else result
    return result


def _leaf_texts(value: Any) -> Iterator[str]:
    """The first MAX_VALUES scalars in a JSON value as shortened texts, without booleans."""

    def walk(part: Any) -> Iterator[str]:
        if isinstance(part, dict | list):
            for inner in part.values() if isinstance(part, dict) else part:
                yield from walk(inner)
        elif not isinstance(part, bool):
            yield as_text(part)[:MAX_CHARACTERS]

    return islice(walk(value), MAX_VALUES)
