"""Rewriting a query so that its arithmetic calls a decimal function, since SQLite's operators cannot be replaced.

Text is only ever inserted, and only around operands. So the rest of the grammar need not be known, and the name of a
result's column can be put back.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

ARITHMETIC_FUNCTION = "decimal_arithmetic"
# a * b becomes decimal_arithmetic(a*1, '*', b*1). By "*1", SQLite reads a text as a number just as it would have.
_OPEN, _CLOSE = f"{ARITHMETIC_FUNCTION}/*added*/(", "*/*added*/1)"
_BEFORE_OPERATOR, _AFTER_OPERATOR = "*/*added*/1,'", "'/*added*/,"
# Python's aggregates give NULL for no rows, where TOTAL gives 0.
_OPEN_TOTAL, _CLOSE_TOTAL = "ifnull/*added*/(", ",/*added*/0.0)"
_ADDITIONS = (_OPEN, _CLOSE, _BEFORE_OPERATOR, _AFTER_OPERATOR, _OPEN_TOTAL, _CLOSE_TOTAL)

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|$))
    |(?P<value>x?(?:'[^']*')+|(?:"[^"]*")+|(?:`[^`]*`)+|\[[^\]]*\]
        |0x[0-9a-f]+|(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(?:e[+-]?[0-9]+)?|[a-z0-9_$\x80-\U0010ffff]+)
    |\|\||->>?|\S""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE | re.ASCII,
)
_ARITHMETIC = ("+", "-", "*", "/", "%")
_OPERATORS = (*_ARITHMETIC, "||", "->", "->>")  # the others bind less tightly
_BEFORE_AN_EXPRESSION = re.compile(
    "select|distinct|all|from|where|by|having|limit|offset|values|on|as"
    "|and|or|not|in|is|between|like|glob|regexp|match|escape|when|then|else"
)


class UnclearArithmetic(Exception):
    """An operator stands beside a word that may be a keyword or a column's name."""


class FunctionCall(NamedTuple):
    """`start` and `end` are the places of its name and its closing bracket. `argument` has no DISTINCT or ALL."""

    name: str
    start: int
    argument_start: int
    end: int
    argument: tuple[str, ...]


def calls_in(query: str, names: Collection[str]) -> list[FunctionCall]:
    """The calls of these functions in a query that SQLite has accepted."""
    tokens = [token for token in _TOKEN.finditer(query) if not token["comment"]]
    words, calls, opened = [token[0].lower() for token in tokens], [], list[int]()
    for place, word in enumerate(words):
        if word == "(":
            opened.append(place)
        elif word == ")" and (name := words[(bracket := opened.pop()) - 1].strip('"`[]')) in names:
            is_table = words[place + 1 : place + 3] in (["as", "("], ["as", "not"], ["as", "materialized"])
            first = bracket + 1 + (words[bracket + 1] in ("distinct", "all"))
            if not is_table:
                start, end = tokens[bracket - 1].start(), tokens[place].start()
                calls.append(FunctionCall(name, start, tokens[first].start(), end, tuple(words[first:place])))
    return calls


def with_decimal_arithmetic(query: str) -> str:
    """Rewrite a query that SQLite has accepted. Raises UnclearArithmetic."""
    return _Rewriter(query).rewritten()


def as_written(text: str) -> str:
    """A part of a rewritten query, such as a column's name, as it was before."""
    for addition in _ADDITIONS:
        text = text.replace(addition, "")
    return text


class _Rewriter:
    """Each method is given the place of a token, and returns the place after what it has read."""

    def __init__(self, query: str) -> None:
        self._query = query
        self._tokens = [token for token in _TOKEN.finditer(query) if not token["comment"]]
        self._before: defaultdict[int, str] = defaultdict(str)
        self._after: defaultdict[int, str] = defaultdict(str)

    def rewritten(self) -> str:
        self._read_until(0, "")
        parts, done = [], 0
        for place, token in enumerate(self._tokens):
            opening = self._before[place]
            space = " " if opening[:1].isalpha() and self._query[token.start() - 1 : token.start()].isalpha() else ""
            parts += [self._query[done : token.start()], space, opening, token[0], self._after[place]]
            done = token.end()
        return "".join([*parts, self._query[done:]])

    def _word(self, place: int) -> str:
        return self._tokens[place][0].lower() if place < len(self._tokens) else ""

    def _is_value(self, place: int) -> bool:
        word = self._word(place)
        return bool(word and self._tokens[place]["value"] and not _BEFORE_AN_EXPRESSION.fullmatch(word))

    def _read_until(self, place: int, closing: str) -> int:
        follows_operand = False
        # A column may be called "end", but then no operand stands just before it.
        while (word := self._word(place)) and not (word == closing and (follows_operand or closing == ")")):
            end = self._read_expression(place)
            follows_operand = end > place
            if not follows_operand and word in _OPERATORS and self._read_operand(place + 1) > place + 1:
                raise UnclearArithmetic
            place = max(end, place + 1)
        return place + 1

    def _read_expression(self, start: int) -> int:
        end, operators = self._read_operand(start), []
        while end > start and self._word(end) in _OPERATORS:
            operator, end = end, self._read_operand(end + 1)
            if end == operator + 1:
                raise UnclearArithmetic
            if self._word(operator) in _ARITHMETIC:
                operators.append(operator)
        for operator in operators:
            self._surround(operator, operator + 1, _BEFORE_OPERATOR, _AFTER_OPERATOR)
        if operators:
            self._surround(start, end, _OPEN, _CLOSE)
        return end

    def _read_operand(self, start: int) -> int:
        """Returns `start` if no operand begins there."""
        first = start
        while self._word(first) in ("+", "-", "~"):
            first += 1
        if closing := {"(": ")", "case": "end"}.get(self._word(first)):
            end = self._read_until(first + 1, closing)
        elif not self._is_value(first):
            return start
        elif self._word(end := first + 1) == "(":
            end = self._read_call(first)
        while self._word(end) in (".", "collate"):
            end += 2
        return end

    def _read_call(self, name: int) -> int:
        end = self._read_until(name + 2, ")")
        for clause in ("filter", "over"):
            if self._word(end) == clause and self._word(end + 1) == "(":
                end = self._read_until(end + 2, ")")
            elif self._word(end) == clause == "over" and self._is_value(end + 1):
                end += 2
        is_table = self._word(end) == "as" and self._word(end + 1) in ("(", "not", "materialized")
        if self._word(name).strip('"`[]') == "total" and not is_table:
            self._surround(name, end, _OPEN_TOTAL, _CLOSE_TOTAL)
        return end

    def _surround(self, start: int, end: int, opening: str, closing: str) -> None:
        self._before[start] = opening + self._before[start]
        self._after[end - 1] += closing
