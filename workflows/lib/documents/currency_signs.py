"""Which currency a sign, a code or a word beside an amount means."""

import unicodedata
from functools import cache

from babel.core import get_global

from workflows.lib.region import NO_REGION, Region

_DOLLARS = ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP", "UYU")
_KRONER = ("SEK", "NOK", "DKK", "ISK")
# Signs that several currencies use. Where nothing says which, it is the first, as in CLDR. But no krone comes first.
_SHARED = {
    **dict.fromkeys(("$", "dollar", "dollars"), _DOLLARS),
    **dict.fromkeys(("kr", "kroner", "kronor"), _KRONER),
    "¥": ("JPY", "CNY"),
    "£": ("GBP", "EGP", "GIP"),
}
# Usual, and not among CLDR's English signs.
_OTHERS = {
    "euro": "EUR", "euros": "EUR", "pound": "GBP", "pounds": "GBP", "yen": "JPY", "円": "JPY", "元": "CNY",
    "us$": "USD", "c$": "CAD", "au$": "AUD", "s$": "SGD", "zł": "PLN", "kč": "CZK", "ft": "HUF", "lei": "RON",
    "sfr": "CHF", "₽": "RUB", "₺": "TRY", "₴": "UAH", "฿": "THB",
}  # fmt: skip


def currencies_meant(sign: str, region: Region, expected: str = "") -> tuple[str, ...]:
    """The ISO codes that a sign may mean: one, several if nothing settles it, or none if it is no currency's.

    Of those that share a sign, it is `expected`, or else the region's.
    """
    key = _key(sign)
    if sign in currencies_in_use() or (sign.upper() in currencies_in_use() and sign.upper() in _usual_codes(region)):
        return (sign.upper(),)
    if sharing := _SHARED.get(key):
        local = _signs(region).get(key)
        if expected in sharing or region.currency in sharing:
            return (expected if expected in sharing else region.currency,)
        return (local,) if local else sharing if sharing is _KRONER else sharing[:1]
    found = _signs(region).get(key) or _signs(NO_REGION).get(key) or _OTHERS.get(key)
    return (found,) if found else ()


def is_shared_sign(sign: str) -> bool:
    """Whether several currencies use this sign, as they do "$"."""
    return _key(sign) in _SHARED


@cache
def currencies_in_use() -> frozenset[str]:
    """The ISO codes of all that is legal tender somewhere."""
    histories = get_global("territory_currencies").values()
    return frozenset(code for history in histories for code, _, end, is_tender in history if is_tender and not end)


def _usual_codes(region: Region) -> set[str]:
    """Codes that count in small letters too. Others would make money of "12 cup" and "3 all"."""
    return {"EUR", "GBP", "CHF", "JPY", "PLN", "CZK", *_DOLLARS[:6], *_KRONER, region.currency}


@cache
def _signs(region: Region) -> dict[str, str]:
    symbols = region.locale.currency_symbols
    signs = {_key(sign): code for code, sign in symbols.items() if code in currencies_in_use() and sign != code}
    return signs | ({_key(symbols[region.currency]): region.currency} if region.currency in symbols else {})


def _key(sign: str) -> str:
    return unicodedata.normalize("NFKC", sign).casefold().rstrip(".")
