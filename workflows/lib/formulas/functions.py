"""Every operator and function. Each is handed its values already read as the kinds that it takes."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

from workflows.lib.documents.currency_signs import currencies_meant
from workflows.lib.formulas import amounts, coercion, equality, pieces, times
from workflows.lib.formulas.amounts import Amount, in_common_currency, result_as_json
from workflows.lib.formulas.coercion import BadValue, ValueKind, describe_value
from workflows.lib.formulas.exact import (
    MAX_DIGITS,
    FormulaError,
    check_length,
    check_number_size,
    format_fraction,
    round_half_up,
)
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import is_unfinished_row, key_of, without_left_out
from workflows.lib.writing import written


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
    needs_region: bool = False  # it is handed the region before its values
    needs_now: bool = False  # it is handed the present time before its values
    is_per_item: bool = False  # after its list, it is handed functions that work its other values out for an item

    def kind_at(self, place: int) -> ValueKind:
        return self.takes[min(place, len(self.takes) - 1)]

    def accepts(self, count: int) -> bool:
        return count >= len(self.takes) - self.optional and (self.repeats or count <= len(self.takes))


def _round(amount: Amount, places: int = 0) -> Amount:
    if abs(places) > MAX_DIGITS:
        raise FormulaError(f"ROUND takes at most {MAX_DIGITS} decimal places.")
    return amount.changed(lambda number: round_half_up(number, places))


def _collect_numbers(values: Sequence[Any]) -> list[Amount]:
    """The numbers in single values and lists, or in one column of a list of rows. An unfinished item has none."""
    if len(values) == 2 and isinstance(rows := values[0], list) and isinstance(column := values[1], str):
        is_column = any(map(_is_row, rows)) or not (rows or any(map(str.isdigit, column)))
        if is_column:
            finished = ((place, row) for place, row in enumerate(rows, 1) if not is_unfinished_row(row))
            return [_number_in_column(row, column, place) for place, row in finished]
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if any(map(_is_row, items)):
        raise FormulaError('The list has rows, so name the column to use, as in SUM(list, "Amount").')
    return [coercion.to_amount(item) for item in items]


def _is_row(item: Any) -> bool:
    return isinstance(item, dict) and Money.from_json(item) is None


def _cell_in_column(row: Any, column: str, place: int) -> Any:
    cells = row if isinstance(row, dict) else {}
    names = [column] if column in cells else [name for name in cells if key_of(name) == key_of(column)]
    if len(names) != 1:
        raise FormulaError(f"Row {place} of the list has no single column called {describe_value(column)}.")
    return cells[names[0]]


def _number_in_column(row: Any, column: str, place: int) -> Amount:
    cell = _cell_in_column(row, column, place)
    try:
        return coercion.to_amount(cell)
    except BadValue as error:
        raise BadValue(f"{error} (row {place}, column {describe_value(column)})") from None


def _collect_numbers_or_fail(values: Sequence[Any]) -> list[Amount]:
    if not (numbers := _collect_numbers(values)):
        raise FormulaError("The list is empty.")
    return numbers


def add_up(terms: Sequence[Amount]) -> Amount:
    total = Fraction(0)
    for term in terms:
        total = check_number_size(total + term.number)
    return in_common_currency(total, terms)


def _average(*values: Any) -> Amount:
    parts = _collect_numbers_or_fail(values)
    return add_up(parts).changed(lambda total: total / len(parts))


def _extreme(choose: Callable[[Iterable[Fraction]], Fraction], *values: Any) -> Amount:
    parts = _collect_numbers_or_fail(values)
    return in_common_currency(choose(part.number for part in parts), parts)


def _money(region: Region, amount: Amount, currency: str = "") -> Amount:
    """The amount as money. `currency` is for one that names none, and one that names another is refused."""
    if not (currency.strip() or amount.currency):
        raise FormulaError('The amount names no currency. Give one, as in MONEY(12.50, "EUR").')
    if not currency.strip():
        return Amount(amount.number, amount.as_money(region).currency, is_money=True)
    if len(meant := currencies_meant(currency.strip(), region)) != 1:
        raise BadValue(f"{describe_value(currency)} is not a currency such as EUR")
    money = Amount(amount.number, meant[0], is_money=True)
    return in_common_currency(amount.number, (amount, money))


def _text_for_people(region: Region, value: Any) -> str:
    if isinstance(value, Amount | Fraction) and not (amount := coercion.to_amount(value)).is_money:
        value = Decimal(format_fraction(amount.number))
    return written(result_as_json(value, region), region)


def _are_equal(first: Any, second: Any) -> bool:
    """As in a condition, but text with digits that stands beside a number must be a number."""
    if isinstance(first, str) and isinstance(second, str):
        return equality.are_equal(first, second)
    if (left := coercion.bare_ratio(first)) and (right := coercion.bare_ratio(second)):
        return left == right
    for number, text in ((first, second), (second, first)):
        is_number = isinstance(number, Amount | Fraction | int | float) and not isinstance(number, bool)
        if is_number and isinstance(text, str) and re.search("[0-9]", text) and not re.match(" *0[0-9]", text):
            return not amounts.subtract(coercion.to_amount(number), coercion.to_amount(text)).number
    return equality.are_equal(first, second)


def _is_one_of(value: Any, *options: Any) -> bool:
    """Whether it is among these values, or among the items of any that is a list."""
    return equality.any_equal(value, (item for one in options for item in (one if isinstance(one, list) else (one,))))


def _has_edge(test: Callable[[str, str], bool], text: str, part: str) -> bool:
    """No text starts or ends with nothing, so that an empty cell lets nobody through."""
    edge = equality.folded(part).strip()
    return bool(edge) and test(equality.folded(text).strip(), edge)


def _list_length(items: Any) -> Fraction:
    if not isinstance(items, list):
        raise BadValue(f"{describe_value(coercion.to_text(items))} is not a list")
    return Fraction(len(without_left_out(items)))


def _item_at(index: int, items: Any, column: str = "") -> Any:
    """A list's item, or one of its cells. An empty list gives an empty value, as a look-up that found nothing."""
    if not _list_length(items):
        return ""
    return _cell_in_column(items[index], column, index % len(items) + 1) if column else items[index]


def _currency(region: Region, value: Any) -> str:
    """The code of an amount's currency. Anything that is not money has none."""
    try:
        amount = coercion.to_amount(value)
    except BadValue:
        return ""
    return amount.currency and amount.as_money(region).currency


def _join(region: Region, items: Any, between: str = ", ") -> str:
    parts = [coercion.to_text(item, region) for item in (items if isinstance(items, list) else [items])]
    check_length(sum(map(len, parts)) + len(between) * (len(parts) - 1))
    return between.join(parts)


def _replace(text: str, old: str, new: str) -> str:
    if not old:
        return text
    check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _arithmetic_operator(work: Callable[[Amount, Amount], Amount], usage: str = "") -> Function:
    return Function(usage, ("number", "number"), "number", work)


def _comparison_operator(holds: Callable[[int, int], bool]) -> Function:
    return Function("", ("any", "any"), "yes_no", lambda left, right: holds(equality.compare_order(left, right), 0))


def _aggregate_function(name: str, work: Callable[..., Amount]) -> Function:
    return Function(f"{name}(numbers or a list)", ("any",), "number", work, repeats=True)


def _per_item_function(
    usage: str, takes: tuple[ValueKind, ...], gives: ValueKind, work: Callable[..., Any]
) -> Function:
    return Function(usage, ("list", *takes), gives, work, is_per_item=True)


def _logical_function(name: str, combine: Callable[[Any], bool]) -> Function:
    def work(*tests: Callable[[], bool]) -> bool:
        return combine(map(operator.call, tests))

    return Function(f"{name}(test, test)", ("yes_no",), "yes_no", work, repeats=True, is_lazy=True)


OPERATORS = {
    "+": _arithmetic_operator(amounts.add),
    "-": _arithmetic_operator(amounts.subtract),
    "*": _arithmetic_operator(amounts.multiply),
    "/": _arithmetic_operator(amounts.divide),
    "%": Function("", ("number",), "number", lambda amount: amount.changed(lambda number: number / 100)),
    "&": Function("", ("text",), "text", lambda *parts: _join(NO_REGION, list(parts), ""), repeats=True),
    "=": Function("", ("any", "any"), "yes_no", _are_equal),
    "<>": Function("", ("any", "any"), "yes_no", lambda left, right: not _are_equal(left, right)),
    "<": _comparison_operator(operator.lt),
    "<=": _comparison_operator(operator.le),
    ">": _comparison_operator(operator.gt),
    ">=": _comparison_operator(operator.ge),
}
_NAMED_FUNCTIONS = (
    Function("ROUND(number, places)", ("number", "whole"), "number", _round, optional=1),
    Function("ABS(number)", ("number",), "number", lambda amount: amount.changed(abs)),
    _arithmetic_operator(amounts.remainder, "MOD(number, divisor)"),
    _aggregate_function("MIN", partial(_extreme, min)),
    _aggregate_function("MAX", partial(_extreme, max)),
    _aggregate_function("SUM", lambda *values: add_up(_collect_numbers(values))),
    _aggregate_function("AVERAGE", _average),
    Function('MONEY(number, "EUR")', ("number", "text"), "number", _money, optional=1, needs_region=True),
    Function("AMOUNT(money)", ("number",), "number", lambda amount: amount.number),
    Function("CURRENCY(money)", ("any",), "text", _currency, needs_region=True),
    Function("COUNT(list)", ("any",), "number", _list_length),
    Function('FIRST(list, "Column")', ("any", "text"), "any", partial(_item_at, 0), optional=1),
    Function('LAST(list, "Column")', ("any", "text"), "any", partial(_item_at, -1), optional=1),
    Function("ONE_OF(value, options or a list)", ("any", "any"), "yes_no", _is_one_of, repeats=True),
    _per_item_function("ALL(list, test)", ("yes_no",), "yes_no", lambda items, test: all(map(test, items))),
    _per_item_function("ANY(list, test)", ("yes_no",), "yes_no", lambda items, test: any(map(test, items))),
    _per_item_function("FILTER(list, test)", ("yes_no",), "list", lambda items, test: list(filter(test, items))),
    _per_item_function(
        "COUNT_IF(list, test)", ("yes_no",), "number", lambda items, test: Fraction(sum(map(test, items)))
    ),
    _per_item_function(
        "SUM_IF(list, test, number)",
        ("yes_no", "number"),
        "number",
        lambda items, test, number: add_up([number(item) for item in items if test(item)]),
    ),
    Function("EACH(list, value)", ("list", "any"), "list", pieces.each, is_per_item=True, needs_region=True),
    Function("PAIRS(list, list)", ("list", "list"), "list", pieces.pairs),
    Function("PART(value, key)", ("any", "text"), "any", pieces.part, repeats=True),
    Function("HAS(value)", ("any",), "yes_no", pieces.has, is_lazy=True),
    Function("IF_MISSING(value, otherwise)", ("any", "any"), "any", pieces.if_missing, is_lazy=True),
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
    Function("IS_EMPTY(value)", ("any",), "yes_no", pieces.is_empty),
    Function("CONTAINS(text, part)", ("any", "any"), "yes_no", equality.contains),
    Function("STARTS_WITH(text, part)", ("text", "text"), "yes_no", partial(_has_edge, str.startswith)),
    Function("ENDS_WITH(text, part)", ("text", "text"), "yes_no", partial(_has_edge, str.endswith)),
    Function("TEXT(value)", ("any",), "text", _text_for_people, needs_region=True),
    Function("UPPER(text)", ("text",), "text", str.upper),
    Function("LOWER(text)", ("text",), "text", str.lower),
    Function("TRIM(text)", ("text",), "text", lambda text: " ".join(text.split())),
    Function("LEN(text)", ("text",), "number", lambda text: Fraction(len(text))),
    Function("LEFT(text, count)", ("text", "whole"), "text", lambda text, count: text[: max(count, 0)]),
    Function("RIGHT(text, count)", ("text", "whole"), "text", lambda text, count: text[max(len(text) - count, 0) :]),
    Function("REPLACE(text, old, new)", ("text", "text", "text"), "text", _replace),
    Function("JOIN(list, between)", ("any", "text"), "text", _join, optional=1, needs_region=True),
    Function('TODAY("Europe/London")', ("text",), "date", times.today, optional=1, needs_now=True),
    Function("ADD_DAYS(date, days)", ("date", "whole"), "date", lambda day, days: day + timedelta(days)),
    Function("ADD_MONTHS(date, months)", ("date", "whole"), "date", times.add_months),
    Function("DAYS_BETWEEN(from, to)", ("date", "date"), "number", lambda start, end: Fraction((end - start).days)),
    Function("NOW()", (), "time", lambda now: now.replace(microsecond=0), needs_now=True),
    Function('TIME(value, "Europe/London")', ("any", "text"), "time", times.time_in_zone, optional=1),
    Function("ADD_HOURS(time, hours)", ("time", "number"), "time", times.add_hours),
    Function("HOURS_BETWEEN(from, to)", ("time", "time"), "number", times.hours_between),
)
FUNCTIONS = {function.usage.partition("(")[0]: function for function in _NAMED_FUNCTIONS}
