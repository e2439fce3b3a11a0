"""Keeping a query from adding up amounts in different currencies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from workflows.tools.sql.columns import ANY_CURRENCY, column_type, quote_name

Column = tuple[str, str]  # a table's name and its own
_AMOUNT_WITH_CODE = re.compile(r"-?[0-9]+(?:\.[0-9]+)? [A-Z]{3}")


def amounts_by_currency(column: str, cells: Sequence[str]) -> dict[str, list[str]]:
    """A column for each currency among cells such as "12.50 EUR", so that no sum can mix two of them."""
    parts = [cell.rpartition(" ") if _AMOUNT_WITH_CODE.fullmatch(cell) else ("", "", "") for cell in cells]
    currencies = sorted({currency for _, _, currency in parts} - {""})
    return {f"{column} {one}": [amount if its == one else "" for amount, _, its in parts] for one in currencies}


@dataclass
class Currencies:
    """The columns that hold several currencies. `notes` are for the result of a query that reads one."""

    notes: dict[Column, str] = field(default_factory=dict)
    _in_each_cell: set[Column] = field(default_factory=set)
    _named_in: dict[Column, Column] = field(default_factory=dict)  # figures, and the column that has their currency

    def survey(self, table: dict[str, Any], cells: dict[str, list[str]]) -> None:
        """Note where a table has several currencies, and add a column for each to the table and its `cells`."""
        name, kinds = table["name"], table["kinds"]
        for codes in (column for column in table["codes"] if len({*cells.get(column, ())} - {""}) > 1):
            for column, held in cells.items():
                if kinds.get(column) in (None, "number") and column_type(kinds.get(column), held).is_number:
                    self._named_in.setdefault((name, column), (name, codes))
        for column in [column for column in cells if kinds.get(column) == ANY_CURRENCY]:
            taken = {other.casefold() for other in table["columns"]}
            found = amounts_by_currency(column, cells[column])
            parts = {f"_{part}" if part.casefold() in taken else part: amounts for part, amounts in found.items()}
            table["columns"] += parts
            kinds |= {part: f"money:{part[-3:]}" for part in parts}
            cells |= parts
            note = f"{quote_name(column)} is text. Each currency's amounts are in {', '.join(map(quote_name, parts))}."
            self.notes |= {(name, one): note for one in (column, *parts) if parts}
            if len(parts) > 1:
                self._in_each_cell.add((name, column))

    def sum_fault(self, read: set[Column]) -> str:
        """Why a query with a sum may not read just these columns, or "" if it may."""
        if mixed := sorted(read & self._in_each_cell):
            return f"Amounts in different currencies cannot be added up. {self.notes[mixed[0]]} Use only those."
        if unread := [codes for column, codes in self._named_in.items() if column in read and codes not in read]:
            return f"The rows are in different currencies. Group or filter them by {quote_name(unread[0][1])}."
        return ""
