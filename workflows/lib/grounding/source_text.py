"""A text that values were taken from: where each stands, and what the text itself says of how it writes them."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from workflows.lib.documents.currency_signs import currencies_meant
from workflows.lib.documents.notation import date_readings, number_readings
from workflows.lib.region import NO_REGION, DateOrder, DecimalMark

QUOTE_LENGTH = 120
PAGE_BREAK = "\f"
_FIGURE = re.compile(r"(?:(?<![\w.,])\.)?[0-9]+(?:[.,'’][0-9]+)*")
_SPACED_FIGURE = re.compile(r"(?<![0-9.,])[0-9]{1,3}(?:[ \u00a0\u202f\u2009][0-9]{3}){1,6}(?:[.,][0-9]+)?(?![0-9])")
_NUMERIC_DATE = re.compile(r"(?<![0-9])[0-9]{1,4}([-/.]) ?[0-9]{1,2}\1 ?[0-9]{1,4}(?![0-9])")
_WORD = r"[^\s\d,./-]{3,14}"
_DATES_IN_WORDS = [
    re.compile(rf"(?<!\w)(?=({pattern})(?![0-9]))")
    for pattern in (
        rf"[0-9]{{1,2}}[^\s\d]{{0,2}}(?: de | of |[ /-]){_WORD}\.?,?(?: de |[ /-])[0-9]{{2,4}}",
        rf"{_WORD}\.?[ /-][0-9]{{1,2}}[^\s\d]{{0,3}}[ /-][0-9]{{2,4}}",
        r"[0-9]{4}[年년] ?[0-9]{1,2}[月월] ?[0-9]{1,2}[日일]",
    )
]
_SIGN = r"[A-Z]{0,2}[$£¥]|[^\W\d_]+|[^\w\s]"
_SIGNS = re.compile(_SIGN)
_SIGN_BEFORE = re.compile(rf"({_SIGN})\.?[^\S\n]*[-−(]?$")
_SIGN_AFTER = re.compile(rf"(?:[.,]-+)?[^\S\n]*({_SIGN})")
_MINUS_BEFORE = re.compile(r"(?<![\w-])[-−](?:[A-Z]{0,3}[^\w\s-]? ?)(?<![-−] )$")
_MINUS_AFTER = re.compile(r"[-−](?![\w-])")
_CLOCK_OR_DAY = re.compile(r"(?:[0-2]?[0-9]|3[01])\.[0-5][0-9]")
_REACH = 24  # characters on either side of a figure in which its currency may stand


@dataclass(frozen=True, order=True)
class Span:
    start: int
    end: int
    text: str


class SourceText:
    """Each index is built at its first use, in one pass over the text."""

    def __init__(self, text: str) -> None:
        self.text = unicodedata.normalize("NFC", text)

    def find_words(self, words: str) -> list[Span]:
        """Where these words stand, in any case and with any spaces, but not as a part of a longer number."""
        pattern = r"\s+".join(map(re.escape, words.split()))
        edges = r"(?<![0-9])" * words[:1].isdigit(), r"(?![0-9])" * words[-1:].isdigit()
        return [_span(found) for found in re.finditer(pattern.join(edges), self.text, re.IGNORECASE)] if pattern else []

    def has_digits_of(self, words: str) -> bool:
        """Whether each run of digits in these words stands in the text, perhaps split up as a phone number is."""
        patterns = (r"[ ./()-]{0,2}".join(run) for run in re.findall("[0-9]+", words))
        return all(re.search(rf"(?<![0-9]){pattern}(?![0-9])", self.text) for pattern in patterns)

    def find_number(self, number: Decimal) -> list[Span]:
        """The figures that can be read as this number, whatever their sign."""
        return self._figures_by_value.get(number.copy_abs(), [])

    def find_date(self, day: str) -> list[Span]:
        """The dates that can be read as this ISO date."""
        return self._dates_by_value.get(day, [])

    @cached_property
    def decimal_mark(self) -> DecimalMark | None:
        """The mark that the text's amounts show, if they agree. A time, such as 10.30, or a clause, 3.1, shows none."""
        marks = {
            mark
            for figure, spans in self._figures.items()
            if len(readings := number_readings(figure)) == 1
            for mark in readings
            if _has_shape_of_amount(figure) or any(map(self.signs_beside, spans))
        }
        return marks.pop() if len(marks) == 1 else None

    def date_order(self, like: str) -> DateOrder | None:
        """The order that the text's dates show, if they agree. Only those punctuated `like` this one count."""
        shape = _NUMERIC_DATE.search(like)
        orders = self._orders_by_separator.get(shape[1], set()) if shape else set()
        return next(iter(orders)) if len(orders) == 1 else None

    @cached_property
    def signs(self) -> list[str]:
        """Every sign, code and word in the text that may name a currency."""
        return [sign for sign in dict.fromkeys(_SIGNS.findall(self.text)) if currencies_meant(sign, NO_REGION)]

    def signs_beside(self, figure: Span) -> list[str]:
        before = _SIGN_BEFORE.search(self.text[max(figure.start - _REACH, 0) : figure.start].rpartition("\n")[2])
        after = _SIGN_AFTER.match(self.text, figure.end, figure.end + _REACH)
        return [found[1] for found in (before, after) if found and currencies_meant(found[1], NO_REGION)]

    def is_negative(self, figure: Span) -> bool:
        """Whether a minus is attached to the figure. Brackets may only be brackets."""
        before = self.text[max(figure.start - _REACH, 0) : figure.start].rpartition("\n")[2]
        return bool(_MINUS_BEFORE.search(before) or _MINUS_AFTER.match(self.text, figure.end))

    def place_of(self, span: Span) -> str:
        """Such as "Line 4", or "Page 2, line 4" in a text that has pages."""
        page = bisect_right(self._page_starts, span.start)
        lines, top = self._line_starts, self._page_starts[page - 1]
        line = bisect_right(lines, span.start) - bisect_right(lines, top)
        return f"Page {page}, line {line + 1}" if len(self._page_starts) > 1 else f"Line {line + 1}"

    def distance(self, anchor: Span, span: Span) -> tuple[int, int]:
        """How far apart two spans are: in pages, and then in lines."""
        pages, lines = (
            abs(bisect_right(starts, anchor.start) - bisect_right(starts, span.start))
            for starts in (self._page_starts, self._line_starts)
        )
        return pages, lines

    def quote(self, span: Span) -> str:
        """The line that the span is in, or of a long one the part around it."""
        line = bisect_right(self._line_starts, span.start)
        start, end = self._line_starts[line - 1], (self._line_starts[line : line + 1] or [len(self.text)])[0]
        before = re.sub(r"\s+", " ", self.text[max(start, span.start - 8 * QUOTE_LENGTH) : span.start]).lstrip()
        rest = " ".join(self.text[span.start : min(max(end, span.end), span.start + 8 * QUOTE_LENGTH)].split())
        room = max(QUOTE_LENGTH - len(rest), QUOTE_LENGTH // 2)
        quote = (before if len(before) <= room else f"…{before[-room:]}") + rest
        return quote if len(quote) <= QUOTE_LENGTH + 1 else f"{quote[:QUOTE_LENGTH]}…"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(rf"\n?{PAGE_BREAK}\n?|\n", self.text))]

    @cached_property
    def _page_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(rf"{PAGE_BREAK}\n?", self.text))]

    @cached_property
    def _figures(self) -> dict[str, list[Span]]:
        """Where each figure stands. "2 100.00" may be one or two, and "5,12.50" is two cells, so all are listed."""
        figures = defaultdict(list)
        for pattern in (_FIGURE, _SPACED_FIGURE):
            for span in map(_span, pattern.finditer(self.text)):
                for figure in [span] if span.text in figures or number_readings(span.text) else _cells(span):
                    figures[figure.text].append(figure)
        return figures

    @cached_property
    def _figures_by_value(self) -> dict[Decimal, list[Span]]:
        index = defaultdict[Decimal, list[Span]](list)
        for figure, spans in self._figures.items():
            for number in set(map(Decimal, number_readings(figure).values())):
                index[number] += spans
        return index

    @cached_property
    def _dates_by_value(self) -> dict[str, list[Span]]:
        spans = [_span(found) for found in _NUMERIC_DATE.finditer(self.text)]
        spans += [_span(found, 1) for pattern in _DATES_IN_WORDS for found in pattern.finditer(self.text)]
        index = defaultdict(list)
        for span in spans:
            for day in set(date_readings(span.text).values()):
                index[day].append(span)
        return index

    @cached_property
    def _orders_by_separator(self) -> dict[str, set[DateOrder]]:
        orders = defaultdict[str, set[DateOrder]](set)
        for found in _NUMERIC_DATE.finditer(self.text):
            # With a short year and no slashes, it may as well be a version or a bank's sort code.
            is_date = found[1] == "/" or re.search("[0-9]{4}$", found[0])
            if is_date and len(readings := date_readings(found[0])) == 1:
                orders[found[1]].update(readings)
        return orders


def _span(found: re.Match[str], group: int = 0) -> Span:
    return Span(*found.span(group), found[group])


def _cells(span: Span) -> Iterator[Span]:
    for cell in re.finditer("[^,]+", span.text):
        yield Span(span.start + cell.start(), span.start + cell.end(), cell[0])


def _has_shape_of_amount(figure: str) -> bool:
    has_both_marks = "." in figure and "," in figure
    return has_both_marks or bool(re.search(r"[.,][0-9]{2}$", figure) and not _CLOCK_OR_DAY.fullmatch(figure))
