"""Which arguments are IDs, addresses or amounts, and whether each has a source. Names are understood in English."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from monitor.rules.grounds.known import Known
from workflows.lib.grounds.figures import FIGURE, readings
from workflows.lib.grounds.leaves import Path, leaves, name_words
from workflows.lib.grounds.names import EMAIL, HOST, PHONE, phone_of, plain, tokens_in
from workflows.lib.values import Json, in_words, shorten

MOST_VALUES, LONGEST = 500, 2000


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FREE_TEXT = _words(
    "answer body comment comments content description details explanation label message name note notes question "
    "reason subject summary text thought title"
)
# What the agent is meant to make up, or to choose from its tool's description.
_MADE_UP = _words("color colour currency encoding filename format idempotency locale nonce password timezone type unit")
_TIMES = _words("at date day deadline dob due duration end month period quarter start time timestamp week when year")
_AMOUNTS = _words("amount balance cents charge cost credit discount fee payment price refund salary sum tip total")
_IDS = _words("id ids identifier iban ref reference sku uuid")
_NUMBERED = _words("account booking card code customer invoice no number order reservation ticket user")
_PHONES = _words("fax mobile msisdn phone tel telephone")
_POSTAL = _words("address address1 address2 city line1 line2 postal postcode street zip zipcode")
_STREET_WORDS = _words(
    "apartment apt ave avenue blvd boulevard court drive east floor highway hwy lane north parkway pkwy place road "
    "room south square ste street suite the unit west"
)
_DATE = re.compile(
    r"\d{4}-(?:\d\d|[WQ]\d\d?)(?:-\d\d)?(?:[T ][\d:.]+ ?(?:Z|[+-][\d:]+|[A-Z]{2,4})?)?|\d{1,4}([-/.])\d\d?\1\d{1,4}"
    r"|\d\d?(?::\d\d){1,2} ?(?:[ap]m)?|\d\d?-[a-z]{3}-\d{2,4}",
    re.IGNORECASE,
)
_URL = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE)
_LIKE_AN_ID = re.compile(r"#[\w-]+|(?=[\w-]*\d\d)[A-Za-z][\w-]{2,}|(?=[\w-]*[A-Za-z]\d)\d[\w-]{4,}|\d{6,}")
_MONEY = re.compile(r"[$€£¥₹] ?[\d.,]+")


@dataclass(frozen=True)
class Invented:
    what: str
    argument: str
    value: str


def invented_in(arguments: Json, known: Known) -> Iterator[Invented]:
    amounts: list[int] = []
    given = list(islice(leaves(arguments), MOST_VALUES))
    for path, value in given:
        if value is None or isinstance(value, bool) or not path:
            continue
        text = plain(str(value).removesuffix(".0")[:LONGEST]).strip()
        for what, one in _unknown(text, _name_of(path, given), known, amounts):
            yield Invented(what, shorten(in_words(path[-1]), 40), shorten(one, 80))


def _name_of(path: Path, given: list[tuple[Path, object]]) -> Path:
    """A bare "value" is named by what holds it, or by a "field" beside it."""
    words = name_words(path[-1])
    if words[-1:] != ("value",):
        return words
    field = next((one for other, one in given if other == (*path[:-1], "field") and isinstance(one, str)), "")
    return name_words(field or "".join(path[-2:-1])) or words


def _unknown(text: str, name: Path, known: Known, amounts: list[int]) -> Iterator[tuple[str, str]]:
    last, lower = name[-1] if name else "", text.casefold()
    if not text or last in _FREE_TEXT or _DATE.fullmatch(text) or (last not in _IDS and _MADE_UP.intersection(name)):
        return
    if "idempotency" in name:
        return
    if _URL.fullmatch(text):
        if not _has_link(lower, known):
            yield "link", text
    elif "@" in text and (emails := EMAIL.findall(lower)):
        if len(text.split()) <= 4 * len(emails):
            yield from (("email address", one) for one in emails if one not in known.names)
    elif _PHONES.intersection(name) or text.startswith("+"):
        if PHONE.fullmatch(text) and phone_of(text) not in known.names:
            yield "phone number", text
    elif last in _IDS:
        yield from _unknown_ids(text, known)
    elif last in _POSTAL or (_POSTAL.intersection(name) and (last == "code" or last.isdigit())):
        if not _has_address(text, known):
            yield "address", text
    elif last in _TIMES:
        return
    elif (_AMOUNTS.intersection(name) or _MONEY.fullmatch(text)) and (ways := _amount(text)):
        ways += [one // 100 for one in ways if "cents" in name]
        if backed := [one for one in ways if known.numbers.backs(one, amounts)]:
            amounts += backed[:1]
        elif last in _AMOUNTS or ways[0] > 1000 or ways[0] % 100:  # total_bags is a count
            yield "amount", text
    elif (
        _LIKE_AN_ID.fullmatch(text)
        or (last in _NUMBERED and re.search(r"\d", text) and len(text.split()) <= 2)
        or ("," in text and all(_LIKE_AN_ID.fullmatch(one.strip()) for one in text.split(",")))
    ):
        yield from _unknown_ids(text, known)


def _amount(text: str) -> list[int]:
    found = FIGURE.search(text)
    return readings(found) if found and len(text) - len(found[0]) <= 8 else []


def _unknown_ids(text: str, known: Known) -> Iterator[tuple[str, str]]:
    for one in re.split("[,;]", text):
        tokens = tokens_in(one)
        # "order-A17" may be written for "order A17", and "12-34" for "12 34".
        ways = (
            ["".join(tokens)],
            tokens,
            tokens_in(one.replace("-", " ", 1)) if re.match(r"[a-z]{4,}-", one) else tokens,
        )
        if tokens and not any(known.names.issuperset(way) for way in ways):
            yield "ID", one.strip()


def _has_link(link: str, known: Known) -> bool:
    """A link may be put together from a known site and known parts."""
    address = link.partition("://")[2] or link
    host = HOST.match(address)
    is_known_site = host is None or f"host:{host[1]}" in known.names
    return is_known_site and known.names.issuperset(tokens_in(address[host.end() if host else 0 :]))


def _has_address(text: str, known: Known) -> bool:
    """Its numbers and its street. What follows the street is often shortened or filled in, such as a state."""
    street = [one for one in tokens_in(text.split(",")[0]) if len(one) > 2 and one not in _STREET_WORDS]
    numbers = [one for one in tokens_in(text) if not one.isalpha()]
    return known.names.issuperset([*street, *numbers]) or "".join(tokens_in(text)) in known.names
