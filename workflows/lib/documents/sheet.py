"""Any tabular file as named columns and rows of text.

It is gone through twice: once to find its faults and what its columns hold, and once to give the rows.
Whether a column holds numbers or dates in a local form is decided by all of it, since one value proves little.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

from workflows.lib.documents.columns import ColumnKind
from workflows.lib.documents.decoding import decode
from workflows.lib.documents.delimited import delimited_grid
from workflows.lib.documents.errors import AmbiguousValue, BadInput, Question, over_limit
from workflows.lib.documents.formats import detect_format
from workflows.lib.documents.grid import Grid, Line, TypedCell, column_names, find_headings
from workflows.lib.documents.limits import MAX_CELL_LENGTH, MAX_CELLS, MAX_COLUMNS, MAX_SHEET_ROWS
from workflows.lib.documents.notation import (
    CURRENCY,
    DateOrder,
    DecimalMark,
    ambiguous_date_text,
    ambiguous_number_text,
    date_readings,
    number_readings,
)
from workflows.lib.documents.records import looks_like_json, records_grid
from workflows.lib.documents.workbook import workbook_grids
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import Json, in_words, shorten

_DIGIT = re.compile("[0-9]")
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]*)")
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9:.+Z-]+)?")
_CODE = re.compile(r"0[0-9]|\+[0-9]+(?: [0-9]+)*$")
_GROUPS_ONLY = re.compile(r"[0-9]{1,3}(?:[ .][0-9]{3}){2,}")
_VERSION = re.compile(r"(?:[0-9]\.[0-9]+|[0-9]+\.[0-9])\.[0-9]{2}")
_NAMES_A_CODE = re.compile(
    r"(?:\b(?:ids?|no|nr|number|code|sku|zip|postcode|ref|reference|version|release|ip|iban|ean|isbn|section|tel|fax)"
    r"|phone|mobile|telefon|nummer|#)\W*$",
    re.I,
)


def _readings_unless_code(text: str) -> Mapping[Any, str]:
    """The text's readings as a number, or none if it looks like a code or a phone number: 007, +49 30."""
    return {} if _CODE.match(text) else number_readings(text)


def _readings_unless_version(text: str) -> Mapping[Any, str]:
    return {} if _VERSION.fullmatch(text) else date_readings(text)


@dataclass(frozen=True)
class Notation:
    """Numbers or dates. `readings` gives a value's plain form under each answer to `question`, unless `is_plain`."""

    question: Question
    plural: str
    is_plain: Callable[[str], object]
    readings: Callable[[str], Mapping[Any, str]]
    ambiguity_message: Callable[[str], str]

    def rewrite(self, text: str, answer: str | None) -> str:
        """The cell in its plain form, read with `answer` as the decimal mark or date order."""
        if isinstance(text, TypedCell) or self.is_plain(text) or not (found := self.readings(text)):
            return text
        return found.get(answer) or next(iter(found.values()))


NUMBERS = Notation("decimal_mark", "numbers", _WHOLE.fullmatch, _readings_unless_code, ambiguous_number_text)
DATES = Notation("date_order", "dates", _ISO.fullmatch, _readings_unless_version, ambiguous_date_text)


@dataclass
class ColumnSurvey:
    """What the values of one column have shown so far."""

    is_text: bool
    is_used: bool = False
    kind: Notation | None = None
    proven: set[str] = field(default_factory=set)
    doubtful: tuple[int, str] | None = None
    local: str = ""
    values: int = 0
    words: int = 0
    like_phones: int = 0
    currencies: set[str] = field(default_factory=set)

    @classmethod
    def for_heading(cls, heading: str) -> "ColumnSurvey":
        """A new survey, already settled as text if the heading names an ID, a code or a phone number."""
        return cls(is_text=bool(_NAMES_A_CODE.search(in_words(heading))))

    def add_cell(self, number: int, text: str) -> None:
        """Count the cell of row `number` as a value or a word, and note the ways it reads as a number or a date."""
        self.is_used = True
        if self.is_text:
            return
        if isinstance(text, TypedCell) or (self.kind and self.kind.is_plain(text)):
            self.values += 1
        elif not _DIGIT.search(text):
            self.words += 1  # such as "n/a", which stays as it is
        else:
            self.kind = self.kind or (NUMBERS if NUMBERS.readings(text) else DATES)
            self.values += 1
            if not self.kind.is_plain(text):
                self._record_readings(number, text, self.kind.readings(text))

    @property
    def is_clear(self) -> bool:
        """Whether it is mostly numbers or dates, in one currency at most: several would look alike once rewritten."""
        return not self.is_text and self.words <= self.values > self.like_phones and len(self.currencies) < 2

    def _record_readings(self, number: int, text: str, readings: Mapping[str, str]) -> None:
        """Note what a cell shows of its column: text, a proven or doubtful notation, a phone's form, a currency."""
        forms = set(readings.values())
        if not readings:
            self.is_text = True
        elif len(readings) == 1:
            self.proven.update(readings)
        elif len(forms) > 1:
            self.doubtful = self.doubtful or (number, text)
        if forms != {text}:
            self.local = text if len(forms) == 1 and not self.local else self.local
            if self.kind is NUMBERS:
                self.like_phones += bool(_GROUPS_ONLY.fullmatch(text)) and len(text) >= 11
                self.currencies.update(CURRENCY.findall(text))


_FENCED = re.compile(r"\s*```\w*(\n.*\n)```\s*", re.S)  # as copied from a chat
_TOTAL = re.compile(r"(grand total|totals?|sum|summe|gesamt|totaal|totale):?", re.I)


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
    """Columns and rows. `notes` tell all that was left out or rewritten. A column with `doubts` is as written."""

    columns: list[str]
    count: int
    rows: Callable[[], Iterator[Line]]
    notes: list[str]
    doubts: list[AmbiguousValue]
    kinds: list[ColumnKind]
    guessed_encoding: str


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
    top, headings = _heading_line(name, grid, start, options.headings_row)
    left_out: dict[str, int] = {}
    keeps_all = options.as_written or grid.starts_with_headings
    body = partial(_body_lines, grid, (top, headings), left_out, keeps_all=keeps_all)

    surveys, count = _check_rows_and_survey_columns(name, grid, headings, body(), progress)
    kept = [at for at, survey in enumerate(surveys) if survey.is_used or (at < len(headings) and headings[at])]
    if len(kept) > MAX_COLUMNS:
        raise BadInput(f"“{name}” has {len(kept):,} columns, and the most is {MAX_COLUMNS}. Leave some out.")
    columns = column_names([headings[at] if at < len(headings) else "" for at in kept])
    notes, doubts, kinds = list(grid.notes), [], [ColumnKind()] * len(kept)
    if start[0][0] < top:
        title = shorten(" ".join(start[0][1]), 60)
        notes.append(f"The headings are in {grid.unit} {top}. What is above them (“{title}”) is left out.")
    notes += [f"{grid.unit.capitalize()} {number:,} {why}, and is left out." for why, number in left_out.items()]

    rewrites: list[tuple[int, Callable[[str], str]]] = []
    for place, survey in enumerate(() if options.as_written else (surveys[at] for at in kept)):
        if columns[place] in options.text_columns or not (survey.is_clear and (kind := survey.kind)):
            continue
        answer = _choose_notation(survey, surveys, grid, getattr(options, kind.question))
        number, doubtful = survey.doubtful or (0, "")
        if doubtful and not answer:
            where = f"In “{name}”, {grid.unit} {number:,}, column “{columns[place]}”"
            doubts.append(AmbiguousValue(f"{where}: {kind.ambiguity_message(doubtful)}", kind.question, doubtful))
            continue
        kinds[place] = ColumnKind("number" if kind is NUMBERS else "date")
        if example := next((text for text in (doubtful, survey.local) if kind.rewrite(text, answer) != text), ""):
            rewrites.append((place, partial(kind.rewrite, answer=answer)))
            notes.append(f"“{columns[place]}” holds {kind.plural}: {example} becomes {kind.rewrite(example, answer)}.")

    def rows() -> Iterator[Line]:
        for number, cells in body():
            row = [str(cells[at]) if at < len(cells) else "" for at in kept]
            for place, rewrite in rewrites:
                if row[place] and not isinstance(cells[kept[place]], TypedCell):
                    row[place] = rewrite(row[place])
            yield number, row

    return Sheet(columns, count, rows, notes, doubts, kinds, grid.guessed_encoding)


def _heading_line(name: str, grid: Grid, start: list[Line], wanted: int | None) -> Line:
    """Line number `wanted`, or else a guess. A grid that starts with its headings ignores `wanted`."""
    if not start:
        raise _no_rows_error(name)
    if grid.starts_with_headings:
        return start[0] if start[0][0] == 0 else (0, [""] * len(start[0][1]))
    if wanted is None:
        return find_headings(start)
    if found := next((line for line in start if line[0] == wanted), None):
        return found
    raise BadInput(f"In “{name}”, {grid.unit} {wanted} has no headings. Choose another {grid.unit}.")


def _body_lines(grid: Grid, heading: Line, left_out: dict[str, int], *, keeps_all: bool) -> Iterator[Line]:
    """The lines under the headings. `left_out` gets each reason for which one is not a row, and the first such."""
    top, headings = heading
    held = None
    for number, cells in non_blank_lines(grid):
        if number > top and cells == headings and len(cells) > 1 and not keeps_all:
            left_out.setdefault("repeats the headings", number)
        elif number > top:
            if held:
                yield held
            held = number, cells
    if held and not keeps_all and _is_totals_row(held[1]):
        left_out["holds totals"] = held[0]
    elif held:
        yield held


def _is_totals_row(cells: list[str]) -> bool:
    label, *sums = [cell for cell in cells if cell]
    return bool(_TOTAL.fullmatch(label)) and 0 < len(sums) < len(cells) - 1 and all(map(number_readings, sums))


def _check_rows_and_survey_columns(
    name: str, grid: Grid, headings: list[str], body: Iterator[Line], progress: Callable[[int], None]
) -> tuple[list[ColumnSurvey], int]:
    surveys, count = [ColumnSurvey.for_heading(heading) for heading in headings], 0
    width = sum(map(bool, headings))
    for count, (number, cells) in enumerate(body, 1):
        if len(cells) > len(surveys) and any(cells[len(surveys) :]):
            if grid.unit == "line":
                raise BadInput(
                    f"In “{name}”, line {number:,} has more cells than there are headings ({len(headings)}). "
                    "Put quotation marks around a value that holds the separator, or add the missing heading."
                )
            surveys += [ColumnSurvey.for_heading("") for _ in cells[len(surveys) :]]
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


def _choose_notation(survey: ColumnSurvey, surveys: list[ColumnSurvey], grid: Grid, given: str | None) -> str | None:
    """A column's decimal mark or date order: by its own values, else the person's word, else similar columns."""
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


def _no_rows_error(name: str) -> BadInput:
    return BadInput(f"“{name}” has no rows. Check that you chose the right file.")
