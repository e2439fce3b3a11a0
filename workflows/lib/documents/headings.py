"""Where a sheet's headings are, and what its columns are called."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high

from workflows.lib.documents.dates import date_readings
from workflows.lib.documents.grid import Line
from workflows.lib.documents.numbers import number_readings
from workflows.lib.values import shorten

LONGEST_HEADING = 110
MOST_TITLE_LINES = 20
_REMARK = re.compile(r"(#|//) ?\w|.*:$|.*: ")


def find_headings(start: Sequence[Line]) -> Line:
    """`start` is the first lines that are not blank. Those above the one returned are a title."""
    for at, line in enumerate(start[:MOST_TITLE_LINES]):
        if not _is_title(line, start[at + 1 :]):
            return line
    return start[0]


def _is_title(line: Line, below: Sequence[Line]) -> bool:
    if not below:
        return False
    filled = [cell for cell in line[1] if cell]
    widths = [sum(map(bool, cells)) for _, cells in below]
    widest = max(widths[:MOST_TITLE_LINES])
    gaps = [later[0] - earlier[0] > 1 for earlier, later in pairwise([line, *below[:3]])]
    if len(filled) >= widest:
        # In a sheet of one or two columns, a title is as wide as the rows.
        is_sentence = bool(_REMARK.match(filled[0])) or (len(filled) == 1 and len(filled[0].split()) > 2)
        return widest <= 2 and is_sentence and len(below) > 1 and gaps.count(True) == 1 and _has_only_words(below[0])
    if len(filled) == 1:
        # Over an unnamed column of row numbers, one heading stands alone too.
        return widest > 2 or _first_filled(line) <= _first_filled(below[0])
    has_better = any(width == widest and _has_only_words(one) for one, width in zip(below[:6], widths, strict=False))
    is_narrow = len(filled) <= median_high(widths) / 2
    is_apart = any(gaps) and not all(gaps)
    return has_better and (is_narrow or is_apart or bool(_REMARK.match(filled[0])) or not _has_only_words(line))


def _first_filled(line: Line) -> int:
    return next(at for at, cell in enumerate(line[1]) if cell)


def _has_only_words(line: Line) -> bool:
    return not any(number_readings(cell) or date_readings(cell) for cell in line[1])


def column_names(headings: Sequence[str]) -> list[str]:
    """Each on one line, and different from the others in any letter case."""
    tidied = [_tidy(heading) or f"Column {number}" for number, heading in enumerate(headings, 1)]
    written = {name.casefold() for name in tidied}
    names: dict[str, str] = {}
    for wanted in tidied:
        name, number = wanted, 1
        while name.casefold() in names or (number > 1 and name.casefold() in written):
            number += 1
            name = f"{wanted} {number}"
        names[name.casefold()] = name
    return list(names.values())


def _tidy(heading: str) -> str:
    line = unicodedata.normalize("NFC", shorten(heading, LONGEST_HEADING))
    shown = "".join(one for one in line if unicodedata.category(one) not in ("Cc", "Cf", "Cs"))
    return " ".join(shown.split())
