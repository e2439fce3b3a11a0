"""A sheet's raw cells, and what its columns are called."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from workflows.lib.values import shorten

Line = tuple[int, list[str]]


class TypedCell(str):
    """A cell that its file stored as a number or a date, so that its meaning is never in doubt."""

    __slots__ = ()


class RepeatedCell(TypedCell):
    """A number in a later row of a merged cell. The sheet's own totals count it once."""

    __slots__ = ()


COVERED = TypedCell("")  # a cell under a merged one to its left
NO_VALUE = "#NO VALUE"  # a formula whose result was not saved
# As Excel and LibreOffice show them, in any language.
ERROR = re.compile(
    r"#(?:[^\W\d_][^\sa-z]{1,15}[!?]|[¡¿][\w/]+[!?]|N/?[ABDV]|NO VALUE|GETTING_DATA|#{3,})|Err:5[0-9]{2}"
)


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
    omissions: Sequence[str] = ()  # sentences on the parts of the file that are in no grid
    sheet_notes: Callable[[], Sequence[str]] = tuple  # asking reads the sheet


MAX_HEADING_LENGTH = 110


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
