"""What one call of a table tool looks for and writes, by the names of the columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from workflows.graph.file import Arithmetic, TableAction
from workflows.lib.formulas.coercion import BadValue
from workflows.lib.values import Json, as_text
from workflows.resources.tables.arithmetic import add_to, take_from
from workflows.resources.tables.search import cells_match

Cells = dict[str, str]
ARITHMETIC_WORDS: dict[Arithmetic, str] = {"add": "add to", "take": "take from"}


@dataclass(frozen=True)
class RowChange:
    """Each of the `values` replaces its cell, unless `how` says that it is added to it or taken from it."""

    wanted: Cells
    values: Cells
    how: Mapping[str, Arithmetic]

    @classmethod
    def from_call(cls, action: TableAction, arguments: Json) -> "RowChange":
        wanted = {name: cell_text(arguments.get(name)) for name in match_columns(action)}
        values = {name: cell_text(arguments.get(given)) for name, given in change_arguments(action).items()}
        return cls(wanted, values, arithmetic_of(action))

    @property
    def replaced(self) -> set[str]:
        """The columns whose old value is lost."""
        return self.values.keys() - self.how.keys()

    def new_cell(self, column: str, old: str) -> str:
        """What one of the changed columns will hold. Raises BadValue, with a whole sentence."""
        if (how := self.how.get(column)) is None:
            return self.values[column]
        try:
            return (add_to if how == "add" else take_from)(old, self.values[column])
        except BadValue as error:
            raise BadValue(f"It cannot {ARITHMETIC_WORDS[how]} “{column}”: {error}.") from None

    def applied_to(self, row: Cells) -> Cells:
        return row | {column: self.new_cell(column, row.get(column, "")) for column in self.values}


def holds(row: Json, wanted: Cells) -> bool:
    """Whether a row from a call's result has these cells, and so is one that an update would find by them."""
    return all(column in row and cells_match(cell_text(row[column]), text) for column, text in wanted.items())


def match_columns(action: TableAction) -> list[str]:
    return [] if action.kind == "table_add" else action.match


def arithmetic_of(action: TableAction) -> dict[str, Arithmetic]:
    return {name: how for name, how in action.how.items() if action.kind == "table_update" and name in action.change}


def change_arguments(action: TableAction) -> dict[str, str]:
    """The name of the argument that gives each changed column its value, such as "left" or "take from left"."""
    arguments: dict[str, str] = {}
    arithmetic = arithmetic_of(action)
    for column in action.change if action.kind != "table_find" else ():
        name = f"{ARITHMETIC_WORDS[arithmetic[column]]} {column}" if column in arithmetic else column
        while name in match_columns(action) or (name != column and name in (*action.change, *arguments.values())):
            name = f"new {name}"
        arguments[column] = name
    return arguments


def cell_text(value: Any) -> str:
    """Turn an argument into a cell's text. 123.0 becomes "123", since JSON does not tell the two apart."""
    return as_text(int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value)
