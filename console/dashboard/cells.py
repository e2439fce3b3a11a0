"""A table of figures as a page shows it, and how its numbers are written."""

from collections.abc import Sequence
from dataclasses import dataclass

from console.dashboard.figures import stored_cost_to_decimal
from monitor.rules.wording import format_money
from workflows.lib.values import duration


@dataclass(frozen=True)
class Cell:
    text: str
    href: str = ""
    hint: str = ""
    bar: str = ""  # its length, in percent


@dataclass(frozen=True)
class Table:
    """A table of figures. The first cell of each row names the row."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def count_cell(count: int, href: str, *, bar_max: int = 0, hint: str = "") -> Cell:
    """Returns a cell with a count that links to its runs. With `bar_max`, it is drawn as a bar too."""
    if not count:
        return Cell("0")
    return Cell(f"{count:,}", href, hint, f"{max(100 * count / bar_max, 1):.1f}" if bar_max else "")


def format_percent(share: float) -> str:
    """Writes a share as a percentage, saying 0% and 100% only of none and all."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def format_count(amount: float) -> str:
    return f"{round(amount):,}"


def format_cost(amount: float) -> str:
    """Writes a stored cost (scaled by COST_PLACES) as money, to 2 places or 3 significant digits if that is finer."""
    exact = stored_cost_to_decimal(amount)
    return format_money(round(exact, max(2, 2 - exact.adjusted())))


def format_duration(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 999.5 else duration(milliseconds / 1000)
