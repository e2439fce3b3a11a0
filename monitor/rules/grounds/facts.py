"""The names and the numbers in one value. Each kind is read out of it only when it is asked for."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import islice
from typing import Any

from workflows.lib.grounds.figures import NUMBER_WORDS, figures_in, hundredths, spelled_in
from workflows.lib.grounds.leaves import Path, name_words, nodes
from workflows.lib.grounds.names import names_in, plain
from workflows.lib.values import as_text

MOST_TEXT, MOST_VALUES = 300_000, 30_000
_QUANTITY = re.compile(r"-?[$€£]?(\d{1,8}(?:,\d{3}){0,3}(?:\.\d+)?)")
_RATE = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d{1,2})?) ?(?:%|percent)")
_WORD_OR_BREAK = re.compile(r"[a-z]+|[.,\n]")


class Facts:
    """With `is_counted`, its numbers include the length of each list, and the sum and mean of each column."""

    def __init__(self, value: Any, is_counted: bool) -> None:
        self._text, self._worked_out = _flattened(value, is_counted)
        self._names: set[str] | None = None
        self._numbers: list[int] | None = None

    def names(self) -> set[str]:
        if self._names is None:
            self._names = names_in(self._text)
        return self._names

    def numbers(self) -> list[int]:
        if self._numbers is None:
            self._numbers = [*figures_in(self._text), *self._spelled(), *self._worked_out]
        return self._numbers

    def rates(self) -> list[int]:
        has_any = "%" in self._text or "percent" in self._text
        return [hundredths(float(rate)) for rate in _RATE.findall(self._text)] if has_any else []

    def _spelled(self) -> list[int]:
        words = _WORD_OR_BREAK.findall(self._text.lower())
        if NUMBER_WORDS.isdisjoint(words) or ("ty-" not in self._text and NUMBER_WORDS.isdisjoint(self.names())):
            return []  # such as the "one" of "one-off"
        return [*spelled_in(words)]


def facts_of(value: Any, *, is_counted: bool = True) -> Facts:
    if isinstance(value, dict | list) or len(text := as_text(value)) > 30_000:
        return Facts(value, is_counted)
    return _of_text(text, is_counted)


# Every run of a workflow has the same instructions.
_of_text = lru_cache(maxsize=64)(Facts)


def _flattened(value: Any, is_counted: bool) -> tuple[str, list[int]]:
    """Its keys and values as one text, and the numbers that follow from its form."""
    texts: list[str] = []
    worked_out: list[int] = []
    columns: dict[Path, list[int]] = defaultdict(list)
    for path, one in islice(nodes(value), MOST_VALUES):
        if isinstance(one, dict):
            texts += one
            worked_out += [len(one) * 100] * (is_counted and len(one) > 10)
        elif isinstance(one, list):
            worked_out += [len(one) * 100] * is_counted
        elif one is not None and not isinstance(one, bool):
            texts.append(text := str(one).removesuffix(".0"))
            if path and (found := _QUANTITY.fullmatch(text)):
                number, words = hundredths(float(found[1].replace(",", ""))), name_words(path[-1])
                # Keys with digits are dates or IDs, and their values are one column.
                columns[path if words and words[0].isalpha() else path[:-1]].append(number)
                worked_out += [number // 100] * ("cents" in words)
    for column in columns.values():
        if is_counted and len(column) > 1:
            worked_out += (sum(column), round(sum(column) / len(column)))
    return plain("\n".join(dict.fromkeys(texts))[:MOST_TEXT])[:MOST_TEXT], worked_out  # one character can become 18
