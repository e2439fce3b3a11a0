"""Recognising an email address, an ID or some words in stored text, in any letter case and however it is escaped."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from workflows.lib.documents.formats import normalize_nfc
from workflows.lib.values import clean_text

EXCERPT_MARGIN = 70
# Chinese, Japanese, Korean and Thai put no space around an address, so their letters do not continue one.
_LETTER = r"[^\W_\u0e00-\u0eff\u2e80-\ud7ff\uf900-\uffef]"
_LOCAL = rf"(?:{_LETTER}|[_+-])"
_LABEL = rf"(?:{_LETTER}|-)+"
_ADDRESS = re.compile(rf"(?<!{_LOCAL}){_LOCAL}(?:{_LOCAL}|[.'](?={_LOCAL})){{0,63}}@{_LABEL}(?:\.{_LABEL})+")
_ID_LABEL = (
    r"(?i:(?:customer|client|requester|user|account|member|contact)(?:[ _-]?(?:id|no|number))?(?: is)?)[\s\"':=#.]{1,6}"
)
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\[nrt]")
_LINE_BREAKS = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class Term:
    """`loose` finds what may be it, such as ann@x.com in ann@x.com.pdf. `exact` finds only what surely is."""

    text: str
    loose: re.Pattern[str]
    exact: re.Pattern[str]

    @classmethod
    def whole(cls, text: str) -> "Term":
        """An address, an ID or a name. It is never found inside a longer one, as ann@ is in joann@ or jo.ann@."""
        loose = rf"(?<!{_LETTER})(?<!{_LETTER}[.+']){_pattern(text)}(?!{_LETTER})"
        exact = rf"(?<![_@+-]){loose}(?![_@+-]|\.{_LETTER})"
        return cls(text, re.compile(loose, re.IGNORECASE), re.compile(exact, re.IGNORECASE))

    @classmethod
    def of_id(cls, text: str) -> "Term":
        """A requester's ID. Another's may differ only in case, and a bare number or word may be an order or a sum."""
        term = cls.whole(text)
        label = _ID_LABEL if text.isdecimal() or text.isalpha() else ""
        return replace(term, exact=re.compile(label + term.exact.pattern))

    @classmethod
    def typed(cls, text: str) -> "Term":
        """What an admin searches for: an address as a whole, and anything else wherever it stands."""
        anywhere = re.compile(_pattern(text), re.IGNORECASE)
        return cls.whole(text) if is_address(text) else cls(text, anywhere, anywhere)

    @property
    def needles(self) -> list[str]:
        """Parts that every stored form of it holds, and whose case both databases ignore. There may be none."""
        parts = re.findall(r"[A-Za-z0-9.]+", normalize_nfc(self.text))
        return ([part for part in parts if len(part) > 2] or parts)[:3]


def is_address(text: str) -> bool:
    return _ADDRESS.fullmatch(text) is not None


def addresses_in(value: Any) -> set[str]:
    """The email addresses in a text or a JSON value, in lower case."""
    text = searchable_text(value)
    return {address.lower() for address in _ADDRESS.findall(text)} if "@" in text else set()


def searchable_text(value: Any) -> str:
    """A text or a JSON value's keys and values, a line each, with the escapes of JSON and of links undone."""
    text = "\n".join(_leaves(value))
    if "\\" in text:  # a tool's result is often JSON inside a text
        text = clean_text(_ESCAPE.sub(lambda found: _LINE_BREAKS.get(found[0][1]) or chr(int(found[0][2:], 16)), text))
    return normalize_nfc(unquote(text) if "%40" in text else text)


def find_excerpt(terms: Iterable[Term], text: str) -> str:
    """The words around the first of the terms that the text holds, or "" if it holds none."""
    if (found := next(filter(None, (term.loose.search(text) for term in terms)), None)) is None:
        return ""
    before = text[max(found.start() - EXCERPT_MARGIN, 0) : found.start()].rpartition("\n")[2]
    after = text[found.end() : found.end() + EXCERPT_MARGIN].partition("\n")[0]
    opening, closing = ("…" * (len(part) == EXCERPT_MARGIN) for part in (before, after))
    return " ".join(f"{opening}{before}{found[0]}{after}{closing}".split())


def _pattern(text: str) -> str:
    return r"\s+".join(map(re.escape, normalize_nfc(text).split()))


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    if isinstance(value, list):
        for part in value:
            yield from _leaves(part)
    elif value is not None:
        yield str(value)
