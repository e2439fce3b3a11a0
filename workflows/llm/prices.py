"""What a request to a model costs: at the price that an admin gave, or else at the provider's public one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

import genai_prices
from genai_prices.types import PriceCalculation, TieredPrices

from workflows.models import plain_sql

CHARACTERS_PER_TOKEN = 4
MAX_TOKENS = 10**9  # in one request, whatever its server claims
_ADMIN_PRICES_SQL = "SELECT name, sent, written, cached FROM workflows_modelprice WHERE name = %s OR NOT is_in_dollars"


@dataclass(frozen=True)
class Usage:
    """`tokens_in` include those read from and written to the provider's cache; `tokens_out` include reasoning."""

    tokens_in: int = 0
    tokens_out: int = 0
    cache_read: int = 0
    cache_written: int = 0

    def __bool__(self) -> bool:
        return bool(self.tokens_in or self.tokens_out)

    @classmethod
    def claimed(cls, *counts: object) -> "Usage":
        """Usage from a server's counts, in the order of the fields. What cannot be true is brought within bounds."""
        tokens_in, tokens_out, read, written = (min(max(n, 0), MAX_TOKENS) if type(n) is int else 0 for n in counts)
        read = min(read, tokens_in)
        return cls(tokens_in, tokens_out, read, min(written, tokens_in - read))


@dataclass(frozen=True)
class Price:
    """The cost of a million tokens sent to the model, written by it, and read from the provider's cache."""

    sent: Decimal
    written: Decimal
    cached: Decimal | None = None

    def cost_of(self, usage: Usage) -> Decimal:
        discount = 0 if self.cached is None else (self.sent - self.cached) * usage.cache_read
        return (self.sent * usage.tokens_in - discount + self.written * usage.tokens_out).scaleb(-6).normalize()


@dataclass(frozen=True, kw_only=True)
class PublicPrice(Price):
    """In US dollars. Its figures are the base rates; `cost_of` also knows those for long requests and cache writes."""

    provider: str
    model: str
    listed_as: str

    def cost_of(self, usage: Usage) -> Decimal:
        return _calculate_public_cost(self.provider, self.model, usage).total_price.normalize()


def price_in_force(label: str, public: PublicPrice | None) -> Price | None:
    """An admin's price, else the public one, or None if another price is not in dollars, since costs are added up."""
    return choose_price(plain_sql.fetch_rows(_ADMIN_PRICES_SQL, label), label, public)


def choose_price(rows: Sequence[Sequence[Any]], label: str, public: PublicPrice | None) -> Price | None:
    """As `price_in_force`, from the name and figures of the admins' prices that have this label or another currency."""
    for name, *figures in rows:
        if name == label:
            # SQLite gives floats, which hold all of a price's 12 digits.
            sent, written, *cached = (Decimal(f"{figure:.6f}") for figure in figures if figure is not None)
            return Price(sent, written, *cached)
    return None if rows else public


@lru_cache(maxsize=64)
def public_price(provider: str, model: str) -> PublicPrice | None:
    """The model's price in the list that ships with `genai-prices`. Nothing is fetched."""
    try:
        listed = _calculate_public_cost(provider, model, Usage(1, 1))
    except LookupError:
        return None
    rates = (getattr(listed.model_price, name, None) for name in ("input_mtok", "output_mtok", "cache_read_mtok"))
    sent, written, cached = (rate.base if isinstance(rate, TieredPrices) else rate for rate in rates)
    if sent is None or written is None:
        return None
    return PublicPrice(sent, written, cached, provider=provider, model=model, listed_as=listed.model.id)


def estimated_tokens(text: str) -> int:
    """Estimate a text's tokens from its bytes, since a letter outside English takes more of both."""
    return math.ceil(len(text.encode(errors="replace")) / CHARACTERS_PER_TOKEN)


class Charge(NamedTuple):
    """What one request came to. The engine journals it as a `Charged` event, which has these fields in this order."""

    model: str
    tokens: int
    cost: str | None
    estimated: bool


class Billed:
    """A model's reply, or its error, that has to be paid for."""

    charge: Charge | None = None


def charge_for(label: str, price: Price | None, usage: Usage, *, estimated: bool = False) -> Charge:
    return Charge(label, usage.tokens_in + usage.tokens_out, f"{price.cost_of(usage):f}" if price else None, estimated)


def _calculate_public_cost(provider: str, model: str, usage: Usage) -> PriceCalculation:
    counts = genai_prices.Usage(
        input_tokens=usage.tokens_in,
        output_tokens=usage.tokens_out,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_written,
    )
    return genai_prices.calc_price(counts, model, provider_id=provider)
