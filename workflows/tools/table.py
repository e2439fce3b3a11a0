import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from django.db import connection, transaction

from workflows.engine.tool import Tool
from workflows.graph.file import Effect, TableAction
from workflows.lib.documents.limits import MAX_CELL_LENGTH
from workflows.lib.documents.limits import MAX_SHEET_ROWS as MAX_TABLE_ROWS
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text
from workflows.models import Table
from workflows.resources.tables.search import index_if_large, rows_matching
from workflows.tools.kind import ToolKind

MAX_FOUND_ROWS = 20
NOT_FOUND = "not found"
_VERBS = {"table_find": "Find rows in", "table_add": "Add a row to", "table_update": "Update a row in"}
Finder = Callable[[Table, dict[str, str]], Result]


def find_first_rows(table: Table, wanted: dict[str, str]) -> Result:
    """Return the first matching rows, as many as a model can take in."""
    found = [cells_by_name(table, row.cells) for row in rows_matching(table, wanted, MAX_FOUND_ROWS + 1)]
    if not found:
        return Result("ok", NOT_FOUND)
    more = {"note": f"Only the first {MAX_FOUND_ROWS} rows are shown."} if len(found) > MAX_FOUND_ROWS else {}
    return Result("ok", {"rows": found[:MAX_FOUND_ROWS], **more})


def table_tool(action: TableAction, find: Finder = find_first_rows) -> Tool:
    async def send(arguments: Json, _key: str) -> Result:
        return await asyncio.to_thread(_find_add_or_update, action, arguments, find)

    inputs = {name: f"The {name} to look for" for name in _match_columns(action)}
    inputs |= {argument: f"The new value of “{name}”" for name, argument in change_arguments(action).items()}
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
    return Tool(action.name, description, effect, parameters, send, partial(_simulate_write, action))


def table_settings_fault(action: TableAction, table: Table | None, *, may_find_all: bool = False) -> str:
    if not action.table:
        return "has no table yet. Choose one"
    if table is None:
        return f"uses the table “{action.table}”, which does not exist. Choose another, or make it under Tables"
    if not action.match and (action.kind == "table_update" or (action.kind == "table_find" and not may_find_all)):
        return "needs at least one column to find rows by"
    if action.kind != "table_find" and not action.change:
        return f"needs at least one column to {'fill in' if action.kind == 'table_add' else 'change'}"
    names = {column["name"] for column in table.columns}
    if lost := next((name for name in (*_match_columns(action), *change_arguments(action)) if name not in names), None):
        return f"uses the column “{lost}”, which the table “{table.name}” does not have"
    return ""


def table_of(action: TableAction) -> Table | None:
    return Table.objects.filter(name__iexact=action.table).first()


def change_arguments(action: TableAction) -> dict[str, str]:
    """The name of the argument that gives each changed column its value."""
    arguments: dict[str, str] = {}
    for column in action.change if action.kind != "table_find" else ():
        name = column
        while name in _match_columns(action) or (name != column and name in (*action.change, *arguments.values())):
            name = f"new {name}"
        arguments[column] = name
    return arguments


def cells_by_name(table: Table, cells: dict[str, str]) -> dict[str, str]:
    return {column["name"]: cells.get(column["key"], "") for column in table.columns}


def _match_columns(action: TableAction) -> list[str]:
    return [] if action.kind == "table_add" else action.match


def _wanted_and_changed_cells(
    action: TableAction, table: Table, arguments: Json
) -> tuple[dict[str, str], dict[str, str]]:
    """What to look for and what to write, by the columns' keys."""
    keys = {column["name"]: column["key"] for column in table.columns}
    wanted = {keys[name]: _cell_text(arguments.get(name)) for name in _match_columns(action)}
    return wanted, {keys[name]: _cell_text(arguments.get(given)) for name, given in change_arguments(action).items()}


def _cell_text(value: Any) -> str:
    """Turn an argument into a cell's text. 123.0 becomes "123", since JSON does not tell the two apart."""
    return as_text(int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value)


def _find_add_or_update(action: TableAction, arguments: Json, find: Finder) -> Result:
    """Do the action's find, add or update, first indexing a large table. A fault is returned as an error result."""
    try:
        table = table_of(action)
        if (fault := table_settings_fault(action, table, may_find_all=True)) or table is None:
            return Result("error", f"This tool {fault}.")
        wanted, changes = _wanted_and_changed_cells(action, table, arguments)
        if any(len(text) > MAX_CELL_LENGTH for text in changes.values()):
            return Result("error", f"A cell holds at most {MAX_CELL_LENGTH:,} characters. Nothing was changed.")
        index_if_large(table, wanted)
        if action.kind == "table_find":
            return find(table, wanted)
        with transaction.atomic():
            locked = Table.objects.select_for_update(no_key=True).filter(pk=table.pk).first()
            if locked is None or locked.columns != table.columns:
                return Result("error", "Someone has just changed the table's columns. Nothing was changed.")
            return _add_row(table, changes) if action.kind == "table_add" else _update_match(table, wanted, changes)
    finally:
        connection.close()


def _add_row(table: Table, changes: dict[str, str]) -> Result:
    if table.rows.count() >= MAX_TABLE_ROWS:
        return Result("error", f"The table “{table.name}” is full: it has {MAX_TABLE_ROWS:,} rows. Nothing was added.")
    row = table.rows.create(cells={column["key"]: "" for column in table.columns} | changes)
    return Result("ok", {"added": cells_by_name(table, row.cells)})


def _update_match(table: Table, wanted: dict[str, str], changes: dict[str, str]) -> Result:
    """Change the one row that matches. With no match, several, or nothing to look for, return an error instead."""
    if not any(text.strip() for text in wanted.values()):
        return Result("error", "The value to look for is empty, which names no row. Nothing was changed.")
    found = rows_matching(table, wanted, 2)
    if len(found) != 1:
        return Result("error", f"{'More than one row matches' if found else 'No row matches'}. Nothing was changed.")
    row = found[0]
    row.cells |= changes
    row.save(update_fields=["cells"])
    return Result("ok", {"updated": cells_by_name(table, row.cells)})


def _simulate_write(action: TableAction, arguments: Json) -> Json:
    """Return the row as it would be after the write, and change nothing."""
    done, table = "added" if action.kind == "table_add" else "updated", table_of(action)
    if table is None or table_settings_fault(action, table):
        return {done: {}}
    wanted, changes = _wanted_and_changed_cells(action, table, arguments)
    found = rows_matching(table, wanted, 1) if wanted else []
    return {done: cells_by_name(table, (found[0].cells if found else wanted) | changes)}


TABLE_WRITE = ToolKind(
    table_tool,
    fault=lambda action: table_settings_fault(action, table_of(action)),
    change_words=lambda action: ["add" if action.kind == "table_add" else "update", *action.change],
    sources=lambda action, _: [action.table],
)
TABLE_FIND = replace(TABLE_WRITE, only_reads=True, is_search=True)
