"""Dates, numbers and money as people write them.

2030-12-31, 31/12/2030, 12/31/30, 31. Dezember 2030, December 31st, 2030; 1.234,50, 1 234,50, €12, (12.00), 50,-.
"""

import re
from datetime import date
from decimal import Decimal

from workflows.lib.documents.calendar_words import is_weekday, month_named
from workflows.lib.documents.currency_signs import currencies_meant
from workflows.lib.documents.errors import AmbiguousValue, BadInput, UnclearCurrency
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION, Region
from workflows.lib.region import DateOrder as DateOrder
from workflows.lib.region import DecimalMark as DecimalMark
from workflows.lib.values import shorten

DATE_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")
MAX_DATE_LENGTH = 60
_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_TIME = re.compile(r"(?:,? +|T)(\d\d?):([0-5]\d)(:[0-5]\d(?:\.\d+)?)? ?([ap]m)?(Z|[+-]\d\d:?\d\d)?$", re.I | re.A)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.]) ?(\d\d?)\2 ?(\d\d?)\.?|(\d{4})([年년]) ?(\d\d?)[月월] ?(\d\d?)[日일]", re.A)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?([12]\d{3}|9999|\d\d)", re.A)
_WORD = r"[^\s\d,./-]{3,14}"
_DAY, _MONTH = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|er|\.?[º°]|\.)?", rf"(?P<month>{_WORD})\.?"
_WEEKDAY = rf"(?:(?P<weekday>{_WORD}(?:-feira)?)\.?,? (?:den |the |le )?)?"
_YEAR = r",?(?: de |[ /-])(?P<year>[0-9]{4}|[0-9]{2})(?:\.| ?[rгр]\.)?"
_IN_WORDS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_WEEKDAY}{_DAY}(?: de | of |[ /-]|(?<=\.)){_MONTH}{_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[ /-]{_DAY}{_YEAR}",
        rf"(?P<weekday>)(?P<year>[0-9]{{4}})\.? {_MONTH} {_DAY}",
    )
]


def read_date(text: str, settled_by: Region | DateOrder | None = None) -> date:
    """Parse a date. An order, or a region's, settles only what could be read both ways."""
    region, order = (settled_by, settled_by.date_order) if isinstance(settled_by, Region) else (NO_REGION, settled_by)
    found = {candidate: date.fromisoformat(day[:10]) for candidate, day in date_readings(text, region).items()}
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


def date_readings(text: str, region: Region = NO_REGION) -> dict[DateOrder, str]:
    """The date in its plain form, with its time if it has one, under each order in which it is a date.

    `region` only adds its language's names of months to those of the main European languages.
    """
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
        year, _, month, day = filter(None, found.groups())
        days = (_iso_date_or_empty(year, int(month), int(day)),) * 2
    elif found := next(filter(None, (pattern.fullmatch(text) for pattern in _IN_WORDS)), None):
        if found["weekday"] and not is_weekday(found["weekday"], region):
            return {}
        days = (_iso_date_or_empty(found["year"], month_named(found["month"], region), int(found["day"])),) * 2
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
_TYPOGRAPHY = str.maketrans("\u00a0\u202f\u2009’−–—", "   '---", "\u200e\u200f\u061c")
_NO_CENTS = re.compile(r"(?<=[0-9])([.,:])--?(?= ?\)?$)")  # 50,- is fifty, not minus fifty
_ONLY_CENTS = re.compile(r"-,[0-9]{2}")  # a half on a German price tag, and minus a half from a database
_CURRENCY_SIGN = re.compile(r"[^\s\d.,:'()+-]+(?:\.(?![0-9])|(?<=[^\W\d]{2})\.)?")


def _number_pattern(decimal_mark: str, group_mark: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?P<gap>[{group_mark}' ])\d{{3}}(?:(?P=gap)\d{{3}})*"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group_mark == "," else ""
    return re.compile(rf"(?P<whole>\d*|{thousands}{lakhs})(?:[{decimal_mark}](?P<fraction>\d+))?")


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def read_number(text: str, settled_by: Region | DecimalMark | None = None) -> Decimal:
    """Parse a number. A decimal mark, or a region's, settles only what could be read both ways."""
    decimal_mark = settled_by.decimal_mark if isinstance(settled_by, Region) else settled_by
    found = number_readings(text)
    if not found:
        raise BadInput(f"“{shorten(text, 60)}” is not a number. Write it like 1234.50.")
    if decimal_mark in found:
        return Decimal(found[decimal_mark])
    if len(set(found.values())) > 1:
        raise AmbiguousValue(ambiguous_number_text(text), "decimal_mark", text)
    return Decimal(next(iter(found.values())))


def read_money(text: str, region: Region, currency: str = "", decimal_mark: DecimalMark | None = None) -> Money:
    """Parse an amount. Raises BadInput, which may be an AmbiguousValue or an UnclearCurrency.

    `currency` is that of an amount which names none. It, and then the region, say which dollar or krone a sign means.
    `decimal_mark`, or else the region's, settles only what could be read both ways.
    """
    sign, figure = split_currency(text)
    meant = currencies_meant(sign, region, currency) if sign else (currency,) if currency else ()
    if (sign and not meant) or CURRENCY.search(figure) or not (readings := number_readings(figure)):
        example = f"1234{region.decimal_mark or '.'}50 {currency or region.currency or 'EUR'}"
        raise BadInput(f"“{shorten(text, 60)}” is not an amount of money. Write it like {example}.")
    if len(meant) != 1:
        doubt = f"could be in {', '.join(meant[:-1])} or {meant[-1]}" if meant else "names no currency"
        example = f"{figure} {meant[0] if meant else region.currency or 'EUR'}"
        raise UnclearCurrency(f"“{text.strip()}” {doubt}. Write it like {example}.")
    mark = decimal_mark or region.decimal_mark
    if mark not in readings and len(set(readings.values())) > 1:
        if Money(Decimal(0), meant[0]).places:
            raise AmbiguousValue(ambiguous_number_text(figure).replace(figure, text.strip(), 1), "decimal_mark", figure)
        mark = next(mark for mark, reading in readings.items() if "." not in reading)  # yen have no decimals
    return Money(read_number(figure, mark), meant[0])


def split_currency(text: str) -> tuple[str, str]:
    """What stands where an amount has its currency, such as "€" or "CHF", and the rest. Neither is checked."""
    plain = text.translate(_TYPOGRAPHY) if len(text) <= MAX_NUMBER_LENGTH else ""
    signs = list(_CURRENCY_SIGN.finditer(plain))
    if len(signs) == 2 and signs[0][0] in "$£¥" and signs[1][0].isupper():  # $12.00 CAD
        return signs[1][0], _CURRENCY_SIGN.sub("", plain).strip()
    if len(signs) != 1:
        return "", text.strip()
    before, after = plain[: signs[0].start()], plain[signs[0].end() :]
    is_inside = re.search("[0-9]", before) and re.search("[0-9]", after)
    return ("", text.strip()) if is_inside else (signs[0][0], (before + after).strip())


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
    if _ONLY_CENTS.fullmatch(bare):
        return {}
    if no_cents := _NO_CENTS.search(bare):
        readings = number_readings(bare[: no_cents.start()] + bare[no_cents.end() :])
        whole = {mark: reading for mark, reading in readings.items() if "." not in reading}
        return {mark: reading for mark, reading in whole.items() if mark == no_cents[1] or no_cents[1] not in whole}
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
