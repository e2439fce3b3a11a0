"""Comparing a file's rows with a table's by a key: which are new, which changed, and which would be there twice."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal

from accounts.refusal import Refused
from workflows.lib.documents.limits import MAX_COLUMNS, MAX_SHEET_ROWS
from workflows.lib.values import Json, shorten
from workflows.models import Row, Table
from workflows.models.usage import describe_uses, workflows_using
from workflows.resources.tables.kinds import CellKind
from workflows.resources.tables.mapping import Cells, ImportChoices, MappedSheet
from workflows.resources.tables.search import cells_under

Mode = Literal["new", "add", "update", "replace"]
TARGET = "_row"  # in a staged row that is a change, the id of the row that it changes
MAX_EXAMPLES = 8
BATCH = 500
_SEVERAL = 0  # in place of an id, for a key that several rows have


class RepeatedKeys(Refused):
    """Rows would be there twice. A person may allow that."""


class Merge:
    """One pass over a file's rows. The counts and `check` are right once `staged_rows` has been gone through.

    The key is the one chosen, or else the table's, or else a guess. With none, only whole rows count as repeated.
    """

    def __init__(self, table: Table | None, file: MappedSheet, choices: ImportChoices) -> None:
        self.table, self.file, self.choices = table, file, choices
        self._shared = [column for column in file.fit.targets.values() if column not in file.fit.added]
        known = self._chosen_key() or self._stored_key()
        self.key, self.is_key_guessed = known or self._guessed_key(), not known
        self._compared = self.key or self._shared
        self._kinds = [CellKind.of(column) for column in self._compared]
        self.counts: Counter[str] = Counter()
        self.changes: list[Json] = []  # the first few cells that an update would change
        self._faults: dict[str, str] = {}  # the first place of each kind of trouble
        self._first_numbers: dict[bytes, int] = {}
        self._ids: dict[bytes, int] = {}

    def staged_rows(self, mode: Mode) -> Iterator[Json]:
        """For each of the file's rows, the cells to add, or the changed ones with TARGET, or none if it is the same."""
        self._ids = self._ids_by_key() if mode != "replace" else {}
        rows = self.file.rows()
        while lines := list(islice(rows, BATCH)):
            batch = [(cells, self._look_up(number, cells)) for number, cells in lines]
            wanted = [pk for _, pk in batch if pk] if mode == "update" else []
            stored = dict(Row.objects.filter(pk__in=wanted).values_list("pk", "cells")) if wanted else {}
            for cells, pk in batch:
                if pk not in stored:
                    self.counts["added"] += 1
                    yield cells
                elif changed := self._changed_cells(stored[pk], cells):
                    self.counts["updated"] += 1
                    yield changed | {TARGET: pk}
                else:
                    self.counts["unchanged"] += 1
                    yield {}

    def check(self, mode: Mode) -> None:
        """Raise Refused if the file cannot be imported in this way, or RepeatedKeys if a person must allow it."""
        if self.table:
            self._refuse_if_table_does_not_fit(self.table, mode)
        if mode == "update":
            if not self.key:
                raise Refused("To update rows, choose the key: the column that tells them apart.")
            for trouble in ("empty", "in_file", "several"):
                if trouble in self._faults:
                    raise Refused(f"{self._faults[trouble]} An update needs a key that tells all rows apart.")
        elif (repeats := self.repeats(mode)) and not self.choices.allow_repeats:
            raise RepeatedKeys(repeats)

    def repeats(self, mode: Mode) -> str:
        """Say which rows would be there twice, or give "" if none would."""
        sentences = []
        if mode == "add" and (count := self.counts["in_table"]):
            rows = "1 row of the file is" if count == 1 else f"{count:,} rows of the file are"
            sentences.append(f"{rows} in the table already, such as {self._faults['in_table']}.")
        if "in_file" in self._faults and (mode == "add" or not self.is_key_guessed):
            sentences.append(self._faults["in_file"])
        return " ".join(sentences)

    def refuse_if_overtaken(self, mode: Mode) -> None:
        """Under the table's lock, make sure that the file's keys still name the rows that they named."""
        if mode == "update" or (mode == "add" and not self.choices.allow_repeats):
            now = self._ids_by_key()
            if any(now.get(key) != self._ids.get(key) for key in self._first_numbers):
                raise Refused("Rows with the file's keys were added, changed or deleted during the import. Try again.")

    def columns_after(self, mode: Mode) -> list[Json]:
        """The table's columns with the new ones. A key that was chosen or updated by is kept for the next import."""
        columns = [dict(column) for column in (*(self.table.columns if self.table else ()), *self.file.fit.added)]
        is_repeated = mode != "update" and bool(self.repeats(mode))
        for column in columns:
            if column in self.file.fit.added and column.get("kind") == "text" and self.file.is_empty(column):
                del column["kind"]  # nothing shows yet what it holds
            if is_repeated or mode == "update" or self.choices.key:
                column.pop("identifies", None)
                if not is_repeated and any(column["key"] == part["key"] for part in self.key):
                    column["identifies"] = True
        return columns

    def _chosen_key(self) -> list[Json]:
        columns = self._shared if self.table else self.file.fit.added
        by_name = {column["name"].casefold(): column for column in columns}
        if lost := next((name for name in self.choices.key if name.casefold() not in by_name), None):
            both = "both the file and the table have" if self.table else "the file has"
            raise Refused(f"The key must be a column that {both}, and “{shorten(lost, 60)}” is not.")
        return [by_name[name] for name in dict.fromkeys(map(str.casefold, self.choices.key))]

    def _stored_key(self) -> list[Json]:
        key = [column for column in (self.table.columns if self.table else ()) if column.get("identifies")]
        return key if all(column in self._shared for column in key) else []

    def _guessed_key(self) -> list[Json]:
        """The first column of text or whole numbers in which the table's first rows all differ."""
        if not self.table:
            return []
        first = list(self.table.rows.order_by("pk").values_list("cells", flat=True)[:BATCH])
        for column in self.table.columns:
            kind = CellKind.of(column)
            values = {kind.match_key(row.get(column["key"], "")) for row in first} - {""}
            is_name = kind.name == "text" or (kind.name == "number" and all(map(str.isdigit, values)))
            if column in self._shared and is_name and 0 < len(values) == len(first):
                return [column]
        return []

    def _ids_by_key(self) -> dict[bytes, int]:
        ids: dict[bytes, int] = {}
        if self.table and self._compared:
            for pk, cells in cells_under(self.table, [column["key"] for column in self._compared]):
                if key := self._digest(cells):
                    ids[key] = _SEVERAL if key in ids else pk
        return ids

    def _digest(self, cells: Sequence[str]) -> bytes:
        """A key in few bytes, however long its cells are. Empty if they all are."""
        parts = [kind.match_key(cell) for kind, cell in zip(self._kinds, cells, strict=True)]
        return hashlib.blake2b(ascii(parts).encode(), digest_size=16).digest() if any(parts) else b""

    def _look_up(self, number: int, cells: Cells) -> int | None:
        """The id of the table's row with the same key. What stands in the way of an import is noted."""
        if not self._compared:
            return None
        unit = self.file.unit
        if not (key := self._digest([cells[column["key"]] for column in self._compared])):
            names = " or ".join(f"“{column['name']}”" for column in self._compared)
            self._faults.setdefault("empty", f"In the file, {unit} {number:,} has no {names}.")
            return None
        if (first := self._first_numbers.setdefault(key, number)) != number and self.key:
            twice = f"In the file, {unit}s {first:,} and {number:,} both have {self._named(cells)}."
            self._faults.setdefault("in_file", twice)
        if (pk := self._ids.get(key)) is not None:
            self.counts["in_table"] += 1
            if "in_table" not in self._faults:
                self._faults["in_table"] = self._named(cells) if self.key else f"{unit} {number:,}"
            if pk == _SEVERAL:
                self._faults.setdefault("several", f"Several rows of the table have {self._named(cells)}.")
        return pk

    def _named(self, cells: Cells) -> str:
        return " and ".join(f"{column['name']} “{shorten(cells[column['key']], 40)}”" for column in self.key)

    def _changed_cells(self, stored: Cells, cells: Cells) -> Json:
        changed = {}
        for column in self.file.fit.targets.values():
            was, now = stored.get(column["key"], ""), cells[column["key"]]
            if was == now or column in self.key:
                continue
            if (kind := CellKind.of(column)).name != "text" and kind.match_key(was) == kind.match_key(now):
                continue
            changed[column["key"]] = now
            self.counts["emptied"] += not now
            if len(self.changes) < MAX_EXAMPLES:
                was, now = (shorten(kind.shown(cell, self.file.region), 80) for cell in (was, now))
                self.changes.append({"row": self._named(cells), "column": column["name"], "was": was, "now": now})
        return changed

    def _refuse_if_table_does_not_fit(self, table: Table, mode: Mode) -> None:
        fit = self.file.fit
        if not self._shared:
            raise Refused(
                f"None of the file's headings is a column of “{table.name}”. "
                "Say which column each goes into, or import the file as a new table."
            )
        if len(table.columns) + len(fit.added) > MAX_COLUMNS:
            raise Refused(f"With the file's new columns, the table would have more than {MAX_COLUMNS}. Leave some out.")
        added = self.file.sheet.count - (self.counts["in_table"] if mode == "update" else 0)
        if mode != "replace" and table.rows.count() + added > MAX_SHEET_ROWS:
            raise Refused(
                f"The table would have more than {MAX_SHEET_ROWS:,} rows. Replace its rows, or make a new table."
            )
        for column in fit.missing if mode == "replace" else ():
            if users := workflows_using("table", table.name, column["name"]):
                raise Refused(
                    f"The file has no column “{column['name']}”, so it would be emptied. {describe_uses(users)}"
                )
