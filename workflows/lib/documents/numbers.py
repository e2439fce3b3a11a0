"""Numbers as people write them: 1.234,50, 1,234.50, 1 234,50, €12, (12.00)."""

import re
from decimal import Decimal
from typing import Literal

from workflows.lib.documents.errors import Ambiguous, Unreadable
from workflows.lib.values import shorten

Mark = Literal[".", ","]
MARKS: tuple[Mark, ...] = (".", ",")
LONGEST = 60
# Named one by one, because any three letters would make a number of the id "INV 1001".
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD"
CURRENCY = re.compile(rf"(?:US|CA|AU|NZ|HK|[ACRS])?\$|[€£¥₹₩₽₺₪]|{_CODES}|kr\.?|zł|Kč")
_AMOUNT = re.compile(r"([+-]?) ?([0-9.,' ]*[0-9])(-?)")
# Only with every digit written: Excel saves a long id as 1.23457E+11, and the rest of it is gone.
_EXPONENT = re.compile(r"-?[0-9]([.,])([0-9]+)[eE]([+-][0-9]{1,2})")
_TYPOGRAPHY = str.maketrans("\u00a0\u202f\u2009’−–", "   '--")


def _shape(mark: str, other: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?P<gap>[{other}' ])\d{{3}}(?:(?P=gap)\d{{3}})*"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if other == "," else ""
    return re.compile(rf"(?P<whole>\d*|{thousands}{lakhs})(?:[{mark}](?P<fraction>\d+))?")


_SHAPES = {".": _shape(".", ","), ",": _shape(",", ".")}


def read_number(text: str, decimal_mark: Mark | None = None) -> Decimal:
    """`decimal_mark` settles what could be read both ways. What can be read in only one way is read so."""
    found = number_readings(text)
    if not found:
        raise Unreadable(f"“{shorten(text, 60)}” is not a number. Write it like 1234.50.")
    if decimal_mark in found:
        return Decimal(found[decimal_mark])
    if len(set(found.values())) > 1:
        raise Ambiguous(two_numbers(text), "decimal_mark", text)
    return Decimal(next(iter(found.values())))


def two_numbers(text: str) -> str:
    small, large = sorted(number_readings(text).values(), key=lambda one: "." not in one)
    return (
        f"“{text.strip()}” could be {large} or a decimal number, {small}. "
        "Say whether the decimal mark is a point or a comma."
    )


def number_readings(text: str) -> dict[Mark, str]:
    """The number in its plain form, under each decimal mark with which it is one."""
    if len(text) > LONGEST:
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
        for mark in MARKS
        if (parts := _SHAPES[mark].fullmatch(amount[2].strip()))
    }
