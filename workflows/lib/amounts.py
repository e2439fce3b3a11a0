"""What a call's argument may be worth, for holding it against a limit. Nothing is guessed: every reading is kept."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from workflows.lib.documents.currency_signs import currencies_in_use, currencies_meant
from workflows.lib.documents.notation import number_readings, split_currency
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION
from workflows.lib.values import key_of

_PLAIN = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?", re.ASCII)
_CURRENCY_KEYS = ("currency", "currency_code", "currencycode")
MAX_LENGTH = 100


@dataclass(frozen=True)
class Amount:
    """The first of `readings` is the English one. `currency` is an ISO code, "kr" for any krone, or "" for none."""

    readings: tuple[Decimal, ...]
    currency: str = ""


def amount_of(value: Any, beside: Any = None) -> Amount | None:
    """A number, money, or text that is one amount. None for anything else, and for two currencies at odds.

    `beside` is the object that holds the value, which may name its currency.
    """
    if Money.from_json(value):
        value, beside = value["amount"], value
    currency = currency_named_in(beside)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Amount((Decimal(str(value)),), currency)
    if not isinstance(value, str) or len(value) > MAX_LENGTH:
        return None
    sign, figure = split_currency(value)
    meant = currencies_meant(sign, NO_REGION, currency) if sign else (currency,)
    if not meant or not _PLAIN.fullmatch(figure) or (currency and meant != (currency,)):
        return None
    readings = [Decimal(figure.replace(",", "")), *map(Decimal, number_readings(figure).values())]
    if "." in figure and currency and Money(readings[0], currency).places == 3:
        del readings[1:]  # 1.500 is how dinars are always written
    return Amount(tuple(dict.fromkeys(readings)), meant[0] if len(meant) == 1 else "kr")


def are_in_other_currencies(first: str, second: str) -> bool:
    """Whether both name a currency, and not the same one."""
    return bool(first and second) and first != second


def currency_named_in(holder: Any) -> str:
    named = holder.items() if isinstance(holder, Mapping) else ()
    codes = (value.strip().upper() for key, value in named if isinstance(value, str) and key_of(key) in _CURRENCY_KEYS)
    return next((code for code in codes if code in currencies_in_use()), "")
