"""The process that answers one query, and ends."""

import json
import os
import sqlite3
import sys
import threading
from collections.abc import Iterator
from typing import Any

from workflows.tools.sql import limits
from workflows.tools.sql.columns import (
    SAMPLE_ROWS,
    ColumnType,
    column_type,
    infer_column_type,
    quote_name,
)
from workflows.tools.sql.currencies import Currencies
from workflows.tools.sql.query import OUT_OF_MEMORY, BadQuery, Query

TIMEOUT_EXIT_CODE = 3


def main() -> None:
    """Prints the result of the query on stdin, and exits. Its own deadline holds even if the worker has died."""
    end = threading.Timer(limits.MAX_WALL_SECONDS, os._exit, [TIMEOUT_EXIT_CODE])
    end.daemon = True
    end.start()
    try:
        answer = {"outcome": "ok", "value": _load_tables_and_run_query(map(json.loads, sys.stdin.buffer))}
    except BadQuery as bad:
        answer = {"outcome": "error", "value": str(bad)}
    except MemoryError:
        answer = {"outcome": "error", "value": OUT_OF_MEMORY}
    print(json.dumps(answer), flush=True)
    os._exit(0)


def _load_tables_and_run_query(lines: Iterator[Any]) -> dict[str, Any]:
    """`lines` are the job, then for each table that the query names, batches of rows and an empty batch."""
    job, database = next(lines), sqlite3.connect(":memory:")
    database.execute("PRAGMA temp_store = MEMORY")
    database.execute(f"PRAGMA hard_heap_limit = {limits.MEMORY_MB * 2**20}")
    caveats: dict[tuple[str, str], str] = {}
    currencies = Currencies()
    for table in job["tables"]:
        cells = _read_columns(table["keys"], lines) if table["is_named"] else {}
        currencies.survey(table, cells)
        caveats |= _create_table(database, table["name"], table["columns"], table["kinds"], cells) | currencies.notes
    tables = {table["name"]: table["columns"] for table in job["tables"]}
    query = Query(job["query"], tables, job["seconds"], currencies)
    rows, left_out = query.run(database)
    noted = dict.fromkeys(caveat for column, caveat in caveats.items() if caveat and column in query.columns_read)
    notes = [left_out, *list(noted)[:5]]
    return {"rows": rows, "note": note} if (note := " ".join(notes).strip()) else {"rows": rows}


def _read_columns(keys: dict[str, str], lines: Iterator[Any]) -> dict[str, list[str]]:
    """Read one table's batches of rows, and return its cells column by column."""
    cells: dict[str, list[str]] = {name: [] for name in keys}
    size = 0
    while batch := next(lines):
        for name, key in keys.items():
            cells[name] += (more := [row.get(key, "").strip() for row in batch])
            size += sum(map(len, more)) + 50 * len(more)  # what Python needs for a text
        if size > limits.MEMORY_MB * 2**20:
            raise MemoryError
    return cells


def _create_table(
    database: sqlite3.Connection, table: str, columns: list[str], kinds: dict[str, str], cells: dict[str, list[str]]
) -> dict[tuple[str, str], str]:
    """Create and fill a table in the copy. Returns a warning, or "", for each (table, column)."""
    types = {name: _checked_column_type(kinds.get(name), cells.get(name, [])) for name in columns}
    declared = ", ".join(f"{quote_name(name)} {sql_type.declaration}" for name, sql_type in types.items())
    database.execute(f"CREATE TABLE {quote_name(table)} ({declared})")
    if cells:
        names, marks = ", ".join(map(quote_name, cells)), ", ".join("?" * len(cells))
        rows = zip(*(types[name].with_nulls(column) for name, column in cells.items()), strict=True)
        database.executemany(f"INSERT INTO {quote_name(table)} ({names}) VALUES ({marks})", rows)
        database.commit()
    return {(table, name): sql_type.non_number_warning(name) for name, sql_type in types.items()}


def _checked_column_type(kind: str | None, cells: list[str]) -> ColumnType:
    """A column's type. The model was told of the first rows only, so it must hear if the rest differ."""
    whole = column_type(kind, cells)
    if not whole.is_number and not whole.odd and column_type(kind, cells[:SAMPLE_ROWS]).is_number:
        odd = next(cell for cell in cells if cell and not infer_column_type([cell]).is_number)
        return ColumnType("TEXT", frozenset([odd]))
    return whole
