"""Where a sheet's headings are: under any title, perhaps over several rows, and perhaps with a row of units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from statistics import median_high

from workflows.lib.documents.columns import is_unit, read_figure
from workflows.lib.documents.currency_signs import currencies_meant
from workflows.lib.documents.grid import COVERED, Line
from workflows.lib.documents.notation import date_readings, number_readings
from workflows.lib.region import NO_REGION

MAX_TITLE_LINES = 20
MAX_HEADING_ROWS = 3
_REMARK = re.compile(r"(#|//) ?\w|.*:$|.*: ")
_YEAR = re.compile(r"(19|20)[0-9]{2}")
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_NO_UNIT = re.compile(r"-+|–|—|units?:?|einheit(en)?:?|unités?|unidad(es)?|text|date|[dmyjt./-]{8,10}", re.I)


@dataclass(frozen=True)
class Headings:
    """The `lines` that name the columns, the line of `units` under them, and the heading that they give each column."""

    lines: list[Line]
    units: Line | None
    names: list[str]

    @property
    def last(self) -> int:
        return (self.units or self.lines[-1])[0]


def find_headings(start: Sequence[Line], at: int | None = None) -> Headings:
    """The headings among `start`, the first lines that are not blank. They begin at index `at`, if that is known."""
    if at is None:
        fitting = (
            at
            for at, line in enumerate(start[:MAX_TITLE_LINES])
            if _groups_next_line(start[at:]) or not _is_title(line, start[at + 1 :])
        )
        at = next(fitting, 0)
    end = at + 1
    while end - at < MAX_HEADING_ROWS and _groups_next_line(start[end - 1 :]):
        end += 1
    lines = list(start[at:end])
    rows = [_spread(upper, lower) for (_, upper), (_, lower) in pairwise(lines)] + [lines[-1][1]]
    names = [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip_longest(*rows, fillvalue="")]
    if not _is_units_row(names, start[end:]):
        return Headings(lines, None, names)
    with_units = [_with_unit(name, unit) for name, unit in zip_longest(names, start[end][1], fillvalue="")]
    return Headings(lines, start[end], with_units)


def _is_title(line: Line, below: Sequence[Line]) -> bool:
    if not below:
        return False
    filled = [cell for cell in line[1] if cell]
    widths = [sum(map(bool, cells)) for _, cells in below]
    widest = max(widths[:MAX_TITLE_LINES])
    gaps = [later[0] - earlier[0] > 1 for earlier, later in pairwise([line, *below[:3]])]
    if len(filled) >= widest:
        # In a sheet of one or two columns, a title is as wide as the rows.
        is_sentence = bool(_REMARK.match(filled[0])) or (len(filled) == 1 and len(filled[0].split()) > 2)
        return widest <= 2 and is_sentence and len(below) > 1 and gaps.count(True) == 1 and _has_only_words(below[0])
    if len(filled) == 1:
        # Over an unnamed column of row numbers, one heading stands alone too.
        return widest > 2 or _first_filled_column(line) <= _first_filled_column(below[0])
    has_better = any(width == widest and _has_only_words(row) for row, width in zip(below[:6], widths, strict=False))
    is_narrow = len(filled) <= median_high(widths) / 2
    is_apart = any(gaps) and not all(gaps)
    return has_better and (is_narrow or is_apart or bool(_REMARK.match(filled[0])) or not _has_only_words(line))


def _first_filled_column(line: Line) -> int:
    return next(at for at, cell in enumerate(line[1]) if cell)


def _has_only_words(line: Line) -> bool:
    return not any(map(_is_value, line[1]))


def _is_value(cell: str) -> bool:
    return bool(cell and (read_figure(cell) or number_readings(cell.removesuffix("%")) or date_readings(cell)))


def _spread(upper: list[str], lower: list[str]) -> list[str]:
    """The upper row, with each heading also over the columns that it spans. A CSV file shows that only by a gap."""
    has_merges = any(cell is COVERED for cell in upper)
    spread, group = [], ""
    for cell, under in zip_longest(upper, lower, fillvalue=""):
        is_spanned = cell is COVERED if has_merges else not cell and under
        spread.append(group if is_spanned else cell)
        group = spread[-1] if under or has_merges else ""
    return spread


def _groups_next_line(lines: Sequence[Line]) -> bool:
    """Whether the first line has headings that each span several in the second, as "Net" does "EUR" and "USD"."""
    if len(lines) < 3 or lines[1][0] != lines[0][0] + 1:
        return False
    width = max(len(lines[0][1]), len(lines[1][1]))
    upper, lower = (cells + [""] * (width - len(cells)) for _, cells in lines[:2])
    spread = _spread(upper, lower)
    spanned = {at for at in range(width) if spread[at] and not upper[at] and lower[at]}
    if not spanned or any(_is_value(cell) and not _YEAR.fullmatch(cell) for cell in upper + lower):
        return False
    groups = [at - 1 for at in spanned if upper[at - 1]]
    alone = [at for at in range(width) if upper[at] and at not in groups]
    if any(lower[at] not in ("", upper[at]) and not _is_unit_or_currency(lower[at]) for at in alone):
        return False
    is_first_grouped = _first_filled_column(lines[0]) in groups and not any(lower[: min(groups)])
    if any(_REMARK.match(cell) for cell in upper) or (is_first_grouped and len(groups) == 1 and not alone):
        return False  # a title
    if any(cell is COVERED for cell in upper):
        return True
    named = [cell for cell in lower if cell]
    has_repeats = len(set(named)) < len(named)
    is_over_values = any(_is_value(cell) for _, cells in lines[2:12] for at, cell in enumerate(cells) if at in spanned)
    if any(_YEAR.fullmatch(cell) for cell in lower) and not (alone and has_repeats):
        return False
    return is_over_values and bool(alone or has_repeats or (len(groups) > 1 and not is_first_grouped))


def _is_units_row(names: list[str], lines: Sequence[Line]) -> bool:
    """Whether the first line has only units, and one of them stands over figures."""
    if len(lines) < 2 or any(map(_is_value, cells := lines[0][1])) or any(cells[len(names) :]):
        return False
    units = [at for at, cell in enumerate(cells) if cell and not _NO_UNIT.fullmatch(cell)]
    known = [at for at in units if _is_unit_or_currency(cells[at])]
    figures = {at for _, below in lines[1:12] for at in units if at < len(below) and _is_value(below[at])}
    return bool(figures.intersection(known)) and all(at in figures or _BRACKETED.fullmatch(cells[at]) for at in units)


def _is_unit_or_currency(cell: str) -> bool:
    parts = cell.removeprefix("in ").split("/")
    known = (is_unit(part) or currencies_meant(part, NO_REGION) for part in parts)
    return bool(_BRACKETED.fullmatch(cell)) or (cell.casefold() != "n/a" and all(known))


def _with_unit(name: str, unit: str) -> str:
    unit = unit[1:-1].strip() if _BRACKETED.fullmatch(unit) else unit
    return name if not unit or unit == name or _NO_UNIT.fullmatch(unit) else f"{name} ({unit})".strip()
