"""Numbers however they are written, and what follows simply from them. All are kept in whole hundredths."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, permutations

MAX_RECENT_NUMBERS = 24
# Not the digits of an ID, a date, a time or a phone number.
FIGURE = re.compile(
    r"(?=\d)(?:(?<![\w#])|(?<=\b(?:USD|EUR|GBP|NOK))|(?<=\bkr))(?<!\w[-/])(?<!\d[.,:])"
    r"(?>\d{1,3}(?:[ '’\u00a0\u202f]\d{3}){1,4}(?:[.,]\d{1,2})?(?!\d)|\d{1,15}(?:[.,]\d{1,20}){0,5})"
    r"(?![-/:]\d|\d|_|[A-Za-z]{1,8}\d)"
)
_SPACE = re.compile("[ '’\u00a0\u202f]")
_DECIMAL_POINT_FORM = re.compile(r"(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d+)(?:\.\d+)?")
_DECIMAL_COMMA_FORM = re.compile(r"\d{1,3}(?:\.\d{3})+(?:,\d+)?|\d+,\d{1,2}")
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {word: n for n, word in enumerate(_SMALL.split())} | {w: 20 + 10 * n for n, w in enumerate(_TENS.split())}
SCALES = {"hundred": 100, "k": 1000, "thousand": 1000, "million": 10**6, "billion": 10**9}
NUMBER_WORDS = frozenset(_SPELLED) | {"hundred", "thousand"}
_SCALE = re.compile(r" ?(k|thousand|million|billion)\b", re.IGNORECASE)


def to_hundredths(number: float) -> int:
    """The number without its sign, capped at 1e18 and rounded to whole hundredths."""
    return int(min(abs(number), 1e18) * 100 + 0.500001)


def possible_values(found: re.Match[str]) -> list[int]:
    """What a FIGURE may mean, the likeliest first: 1.234 is just over one in London, and over 1000 in Berlin."""
    text, numbers = _SPACE.sub("", found[0]), []
    if _DECIMAL_POINT_FORM.fullmatch(text):
        numbers.append(float(text.replace(",", "")))
    if _DECIMAL_COMMA_FORM.fullmatch(text):
        numbers.append(float(text.replace(".", "").replace(",", ".")))
    if scale := _SCALE.match(found.string, found.end()):
        numbers = [number * SCALES[scale[1].casefold().replace("ı", "i").replace("\u0307", "")] for number in numbers]
    return [to_hundredths(number) for number in numbers]


def figures_in(text: str) -> Iterator[int]:
    """Every possible value, in hundredths, of each number written in digits. "1,2,3" and "2 100" may be lists."""
    for found in FIGURE.finditer(text):
        if (written := found[0]).isdecimal() and not _SCALE.match(text, found.end()):
            yield int(written) * 100
            continue
        yield from (values := possible_values(found))
        if not values or " " in written:
            yield from (int(part) * 100 for part in re.split("[ ,]", written) if part.isdecimal())


def spelled_numbers_in(words: Iterable[str]) -> Iterator[int]:
    """The numbers spelled out in English words, such as "two hundred and fifty", in hundredths."""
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


class KnownNumbers:
    """Numbers seen so far. One side of a sum may be any of them and the other is a recent one, to bound the work."""

    def __init__(self) -> None:
        self.given: set[int] = set()
        self.rates: deque[int] = deque(maxlen=12)  # of the last percentages: taken, added and taken off
        self._rounded: set[int] = set()
        self._recent: dict[int, None] = {}

    def add(self, numbers: Sequence[int]) -> None:
        """Record the numbers as given, with their rounded forms, and make the last of them recent."""
        self.given.update(numbers)
        self._rounded.update((n + step // 2) // step * step for n in numbers if n % 100 for step in (10, 100))
        # A long whole number is more likely an ID than a quantity.
        self.recall([number for number in numbers if number and (number % 100 or number < 10**8)][-MAX_RECENT_NUMBERS:])

    def recall(self, numbers: Iterable[int]) -> None:
        """Mark these numbers as the most recent, and drop the oldest from the recent ones."""
        for number in numbers:
            self._recent.pop(number, None)
            self._recent[number] = None
        for number in list(islice(self._recent, max(len(self._recent) - MAX_RECENT_NUMBERS, 0))):
            del self._recent[number]

    def backs(self, number: int, beside: Sequence[int] = ()) -> bool:
        """Whether the number was given, or follows by simple arithmetic from those that were.

        `beside` are backed numbers that stand with it, in their order, such as the lines above a total.
        """
        given = self.given
        if not number or number in given:
            return True
        beside = beside[-MAX_RECENT_NUMBERS:]
        for other in (*beside, *self._recent):
            if number - other in given or number + other in given or other - number in given:
                return True
            if not other:
                continue
            # A product has a whole number on one side, or else a percentage.
            if (number % other == 0 and number // other * 100 in given) or (
                other % 100 == 0 and number * 100 % other == 0 and number * 100 // other in given
            ):
                return True
            if self.rates and any(abs(other * rate - number * 10_000) < 10_000 for rate in self.rates):
                return True
        return _is_derivable(number, beside)

    def is_rounded(self, number: int) -> bool:
        """Whether it is a given number with decimals, rounded to a tenth or to a whole."""
        return number in self._rounded

    def is_share(self, percent: int, step: int, beside: Sequence[int]) -> bool:
        """Whether it is a recent number's share of, or change from, another, to the nearest `step`, or is given."""
        candidates = {*beside[-6:], *list(self._recent)[-8:]} - {0}
        shares = (10_000 * part / whole for n, whole in permutations(candidates, 2) for part in (n, abs(n - whole)))
        return any(abs(share - percent) <= step / 2 for share in shares) or (
            percent % 100 == 0 and percent // 100 in self.given
        )


def _is_derivable(number: int, beside: Sequence[int]) -> bool:
    """Whether it follows from two of `beside`, or sums a row of them, or every second or third, as in a column."""
    known = set(beside)
    for other in known - {0}:
        if known & {number - other, number + other} or (number % other == 0 and number // other <= 10):
            return True
        if number * 2 in (other, other + 1, other - 1):
            return True
    rows = (beside[start::step] for step in (1, 2, 3) for start in range(len(beside)))
    # Old and new prices in turn give the sum of their differences.
    alternating = ([n if at % 2 else -n for at, n in enumerate(beside[start:])] for start in range(len(beside)))
    return any(number in map(abs, accumulate(row)) for row in chain(rows, alternating))
