"""Arithmetic on numbers that may have a currency. Two currencies never meet."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

from workflows.lib.documents.currency_signs import currencies_in_use, currencies_meant, is_shared_sign
from workflows.lib.formulas.exact import MAX_DIGITS, FormulaError, as_json, format_fraction
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION, Region


@dataclass(frozen=True)
class Amount:
    """`currency` is an ISO code, a sign that several share, such as "$", or "" for a bare number.

    It is not `is_money` if it was only read from text, such as "£150". Its currency is checked all the same.
    """

    number: Fraction
    currency: str = ""
    is_money: bool = False

    def __str__(self) -> str:
        if self.currency in currencies_in_use():
            return str(self.as_money(NO_REGION))
        return f"{format_fraction(self.number)} {self.currency}".strip()

    def changed(self, change: Callable[[Fraction], Fraction]) -> "Amount":
        return replace(self, number=change(self.number))

    def as_money(self, region: Region) -> Money:
        """Exact, unless its decimals never end: then it has its currency's places. Raises FormulaError."""
        if len(meant := currencies_meant(self.currency, region)) != 1:
            raise FormulaError(f"“{self.currency}” could be {' or '.join(meant)}. Say which with MONEY.")
        ends = 10**MAX_DIGITS % self.number.denominator == 0
        places = None if ends else Money(Decimal(0), meant[0]).places
        return Money(Decimal(format_fraction(self.number, places)), meant[0])


class MixedCurrencies(FormulaError):
    def __init__(self, first: Amount, second: Amount) -> None:
        super().__init__(f"{first} and {second} are in different currencies, and Handrail does not convert them.")
        self.currencies = first.currency, second.currency


def in_common_currency(number: Fraction, amounts: Iterable[Amount]) -> Amount:
    """The number in the currency that all these have. A bare number fits any. Raises MixedCurrencies."""
    common, is_money = Amount(number), False
    for amount in amounts:
        is_money |= amount.is_money
        if amount.currency and amount.currency != common.currency:
            common = _more_exact(common, amount) if common.currency else amount
    return Amount(number, common.currency, is_money)


def _more_exact(first: Amount, second: Amount) -> Amount:
    """Of two amounts in one currency, that which names it best: beside CAD, "$" is a Canadian dollar."""
    named, other = (second, first) if is_shared_sign(first.currency) else (first, second)
    if currencies_meant(other.currency, NO_REGION, named.currency) != currencies_meant(named.currency, NO_REGION):
        raise MixedCurrencies(first, second)
    return named


def nonzero_divisor(number: Fraction) -> Fraction:
    if not number:
        raise FormulaError("It divides by zero.")
    return number


def add(left: Amount, right: Amount) -> Amount:
    return in_common_currency(left.number + right.number, (left, right))


def subtract(left: Amount, right: Amount) -> Amount:
    return in_common_currency(left.number - right.number, (left, right))


def multiply(left: Amount, right: Amount) -> Amount:
    if left.currency and right.currency:
        raise FormulaError("It multiplies money by money. Use AMOUNT to take the number out of one.")
    return in_common_currency(left.number * right.number, (left, right))


def divide(left: Amount, right: Amount) -> Amount:
    """Money divided by money is a bare number."""
    if right.is_money and not left.currency:
        raise FormulaError("It divides a number by money. Use AMOUNT to take the number out of the money.")
    quotient = in_common_currency(left.number / nonzero_divisor(right.number), (left, right))
    return Amount(quotient.number) if right.currency else quotient


def remainder(left: Amount, right: Amount) -> Amount:
    return in_common_currency(left.number % nonzero_divisor(right.number), (left, right))


def result_as_json(value: Any, region: Region = NO_REGION, places: int | None = None) -> Any:
    """A formula's result as a run's value. Raises FormulaError."""
    if isinstance(value, Amount):
        return value.as_money(region).as_json() if value.is_money else as_json(value.number, places)
    return as_json(value, places)
