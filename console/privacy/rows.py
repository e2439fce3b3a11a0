"""The table rows that some runs wrote. A journal has a row's values and not its number, so they are found by those."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from django.db.models import QuerySet
from django.urls import reverse

from accounts.models import User
from console.privacy.findings import Finding
from console.privacy.subjects import Person
from console.privacy.terms import addresses_in
from workflows.engine import journal
from workflows.engine.events import WriteStarted
from workflows.graph.block_kinds import REGISTERED
from workflows.graph.file import WorkflowFile
from workflows.lib.values import shorten
from workflows.models import Entry, Row, Run, Table
from workflows.resources.tables.changes import delete_row
from workflows.resources.tables.kinds import CellKind, cell_text


@dataclass(frozen=True)
class _Write:
    values: tuple[str, ...]
    is_added: bool


def find_written_rows(runs: QuerySet[Run], person: Person) -> Iterator[Finding]:
    """Yields the rows that the runs added or changed. Only one that they surely added counts as theirs."""
    by_name: defaultdict[str, list[_Write]] = defaultdict(list)
    writing = runs.filter(pk__in=Entry.objects.filter(run__in=runs, type=WriteStarted.type).values("run"))
    for run in writing.select_related("version").iterator(20):
        for name, write in _table_writes(run):
            by_name[name.casefold()].append(write)
    tables = {table.name.casefold(): table for table in Table.objects.all()} if by_name else {}
    # A table that has lost its name may be any of them now, so nothing found that way is sure.
    renamed = [_Write(write.values, False) for name in by_name.keys() - tables.keys() for write in by_name[name]]
    for name, table in tables.items():
        if writes := by_name[name] + renamed:
            yield from _rows_of(table, writes, person)


def row_finding(row: Row, table: Table, why: str = "", *, is_theirs: bool = False) -> Finding:
    cells = (row.cells.get(column["key"]) for column in table.columns) if table.columns else row.cells.values()
    return Finding(
        "row",
        row.pk,
        "A row of a table that is being imported" if table.hidden_at else f"A row of the table “{table.name}”",
        shorten(" · ".join(shorten(cell, 80) for cell in cells if cell), 300),
        "" if table.hidden_at else reverse("table", args=[table.pk]),
        f"{why} Deletes the row.".strip(),
        is_theirs,
        erase=partial(_delete, table, row.pk),
    )


def _delete(table: Table, row: int, by: User) -> None:
    if table.hidden_at:
        Row.objects.filter(pk=row).delete()
    else:
        delete_row(table, row, by=by)


def _table_writes(run: Run) -> Iterator[tuple[str, _Write]]:
    """Yields each write to a table that was made or may have been, with the table's name."""
    file = run.version.file
    for visit in journal.fold(journal.read(run.pk)).visits:
        for call in visit.calls:
            if not (call.changed_something or call.is_in_doubt):
                continue
            end = call.end
            result = end.result if end and end.outcome == "ok" and isinstance(end.result, dict) else {}
            for name in _tables_used(file, visit.block, call.plan.tool):
                cells = result.get("added") or result.get("updated") or call.plan.arguments
                yield name, _Write(_filled(cells.values()), "added" in result)


def _tables_used(file: WorkflowFile, block_id: str, tool: str) -> list[str]:
    if action := file.action.get(tool):
        return action.names_needed("table")
    block = file.block[block_id]
    return REGISTERED[block.type].model_validate(block.settings).names_needed("table", block, file)


def _filled(values: Iterable[object]) -> tuple[str, ...]:
    """The values that are not empty, sorted, since columns may have been renamed or added."""
    return tuple(sorted(filter(None, map(_bare, values))))


def _bare(value: object) -> str:
    """An amount without its currency, which a journal has and a cell may leave to its column. Else the value's text."""
    text = cell_text(value)
    return money.digits if (money := CellKind("money").money_in(text)) else text


def _rows_of(table: Table, writes: list[_Write], person: Person) -> Iterator[Finding]:
    """Finds rows that are just as they were written, or else hold a written value that no other row holds."""
    added = Counter(write.values for write in writes if write.is_added and write.values)
    written = {value for write in writes for value in write.values}
    alike: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for pk, cells in table.rows.order_by("pk").values_list("pk", "cells").iterator(500):
        if (values := _filled(cells.values())) in added:
            alike[values].append(pk)
        for value in written.intersection(values):
            holders[value] = [*holders[value][:1], pk]
    only = {value: rows[0] for value, rows in holders.items() if len(rows) == 1}
    sure = {pk for values, rows in alike.items() if len(rows) <= added[values] for pk in rows}
    doubled = {pk for rows in alike.values() for pk in rows} - sure
    since_changed = {only[value] for values in added.keys() - alike.keys() for value in values if value in only}
    own_addresses = person.addresses | addresses_in(list(written))
    for pk, row in sorted(Row.objects.in_bulk(sure | doubled | set(only.values())).items()):
        text = "\n".join(row.cells.values())
        # With an address that is neither theirs nor of their writing, it may be someone else's row that names them.
        names_them = person.is_identified_in(text) and addresses_in(text) <= own_addresses
        if pk in sure or (names_them and pk in doubled | since_changed):
            yield row_finding(row, table, "Their run added it.", is_theirs=True)
        else:
            why = "Their run added a row just like it." if pk in doubled else "It has a value that their run wrote."
            yield row_finding(row, table, why)
