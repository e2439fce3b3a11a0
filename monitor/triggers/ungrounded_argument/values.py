"""Which arguments are IDs, addresses or amounts, and whether each has a source. Names are understood in English."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from monitor.rules.grounds.known_facts import KnownFacts
from workflows.lib.grounding.figures import FIGURE, possible_values
from workflows.lib.grounding.leaves import KeyPath, leaves, name_words
from workflows.lib.grounding.names import EMAIL, HOST, PHONE, normalize_unicode, phone_key, tokens_in
from workflows.lib.values import Json, in_words, shorten

MAX_VALUES, MAX_VALUE_LENGTH = 500, 2000


def _set_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FREE_TEXT = _set_of(
    "answer body comment comments content description details explanation label message name note notes question "
    "reason subject summary text thought title"
)
# What the agent is meant to make up, or to choose from its tool's description.
_MADE_UP = _set_of(
    "color colour currency encoding filename format idempotency locale nonce password timezone type unit"
)
_TIMES = _set_of("at date day deadline dob due duration end month period quarter start time timestamp week when year")
_AMOUNTS = _set_of("amount balance cents charge cost credit discount fee payment price refund salary sum tip total")
_IDS = _set_of("id ids identifier iban ref reference sku uuid")
_NUMBERED = _set_of("account booking card code customer invoice no number order reservation ticket user")
_PHONES = _set_of("fax mobile msisdn phone tel telephone")
_POSTAL = _set_of("address address1 address2 city line1 line2 postal postcode street zip zipcode")
_STREET_WORDS = _set_of(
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
class UngroundedValue:
    what: str
    argument: str
    value: str


def find_ungrounded_values(arguments: Json, known: KnownFacts) -> Iterator[UngroundedValue]:
    amounts: list[int] = []
    given = list(islice(leaves(arguments), MAX_VALUES))
    for path, value in given:
        if value is None or isinstance(value, bool) or not path:
            continue
        text = normalize_unicode(str(value).removesuffix(".0")[:MAX_VALUE_LENGTH]).strip()
        for what, unknown in _find_unknown_values(text, _argument_name_words(path, given), known, amounts):
            yield UngroundedValue(what, shorten(in_words(path[-1]), 40), shorten(unknown, 80))


def _argument_name_words(path: KeyPath, given: list[tuple[KeyPath, object]]) -> KeyPath:
    """The words that name an argument. A bare "value" is named by what holds it, or by a "field" beside it."""
    words = name_words(path[-1])
    if words[-1:] != ("value",):
        return words
    field = next((item for other, item in given if other == (*path[:-1], "field") and isinstance(item, str)), "")
    return name_words(field or "".join(path[-2:-1])) or words


def _find_unknown_values(text: str, name: KeyPath, known: KnownFacts, amounts: list[int]) -> Iterator[tuple[str, str]]:
    """Yield (what it is, value) for each link, address, number, ID or amount in an argument that has no source."""
    last, lower = name[-1] if name else "", text.casefold()
    if not text or last in _FREE_TEXT or _DATE.fullmatch(text) or (last not in _IDS and _MADE_UP.intersection(name)):
        return
    if "idempotency" in name:
        return
    if _URL.fullmatch(text):
        if not _is_known_link(lower, known):
            yield "link", text
    elif "@" in text and (emails := EMAIL.findall(lower)):
        if len(text.split()) <= 4 * len(emails):
            yield from (("email address", email) for email in emails if email not in known.names)
    elif _PHONES.intersection(name) or text.startswith("+"):
        if PHONE.fullmatch(text) and phone_key(text) not in known.names:
            yield "phone number", text
    elif last in _IDS:
        yield from _find_unknown_ids(text, known)
    elif last in _POSTAL or (_POSTAL.intersection(name) and (last == "code" or last.isdigit())):
        if not _is_known_address(text, known):
            yield "address", text
    elif last in _TIMES:
        return
    elif (_AMOUNTS.intersection(name) or _MONEY.fullmatch(text)) and (candidates := _parse_amount(text)):
        candidates += [number // 100 for number in candidates if "cents" in name]
        if backed := [number for number in candidates if known.numbers.backs(number, amounts)]:
            amounts += backed[:1]
        elif last in _AMOUNTS or candidates[0] > 1000 or candidates[0] % 100:  # total_bags is a count
            yield "amount", text
    elif (
        _LIKE_AN_ID.fullmatch(text)
        or (last in _NUMBERED and re.search(r"\d", text) and len(text.split()) <= 2)
        or ("," in text and all(_LIKE_AN_ID.fullmatch(part.strip()) for part in text.split(",")))
    ):
        yield from _find_unknown_ids(text, known)


def _parse_amount(text: str) -> list[int]:
    """The possible values, in hundredths, of a text that is little more than one figure; otherwise []."""
    found = FIGURE.search(text)
    return possible_values(found) if found and len(text) - len(found[0]) <= 8 else []


def _find_unknown_ids(text: str, known: KnownFacts) -> Iterator[tuple[str, str]]:
    for part in re.split("[,;]", text):
        tokens = tokens_in(part)
        # "order-A17" may be written for "order A17", and "12-34" for "12 34".
        unhyphenated = tokens_in(part.replace("-", " ", 1)) if re.match(r"[a-z]{4,}-", part) else tokens
        spellings = (["".join(tokens)], tokens, unhyphenated)
        if tokens and not any(known.names.issuperset(spelling) for spelling in spellings):
            yield "ID", part.strip()


def _is_known_link(link: str, known: KnownFacts) -> bool:
    """Whether the link is known, or put together from a known site and known parts."""
    address = link.partition("://")[2] or link
    host = HOST.match(address)
    is_known_site = host is None or f"host:{host[1]}" in known.names
    return is_known_site and known.names.issuperset(tokens_in(address[host.end() if host else 0 :]))


def _is_known_address(text: str, known: KnownFacts) -> bool:
    """Whether its numbers and street are known. What follows, such as a state, is often shortened or filled in."""
    street = [token for token in tokens_in(text.split(",")[0]) if len(token) > 2 and token not in _STREET_WORDS]
    numbers = [token for token in tokens_in(text) if not token.isalpha()]
    return known.names.issuperset([*street, *numbers]) or "".join(tokens_in(text)) in known.names
