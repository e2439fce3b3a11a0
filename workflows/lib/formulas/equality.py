"""Whether two values are the same, however each is spelled, and which is the greater."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any

from workflows.lib.documents.notation import MAX_DATE_LENGTH, date_readings
from workflows.lib.formulas.amounts import Amount, result_as_json, subtract
from workflows.lib.formulas.coercion import (
    ANSWERS,
    PLAIN_NUMBER,
    BadValue,
    UnclearNumber,
    bare_ratio,
    clock_in,
    parse_date,
    region_of,
    to_amount,
    to_date,
    to_time,
)
from workflows.lib.formulas.exact import FormulaError
from workflows.lib.money import Money
from workflows.lib.owners import OwnerCell
from workflows.lib.region import Region
from workflows.lib.values import as_text
from workflows.lib.writing import exact_text


def folded(value: Any) -> str:
    """The value as text that is the same in any letter case, and whether an accent is one character or two."""
    if isinstance(value, str) and value.isascii():
        return value.lower()
    text = exact_text(result_as_json(value))
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())


def are_equal(first: Any, second: Any) -> bool:
    """Whether two values are equal. Raises BadValue if that depends on how one is read, or MixedCurrencies."""
    if isinstance(first, OwnerCell) and isinstance(second, str):
        return first.matches(second)
    if isinstance(second, OwnerCell) and isinstance(first, str):
        return second.matches(first)
    left, right = folded(first).strip(), folded(second).strip()
    if isinstance(first, str) and isinstance(second, str) and (left == right or _is_only_text(second)):
        return left == right
    if isinstance(first, bool) or isinstance(second, bool):
        return ANSWERS.get(left) == ANSWERS.get(right)
    if left == right and isinstance(first, str) == isinstance(second, str):
        return True
    if not all(re.search("[0-9]", side) for side in (left, right)):
        return left == right
    days = _days_meant(first), _days_meant(second)
    if all(days) and re.search(r"[0-9]{4}|[^\W\d]", f"{left} {right}"):  # 10-20-30 may be any code
        if (is_shared := bool(days[0] & days[1])) and len(days[0] | days[1]) > 1:
            parse_date(first), parse_date(second)  # raises for the one that has two readings
        return is_shared
    return left == right if any(re.match("0[0-9]", side) for side in (left, right)) else _are_same_amount(first, second)


def _is_only_text(text: str) -> bool:
    """Whether it is certainly no date and no amount, so that it has no other spelling."""
    return len(text) <= MAX_DATE_LENGTH and _reads_as_nothing(text, region_of(text))


@lru_cache(maxsize=4096, typed=True)  # a rule compares each call with the same few texts
def _reads_as_nothing(text: str, _region: Region) -> bool:
    return not (_days_meant(text) or _amounts_meant(text)[0])


def _days_meant(value: Any) -> set[str]:
    """Each date, with any time, that the value could be."""
    region = region_of(value)
    readings = date_readings(value.strip(), region) if isinstance(value, str) else {}
    days = [readings[region.date_order]] if region.date_order in readings else readings.values()
    return {re.sub(r"( [0-9:]{5}):00(\.0+)?(?![.0-9])", r"\1", day).removesuffix(" 00:00") for day in days}


def _are_same_amount(first: Any, second: Any) -> bool:
    """Text counts as a number only if it is written as one or as money, or stands beside such a value."""
    (ones, unclear), (others, also_unclear) = _amounts_meant(first), _amounts_meant(second)
    is_numeric = any(map(_is_number, (first, second))) or any(amount.currency for amount in ones + others)
    if not (is_numeric or unclear or also_unclear):
        return False
    is_shared = any(not subtract(one, other).number for one in ones for other in others)
    if is_shared and (doubt := unclear or also_unclear):
        raise doubt
    return is_shared


def _amounts_meant(value: Any) -> tuple[list[Amount], UnclearNumber | None]:
    if isinstance(value, str) and PLAIN_NUMBER.fullmatch(value.strip()) and not _is_number(value):
        return [], None  # 12e3 is as likely an id
    try:
        return [to_amount(value)], None
    except UnclearNumber as doubt:
        scale = 100 if as_text(value).rstrip().endswith("%") else 1
        return [Amount(Fraction(reading) / scale) for reading in doubt.readings], doubt
    except (BadValue, FormulaError):
        return [], None


def _is_number(value: Any) -> bool:
    if isinstance(value, str):
        return bool(PLAIN_NUMBER.fullmatch(value.strip())) and "e" not in value.lower()
    return isinstance(value, Amount | Fraction | int | float)


def contains(whole: Any, part: Any) -> bool:
    """Whether text has this part, or a list this item. A list of rows has each of their cells."""
    if not isinstance(whole, list):
        return folded(part) in folded(whole)
    wanted = part if isinstance(part, list) else [part]
    return all(any_equal(item, _items(whole)) for item in wanted)


def any_equal(value: Any, options: Iterable[Any]) -> bool:
    """Whether the value equals an option. One that cannot be compared matters only if no other is equal."""
    doubt = None
    for option in options:
        try:
            if are_equal(value, option):
                return True
        except (BadValue, FormulaError) as error:
            doubt = doubt or error
    if doubt:
        raise doubt
    return False


def _items(value: list[Any] | dict[str, Any]) -> Iterator[Any]:
    for item in value.values() if isinstance(value, dict) else value:
        yield item
        if isinstance(item, list | dict) and not Money.from_json(item):
            yield from _items(item)


def compare_order(first: Any, second: Any) -> int:
    """Below, at or above zero as the first number or date is less than, equal to or more than the second.

    Times of day count only if both dates have one.
    """
    left, right = bare_ratio(first), bare_ratio(second)
    if bool(left) != bool(right) and (money := Money.from_json(second if left else first)):
        left, right = (side or money.amount.as_integer_ratio() for side in (left, right))  # any currency fits
    if left and right:
        return left[0] * right[1] - right[0] * left[1]
    try:
        difference = subtract(to_amount(first), to_amount(second)).number
    except BadValue:
        if not (_days_meant(first) or _days_meant(second)):
            raise
        if clock_in(first) and clock_in(second):
            one, other = to_time(first), to_time(second)
            return (one > other) - (one < other)
        return (to_date(first) - to_date(second)).days
    return (difference > 0) - (difference < 0)
