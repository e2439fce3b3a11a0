"""A table of figures as a page shows it, and how its numbers are written."""

from collections.abc import Sequence
from dataclasses import dataclass

from console.dashboard.figures import as_money
from monitor.rules.wording import money
from monitor.watcher.kinds import KINDS
from workflows.lib.values import duration


@dataclass(frozen=True)
class Cell:
    text: str
    href: str = ""
    hint: str = ""
    bar: str = ""  # its length, in percent


@dataclass(frozen=True)
class Table:
    """The first cell of each row names it."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def count_cell(count: int, href: str, *, most: int = 0, hint: str = "") -> Cell:
    """With `most`, it is drawn as a bar too."""
    if not count:
        return Cell("0")
    return Cell(f"{count:,}", href, hint, f"{max(100 * count / most, 1):.1f}" if most else "")


def percent(part: float) -> str:
    """It says 0% and 100% only of none and all."""
    if 0 < part < 0.001 or 0.999 < part < 1:
        return "under 0.1%" if part < 0.5 else "over 99.9%"
    return f"{100 * part:.1f}".removesuffix(".0") + "%"


def whole(amount: float) -> str:
    return f"{round(amount):,}"


def cost(amount: float) -> str:
    exact = as_money(amount)
    return money(round(exact, max(2, 2 - exact.adjusted())))


def time_taken(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 999.5 else duration(milliseconds / 1000)


def trigger_label(kind: str) -> str:
    return KINDS[kind].label if kind in KINDS else kind
