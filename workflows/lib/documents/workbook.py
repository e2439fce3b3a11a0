"""The sheets of an XLSX, XLS or ODS file."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, partial
from typing import IO, Any
from xml.parsers import expat

from workflows.lib.documents.decoding import composed
from workflows.lib.documents.errors import Unreadable, locked, unless_damaged
from workflows.lib.documents.grid import Exact, Grid, Line
from workflows.lib.documents.limits import MOST_CELL_TEXT, MOST_CELLS
from workflows.lib.values import clean_text

_ZEROS_FORMAT = re.compile(rb'formatCode="0{2,}"')
_COLUMN = re.compile(rb"""\sr=["']([A-Za-z]{1,3})\d""")
_ROW = re.compile(rb"""\sr=["'][A-Za-z]{1,3}(\d{1,9})""")


def workbook_grids(name: str, content: bytes) -> list[Grid]:
    """Those that are not hidden. A sheet is read only when its lines are asked for."""
    import python_calamine as calamine

    with unless_damaged(name):
        needs_care = content.startswith(b"PK") and _needs_care(name, content)
        try:
            book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        except calamine.PasswordError:
            raise locked(name) from None
        titles = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
    load = cache(book.get_sheet_by_name)

    def lines(title: str) -> Iterator[Line]:
        with unless_damaged(name):
            if needs_care:
                yield from _careful_lines(name, content, title)
            elif (sheet := load(title)).end:
                for number, values in enumerate(sheet.iter_rows(), 1):
                    yield number, [_text(value) for value in values]

    return [Grid(clean_text(title), partial(lines, title)) for title in titles]


def _needs_care(name: str, content: bytes) -> bool:
    """Calamine is ten times as fast as openpyxl. But it knows no formats, so it reads a cell that shows 00123 as
    123. And it sets aside memory for every cell up to the furthest, and for a shared text in each cell that shows
    it, which ends the process if that is too much."""
    cells = longest = 0
    with zipfile.ZipFile(io.BytesIO(content)) as packed:
        if "content.xml" in packed.namelist():
            _measure_ods(name, packed.open("content.xml"))
        for part in packed.namelist():
            width = height = 0
            if part.lower().endswith("sharedstrings.xml"):
                longest = max(longest, _longest_shared_text(packed.open(part)))
            with packed.open(part) as file:
                while chunk := file.read(1_000_000) + file.readline(200):
                    if part.endswith("styles.xml") and _ZEROS_FORMAT.search(chunk):
                        return True
                    cells += chunk.count(b'"s"') + chunk.count(b"'s'")
                    width = max([width, *(_column_number(letters) for letters in set(_COLUMN.findall(chunk)))])
                    height = max([height, *map(int, set(_ROW.findall(chunk)))])
            if width * height > MOST_CELLS:
                return True
    return cells * longest > 4 * MOST_CELL_TEXT


def _longest_shared_text(file: IO[bytes]) -> int:
    """In bytes, with its markup."""
    longest = begun = 0
    while chunk := file.read(1_000_000):
        lengths = [len(one) for one in chunk.split(b"si>")]
        lengths[0] += begun
        longest, begun = max(longest, *lengths), lengths[-1]
    return longest


def _measure_ods(name: str, file: IO[bytes]) -> None:
    """The cells up to the furthest value of each sheet, and their text. A few bytes can repeat one a billion times."""
    areas, row, column, width = [0], 0, 0, 0
    down = across = characters = 0

    def count(length: int) -> None:
        nonlocal characters
        characters += length * down * across

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, width, down, across
        if tag == "table:table":
            areas.append(0)
            row = width = 0
        elif tag == "table:table-row":
            down = abs(int(attributes.get("table:number-rows-repeated", 1)))
            row, column = row + down, 0
        elif tag == "text:s":
            count(abs(int(attributes.get("text:c", 1))))
        elif tag.endswith("table-cell"):
            across = abs(int(attributes.get("table:number-columns-repeated", 1)))
            column += across
            count(len(attributes.get("office:string-value", "")) + len(attributes.get("table:formula", "")))
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                width = max(width, column)
                areas[-1] = row * width

    def end(tag: str) -> None:
        nonlocal across
        if tag.endswith("table-cell"):
            across = 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = lambda text: count(len(text))
    parser.ParseFile(file)
    if sum(areas) > 2 * MOST_CELLS:
        raise _too_many_cells(name)
    if characters > MOST_CELL_TEXT:
        raise _too_much_text(name)


def _too_much_text(name: str) -> Unreadable:
    return Unreadable(f"“{name}” has more than {MOST_CELL_TEXT:,} characters. Split it into smaller files.")


def _too_many_cells(name: str) -> Unreadable:
    return Unreadable(f"“{name}” has more than {MOST_CELLS:,} cells. Split it into smaller files.")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _careful_lines(name: str, content: bytes, title: str) -> Iterator[Line]:
    from openpyxl import load_workbook

    sheet: Any = load_workbook(io.BytesIO(content), read_only=True, data_only=True)[title]
    sheet.reset_dimensions()
    seen = characters = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if (seen := seen + max(len(cells), 1)) > 2 * MOST_CELLS:
            raise _too_many_cells(name)
        characters += sum(len(cell.value) for cell in cells if isinstance(cell.value, str))
        if characters > MOST_CELL_TEXT:
            raise _too_much_text(name)
        if cells:
            yield number, [_as_shown(cell) for cell in cells]


def _as_shown(cell: Any) -> str:
    text = _text(cell.value)
    if isinstance(text, Exact) and text.isdigit() and not cell.number_format.strip("0"):
        return Exact(text.zfill(len(cell.number_format)))
    return text


def _text(value: Any) -> str:
    match value:
        case str():
            return composed(clean_text(value))
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float():
            # Excel shows 15 digits, which is why 0.1 + 0.2 is 0.3 there.
            return Exact(int(value) if value.is_integer() and abs(value) < 2**53 else f"{Decimal(f'{value:.15g}'):f}")
        case datetime():
            value += timedelta(milliseconds=500 * (value.year < 9999))
            return Exact(value.isoformat(" ", "seconds").removesuffix(" 00:00:00"))
        case time():
            return Exact(value.isoformat("seconds"))
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return Exact(f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}")
        case date():
            return Exact(value.isoformat())
    return Exact(value)
