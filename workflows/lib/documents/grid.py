"""A sheet's raw cells, where its headings are, and what its columns are called."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from workflows.lib.documents.notation import date_readings, number_readings
from workflows.lib.values import shorten

Line = tuple[int, list[str]]


class TypedCell(str):
    """A cell that its file stored as a number or a date, so that its meaning is never in doubt."""

    __slots__ = ()


@dataclass(frozen=True)
class Grid:
    """A sheet's cells before anything is known of headings. Each line has the number by which a person finds it."""

    name: str
    lines: Callable[[], Iterator[Line]]  # can be gone through again and again, so that nobody has to hold them all
    unit: str = "row"  # what the lines' numbers count in the file
    separator: str = ""
    starts_with_headings: bool = False
    guessed_encoding: str = ""
    notes: Sequence[str] = ()  # about the whole file


MAX_HEADING_LENGTH = 110
MAX_TITLE_LINES = 20
_REMARK = re.compile(r"(#|//) ?\w|.*:$|.*: ")


def find_headings(start: Sequence[Line]) -> Line:
    """The line of headings among `start`, the first lines that are not blank. Those above it are a title."""
    for at, line in enumerate(start[:MAX_TITLE_LINES]):
        if not _is_title(line, start[at + 1 :]):
            return line
    return start[0]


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
    return not any(number_readings(cell) or date_readings(cell) for cell in line[1])


def column_names(headings: Sequence[str]) -> list[str]:
    """A name for each column: its heading on one line, made different from the others in any letter case."""
    tidied = [_clean_heading(heading) or f"Column {number}" for number, heading in enumerate(headings, 1)]
    written = {name.casefold() for name in tidied}
    names: dict[str, str] = {}
    for wanted in tidied:
        name, number = wanted, 1
        while name.casefold() in names or (number > 1 and name.casefold() in written):
            number += 1
            name = f"{wanted} {number}"
        names[name.casefold()] = name
    return list(names.values())


def _clean_heading(heading: str) -> str:
    line = unicodedata.normalize("NFC", shorten(heading, MAX_HEADING_LENGTH))
    shown = "".join(char for char in line if unicodedata.category(char) not in ("Cc", "Cf", "Cs"))
    return " ".join(shown.split())
