"""Whether a column holds numbers or dates in a local form. One value proves little, so the whole column decides."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from workflows.lib.documents.dates import date_readings, two_dates
from workflows.lib.documents.errors import Question
from workflows.lib.documents.grid import Exact
from workflows.lib.documents.numbers import CURRENCY, number_readings, two_numbers
from workflows.lib.values import in_words

_DIGIT = re.compile("[0-9]")
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]*)")
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9:.+Z-]+)?")
_CODE = re.compile(r"0[0-9]|\+[0-9]+(?: [0-9]+)*$")
_GROUPS_ONLY = re.compile(r"[0-9]{1,3}(?:[ .][0-9]{3}){2,}")
_VERSION = re.compile(r"(?:[0-9]\.[0-9]+|[0-9]+\.[0-9])\.[0-9]{2}")
_NAMES_A_CODE = re.compile(
    r"(?:\b(?:ids?|no|nr|number|code|sku|zip|postcode|ref|reference|version|release|ip|iban|ean|isbn|section|tel|fax)"
    r"|phone|mobile|telefon|nummer|#)\W*$",
    re.I,
)


def _number_in_column(text: str) -> Mapping[Any, str]:
    return {} if _CODE.match(text) else number_readings(text)


def _date_in_column(text: str) -> Mapping[Any, str]:
    return {} if _VERSION.fullmatch(text) else date_readings(text)


@dataclass(frozen=True)
class Kind:
    """`readings` gives a value's plain form under each answer to the `question`. What `is_plain` needs none."""

    question: Question
    plural: str
    is_plain: Callable[[str], object]
    readings: Callable[[str], Mapping[Any, str]]
    both_ways: Callable[[str], str]

    def plain(self, text: str, answer: str | None) -> str:
        if isinstance(text, Exact) or self.is_plain(text) or not (found := self.readings(text)):
            return text
        return found.get(answer) or next(iter(found.values()))


NUMBERS = Kind("decimal_mark", "numbers", _WHOLE.fullmatch, _number_in_column, two_numbers)
DATES = Kind("date_order", "dates", _ISO.fullmatch, _date_in_column, two_dates)


@dataclass
class Survey:
    """What the values of one column have shown so far."""

    is_text: bool
    is_used: bool = False
    kind: Kind | None = None
    proven: set[str] = field(default_factory=set)
    doubtful: tuple[int, str] | None = None
    local: str = ""
    values: int = 0
    words: int = 0
    like_phones: int = 0
    currencies: set[str] = field(default_factory=set)

    @classmethod
    def under(cls, heading: str) -> "Survey":
        return cls(is_text=bool(_NAMES_A_CODE.search(in_words(heading))))

    def see(self, number: int, text: str) -> None:
        self.is_used = True
        if self.is_text:
            return
        if isinstance(text, Exact) or (self.kind and self.kind.is_plain(text)):
            self.values += 1
        elif not _DIGIT.search(text):
            self.words += 1  # such as "n/a", which stays as it is
        else:
            self.kind = self.kind or (NUMBERS if NUMBERS.readings(text) else DATES)
            self.values += 1
            if not self.kind.is_plain(text):
                self._weigh(number, text, self.kind.readings(text))

    @property
    def is_clear(self) -> bool:
        """Taking the signs off amounts in several currencies would make them look alike."""
        return not self.is_text and self.words <= self.values > self.like_phones and len(self.currencies) < 2

    def _weigh(self, number: int, text: str, found: Mapping[str, str]) -> None:
        forms = set(found.values())
        if not found:
            self.is_text = True
        elif len(found) == 1:
            self.proven.update(found)
        elif len(forms) > 1:
            self.doubtful = self.doubtful or (number, text)
        if forms != {text}:
            self.local = text if len(forms) == 1 and not self.local else self.local
            if self.kind is NUMBERS:
                self.like_phones += bool(_GROUPS_ONLY.fullmatch(text)) and len(text) >= 11
                self.currencies.update(CURRENCY.findall(text))
