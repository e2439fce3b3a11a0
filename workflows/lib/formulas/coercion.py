"""Reads any value as the kind that a formula or condition needs. What could be read two ways is never guessed."""

import re
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, Self

from workflows.lib.documents.currency_signs import currencies_meant, is_shared_sign
from workflows.lib.documents.errors import AmbiguousValue, BadInput
from workflows.lib.documents.notation import (
    CURRENCY,
    DECIMAL_MARKS,
    date_in_words,
    date_readings,
    read_date,
    read_money,
    read_number,
    split_currency,
)
from workflows.lib.formulas.amounts import Amount, result_as_json
from workflows.lib.formulas.exact import check_length, fraction_of
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import as_text, shorten
from workflows.lib.writing import exact_text, written

# How programs write numbers, so its point is a decimal point unless a person typed it.
PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
POINT_OR_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")
_PRICE = re.compile(r"(0|[1-9][0-9]{0,14})(\.[0-9]{1,2})?")
_UNIX_SECONDS = range(10**9, 10**10)  # the years 2001 to 2286, so that no count or year is taken for a time


class BadValue(Exception):
    """A value is not of the kind needed. The text is a sentence without its full stop, and begins with the value."""


class UnclearNumber(BadValue):
    def __init__(self, value: Any, readings: list[Decimal]) -> None:
        super().__init__(f"{describe_value(value)} could be {readings[0]} or {readings[1]}")
        self.readings = readings


class TypedText(str):
    """Text that a person typed or a model wrote, in which 1.000 may be a thousand. Only `region` settles that."""

    __slots__ = ("region",)
    region: Region

    def __new__(cls, text: str, region: Region = NO_REGION) -> Self:
        typed = super().__new__(cls, text)
        typed.region = region
        return typed


def builders_text(text: str, region: Region) -> str:
    """What a builder typed into a setting. With no region it is read as a program's text is."""
    return TypedText(text, region) if region.name else text


def thousands_or_decimal_text(typed: str) -> str:
    """How a builder can make a number such as 1.500 plain."""
    decimal = typed.rstrip("0").rstrip(".") if typed.endswith("0") else f"{typed}0"
    return f"“{typed}” could be read in two ways. Write {typed.replace('.', '')} or {decimal}."


def part_of(whole: Any, part: str) -> str:
    """A piece of a text, to be read as the whole would be."""
    return TypedText(part, whole.region) if isinstance(whole, TypedText) else part


def region_of(value: Any) -> Region:
    return value.region if isinstance(value, TypedText) else NO_REGION


def parse_number(value: Any) -> Decimal:
    """The value's number, whatever its currency. Raises BadValue."""
    return parse_amount(value)[0]


def parse_amount(value: Any) -> tuple[Decimal, str]:
    """The value's number, and its currency as an `Amount` has it. Raises BadValue."""
    if money := Money.from_json(value):
        return money.amount, money.currency
    text, region = as_text(value).strip(), region_of(value)
    if PLAIN_NUMBER.fullmatch(text) and not (isinstance(value, TypedText) and POINT_OR_THOUSANDS.fullmatch(text)):
        return Decimal(text), ""
    sign, figure = split_currency(text)
    is_word = sign.isalpha() and not sign.isupper() and not CURRENCY.fullmatch(sign)  # 12 pounds may be a weight
    meant = currencies_meant(sign, region) if sign and not (is_word and not region.name) else ()
    try:
        if not meant:
            return read_number(text, region), ""
        is_open = is_shared_sign(sign) and not (region.name and len(meant) == 1)
        return read_money(text, region, meant[0]).amount, sign if is_open else meant[0]
    except AmbiguousValue:
        raise UnclearNumber(value, [read_number(figure, mark) for mark in DECIMAL_MARKS]) from None
    except BadInput:
        raise BadValue(f"{describe_value(value)} is not a number such as 1234.50") from None


def parse_date(value: Any) -> date:
    text = as_text(value).strip()
    try:
        return read_date(text, region_of(value))
    except AmbiguousValue:
        day_first, month_first = date_in_words(read_date(text, "dmy")), date_in_words(read_date(text, "mdy"))
        raise BadValue(f"{describe_value(value)} could be {day_first} or {month_first}") from None
    except BadInput:
        raise BadValue(f"{describe_value(value)} is not a date such as 2030-12-31") from None


def describe_value(value: Any) -> str:
    """A value for an error message: shortened and quoted, or "a list", "a group of values" or "an empty value"."""
    if money := Money.from_json(value := result_as_json(value)):
        return f"“{money}”"
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a group of values"
    return f"“{text}”" if (text := shorten(as_text(value), 60)) else "an empty value"


ValueKind = Literal["number", "whole", "text", "date", "time", "list", "yes_no", "any"]
ANSWERS = {"yes": True, "true": True, "no": False, "false": False}


def bare_ratio(value: Any) -> tuple[int, int] | None:
    """The numerator and denominator of a number of everyday size that has no currency and one reading, or else None."""
    if (kind := type(value)) is Fraction or (kind is int and abs(value) < 10**15):
        return value.as_integer_ratio()  # type: ignore[no-any-return]
    if isinstance(value, float):
        return Decimal(repr(value)).as_integer_ratio() if 1e-15 < abs(value) < 1e15 else None
    return Decimal(value).as_integer_ratio() if isinstance(value, str) and _PRICE.fullmatch(value) else None


def to_amount(value: Any) -> Amount:
    """Money, a number, or text that holds one. "20%" is a fifth. Raises BadValue."""
    if isinstance(value, Amount):
        return value
    if isinstance(value, Fraction):
        return Amount(value)
    if ratio := bare_ratio(value):
        return Amount(Fraction(*ratio))
    if isinstance(value, str) and value.rstrip().endswith("%") and (share := value.rstrip()[:-1]).strip():
        return Amount(fraction_of(parse_number(part_of(value, share))) / 100)
    number, currency = parse_amount(value)
    return Amount(fraction_of(number), currency, isinstance(value, dict))


def to_integer(value: Any) -> int:
    if (found := to_amount(value)).number.denominator != 1 or found.is_money:
        raise BadValue(f"{describe_value(value)} is not a whole number")
    return int(found.number)


def to_text(value: Any, region: Region = NO_REGION) -> str:
    """Only money is written the region's way. Joined numbers and dates may be a key, which no region must change."""
    if isinstance(value, str):
        found = value
    elif isinstance(value := result_as_json(value, region), str | float):
        found = exact_text(value)
    else:
        found = written(value, region if Money.from_json(value) else NO_REGION)
    check_length(len(found))
    return found


def to_date(value: Any) -> date:
    return parse_date(result_as_json(value))


def clock_in(value: Any) -> str:
    """The time of day that a date has with it, with any offset, or ""."""
    readings = date_readings(value.strip(), region_of(value)) if isinstance(value, str) else {}
    return next(iter(readings.values()), "")[11:].upper()


def to_time(value: Any, zone: tzinfo = UTC) -> datetime:
    """A date with a time, which is in `zone` unless it has an offset. A date alone is the start of its day."""
    if type(value := result_as_json(value)) is int and value in _UNIX_SECONDS:
        return datetime.fromtimestamp(value, UTC)
    try:
        moment = datetime.fromisoformat(f"{parse_date(value)} {clock_in(value) or '00:00'}")
    except ValueError:
        raise BadValue(f"{describe_value(value)} is not a time such as 2030-12-31 14:30") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def to_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise BadValue(f"{describe_value(value)} is not a list")
    return value


def to_boolean(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    if (answer := ANSWERS.get(to_text(value).strip().casefold())) is None:
        raise BadValue(f"{describe_value(value)} is not a yes or a no")
    return answer


def to_kind(value: Any, kind: ValueKind, region: Region) -> Any:
    match kind:
        case "number":
            return to_amount(value)
        case "whole":
            return to_integer(value)
        case "text":
            return to_text(value, region)
        case "date":
            return to_date(value)
        case "time":
            return to_time(value)
        case "list":
            return to_list(value)
        case "yes_no":
            return to_boolean(value)
    return value
