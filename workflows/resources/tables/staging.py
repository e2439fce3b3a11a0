"""Rows go into a table all at once, without one long transaction.

They are written in small batches to a hidden table, which no run can find. One short transaction then moves them.
A hidden table that nobody is filling is rubbish, and is removed in small batches too.
"""

import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Literal

from django.db import connection, transaction
from django.utils import timezone

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from workflows.lib.documents.limits import MOST_COLUMNS, MOST_ROWS
from workflows.lib.values import key_of
from workflows.models import Row, Table
from workflows.models.usage import in_a_sentence, workflows_using
from workflows.resources.tables.changes import locked, new_column, save_as

Mode = Literal["new", "add", "replace"]
Column = dict[str, str]
BATCH = 1000
PRESUMED_DEAD_AFTER = timedelta(seconds=60)


@dataclass(frozen=True)
class Fit:
    """How a file's columns meet a table's. `columns` has one for each of the file's, in its order."""

    columns: list[Column]
    added: list[Column]
    missing: list[Column]


def fit_columns(table: Table | None, names: Sequence[str]) -> Fit:
    """Headings match in any letter case, and failing that, "Order ID" matches order_id."""
    free: list[Column] = list(table.columns) if table else []
    matched: dict[str, Column] = {}
    for same in (str.casefold, key_of):
        for name in names:
            found = next((one for one in free if same(name) and same(one["name"]) == same(name)), None)
            if found and name not in matched:
                matched[name] = found
                free.remove(found)
    added = {name: new_column(name) for name in names if name not in matched}
    return Fit([matched.get(name) or added[name] for name in names], list(added.values()), free)


def refuse_misfit(table: Table, fit: Fit, mode: Mode, count: int) -> None:
    if len(fit.added) == len(fit.columns):
        raise Refused(
            f"None of the file's headings is a column of “{table.name}”. Check the file, or import it as a new table."
        )
    if len(table.columns) + len(fit.added) > MOST_COLUMNS:
        raise Refused(f"With the file's new columns, the table would have more than {MOST_COLUMNS}. Leave some out.")
    if mode == "add" and table.rows.count() + count > MOST_ROWS:
        raise Refused(f"The table would have more than {MOST_ROWS:,} rows. Replace its rows, or make a new table.")
    for column in fit.missing if mode == "replace" else ():
        if users := workflows_using("table", table.name, column["name"]):
            raise Refused(f"The file has no column “{column['name']}”, so it would be emptied. {in_a_sentence(users)}")


def stage_rows(fit: Fit, rows: Iterable[Sequence[str]], progress: Callable[[int], None] = lambda _: None) -> Table:
    """`progress` is told how many rows are written, and may raise to stop the work."""
    staged, written = _hidden_table(), 0
    keys, rows = [column["key"] for column in fit.columns], iter(rows)
    while batch := [Row(table_id=staged.pk, cells=dict(zip(keys, row, strict=True))) for row in islice(rows, BATCH)]:
        with transaction.atomic():
            _hold(staged)
            Row.objects.bulk_create(batch)
            progress(written := written + len(batch))
        _let_others_write()
    return staged


@transaction.atomic
def show_as_new_table(staged: Table, fit: Fit, name: str, *, filename: str, by: User) -> Table:
    _hold(staged)
    staged.columns, staged.hidden_at = fit.columns, None
    save_as(staged, name)
    audit.record(by, "table.imported", staged, file=filename, mode="new")
    return staged


def move_into(table: Table, staged: Table, fit: Fit, mode: Mode, *, filename: str, by: User) -> None:
    """The table keeps its id, its name and its columns, so whatever uses it goes on working."""
    before = list(table.columns)
    with locked(table):
        _hold(staged)
        if table.columns != before:
            raise Refused("Someone changed the table's columns during the import. Try again.")
        if mode == "replace":
            table.rows.update(table=_hidden_table(is_rubbish=True))
        staged.rows.update(table=table)
        staged.delete()
        table.columns += fit.added
        table.save(update_fields=["columns"])
        audit.record(by, "table.imported", table, file=filename, mode=mode)


def remove_rubbish() -> None:
    for table in Table.with_hidden.filter(hidden_at__lte=timezone.now() - PRESUMED_DEAD_AFTER):
        # Marked first, so that a worker that was only slow cannot go on to show a table with rows missing.
        if Table.with_hidden.filter(pk=table.pk, hidden_at=table.hidden_at).update(columns=["rubbish"]):
            while Row.objects.filter(pk__in=table.rows.values("pk")[: 5 * BATCH]).delete()[0]:
                _let_others_write()
            Table.with_hidden.filter(pk=table.pk).delete()


def _hidden_table(*, is_rubbish: bool = False) -> Table:
    since = timezone.now() - PRESUMED_DEAD_AFTER * is_rubbish
    return Table.with_hidden.create(name=secrets.token_hex(16), hidden_at=since)


def _hold(staged: Table) -> None:
    if not Table.with_hidden.filter(pk=staged.pk, columns=[]).update(hidden_at=timezone.now()):
        raise Refused("The import stood still for too long. Try again.")


def _let_others_write() -> None:
    """SQLite keeps no queue for its one write lock: those who wait poll, and must find it free."""
    if connection.vendor == "sqlite":
        time.sleep(0.02)
