"""The stretches of time that the dashboard shows. Days are UTC's, and weeks begin on Monday."""

from dataclasses import dataclass
from datetime import date, timedelta

from django.utils.dateformat import format as written

from handoffs.models.total import Span

DAY = timedelta(days=1)
# Each is a few bars of one span, so a page reads as many totals for a year as for a fortnight.
PERIODS = {
    "1d": ("1 day", Span.DAY, 1),
    "7d": ("7 days", Span.DAY, 7),
    "30d": ("30 days", Span.DAY, 30),
    "13w": ("13 weeks", Span.WEEK, 13),
    "12m": ("12 months", Span.MONTH, 12),
}
USUAL = "30d"


@dataclass(frozen=True)
class Period:
    span: Span
    starts: tuple[date, ...]  # of its bars

    @property
    def first(self) -> date:
        return self.starts[0]

    @property
    def last(self) -> date:
        return start_after(self.span, self.starts[-1]) - DAY

    @property
    def words(self) -> str:
        if self.first == self.last:
            return written(self.first, "j M Y")
        first = written(self.first, "j M" if self.first.year == self.last.year else "j M Y")
        return f"{first} to {written(self.last, 'j M Y')}"

    def bar_words(self, start: date) -> str:
        return ("Week of " if self.span == Span.WEEK else "") + written(
            start, "M Y" if self.span == Span.MONTH else "j M"
        )

    def next_last(self) -> date:
        """The last day of the period that follows."""
        start = self.starts[-1]
        for _ in range(len(self.starts) + 1):
            start = start_after(self.span, start)
        return start - DAY


def period_of(name: str, until: date) -> Period:
    _, span, bars = PERIODS[name]
    starts = [start_of(span, until)]
    while len(starts) < bars:
        starts.append(start_of(span, starts[-1] - DAY))
    return Period(span, tuple(reversed(starts)))


def start_of(span: str, day: date) -> date:
    if span == Span.MONTH:
        return day.replace(day=1)
    return day - DAY * day.weekday() if span == Span.WEEK else day


def start_after(span: Span, start: date) -> date:
    return start_of(span, start + DAY * {Span.DAY: 1, Span.WEEK: 7, Span.MONTH: 31}[span])
