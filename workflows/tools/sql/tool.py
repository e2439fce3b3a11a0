"""The SQL tool: describing its tables to the model, and starting the process that runs a query on a copy of them."""

import asyncio
import json
import logging
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from django.db import connection
from django.db.models import TextField
from django.db.models.functions import Cast

from workflows.engine.tool import Tool
from workflows.graph.file import SqlAction
from workflows.lib.documents.currency_signs import currencies_in_use
from workflows.lib.documents.limits import MAX_SHEET_ROWS
from workflows.lib.owners import OwnerCell
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, key_of, parse_json
from workflows.models import Table
from workflows.resources.tables.kinds import CellKind, cell_text
from workflows.resources.tables.search import index_if_large, rows_matching
from workflows.tools.kind import ToolKind
from workflows.tools.reach import Fix, Reach, owner_choices
from workflows.tools.sql import limits
from workflows.tools.sql.columns import (
    ANY_CURRENCY,
    SAMPLE_ROWS,
    column_type,
    name_in_sql,
    quote_name,
)
from workflows.tools.sql.currencies import amounts_by_currency
from workflows.tools.sql.process import TIMEOUT_EXIT_CODE

_MAX_EXAMPLE_LENGTH = 30  # characters of an example
_MAX_DISTINCT_EXAMPLES = 6  # different values, which are then all given
_MAX_SCHEMA_LENGTH = 6000  # characters, beyond which the examples are left out


@dataclass(frozen=True)
class OwnRows:
    """The rows of a table in which the column with this key names the owner."""

    key: str
    owner: OwnerCell


Readable = Mapping[Table, OwnRows | None]  # None for all of a table's rows


def describe_tables(tables: Sequence[Table], private: Collection[Table] = ()) -> str:
    """The tables' columns, for the model. Nothing is quoted from the cells of those that are `private`."""
    samples = {table: list(table.rows.order_by("pk").values_list("cells", flat=True)[:SAMPLE_ROWS]) for table in tables}

    def lines(*, with_examples: bool) -> str:
        return "\n".join(
            _describe_table(table, rows, with_examples=with_examples and table not in private)
            + (" -- only the requester's own rows" if table in private else "")
            for table, rows in samples.items()
        )

    return whole if len(whole := lines(with_examples=True)) <= _MAX_SCHEMA_LENGTH else lines(with_examples=False)


def _describe_table(table: Table, rows: list[dict[str, str]], *, with_examples: bool) -> str:
    columns = []
    for column in table.columns:
        cells = [row.get(column["key"], "").strip() for row in rows]
        kind = CellKind.of(column)
        sql_type = column_type(kind.code if "kind" in column else None, cells)
        examples = _examples(cells) if with_examples and not sql_type.is_number else ""
        money = f" /* {kind.plural} */" if kind.name == "money" else ""
        columns.append(f"{quote_name(column['name'])} {sql_type.kind}{money}{examples}")
        if kind.code == ANY_CURRENCY:
            columns += [f"{quote_name(name)} REAL" for name in amounts_by_currency(column["name"], cells)]
    return f"{quote_name(name_in_sql(table.name))} ({', '.join(columns)})"


def _examples(cells: list[str]) -> str:
    """Return a few of a column's values for the model, quoted as data: anyone who can fill in a cell wrote them."""
    values = [value for value in dict.fromkeys(cells) if value]
    if not values or max(map(len, values)) > _MAX_EXAMPLE_LENGTH:
        return ""
    repeats = len(values) <= _MAX_DISTINCT_EXAMPLES and len(values) < len(cells) - cells.count("")
    return f" e.g. {json.dumps(values if repeats else values[:2], ensure_ascii=False)}"


_INSTRUCTIONS = (
    f"Give one SQLite SELECT. It only reads, and gives at most {limits.MAX_ROWS} rows, so filter, count and add up "
    "in the query. Empty cells are NULL, dates are ISO text, and INTEGER / INTEGER drops the remainder. "
    "Decimals are exact. The tables:"
)
_PARAMETERS: Json = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": "One SELECT statement"}},
    "required": ["query"],
    "additionalProperties": False,
}


def sql_tool(action: SqlAction) -> Tool:
    def find_tables(arguments: Json) -> Readable | Result:
        if fault := sql_settings_fault(action):
            return Result("error", f"This tool {fault}.")
        return {table: _own_rows(action, table, arguments) for table in _existing_tables(action)}

    async def send(arguments: Json, _key: str) -> Result:
        if len(query := as_text(arguments.get("query"))) > limits.MAX_QUERY_LENGTH:
            return Result("error", f"A query has at most {limits.MAX_QUERY_LENGTH:,} characters. Write a shorter one.")
        return await run_query(query, partial(find_tables, arguments))

    purpose = action.description.strip().rstrip(".") or "Answers questions about tables"
    private = [table for name in action.owners if (table := _table_named(name))]
    description = f"{purpose}. {_INSTRUCTIONS}\n{describe_tables(_existing_tables(action), private)}"
    inputs = {action.owner_input(name): {"type": ["string", "number"]} for name in action.owners}
    parameters = _PARAMETERS | {"properties": _PARAMETERS["properties"] | inputs}
    return Tool(action.name, description, "read", parameters, send, fixed=action.fixed_inputs)


def _own_rows(action: SqlAction, table: Table, arguments: Json) -> OwnRows | None:
    for name, owner in action.owners.items():
        if _table_named(name) == table:
            key = next((column["key"] for column in table.columns if column["name"] == owner.column), "")
            return OwnRows(key, OwnerCell(cell_text(arguments.get(action.owner_input(name)))))
    return None


def sql_settings_fault(action: SqlAction) -> str:
    if not action.tables:
        return "has no tables yet. Tick at least one"
    if lost := [name for name in action.tables if _table_named(name) is None]:
        return f"uses the table “{lost[0]}”, which does not exist. Choose another, or make it under Tables"
    for name, owner in action.owners.items():
        if (table := _table_named(name)) is None or table not in _existing_tables(action):
            return f"is limited to the requester's rows of “{name}”, which is not one of its tables. Tick it"
        if all(column["name"] != owner.column for column in table.columns):
            return f"needs the column of “{table.name}” that says whose row it is. Choose one"
    return ""


def _existing_tables(action: SqlAction) -> list[Table]:
    return list(dict.fromkeys(table for name in action.tables if (table := _table_named(name))))


def _table_named(name: str) -> Table | None:
    return Table.objects.filter(name__iexact=name).first()


def _tables_named_in_query(action: SqlAction, arguments: Json) -> list[str]:
    query = f"_{key_of(as_text(arguments.get('query')))}_"
    return [name for name in action.tables if f"_{key_of(name)}_" in query]


def _reach_into(action: SqlAction, name: str) -> Reach:
    others = {key: owner.model_dump() for key, owner in action.owners.items() if key.casefold() != name.casefold()}
    value = next((owner.value for key, owner in action.owners.items() if key not in others), "")

    def fixes() -> list[Fix]:
        choices = owner_choices(_table_named(name))
        return [Fix(label, {"owners": others | {name: owner.model_dump()}}, likely) for label, owner, likely in choices]

    return Reach(f"read all of “{name}”", {"sql": name.casefold(), "owner": value}, fixes, [value])


SQL = ToolKind(
    sql_tool,
    reaches=lambda action: [_reach_into(action, name) for name in action.tables],
    fault=sql_settings_fault,
    only_reads=True,
    reworded=lambda _: {"kind": "Ask about tables"},
    code_argument="query",
    gives_rows=True,
    sources=_tables_named_in_query,
)


_START = "import sys; sys.path.append(sys.argv[1]); from workflows.tools.sql.process import main; main()"
_COMMAND = (sys.executable, "-I", "-S", "-c", _START, str(Path(__file__).parents[3]))
_INHERITED_ENV = ("LD_LIBRARY_PATH", "SYSTEMROOT")
_BATCH_SIZE = 500
# Its own threads, so that queries that wait their turn hold up no other tool.
_threads = ThreadPoolExecutor(limits.MAX_CONCURRENT, thread_name_prefix="sql")
log = logging.getLogger(__name__)


async def run_query(query: str, find_tables: Callable[[], Readable | Result]) -> Result:
    """Run SQL in its own process on a copy of the tables, ending it if cancelled. `find_tables` may give an error."""
    abandoned = threading.Event()
    try:
        return await asyncio.wrap_future(_threads.submit(_run_query_in_subprocess, query, find_tables, abandoned))
    finally:
        abandoned.set()


def _run_query_in_subprocess(
    query: str, find_tables: Callable[[], Readable | Result], abandoned: threading.Event
) -> Result:
    environment = {name: os.environ[name] for name in _INHERITED_ENV if name in os.environ}
    try:
        if isinstance(tables := find_tables(), Result):
            return tables
        pipe = subprocess.PIPE
        with subprocess.Popen(_COMMAND, bufsize=0, stdin=pipe, stdout=pipe, env=environment) as process:
            try:
                return _send_input_and_await_result(process, _input_lines(query, tables), abandoned)
            finally:
                process.kill()
    except OSError as error:
        log.exception("The process for a query could not be started")
        return Result("error", f"The query could not be started ({error.strerror}). Try again later.")
    finally:
        connection.close()


def _send_input_and_await_result(
    process: "subprocess.Popen[bytes]", lines: Iterator[str], abandoned: threading.Event
) -> Result:
    assert process.stdin
    with suppress(BrokenPipeError), open(process.stdin.fileno(), "wb", closefd=False) as stdin:  # it may give up early
        for line in lines:
            if abandoned.is_set():
                break
            stdin.write(f"{line}\n".encode())
    connection.close()
    while not abandoned.is_set():
        with suppress(subprocess.TimeoutExpired):
            answer, _ = process.communicate(timeout=0.1)
            if process.returncode == 0:
                return Result(**parse_json(answer))
            break
    timed_out = process.returncode == TIMEOUT_EXIT_CODE
    how = f"was stopped after {limits.MAX_WALL_SECONDS} seconds" if timed_out else "broke off"
    return Result("error", f"The query {how}. Try a simpler one, on fewer tables and columns.")


def _input_lines(query: str, tables: Readable) -> Iterator[str]:
    """Yield the process's input as lines of JSON: the job, then each named table's rows in batches."""
    planned = [_plan_table_copy(table, query) for table in tables]
    yield json.dumps({"query": query, "seconds": limits.MAX_CPU_SECONDS, "tables": planned})
    for table, plan in zip(tables, planned, strict=True):
        if plan["is_named"]:
            # As text, so that the worker spends no time on reading them.
            texts = table.rows.order_by("pk").values_list(Cast("cells", TextField()), flat=True)
            rows = _own_rows_as_text(table, own) if (own := tables[table]) else texts.iterator(4 * _BATCH_SIZE)
            while batch := ",".join(islice(rows, _BATCH_SIZE)):
                yield f"[{batch}]"
            yield "[]"


def _own_rows_as_text(table: Table, own: OwnRows) -> Iterator[str]:
    """Other people's rows never reach the query's process, so no query and no error message can show them."""
    if own.key:
        index_if_large(table, [own.key])
        yield from (json.dumps(row.cells) for row in rows_matching(table, {own.key: own.owner}, MAX_SHEET_ROWS))


def _plan_table_copy(table: Table, query: str) -> Json:
    """Say which of a table's columns to copy. A table or column whose name is nowhere in the query is left empty."""
    text = _unquote_and_casefold(query)
    takes_all = "*" in text.replace("(*)", "") or "natural" in text or re.search(r"\bin\b(?!\s*\()", query, re.I)
    needed = [column for column in table.columns if takes_all or _unquote_and_casefold(column["name"]) in text]
    codes = _columns_of_currency_codes(table)
    needed += codes
    return {
        "codes": [column["name"] for column in codes],
        "name": name_in_sql(table.name),
        "columns": [column["name"] for column in table.columns],
        "kinds": {column["name"]: CellKind.of(column).code for column in table.columns if "kind" in column},
        "is_named": _unquote_and_casefold(table.name) in text,
        "keys": {column["name"]: column["key"] for column in needed or table.columns[:1]},
    }


def _columns_of_currency_codes(table: Table) -> list[Json]:
    first = list(table.rows.order_by("pk").values_list("cells", flat=True)[:SAMPLE_ROWS])
    return [
        column
        for column in table.columns
        if (cells := {row.get(column["key"], "").strip().upper() for row in first} - {""})
        and cells <= currencies_in_use()
    ]


def _unquote_and_casefold(text: str) -> str:
    """Casefold the text, and drop the marks that are doubled inside a quoted name."""
    return re.sub("[\"'`]", "", text).casefold()
