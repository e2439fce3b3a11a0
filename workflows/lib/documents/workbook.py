"""The sheets of an XLSX, XLS or ODS file."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, partial
from math import isfinite
from typing import IO, Any
from xml.parsers import expat

from workflows.lib.documents.errors import over_limit, password_protected_error, report_as_damaged
from workflows.lib.documents.formats import normalize_nfc
from workflows.lib.documents.grid import COVERED, NO_VALUE, Grid, Line, RepeatedCell, TypedCell
from workflows.lib.documents.limits import MAX_CELLS, MAX_SHEET_TEXT
from workflows.lib.documents.number_formats import formatted
from workflows.lib.documents.workbook_markup import Markup, markup_reader
from workflows.lib.values import clean_text, shorten

_COLUMN = re.compile(rb"""\sr=["']([A-Za-z]{1,3})\d""")
_ROW = re.compile(rb"""\sr=["'][A-Za-z]{1,3}(\d{1,9})""")


def workbook_grids(name: str, content: bytes) -> list[Grid]:
    """A grid for each sheet that is not hidden. A sheet is read only when its lines are asked for."""
    import python_calamine as calamine

    with report_as_damaged(name):
        needs_openpyxl = content.startswith(b"PK") and _needs_openpyxl(name, content)
        try:
            book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        except calamine.PasswordError:
            raise password_protected_error(name) from None
        titles = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        hidden = [
            f"The hidden sheet “{shorten(clean_text(sheet.name), 60)}” is left out."
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Hidden
        ]
        read_markup = cache(markup_reader(name, content))
    load = cache(book.get_sheet_by_name)

    def lines(title: str) -> Iterator[Line]:
        with report_as_damaged(name):
            markup = read_markup(title)
            if needs_openpyxl:
                yield from _as_shown(_read_with_openpyxl(content, title), markup, 0)
            elif start := (sheet := load(title)).start:
                left = min([start[1], *(marks[0].column for marks in markup.marks.values())])
                # Calamine begins at the first row, but at the first column that has a value.
                rows = ([""] * (start[1] - left) + values for values in sheet.iter_rows())
                yield from _as_shown(rows, markup, left)

    def sheet_notes(title: str) -> list[str]:
        with report_as_damaged(name):
            markup = read_markup(title)
        notes = [f"Hidden rows ({markup.hidden_rows:,}) are read like the others."] if markup.hidden_rows else []
        if any(last_row > row for row, merges in markup.merges.items() for _, _, last_row in merges):
            notes.append("A cell that is merged over several rows is repeated in each of them.")
        return notes

    return [
        Grid(clean_text(title), partial(lines, title), omissions=hidden, sheet_notes=partial(sheet_notes, title))
        for title in titles
    ]


def _as_shown(rows: Iterable[Sequence[Any]], markup: Markup, left: int) -> Iterator[Line]:
    """Rows of values, from row 1 and column `left`, as text with their formats, errors and merges."""
    merged: dict[int, tuple[int, str]] = {}  # by column: the last row of a merged cell, and its text
    seen = characters = 0
    for number, values in _with_marked_rows(rows, markup):
        cells = [_cell_text(value) for value in values]
        for column, number_format, error, is_zero in markup.marks.get(number, ()):
            cells += [""] * ((at := column - left) + 1 - len(cells))
            if error or (is_zero and markup.is_uncalculated):
                cells[at] = clean_text(error) or NO_VALUE
            elif number_format and at < len(values) and type(values[at]) in (int, float) and isfinite(values[at]):
                cells[at] = formatted(cells[at], number_format)
        if merged and any(cells):  # with nothing of its own, a row is only the lower half of the one above
            merged = {at: cell for at, cell in merged.items() if cell[0] >= number}
            for at, (_, text) in merged.items():
                cells += [""] * (at + 1 - len(cells))
                cells[at] = text
        for first, last, last_row in markup.merges.get(number, ()):
            if 0 <= (at := first - left) < len(cells) and (text := cells[at]):
                cells[at + 1 : last - left + 1] = [COVERED] * min(last - first, len(cells) - at - 1)
                if last_row > number:
                    merged[at] = last_row, RepeatedCell(text) if isinstance(text, TypedCell) else text
        if (seen := seen + max(len(cells), 1)) > 2 * MAX_CELLS:
            raise over_limit(markup.name, MAX_CELLS, "cells")
        if (characters := characters + sum(map(len, cells))) > MAX_SHEET_TEXT:
            raise over_limit(markup.name, MAX_SHEET_TEXT, "characters")
        if cells:
            yield number, cells


def _with_marked_rows(rows: Iterable[Sequence[Any]], markup: Markup) -> Iterator[tuple[int, Sequence[Any]]]:
    """The numbered rows, and after them those that hold only formulas with no value."""
    number = 0
    for number, values in enumerate(rows, 1):
        yield number, values
    yield from ((later, ()) for later in markup.marks if later > number)


def _needs_openpyxl(name: str, content: bytes) -> bool:
    """Whether the file must be read with openpyxl, though Calamine is ten times as fast. Refuses too large an ODS.

    Calamine sets aside memory for every cell up to the furthest, and for a shared text in each cell that shows it,
    which ends the process if that is too much.
    """
    cells = longest = 0
    with zipfile.ZipFile(io.BytesIO(content)) as packed:
        if "content.xml" in packed.namelist():
            _check_ods_size(name, packed.open("content.xml"))
        for part in packed.namelist():
            width = height = 0
            if part.lower().endswith("sharedstrings.xml"):
                longest = max(longest, _longest_shared_text(packed.open(part)))
            with packed.open(part) as file:
                while chunk := file.read(1_000_000) + file.readline(200):
                    cells += chunk.count(b'"s"') + chunk.count(b"'s'")
                    width = max([width, *(_column_number(letters) for letters in set(_COLUMN.findall(chunk)))])
                    height = max([height, *map(int, set(_ROW.findall(chunk)))])
            if width * height > MAX_CELLS:
                return True
    return cells * longest > 4 * MAX_SHEET_TEXT


def _longest_shared_text(file: IO[bytes]) -> int:
    """The size of a workbook's longest shared string, in bytes and with its markup."""
    longest = begun = 0
    while chunk := file.read(1_000_000):
        lengths = [len(entry) for entry in chunk.split(b"si>")]
        lengths[0] += begun
        longest, begun = max(longest, *lengths), lengths[-1]
    return longest


def _check_ods_size(name: str, file: IO[bytes]) -> None:
    """Refuse too much text, or too many cells up to the furthest value. A few bytes can repeat one a billion times."""
    areas, row, column, width = [0], 0, 0, 0
    down = across = characters = 0

    def count_characters(length: int) -> None:
        nonlocal characters
        characters += length * down * across

    def on_start_tag(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, width, down, across
        if tag == "table:table":
            areas.append(0)
            row = width = 0
        elif tag == "table:table-row":
            down = abs(int(attributes.get("table:number-rows-repeated", 1)))
            row, column = row + down, 0
        elif tag == "text:s":
            count_characters(abs(int(attributes.get("text:c", 1))))
        elif tag.endswith("table-cell"):
            across = abs(int(attributes.get("table:number-columns-repeated", 1)))
            column += across
            count_characters(len(attributes.get("office:string-value", "")) + len(attributes.get("table:formula", "")))
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                width = max(width, column)
                areas[-1] = row * width

    def on_end_tag(tag: str) -> None:
        nonlocal across
        if tag.endswith("table-cell"):
            across = 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = on_start_tag
    parser.EndElementHandler = on_end_tag
    parser.CharacterDataHandler = lambda text: count_characters(len(text))
    parser.ParseFile(file)
    if sum(areas) > 2 * MAX_CELLS:
        raise over_limit(name, MAX_CELLS, "cells")
    if characters > MAX_SHEET_TEXT:
        raise over_limit(name, MAX_SHEET_TEXT, "characters")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _read_with_openpyxl(content: bytes, title: str) -> Iterator[Sequence[Any]]:
    from openpyxl import load_workbook

    sheet: Any = load_workbook(io.BytesIO(content), read_only=True, data_only=True)[title]
    sheet.reset_dimensions()
    yield from sheet.iter_rows(values_only=True)


def _cell_text(value: Any) -> str:
    match value:
        case str() if value.isascii() and value.isprintable():
            return value
        case str():
            return normalize_nfc(clean_text(value))
        case None:
            return ""
        case float():
            if value.is_integer() and abs(value) < 2**53:
                return TypedCell(int(value))
            digits = f"{value:.15g}"  # Excel shows 15 digits, which is why 0.1 + 0.2 is 0.3 there
            return TypedCell(f"{Decimal(digits):f}" if "e" in digits else digits)
        case bool():
            return str(value).upper()
        case datetime():
            value += timedelta(milliseconds=500 * (value.year < 9999))
            return TypedCell(value.isoformat(" ", "seconds").removesuffix(" 00:00:00"))
        case time():
            return TypedCell(value.isoformat("seconds"))
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return TypedCell(f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}")
        case date():
            return TypedCell(value.isoformat())
    return TypedCell(value)
