"""Text in which a comma, a semicolon, a tab or a bar separates the cells."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.export import unescape_formula
from workflows.lib.documents.grid import Grid, Line
from workflows.lib.documents.limits import MAX_CELL_LENGTH, MAX_COLUMNS

SEPARATORS = "\t;,|"  # in a tie the earlier wins, since it is the less likely to be part of a value
_MAX_EXCEL_COLUMNS = 16_384  # Excel may write every column that it has, though most are empty
_DECLARED = re.compile(r'"?sep=([^\w"\n])"?[,;\t]*\n', re.I)
_STRAY = re.compile(r'[\t;,|]"|"[\t;,|]')
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# Besides an apostrophe, the way in which exports keep a spreadsheet program from changing a value: ="00123".
_PROTECTED = re.compile(r'="([^"]*)"')


def delimited_grid(name: str, text: str) -> Grid:
    declared = _DECLARED.match(text)
    separator = declared[1] if declared else _detect_separator(text)
    return Grid("", partial(_parse_rows, name, text, separator, bool(declared)), "line", separator)


def _parse_rows(name: str, text: str, separator: str, skips_first: bool) -> Iterator[Line]:
    """Each row's first line number and its cells, without formula guards. Bad quoting or size raises BadInput."""
    raw: list[str] = []

    def read_raw_lines() -> Iterator[str]:
        for line in islice(_LINE.finditer(text), skips_first, None):
            # Each cell costs memory before anything can be said of its row. No valid row holds this many.
            if separator and line[0].count(separator) > MAX_COLUMNS * MAX_CELL_LENGTH:
                raise _too_many_columns_error(name)
            raw.append(line[0] if line[0].endswith("\n") else f"{line[0]}\n")
            yield raw[-1]

    number, delimiter = 1 + skips_first, separator or "\x00"
    try:
        for cells in csv.reader(read_raw_lines(), delimiter=delimiter, skipinitialspace=True):
            if len(cells) > _MAX_EXCEL_COLUMNS:
                raise _too_many_columns_error(name)
            if len(raw) > 1 or (cells and cells[-1].endswith("\n")):
                # A stray quotation mark would swallow the lines after it. Within one line, it does no harm.
                list(csv.reader(raw, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield number, [_strip_formula_guard(cell) for cell in cells] if "'" in raw[0] or "=" in raw[0] else cells
            number += len(raw)
            raw.clear()
    except csv.Error:
        if len(raw) == 1 and len(raw[0]) > csv.field_size_limit():
            raise BadInput(f"In “{name}”, line {number:,} has a cell that is far too long. Shorten it.") from None
        raise BadInput(
            f"In “{name}”, line {number:,} opens a quotation mark that is not closed. Close it or take it out."
        ) from None


def _too_many_columns_error(name: str) -> BadInput:
    return BadInput(f"“{name}” has far more than {MAX_COLUMNS} columns. Leave some out.")


def _strip_formula_guard(cell: str) -> str:
    found = _PROTECTED.fullmatch(cell)
    return found[1] if found else unescape_formula(cell)


def _detect_separator(text: str) -> str:
    """The separator that gives the most lines the same number of cells. A file of one column has none."""
    start = [line[0] for line in islice(_LINE.finditer(text.lstrip("\n"), 0, 200_000), 300)]
    best, best_fit = "", (False, -math.inf)
    for separator in SEPARATORS:
        with suppress(csv.Error):
            # The wrong separator leaves the quotation marks around other cells in the middle of its own.
            rows = list(csv.reader(start, delimiter=separator))
            strays = sum(map(_has_stray_quotes, rows[1:]))
            widths = Counter(len(row) for row in rows if len(row) > 1)
            if widths and not _is_one_column(rows, separator):
                fit = _fits_exactly(start, separator), max(widths.values()) - strays / 2
                best, best_fit = (separator, fit) if fit > best_fit else (best, best_fit)
    return best


def _fits_exactly(lines: list[str], separator: str) -> bool:
    """Whether, with this separator, every quotation mark is in its place and every row is as wide as the first."""
    try:
        widths = [len(row) for row in csv.reader(lines, delimiter=separator, strict=True) if row]
    except csv.Error:
        return False
    return len(widths) > 1 and len(set(widths)) == 1


def _has_stray_quotes(row: list[str]) -> bool:
    return any(_STRAY.search(cell) for cell in row)


def _is_one_column(rows: list[list[str]], separator: str) -> bool:
    """Whether separators seem part of the values, as in "Smith, Ann" or "12,50" under a heading that has none."""
    split = [row for row in rows if len(row) > 1]
    if len(rows[0]) > 1:
        return False
    if len(split) < sum(len(row) == 1 for row in rows) / 3:
        return True
    is_amount = all(cell[:1].isdigit() for cell in split[0][1:])
    return separator == "," and bool(rows[1]) and (is_amount or all(row[1].startswith(" ") for row in split))
