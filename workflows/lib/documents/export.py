"""Rows as files for a spreadsheet program, in which no cell can become a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

from workflows.lib.documents.errors import BadInput
from workflows.lib.values import as_text, clean_text

Rows = Iterable[Sequence[Any]]
MAX_EXCEL_TEXT = 32_767
DIGITS_IN_EXCEL = 15
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
# Where the list separator is a semicolon, Excel starts a new cell at each one, whatever the quotes say.
_FORMULA_INSIDE = re.compile(r"(?<=[;\t\n\r])(?=[ \"]*(?:[=@]|[+-](?![\w ,.]*(?:$|[;\t\n\r]))))")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_csv(columns: Sequence[str], rows: Rows) -> bytes:
    """The rows as a CSV file, with a byte order mark, without which Excel misreads accents."""
    file = io.StringIO()
    csv.writer(file).writerows([_escape_formula(_cell_text(value)) for value in row] for row in chain([columns], rows))
    return file.getvalue().encode("utf-8-sig")


def as_xlsx(columns: Sequence[str], rows: Rows) -> bytes:
    """A one-sheet workbook. Short numbers become number cells, all else text. Too long a cell raises BadInput."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book, file = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Rows")
    sheet.freeze_panes = "A2"
    for at, name in enumerate(columns, 1):
        sheet.column_dimensions[get_column_letter(at)].width = min(max(len(name) + 4, 16), 50)

    def make_cell(value: Any, *, is_heading: bool = False) -> Any:
        text = _NOT_XML.sub(" ", _cell_text(value))
        if len(text) > MAX_EXCEL_TEXT:
            raise BadInput(f"A cell in Excel holds at most {MAX_EXCEL_TEXT:,} characters. Download the CSV file.")
        if not text:
            return None
        number = _NUMBER.fullmatch(text)
        # Excel would round a longer number, and from 12 digits on it shows an id as 1.2E+11.
        if number and not is_heading and len(number[1]) < 12 and len(number[1] + (number[2] or ".")) <= DIGITS_IN_EXCEL:
            cell = WriteOnlyCell(sheet, float(text) if number[2] else int(text))
            if number[2]:
                cell.number_format = "0." + "0" * (len(number[2]) - 1)
            return cell
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        if is_heading:
            cell.font = Font(bold=True)
        if _FORMULA.match(text):
            cell.quotePrefix = True  # or it would become a formula as soon as someone edits it
        return cell

    try:
        sheet.append([make_cell(name, is_heading=True) for name in columns])
        for row in rows:
            sheet.append([make_cell(value) for value in row])
    finally:
        book.save(file)  # which also removes the sheet's temporary file
    return file.getvalue()


def _cell_text(value: Any) -> str:
    return format(value, "f") if isinstance(value, Decimal) else clean_text(as_text(value))


def _escape_formula(text: str) -> str:
    inside = _FORMULA_INSIDE.sub("'", text)
    return f"'{inside}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else inside
