"""Money as a service counts it: 130.00, or 13000 cents."""

from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Literal

from babel.numbers import get_currency_name

from workflows.lib.documents.currency_signs import currencies_in_use
from workflows.lib.documents.errors import BadInput
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION

# `cents` is the currency's smallest unit, so 500 yen is 500. Some services count even yen in `hundredths`.
Units = Literal["decimal", "cents", "hundredths"]


def minor_places(currency: str) -> int | None:
    """The decimal places that ISO 4217 gives a currency, or None if it is none.

    Services go by these. `Money.places` are those that people write, and are fewer for the rupiah and some others.
    """
    from iso4217 import Currency

    try:
        places: int | None = Currency(currency).exponent
    except ValueError:
        return None
    return places


@cache
def currency_choices() -> list[tuple[str, str]]:
    """The code and a label of each currency that a service can be sent."""
    codes = sorted(code for code in currencies_in_use() if minor_places(code) is not None)
    return [(code, f"{code}: {get_currency_name(code, locale=NO_REGION.locale)}") for code in codes]


def to_units(money: Money, units: Units) -> Decimal:
    """The exact figure that the service is sent. Raises BadInput for a fraction of a cent, which is never rounded."""
    places = minor_places(money.currency)
    if places is None:
        raise BadInput(f"{money.currency} is not a currency in use.")
    allowed = min(places, 2) if units == "hundredths" else places
    if (Fraction(money.amount) * 10**allowed).denominator != 1:
        rule = f"at most {allowed} decimals" if allowed else "no decimals"
        raise BadInput(f"{money.written(NO_REGION)} cannot be sent: it may have {rule}, and is never rounded.")
    if units == "decimal":
        return Decimal(f"{money.amount:.{places}f}")
    return Decimal(int(Fraction(money.amount) * 10 ** _shift(money.currency, units)))


def from_units(figure: Decimal, currency: str, units: Units) -> Money:
    return Money(Decimal(f"{figure:f}E-{_shift(currency, units)}"), currency)


def _shift(currency: str, units: Units) -> int:
    return {"decimal": 0, "cents": minor_places(currency) or 0, "hundredths": 2}[units]
