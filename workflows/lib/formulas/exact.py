"""A formula's numbers are fractions, so that 0.1 + 0.2 is 0.3 and a third times three is one."""

import math
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import Any

from workflows.lib.values import as_text

MAX_DIGITS = 30  # before the decimal point
MAX_DENOMINATOR_DIGITS = 200  # digits of a denominator
JSON_DIGITS = 15  # as many as a JSON number is sure to keep
MAX_RESULT_LENGTH = 100_000


class FormulaError(Exception):
    """A sentence for the person who wrote the formula, or who must answer for it."""


class MissingValue(FormulaError):
    """The formula names a value, or a part of one, that is not there."""


def fraction_of(number: Decimal) -> Fraction:
    if len(number.as_tuple().digits) > MAX_DENOMINATOR_DIGITS:
        raise FormulaError("A number has too many digits.")
    return check_number_size(Fraction(number))


def check_number_size(number: Fraction) -> Fraction:
    if abs(number) >= 10**MAX_DIGITS:
        raise FormulaError(f"A number has more than {MAX_DIGITS} digits, which is too large.")
    if number.denominator > 10**MAX_DENOMINATOR_DIGITS:
        raise FormulaError("A number has too many decimal places. Use ROUND on the way.")
    return number


def check_length(length: int) -> None:
    if length > MAX_RESULT_LENGTH:
        raise FormulaError(f"The text would have more than {MAX_RESULT_LENGTH:,} characters.")


def round_half_up(number: Fraction, places: int) -> Fraction:
    """Halves go away from zero, as in a spreadsheet."""
    scale = Fraction(10) ** places
    return math.floor(abs(number) * scale + Fraction(1, 2)) / scale * (-1 if number < 0 else 1)


def format_fraction(number: Fraction, places: int | None = None) -> str:
    """The number as decimal text: rounded to `places`, or else exact unless its decimals never end."""
    if places is not None:
        return format(Decimal(f"{round_half_up(number, places) * 10**places}e-{places}"), "f")
    ends = pow(10, number.denominator.bit_length(), number.denominator) == 0
    digits = MAX_DIGITS + 4 * MAX_DENOMINATOR_DIGITS if ends else max(JSON_DIGITS, len(str(abs(int(number)))) + 2)
    return format(Context(digits, ROUND_HALF_UP).divide(number.numerator, number.denominator), "f")


def as_json(value: Any, places: int | None = None) -> Any:
    """Turn a Fraction into a JSON number, or into text if JSON would change its digits, as it would those of 19.90."""
    if not isinstance(value, Fraction):
        return value
    text = format_fraction(value, places)
    if len(Decimal(text).as_tuple().digits) > JSON_DIGITS:
        return text
    number = float(text) if "." in text else int(text)
    return number if as_text(number) == text else text
