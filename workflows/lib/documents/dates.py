"""Dates as people write them: 2030-12-31, 31/12/2030, 12/31/30, 31.12.2030, 31 Dec 2030, December 31st, 2030."""

import re
from datetime import date
from typing import Literal

from workflows.lib.documents.errors import Ambiguous, Unreadable
from workflows.lib.values import shorten

Order = Literal["dmy", "mdy"]
ORDERS: tuple[Order, ...] = ("dmy", "mdy")
LONGEST = 60
_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTHS = {name[:length]: number for number, name in enumerate(_NAMES, 1) for length in (3, 4, 9)}
_TIME = re.compile(r"(?:,? +|T)(\d\d?):([0-5]\d)(:[0-5]\d(?:\.\d+)?)? ?([ap]m)?(Z|[+-]\d\d:?\d\d)?$", re.I | re.A)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)", re.A)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?([12]\d{3}|9999|\d\d)", re.A)
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]{3,9})\.?", r"(?P<year>\d{4}|\d\d)"
_IN_WORDS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{one}[ /-]{other},?[ /-]{_YEAR}", re.I | re.A)
    for one, other in ((_DAY, _MONTH), (_MONTH, _DAY))
]


def read_date(text: str, order: Order | None = None) -> date:
    """`order` settles what could be read both ways. What can be read in only one way is read so."""
    found = {one: date.fromisoformat(reading[:10]) for one, reading in date_readings(text).items()}
    if not found:
        raise Unreadable(f"“{shorten(text, 60)}” is not a date. Write it like 2030-12-31.")
    if order in found:
        return found[order]
    if len(set(found.values())) > 1:
        raise Ambiguous(two_dates(text), "date_order", text)
    return next(iter(found.values()))


def two_dates(text: str) -> str:
    one, other = (date_in_words(read_date(text, order)) for order in ORDERS)
    return f"“{text.strip()}” could be {one} or {other}. Say whether the day or the month comes first."


def date_in_words(day: date) -> str:
    return f"{day.day} {_NAMES[day.month - 1].capitalize()} {day.year}"


def date_readings(text: str) -> dict[Order, str]:
    """The date in its plain form, with its time if it has one, under each order in which it is a date."""
    if len(text) > LONGEST:
        return {}
    text, time = " ".join(text.split()), ""
    if clock := _TIME.search(text):
        hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "pm") if clock[4] else int(clock[1])
        if hour > 23:
            return {}
        text, time = text[: clock.start()], f" {hour:02}:{clock[2]}{clock[3] or ''}{clock[5] or ''}"
    if found := _YEAR_LAST.fullmatch(text):
        first, second = int(found[1]), int(found[3])
        days = _day(found[4], second, first), _day(found[4], first, second)
    elif found := _YEAR_FIRST.fullmatch(text):
        days = (_day(found[1], int(found[3]), int(found[4])),) * 2
    elif found := _IN_WORDS[0].fullmatch(text) or _IN_WORDS[1].fullmatch(text):
        days = (_day(found["year"], _MONTHS.get(found["month"].lower(), 0), int(found["day"])),) * 2
    else:
        return {}
    return {order: day + time for order, day in zip(ORDERS, days, strict=True) if day}


def _day(year: str, month: int, day: int) -> str:
    # Two digits are read as POSIX reads them: 69 is 1969, and 68 is 2068.
    century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000
    try:
        return date(century + int(year), month, day).isoformat()
    except ValueError:
        return ""
