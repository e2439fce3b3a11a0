"""What Calamine does not tell of a sheet: number formats, errors, formulas with no value, merges and hidden rows."""

import io
import posixpath
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import IO, Any, NamedTuple
from xml.parsers import expat

from workflows.lib.documents.errors import over_limit
from workflows.lib.documents.grid import NO_VALUE
from workflows.lib.documents.limits import MAX_CELLS, MAX_MERGES
from workflows.lib.documents.notation import number_readings, split_currency
from workflows.lib.documents.number_formats import changes_numbers

Attributes = dict[str, str]
_PADDED = re.compile(r"0[0-9][0-9 /-]*")


class Mark(NamedTuple):
    """A cell's number format, or the error that it shows. Columns count from 0."""

    column: int
    number_format: str = ""
    error: str = ""
    is_zero_by_formula: bool = False


@dataclass
class Markup:
    """By the number of a row: its marks, and the merges that begin in it, as first column, last column and last row."""

    name: str
    marks: dict[int, tuple[Mark, ...]] = field(default_factory=dict)
    merges: dict[int, list[tuple[int, int, int]]] = field(default_factory=dict)
    hidden_rows: int = 0
    is_uncalculated: bool = False  # a program wrote 0 for every formula, and left the sums to Excel
    _merge_count: int = 0
    _shared: dict[Any, Any] = field(default_factory=dict)

    def mark_row(self, row: int, marks: list[Mark]) -> None:
        """Most rows are marked alike, and so share one tuple."""
        if marks and (shared := self._shared.get(tuple(marks))) is None:
            shared = tuple(self._shared.setdefault(mark, mark) for mark in marks)
            self._shared[shared] = shared
        if marks:
            self.marks[row] = shared or ()

    def merge(self, row: int, column: int, last_row: int, last_column: int) -> None:
        self._merge_count += 1
        if self._merge_count > MAX_MERGES:
            raise over_limit(self.name, MAX_MERGES, "merged cells")
        self.merges.setdefault(row, []).append((column, last_column, last_row))


def markup_reader(name: str, content: bytes) -> Callable[[str], Markup]:
    """A function that reads the markup of the sheet with a given title."""
    if not content.startswith(b"PK"):
        return _Xls(name, content).markup
    packed = zipfile.ZipFile(io.BytesIO(content))
    if "content.xml" in packed.namelist():
        return _Ods(name, packed.open("content.xml")).sheets.__getitem__
    return _Xlsx(name, packed).markup


def _walk(
    file: IO[bytes],
    on_start: Callable[[str, Attributes], object],
    on_end: Callable[[str], object] | None = None,
    on_text: Callable[[str], object] | None = None,
) -> None:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = on_start, on_end, on_text
    parser.ParseFile(file)


def _local(tag: str) -> str:
    return tag.rpartition(":")[2]


class _Xlsx:
    """The parts that a workbook's sheets share: where each sheet is, and each style's number format."""

    def __init__(self, name: str, packed: zipfile.ZipFile) -> None:
        from openpyxl.styles.numbers import BUILTIN_FORMATS

        self.name, self.packed = name, packed
        self.parts = {part.lower().replace("\\", "/"): part for part in packed.namelist()}
        self.relation_of: dict[str, str] = {}
        self.targets: dict[str, str] = {}
        self.codes = {str(number): code for number, code in BUILTIN_FORMATS.items()}
        self.formats: dict[str, str] = {}
        self.is_calculated_on_opening = False
        self._list, self._styles = "", 0
        for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml"):
            if part in self.parts:
                _walk(packed.open(self.parts[part]), self._on_start)

    def _on_start(self, tag: str, attributes: Attributes) -> None:
        match _local(tag):
            case "sheet":
                ids = (value for key, value in attributes.items() if _local(key) == "id")
                self.relation_of[attributes["name"]] = next(ids, "")
            case "calcPr":
                self.is_calculated_on_opening = attributes.get("fullCalcOnLoad") in ("1", "true")
            case "Relationship":
                path = posixpath.join("/xl", attributes["Target"].lower().removeprefix("xl/"))
                self.targets[attributes["Id"]] = posixpath.normpath(path).lstrip("/")
            case "numFmts" | "cellStyleXfs" | "cellXfs" | "dxfs" as listing:
                self._list = listing
            case "numFmt" if self._list == "numFmts":
                self.codes[attributes["numFmtId"]] = attributes.get("formatCode", "")
            case "xf" if self._list == "cellXfs":
                if changes_numbers(code := self.codes.get(attributes.get("numFmtId", "0"), "")):
                    self.formats[str(self._styles)] = code
                self._styles += 1

    def markup(self, title: str) -> Markup:
        sheet = _XlsxSheet(Markup(self.name), self.formats)
        part = self.parts[self.targets[self.relation_of[title]]]
        _walk(self.packed.open(part), sheet.on_start, sheet.on_end, sheet.on_text)
        sheet.markup.is_uncalculated = self.is_calculated_on_opening and not sheet.has_results
        return sheet.markup


class _XlsxSheet:
    def __init__(self, markup: Markup, formats: dict[str, str]) -> None:
        from openpyxl.utils.cell import column_index_from_string, range_boundaries

        self.markup, self.formats = markup, formats
        self.column_number, self.boundaries = column_index_from_string, range_boundaries
        self.row = self.column = self.cells = 0
        self.marks: list[Mark] = []
        self.cell: Attributes = {}
        self.value: str | None = None
        self.has_formula = self.has_results = self.is_hidden = self.is_in_value = False

    def on_start(self, tag: str, attributes: Attributes) -> None:
        tag = _local(tag) if ":" in tag else tag
        if tag == "c":
            self.cell, self.value, self.has_formula = attributes, None, False
            letters = attributes.get("r", "").rstrip("0123456789")
            self.column = self.column_number(letters) - 1 if letters else self.column + 1
            self.cells += 1
        elif tag == "v":
            self.value, self.is_in_value = "", True
        elif tag == "f":
            self.has_formula = True
        elif tag == "row":
            self.row, self.column, self.marks = int(attributes.get("r", self.row + 1)), -1, []
            self.is_hidden = attributes.get("hidden") in ("1", "true")
            self.cells += 1
        elif tag == "mergeCell" and None not in (corners := self.boundaries(attributes["ref"])):
            left, top, right, bottom = (corner or 0 for corner in corners)
            self.markup.merge(top, left - 1, bottom, right - 1)
        if self.cells > 2 * MAX_CELLS:
            raise over_limit(self.markup.name, MAX_CELLS, "cells")

    def on_text(self, text: str) -> None:
        if self.is_in_value:
            self.value = text

    def on_end(self, tag: str) -> None:
        self.is_in_value = False
        tag = _local(tag) if ":" in tag else tag
        if tag == "c":
            self._mark_cell()
        elif tag == "row":
            self.markup.mark_row(self.row, self.marks)

    def _mark_cell(self) -> None:
        kind, value = self.cell.get("t", "n"), self.value
        if self.is_hidden and (value or kind == "inlineStr"):
            self.markup.hidden_rows, self.is_hidden = self.markup.hidden_rows + 1, False
        # A formula whose result is "" has an empty value of the kind "str".
        if self.has_formula and kind != "inlineStr" and (value is None or (not value and kind != "str")):
            self.marks.append(Mark(self.column, error=NO_VALUE))
        elif kind == "e" and value:
            self.marks.append(Mark(self.column, error=value))
        elif value:
            is_zero = self.has_formula and kind == "n" and value == "0"
            self.has_results |= self.has_formula and not is_zero
            if (code := self.formats.get(self.cell.get("s", "0"), "") if kind == "n" else "") or is_zero:
                self.marks.append(Mark(self.column, code, "", is_zero))


class _Ods:
    """An ODS cell holds the text that it shows, from which its format is told. Check the file's size first."""

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self.name = name
        self.sheets: dict[str, Markup] = {}
        self.markup = Markup(name)
        self.row = self.column = self.down = 0
        self.marks: list[Mark] = []
        self.cell: Attributes = {}
        self.shown = ""
        self.is_hidden = self.has_values = self.is_in_comment = False
        _walk(file, self._on_start, self._on_end, self._on_text)

    def _on_start(self, tag: str, attributes: Attributes) -> None:
        if tag == "table:table":
            self.markup = self.sheets[attributes.get("table:name", "")] = Markup(self.name)
            self.row = 1
        elif tag == "table:table-row":
            self.down, self.column, self.marks = int(attributes.get("table:number-rows-repeated", 1)), 0, []
            self.is_hidden, self.has_values = attributes.get("table:visibility", "visible") != "visible", False
        elif tag.endswith("table-cell"):
            self.cell, self.shown = attributes, ""
        elif tag == "office:annotation":
            self.is_in_comment = True

    def _on_text(self, text: str) -> None:
        if not self.is_in_comment and len(self.shown) < 100:
            self.shown += text[:100]

    def _on_end(self, tag: str) -> None:
        if tag.endswith("table-cell"):
            self._mark_cell()
        elif tag == "table:table-row":
            for row in range(self.row, self.row + self.down) if self.marks else ():
                self.markup.mark_row(row, self.marks)
            self.markup.hidden_rows += self.down * (self.is_hidden and self.has_values)
            self.row += self.down
        elif tag == "office:annotation":
            self.is_in_comment = False

    def _mark_cell(self) -> None:
        cell, shown, error = self.cell, self.shown.strip(), ""
        across = int(cell.get("table:number-columns-repeated", 1))
        rows, columns = (int(cell.get(f"table:number-{way}-spanned", 1)) for way in ("rows", "columns"))
        if rows > 1 or columns > 1:
            self.markup.merge(self.row, self.column, self.row + rows - 1, self.column + columns - 1)
        self.has_values |= bool(shown)
        if "table:formula" in cell and cell.get("calcext:value-type") == "error":
            error = shown
        elif "table:formula" in cell and not shown and "office:value-type" not in cell:
            error = NO_VALUE
        if (code := _format_from_shown(cell, shown)) or error:
            self.marks += [Mark(self.column + at, code, error) for at in range(across)]
        self.column += across


def _format_from_shown(cell: Attributes, shown: str) -> str:
    kind, value = cell.get("office:value-type"), cell.get("office:value", "")
    if kind not in ("float", "currency", "percentage") or shown == value:
        return ""
    if _PADDED.fullmatch(shown):
        return re.sub("[0-9]", "0", shown).replace("/", "\\/")
    sign, figure = split_currency(shown)
    exact = Decimal(value or 0).scaleb(2 * (kind == "percentage"))
    equal = (reading for reading in number_readings(figure).values() if Decimal(reading) == exact)
    digits = f"0.{'0' * len(next(equal, '').partition('.')[2])}".removesuffix(".")
    if kind == "percentage":
        return f"{digits}%"
    unit = cell.get("office:currency") or (sign if number_readings(figure) else "")
    return f'{digits}"{unit}"' if unit else digits


@dataclass
class _Xls:
    name: str
    content: bytes

    @cached_property
    def book(self) -> Any:
        import xlrd  # type: ignore[import-untyped]

        return xlrd.open_workbook(
            file_contents=self.content, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )

    def markup(self, title: str) -> Markup:
        import xlrd

        markup, sheet = Markup(self.name), self.book.sheet_by_name(title)
        codes = [
            getattr(self.book.format_map.get(style.format_key), "format_str", "") or "" for style in self.book.xf_list
        ]
        for row in range(sheet.nrows):
            marks = []
            for column, cell in enumerate(cells := sheet.row(row)):
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    marks.append(Mark(column, error=xlrd.error_text_from_code.get(cell.value, "#N/A")))
                elif cell.ctype == xlrd.XL_CELL_NUMBER and changes_numbers(codes[cell.xf_index]):
                    marks.append(Mark(column, codes[cell.xf_index]))
            markup.mark_row(row + 1, marks)
            is_hidden = row in sheet.rowinfo_map and sheet.rowinfo_map[row].hidden
            markup.hidden_rows += bool(is_hidden and any(cell.value for cell in cells))
        for top, bottom, left, right in sheet.merged_cells:
            markup.merge(top + 1, left, bottom, right - 1)
        self.book.unload_sheet(title)
        return markup
