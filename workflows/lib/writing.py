"""Any value as people read it. Programs get `exact_text` or the value itself."""

import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any

from babel.dates import format_date

from workflows.lib.money import Money
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import as_text, in_words, is_file_value

_ISO_DATE = re.compile(r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}")
_LIKE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")


def written(value: Any, region: Region) -> str:
    """0.00004, Yes, €130.00, a file's name, a list with an item on each line, and named values as "Name: value".

    Text stays as it is, but for a date in ISO form. A number's digits are not grouped, since it may be a year or an id.
    """
    if isinstance(value, list):
        return "\n".join(_on_one_line(item, region) for item in value)
    if is_record(value):
        return "\n".join(_named_parts(value, region))
    return _single(value, region)


def written_for_model(value: Any, region: Region) -> str:
    """As `written`, but a model does not know the region, so never gets what it could read in two ways.

    Named values stay JSON, in which no value's text can pass for another name.
    """
    if is_record(value) or (isinstance(value, list) and not all(map(_is_one_line, value))):
        return as_text(value)
    if isinstance(value, list):
        return "\n".join(written_for_model(item, region) for item in value)
    if isinstance(value, str):
        return format_date(day, "long", region.locale) if region.name and (day := _date_or_none(value)) else value
    text = _single(value, region)
    return _single(value, NO_REGION) if _LIKE_THOUSANDS.fullmatch(text) else text


def exact_text(value: Any) -> str:
    """A value inside a text for a program: 0.00004, true, 130.00 EUR, and a list or named values as JSON."""
    if money := Money.from_json(value):
        return str(money)
    return f"{Decimal(repr(value)):f}" if isinstance(value, float) else as_text(value)


def depends_on_region(value: Any) -> bool:
    """Whether it is a single value that regions write differently: a decimal, money or a date."""
    if isinstance(value, str):
        return _date_or_none(value) is not None
    return isinstance(value, float | Decimal) or Money.from_json(value) is not None


def with_values_written(value: Any, region: Callable[[], Region]) -> Any:
    """A copy in which each decimal, amount and date is text for people. `region` is called only if there is one."""
    region_once = cache(region)

    def copy(part: Any) -> Any:
        if depends_on_region(part):
            return written(part, region_once())
        if isinstance(part, dict):
            return {key: copy(inner) for key, inner in part.items()}
        return [copy(item) for item in part] if isinstance(part, list) else part

    return copy(value)


def label_of(key: str) -> str:
    """A key as a heading: order_number is "Order number"."""
    words = in_words(key) or "(no name)"
    return words[0].upper() + words[1:]


def _single(value: Any, region: Region) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "Yes" if value else "No"
        case int():
            return str(value)
        case float() | Decimal():
            digits = f"{Decimal(str(value)):f}"
            digits = digits.removesuffix(".0") if type(value) is float else digits
            return digits.replace(".", region.decimal_mark or ".")
        case Money():
            return value.written(region)
        case date():
            return format_date(value, "medium", region.locale) if region.name else value.isoformat()
        case dict():
            return money.written(region) if (money := Money.from_json(value)) else str(value["name"])
    return _single(day, region) if region.name and (day := _date_or_none(str(value))) else str(value)


def is_record(value: Any) -> bool:
    """Whether it is a row of named values, and not one amount of money or one file."""
    return isinstance(value, dict) and not is_file_value(value) and Money.from_json(value) is None


def _is_one_line(value: Any) -> bool:
    return not (isinstance(value, list) or is_record(value) or (isinstance(value, str) and "\n" in value))


def _named_parts(value: dict[str, Any], region: Region) -> list[str]:
    return [f"{label_of(key)}: {_on_one_line(part, region, is_inner=True)}".rstrip() for key, part in value.items()]


def _on_one_line(value: Any, region: Region, is_inner: bool = False) -> str:
    # A comma could not be told from a decimal comma.
    between = "; " if region.decimal_mark == "," else ", "
    if isinstance(value, list):
        return between.join(_on_one_line(item, region, is_inner=True) for item in value)
    if is_record(value):
        parts = between.join(_named_parts(value, region))
        return f"({parts})" if is_inner and parts else parts
    return _single(value, region)


def _date_or_none(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if _ISO_DATE.fullmatch(text) else None
    except ValueError:
        return None
