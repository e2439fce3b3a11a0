"""Every operator and function. Each is handed its values already read as the kinds that it takes."""

import calendar
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

from workflows.lib.formulas import coercion
from workflows.lib.formulas.coercion import BadValue, ValueKind, describe_value
from workflows.lib.formulas.exact import MAX_DIGITS, FormulaError, check_length, check_number_size, round_half_up
from workflows.lib.money import Money
from workflows.lib.timezones import time_zones
from workflows.lib.values import is_unfinished_row, key_of


@dataclass(frozen=True)
class Function:
    """The last `optional` values may be left out. With `repeats`, the last may be given any number of times."""

    usage: str
    takes: tuple[ValueKind, ...]
    gives: ValueKind
    work: Callable[..., Any]
    optional: int = 0
    repeats: bool = False
    is_lazy: bool = False  # it is handed functions that work its values out, so that a branch not taken cannot fail

    def kind_at(self, place: int) -> ValueKind:
        return self.takes[min(place, len(self.takes) - 1)]

    def accepts(self, count: int) -> bool:
        return count >= len(self.takes) - self.optional and (self.repeats or count <= len(self.takes))


def nonzero_divisor(number: Fraction) -> Fraction:
    if not number:
        raise FormulaError("It divides by zero.")
    return number


def _round(number: Fraction, places: int = 0) -> Fraction:
    if abs(places) > MAX_DIGITS:
        raise FormulaError(f"ROUND takes at most {MAX_DIGITS} decimal places.")
    return round_half_up(number, places)


def _collect_numbers(values: Sequence[Any]) -> list[Fraction]:
    """The numbers in single values and lists, or in one column of a list of rows. An unfinished item has none."""
    if len(values) == 2 and isinstance(rows := values[0], list) and isinstance(column := values[1], str):
        is_column = any(isinstance(row, dict) for row in rows) or not (rows or any(map(str.isdigit, column)))
        if is_column:
            finished = ((place, row) for place, row in enumerate(rows, 1) if not is_unfinished_row(row))
            return [_number_in_column(row, column, place) for place, row in finished]
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if any(isinstance(item, dict) for item in items):
        raise FormulaError('The list has rows, so name the column to use, as in SUM(list, "Amount").')
    return [coercion.to_fraction(item) for item in items]


def _cell_in_column(row: Any, column: str, place: int) -> Any:
    cells = row if isinstance(row, dict) else {}
    names = [column] if column in cells else [name for name in cells if key_of(name) == key_of(column)]
    if len(names) != 1:
        raise FormulaError(f"Row {place} of the list has no single column called {describe_value(column)}.")
    return cells[names[0]]


def _number_in_column(row: Any, column: str, place: int) -> Fraction:
    cell = _cell_in_column(row, column, place)
    try:
        return coercion.to_fraction(cell)
    except BadValue as error:
        raise BadValue(f"{error} (row {place}, column {describe_value(column)})") from None


def _collect_numbers_or_fail(values: Sequence[Any]) -> list[Fraction]:
    if not (numbers := _collect_numbers(values)):
        raise FormulaError("The list is empty.")
    return numbers


def _sum(numbers: Sequence[Fraction]) -> Fraction:
    total = Fraction(0)
    for number in numbers:
        total = check_number_size(total + number)
    return total


def _average(*values: Any) -> Fraction:
    numbers = _collect_numbers_or_fail(values)
    return _sum(numbers) / len(numbers)


def _list_length(items: Any) -> Fraction:
    if not isinstance(items, list):
        raise BadValue(f"{describe_value(coercion.to_text(items))} is not a list")
    return Fraction(len(items))


def _first(items: Any, column: str = "") -> Any:
    """A list's first item, or one of its cells. An empty list gives an empty value, as a look-up that found nothing."""
    if not _list_length(items):
        return ""
    return _cell_in_column(items[0], column, 1) if column else items[0]


def _currency(value: Any) -> str:
    """The code of an amount's currency. Anything that is not money has none."""
    money = value if isinstance(value, Money) else Money.from_json(value)
    return money.currency if money else ""


def _join(items: Any, between: str = ", ") -> str:
    parts = [coercion.to_text(item) for item in (items if isinstance(items, list) else [items])]
    check_length(sum(map(len, parts)) + len(between) * (len(parts) - 1))
    return between.join(parts)


def _replace(text: str, old: str, new: str) -> str:
    if not old:
        return text
    check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _is_empty(value: Any) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def _today_in_zone(place: str = "UTC") -> date:
    """Today's date in a zone, named in full or by its city. An unknown or ambiguous one raises FormulaError."""
    wanted = place.strip().replace(" ", "_").casefold()
    zones = [zone for zone in time_zones() if wanted in (zone.casefold(), zone.casefold().rpartition("/")[2])]
    if len(days := {datetime.now(ZoneInfo(zone)).date() for zone in zones}) != 1:
        raise FormulaError(f'{describe_value(place)} is not a time zone. Write it like TODAY("Europe/London").')
    return days.pop()


def _add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    if not date.min.year <= year <= date.max.year:
        raise OverflowError
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _arithmetic_operator(work: Callable[[Fraction, Fraction], Fraction], usage: str = "") -> Function:
    return Function(usage, ("number", "number"), "number", work)


def _comparison_operator(holds: Callable[[int, int], bool]) -> Function:
    return Function("", ("any", "any"), "yes_no", lambda left, right: holds(coercion.compare_order(left, right), 0))


def _aggregate_function(name: str, work: Callable[..., Fraction]) -> Function:
    return Function(f"{name}(numbers or a list)", ("any",), "number", work, repeats=True)


def _logical_function(name: str, combine: Callable[[Any], bool]) -> Function:
    def work(*tests: Callable[[], bool]) -> bool:
        return combine(test() for test in tests)

    return Function(f"{name}(test, test)", ("yes_no",), "yes_no", work, repeats=True, is_lazy=True)


OPERATORS = {
    "+": _arithmetic_operator(operator.add),
    "-": _arithmetic_operator(operator.sub),
    "*": _arithmetic_operator(operator.mul),
    "/": _arithmetic_operator(lambda left, right: left / nonzero_divisor(right)),
    "%": Function("", ("number",), "number", lambda number: number / 100),
    "&": Function("", ("text",), "text", lambda *parts: _join(list(parts), ""), repeats=True),
    "=": Function("", ("any", "any"), "yes_no", coercion.are_equal),
    "<>": Function("", ("any", "any"), "yes_no", lambda left, right: not coercion.are_equal(left, right)),
    "<": _comparison_operator(operator.lt),
    "<=": _comparison_operator(operator.le),
    ">": _comparison_operator(operator.gt),
    ">=": _comparison_operator(operator.ge),
}
_NAMED_FUNCTIONS = (
    Function("ROUND(number, places)", ("number", "whole"), "number", _round, optional=1),
    Function("ABS(number)", ("number",), "number", abs),
    Function("CURRENCY(money)", ("any",), "text", _currency),
    _arithmetic_operator(lambda left, right: left % nonzero_divisor(right), "MOD(number, divisor)"),
    _aggregate_function("MIN", lambda *values: min(_collect_numbers_or_fail(values))),
    _aggregate_function("MAX", lambda *values: max(_collect_numbers_or_fail(values))),
    _aggregate_function("SUM", lambda *values: _sum(_collect_numbers(values))),
    _aggregate_function("AVERAGE", _average),
    Function("COUNT(list)", ("any",), "number", _list_length),
    Function('FIRST(list, "Column")', ("any", "text"), "any", _first, optional=1),
    Function(
        "IF(test, then, otherwise)",
        ("yes_no", "any", "any"),
        "any",
        lambda test, then, otherwise: then() if test() else otherwise(),
        is_lazy=True,
    ),
    _logical_function("AND", all),
    _logical_function("OR", any),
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
    Function('TODAY("Europe/London")', ("text",), "date", _today_in_zone, optional=1),
    Function("ADD_DAYS(date, days)", ("date", "whole"), "date", lambda day, days: day + timedelta(days)),
    Function("ADD_MONTHS(date, months)", ("date", "whole"), "date", _add_months),
    Function("DAYS_BETWEEN(from, to)", ("date", "date"), "number", lambda start, end: Fraction((end - start).days)),
)
FUNCTIONS = {function.usage.partition("(")[0]: function for function in _NAMED_FUNCTIONS}
