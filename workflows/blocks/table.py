import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from workflows.blocks.block import NEXT, BlockResult, Outlet
from workflows.blocks.calling import Calling
from workflows.blocks.for_each import MAX_LOOP_ITEMS
from workflows.engine.call import Call
from workflows.engine.events import Choice
from workflows.engine.tool import Tool
from workflows.graph.block_kinds import TextOrigin
from workflows.graph.fields import InputField
from workflows.graph.file import Block, TableAction, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.documents.errors import BadInput
from workflows.lib.formulas.coercion import POINT_OR_THOUSANDS, BadValue, TypedText, parse_number, region_of
from workflows.lib.money import Money
from workflows.lib.references import references_in
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, in_words, key_of
from workflows.models import Table
from workflows.models.workspace import current_region
from workflows.resources.tables.kinds import NUMBER, TEXT, CellKind, cell_text, kinds_by_name
from workflows.resources.tables.search import rows_matching
from workflows.tools.reach import Reach
from workflows.tools.table import NOT_FOUND, cells_by_name, table_reach, table_settings_fault, table_tool
from workflows.tools.table_change import change_arguments, describe_misfit, table_of

MAX_FOUND_CHARACTERS = 5_000_000
FOUND, NONE_FOUND = Outlet("found", "Found"), Outlet("not_found", "Not found")
_OPERATIONS = {"find": "Find rows", "add": "Add a row", "update": "Update a row"}
_HOW = {"set": "Set it to", "add": "Add to it", "take": "Take from it"}


class Cell(Settings):
    column: str = setting("", "Column", source="column", max_length=120)
    value: str = setting("", "Value", widget="template-line", max_length=10_000)


class ChangedCell(Settings):
    column: str = setting("", "Column", source="column", max_length=120)
    how: Literal["set", "add", "take"] = setting("set", "Change", labels=_HOW, when={"do": ["update"]})
    value: str = setting("", "Value", widget="template-line", max_length=10_000)


class TableBlock(Calling):
    type_name = "table"
    label = "Table"
    explanation = "Finds rows in one of your tables, adds a row, or updates one."
    icon = "table-2"
    group = "Data"
    palette_order = 60
    initial = {"match": [{"column": "", "value": ""}], "change": [{"column": "", "value": ""}]}

    do: Literal["find", "add", "update"] = setting("find", "What to do", labels=_OPERATIONS)
    table: str = setting("", "Table", source="table", max_length=120)
    match: list[Cell] = setting(
        [],
        "Look for",
        "Capital letters and outer spaces make no difference, and nor does how a number or a date is written. "
        "With nothing listed, every row is found.",
        when={"do": ["find", "update"]},
        max_length=20,
    )
    change: list[ChangedCell] = setting([], "Values to write", when={"do": ["add", "update"]}, max_length=100)
    high_stakes: bool = setting(False, "A person approves each change", when={"do": ["add", "update"]})

    @classmethod
    def changes_made(cls, block: Block) -> Collection[str]:
        return ("create", "change") if block.settings.get("do") in ("add", "update") else ()

    def names_needed(self, source: str, block: Block, file: WorkflowFile) -> list[str]:
        """The names whose renaming would break the block, with the columns that later blocks read from its rows."""
        if source != "column":
            return self.picked(source)
        read = _columns_read(block.id, file)
        return [*self.picked(source), *(name for name, key in self.keys.items() if key in read)]

    def origin_of(self, output: str, block: Block, file: WorkflowFile) -> TextOrigin:
        numbers = [self.keys[name] for name, kind in self.kinds.items() if kind.name == "number"]
        return TextOrigin(("number" if output.rpartition(".")[2] in numbers else "stored",))

    def own_action(self) -> TableAction:
        return self._as_action()

    def reaches(self) -> list[Reach]:
        """Rows that are found by the builder's own words are the same for every visitor, who cannot choose others."""
        found_by = [cell.value for cell in self.match]
        if found_by and not references_in(as_text(found_by)):
            return []
        return [
            replace(reach, extent=reach.extent | {"fixed": found_by}, limited_by=found_by)
            for reach in table_reach(self._as_action())
        ]

    def tool(self, name: str) -> Tool:
        return table_tool(self._as_action(name), _find_rows_unless_too_many)

    def arguments(self) -> dict[str, str]:
        """A template for each column to match or change. Cells that this operation does not use are left out."""
        return {name: cell.value for name, cell in self._cells_by_argument().items()}

    def shape_arguments(self, values: Json, tool: Tool) -> tuple[Json, str]:
        """The values in a form that the tool cannot take in two ways."""
        return {name: self._argument(cell, values[name]) for name, cell in self._cells_by_argument().items()}, ""

    def result_from_call(self, result: Any) -> BlockResult:
        """The row added or updated, or the rows found and their port. A row typed by a person counts as found."""
        given = result if isinstance(result, dict) else {"rows": result}
        if self.do != "find":
            return BlockResult({"row": self._row(given.get("added") or given.get("updated") or given)})
        listed = given["rows"] if isinstance(given.get("rows"), list) else []
        rows = [self._row(row) for row in listed if isinstance(row, dict)]
        if not rows and isinstance(result, dict) and any((typed := self._row(result)).values()):
            rows = [typed]
        if not rows:
            return BlockResult({"rows": [], "count": 0}, NONE_FOUND.name)
        return BlockResult({"row": rows[0], "rows": rows, "count": len(rows)}, FOUND.name)

    def success_ports(self) -> Sequence[Outlet]:
        return (FOUND, NONE_FOUND) if self.do == "find" else (NEXT,)

    def success_outputs(self) -> Sequence[Outlet]:
        ports = (FOUND.name,) if self.do == "find" else ()
        row = [Outlet(f"row.{key}", name, ports=ports) for name, key in self.keys.items()]
        if self.do != "find":
            return row
        columns = tuple(Outlet(key, name) for name, key in self.keys.items())
        return (*row, Outlet("rows", "All the rows found", columns), Outlet("count", "Number of rows found"))

    def answer_form(self) -> Sequence[InputField]:
        """A field for each column, for a person to give the row. Left empty, it means that there is no such row."""
        labels = {name: name if key == key_of(name) else f"{name} ({_hash(name)})" for name, key in self.keys.items()}
        return [
            InputField.model_validate({"name": label, "required": False} | self.kinds[name].as_json())
            for name, label in labels.items()
            if len(label) <= 80
        ]

    def choices(self, held: Call | None) -> Sequence[Choice]:
        """What a person may decide. Free text cannot stand in for a row that was to be found, but the form can."""
        return [choice for choice in super().choices(held) if choice != "supply" or self.do != "find"]

    def summary(self) -> str:
        if not self.table:
            return ""
        if self.do == "add":
            return f"Add a row to {self.table}"
        by = ", ".join(cell.column for cell in self.match if cell.column)
        return f"{self.do.capitalize()} in {self.table} by {by}" if by else f"Every row of {self.table}"

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        action = self._as_action()
        table = table_of(action)
        is_unfinished = table and "" in (*action.match, *action.change)
        if not is_unfinished and (fault := table_settings_fault(action, table, may_find_all=True)):
            names = {column["name"] for column in table.columns} if table else set()
            in_match = not names.issuperset(action.match) or (self.do == "update" and not action.match)
            yield Problem(f"This block {fault}.", setting="table" if not table else "match" if in_match else "change")
        for name, columns in (("match", action.match), ("change", action.change)):
            if "" in columns:
                yield Problem("Choose a column for each value, or remove it.", setting=name)
            elif duplicate := next((column for column in columns if columns.count(column) > 1), None):
                yield Problem(f"The column “{duplicate}” is listed twice. Remove one.", setting=name)
        for cell in self.match if self.do != "add" else ():
            if cell.column and not cell.value.strip():
                message = f"With no value to look for, only rows whose “{cell.column}” is empty are found."
                yield Problem(message, setting="match", blocking=False)
        yield from self._problems_with_typed_values(action)
        for block in file.blocks if table else ():
            is_this = block.type == self.type_name and block.settings == self.model_dump(exclude_unset=True)
            for key in sorted(_columns_read(block.id, file) - set(self.keys.values())) if is_this else ():
                message = f"A later block uses the column “{in_words(key)}”, which “{self.table}” does not have."
                yield Problem(f"{message} Insert another value there.", setting="table")

    @cached_property
    def kinds(self) -> dict[str, CellKind]:
        return kinds_by_name(table_of(self._as_action()) if self.table else None)

    @cached_property
    def keys(self) -> dict[str, str]:
        """Each column's key in references, by its name. Names that would share a key all get a hash of their own."""
        plain = {name: key_of(name) for name in self.kinds}
        uses = Counter(plain.values())
        return {name: key if key and uses[key] == 1 else key_of(f"{name} {_hash(name)}") for name, key in plain.items()}

    def _row(self, given: Any) -> Json:
        """A row's cells by key. Every column is there, whatever a person supplied."""
        cells = given if isinstance(given, dict) else {}
        return {key: _as_value(self.kinds[name], cells.get(name, cells.get(key))) for name, key in self.keys.items()}

    def _cells_by_argument(self) -> dict[str, Cell | ChangedCell]:
        action = self._as_action()
        names = change_arguments(action)
        wanted = {cell.column: cell for cell in self.match if cell.column in action.match}
        return {**wanted, **{names[cell.column]: cell for cell in self.change if cell.column and cell.column in names}}

    def _argument(self, cell: Cell | ChangedCell, value: Any) -> Any:
        """Money as money, and numbers and dates in plain form. What cannot be read is left for the tool to refuse."""
        kind = self.kinds.get(cell.column, TEXT)
        if Money.from_json(value):
            return value if kind.name == "money" else cell_text(value)
        if kind.name == "text" or not isinstance(value, str):
            return value
        region = region_of(value) if references_in(cell.value) else current_region()
        is_exact = references_in(cell.value) and not isinstance(value, TypedText) and NUMBER.fits(value)
        try:
            plain = kind.read(value, "." if is_exact else kind.answer_in(region), region)
        except BadInput:
            return value
        # As text, the tool would have to ask what 1.300 means.
        return float(plain) if kind == NUMBER and POINT_OR_THOUSANDS.fullmatch(plain) else kind.value_of(plain)

    def _problems_with_typed_values(self, action: TableAction) -> Iterator[Problem]:
        for cell in self._cells_by_argument().values():
            kind, is_written = self.kinds.get(cell.column, TEXT), isinstance(cell, ChangedCell)
            is_amount = is_written and cell.column in action.how
            if references_in(cell.value):
                continue
            try:
                if kind.name != "text" and cell.value.strip():
                    _read_typed(kind, cell.value)
                elif is_amount:
                    parse_number(cell.value)
            except BadValue as error:
                yield Problem(f"“{cell.column}” needs an amount, and {error}.", setting="change")
            except BadInput as error:
                message = f"“{cell.column}” holds {kind.plural}. {describe_misfit(error)}"
                yield Problem(message, setting="change" if is_written else "match", blocking=is_written)

    def _as_action(self, name: str = "table") -> TableAction:
        return TableAction.model_construct(
            name=name,
            kind="table_find" if self.do == "find" else "table_add" if self.do == "add" else "table_update",
            effect="high_stakes" if self.high_stakes else "write",
            table=self.table,
            match=[cell.column for cell in self.match if self.do != "add"],
            change=[cell.column for cell in self.change if self.do != "find"],
            how={cell.column: cell.how for cell in self.change if self.do == "update" and cell.how != "set"},
        )


def _as_value(kind: CellKind, cell: Any) -> Any:
    return cell if Money.from_json(cell) else kind.value_of(cell_text(cell))


def _read_typed(kind: CellKind, text: str) -> str:
    region = current_region()
    return kind.read(text, kind.answer_in(region), region)


def _columns_read(block: str, file: WorkflowFile) -> set[str]:
    """The keys of the columns that other blocks take from this one's rows, through a For each too."""
    source = [f"{block}.rows"]
    loops = [other.id for other in file.blocks if references_in(as_text(other.settings.get("items"))) == source]
    rows = {f"{block}.row", *(f"{loop}.item" for loop in loops)}
    paths = references_in(as_text([other.settings for other in file.blocks]))
    return {key for row, _, key in (path.rpartition(".") for path in paths) if row in rows}


def _hash(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:6]


def _find_rows_unless_too_many(table: Table, wanted: dict[str, str]) -> Result:
    found = rows_matching(table, wanted, MAX_LOOP_ITEMS + 1)
    if len(found) > MAX_LOOP_ITEMS:
        excess = f"More than {MAX_LOOP_ITEMS:,} rows of “{table.name}” were found"
    elif sum(len(text) for row in found for text in row.cells.values()) > MAX_FOUND_CHARACTERS:
        excess = f"The rows found in “{table.name}” hold more than {MAX_FOUND_CHARACTERS:,} characters"
    else:
        return Result("ok", {"rows": [cells_by_name(table, row.cells) for row in found]} if found else NOT_FOUND)
    return Result("error", f"{excess}, which is more than a run can take. Look for something narrower.")
