"""Reads any value as the kind that a formula or condition needs. What could be read two ways is never guessed."""

import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal

from workflows.lib.documents.errors import AmbiguousValue, BadInput
from workflows.lib.documents.notation import date_in_words, read_date, read_number
from workflows.lib.formulas.exact import as_json, check_length, fraction_of
from workflows.lib.values import as_text, shorten

# How Handrail itself writes numbers, so its point is always a decimal point.
PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")


class BadValue(Exception):
    """A value is not of the kind needed. The text is a sentence without its full stop, and begins with the value."""


def parse_number(value: Any) -> Decimal:
    text = as_text(value).strip()
    if PLAIN_NUMBER.fullmatch(text):
        return Decimal(text)
    try:
        return read_number(text)
    except AmbiguousValue:
        raise BadValue(
            f"{describe_value(value)} could be {read_number(text, '.')} or {read_number(text, ',')}"
        ) from None
    except BadInput:
        raise BadValue(f"{describe_value(value)} is not a number such as 1234.50") from None


def parse_date(value: Any) -> date:
    text = as_text(value).strip()
    try:
        return read_date(text)
    except AmbiguousValue:
        day_first, month_first = date_in_words(read_date(text, "dmy")), date_in_words(read_date(text, "mdy"))
        raise BadValue(f"{describe_value(value)} could be {day_first} or {month_first}") from None
    except BadInput:
        raise BadValue(f"{describe_value(value)} is not a date such as 2030-12-31") from None


def describe_value(value: Any) -> str:
    """A value for an error message: shortened and quoted, or "a list", "a group of values" or "an empty value"."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a group of values"
    return f"“{text}”" if (text := shorten(as_text(value), 60)) else "an empty value"


ValueKind = Literal["number", "whole", "text", "date", "yes_no", "any"]
_ANSWERS = {"yes": True, "true": True, "no": False, "false": False}


def to_fraction(value: Any) -> Fraction:
    """A number, or text that holds one, as a Fraction. "20%" is a fifth. Raises BadValue."""
    if isinstance(value, Fraction):
        return value
    if isinstance(value, str) and value.rstrip().endswith("%") and (share := value.rstrip()[:-1]).strip():
        return fraction_of(parse_number(share)) / 100
    return fraction_of(parse_number(value))


def to_integer(value: Any) -> int:
    if (found := to_fraction(value)).denominator != 1:
        raise BadValue(f"{describe_value(as_json(value))} is not a whole number")
    return int(found)


def to_text(value: Any) -> str:
    found = as_text(as_json(value))
    check_length(len(found))
    return found


def to_date(value: Any) -> date:
    return parse_date(as_json(value))


def to_boolean(value: Any) -> bool:
    if (answer := _ANSWERS.get(to_text(value).strip().casefold())) is None:
        raise BadValue(f"{describe_value(as_json(value))} is not a yes or a no")
    return answer


def are_equal(first: Any, second: Any) -> bool:
    """Whether two values are equal. Beside a number, text written as one counts as one. Otherwise 00123 is not 123."""
    left, right = (to_text(value).strip().casefold() for value in (first, second))
    if isinstance(first, bool) or isinstance(second, bool):
        return _ANSWERS.get(left) == _ANSWERS.get(right)
    if any(re.match(r"0[0-9]", side) for side in (left, right)) or not any(map(_is_plain_number, (first, second))):
        return left == right
    if not all(re.search(r"[0-9]", side) for side in (left, right)):
        return False
    if isinstance(first, str) and isinstance(second, str):
        try:
            return to_fraction(first) == to_fraction(second)
        except BadValue:
            return False
    return to_fraction(first) == to_fraction(second)


def compare_order(first: Any, second: Any) -> int:
    """Below, at or above zero as the first number or date is less than, equal to or more than the second."""
    try:
        difference = to_fraction(first) - to_fraction(second)
    except BadValue:
        if not any(map(_is_date, (first, second))):
            raise
        return (to_date(first) - to_date(second)).days
    return (difference > 0) - (difference < 0)


def _is_plain_number(value: Any) -> bool:
    if isinstance(value, str):
        return bool(PLAIN_NUMBER.fullmatch(value.strip())) and "e" not in value.lower()
    return isinstance(value, Fraction | int | float)


def _is_date(value: Any) -> bool:
    try:
        return bool(to_date(value))
    except BadValue:
        return False


READERS: dict[ValueKind, Callable[[Any], Any]] = {
    "number": to_fraction,
    "whole": to_integer,
    "text": to_text,
    "date": to_date,
    "yes_no": to_boolean,
    "any": lambda value: value,
}
