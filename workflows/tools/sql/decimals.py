"""Decimal arithmetic for SQLite, for money: in binary, ten times 0.1 is not 1 and 2.675 rounds down."""

import math
import sqlite3
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from workflows.tools.sql.rewriting import ARITHMETIC_FUNCTION

Number = int | Decimal
_HIGH_PRECISION = Context(prec=400, rounding=ROUND_HALF_UP)
_UNTRAPPED = Context(prec=40, traps=[])
_OPERATIONS = {"+": _UNTRAPPED.add, "-": _UNTRAPPED.subtract, "*": _UNTRAPPED.multiply, "/": _UNTRAPPED.divide}


def drop_float_noise(number: float) -> int | float:
    """Round away the binary noise in a float's last digits. A whole number becomes an int."""
    number = float(f"{number:.15g}")
    number = round(number, 9) if abs(number) >= 0.001 else number
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def add_decimal_functions(database: sqlite3.Connection) -> None:
    """Make ROUND decimal, and add the function that a rewritten query calls for its arithmetic."""
    for count in (1, 2):
        database.create_function("round", count, _round_half_up, deterministic=True)
    database.create_function(ARITHMETIC_FUNCTION, -1, _work_out, deterministic=True)


def add_decimal_sums(database: sqlite3.Connection) -> None:
    """Make SUM, AVG and TOTAL decimal, also over a window."""
    for name, kind in SUMS.items():
        database.create_window_function(name, 1, kind)


def may_have_empty_window(words: Sequence[str]) -> bool:
    """Whether a window may leave out the current row. Python crashes on a function whose first window is empty."""
    opens_with = {"preceding": ("between", "rows", "range", "groups"), "following": ("and",)}
    bounds = zip(words, words[2:], strict=False)
    is_aside = any(side in opens_with and opening not in opens_with[side] for opening, side in bounds)
    return "over" in words and (is_aside or "filter" in words or "exclude" in words)


def _work_out(*parts: Any) -> float | None:
    """The value of numbers with operators between them, by SQLite's rules: NULL spreads, and x / 0 is NULL."""
    if None in parts:
        return None
    numbers = [part if isinstance(part, int) else _to_decimal(part) for part in parts[::2]]
    terms, signs = numbers[:1], []
    try:
        for operator, number in zip(parts[1::2], numbers[1:], strict=True):
            if operator in "+-":
                terms.append(number)
                signs.append(operator)
            else:
                terms[-1] = _apply(terms[-1], operator, number)
    except ZeroDivisionError:
        return None
    result = terms[0]
    for sign, term in zip(signs, terms[1:], strict=True):
        result = _apply(result, sign, term)
    return result if isinstance(result, int) else _to_float(result)


def _apply(left: Number, operator: str, right: Number) -> Number:
    are_whole = isinstance(left, int) and isinstance(right, int)
    if operator == "%":  # of the whole parts, with the sign of the left one
        result = Decimal(abs(int(left)) % abs(int(right))).copy_sign(left)
    elif operator == "/" and not right:
        raise ZeroDivisionError
    else:
        result = _OPERATIONS[operator](left, right)
    return int(result) if are_whole and -(2**63) <= result < 2**63 else result


def _to_decimal(value: Any) -> Decimal:
    """Convert a value to Decimal. Raises on text that is no number, which SQLite's own sum would silently take as 0."""
    return Decimal(repr(_shortened(value, digits=15, steps=1)) if isinstance(value, float) else value)


def _to_float(number: Decimal) -> float:
    """A third has no exact digits, but three times it should be 1 again."""
    return _shortened(float(number), digits=14, steps=3)


def _shortened(number: float, *, digits: int, steps: int) -> float:
    """The number with this many digits, if that is at most so many floats away from it."""
    short = float(f"{number:.{digits}g}")
    return short if abs(short - number) <= steps * math.ulp(number) else number


def _round_half_up(value: Any, places: int = 0) -> float | None:
    if value is None:
        return None
    number = _to_decimal(drop_float_noise(value) if isinstance(value, float) and math.isfinite(value) else value)
    return float(_HIGH_PRECISION.quantize(number, Decimal(1).scaleb(-min(int(places), 30))))


class _Sum:
    def __init__(self) -> None:
        self.total, self.count, self.fractions = Decimal(0), 0, 0

    def step(self, value: Any, sign: int = 1) -> None:
        if value is not None:
            self.total = _HIGH_PRECISION.fma(sign, _to_decimal(value), self.total)
            self.count += sign
            self.fractions += sign * (not isinstance(value, int))

    def inverse(self, value: Any) -> None:
        self.step(value, -1)

    def value(self) -> float | None:
        return None if not self.count else _to_float(self.total) if self.fractions else int(self.total)

    def finalize(self) -> float | None:
        return self.value()


class _Average(_Sum):
    def value(self) -> float | None:
        return _to_float(self.total / self.count) if self.count else None


class _Total(_Sum):
    def value(self) -> float:
        return _to_float(self.total)


SUMS: dict[str, Any] = {"sum": _Sum, "avg": _Average, "total": _Total}
