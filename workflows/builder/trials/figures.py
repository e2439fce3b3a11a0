"""The figures in a text: its numbers, dates, times and IDs, each read by value so that two spellings compare equal."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Literal

from babel.dates import get_day_names, get_month_names

from workflows.lib.documents.notation import CURRENCY, DATE_ORDERS, DecimalMark, date_readings, number_readings
from workflows.lib.grounding.figures import NUMBER_WORDS, SCALES, spelled_numbers_in

Kind = Literal["number", "date", "time", "id", "weekday", "month", "capitals"]


@dataclass(frozen=True)
class Figure:
    """Two figures have the same value if they share one of their `readings`.

    `unit` is what may be left unsaid, but not said otherwise: the currencies that a sign may mean, or a date's year.
    One that `may_be_a_word`, such as "one" or a code in capitals, counts only when another stands in its place.
    """

    kind: Kind
    written: str
    start: int
    readings: frozenset[Hashable]
    unit: frozenset[str] = frozenset()
    may_be_a_word: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.written)

    def equals(self, other: "Figure") -> bool:
        units_agree = not self.unit or not other.unit or not self.unit.isdisjoint(other.unit)
        return units_agree and not self.readings.isdisjoint(other.readings)


def read_figures(text: str) -> list[Figure]:
    """The figures in the order of the text. Every digit is in one, but for the numbering of a list."""
    return _Reader(text).read()


# Chinese, Japanese and Thai put no space around a figure, so only these scripts' letters can be part of one.
_LETTER = "A-Za-zÀ-ÖØ-öø-ɏΆ-ԯ"
_ALNUM = f"0-9{_LETTER}"
_BEGIN, _END = f"(?<![{_ALNUM}])", f"(?![{_ALNUM}])"
_ALONE = rf"{_BEGIN}(?<![{_ALNUM}][-_/])(?<!\d[.,:])"
_WORD = r"[^\x00-@\[-`{-¿‐-⁞、。，]{3,20}+"  # not \w, which leaves out the vowel signs of Indic scripts
_PLAIN = str.maketrans("\u00a0\u202f\u2009’−٫٬．％٪：\0", "   '-.,.%%: ")

_LIST_NUMBER = re.compile(r"^[ \t]*+(\d\d?)[.)](?= )", re.M)
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|https?://[!#-;=?-~]*[\w/=]")
_NUMERIC_DATE = re.compile(
    rf"{_ALONE}(?:\d{{4}}([-/.])\d\d?\1\d\d?(?:T(?=\d\d:)|{_END})|\d\d?([-/.])\d\d?\2(?:\d{{4}}|\d\d){_END})(?![-/.]\d)"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º)?", rf"(?P<year>[12]\d{{3}}){_END}(?![.,]\d)"
_MONTH = rf"(?<!\w)(?P<month>{_WORD})"
_WORDED_DATES = [
    re.compile(rf"{_ALONE}{_DAY}\.? (?:of |de )?{_MONTH}(?:\.?,? (?:de )?{_YEAR})?"),
    re.compile(rf"{_MONTH}\.? {_DAY}{_END}(?![.,:]\d)(?:,? {_YEAR})?"),
    re.compile(rf"{_MONTH}(?P<day>) (?:de )?{_YEAR}"),
    re.compile(r"(?<!\d)(?:(?P<year>\d{4})[年년] ?)?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日号일]"),
]
_TIME = re.compile(
    rf"{_BEGIN}(?<!\d[.,:])(?P<hour>[01]?\d|2[0-3])(?=:\d| ?[ap]\.?m)(?::(?P<minute>[0-5]\d)"
    rf"(?::(?P<second>[0-5]\d(?:\.\d+)?))?)?(?: ?(?P<half>[ap])(?:m|\.m\.)|Z)?{_END}",
    re.I,
)
_TOKEN = re.compile(rf"[{_ALNUM}]++(?:(?:[-_/]|(?<=\d)\.(?=\d))[{_ALNUM}]++)*+")
_CURRENCY = rf"(?:{CURRENCY.pattern}|(?i:euros?|dollars?|pounds?))"
_AMOUNT_TOKEN = re.compile(rf"{_CURRENCY}[\d.]+[a-z]*|[\d.]+[Kk]")
_LOOKS_LIKE_ID = re.compile(rf"[{_LETTER}].*\d|^\d+(?:[A-Z]|[-_/][A-Z]+)$|^\d+(?:[-_/]\d+){{2,}}$")
_SCALE = rf"(?P<scale>[kK]| (?i:{'|'.join(word for word in SCALES if len(word) > 1)}))"
_UNIT = rf"(?:{_SCALE}{_END})?(?: ?(?P<after>%|per ?cent|{_CURRENCY})(?![{_ALNUM}])|(?P<suffix>[{_LETTER}]++))?"
_NUMBER = re.compile(
    rf"(?P<sign>(?<![{_ALNUM}\0%)])-)?(?:{_BEGIN}(?P<before>{_CURRENCY}) ?(?P<inner_sign>-)?)?"
    r"(?P<digits>\d{1,3}(?:[ ']\d{3}(?!\d))++(?:[.,]\d+)?|\d++(?:[.,]\d++)*+|(?<![\w.\0])\.\d++)" + _UNIT
)
_ANY_NUMBER_WORD = f"(?:{'|'.join(sorted(NUMBER_WORDS))})"
_SPELLED = re.compile(
    rf"\b(?P<words>(?i:{_ANY_NUMBER_WORD}(?:(?:[ -]|(?<=dred) and |(?<=sand) and ){_ANY_NUMBER_WORD}\b)*))\b{_UNIT}"
)
_NAME = re.compile(rf"(?<!\w){_WORD}")
_CAPITALS = re.compile("[A-Z]{5,}")
_UNITS = {
    **dict.fromkeys(("€", "euro", "euros"), "eur"),
    **dict.fromkeys(("£", "pound", "pounds"), "gbp"),
    **dict.fromkeys(("$", "dollar", "dollars"), "usd cad aud nzd sgd hkd mxn"),
    **dict.fromkeys(("percent", "per cent"), "%"),
    **dict.fromkeys(("st", "nd", "rd", "th"), ""),
    "us$": "usd",
    "¥": "jpy cny",
    "₹": "inr",
    "kr": "sek nok dkk",
    "zł": "pln",
    "kč": "czk",
    "r$": "brl",
}
_LANGUAGES = "en ar bg ca cs da de el es fi fr he hi hr hu id it nb nl pl pt ro ru sk sv th tr uk"


class _Reader:
    """Takes out one form of figure after another, the most particular first, so that a date is not three numbers."""

    def __init__(self, text: str) -> None:
        self._text, self._has_small_letters = text, not text.isupper()
        # Character for character, so that a place in one is the same place in the other.
        self._rest = re.sub(r"(?![0-9])\d", lambda digit: str(unicodedata.decimal(digit[0])), text).translate(_PLAIN)
        self._figures: list[Figure] = []
        self._decimal_marks: set[DecimalMark] = set()

    def read(self) -> list[Figure]:
        numbering = [int(number) for number in _LIST_NUMBER.findall(self._rest)]
        if len(numbering) > 1 and numbering == list(range(1, len(numbering) + 1)):
            self._rest = _LIST_NUMBER.sub(lambda found: " " * len(found[0]), self._rest)
        self._take(_ADDRESS, self._address)
        self._take(_NUMERIC_DATE, self._numeric_date)
        for pattern in _WORDED_DATES:
            self._take(pattern, self._worded_date)
        self._take(_TIME, self._time)
        self._take(_TOKEN, self._id)
        readings = (number_readings(found["digits"]) for found in _NUMBER.finditer(self._rest))
        self._decimal_marks = {mark for found in readings if len(found) == 1 for mark in found}
        self._take(_NUMBER, self._number)
        self._take(_SPELLED, self._spelled_number)
        self._take(_NAME, self._name)
        return sorted(self._figures, key=lambda figure: figure.start)

    def _take(self, pattern: re.Pattern[str], read: Callable[[re.Match[str]], Figure | None]) -> None:
        def blank_if_read(found: re.Match[str]) -> str:
            if (figure := read(found)) is None:
                return found[0]
            self._figures.append(figure)
            return "\0" * len(found[0])

        self._rest = pattern.sub(blank_if_read, self._rest)

    def _figure(
        self,
        kind: Kind,
        found: re.Match[str],
        values: Iterable[Hashable],
        unit: Iterable[str] = (),
        *,
        may_be_a_word: bool = False,
    ) -> Figure:
        written = self._text[found.start() : found.end()]
        readings = frozenset((kind, value) for value in values)
        return Figure(kind, written, found.start(), readings, frozenset(unit), may_be_a_word)

    def _address(self, found: re.Match[str]) -> Figure:
        return self._figure("id", found, [found[0] if "://" in found[0] else found[0].casefold()])

    def _numeric_date(self, found: re.Match[str]) -> Figure | None:
        """03/04/2030 equals 3 April and March 4, since nothing tells which it is, but it is not 04/03/2030."""
        days = date_readings(found[0].removesuffix("T"))
        if not days:
            return None
        some = next(iter(days.values()))
        values = [(order, int(day[5:7]), int(day[8:])) for order in DATE_ORDERS for day in [days.get(order, some)]]
        return self._figure("date", found, values, [some[:4]])

    def _worded_date(self, found: re.Match[str]) -> Figure | None:
        name, year, day = found["month"], found["year"], int(found["day"] or 0)
        months = {int(name)} if name.isdecimal() else _months().get(name.casefold(), set())
        if not months or day > 31 or (name == "may" and not year):
            return None
        values = [(order, month, day) for order in DATE_ORDERS for month in months]
        return self._figure("date", found, values, [year] if year else [])

    def _time(self, found: re.Match[str]) -> Figure | None:
        hour, half = int(found["hour"]), (found["half"] or "").lower()
        if not (half or found["minute"]) or (half and not 1 <= hour <= 12):
            return None
        hour = hour % 12 + 12 * (half == "p") if half else hour
        return self._figure("time", found, [(hour, int(found["minute"] or 0), Decimal(found["second"] or 0))])

    def _id(self, found: re.Match[str]) -> Figure | None:
        token = found[0]
        if _AMOUNT_TOKEN.fullmatch(token):
            return None
        is_id = any(map(str.isdecimal, token)) and (len(token) > 200 or _LOOKS_LIKE_ID.search(token))
        return self._figure("id", found, [token]) if is_id else None

    def _number(self, found: re.Match[str]) -> Figure:
        """1,250 and 1.250 are over a thousand, unless another number in the text shows the mark to be a decimal one."""
        digits, sign = found["digits"], "-" if found["sign"] or found["inner_sign"] else ""
        readings = number_readings(digits)
        if not readings or re.match(r"0\d", digits):
            return self._figure("id", found, [found[0]])
        if len(self._decimal_marks) == 1 and self._decimal_marks <= readings.keys():
            plain = readings[next(iter(self._decimal_marks))]
        else:
            plain = min(readings.values(), key=lambda reading: "." in reading)
        value = Decimal(sign + plain)
        as_written = (sign, digits, found["scale"])
        return self._figure("number", found, [_scaled(value, found), as_written], _unit_of(found))

    def _spelled_number(self, found: re.Match[str]) -> Figure:
        words = re.split("[ -]", found["words"].casefold())
        values = [_scaled(Decimal(hundredths // 100), found) for hundredths in spelled_numbers_in(words)]
        value = values[0] if len(values) == 1 else tuple(values)
        return self._figure("number", found, [value], _unit_of(found), may_be_a_word=found[0].casefold() == "one")

    def _name(self, found: re.Match[str]) -> Figure | None:
        name = found[0].casefold()
        if name in _weekdays():
            return self._figure("weekday", found, _weekdays()[name], may_be_a_word=True)
        if name in _months() and found[0] != "may":
            return self._figure("month", found, _months()[name], may_be_a_word=True)
        is_code = self._has_small_letters and _CAPITALS.fullmatch(found[0])
        return self._figure("capitals", found, [name], may_be_a_word=True) if is_code else None


def _scaled(value: Decimal, found: re.Match[str]) -> Decimal:
    scale = SCALES.get((found["scale"] or "").strip().casefold())
    return value * scale if scale else value


def _unit_of(found: re.Match[str]) -> list[str]:
    unit = (found.groupdict().get("before") or found["after"] or found["suffix"] or "").casefold().rstrip(".")
    return _UNITS.get(unit, unit).split()


@cache
def _months() -> dict[str, set[int]]:
    """Each month's names. Only English ones are short too: other languages' are words such as "set" and "out"."""
    names = [get_month_names("wide", use, code) for code in _LANGUAGES.split() for use in ("format", "stand-alone")]
    english = get_month_names("abbreviated", locale="en")
    return _numbers_by_name([*(pair for months in (*names, english) for pair in months.items()), (9, "Sept")])


@cache
def _weekdays() -> dict[str, set[int]]:
    return _numbers_by_name(pair for code in _LANGUAGES.split() for pair in get_day_names(locale=code).items())


def _numbers_by_name(names: Iterable[tuple[int, str]]) -> dict[str, set[int]]:
    numbers: dict[str, set[int]] = {}
    for number, name in names:
        numbers.setdefault(name.casefold(), set()).add(number)
    return numbers
