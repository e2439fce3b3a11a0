"""Starting the process for a query, and giving it its copy of the tables."""

import asyncio
import json
import logging
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path

from django.db import connection
from django.db.models import TextField
from django.db.models.functions import Cast

from workflows.lib.result import Result
from workflows.lib.values import Json, parse_json
from workflows.models import Table
from workflows.tools.sql import limits
from workflows.tools.sql.process import OVERDUE
from workflows.tools.sql.schema import name_in_sql

_START = "import sys; sys.path.append(sys.argv[1]); from workflows.tools.sql.process import main; main()"
_COMMAND = (sys.executable, "-I", "-S", "-c", _START, str(Path(__file__).parents[3]))
_TO_START_PYTHON = ("LD_LIBRARY_PATH", "SYSTEMROOT")
_BATCH = 500
# Its own threads, so that queries that wait their turn hold up no other tool.
_threads = ThreadPoolExecutor(limits.AT_ONCE, thread_name_prefix="sql")
log = logging.getLogger(__name__)


async def ask(query: str, find_tables: Callable[[], Sequence[Table] | Result]) -> Result:
    abandoned = threading.Event()
    try:
        return await asyncio.wrap_future(_threads.submit(_ask, query, find_tables, abandoned))
    finally:
        abandoned.set()


def _ask(query: str, find_tables: Callable[[], Sequence[Table] | Result], abandoned: threading.Event) -> Result:
    environment = {name: os.environ[name] for name in _TO_START_PYTHON if name in os.environ}
    try:
        if isinstance(tables := find_tables(), Result):
            return tables
        pipe = subprocess.PIPE
        with subprocess.Popen(_COMMAND, bufsize=0, stdin=pipe, stdout=pipe, env=environment) as process:
            try:
                return _converse(process, _lines(query, tables), abandoned)
            finally:
                process.kill()
    except OSError as error:
        log.exception("The process for a query could not be started")
        return Result("error", f"The query could not be started ({error.strerror}). Try again later.")
    finally:
        connection.close()


def _converse(process: "subprocess.Popen[bytes]", lines: Iterator[str], abandoned: threading.Event) -> Result:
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
    how = f"was stopped after {limits.LONGEST_LIFE} seconds" if process.returncode == OVERDUE else "broke off"
    return Result("error", f"The query {how}. Try a simpler one, on fewer tables and columns.")


def _lines(query: str, tables: Sequence[Table]) -> Iterator[str]:
    planned = [_planned(table, query) for table in tables]
    yield json.dumps({"query": query, "seconds": limits.QUERY_SECONDS, "tables": planned})
    for table, plan in zip(tables, planned, strict=True):
        if plan["is_named"]:
            # As text, so that the worker spends no time on reading them.
            rows = table.rows.order_by("pk").values_list(Cast("cells", TextField()), flat=True).iterator(4 * _BATCH)
            while batch := ",".join(islice(rows, _BATCH)):
                yield f"[{batch}]"
            yield "[]"


def _planned(table: Table, query: str) -> Json:
    """A table or a column whose name is nowhere in the query is left empty."""
    text = _bare(query)
    takes_all = "*" in text.replace("(*)", "") or "natural" in text or re.search(r"\bin\b(?!\s*\()", query, re.I)
    needed = [column for column in table.columns if takes_all or _bare(column["name"]) in text]
    return {
        "name": name_in_sql(table),
        "columns": [column["name"] for column in table.columns],
        "is_named": _bare(table.name) in text,
        "keys": {column["name"]: column["key"] for column in needed or table.columns[:1]},
    }


def _bare(text: str) -> str:
    """Without the marks that are doubled inside a quoted name."""
    return re.sub("[\"'`]", "", text).casefold()
