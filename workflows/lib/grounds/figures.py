"""Numbers however they are written, and what follows simply from them. All are kept in whole hundredths."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, permutations

RECENT = 24
# Not the digits of an ID, a date, a time or a phone number.
FIGURE = re.compile(
    r"(?=\d)(?:(?<![\w#])|(?<=\b(?:USD|EUR|GBP|NOK))|(?<=\bkr))(?<!\w[-/])(?<!\d[.,:])"
    r"(?>\d{1,3}(?:[ '’\u00a0\u202f]\d{3}){1,4}(?:[.,]\d{1,2})?(?!\d)|\d{1,15}(?:[.,]\d{1,20}){0,5})"
    r"(?![-/:]\d|\d|_|[A-Za-z]{1,8}\d)"
)
_SPACE = re.compile("[ '’\u00a0\u202f]")
_POINTED = re.compile(r"(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d+)(?:\.\d+)?")
_COMMAED = re.compile(r"\d{1,3}(?:\.\d{3})+(?:,\d+)?|\d+,\d{1,2}")
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {word: n for n, word in enumerate(_SMALL.split())} | {w: 20 + 10 * n for n, w in enumerate(_TENS.split())}
SCALES = {"hundred": 100, "k": 1000, "thousand": 1000, "million": 10**6, "billion": 10**9}
NUMBER_WORDS = frozenset(_SPELLED) | {"hundred", "thousand"}
_SCALE = re.compile(r" ?(k|thousand|million|billion)\b", re.IGNORECASE)


def hundredths(number: float) -> int:
    return int(min(abs(number), 1e18) * 100 + 0.500001)


def readings(found: re.Match[str]) -> list[int]:
    """Of a FIGURE, the likeliest first: 1.234 is a little over one in London and over a thousand in Berlin."""
    text, numbers = _SPACE.sub("", found[0]), []
    if _POINTED.fullmatch(text):
        numbers.append(float(text.replace(",", "")))
    if _COMMAED.fullmatch(text):
        numbers.append(float(text.replace(".", "").replace(",", ".")))
    if scale := _SCALE.match(found.string, found.end()):
        numbers = [number * SCALES[scale[1].casefold().replace("ı", "i").replace("\u0307", "")] for number in numbers]
    return [hundredths(number) for number in numbers]


def figures_in(text: str) -> Iterator[int]:
    """Every way to read each. "1,2,3" and "2 100" may be lists."""
    for found in FIGURE.finditer(text):
        if (written := found[0]).isdecimal() and not _SCALE.match(text, found.end()):
            yield int(written) * 100
            continue
        yield from (ways := readings(found))
        if not ways or " " in written:
            yield from (int(part) * 100 for part in re.split("[ ,]", written) if part.isdecimal())


def spelled_in(words: Iterable[str]) -> Iterator[int]:
    """English only: "two hundred and fifty"."""
    thousands = rest = 0
    for word in (*words, ""):
        if word in _SPELLED:
            if rest % 10 or 0 < rest % 100 < 20:
                yield (thousands + rest) * 100
                thousands = rest = 0
            rest += _SPELLED[word]
        elif word == "hundred":
            rest = (rest % 100 or 1) * 100
        elif word == "thousand":
            thousands, rest = (rest or 1) * 1000, 0
        elif (thousands or rest) and (word != "and" or rest % 100):
            yield (thousands + rest) * 100
            thousands = rest = 0


class Numbers:
    """One side of a sum may be any given number and the other is a recent one, so the work is bounded."""

    def __init__(self) -> None:
        self.given: set[int] = set()
        self.rates: deque[int] = deque(maxlen=12)  # of the last percentages: taken, added and taken off
        self._rounded: set[int] = set()
        self._recent: dict[int, None] = {}

    def add(self, numbers: Sequence[int]) -> None:
        self.given.update(numbers)
        self._rounded.update((one + step // 2) // step * step for one in numbers if one % 100 for step in (10, 100))
        # A long whole number is more likely an ID than a quantity.
        self.recall([one for one in numbers if one and (one % 100 or one < 10**8)][-RECENT:])

    def recall(self, numbers: Iterable[int]) -> None:
        for one in numbers:
            self._recent.pop(one, None)
            self._recent[one] = None
        for one in list(islice(self._recent, max(len(self._recent) - RECENT, 0))):
            del self._recent[one]

    def backs(self, number: int, beside: Sequence[int] = ()) -> bool:
        """`beside` are backed numbers that stand with it, in their order, such as the lines above a total."""
        given = self.given
        if not number or number in given:
            return True
        beside = beside[-RECENT:]
        for one in (*beside, *self._recent):
            if number - one in given or number + one in given or one - number in given:
                return True
            if not one:
                continue
            # A product has a whole number on one side, or else a percentage.
            if (number % one == 0 and number // one * 100 in given) or (
                one % 100 == 0 and number * 100 % one == 0 and number * 100 // one in given
            ):
                return True
            if self.rates and any(abs(one * rate - number * 10_000) < 10_000 for rate in self.rates):
                return True
        return _follows(number, beside)

    def is_rounded(self, number: int) -> bool:
        return number in self._rounded

    def is_share(self, percent: int, step: int, beside: Sequence[int]) -> bool:
        """Whether it is one number's share of another, or the change from one to another, to the nearest `step`."""
        some = {*beside[-6:], *list(self._recent)[-8:]} - {0}
        shares = (10_000 * part / whole for one, whole in permutations(some, 2) for part in (one, abs(one - whole)))
        return any(abs(share - percent) <= step / 2 for share in shares) or (
            percent % 100 == 0 and percent // 100 in self.given
        )


def _follows(number: int, beside: Sequence[int]) -> bool:
    """From two of them, or as the sum of a row of them, or of every second or third, as in a table's column."""
    known = set(beside)
    for one in known - {0}:
        if known & {number - one, number + one} or (number % one == 0 and number // one <= 10):
            return True
        if number * 2 in (one, one + 1, one - 1):
            return True
    rows = (beside[start::step] for step in (1, 2, 3) for start in range(len(beside)))
    # Old and new prices in turn give the sum of their differences.
    turns = ([one if at % 2 else -one for at, one in enumerate(beside[start:])] for start in range(len(beside)))
    return any(number in map(abs, accumulate(row)) for row in chain(rows, turns))
