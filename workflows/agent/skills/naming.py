"""The names of things that a search found, and where a text mentions them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from workflows.lib.terms import NAME_WORD, plain
from workflows.lib.values import in_words
from workflows.models.preference import LONGEST_ITEM

KINDS = ("hotel", "hostel", "inn", "guesthouse", "resort", "restaurant", "cafe", "museum", "flight")
_GENERIC = frozenset(("the", *KINDS))
_ENDS_A_NAME = re.compile(
    rf"\s*(?:$|[^\w\s]|(?:is|was|has|had|at|in|for|and|or|but|again|which|because|much|{'|'.join(KINDS)})\b)", re.I
)
_BEFORE_A_PLACE = ("in", "to", "from", "near", "of", "around")
MARK = "\x00"  # no stored text holds it


@dataclass(frozen=True)
class Marked:
    """A text in lower case, with `MARK` and a number in place of each mention: that of its name in `names`."""

    text: str
    names: list[str]

    def names_in(self, part: str) -> list[str]:
        return [self.names[int(number)] for number in re.findall(rf"{MARK}(\d+)", part)]


def spellings(name: str) -> tuple[str, str]:
    """Its plain form, and that without its kind: what was remembered as "Miramar" is the Hotel Miramar."""
    whole = plain(name)
    return whole, " ".join(word for word in whole.split() if word not in _GENERIC)


def is_a_name(text: str) -> bool:
    return len(text) <= LONGEST_ITEM and any(word not in _GENERIC for word in plain(text).split())


def names_of(item: Any) -> list[str]:
    """Its name. If no field is plainly that, every short text in it may be, and the first is the likeliest."""
    if isinstance(item, dict):
        if "text" in item and "source" in item:
            return []  # a passage of a document
        named = [value for key, value in item.items() if re.search(r"(^| )(name|title)$", in_words(key).lower())]
        item = named or list(item.values())
    texts = (one.strip() for one in (item if isinstance(item, list) else [item]) if isinstance(one, str))
    return [text for text in texts if is_a_name(text) and any(map(str.isalpha, text))]


def mark(text: str, names: Iterable[str], *, loosely: bool = False) -> Marked:
    """The longest name wins. "The Miramar" is the Hotel Miramar, and `loosely` so is "Miramar" alone."""
    listed = list({plain(name): name for name in names}.values())
    forms = _forms(listed)
    sizes = sorted({len(form) for form in forms}, reverse=True)
    text = text.replace(MARK, "").replace("’", "'")
    spans = list(NAME_WORD.finditer(text))
    words = [plain(span[0]) for span in spans]
    pieces, done, at = [], 0, 0
    while at < len(words):
        step, before = 1, words[at - 1] if at else ""
        for size in (size for size in sizes if at + size <= len(words)):
            number, is_whole = forms.get(tuple(words[at : at + size]), (None, False))
            end = spans[at + size - 1].end()
            is_short_for_it = (before == "the" or (loosely and before not in _BEFORE_A_PLACE)) and (
                loosely or spans[at][0].istitle()
            )
            if number is not None and (is_whole or (is_short_for_it and _ENDS_A_NAME.match(text, end))):
                pieces += [text[done : spans[at].start()], f"{MARK}{number}{MARK}"]
                done, step = end, size
                break
        at += step
    return Marked("".join([*pieces, text[done:]]).lower(), listed)


def _forms(names: list[str]) -> dict[tuple[str, ...], tuple[int | None, bool]]:
    """Whose name each row of words is, and whether it is the whole of it. A short form that two share is nobody's."""
    wholes = [tuple(plain(name).split()) for name in names]
    forms: dict[tuple[str, ...], tuple[int | None, bool]] = {}
    for number, whole in enumerate(wholes):
        short = tuple(word for word in whole if word not in _GENERIC)
        forms[short] = (None if short in forms else number, False)
    forms |= {whole: (number, True) for number, whole in enumerate(wholes)}
    forms.pop((), None)
    return forms
