"""What one call of a table tool looks for and writes, by the names of the columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from workflows.graph.file import Arithmetic, TableAction
from workflows.lib.documents.errors import AmbiguousValue, BadInput, UnclearCurrency
from workflows.lib.documents.notation import date_in_words, read_date, read_number
from workflows.lib.formulas.coercion import BadValue, describe_value
from workflows.lib.money import Money
from workflows.lib.owners import OwnerCell
from workflows.lib.values import Json
from workflows.models import Table
from workflows.resources.tables.arithmetic import add_to, take_from
from workflows.resources.tables.kinds import TEXT, CellKind, cell_text, kinds_by_name

Cells = Json  # a row as a run has it, by the columns' names: money as money, and all else as text
ARITHMETIC_WORDS: dict[Arithmetic, str] = {"add": "add to", "take": "take from"}


@dataclass(frozen=True)
class RowChange:
    """Each of the `values` replaces its cell, unless `how` says that it is added to it or taken from it.

    `wanted` and `values` are in their columns' plain forms. `fault` says why one could not be put so, if that matters.
    """

    wanted: dict[str, str]
    values: dict[str, str]
    how: Mapping[str, Arithmetic]
    kinds: Mapping[str, CellKind]
    fault: str = ""

    @classmethod
    def from_call(cls, action: TableAction, arguments: Json, table: Table | None) -> "RowChange":
        kinds, faults = kinds_by_name(table), []

        def plain(column: str, value: Any, *, is_written: bool) -> str:
            kind = kinds.get(column, TEXT)
            try:
                return _plain_form(kind, value)
            except BadInput as error:
                # Other text may be looked for: a cell that does not fit its column can hold it.
                if is_written or isinstance(error, AmbiguousValue | UnclearCurrency):
                    faults.append(f"“{column}” holds {kind.plural}. {describe_misfit(error)}")
                return cell_text(value)

        wanted = {name: plain(name, arguments.get(name), is_written=False) for name in match_columns(action)}
        given = change_arguments(action)
        values = {name: plain(name, arguments.get(given[name]), is_written=True) for name in given}
        if owner := action.owner:
            (values if action.kind == "table_add" else wanted)[owner.column] = OwnerCell(
                cell_text(arguments.get(owner.column)).strip()
            )
        return cls(wanted, values, arithmetic_of(action), kinds, " ".join(faults[:3]))

    @property
    def replaced(self) -> set[str]:
        """The columns whose old value is lost."""
        return self.values.keys() - self.how.keys()

    def new_cell(self, column: str, old: Any) -> str:
        """What one of the changed columns will hold. Raises BadValue, with a whole sentence."""
        if (how := self.how.get(column)) is None:
            return self.values[column]
        try:
            return (add_to if how == "add" else take_from)(cell_text(old), self.values[column], self._kind(column))
        except BadValue as error:
            raise BadValue(f"It cannot {ARITHMETIC_WORDS[how]} “{column}”: {error}.") from None

    def new_value(self, column: str, old: Any) -> Any:
        """The same, as a run's value."""
        return self._kind(column).value_of(self.new_cell(column, old))

    def applied_to(self, row: Cells) -> Cells:
        return row | {column: self.new_value(column, row.get(column, "")) for column in self.values}

    def holds(self, row: Json, wanted: Mapping[str, str]) -> bool:
        """Whether a row from a call's result has these cells, and so is one that an update would find by them."""
        return all(
            column in row and (key := self._kind(column).match_key)(cell_text(row[column])) == key(text)
            for column, text in wanted.items()
        )

    def _kind(self, column: str) -> CellKind:
        return self.kinds.get(column, TEXT)


def describe_misfit(error: BadInput) -> str:
    """Why a value does not fit, for someone who cannot be asked a question and must write it another way."""
    if not isinstance(error, AmbiguousValue):
        return str(error)
    if error.question == "date_order":
        first, second = read_date(error.value, "dmy"), read_date(error.value, "mdy")
        both = f"{date_in_words(first)} or {date_in_words(second)}"
        return f"{describe_value(error.value)} could be {both}. Write {first} or {second}."
    small, large = sorted((read_number(error.value, "."), read_number(error.value, ",")), key=abs)
    return f"{describe_value(error.value)} could be {large} or a decimal number. Write {large} or {small}0."


def _plain_form(kind: CellKind, value: Any) -> str:
    """An argument as its column stores it. Text may be anybody's, so no region settles it. Raises BadInput."""
    is_exact = isinstance(value, int | float) or Money.from_json(value)
    return kind.read(cell_text(value), "." if is_exact else None)


def table_of(action: TableAction) -> Table | None:
    """Plain SQL, since each Table block asks several times, and the ORM takes far longer to write it than it runs."""
    named = "SELECT * FROM workflows_table WHERE UPPER(name) = UPPER(%s) AND hidden_at IS NULL ORDER BY id LIMIT 1"
    return next(iter(Table.objects.raw(named, [action.table])), None)


def match_columns(action: TableAction) -> list[str]:
    return [] if action.kind == "table_add" else _with_owner(action.match, action)


def _with_owner(columns: list[str], action: TableAction) -> list[str]:
    return [*columns, action.owner.column] if action.owner and action.owner.column not in columns else columns


def arithmetic_of(action: TableAction) -> dict[str, Arithmetic]:
    return {name: how for name, how in action.how.items() if action.kind == "table_update" and name in action.change}


def change_arguments(action: TableAction) -> dict[str, str]:
    """The name of the argument that gives each changed column its value, such as "left" or "take from left"."""
    arguments: dict[str, str] = {}
    arithmetic = arithmetic_of(action)
    changed = _with_owner(action.change, action) if action.kind == "table_add" else action.change
    for column in changed if action.kind != "table_find" else ():
        name = f"{ARITHMETIC_WORDS[arithmetic[column]]} {column}" if column in arithmetic else column
        while name in match_columns(action) or (name != column and name in (*action.change, *arguments.values())):
            name = f"new {name}"
        arguments[column] = name
    return arguments
