"""One customer's details: found in a run's data, and taken out of a text.

A text is read as words, and each is looked up in its plainest form, so that "$41" is known for 41.00, "a1042" for
A-1042 and "(555) 010 2030" for 555-010-2030. Where it is in doubt, a word is taken for a detail.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from workflows.agent.lessons.everyday import EVERYDAY
from workflows.agent.lessons.likeness import OPENING, STATUS
from workflows.lib.values import as_text, in_words

NAME, EMAIL, PHONE, ADDRESS = "a name", "an email address", "a phone number", "an address"
ID, AMOUNT, NUMBER, DATE, LINK = "an ID", "an amount", "a number", "a date", "a link"

_STREETS = "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|square|terrace|close"
_PIECE = re.compile(
    r"(?P<neutral>\[an? (?:name|email address|phone number|address|ID|amount|number|date|link)\])"
    r"|(?P<link>https?://[^\s\"<>]*[^\s\"<>.,;)])"
    r"|(?P<email>(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*)"
    r"|(?P<date>\b\d{4}-\d\d-\d\d(?:T[\d:.]+Z?)?(?![\w-]))"
    r"|(?P<phone>(?<![\w-])\+?(?:\((?=\d{1,5}\)))?\d(?:[ ()-]{0,2}\d|\.\d(?=\d\d)){8,18}(?![\w-]))"
    rf"|(?P<street>\b\d{{1,5}}[a-zA-Z]?,? (?:[A-Z][\w']* ){{1,3}}(?i:{_STREETS})\b)"
    r"|(?P<measure>\b\d{1,3}[ -]?(?:%|(?:second|minute|hour|(?:working |business )?day|week|month|time)s?\b))"
    r"|(?P<number>(?:[$€£¥₹] ?|#)?\d+(?:[.,]\d+)*(?: ?[€£]|(?![\w]|-\w*\d)))"
    r"|(?P<code>#?(?<![\w-])(?=[\w-]*[\d_])\w+(?:-\w+)*)"
    r"|(?P<word>[^\W\d_]+)"
)
_SHAPES = {"link": LINK, "email": EMAIL, "date": DATE, "phone": PHONE, "street": ADDRESS, "code": ID}
_FIELDS = {
    EMAIL: r"e ?mail",
    PHONE: r"phone|telephone|mobile|tel|fax",
    ADDRESS: r"address\d?|street|city|town|zip|postcode|postal",
    AMOUNT: r"amount|price|total|balance|cost|fee|refund|refunded|paid|salary",
    ID: r"ids?|number|reference|ref|iban|passport",
    NAME: r"(?:first|last|full|sur|user)?name|customer|user|contact|holder|owner|recipient|sender|guest|company",
}
_THINGS = re.compile(r"\b(?:item|product|plan|tool|file|variant)s?(?: name)?$")
_INTRODUCTION = re.compile(r"(?:name is|name's|i am called|\bmrs?\.?|\bms\.?|regards,?|sincerely,?)\s+$", re.I)
_SENTENCE_START = re.compile(r"(?:^|[.!?:;·\n])[\s\"'“‘(*-]*$")
_TWO_CAPITALS = re.compile(r"(?<=[\w,] )([A-Z][a-zà-ÿ]+) ([A-Z][a-zà-ÿ]+)\b")
_RUN_TOGETHER = re.compile(r"(\[an? (?:name|address)\])(?:[ ,-]+\1)+")


@dataclass
class Details:
    """`usual` is the workflow's own wording, which is nobody's detail unless a field says that it is."""

    usual: set[str] = field(default_factory=set)
    kinds: dict[str, str] = field(default_factory=dict)

    def allow(self, wording: str) -> None:
        self.usual.update(_plain(piece) for piece in _pieces(wording))

    def gather(self, value: Any, key: str = "", *, is_prose: bool = False) -> None:
        """In prose, which people wrote, even the first word of a sentence may be a name."""
        if isinstance(value, dict):
            for name, item in value.items():
                if any(map(str.isdigit, name)) or "@" in name:  # records are often keyed by their IDs
                    self._read(name, "", is_prose=False)
                inner = in_words(name).lower()
                self.gather(item, f"{key} {inner}" if inner in ("name", "first", "last") else inner, is_prose=is_prose)
        elif isinstance(value, list):
            for item in value:
                self.gather(item, key, is_prose=is_prose)
        elif not isinstance(value, bool):
            text = OPENING.sub("", as_text(value))
            self._read(text, _kind_of_field(key) if len(text) <= 120 else "", is_prose=is_prose)

    def found_in(self, text: str) -> list[tuple[str, str]]:
        """Each detail as it is written there, with its kind."""
        return [(piece[0], kind) for piece in _pieces(text) if (kind := self._known(piece))]

    def taken_out_of(self, text: str) -> str:
        """Whatever has the shape of a detail goes too: operators write down what they look up elsewhere."""

        def neutral(piece: re.Match[str]) -> str:
            kind = self._known(piece) or ("" if _plain(piece) in self.usual else _kind_by_shape(piece))
            return f"[{kind}]" if kind else piece[0]

        def whole_name(words: re.Match[str]) -> str:
            is_usual = any(word in EVERYDAY or word in self.usual for word in map(_folded, words.groups()))
            return words[0] if is_usual else f"[{NAME}]"

        text = _normal(text)
        while (cleared := _PIECE.sub(neutral, text)) != text:  # what is left may be read differently
            text = cleared
        return _RUN_TOGETHER.sub(r"\1", _TWO_CAPITALS.sub(whole_name, text))

    def _known(self, piece: re.Match[str]) -> str:
        if piece.lastgroup in ("neutral", "measure") or _is_status(piece):
            return ""
        plain = _plain(piece)
        if piece.lastgroup == "word":
            # Somebody called Will or Bill does not take those words out of the language.
            is_everyday = piece[0].islower() and (plain in EVERYDAY or plain in self.usual)
            return "" if is_everyday else self.kinds.get(plain, "")
        if plain in self.kinds or plain in self.usual:
            return self.kinds.get(plain, "")
        part = next((self.kinds[part] for part in map(_folded, _parts(piece)) if part in self.kinds), "")
        return part and (_kind_by_shape(piece) or part)

    def _read(self, text: str, field_kind: str, *, is_prose: bool) -> None:
        for piece in _pieces(text):
            if piece.lastgroup in ("neutral", "measure") or _is_status(piece):
                continue
            plain = _plain(piece)
            if piece.lastgroup == "word":
                is_named = field_kind in (NAME, ADDRESS) or (field_kind == ID and text == piece[0])
                if is_named and len(plain) > 1 and not (piece[0].islower() and plain in EVERYDAY):
                    self.kinds[plain] = field_kind
                elif plain not in self.usual and (kind := _kind_of_word(piece, is_prose)):
                    self.kinds.setdefault(plain, kind)
            elif plain not in self.usual and (kind := _kind_of_value(piece, field_kind)):
                self.kinds.setdefault(plain, kind)
                for part in map(_folded, _parts(piece)):
                    if part not in EVERYDAY and part not in self.usual:
                        self.kinds.setdefault(part, NAME if kind == EMAIL and part.isalpha() else kind)


def _normal(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")


def _pieces(text: str) -> Iterator[re.Match[str]]:
    return _PIECE.finditer(text if text.isascii() else _normal(text))


@lru_cache(maxsize=10_000)
def _folded(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


def _plain(piece: re.Match[str]) -> str:
    if piece.lastgroup == "phone":
        return _folded(piece[0])[-9:]  # with or without the country
    if piece.lastgroup == "number":
        digits = re.sub(r"[^\d.,]", "", piece[0])
        whole, cents = found.groups() if (found := re.fullmatch(r"(.*)[.,](\d\d?)", digits)) else (digits, "")
        return f"{_folded(whole)}.{cents}".rstrip("0").rstrip(".")
    return _folded(piece[0])


def _parts(piece: re.Match[str]) -> list[str]:
    """What gives a detail away by itself: the 1042 of A-1042, the names in an email address, a street's name."""
    if piece.lastgroup not in ("code", "email", "street", "phone"):
        return []
    return re.findall(r"[^\W\d_]{3,}|\d{3,}", piece[0].partition("@")[0])


def _is_status(piece: re.Match[str]) -> bool:
    near = piece.string[max(piece.start() - 9, 0) : piece.end()]
    return piece.lastgroup == "number" and len(piece[0]) == 3 and STATUS.search(near) is not None


def _kind_of_field(key: str) -> str:
    if _THINGS.search(key):
        return ""
    return next((kind for kind, words in _FIELDS.items() if re.search(rf"\b(?:{words})\b", key)), "")


def _kind_by_shape(piece: re.Match[str]) -> str:
    if piece.lastgroup == "number":
        return ID if re.fullmatch(r"#\d+|\d{5,}", piece[0]) else ""
    if piece.lastgroup == "code" and len(re.findall(r"\d", piece[0])) < 2:
        return ""  # such as get_order or 2nd
    return _SHAPES.get(piece.lastgroup or "", "")


def _kind_of_value(piece: re.Match[str], field_kind: str) -> str:
    if piece.lastgroup == "code":
        is_detail = field_kind in (NAME, ID, ADDRESS) or re.search(r"\d", piece[0])
        return (ADDRESS if field_kind == ADDRESS else ID) if is_detail else ""
    if piece.lastgroup != "number":
        return _kind_by_shape(piece)
    if _plain(piece) in ("", "0"):
        return ""
    if field_kind:
        return ID if field_kind == NAME else field_kind
    if re.search(r"[$€£¥₹]|[.,]\d\d$", piece[0]):
        return AMOUNT
    return _kind_by_shape(piece) or (NUMBER if len(piece[0]) > 1 else "")


def _kind_of_word(piece: re.Match[str], is_prose: bool) -> str:
    word, before = piece[0], piece.string[max(piece.start() - 16, 0) : piece.start()]
    is_everyday = _folded(word) in EVERYDAY
    if len(word) < 2 or (is_everyday and word.islower()):
        return ""
    if _INTRODUCTION.search(before):
        return NAME
    if is_everyday:
        return ""
    if word.islower():  # the surname in "my name is ana silva"
        earlier = piece.string[max(piece.start() - 40, 0) : piece.start()]
        return NAME if re.search(r"name is [^\W\d]+ $", earlier, re.I) else ""
    if not word[0].isupper():
        return ""
    if word.isupper():
        return ID if len(word) >= 5 and not piece.string[:200].isupper() else ""
    is_followed = piece.string[piece.end() : piece.end() + 2].istitle() and piece.string[piece.end()] == " "
    return NAME if is_prose or is_followed or not _SENTENCE_START.search(before) else ""
