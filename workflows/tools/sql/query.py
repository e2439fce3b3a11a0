"""Running one query on the copy, with decimal arithmetic, and saying why if it cannot be run."""

import json
import math
import re
import sqlite3
import time
from collections.abc import Mapping, Sequence
from typing import Any

from workflows.tools.sql import limits
from workflows.tools.sql.columns import quote_name
from workflows.tools.sql.currencies import Currencies, MixedCurrencies
from workflows.tools.sql.decimals import (
    SUMS,
    add_decimal_functions,
    add_decimal_sums,
    drop_float_noise,
    may_have_empty_window,
)
from workflows.tools.sql.rewriting import UnclearArithmetic, as_written, with_decimal_arithmetic

ONLY_READS = "This tool only reads, so nothing was changed. Send one SELECT statement."
OUT_OF_MEMORY = (
    f"The query needs more than {limits.MEMORY_MB} MB of memory. Name only the columns that you need, "
    "give each join a condition, and filter before you sort or group."
)
UNCLEAR_ARITHMETIC = (
    "Its arithmetic cannot be done in exact decimals. Put column names in double quotes and conditions in "
    "parentheses, and split a very long sum."
)
UNWATCHED_WINDOW = (
    "The rows are in different currencies, so a sum's window must include the current row, with no FILTER or EXCLUDE."
)
BINARY_SUMS = "This window makes the sums binary, so ROUND them before you compare them."
_TOKEN = re.compile(r"""'[^']*'|--[^\n]*|/\*.*?(?:\*/|$)|`[^`]*`|\[[^\]]*\]|"((?:[^"]|"")*)"|\w+""", re.S)
_INTERNAL_TABLE = re.compile(r"sqlite_|pragma_|dbstat$", re.I)
_FORBIDDEN_FUNCTIONS = ("load_extension", "fts3_tokenizer", "zeroblob", "randomblob")


class BadQuery(Exception):
    """What was wrong, and what the agent can do about it."""


class Query:
    def __init__(
        self, text: str, tables: Mapping[str, Sequence[str]], seconds: float, currencies: Currencies | None = None
    ) -> None:
        self.text, self.tables, self.seconds, self._currencies = text, tables, seconds, currencies or Currencies()
        self._has_sums = False
        self.columns_read: set[tuple[str, str]] = set()
        self._refusal = ""

    def run(self, database: sqlite3.Connection) -> tuple[list[dict[str, Any]], str]:
        """Run the query, and return its rows with a note if they are not the whole truth. Raises BadQuery."""
        words = [found[0].lower() for found in _TOKEN.finditer(self.text) if found[0][0] not in "-/"]
        if not words or words[0] not in ("select", "with", "values"):
            raise BadQuery(ONLY_READS)
        add_decimal_functions(database)
        if not (has_binary_sums := may_have_empty_window(words)):
            add_decimal_sums(database)
        self._make_read_only_and_set_limits(database)
        try:
            # SQLite takes a mistyped "name" for the text 'name', but not so a `name`.
            database.execute(f"EXPLAIN {_TOKEN.sub(_double_quotes_to_backticks, self.text)}")
            if self._has_sums:
                self._refuse_mixed_sums(database, has_binary_sums=has_binary_sums)
            rows, note = _fetch_rows_within_limits(database.execute(_in_decimals(database, self.text)))
        except MixedCurrencies as error:
            raise BadQuery(str(error)) from None
        except sqlite3.Error as error:
            raise BadQuery(self._refusal or self._explain_error(str(error))) from None
        is_inexact = has_binary_sums and not SUMS.keys().isdisjoint(words)
        return rows, f"{note} {BINARY_SUMS}".strip() if is_inexact else note

    def _refuse_mixed_sums(self, database: sqlite3.Connection, *, has_binary_sums: bool) -> None:
        """Where a column names the rows' currencies, try the query out first. Raises MixedCurrencies."""
        if trial := self._currencies.trial(database, self.text, set(self.columns_read)):
            if has_binary_sums:
                raise MixedCurrencies(UNWATCHED_WINDOW)
            _fetch_rows_within_limits(database.execute(_in_decimals(database, trial)))
            if self._currencies.fault:
                raise MixedCurrencies(self._currencies.fault)

    def _make_read_only_and_set_limits(self, database: sqlite3.Connection) -> None:
        database.execute("PRAGMA query_only = ON")
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.MAX_VALUE_BYTES)
        database.set_authorizer(self._authorize)
        deadline = time.process_time() + self.seconds
        database.set_progress_handler(lambda: time.process_time() > deadline, 2000)

    def _authorize(self, action: int, table: str | None, name: str | None, *_: str | None) -> int:
        """Tell SQLite to allow only reads of the given tables, and note which columns are read."""
        if action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE):
            return sqlite3.SQLITE_OK
        if action == sqlite3.SQLITE_FUNCTION:
            self._has_sums |= name in SUMS
            refusal = f"{name}() cannot be used here. Do without it." if name in _FORBIDDEN_FUNCTIONS else ""
        elif _INTERNAL_TABLE.match(table or ""):
            refusal = f"SQLite's own tables and table functions cannot be read. {self._tables_hint()}"
        elif action == sqlite3.SQLITE_READ:
            self.columns_read.add((table or "", name or ""))
            is_allowed = table in self.tables or not name
            refusal = "" if is_allowed else f"There is no table {table} here. {self._tables_hint()}"
        else:
            refusal = ONLY_READS
        self._refusal = self._refusal or refusal
        return sqlite3.SQLITE_DENY if refusal else sqlite3.SQLITE_OK

    def _explain_error(self, error: str) -> str:
        if error == "interrupted":
            return (
                f"The query was stopped after {self.seconds:g} seconds. "
                "Give each join a condition and each recursion an end, or filter the rows first."
            )
        if "one statement" in error:
            return "Nothing was run. Send one SELECT statement at a time."
        if "too big" in error:
            return "The query makes a value of more than 1 MB. Ask for less, such as a count or a part of the text."
        if error.startswith("user-defined"):
            return "A sum or ROUND met a value that is not a number, or is too large. Leave out such rows, or CAST."
        name = error.partition(": ")[2][:120]
        if error.startswith("no such table: "):
            return f"There is no table {name} here. {self._tables_hint()}"
        if error.startswith("no such column: "):
            return f"There is no column {name}. Put text in 'single quotes'. {self._tables_hint()}"
        if error.startswith("no such function: "):
            return f"SQLite does not know {name}(). Write it in SQLite's own dialect."
        if "may not be modified" in error:
            return ONLY_READS
        return f"SQLite could not run the query: {error[:300]}. Correct it and try again."

    def _tables_hint(self) -> str:
        """Return a sentence that lists the tables which may be read, for an error message."""
        whole = "; ".join(
            f"{quote_name(name)} ({', '.join(map(quote_name, names))})" for name, names in self.tables.items()
        )
        return f"This tool reads only {whole if len(whole) <= 1000 else ', '.join(map(quote_name, self.tables))}."


def _in_decimals(database: sqlite3.Connection, query: str) -> str:
    """The query with decimal arithmetic. Raises BadQuery rather than let it compare in binary."""
    try:
        rewritten = with_decimal_arithmetic(query)
        database.execute(f"EXPLAIN {rewritten}")
    except (UnclearArithmetic, RecursionError, sqlite3.OperationalError):
        raise BadQuery(UNCLEAR_ARITHMETIC) from None
    return rewritten


def _double_quotes_to_backticks(token: re.Match[str]) -> str:
    return token[0] if token[1] is None else " `" + token[1].replace('""', '"').replace("`", "``") + "` "


def _fetch_rows_within_limits(cursor: sqlite3.Cursor) -> tuple[list[dict[str, Any]], str]:
    """Return the rows that fit, and a note if more exist. Raises BadQuery for too many columns or a huge first row."""
    if len(cursor.description) > limits.MAX_COLUMNS:
        raise BadQuery(f"A result has at most {limits.MAX_COLUMNS} columns. Name those that you need.")
    names: list[str] = []
    for name in (as_written(column[0]) for column in cursor.description):
        candidates = (name, *(f"{name} {n}" for n in range(2, len(names) + 2)))
        names.append(next(candidate for candidate in candidates if candidate not in names))
    rows: list[dict[str, Any]] = []
    length = 0
    for values in cursor:
        row = dict(zip(names, map(_as_json, values), strict=True))
        length += len(json.dumps(row, ensure_ascii=False))
        if length > limits.MAX_RESULT_LENGTH and not rows:
            raise BadQuery(
                f"One row has over {limits.MAX_RESULT_LENGTH:,} characters. Ask for fewer columns, or SUBSTR."
            )
        if length > limits.MAX_RESULT_LENGTH or len(rows) == limits.MAX_ROWS:
            return rows, f"Only the first {len(rows)} rows are shown. Filter or count, or use OFFSET for the next ones."
        rows.append(row)
    return rows, ""


def _as_json(value: Any) -> Any:
    if isinstance(value, bytes) or (isinstance(value, float) and not math.isfinite(value)):
        raise BadQuery("A result can hold only text and finite numbers. CAST the value, or leave it out.")
    return drop_float_noise(value) if isinstance(value, float) else value
