"""The kinds of value that a function can ask for, and how any value is read as each."""

import re
from collections.abc import Callable
from datetime import date
from fractions import Fraction
from typing import Any, Literal

from workflows.lib.formulas.exact import as_json, check_length, fraction_of
from workflows.lib.formulas.reading import PLAIN_NUMBER, BadValue, date_in, number_in, quoted
from workflows.lib.values import as_text

Kind = Literal["number", "whole", "text", "date", "yes_no", "any"]
_ANSWERS = {"yes": True, "true": True, "no": False, "false": False}


def number(value: Any) -> Fraction:
    if isinstance(value, Fraction):
        return value
    if isinstance(value, str) and value.rstrip().endswith("%") and (share := value.rstrip()[:-1]).strip():
        return fraction_of(number_in(share)) / 100
    return fraction_of(number_in(value))


def whole(value: Any) -> int:
    if (found := number(value)).denominator != 1:
        raise BadValue(f"{quoted(as_json(value))} is not a whole number")
    return int(found)


def text(value: Any) -> str:
    found = as_text(as_json(value))
    check_length(len(found))
    return found


def day(value: Any) -> date:
    return date_in(as_json(value))


def yes_no(value: Any) -> bool:
    if (answer := _ANSWERS.get(text(value).strip().casefold())) is None:
        raise BadValue(f"{quoted(as_json(value))} is not a yes or a no")
    return answer


def same(one: Any, other: Any) -> bool:
    """Beside a number, text that is written as one counts as one. Otherwise 00123 is not 123."""
    left, right = (text(value).strip().casefold() for value in (one, other))
    if isinstance(one, bool) or isinstance(other, bool):
        return _ANSWERS.get(left) == _ANSWERS.get(right)
    if any(re.match(r"0[0-9]", side) for side in (left, right)) or not any(map(_is_number, (one, other))):
        return left == right
    if not all(re.search(r"[0-9]", side) for side in (left, right)):
        return False
    if isinstance(one, str) and isinstance(other, str):
        try:
            return number(one) == number(other)
        except BadValue:
            return False
    return number(one) == number(other)


def order(one: Any, other: Any) -> int:
    """Below, at or above zero, for two numbers or two dates."""
    try:
        difference = number(one) - number(other)
    except BadValue:
        if not any(map(_is_date, (one, other))):
            raise
        return (day(one) - day(other)).days
    return (difference > 0) - (difference < 0)


def _is_number(value: Any) -> bool:
    if isinstance(value, str):
        return bool(PLAIN_NUMBER.fullmatch(value.strip())) and "e" not in value.lower()
    return isinstance(value, Fraction | int | float)


def _is_date(value: Any) -> bool:
    try:
        return bool(day(value))
    except BadValue:
        return False


READERS: dict[Kind, Callable[[Any], Any]] = {
    "number": number,
    "whole": whole,
    "text": text,
    "date": day,
    "yes_no": yes_no,
    "any": lambda value: value,
}
