"""Keeping a query from adding up amounts in different currencies."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, cast

from workflows.tools.sql.columns import ANY_CURRENCY, column_type, quote_name
from workflows.tools.sql.decimals import SUMS
from workflows.tools.sql.rewriting import FunctionCall, calls_in

Column = tuple[str, str]  # a table's name and its own
_AMOUNT_WITH_CODE = re.compile(r"-?[0-9]+(?:\.[0-9]+)? [A-Z]{3}")
_CANNOT_ADD = "Amounts in different currencies cannot be added up."


class MixedCurrencies(Exception):
    """A sum would mix currencies, or it cannot be told whether it would."""


def amounts_by_currency(column: str, cells: Sequence[str]) -> dict[str, list[str]]:
    """A column for each currency among cells such as "12.50 EUR", so that no sum can mix two of them."""
    parts = [cell.rpartition(" ") if _AMOUNT_WITH_CODE.fullmatch(cell) else ("", "", "") for cell in cells]
    currencies = sorted({currency for _, _, currency in parts} - {""})
    return {f"{column} {one}": [amount if its == one else "" for amount, _, its in parts] for one in currencies}


@dataclass
class Currencies:
    """The columns that hold several currencies. `notes` are for the result of a query that reads one."""

    notes: dict[Column, str] = field(default_factory=dict)
    fault: str = ""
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

    def trial(self, database: sqlite3.Connection, query: str, read: set[Column]) -> str:
        """The query with sums that watch their rows' currencies, or "" if it needs no trial. Raises MixedCurrencies.

        Running the trial sets `fault` if a sum meets two currencies.
        """
        if mixed := sorted(read & self._in_each_cell):
            raise MixedCurrencies(f"{_CANNOT_ADD} {self.notes[mixed[0]]} Use only those.")
        figures = read & self._named_in.keys()
        others = {name.lower() for _, name in read - figures} - {name.lower() for _, name in figures}
        calls = [call for call in calls_in(query, SUMS) if _column_in(call) not in others]
        if not (figures and calls):
            return ""
        codes = sorted({self._named_in[figure] for figure in figures})
        advice = f"Group or filter them by {quote_name(codes[0][1])}"
        for name, kind in SUMS.items():
            database.create_window_function(f"watched_{name}", -1, cast(Any, partial(_WatchedSum, kind, self, advice)))
        watched: dict[FunctionCall, list[str]] = {}
        for call in calls:
            found = (_name_beside(database, query, call, column) for column in codes)
            watched[call] = [name for name in found if name]
            if not watched[call]:
                raise MixedCurrencies(f"{_CANNOT_ADD} {advice}, and select it in each subquery that a sum reads.")
        return _with_watched_sums(query, watched)


class _WatchedSum:
    """A sum that fails when the figures in it, zeros aside, come from rows in two currencies."""

    def __init__(self, kind: Callable[[], Any], currencies: Currencies, advice: str) -> None:
        self._sum, self._currencies, self._advice = kind(), currencies, advice
        self._seen = Counter[tuple[str, ...]]()
        self._amounts = 0  # the figures that are not the 1 with which SUM(Paid > 5) counts a row

    def step(self, value: Any, is_column: int, *codes: Any, sign: int = 1) -> None:
        self._sum.step(value, sign)
        if value:
            self._seen[tuple(str(code or "").upper() for code in codes)] += sign
            self._amounts += sign * bool(is_column or value != 1)

    def inverse(self, *arguments: Any) -> None:
        self.step(*arguments, sign=-1)

    def value(self) -> Any:
        if self._amounts and len(seen := sorted(+self._seen)) > 1:
            first, second = ("/".join(codes) or "no currency" for codes in seen[:2])
            self._currencies.fault = f"{_CANNOT_ADD} A sum has rows in {first} and in {second}. {self._advice}."
        return self._sum.value()

    finalize = value


def _column_in(call: FunctionCall) -> str | None:
    """The column's name, if that is all that the call is given."""
    is_name = len(call.argument) == 1 or call.argument[1::2] == (".",)
    return call.argument[-1].strip('"`[]') if is_name and not call.argument[0][0].isdigit() else None


def _name_beside(database: sqlite3.Connection, query: str, call: FunctionCall, codes: Column) -> str:
    """What the column of codes is called where the call stands, or "" if it is not known there."""
    table, column = ("`" + name.replace("`", "``") + "`" for name in codes)
    owners = [word for word, after in pairwise(call.argument) if after == "."]
    aliases = re.findall(rf"{re.escape(codes[0])}[\"`\]]?\s+(?:as\s+)?(\w+)", query, re.I)
    for name in dict.fromkeys([column, *(f"{owner}.{column}" for owner in (*owners, table, *aliases))]):
        with suppress(sqlite3.OperationalError):
            database.execute(f"EXPLAIN {_with_watched_sums(query, {call: [name]})}")
            return name
    return ""


def _with_watched_sums(query: str, codes: dict[FunctionCall, list[str]]) -> str:
    changes = []
    for call, names in codes.items():
        changes.append((call.start, call.argument_start, f" watched_{call.name}("))
        changes.append((call.end, call.end, f", {_column_in(call) is not None:d}, {', '.join(names)}"))
    for start, end, text in sorted(changes, reverse=True):
        query = query[:start] + text + query[end:]
    return query
