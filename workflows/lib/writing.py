"""Any value as people read it. Programs get `as_text` or the value itself."""

import re
from datetime import date
from decimal import Decimal
from typing import Any

from babel.dates import format_date

from workflows.lib.money import Money
from workflows.lib.region import Region
from workflows.lib.values import in_words

_ISO_DATE = re.compile(r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}")


def written(value: Any, region: Region) -> str:
    """0.00004, Yes, €130.00, a file's name, a list with an item on each line, and named values as "Name: value".

    Text stays as it is, but for a date in ISO form. A number's digits are not grouped, since it may be a year or an id.
    """
    if isinstance(value, list):
        return "\n".join(_on_one_line(item, region) for item in value)
    if _has_parts(value):
        return "\n".join(_named_parts(value, region))
    return _single(value, region)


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
            digits = digits.removesuffix(".0") if isinstance(value, float) else digits
            return digits.replace(".", region.decimal_mark or ".")
        case Money():
            return value.written(region)
        case date():
            return format_date(value, "medium", region.locale) if region.name else value.isoformat()
        case dict():
            return money.written(region) if (money := Money.from_json(value)) else str(value["name"])
    return _single(day, region) if region.name and (day := _date_or_none(str(value))) else str(value)


def _has_parts(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() != {"file", "name", "size"} and Money.from_json(value) is None


def _named_parts(value: dict[str, Any], region: Region) -> list[str]:
    return [f"{label_of(key)}: {_on_one_line(part, region, is_inner=True)}".rstrip() for key, part in value.items()]


def _on_one_line(value: Any, region: Region, is_inner: bool = False) -> str:
    # A comma could not be told from a decimal comma.
    between = "; " if region.decimal_mark == "," else ", "
    if isinstance(value, list):
        return between.join(_on_one_line(item, region, is_inner=True) for item in value)
    if _has_parts(value):
        parts = between.join(_named_parts(value, region))
        return f"({parts})" if is_inner and parts else parts
    return _single(value, region)


def _date_or_none(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if _ISO_DATE.fullmatch(text) else None
    except ValueError:
        return None
