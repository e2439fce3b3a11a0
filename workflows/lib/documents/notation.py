"""Dates and numbers as people write them.

2030-12-31, 31/12/2030, 12/31/30, 31.12.2030, 31 Dec 2030, December 31st, 2030; 1.234,50, 1 234,50, €12, (12.00).
"""

import re
from datetime import date
from decimal import Decimal

from workflows.lib.documents.errors import AmbiguousValue, BadInput
from workflows.lib.region import DateOrder as DateOrder
from workflows.lib.region import DecimalMark as DecimalMark
from workflows.lib.values import shorten

DATE_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")
MAX_DATE_LENGTH = 60
_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)}
_TIME = re.compile(r"(?:,? +|T)(\d\d?):([0-5]\d)(:[0-5]\d(?:\.\d+)?)? ?([ap]m)?(Z|[+-]\d\d:?\d\d)?$", re.I | re.A)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)", re.A)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?([12]\d{3}|9999|\d\d)", re.A)
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]{3,9})\.?", r"(?P<year>\d{4}|\d\d)"
_IN_WORDS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{first}[ /-]{second},?[ /-]{_YEAR}", re.I | re.A)
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]


def read_date(text: str, order: DateOrder | None = None) -> date:
    """Parse a date. `order` settles only what could be read both ways."""
    found = {candidate: date.fromisoformat(reading[:10]) for candidate, reading in date_readings(text).items()}
    if not found:
        raise BadInput(f"“{shorten(text, 60)}” is not a date. Write it like 2030-12-31.")
    if order in found:
        return found[order]
    if len(set(found.values())) > 1:
        raise AmbiguousValue(ambiguous_date_text(text), "date_order", text)
    return next(iter(found.values()))


def ambiguous_date_text(text: str) -> str:
    day_first, month_first = (date_in_words(read_date(text, order)) for order in DATE_ORDERS)
    return f"“{text.strip()}” could be {day_first} or {month_first}. Say whether the day or the month comes first."


def date_in_words(day: date) -> str:
    return f"{day.day} {_MONTH_NAMES[day.month - 1].capitalize()} {day.year}"


def date_readings(text: str) -> dict[DateOrder, str]:
    """The date in its plain form, with its time if it has one, under each order in which it is a date."""
    if len(text) > MAX_DATE_LENGTH:
        return {}
    text, time = " ".join(text.split()), ""
    if clock := _TIME.search(text):
        hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "pm") if clock[4] else int(clock[1])
        if hour > 23:
            return {}
        text, time = text[: clock.start()], f" {hour:02}:{clock[2]}{clock[3] or ''}{clock[5] or ''}"
    if found := _YEAR_LAST.fullmatch(text):
        first, second = int(found[1]), int(found[3])
        days = _iso_date_or_empty(found[4], second, first), _iso_date_or_empty(found[4], first, second)
    elif found := _YEAR_FIRST.fullmatch(text):
        days = (_iso_date_or_empty(found[1], int(found[3]), int(found[4])),) * 2
    elif found := _IN_WORDS[0].fullmatch(text) or _IN_WORDS[1].fullmatch(text):
        days = (_iso_date_or_empty(found["year"], _MONTHS.get(found["month"].lower(), 0), int(found["day"])),) * 2
    else:
        return {}
    return {order: day + time for order, day in zip(DATE_ORDERS, days, strict=True) if day}


def _iso_date_or_empty(year: str, month: int, day: int) -> str:
    """The date as YYYY-MM-DD, or "" if there is none. As in POSIX, the year 69 is 1969, and 68 is 2068."""
    century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000
    try:
        return date(century + int(year), month, day).isoformat()
    except ValueError:
        return ""


DECIMAL_MARKS: tuple[DecimalMark, ...] = (".", ",")
MAX_NUMBER_LENGTH = 60
# Named one by one, because any three letters would make a number of the id "INV 1001".
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD"
CURRENCY = re.compile(rf"(?:US|CA|AU|NZ|HK|[ACRS])?\$|[€£¥₹₩₽₺₪]|{_CODES}|kr\.?|zł|Kč")
_AMOUNT = re.compile(r"([+-]?) ?([0-9.,' ]*[0-9])(-?)")
# Only with every digit written: Excel saves a long id as 1.23457E+11, and the rest of it is gone.
_EXPONENT = re.compile(r"-?[0-9]([.,])([0-9]+)[eE]([+-][0-9]{1,2})")
_TYPOGRAPHY = str.maketrans("\u00a0\u202f\u2009’−–", "   '--")


def _number_pattern(decimal_mark: str, group_mark: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?P<gap>[{group_mark}' ])\d{{3}}(?:(?P=gap)\d{{3}})*"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group_mark == "," else ""
    return re.compile(rf"(?P<whole>\d*|{thousands}{lakhs})(?:[{decimal_mark}](?P<fraction>\d+))?")


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def read_number(text: str, decimal_mark: DecimalMark | None = None) -> Decimal:
    """Parse a number. `decimal_mark` settles only what could be read both ways."""
    found = number_readings(text)
    if not found:
        raise BadInput(f"“{shorten(text, 60)}” is not a number. Write it like 1234.50.")
    if decimal_mark in found:
        return Decimal(found[decimal_mark])
    if len(set(found.values())) > 1:
        raise AmbiguousValue(ambiguous_number_text(text), "decimal_mark", text)
    return Decimal(next(iter(found.values())))


def ambiguous_number_text(text: str) -> str:
    small, large = sorted(number_readings(text).values(), key=lambda reading: "." not in reading)
    return (
        f"“{text.strip()}” could be {large} or a decimal number, {small}. "
        "Say whether the decimal mark is a point or a comma."
    )


def number_readings(text: str) -> dict[DecimalMark, str]:
    """The number in its plain form, under each decimal mark with which it is one."""
    if len(text) > MAX_NUMBER_LENGTH:
        return {}
    if (power := _EXPONENT.fullmatch(text.strip())) and int(power[3]) <= len(power[2]):
        return {"." if power[1] == "." else ",": f"{Decimal(power[0].replace(',', '.')):f}"}
    bare = CURRENCY.sub("", text.translate(_TYPOGRAPHY), count=1).strip()
    if in_brackets := bare.startswith("(") and bare.endswith(")"):
        bare = bare[1:-1].strip()
    amount = _AMOUNT.fullmatch(bare)
    if not amount or in_brackets + bool(amount[1]) + bool(amount[3]) > 1:
        return {}
    sign = "-" if in_brackets or "-" in bare else ""
    return {
        mark: sign + (re.sub(r"\D", "", parts["whole"]) or "0") + (f".{parts['fraction']}" if parts["fraction"] else "")
        for mark in DECIMAL_MARKS
        if (parts := _PATTERNS[mark].fullmatch(amount[2].strip()))
    }
