"""Any tabular file as named columns and rows of text.

It is gone through three times: to find its totals, to find its faults and what its columns hold, and to give the rows.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice

from workflows.lib.documents.columns import ColumnKind, ColumnSurvey
from workflows.lib.documents.decoding import decode
from workflows.lib.documents.delimited import delimited_grid
from workflows.lib.documents.errors import AmbiguousValue, BadInput, over_limit
from workflows.lib.documents.formats import detect_format
from workflows.lib.documents.grid import Grid, Line, TypedCell, column_names
from workflows.lib.documents.headings import Headings, find_headings
from workflows.lib.documents.limits import MAX_CELL_LENGTH, MAX_CELLS, MAX_COLUMNS, MAX_SHEET_ROWS
from workflows.lib.documents.notation import (
    DateOrder,
    DecimalMark,
    ambiguous_date_text,
    ambiguous_number_text,
    split_currency,
)
from workflows.lib.documents.records import looks_like_json, records_grid
from workflows.lib.documents.remark import Remark
from workflows.lib.documents.totals import Totals, find_totals
from workflows.lib.documents.workbook import workbook_grids
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import Json, shorten

MAX_NAMED_ROWS = 10
_HEADING_WORDS = re.compile(r"[^\W\d]{2}\D*")
_FENCED = re.compile(r"\s*```\w*(\n.*\n)```\s*", re.S)  # as copied from a chat


@dataclass(frozen=True)
class ReadOptions:
    """What a person has said about a file. What is left open is worked out from the file."""

    sheet: str = ""
    headings_row: int | None = None
    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None
    as_written: bool = False
    encoding: str = ""
    region: Region = NO_REGION
    text_columns: frozenset[str] = frozenset()  # by name: they go into a table's text, so are not rewritten or doubted

    def as_json(self) -> Json:
        """What the person said, to be stored. What the workspace and the table add is left out."""
        return {name: value for name, value in asdict(self).items() if name not in ("region", "text_columns")}


NO_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class Sheet:
    """Columns and rows. `notes` tell all that was left out or rewritten. A column with `doubts` is as written.

    `omissions` are the notes on what was left out.
    """

    columns: list[str]
    count: int
    rows: Callable[[], Iterator[Line]]
    notes: list[str]
    doubts: list[AmbiguousValue]
    kinds: list[ColumnKind]
    guessed_encoding: str
    omissions: list[str]


def read_grids(name: str, content: bytes, options: ReadOptions = NO_OPTIONS) -> list[Grid]:
    """The raw sheets of a workbook, or the one of JSON or delimited text. Any other file raises BadInput."""
    kind = detect_format(name, content)
    if kind == "workbook":
        return workbook_grids(name, content)
    if kind == "text":
        decoded = decode(name, content, options.region, options.encoding)
        text = fenced[1] if (fenced := _FENCED.fullmatch(decoded.text)) else decoded.text
        with_guess = partial(replace, guessed_encoding=decoded.guessed_encoding, notes=decoded.notes)
        if looks_like_json(name, text):
            return [with_guess(records_grid(name, text))]
        if not text[:200].lstrip().lower().startswith(("<?xml", "<!doctype", "<html", "<table")):
            grid = delimited_grid(name, text)
            # Counting is far quicker than checking, so a file that is too long is refused at once.
            if text.count("\n") > MAX_SHEET_ROWS:
                filled = (None for _, cells in grid.lines() if any(cells))
                if list(islice(filled, MAX_SHEET_ROWS + 100, MAX_SHEET_ROWS + 101)):
                    raise over_limit(name, MAX_SHEET_ROWS, "rows")
            return [with_guess(grid)]
    raise BadInput(f"“{name}” is a document or a web page, not a spreadsheet. Save its rows as XLSX or CSV.")


def choose_grid(name: str, grids: Sequence[Grid], wanted: str) -> Grid:
    """The sheet named `wanted`, or with no name the first that looks like a table and not like a cover sheet."""
    if wanted and any(grid.name for grid in grids):
        if found := next((grid for grid in grids if grid.name.casefold() == wanted.casefold()), None):
            return found
        names = ", ".join(f"“{grid.name}”" for grid in grids)
        raise BadInput(f"“{name}” has no sheet called “{shorten(wanted, 60)}”. Choose one of {names}.")
    for minimum in (2, 1):
        for grid in grids:
            if sum(sum(map(bool, cells)) >= minimum for _, cells in islice(non_blank_lines(grid), 30)) >= minimum:
                return grid
    raise _no_rows_error(name)


def non_blank_lines(grid: Grid) -> Iterator[Line]:
    for number, cells in grid.lines():
        cells = [cell if isinstance(cell, TypedCell) else cell.strip().replace("\u00a0", " ") for cell in cells]
        if any(cells):
            yield number, cells


def read_sheet(name: str, grid: Grid, options: ReadOptions, progress: Callable[[int], None] = lambda _: None) -> Sheet:
    """Find a grid's headings, and check and normalize its rows. `progress` is told now and then how many are done."""
    start = list(islice(non_blank_lines(grid), 100))
    headings = _find_headings(name, grid, start, options)
    keeps_all = options.as_written or grid.starts_with_headings
    top = [cells for number, cells in start if number <= headings.last and len(headings.names) > 1 and not keeps_all]
    repeats: set[int] = set()
    under_headings = partial(_lines_under_headings, name, grid, headings.last, top, repeats)
    totals = Totals() if keeps_all else find_totals(under_headings, options.region, partial(progress, 0))
    left_out = {*totals.rows, *(number for number, _ in totals.footer)}

    def body() -> Iterator[Line]:
        return (line for line in under_headings() if line[0] not in left_out)

    names = headings.names
    surveys, count = _check_rows_and_survey_columns(name, grid, names, body(), options, progress)
    kept = [at for at, survey in enumerate(surveys) if survey.is_used or (at < len(names) and names[at])]
    if len(kept) > MAX_COLUMNS:
        raise BadInput(f"“{name}” has {len(kept):,} columns, and the most is {MAX_COLUMNS}. Leave some out.")
    columns = column_names([names[at] if at < len(names) else "" for at in kept])
    layout = list(_layout_remarks(grid.unit, start[0], headings, sorted(repeats), totals))
    notes = [*grid.notes, *grid.omissions, *grid.sheet_notes(), *(remark.text for remark in layout)]
    omissions = [*grid.omissions, *(remark.text for remark in layout if remark.is_omission)]

    doubts, kinds = [], [ColumnKind()] * len(kept)
    rewrites: list[tuple[int, ColumnSurvey, str | None]] = []
    for place, (column, survey) in enumerate(zip(columns, (surveys[at] for at in kept), strict=True)):
        notes += [f"“{column}” {warning}" for warning in survey.warnings(grid.unit)]
        if options.as_written or column in options.text_columns or survey.kind.name == "text":
            continue
        answer = _choose_notation(survey, surveys, grid, getattr(options, survey.question))
        if survey.evidence.doubtful.count and not answer:
            doubts.append(_doubt(f"In “{name}”, {grid.unit}", column, survey))
            continue
        kinds[place] = survey.kind
        if survey.needs_rewriting:
            rewrites.append((place, survey, answer))
            notes += _rewriting_notes(column, survey, answer)

    def rows() -> Iterator[Line]:
        for number, cells in body():
            row = [cells[at] if at < len(cells) else "" for at in kept]
            for place, survey, answer in rewrites:
                row[place] = row[place] and survey.plain(row[place], answer)
            yield number, list(map(str, row))

    return Sheet(columns, count, rows, notes, doubts, kinds, grid.guessed_encoding, omissions)


def _find_headings(name: str, grid: Grid, start: list[Line], options: ReadOptions) -> Headings:
    """From the row that was asked for, or else a guess. As written, and in a list of records, they are one line."""
    if not start:
        raise _no_rows_error(name)
    if grid.starts_with_headings:
        line = start[0] if start[0][0] == 0 else (0, [""] * len(start[0][1]))
        return Headings([line], None, line[1])
    numbers, wanted = [number for number, _ in start], options.headings_row
    if wanted is not None and wanted not in numbers:
        raise BadInput(f"In “{name}”, {grid.unit} {wanted} has no headings. Choose another {grid.unit}.")
    found = find_headings(start, None if wanted is None else numbers.index(wanted))
    return Headings(found.lines[:1], None, found.lines[0][1]) if options.as_written and wanted else found


def _lines_under_headings(name: str, grid: Grid, last: int, top: list[list[str]], repeats: set[int]) -> Iterator[Line]:
    """The lines after line `last`. Those that repeat one of `top`, as on a printed page, go to `repeats` instead."""
    for count, (number, cells) in enumerate(non_blank_lines(grid)):
        if count > MAX_SHEET_ROWS + 100:
            raise over_limit(name, MAX_SHEET_ROWS, "rows")
        if number > last and cells in top:
            repeats.add(number)
        elif number > last:
            yield number, cells


def _layout_remarks(unit: str, first: Line, headings: Headings, repeats: list[int], totals: Totals) -> Iterator[Remark]:
    """A sentence on each kind of line that is not a row."""

    def said_of(numbers: Sequence[int], one: str, several: str) -> str:
        *named, last = [f"{number:,}" for number in numbers[:MAX_NAMED_ROWS]]
        if len(numbers) > MAX_NAMED_ROWS:
            named, last = [*named, last], f"{len(numbers) - MAX_NAMED_ROWS:,} more"
        plural = f"s {', '.join(named)} and {last} {several}"
        return unit.capitalize() + (plural if named else f" {last} {one}")

    def quoted(line: Line) -> str:
        return f"“{shorten(' '.join(filter(None, line[1])), 60)}”"

    if first[0] < (top := headings.lines[0][0]):
        yield Remark(
            f"The headings are in {unit} {top}. What is above them ({quoted(first)}) is left out.", is_omission=True
        )
    if len(headings.lines) > 1:
        yield Remark(said_of([number for number, _ in headings.lines], "", "hold the headings, which are joined."))
    if headings.units:
        yield Remark(said_of([headings.units[0]], "holds units, which are added to the headings.", ""))
    if repeats:
        yield Remark(
            said_of(repeats, "repeats the headings, and is left out.", "repeat the headings, and are left out."),
            is_omission=True,
        )
    if totals.rows:
        yield Remark(
            said_of(totals.rows, "holds totals, and is left out.", "hold totals, and are left out."), is_omission=True
        )
    if totals.footer:
        footer, text = [number for number, _ in totals.footer], quoted(totals.footer[0])
        yield Remark(
            said_of(footer, f"is a footer ({text}), and is left out.", f"are a footer ({text} …), and are left out."),
            is_omission=True,
        )
    if totals.kept:
        why = "a word for total, but not clearly the sums of the rows above, and"
        yield Remark(said_of(totals.kept, f"has {why} is kept.", f"have {why} are kept."))


def _doubt(where: str, column: str, survey: ColumnSurvey) -> AmbiguousValue:
    row, text = survey.evidence.doubtful.row, survey.evidence.doubtful.first
    if survey.question == "date_order":
        value, message = text, ambiguous_date_text(text)
    else:
        value = split_currency(text)[1]
        message = ambiguous_number_text(value).replace(value, text, 1)
    return AmbiguousValue(f"{where} {row:,}, column “{column}”: {message}", survey.question, value)


def _rewriting_notes(column: str, survey: ColumnSurvey, answer: str | None) -> list[str]:
    kind, evidence = survey.kind, survey.evidence
    holds = f"money in {kind.currency or 'several currencies'}" if kind.name == "money" else f"{kind.name}s"
    for text in (evidence.doubtful.first, evidence.local):
        if text and (plain := survey.plain(text, answer)) != text:
            return [f"“{column}” holds {holds}: {text} becomes {plain}."]
    return [f"“{column}” holds {holds}."] if kind.name == "money" else []


def _check_rows_and_survey_columns(
    name: str,
    grid: Grid,
    headings: list[str],
    body: Iterator[Line],
    options: ReadOptions,
    progress: Callable[[int], None],
) -> tuple[list[ColumnSurvey], int]:
    surveys, count = [ColumnSurvey(heading, options.region) for heading in headings], 0
    width = sum(map(bool, headings))
    previous = 0
    for count, (number, cells) in enumerate(body, 1):
        if not options.as_written and number > previous + 1 and _names_other_columns(cells, surveys):
            raise BadInput(
                f"In “{name}”, {grid.unit} {number:,} looks like the headings of a second table. "
                "Give each table a sheet or a file of its own, or take out the blank line above it."
            )
        previous = number
        if len(cells) > len(surveys) and any(cells[len(surveys) :]):
            if grid.unit == "line":
                raise BadInput(
                    f"In “{name}”, line {number:,} has more cells than there are headings ({len(headings)}). "
                    "Put quotation marks around a value that holds the separator, or add the missing heading."
                )
            surveys += [ColumnSurvey("", options.region) for _ in cells[len(surveys) :]]
        for survey, cell in zip(surveys, cells, strict=False):
            if len(cell) > MAX_CELL_LENGTH:
                raise BadInput(
                    f"In “{name}”, {grid.unit} {number:,} has a cell of {len(cell):,} characters, "
                    f"and the most is {MAX_CELL_LENGTH:,}. Shorten it."
                )
            if cell:
                survey.add_cell(number, cell)
        if count > MAX_SHEET_ROWS:
            raise over_limit(name, MAX_SHEET_ROWS, "rows")
        if count * width > MAX_CELLS:
            raise over_limit(name, MAX_CELLS, "cells")
        if count % 2000 == 0:
            progress(count)
    return surveys, count


def _names_other_columns(cells: list[str], surveys: list[ColumnSurvey]) -> bool:
    """Whether a line has only different words, several of them in columns that have held only values."""
    filled = [cell for cell in cells if cell]
    if len(set(filled)) < len(filled) or not all(_HEADING_WORDS.fullmatch(cell) for cell in filled):
        return False
    return sum(bool(cell) and survey.is_of_values for cell, survey in zip(cells, surveys, strict=False)) > 1


def _choose_notation(survey: ColumnSurvey, surveys: list[ColumnSurvey], grid: Grid, given: str | None) -> str | None:
    """A column's decimal mark or date order: by its own values, else the person's word, else similar columns."""
    own = survey.evidence
    if len(own.proven) == 1:
        return next(iter(own.proven))
    if given or own.proven:
        return given
    similar = [other for other in surveys if other.kind.name != "text" and other.question == survey.question]
    proven = {answer for other in similar for answer in other.evidence.proven}
    if len(proven) == 1:
        return proven.pop()
    # Where commas separate the cells, 1.234 is a clean value already. €1.234 is not: few prices have three decimals.
    is_clean = survey.kind.name == "number" and grid.separator == "," and "." in own.doubtful.first
    return "." if is_clean and not proven else None


def _no_rows_error(name: str) -> BadInput:
    return BadInput(f"“{name}” has no rows. Check that you chose the right file.")
