"""What a sheet's columns hold. All of a column decides how its values are read, since one value proves little."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from workflows.lib.documents.currency_signs import currencies_meant
from workflows.lib.documents.errors import Question
from workflows.lib.documents.grid import ERROR, NO_VALUE, TypedCell
from workflows.lib.documents.notation import CURRENCY, MAX_DATE_LENGTH, date_readings, number_readings, split_currency
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import in_words, shorten

MAX_DIGITS = 15  # a longer whole number is an id, and a spreadsheet would round it
_DIGIT = re.compile(r"\d")
# Full-width, Arabic, Persian, Devanagari and Thai digits, and the marks that go with the first two.
_OTHER_DIGITS = {zero + n: str(n) for zero in (0xFF10, 0x660, 0x6F0, 0x966, 0xE50) for n in range(10)} | {
    ord(mark): plain for mark, plain in zip("\uff0e\uff0c\uff0d\uff0f\u066b\u066c", ".,-/.'", strict=True)
}
_SERIAL_DAY = re.compile(r"[345][0-9]{4}(?:[.,][0-9]+)?")  # 1982 to 2064
_NAMES_A_DATE = re.compile(r"\b(?:date|datum|dato|fecha|day|(?:on|at)$)", re.I)
_WHOLE = re.compile(r"0|-?[1-9][0-9]*")
# Most amounts in a long sheet have one of these forms, which leave no doubt and are ten times as quick to read.
_USUAL = {
    mark: re.compile(
        rf"([€$£]?)(-?(?:0|[1-9][0-9]{{0,20}}|[1-9][0-9]{{0,2}}(?:[{gap}][0-9]{{3}}){{1,6}}))"
        rf"[{mark}]([0-9]{{1,2}})(?: ?([€$£]))?"
    )
    for mark, gap in (".,", ",.")
}
_TYPED_FIGURE = re.compile(r"(-?[0-9]{1,30}(?:\.[0-9]{1,30})?)(?: (.+))?")
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9:.+Z-]+)?")
_DOTTED_DATE = re.compile(r"[0-9]{1,2}[./][0-9]{1,2}[./][0-9]{4}")
_CODE = re.compile(r"0[0-9]|\+[0-9]+(?: [0-9]+)*$")
_GROUPS_ONLY = re.compile(r"[0-9]{1,3}(?:[ .][0-9]{3}){2,}")
_VERSION = re.compile(r"(?:[0-9]\.[0-9]+|[0-9]+\.[0-9])\.[0-9]{2}")
_LIST = re.compile(r"[0-9]+([,.])[0-9]+(?:\1[0-9]+)+")
_THREES = re.compile(r"[1-9][0-9]{2}(?:[, ][1-9][0-9]{2})+")
_PAIR = re.compile(r"([1-9][0-9]{0,2}),([1-9][0-9]?)")
_SHORTENED = re.compile(r"[0-9](?:[.,][0-9]+)?E\+[0-9]{2}")
_NOT_MONEY = re.compile(r"[A-Za-z]{2}-[0-9]|(?:ft|[Pp]ounds?)\.?$")  # the id CAD-100, and 12 ft
_NAMES_A_CODE = re.compile(
    r"(?:\b(?:ids?|no|nr|number|code|sku|zip|postcode|ref|reference|version|release|ip|iban|ean|isbn|section|tel|fax)"
    r"|phone|mobile|telefon|nummer|#)\W*$",
    re.I,
)
_OTHER_UNITS = "pcs pc pce ea each qty units items pieces stk stück st no count m2 m3 hrs hours days years eur usd gbp"
_LAST_WORD = re.compile(r"(?:^|[\s_(\[])([^\s_()\[\]]+)[)\]]?$")
_NOT_AN_AMOUNT = re.compile(
    r"exchange|\bfx\b|kurs|cents?\b|thousand|million|\b(?:k|m|mn|bn|mio|tsd|per|to)\b|000", re.I
)


@dataclass(frozen=True)
class ColumnKind:
    """Money with no `currency` names one in each cell, as in "12.50 EUR"."""

    name: Literal["text", "number", "date", "money"] = "text"
    currency: str = ""

    def value_of(self, cell: str) -> Any:
        """A cell that was read as this kind, as a run's value: money as money, and all else as its text."""
        amount, _, currency = cell.partition(" ")
        money = self.name == "money" and Money.from_json({"amount": amount, "currency": currency or self.currency})
        return money.as_json() if money else cell


class Figure(NamedTuple):
    """A cell's currency sign or unit, and its number in plain form under each decimal mark with which it is one."""

    sign: str
    readings: Mapping[Any, str]


def read_figure(text: str, region: Region = NO_REGION) -> Figure | None:
    """The number or amount in a cell, or None. Codes and phone numbers, such as 007 and +49 30, are none."""
    if _WHOLE.fullmatch(text):
        return Figure("", {".": text, ",": text})
    if isinstance(text, TypedCell):
        typed = _TYPED_FIGURE.fullmatch(text)
        return typed and Figure(typed[2] or "", {".": typed[1], ",": typed[1]})
    for mark, pattern in _USUAL.items():
        if (usual := pattern.fullmatch(text)) and not (usual[1] and usual[4]):
            return Figure(
                usual[1] or usual[4] or "", {mark: f"{usual[2].replace('.', '').replace(',', '')}.{usual[3]}"}
            )
    if not (_DIGIT.search(text) or "-" in text) or _DOTTED_DATE.fullmatch(text):
        return None
    sign, figure = split_currency(text if text.isascii() else text.translate(_OTHER_DIGITS))
    if sign and figure == "-":  # how accountants write nothing
        figure = "0"
    if _CODE.match(figure) or not (readings := number_readings(figure)) or CURRENCY.search(figure):
        return None
    if not sign:
        return Figure("", readings)
    if not (meant := currencies_meant(sign, region)) or _NOT_MONEY.search(text):
        return None
    # Many a rare currency's code is also a word, as in TOP 10.
    if meant == (sign,) and sign != region.currency and not CURRENCY.fullmatch(sign) and figure.isdigit():
        return None
    whole = [reading for reading in readings.values() if "." not in reading]
    if whole and len(readings) > 1 and not _places(meant[0]):  # yen have no decimals
        return Figure(sign, {".": whole[0], ",": whole[0]})
    return Figure(sign, readings)


@cache
def _places(currency: str) -> int:
    return Money(Decimal(0), currency).places


@lru_cache(maxsize=4096)  # a column has few different days
def _read_date(text: str, region: Region) -> Mapping[Any, str]:
    return date_readings(text.translate(_OTHER_DIGITS), region)


def is_unit(text: str) -> bool:
    return text.casefold().rstrip(".") in _units()


@cache
def _units() -> frozenset[str]:
    """The English names and symbols of the units in CLDR, and what people count things in."""
    names = NO_REGION.locale.unit_display_names.values()
    symbols = (name for widths in names for name in widths.values())
    return frozenset(name.casefold() for name in [*symbols, *_OTHER_UNITS.split(), "%", "h", "s", "t", "l", "g", "°c"])


def currency_in_heading(heading: str, region: Region) -> str:
    """The currency that a heading such as "Price (EUR)", "total_usd" or "Net €" ends with, or ""."""
    last = _LAST_WORD.search(heading)
    if not last or _NOT_AN_AMOUNT.search(heading.replace("_", " ")):
        return ""
    is_usual = CURRENCY.fullmatch(last[1]) or CURRENCY.fullmatch(last[1].upper()) or last[1] == region.currency
    meant = currencies_meant(last[1], region) if is_usual else ()
    return meant[0] if len(meant) == 1 else ""


@dataclass
class Cells:
    """How many cells of some sort a column has, and the first of them."""

    count: int = 0
    row: int = 0
    first: str = ""

    def add(self, row: int, text: str) -> None:
        if not self.count:
            self.row, self.first = row, text
        self.count += 1


@dataclass
class Evidence:
    """What a column's numbers, or its dates, show of their decimal mark or date order."""

    cells: Cells = field(default_factory=Cells)
    proven: set[str] = field(default_factory=set)
    doubtful: Cells = field(default_factory=Cells)
    local: str = ""  # the first that is not in plain form

    def add(self, row: int, text: str, readings: Mapping[Any, str]) -> None:
        self.cells.add(row, text)
        forms = set(readings.values())
        if len(readings) == 1:
            self.proven.update(readings)
        if len(forms) > 1:
            self.doubtful.add(row, text)
        elif not self.local and text not in forms:
            self.local = text


class ColumnSurvey:
    """What the cells of one column show. Add them all before asking for its `kind`."""

    def __init__(self, heading: str, region: Region) -> None:
        self.region, self.heading_currency = region, currency_in_heading(heading, region)
        self.is_text = bool(_NAMES_A_CODE.search(in_words(heading)))
        self.names_a_date = bool(_NAMES_A_DATE.search(in_words(heading)))
        self.is_used = self.has_fractions = self.has_thousands = False
        self.pairs, self.figures = Cells(), 0  # those such as 1,2, of all that are more than digits
        self.has_far_pair = self.has_near_pair = self.has_long_list = False
        self.numbers, self.dates = Evidence(), Evidence()
        self.odd, self.errors, self.unsaved, self.shortened, self.threes, self.like_lists = (Cells() for _ in range(6))
        self.whole_lengths: set[int] = set()
        self.words: set[str] = set()
        self.signs: Counter[str] = Counter()
        self.against = self.like_phones = 0  # `against` weighs the cells that speak for a column of text

    def add_cell(self, row: int, text: str) -> None:
        self.is_used = True
        if text[0] in "#E" and ERROR.fullmatch(text):
            (self.unsaved if text == NO_VALUE else self.errors).add(row, text)
        elif "E+" in text and _SHORTENED.fullmatch(text) and not number_readings(text):
            self.shortened.add(row, text)
        elif self.is_text:
            return
        elif _WHOLE.fullmatch(text):
            self.numbers.cells.add(row, text)
            self.whole_lengths.add(len(text))
            self.is_text = len(text) > MAX_DIGITS
        elif _ISO.fullmatch(text):
            self.dates.cells.add(row, text)
        elif figure := read_figure(text, self.region):
            self._add_figure(row, text, figure)
        elif readings := self._date_readings(text):
            self.dates.add(row, text, readings)
        else:
            self._add_odd(row, text)

    def _date_readings(self, text: str) -> Mapping[Any, str]:
        is_candidate = (
            len(text) <= MAX_DATE_LENGTH
            and _DIGIT.search(text)
            and not (isinstance(text, TypedCell) or _VERSION.fullmatch(text))
        )
        return _read_date(text, self.region) if is_candidate else {}

    def _add_figure(self, row: int, text: str, figure: Figure) -> None:
        self.numbers.add(row, text, figure.readings)
        self.has_fractions = True
        self.figures += 1
        if self.pairs.count == self.figures - 1 and (pair := _PAIR.fullmatch(text)):
            self.pairs.add(row, text)
            is_near = 0 < int(pair[2]) - int(pair[1]) < 10
            self.has_far_pair |= not is_near
            self.has_near_pair |= is_near and pair[2] != "5"  # halves are far more usual than room 5
        if figure.sign:
            self.signs[figure.sign] += 1
        if _THREES.fullmatch(text):
            # Rooms 101,102,103 or 101,102. A pair that is far apart, such as 125,500, is more likely a number.
            self.threes.add(row, text)
            if len(text) > len("101,102") or 0 < int(text[4:]) - int(text[:3]) <= 20:
                self.like_lists.add(row, text)
        elif figure.sign or isinstance(text, TypedCell) or "." in figure.readings:
            self.has_thousands = True
        self.like_phones += len(text) >= 11 and bool(_GROUPS_ONLY.fullmatch(text))

    def _add_odd(self, row: int, text: str) -> None:
        """A cell such as "n/a" or "ca. 50" stays as it is. Many of them, or one code, make the column text."""
        self.odd.add(row, text)
        self.has_long_list |= "," in text and bool(_LIST.fullmatch(text))
        if _CODE.match(text) and number_readings(text):
            self.is_text = True
        elif text not in self.words:
            self.against += 10 if _LIST.fullmatch(text) and self.numbers.cells.count >= self.dates.cells.count else 1
            if len(self.words) < 100 and not _DIGIT.search(text):
                self.words.add(text)
            self.is_text = self.against > 1000 + 4 * self.evidence.cells.count

    @property
    def is_of_values(self) -> bool:
        """Whether it has held numbers or dates so far, and nothing else."""
        return bool(self.evidence.cells.count) and not (self.is_text or self.odd.count)

    @property
    def evidence(self) -> Evidence:
        return self.dates if self.dates.cells.count > self.numbers.cells.count else self.numbers

    @property
    def question(self) -> Question:
        return "date_order" if self.evidence is self.dates else "decimal_mark"

    @property
    def _minority(self) -> Cells:
        return (self.numbers if self.evidence is self.dates else self.dates).cells

    @property
    def _has_values(self) -> bool:
        """Whether it holds more numbers, or more dates, than anything else. One word against one value is a draw."""
        values, against = self.evidence.cells.count, self.against + self._minority.count
        is_majority = values > against or values == against == len(self.words)
        return not self.is_text and is_majority and values > self.like_phones

    @property
    def _may_be_lists(self) -> bool:
        """Whether its groups of three digits may be rooms or the like, as beside 305, and none is surely a number."""
        return self._may_be_pairs or (
            bool(self.like_lists.count or (self.threes.count and self.whole_lengths == {3})) and not self.has_thousands
        )

    @property
    def _may_be_pairs(self) -> bool:
        """Whether all its decimals may be two rooms or the like: close and rising, as 1,2 is, or beside 1,2,3."""
        is_likely = self.has_long_list or (self.has_near_pair and not self.has_far_pair)
        return is_likely and 0 < self.pairs.count == self.figures and not self.heading_currency

    @cached_property
    def currency_of(self) -> dict[str, str]:
        """Each sign's ISO code, or "" if it is a unit or several currencies use it. "$" beside "CAD" is Canadian."""
        codes = [sign for sign in self.signs if currencies_meant(sign, self.region) == (sign,)]
        expected = self.heading_currency or (codes[0] if len(codes) == 1 else "")
        meant = {sign: currencies_meant(sign, self.region, expected) for sign in self.signs}
        return {
            sign: found[0] if len(found) == 1 and not _NOT_MONEY.match(sign) else "" for sign, found in meant.items()
        }

    @cached_property
    def kind(self) -> ColumnKind:
        if not self._has_values:
            return ColumnKind()
        if self.evidence is self.dates:
            return ColumnKind("date")
        if self._may_be_lists or self.shortened.count or self._unclear_sign:
            return ColumnKind()
        if currencies := {*self.currency_of.values(), self.heading_currency} - {""}:
            return ColumnKind("money", currencies.pop() if len(currencies) == 1 else "")
        # Whole numbers beside 12a or B7 are house numbers or ids.
        return ColumnKind("number" if self.has_fractions or self.against == len(self.words) else "text")

    @property
    def _unclear_sign(self) -> str:
        """A sign that would be lost in a plain form. One unit that a format puts on a whole column is not."""
        unknown = [sign for sign, currency in self.currency_of.items() if not currency]
        return unknown[0] if unknown and not (len(self.signs) == 1 and is_unit(unknown[0])) else ""

    def plain(self, text: str, answer: str | None) -> str:
        """A cell in its kind's plain form, with `answer` as the decimal mark or date order. An odd one is unchanged."""
        if self.kind.name == "date":
            days = {} if _ISO.fullmatch(text) else self._date_readings(text)
            return days.get(answer) or next(iter(days.values()), text)
        if not (figure := read_figure(text, self.region)):
            return text
        digits = figure.readings.get(answer) or next(iter(figure.readings.values()))
        digits = digits if digits.strip("-0.") else digits.lstrip("-")
        currency = self.currency_of.get(figure.sign) or self.heading_currency or self.kind.currency
        if not currency:
            return digits
        if len(digits.partition(".")[2]) != _places(currency):
            digits = Money(Decimal(digits), currency).digits
        return digits if self.kind.currency else f"{digits} {currency}"

    @property
    def needs_rewriting(self) -> bool:
        return self.kind.name == "money" or bool(self.evidence.local or self.evidence.doubtful.count)

    def warnings(self, unit: str) -> list[str]:
        """Sentences, each to follow the column's name, on the cells that hold no good value or were not read."""
        found = [
            (self.errors, "an error, which is kept"),
            (self.unsaved, "a formula with no saved value. Open the file in a spreadsheet program and save it again"),
            (self.shortened, "a long number whose last digits a spreadsheet program dropped. Export it again as text"),
        ]
        if self.kind.name != "text":
            what = {"date": "date", "number": "number", "money": "amount"}[self.kind.name]
            found += [(cells, f"no {what}, and what is there is kept") for cells in (self.odd, self._minority)]
            if self.names_a_date and self.kind.name == "number" and _SERIAL_DAY.fullmatch(self.numbers.cells.first):
                found += [(self.numbers.cells, "what may be a date that lost its format. It is kept as a number")]
        elif self._has_values and self._may_be_lists:
            lists = self.pairs if self._may_be_pairs else self.threes
            found += [(lists, "what could be a list or one number. The column is kept as text")]
        sentences = [
            f"in {unit} {cells.row:,} (“{shorten(cells.first, 40)}”)"
            f"{f' and {cells.count - 1:,} more' * (cells.count > 1)} has {what}."
            for cells, what in found
            if cells.count
        ]
        if self._has_values and (sign := self._unclear_sign):
            sentences.append(f"is kept as text, because it is not clear which currency or unit “{sign}” is.")
        return sentences
