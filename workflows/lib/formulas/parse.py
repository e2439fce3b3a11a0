"""From a formula's text to its tree. An inserted value is one token, so what it holds is never read as formula."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction
from functools import lru_cache

from workflows.lib.formulas.coercion import describe_value
from workflows.lib.formulas.exact import FormulaError, fraction_of
from workflows.lib.formulas.functions import FUNCTIONS, OPERATORS, Function
from workflows.lib.references import REFERENCE


@dataclass(frozen=True)
class Constant:
    value: Fraction | str | bool


@dataclass(frozen=True)
class BlockReference:
    """A value from an earlier block."""

    path: str


@dataclass(frozen=True)
class RowReference:
    """The result of an earlier row of the same block."""

    name: str


@dataclass(frozen=True)
class FunctionCall:
    function: Function
    values: tuple["Node", ...]
    depth: int


Node = Constant | BlockReference | RowReference | FunctionCall


# Inside ALL and its kin, the item that it has reached, and the item of the one around it.
ITEM, OUTER_ITEM = ITEM_SOURCES = "item", "outer"
MAX_FORMULA_LENGTH = 2000
MAX_FORMULA_DEPTH = 60
_TOKEN = re.compile(
    rf"""(?P<value>{REFERENCE.pattern})
    |(?P<date>[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}(?![0-9])|[0-9]{{1,2}}/[0-9]{{1,2}}/(?:19|20)[0-9]{{2}}(?![0-9]))
    |(?P<grouped>[0-9]+,[0-9]{{3}}(?![0-9]))
    |(?P<number>[0-9]+(?:\.[0-9]+)?|\.[0-9]+)
    |(?P<text>"(?:[^"]|"")*"|[“„][^“”"]*[“”"]|'[^']*')
    |(?P<name>\[[^\[\]{{}}]+\])
    |(?P<word>[^\W\d]\w*(?: +\w+)*)
    |(?P<sign><>|<=|>=|!=|==|[-+*/%&=<>(),;×÷−≠≤≥])
    |(?P<other>\S)""".replace("\n    ", "")
)
_SIGN_ALIASES = {"×": "*", "÷": "/", "−": "-", "≠": "<>", "!=": "<>", "==": "=", "≤": "<=", "≥": ">=", ";": ","}
_COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
_PRECEDENCE = dict.fromkeys(_COMPARISONS, 1) | {"&": 2, "+": 3, "-": 3, "*": 4, "/": 4}
_UNARY_PRECEDENCE = 5
_TOO_DEEP = f"It has more than {MAX_FORMULA_DEPTH} steps inside one another. Split it over several rows."


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str

    def __str__(self) -> str:
        return "an inserted value" if self.kind == "value" else describe_value(self.text)


_END = _Token("end", "")


@lru_cache(maxsize=256)  # each item of a For each has the same formulas
def parse(formula: str) -> Node:
    if len(formula) > MAX_FORMULA_LENGTH:
        raise FormulaError(f"A formula can have at most {MAX_FORMULA_LENGTH:,} characters.")
    parser = _Parser([_END, *reversed(list(_tokenize(formula.strip().removeprefix("="))))])
    tree = parser.expression(0, 0)
    if parser.next != _END:
        raise parser.unexpected_token_error()
    return tree


def paths_in(node: Node, open_lists: int = 0) -> Iterator[str]:
    """The path of each value that a formula takes from outside itself, which its lists' items are not."""
    if isinstance(node, BlockReference) and node.path.partition(".")[0] not in ITEM_SOURCES[:open_lists]:
        yield node.path
    elif isinstance(node, FunctionCall):
        for place, value in enumerate(node.values):
            yield from paths_in(value, open_lists + (node.function.is_per_item and place > 0))


def numbers_in(formula: str) -> list[str]:
    """The numbers that stand in a formula outside quotes, as they were typed."""
    return [found[0] for found in _TOKEN.finditer(formula) if found.lastgroup == "number"]


def _tokenize(formula: str) -> Iterator[_Token]:
    for found in _TOKEN.finditer(formula):
        kind, text = found.lastgroup or "", found[0]
        if kind == "date":
            raise FormulaError(f'“{text}” looks like a date. Put it in quotes, as in "2030-12-31".')
        if kind == "grouped":
            joined = text.replace(",", "")
            raise FormulaError(f"“{text}” could be one number or two. Write {joined}, or put a space after the comma.")
        if kind == "other":
            if unicodedata.category(text) == "Sc":
                raise FormulaError(f'Put an amount of money in quotes, as in "{text}200".')
            is_quote = text in "\"“”„'"
            raise FormulaError(
                "A closing quote is missing." if is_quote else f"“{text}” cannot be used outside quotes."
            )
        yield _Token(kind, _SIGN_ALIASES.get(text, text))


class _Parser:
    def __init__(self, last_first: list[_Token]) -> None:
        self._tokens = last_first

    @property
    def next(self) -> _Token:
        return self._tokens[-1]

    def expression(self, precedence: int, depth: int) -> Node:
        """Parse an operand and the operators after it that bind more tightly than `precedence`."""
        if depth > MAX_FORMULA_DEPTH:
            raise FormulaError(_TOO_DEEP)
        left = self._parse_operand(depth)
        while self._consume_sign_if_next("%"):
            left = _call_node(OPERATORS["%"], left)
            if self.next.kind not in ("sign", "end"):
                raise FormulaError("% means per cent, as in 20% * 150. For a remainder, use MOD(number, divisor).")
        while _PRECEDENCE.get(self.next.text, 0) > precedence:
            sign = self._tokens.pop().text
            left = _call_node(OPERATORS[sign], left, self.expression(_PRECEDENCE[sign], depth + 1))
            if sign in _COMPARISONS and self.next.text in _COMPARISONS:
                raise FormulaError("Compare two values at a time, as in AND(1 < 2, 2 < 3).")
        return left

    def unexpected_token_error(self) -> FormulaError:
        if self.next == _END:
            return FormulaError("A closing bracket is missing.")
        if self.next.text == ")":
            return FormulaError("A closing bracket has no opening one.")
        if self.next.text == ",":
            return FormulaError("A comma is out of place. Write decimals with a point, as in 1234.50.")
        if (word := self.next.text.split()[0].upper()) in ("AND", "OR"):
            return FormulaError(f"Write it as {FUNCTIONS[word].usage}.")
        return FormulaError(f"A sign such as + or * is missing before {self.next}.")

    def _consume_sign_if_next(self, sign: str) -> bool:
        return self.next == _Token("sign", sign) and bool(self._tokens.pop())

    def _expect_closing_bracket(self) -> None:
        if not self._consume_sign_if_next(")"):
            raise self.unexpected_token_error()

    def _parse_operand(self, depth: int) -> Node:
        match token := self._tokens.pop():
            case _Token("number", text):
                return Constant(fraction_of(Decimal(text)))
            case _Token("value", text):
                return BlockReference(text.strip("{ }"))
            case _Token("text", text):
                return _parse_quoted_text(text[1:-1].replace('""', '"'))
            case _Token("word", text) if self._consume_sign_if_next("("):
                return self._parse_function_call(text, depth)
            case _Token("word", text) if text.upper() in ("TRUE", "FALSE"):
                return Constant(text.upper() == "TRUE")
            case _Token("word" | "name", text):
                return RowReference(text.strip("[ ]"))
            case _Token("sign", "+" | "-" as sign):
                return _call_node(OPERATORS[sign], Constant(Fraction(0)), self.expression(_UNARY_PRECEDENCE, depth + 1))
            case _Token("sign", "("):
                inside = self.expression(0, depth + 1)
                self._expect_closing_bracket()
                return inside
        raise FormulaError("A value is missing at the end." if token == _END else f"A value is missing before {token}.")

    def _parse_function_call(self, typed: str, depth: int) -> Node:
        name = "_".join(typed.upper().split())
        if name not in FUNCTIONS:
            close = get_close_matches(name, FUNCTIONS, 1)
            advice = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(FUNCTIONS)}."
            raise FormulaError(f"There is no function called {describe_value(typed)}. {advice}")
        values = [] if self.next.text == ")" else [self.expression(0, depth + 1)]
        while self._consume_sign_if_next(","):
            values.append(self.expression(0, depth + 1))
        self._expect_closing_bracket()
        if not FUNCTIONS[name].accepts(len(values)):
            raise FormulaError(f"{name} is written as {FUNCTIONS[name].usage}.")
        return _call_node(FUNCTIONS[name], *values)


def _parse_quoted_text(inside: str) -> Node:
    """The node for text in quotes, which may have values inserted in it."""
    parts = [BlockReference(part) if at % 2 else Constant(part) for at, part in enumerate(REFERENCE.split(inside))]
    return parts[0] if len(parts) == 1 else _call_node(OPERATORS["&"], *parts)


def _call_node(function: Function, *values: Node) -> FunctionCall:
    """Build the tree node for a call, without calling anything. Raises FormulaError if it is nested too deeply."""
    depth = 1 + max((value.depth for value in values if isinstance(value, FunctionCall)), default=0)
    if depth > MAX_FORMULA_DEPTH:
        raise FormulaError(_TOO_DEEP)
    return FunctionCall(function, values, depth)
