"""Money: exact digits and a currency. In a run it travels as {"amount": "130.00", "currency": "EUR"}."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

from babel.numbers import format_currency, get_currency_precision, list_currencies

from workflows.lib.region import Region

_PLAIN = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")
_currencies = cache(list_currencies)  # Babel builds the set anew each time


@dataclass(frozen=True)
class Money:
    """`currency` is an ISO 4217 code."""

    amount: Decimal
    currency: str

    @classmethod
    def from_json(cls, value: Any) -> "Money | None":
        """The money that a run's value is, or None. An amount that is a JSON number may be in cents, so is none."""
        match value:
            case {"amount": str(amount), "currency": str(currency)} if len(value) == 2:
                return (
                    cls(Decimal(amount), currency) if _PLAIN.fullmatch(amount) and currency in _currencies() else None
                )
        return None

    def __str__(self) -> str:
        return f"{self.digits} {self.currency}"

    def as_json(self) -> dict[str, str]:
        return {"amount": self.digits, "currency": self.currency}

    @property
    def places(self) -> int:
        """The decimal places of its currency: 2 for euros, 0 for yen."""
        return get_currency_precision(self.currency)

    @property
    def digits(self) -> str:
        """The amount with a point, and with its currency's places or as many more as it needs. It is never rounded."""
        whole, _, fraction = f"{self.amount:f}".partition(".")
        return f"{whole}.{fraction.rstrip('0').ljust(self.places, '0')}".removesuffix(".")

    def written(self, region: Region) -> str:
        """As a reader in the region expects it, such as €130.00 or 130,00 €."""
        return format_currency(self.amount, self.currency, locale=region.locale, decimal_quantization=False)
