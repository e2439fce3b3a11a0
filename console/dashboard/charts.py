"""Columns over a period. The server draws them, so each part is a plain link and no style is inline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from console.dashboard.figures import Counts
from console.dashboard.selection import Selection

WIDEST = 12  # percent of the chart


@dataclass(frozen=True)
class Series:
    name: str  # of what is drawn, in the totals
    figure: str  # that it leads to
    label: str


@dataclass(frozen=True)
class Part:
    """Its place and size are in percent of the chart."""

    figure: str
    href: str
    words: str
    x: str
    y: str
    width: str
    height: str


@dataclass(frozen=True)
class Chart:
    title: str
    columns: list[list[Part]]  # each from the bottom up
    scale: list[str]  # from the top down
    dates: list[str]


def chart_of(
    title: str,
    series: Sequence[Series],
    bars: Mapping[date, Counts],
    selection: Selection,
    write: Callable[[float], str],
) -> Chart:
    period = selection.period
    top = _round_top(max((sum(counts[one.name] for one in series) for counts in bars.values()), default=0))
    room = 100 / len(period.starts)
    width = min(room * 0.74, WIDEST)
    columns = []
    for place, start in enumerate(period.starts):
        parts, y, when, x = [], 100.0, period.bar_words(start), (place + 0.5) * room - width / 2
        for one in series:
            if amount := bars.get(start, Counts())[one.name]:
                y -= (height := 100 * amount / top)
                box = (f"{number:.2f}" for number in (x, y, width, height))
                words = f"{when}, {one.label.lower()}: {write(amount)}"
                parts.append(Part(one.figure, selection.behind(one.figure, bar=start), words, *box))
        columns += [parts] if parts else []
    ends = dict.fromkeys((period.first, period.starts[-1]))
    return Chart(title, columns, [write(top), write(top / 2), "0"], [period.bar_words(start) for start in ends])


def _round_top(most: int) -> int:
    """A round number whose half is whole too."""
    unit: int = 10 ** (len(str(most)) - 1)
    tops = (unit * tenths // 10 for tenths in (12, 16, 20, 30, 40, 50, 60, 80, 100))
    return next(top for top in tops if top >= most and top % 2 == 0)
