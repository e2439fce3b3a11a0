"""Any tabular file as named columns and rows of text.

It is gone through twice: once to find its faults and what its columns hold, and once to give the rows.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from workflows.lib.documents.columns import NUMBERS, Survey
from workflows.lib.documents.dates import Order
from workflows.lib.documents.decoding import decode
from workflows.lib.documents.delimited import delimited_grid
from workflows.lib.documents.errors import Ambiguous, Unreadable
from workflows.lib.documents.formats import format_of
from workflows.lib.documents.grid import Exact, Grid, Line
from workflows.lib.documents.headings import column_names, find_headings
from workflows.lib.documents.limits import LONGEST_CELL, MOST_CELLS, MOST_COLUMNS, MOST_ROWS
from workflows.lib.documents.numbers import Mark, number_readings
from workflows.lib.documents.records import looks_like_json, records_grid
from workflows.lib.documents.workbook import workbook_grids
from workflows.lib.values import shorten

_FENCED = re.compile(r"\s*```\w*(\n.*\n)```\s*", re.S)  # as copied from a chat
_TOTAL = re.compile(r"(grand total|totals?|sum|summe|gesamt|totaal|totale):?", re.I)


@dataclass(frozen=True)
class Reading:
    """What a person has said about a file. What is left open is worked out from the file."""

    sheet: str = ""
    headings_row: int | None = None
    decimal_mark: Mark | None = None
    date_order: Order | None = None
    as_written: bool = False


@dataclass(frozen=True)
class Sheet:
    """`notes` tell a person all that was left out or rewritten. A column with one of the `doubts` is as written."""

    columns: list[str]
    count: int
    rows: Callable[[], Iterator[Line]]
    notes: list[str]
    doubts: list[Ambiguous]


def grids_of(name: str, content: bytes) -> list[Grid]:
    kind = format_of(name, content)
    if kind == "workbook":
        return workbook_grids(name, content)
    if kind == "text":
        text = decode(name, content)
        text = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
        if looks_like_json(name, text):
            return [records_grid(name, text)]
        if not text[:200].lstrip().lower().startswith(("<?xml", "<!doctype", "<html", "<table")):
            grid = delimited_grid(name, text)
            # Counting is far quicker than checking, so a file that is too long is refused at once.
            if text.count("\n") > MOST_ROWS:
                filled = (None for _, cells in grid.lines() if any(cells))
                if list(islice(filled, MOST_ROWS + 100, MOST_ROWS + 101)):
                    raise _too_many_rows(name)
            return [grid]
    raise Unreadable(f"“{name}” is a document or a web page, not a spreadsheet. Save its rows as XLSX or CSV.")


def choose_grid(name: str, grids: Sequence[Grid], wanted: str) -> Grid:
    """With none wanted, the first that looks like a table and not like a cover sheet."""
    if wanted and any(grid.name for grid in grids):
        if found := next((grid for grid in grids if grid.name.casefold() == wanted.casefold()), None):
            return found
        names = ", ".join(f"“{grid.name}”" for grid in grids)
        raise Unreadable(f"“{name}” has no sheet called “{shorten(wanted, 60)}”. Choose one of {names}.")
    for least in (2, 1):
        for grid in grids:
            if sum(sum(map(bool, cells)) >= least for _, cells in islice(filled_lines(grid), 30)) >= least:
                return grid
    raise _empty(name)


def filled_lines(grid: Grid) -> Iterator[Line]:
    for number, cells in grid.lines():
        cells = [cell if isinstance(cell, Exact) else cell.strip().replace("\u00a0", " ") for cell in cells]
        if any(cells):
            yield number, cells


def read_sheet(name: str, grid: Grid, reading: Reading, progress: Callable[[int], None] = lambda _: None) -> Sheet:
    """`progress` is told now and then how many rows have been checked."""
    start = list(islice(filled_lines(grid), 100))
    top, headings = _headings(name, grid, start, reading.headings_row)
    left_out: dict[str, int] = {}
    body = partial(_body, grid, (top, headings), left_out, keeps_all=reading.as_written or grid.starts_with_headings)

    surveys, count = _survey(name, grid, headings, body(), progress)
    kept = [at for at, survey in enumerate(surveys) if survey.is_used or (at < len(headings) and headings[at])]
    if len(kept) > MOST_COLUMNS:
        raise Unreadable(f"“{name}” has {len(kept):,} columns, and the most is {MOST_COLUMNS}. Leave some out.")
    columns = column_names([headings[at] if at < len(headings) else "" for at in kept])
    notes, doubts = [], []
    if start[0][0] < top:
        title = shorten(" ".join(start[0][1]), 60)
        notes.append(f"The headings are in {grid.unit} {top}. What is above them (“{title}”) is left out.")
    notes += [f"{grid.unit.capitalize()} {number:,} {why}, and is left out." for why, number in left_out.items()]

    rewrites: list[tuple[int, Callable[[str], str]]] = []
    for place, survey in enumerate(() if reading.as_written else (surveys[at] for at in kept)):
        if not (survey.is_clear and (kind := survey.kind)):
            continue
        answer = _answer(survey, surveys, grid, getattr(reading, kind.question))
        number, doubtful = survey.doubtful or (0, "")
        if doubtful and not answer:
            where = f"In “{name}”, {grid.unit} {number:,}, column “{columns[place]}”"
            doubts.append(Ambiguous(f"{where}: {kind.both_ways(doubtful)}", kind.question, doubtful))
        elif example := next((one for one in (doubtful, survey.local) if kind.plain(one, answer) != one), ""):
            rewrites.append((place, partial(kind.plain, answer=answer)))
            notes.append(f"“{columns[place]}” holds {kind.plural}: {example} becomes {kind.plain(example, answer)}.")

    def rows() -> Iterator[Line]:
        for number, cells in body():
            row = [str(cells[at]) if at < len(cells) else "" for at in kept]
            for place, rewrite in rewrites:
                if row[place] and not isinstance(cells[kept[place]], Exact):
                    row[place] = rewrite(row[place])
            yield number, row

    return Sheet(columns, count, rows, notes, doubts)


def _headings(name: str, grid: Grid, start: list[Line], wanted: int | None) -> Line:
    if not start:
        raise _empty(name)
    if grid.starts_with_headings:
        return start[0] if start[0][0] == 0 else (0, [""] * len(start[0][1]))
    if wanted is None:
        return find_headings(start)
    if found := next((line for line in start if line[0] == wanted), None):
        return found
    raise Unreadable(f"In “{name}”, {grid.unit} {wanted} has no headings. Choose another {grid.unit}.")


def _body(grid: Grid, heading: Line, left_out: dict[str, int], *, keeps_all: bool) -> Iterator[Line]:
    """The lines under the headings. `left_out` gets each reason for which one is not a row, and the first such."""
    top, headings = heading
    held = None
    for number, cells in filled_lines(grid):
        if number > top and cells == headings and len(cells) > 1 and not keeps_all:
            left_out.setdefault("repeats the headings", number)
        elif number > top:
            if held:
                yield held
            held = number, cells
    if held and not keeps_all and _is_total(held[1]):
        left_out["holds totals"] = held[0]
    elif held:
        yield held


def _is_total(cells: list[str]) -> bool:
    label, *sums = [cell for cell in cells if cell]
    return bool(_TOTAL.fullmatch(label)) and 0 < len(sums) < len(cells) - 1 and all(map(number_readings, sums))


def _survey(
    name: str, grid: Grid, headings: list[str], body: Iterator[Line], progress: Callable[[int], None]
) -> tuple[list[Survey], int]:
    surveys, count = [Survey.under(heading) for heading in headings], 0
    width = sum(map(bool, headings))
    for count, (number, cells) in enumerate(body, 1):
        if len(cells) > len(surveys) and any(cells[len(surveys) :]):
            if grid.unit == "line":
                raise Unreadable(
                    f"In “{name}”, line {number:,} has more cells than there are headings ({len(headings)}). "
                    "Put quotation marks around a value that holds the separator, or add the missing heading."
                )
            surveys += [Survey.under("") for _ in cells[len(surveys) :]]
        for survey, cell in zip(surveys, cells, strict=False):
            if len(cell) > LONGEST_CELL:
                raise Unreadable(
                    f"In “{name}”, {grid.unit} {number:,} has a cell of {len(cell):,} characters, "
                    f"and the most is {LONGEST_CELL:,}. Shorten it."
                )
            if cell:
                survey.see(number, cell)
        if count > MOST_ROWS:
            raise _too_many_rows(name)
        if count * width > MOST_CELLS:
            raise Unreadable(f"“{name}” has more than {MOST_CELLS:,} cells. Split it into smaller files.")
        if count % 2000 == 0:
            progress(count)
    return surveys, count


def _answer(survey: Survey, surveys: list[Survey], grid: Grid, given: str | None) -> str | None:
    """The column's own values come first, then the person's word, then the other columns of its kind."""
    if len(survey.proven) == 1:
        return next(iter(survey.proven))
    if given or survey.proven:
        return given
    proven = {answer for other in surveys if other.is_clear and other.kind is survey.kind for answer in other.proven}
    if len(proven) == 1:
        return proven.pop()
    # Where commas separate the cells, 1.234 is a clean value already.
    is_clean = survey.kind is NUMBERS and grid.separator == "," and survey.doubtful and "." in survey.doubtful[1]
    return "." if is_clean and not proven else None


def _too_many_rows(name: str) -> Unreadable:
    return Unreadable(f"“{name}” has more than {MOST_ROWS:,} rows. Split it into smaller files.")


def _empty(name: str) -> Unreadable:
    return Unreadable(f"“{name}” has no rows. Check that you chose the right file.")
