"""Cells are stored as text. What a column holds decides how SQL compares and adds them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

SqlType = Literal["INTEGER", "REAL", "DATE", "TEXT"]
ANY_CURRENCY = "money"  # the code of the kind whose cells each name their currency
SAMPLE_ROWS = 200  # the rows from which a table is described
# With a leading zero it is a code, and with more than 15 digits SQLite could change it.
_NUMBER = re.compile(r"-?(?=[0-9]{1,15}$|(?=.*\.)[0-9.]{1,16}$)(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_LONG_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,11})\.[0-9]+")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9:.+Z-]+)?")
_FIGURE = re.compile(r"-?[0-9.]{16,}|-?[0-9.]+ [A-Z]{3}")
_DIGIT = re.compile("[0-9]")


@dataclass(frozen=True)
class ColumnType:
    """A column's type. `odd` are the cells that do not fit a column of numbers or dates."""

    kind: SqlType
    odd: frozenset[str] = frozenset()

    @property
    def is_number(self) -> bool:
        return self.kind in ("INTEGER", "REAL")

    @property
    def declaration(self) -> str:
        return self.kind if self.is_number else "TEXT COLLATE NOCASE"

    def with_nulls(self, cells: Sequence[str]) -> list[str | None]:
        """Turn missing cells into None. As text, "n/a" would be more than any number and count as 0 in an average."""
        missing = {"", *self.odd} if self.kind != "TEXT" else {""}
        return [None if cell in missing else cell for cell in cells]

    def non_number_warning(self, column: str) -> str:
        if not self.odd:
            return ""
        such = (
            f"cells that are not {'dates' if self.kind == 'DATE' else 'plain numbers'}, such as “{min(self.odd)[:40]}”"
        )
        if self.kind != "TEXT":
            return f"In {quote_name(column)}, {such}, count as NULL."
        return f"{quote_name(column)} is compared and sorted as text, because it has {such}."


def column_type(kind: str | None, cells: Sequence[str]) -> ColumnType:
    """The type of a column of this kind. One that was never given a kind is judged by its cells."""
    if kind is None:
        return infer_column_type(cells)
    if kind in ("text", ANY_CURRENCY):
        return ColumnType("TEXT")
    filled = {*cells} - {""}
    if kind == "date":
        return ColumnType("DATE", frozenset(cell for cell in filled if not _DATE.fullmatch(cell)))
    odd = frozenset(cell for cell in filled if not (_NUMBER.fullmatch(cell) or _LONG_DECIMAL.fullmatch(cell)))
    # Numbers that SQLite would round, or amounts in another currency. As NULL they would be left out.
    if any(map(_FIGURE.fullmatch, odd)):
        return ColumnType("TEXT", odd)
    return ColumnType(
        "REAL" if kind.startswith("money") or any("." in cell for cell in filled - odd) else "INTEGER", odd
    )


def infer_column_type(cells: Sequence[str]) -> ColumnType:
    """Infer DATE, TEXT, REAL or INTEGER. It is a number if at least half are, and no other filled cell has a digit."""
    filled = {*cells} - {""}
    odd = frozenset(cell for cell in filled if not (_NUMBER.fullmatch(cell) or _LONG_DECIMAL.fullmatch(cell)))
    if odd == filled or 2 * sum(cell in odd for cell in cells) > len(cells) - cells.count(""):
        return ColumnType("DATE" if filled and all(map(_DATE.fullmatch, filled)) else "TEXT")
    if any(map(_DIGIT.search, odd)):
        return ColumnType("TEXT", odd)
    return ColumnType("REAL" if any("." in cell for cell in filled - odd) else "INTEGER", odd)


def name_in_sql(name: str) -> str:
    """Return what a table is called in a query: SQLite keeps some names for itself, so those get an underscore."""
    return f"_{name}" if name.lstrip("_").lower().startswith(("sqlite_", "pragma_", "dbstat")) else name


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
