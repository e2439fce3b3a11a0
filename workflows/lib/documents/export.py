"""Rows as files for a spreadsheet program, in which no cell can become a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import chain
from typing import Any

from babel.numbers import get_currency_symbol, is_currency

from workflows.lib.documents.errors import BadInput
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import clean_text
from workflows.lib.writing import written

Rows = Iterable[Sequence[Any]]
MAX_EXCEL_TEXT = 32_767
DIGITS_IN_EXCEL = 15
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_AMOUNT = re.compile(rf"{_NUMBER.pattern}(?: (?P<currency>[A-Z]{{3}}))?")
# Excel has no time zones, and its calendar is wrong before March 1900.
_DATE = re.compile(r"(?!1900)(?:19|[2-9][0-9])[0-9]{2}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2})?)?")
_SHORT_DATE = "mm-dd-yy"  # Excel's built-in format 14, which it shows as the reader's computer writes dates
# Apostrophes in front count too, so that text which has one of its own gets it back.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
# Where the list separator is a semicolon, Excel starts a new cell at each one, whatever the quotes say.
_INNER_FORMULA = r"'*[ \"]*(?:[=@]|[+-](?![\w ,.]*(?:$|[;\t\n\r])))"
_BEFORE_INNER_FORMULA = re.compile(rf"(?<=[;\t\n\r])(?={_INNER_FORMULA})")
_INNER_GUARD = re.compile(rf"(?<=[;\t\n\r])'(?={_INNER_FORMULA})")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Text(str):
    """A cell that stays text in a workbook, even if it looks like a number or a date."""

    __slots__ = ()


def as_csv(columns: Sequence[str], rows: Rows) -> bytes:
    """The rows as a CSV file, with a byte order mark, without which Excel misreads accents."""
    file = io.StringIO()
    csv.writer(file).writerows([_escape_formula(_cell_text(value)) for value in row] for row in chain([columns], rows))
    return file.getvalue().encode("utf-8-sig")


def as_xlsx(
    columns: Sequence[str], rows: Rows, region: Region = NO_REGION, totals: Mapping[str, Any] | None = None
) -> bytes:
    """A one-sheet workbook with real numbers, money and dates, and the `totals` by name under its rows.

    Too long a cell raises BadInput.
    """
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    book, file = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Rows")
    sheet.freeze_panes = "A2"
    for at, name in enumerate(columns, 1):
        sheet.column_dimensions[get_column_letter(at)].width = min(max(len(name) + 4, 16), 50)

    def make_cell(value: Any, *, is_heading: bool = False) -> Any:
        text = _NOT_XML.sub(" ", _cell_text(value, region))
        if len(text) > MAX_EXCEL_TEXT:
            raise BadInput(f"A cell in Excel holds at most {MAX_EXCEL_TEXT:,} characters. Download the CSV file.")
        if not text:
            return None
        if not is_heading and (typed := _value_and_format(value, text, region)):
            cell = WriteOnlyCell(sheet, typed[0])
            cell.number_format = typed[1]
            return cell
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        if "\n" in text:
            cell.alignment = Alignment(wrap_text=True)
        if is_heading:
            cell.font = Font(bold=True)
        if _FORMULA.match(text):
            cell.quotePrefix = True  # or it would become a formula as soon as someone edits it
        return cell

    try:
        sheet.append([make_cell(name, is_heading=True) for name in columns])
        for row in rows:
            sheet.append([make_cell(value) for value in row])
        if totals:
            sheet.append([])  # so that sorting and filtering the list leave them out
            for name, value in totals.items():
                sheet.append([make_cell(name, is_heading=True), make_cell(value)])
    finally:
        book.save(file)  # which also removes the sheet's temporary file
    return file.getvalue()


def _value_and_format(value: Any, text: str, region: Region) -> tuple[float | datetime, str] | None:
    """What Excel should store for a value and how it should show it, or None if only text would keep all of it."""
    if isinstance(value, Text):
        return None
    if money := _money(value):
        whole, _, fraction = money.digits.removeprefix("-").partition(".")
        is_exact = len(whole + fraction) <= DIGITS_IN_EXCEL
        return (float(money.amount), _money_format(money.currency, len(fraction), region)) if is_exact else None
    if number := _NUMBER.fullmatch(text):
        # Excel would round a longer number, and from 12 digits on it shows an id as 1.2E+11.
        if len(number[1]) >= 12 or len(number[1] + (number[2] or ".")) > DIGITS_IN_EXCEL:
            return None
        return (float(text), "0." + "0" * (len(number[2]) - 1)) if number[2] else (int(text), "General")
    try:
        if found := _DATE.fullmatch(text):
            time_format = "yyyy-mm-dd hh:mm:ss" if found[2] else "yyyy-mm-dd hh:mm"
            return datetime.fromisoformat(text), time_format if found[1] else _SHORT_DATE
    except ValueError:
        return None
    return None


@cache
def _money_format(currency: str, places: int, region: Region) -> str:
    """Excel's format for the currency, with its sign on the region's side. Excel picks the decimal mark itself."""
    sign, figure = get_currency_symbol(currency, region.locale), f"#,##0.{'0' * places}".removesuffix(".")
    pattern = region.locale.currency_formats["standard"].pattern
    if pattern.index("¤") > pattern.index("0"):
        return f'{figure} "{sign}"'
    return f'"{sign}"{" " if sign[-1].isalpha() else ""}{figure}'


def _money(value: Any) -> Money | None:
    return value if isinstance(value, Money) else Money.from_json(value)


def _cell_text(value: Any, region: Region = NO_REGION) -> str:
    """A number, an amount or a date with its exact digits and in no region's form. Anything else as people read it."""
    if isinstance(value, str):
        return clean_text(value)
    if money := _money(value):
        return f"{money.digits} {money.currency}"
    return clean_text(written(value, region if isinstance(value, list | dict) else NO_REGION))


def _escape_formula(text: str) -> str:
    inside = _BEFORE_INNER_FORMULA.sub("'", text)
    return f"'{inside}" if _FORMULA.match(text) and not _is_amount(text) else inside


def unescape_formula(cell: str) -> str:
    """A CSV cell without the apostrophes that keep a spreadsheet program from running it."""
    text = _INNER_GUARD.sub("", cell)
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _is_amount(text: str) -> bool:
    found = _AMOUNT.fullmatch(text)
    return found is not None and (not found["currency"] or is_currency(found["currency"]))
