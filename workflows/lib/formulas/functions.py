"""Every operator and function. Each is handed its values already read as the kinds that it takes."""

import calendar
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

from workflows.lib.formulas import kinds
from workflows.lib.formulas.exact import MOST_DIGITS, FormulaError, bounded, check_length, rounded
from workflows.lib.formulas.kinds import Kind
from workflows.lib.formulas.reading import BadValue, quoted
from workflows.lib.values import key_of
from workflows.lib.zones import time_zones


@dataclass(frozen=True)
class Function:
    """The last `optional` values may be left out. With `repeats`, the last may be given any number of times.

    One that `is_lazy` is handed functions that work its values out, so that a branch not taken cannot fail.
    """

    usage: str
    takes: tuple[Kind, ...]
    gives: Kind
    work: Callable[..., Any]
    optional: int = 0
    repeats: bool = False
    is_lazy: bool = False

    def kind_at(self, place: int) -> Kind:
        return self.takes[min(place, len(self.takes) - 1)]

    def accepts(self, count: int) -> bool:
        return count >= len(self.takes) - self.optional and (self.repeats or count <= len(self.takes))


def divisor(number: Fraction) -> Fraction:
    if not number:
        raise FormulaError("It divides by zero.")
    return number


def _round(number: Fraction, places: int = 0) -> Fraction:
    if abs(places) > MOST_DIGITS:
        raise FormulaError(f"ROUND takes at most {MOST_DIGITS} decimal places.")
    return rounded(number, places)


def _numbers(values: Sequence[Any]) -> list[Fraction]:
    """Of single values and lists, or of one column of a list of rows."""
    if len(values) == 2 and isinstance(rows := values[0], list) and isinstance(column := values[1], str):
        is_column = any(isinstance(row, dict) for row in rows) or not (rows or any(map(str.isdigit, column)))
        if is_column:
            return [_cell(row, column, place) for place, row in enumerate(rows, 1)]
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if any(isinstance(item, dict) for item in items):
        raise FormulaError('The list has rows, so name the column to use, as in SUM(list, "Amount").')
    return [kinds.number(item) for item in items]


def _cell(row: Any, column: str, place: int) -> Fraction:
    cells = row if isinstance(row, dict) else {}
    names = [column] if column in cells else [name for name in cells if key_of(name) == key_of(column)]
    if len(names) != 1:
        raise FormulaError(f"Row {place} of the list has no single column called {quoted(column)}.")
    try:
        return kinds.number(cells[names[0]])
    except BadValue as error:
        raise BadValue(f"{error} (row {place}, column {quoted(column)})") from None


def _some_numbers(values: Sequence[Any]) -> list[Fraction]:
    if not (numbers := _numbers(values)):
        raise FormulaError("The list is empty.")
    return numbers


def _sum(numbers: Sequence[Fraction]) -> Fraction:
    total = Fraction(0)
    for number in numbers:
        total = bounded(total + number)
    return total


def _average(*values: Any) -> Fraction:
    numbers = _some_numbers(values)
    return _sum(numbers) / len(numbers)


def _count(items: Any) -> Fraction:
    if not isinstance(items, list):
        raise BadValue(f"{quoted(kinds.text(items))} is not a list")
    return Fraction(len(items))


def _join(items: Any, between: str = ", ") -> str:
    parts = [kinds.text(item) for item in (items if isinstance(items, list) else [items])]
    check_length(sum(map(len, parts)) + len(between) * (len(parts) - 1))
    return between.join(parts)


def _replace(text: str, old: str, new: str) -> str:
    if not old:
        return text
    check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _is_empty(value: Any) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def _today(place: str = "UTC") -> date:
    wanted = place.strip().replace(" ", "_").casefold()
    zones = [zone for zone in time_zones() if wanted in (zone.casefold(), zone.casefold().rpartition("/")[2])]
    if len(days := {datetime.now(ZoneInfo(zone)).date() for zone in zones}) != 1:
        raise FormulaError(f'{quoted(place)} is not a time zone. Write it like TODAY("Europe/London").')
    return days.pop()


def _add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    if not date.min.year <= year <= date.max.year:
        raise OverflowError
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _arithmetic(work: Callable[[Fraction, Fraction], Fraction], usage: str = "") -> Function:
    return Function(usage, ("number", "number"), "number", work)


def _comparison(holds: Callable[[int, int], bool]) -> Function:
    return Function("", ("any", "any"), "yes_no", lambda one, other: holds(kinds.order(one, other), 0))


def _of_many(name: str, work: Callable[..., Fraction]) -> Function:
    return Function(f"{name}(numbers or a list)", ("any",), "number", work, repeats=True)


def _logic(name: str, combine: Callable[[Any], bool]) -> Function:
    def work(*tests: Callable[[], bool]) -> bool:
        return combine(test() for test in tests)

    return Function(f"{name}(test, test)", ("yes_no",), "yes_no", work, repeats=True, is_lazy=True)


OPERATORS = {
    "+": _arithmetic(operator.add),
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(lambda one, other: one / divisor(other)),
    "%": Function("", ("number",), "number", lambda number: number / 100),
    "&": Function("", ("text",), "text", lambda *parts: _join(list(parts), ""), repeats=True),
    "=": Function("", ("any", "any"), "yes_no", kinds.same),
    "<>": Function("", ("any", "any"), "yes_no", lambda one, other: not kinds.same(one, other)),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
}
_NAMED = (
    Function("ROUND(number, places)", ("number", "whole"), "number", _round, optional=1),
    Function("ABS(number)", ("number",), "number", abs),
    _arithmetic(lambda one, other: one % divisor(other), "MOD(number, divisor)"),
    _of_many("MIN", lambda *values: min(_some_numbers(values))),
    _of_many("MAX", lambda *values: max(_some_numbers(values))),
    _of_many("SUM", lambda *values: _sum(_numbers(values))),
    _of_many("AVERAGE", _average),
    Function("COUNT(list)", ("any",), "number", _count),
    Function(
        "IF(test, then, otherwise)",
        ("yes_no", "any", "any"),
        "any",
        lambda test, then, otherwise: then() if test() else otherwise(),
        is_lazy=True,
    ),
    _logic("AND", all),
    _logic("OR", any),
    Function("NOT(test)", ("yes_no",), "yes_no", operator.not_),
    Function("IS_EMPTY(value)", ("any",), "yes_no", _is_empty),
    Function("CONTAINS(text, part)", ("text", "text"), "yes_no", lambda text, part: part.casefold() in text.casefold()),
    Function("UPPER(text)", ("text",), "text", str.upper),
    Function("LOWER(text)", ("text",), "text", str.lower),
    Function("TRIM(text)", ("text",), "text", lambda text: " ".join(text.split())),
    Function("LEN(text)", ("text",), "number", lambda text: Fraction(len(text))),
    Function("LEFT(text, count)", ("text", "whole"), "text", lambda text, count: text[: max(count, 0)]),
    Function("RIGHT(text, count)", ("text", "whole"), "text", lambda text, count: text[max(len(text) - count, 0) :]),
    Function("REPLACE(text, old, new)", ("text", "text", "text"), "text", _replace),
    Function("JOIN(list, between)", ("any", "text"), "text", _join, optional=1),
    Function('TODAY("Europe/London")', ("text",), "date", _today, optional=1),
    Function("ADD_DAYS(date, days)", ("date", "whole"), "date", lambda day, days: day + timedelta(days)),
    Function("ADD_MONTHS(date, months)", ("date", "whole"), "date", _add_months),
    Function("DAYS_BETWEEN(from, to)", ("date", "date"), "number", lambda start, end: Fraction((end - start).days)),
)
FUNCTIONS = {function.usage.partition("(")[0]: function for function in _NAMED}
