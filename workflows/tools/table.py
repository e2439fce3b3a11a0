import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from django.db import connection, transaction

from workflows.engine.active import ActiveRun
from workflows.engine.call import Call
from workflows.engine.lineage import lineage_of
from workflows.engine.state import Visit
from workflows.engine.tool import Send, Tool
from workflows.engine.tool_values import ToolValues
from workflows.graph.file import Effect, MoneyValue, TableAction
from workflows.lib.documents.limits import MAX_CELL_LENGTH
from workflows.lib.documents.limits import MAX_SHEET_ROWS as MAX_TABLE_ROWS
from workflows.lib.formulas.coercion import BadValue
from workflows.lib.money import Money
from workflows.lib.owners import OwnerCell
from workflows.lib.result import Result
from workflows.lib.values import Json
from workflows.models import Table
from workflows.resources.tables.kinds import TEXT, CellKind, cell_text, kinds_by_name
from workflows.resources.tables.search import index_if_large, rows_matching
from workflows.tools.kind import ToolKind
from workflows.tools.reach import Fix, Reach, owner_choices
from workflows.tools.table_change import (
    ARITHMETIC_WORDS,
    Cells,
    RowChange,
    arithmetic_of,
    change_arguments,
    match_columns,
    table_of,
)
from workflows.tools.table_reads import RowHistory

MAX_FOUND_ROWS = 20
NOT_FOUND = "not found"
_VERBS = {"table_find": "Find rows in", "table_add": "Add a row to", "table_update": "Update a row in"}
Finder = Callable[[Table, dict[str, str]], Result]
Check = Callable[[Cells], Result | None]  # gives the refusal, if the update must not be made


def find_first_rows(table: Table, wanted: dict[str, str]) -> Result:
    """Return the first matching rows, as many as a model can take in."""
    found = [cells_by_name(table, row.cells) for row in rows_matching(table, wanted, MAX_FOUND_ROWS + 1)]
    if not found:
        return Result("ok", NOT_FOUND)
    more = {"note": f"Only the first {MAX_FOUND_ROWS} rows are shown."} if len(found) > MAX_FOUND_ROWS else {}
    return Result("ok", {"rows": found[:MAX_FOUND_ROWS], **more})


def _sample_rows(action: TableAction) -> Json | None:
    """The table's first rows as a find gives them. An empty table gives one blank row, for its columns."""
    if (table := table_of(action)) is None:
        return None
    rows = [row.cells for row in rows_matching(table, {}, MAX_FOUND_ROWS)] or [{}]
    return {"rows": [cells_by_name(table, cells) for cells in rows]}


class _MoneyCells(ToolValues):
    """The inputs for columns of money, which are money to the limit and the operator. The table reads them itself."""

    def for_service(self, arguments: Json) -> Json:
        return {name: cell_text(value) if Money.from_json(value) else value for name, value in arguments.items()}

    def schema_for(self, parameters: Json, *, is_form: bool) -> Json:
        return super().schema_for(parameters, is_form=True) if is_form else parameters


def table_tool(action: TableAction, find: Finder = find_first_rows) -> Tool:
    def send_in_run(active: ActiveRun, call: Call) -> Send:
        # An agent remembers the conversation's earlier turns, and may work from what it read in those.
        earlier = [Visit("", calls=list(turn.calls.values())) for turn in active.state.earlier]
        history = RowHistory(active.file, [*earlier, *lineage_of(active.run, active.state).visits], action, call)
        return checked_send(action, partial(_refuse_to_overwrite, history))

    kinds = kinds_by_name(table_of(action))
    inputs = {name: f"The {name} to look for{_format_hint(kinds.get(name, TEXT))}" for name in match_columns(action)}
    arithmetic, arguments = arithmetic_of(action), change_arguments(action)
    for name, argument in arguments.items():
        what = f"The amount to {ARITHMETIC_WORDS[arithmetic[name]]}" if name in arithmetic else "The new value of"
        inputs[argument] = f"{what} “{name}”{_format_hint(kinds.get(name, TEXT))}"
    parameters = {
        "type": "object",
        "properties": {
            name: {"type": ["string", "number", "boolean"], "description": hint} for name, hint in inputs.items()
        },
        "required": list(inputs),
        "additionalProperties": False,
    }
    description = action.description or f"{_VERBS[action.kind]} the table {action.table}"
    write: Effect = "high_stakes" if action.effect == "high_stakes" else "write"
    effect: Effect = "read" if action.kind == "table_find" else write
    texts = [argument for name, argument in arguments.items() if name not in arithmetic]
    columns = {name: name for name in match_columns(action)} | {argument: name for name, argument in arguments.items()}
    money = {
        argument: MoneyValue(currency=kind.currency)
        for argument, name in columns.items()
        if (kind := kinds.get(name, TEXT)).name == "money"
    }
    return Tool(
        action.name,
        description,
        effect,
        parameters,
        checked_send(action, lambda _: None, find),
        partial(_simulate_write, action),
        send_in_run=send_in_run if action.kind == "table_update" else None,
        may_be_blank=action.match if action.kind == "table_find" else texts,
        values=_MoneyCells(money, schema=parameters),
        fixed=action.fixed_inputs,
    )


def _format_hint(kind: CellKind) -> str:
    if kind.name == "money":
        return f", as a number of {kind.currency}" if kind.currency else ", with its currency, such as 12.50 EUR"
    return {"number": ", as a number", "date": ", as YYYY-MM-DD"}.get(kind.name, "")


def checked_send(action: TableAction, check: Check, find: Finder = find_first_rows) -> Send:
    """The action's `send`. An update is put to `check` under the table's lock, with the row as it then is."""

    async def send(arguments: Json, _key: str) -> Result:
        return await asyncio.to_thread(_find_add_or_update, action, arguments, find, check)

    return send


def current_row(action: TableAction, arguments: Json) -> Cells | None:
    """The row that an update with these arguments would change, if there is exactly one."""
    if (table := table_of(action)) is None or table_settings_fault(action, table):
        return None
    found = rows_matching(table, _by_key(table, RowChange.from_call(action, arguments, table).wanted), 2)
    return cells_by_name(table, found[0].cells) if len(found) == 1 else None


def _refuse_to_overwrite(history: RowHistory, now: Cells) -> Result | None:
    if not history.overwritten(now):
        return None
    advice = "Look at the row again, and work the change out from what it holds now."
    return Result("error", f"{history.describe_changes(now)} Nothing was changed. {advice}", current=now)


def table_settings_fault(action: TableAction, table: Table | None, *, may_find_all: bool = False) -> str:
    if not action.table:
        return "has no table yet. Choose one"
    if table is None:
        return f"uses the table “{action.table}”, which does not exist. Choose another, or make it under Tables"
    if action.owner and not action.owner.column:
        return "needs the column that says whose row it is. Choose one"
    if action.owner and action.kind == "table_update" and action.owner.column in action.change:
        return f"could give a row to someone else by changing “{action.owner.column}”. Untick that column"
    if not match_columns(action) and (
        action.kind == "table_update" or (action.kind == "table_find" and not may_find_all)
    ):
        return "needs at least one column to find rows by"
    if action.kind != "table_find" and not action.change:
        return f"needs at least one column to {'fill in' if action.kind == 'table_add' else 'change'}"
    names = {column["name"] for column in table.columns}
    if lost := next((name for name in (*match_columns(action), *change_arguments(action)) if name not in names), None):
        return f"uses the column “{lost}”, which the table “{table.name}” does not have"
    if stray := next((name for name in action.how if name not in arithmetic_of(action)), None):
        return f"adds to or takes from “{stray}”, which is not a column that it updates"
    return ""


def cells_by_name(table: Table, cells: dict[str, str]) -> Cells:
    """A stored row as a run gets it."""
    return {column["name"]: CellKind.of(column).value_of(cells.get(column["key"], "")) for column in table.columns}


def _by_key(table: Table, cells: Mapping[str, str]) -> dict[str, str]:
    return {column["key"]: cells[column["name"]] for column in table.columns if column["name"] in cells}


def _find_add_or_update(action: TableAction, arguments: Json, find: Finder, check: Check) -> Result:
    """Do the action's find, add or update, first indexing a large table. A fault is returned as an error result."""
    try:
        table = table_of(action)
        if (fault := table_settings_fault(action, table, may_find_all=True)) or table is None:
            return Result("error", f"This tool {fault}.")
        change = RowChange.from_call(action, arguments, table)
        if change.fault:
            return Result(
                "error", change.fault if action.kind == "table_find" else f"{change.fault} Nothing was changed."
            )
        if any(len(text) > MAX_CELL_LENGTH for text in change.values.values()):
            return Result("error", f"A cell holds at most {MAX_CELL_LENGTH:,} characters. Nothing was changed.")
        index_if_large(table, wanted := _by_key(table, change.wanted))
        if action.kind == "table_find":
            return find(table, wanted)
        with transaction.atomic():
            locked = Table.objects.select_for_update(no_key=True).filter(pk=table.pk).first()
            if locked is None or locked.columns != table.columns:
                return Result("error", "Someone has just changed the table's columns. Nothing was changed.")
            if action.kind == "table_add":
                return _add_row(table, _by_key(table, change.values))
            return _update_match(table, change, check)
    finally:
        connection.close()


def _add_row(table: Table, changes: dict[str, str]) -> Result:
    if table.rows.count() >= MAX_TABLE_ROWS:
        return Result("error", f"The table “{table.name}” is full: it has {MAX_TABLE_ROWS:,} rows. Nothing was added.")
    row = table.rows.create(cells={column["key"]: "" for column in table.columns} | changes)
    return Result("ok", {"added": cells_by_name(table, row.cells)})


def _update_match(table: Table, change: RowChange, check: Check) -> Result:
    """Change the one row that matches. With no match, several, or nothing to look for, return an error instead."""
    named = [text for text in change.wanted.values() if not isinstance(text, OwnerCell)] or change.wanted.values()
    if not any(text.strip() for text in named):
        return Result("error", "The value to look for is empty, which names no row. Nothing was changed.")
    found = rows_matching(table, _by_key(table, change.wanted), 2)
    if len(found) != 1:
        return Result("error", f"{'More than one row matches' if found else 'No row matches'}. Nothing was changed.")
    row, now = found[0], cells_by_name(table, found[0].cells)
    if refusal := check(now):
        return refusal
    try:
        row.cells |= _by_key(table, {name: change.new_cell(name, now[name]) for name in change.values})
    except BadValue as error:
        return Result("error", f"{error} Nothing was changed.")
    row.save(update_fields=["cells"])
    return Result("ok", {"updated": cells_by_name(table, row.cells)})


def _simulate_write(action: TableAction, arguments: Json) -> Json | str:
    """Return the row as it would be after the write, and change nothing."""
    done, table = "added" if action.kind == "table_add" else "updated", table_of(action)
    if table is None or table_settings_fault(action, table):
        return {done: {}}
    change = RowChange.from_call(action, arguments, table)
    if change.fault:
        return f"A real run would fail here: {change.fault}"
    wanted = _by_key(table, change.wanted)
    found = rows_matching(table, wanted, 1) if wanted else []
    try:
        return {done: change.applied_to(cells_by_name(table, found[0].cells if found else wanted))}
    except BadValue as error:
        return f"A real run would fail here: {error}"


def _arithmetic_in_words(action: TableAction) -> Json:
    words = [f"{ARITHMETIC_WORDS[how]} {name}" for name, how in arithmetic_of(action).items()]
    return {"how": words} if words else {}


def table_reach(action: TableAction) -> list[Reach]:
    """Adding a row reaches nobody else's."""
    if action.kind == "table_add":
        return []
    is_update = action.kind == "table_update"

    def fixes() -> list[Fix]:
        choices = (
            choice
            for choice in owner_choices(table_of(action))
            if not is_update or choice[1].column not in action.change
        )
        return [Fix(label, {"owner": owner.model_dump()}, is_likely) for label, owner, is_likely in choices]

    extent = {"table": action.table.casefold(), "by": sorted(action.match), "change": sorted(change_arguments(action))}
    found_by = [value for name, value in action.fixed_inputs.items() if name in match_columns(action)]
    words = f"{'change' if is_update else 'read'} any row of “{action.table}”"
    return [Reach(words, extent | {"fixed": found_by}, fixes, found_by)]


TABLE_WRITE = ToolKind(
    table_tool,
    reaches=table_reach,
    fault=lambda action: table_settings_fault(action, table_of(action)),
    change_words=lambda action: ["add" if action.kind == "table_add" else "update", *action.change],
    sources=lambda action, _: [action.table],
    reworded=_arithmetic_in_words,
)
TABLE_FIND = replace(TABLE_WRITE, only_reads=True, is_search=True, sample=_sample_rows)
