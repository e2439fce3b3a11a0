"""A run's values as numbers and dates, for formulas and conditions. What could be read two ways is never guessed."""

import re
from datetime import date
from decimal import Decimal
from typing import Any

from workflows.lib.documents.dates import date_in_words, read_date
from workflows.lib.documents.errors import Ambiguous, Unreadable
from workflows.lib.documents.numbers import read_number
from workflows.lib.values import as_text, shorten

# How Handrail itself writes numbers, so its point is always a decimal point.
PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")


class BadValue(Exception):
    """Its text is a sentence without its full stop, and begins with the value."""


def number_in(value: Any) -> Decimal:
    text = as_text(value).strip()
    if PLAIN_NUMBER.fullmatch(text):
        return Decimal(text)
    try:
        return read_number(text)
    except Ambiguous:
        raise BadValue(f"{quoted(value)} could be {read_number(text, '.')} or {read_number(text, ',')}") from None
    except Unreadable:
        raise BadValue(f"{quoted(value)} is not a number such as 1234.50") from None


def date_in(value: Any) -> date:
    text = as_text(value).strip()
    try:
        return read_date(text)
    except Ambiguous:
        one, other = date_in_words(read_date(text, "dmy")), date_in_words(read_date(text, "mdy"))
        raise BadValue(f"{quoted(value)} could be {one} or {other}") from None
    except Unreadable:
        raise BadValue(f"{quoted(value)} is not a date such as 2030-12-31") from None


def quoted(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a group of values"
    return f"“{text}”" if (text := shorten(as_text(value), 60)) else "an empty value"
