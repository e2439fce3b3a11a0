"""What formulas do with dates and times."""

import calendar
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from workflows.lib.formulas.amounts import Amount
from workflows.lib.formulas.coercion import describe_value, to_time
from workflows.lib.formulas.exact import FormulaError
from workflows.lib.timezones import time_zones

_MICROSECONDS_AN_HOUR = 3_600_000_000


@lru_cache(maxsize=64)
def _zones_named(place: str) -> tuple[ZoneInfo, ...]:
    """The zones that have this name in full, or this city."""
    wanted = place.strip().replace(" ", "_").casefold()
    named = (zone for zone in time_zones() if wanted in (zone.casefold(), zone.casefold().rpartition("/")[2]))
    return tuple(map(ZoneInfo, named))


def today(now: datetime, place: str = "UTC") -> date:
    """Today's date in a zone. An unknown or ambiguous one raises FormulaError."""
    if len(days := {now.astimezone(zone).date() for zone in _zones_named(place)}) != 1:
        raise FormulaError(f'{describe_value(place)} is not a time zone. Write it like TODAY("Europe/London").')
    return days.pop()


def time_in_zone(value: Any, place: str = "UTC") -> datetime:
    """The time on a zone's clocks. A value with no offset of its own is taken to be from those clocks."""
    if len(readings := {to_time(value, zone).astimezone(zone).isoformat() for zone in _zones_named(place)}) != 1:
        raise FormulaError(f'{describe_value(place)} is not a time zone. Write it like "Europe/London".')
    return datetime.fromisoformat(readings.pop())


def add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    if not date.min.year <= year <= date.max.year:
        raise OverflowError
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def add_hours(moment: datetime, hours: Amount) -> datetime:
    return moment.astimezone(UTC) + timedelta(microseconds=round(hours.number * _MICROSECONDS_AN_HOUR))


def hours_between(start: datetime, end: datetime) -> Fraction:
    return Fraction((end - start) // timedelta(microseconds=1), _MICROSECONDS_AN_HOUR)
