"""Importing a file into a table: at once for a program, or with a preview and on a worker for a person.

Rows go in all at once, without one long transaction. They are staged in small batches in a hidden table, which no run
can find. One short transaction then moves them. A hidden table that nobody is filling is deleted in small batches too.
"""

import logging
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import count, islice
from pathlib import PurePath
from typing import Any, Literal

from celery import current_app
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from workflows.lib.documents.grid import column_names
from workflows.lib.documents.limits import MAX_COLUMNS, MAX_SHEET_ROWS
from workflows.lib.documents.sheet import ReadOptions, Sheet, choose_grid, read_grids, read_sheet
from workflows.lib.values import Json, key_of, shorten
from workflows.models import Row, Table, TableImport
from workflows.models.usage import describe_uses, workflows_using
from workflows.models.workspace import current_region
from workflows.resources.tables.changes import lock_table, new_column, save_with_unique_name, validate_table_name
from workflows.resources.uploads import clean_filename, refuse_if_too_large

Mode = Literal["new", "add", "replace"]
Column = dict[str, str]
BATCH = 1000
PRESUMED_DEAD_AFTER = timedelta(seconds=60)


@dataclass(frozen=True)
class ColumnMatch:
    """How a file's columns meet a table's. `columns` has one for each of the file's, in its order."""

    columns: list[Column]
    added: list[Column]
    missing: list[Column]


def match_columns(table: Table | None, names: Sequence[str]) -> ColumnMatch:
    """Pair a file's headings with a table's columns: in any letter case, and failing that "Order ID" with order_id."""
    free: list[Column] = list(table.columns) if table else []
    matched: dict[str, Column] = {}
    for fold in (str.casefold, key_of):
        for name in names:
            found = next((column for column in free if fold(name) and fold(column["name"]) == fold(name)), None)
            if found and name not in matched:
                matched[name] = found
                free.remove(found)
    added = {name: new_column(name) for name in names if name not in matched}
    return ColumnMatch([matched.get(name) or added[name] for name in names], list(added.values()), free)


def refuse_if_file_does_not_fit(table: Table, fit: ColumnMatch, mode: Mode, count: int) -> None:
    if len(fit.added) == len(fit.columns):
        raise Refused(
            f"None of the file's headings is a column of “{table.name}”. Check the file, or import it as a new table."
        )
    if len(table.columns) + len(fit.added) > MAX_COLUMNS:
        raise Refused(f"With the file's new columns, the table would have more than {MAX_COLUMNS}. Leave some out.")
    if mode == "add" and table.rows.count() + count > MAX_SHEET_ROWS:
        raise Refused(f"The table would have more than {MAX_SHEET_ROWS:,} rows. Replace its rows, or make a new table.")
    for column in fit.missing if mode == "replace" else ():
        if users := workflows_using("table", table.name, column["name"]):
            raise Refused(f"The file has no column “{column['name']}”, so it would be emptied. {describe_uses(users)}")


def stage_rows(
    fit: ColumnMatch, rows: Iterable[Sequence[str]], progress: Callable[[int], None] = lambda _: None
) -> Table:
    """Write rows to a new hidden table. `progress` is told how many are written, and may raise to stop the work."""
    staged, written = _create_hidden_table(), 0
    keys, rows = [column["key"] for column in fit.columns], iter(rows)
    while batch := [Row(table_id=staged.pk, cells=dict(zip(keys, row, strict=True))) for row in islice(rows, BATCH)]:
        with transaction.atomic():
            _renew_staging_lease(staged)
            Row.objects.bulk_create(batch)
            progress(written := written + len(batch))
        _let_others_write()
    return staged


@transaction.atomic
def show_as_new_table(staged: Table, fit: ColumnMatch, name: str, *, filename: str, by: User) -> Table:
    """Turn a hidden staged table into an ordinary one, with this name and the file's columns, and audit the import."""
    _renew_staging_lease(staged)
    staged.columns, staged.hidden_at = fit.columns, None
    save_with_unique_name(staged, name)
    audit.record(by, "table.imported", staged, file=filename, mode="new")
    return staged


def move_into(table: Table, staged: Table, fit: ColumnMatch, mode: Mode, *, filename: str, by: User) -> None:
    """Add staged rows to a table, or replace its rows. It keeps its id, name and columns, so its users still work."""
    before = list(table.columns)
    with lock_table(table):
        _renew_staging_lease(staged)
        if table.columns != before:
            raise Refused("Someone changed the table's columns during the import. Try again.")
        if mode == "replace":
            table.rows.update(table=_create_hidden_table(is_rubbish=True))
        staged.rows.update(table=table)
        staged.delete()
        table.columns += fit.added
        table.save(update_fields=["columns"])
        audit.record(by, "table.imported", table, file=filename, mode=mode)


def delete_abandoned_tables() -> None:
    for table in Table.with_hidden.filter(hidden_at__lte=timezone.now() - PRESUMED_DEAD_AFTER):
        # Marked first, so that a worker that was only slow cannot go on to show a table with rows missing.
        if Table.with_hidden.filter(pk=table.pk, hidden_at=table.hidden_at).update(columns=["rubbish"]):
            while Row.objects.filter(pk__in=table.rows.values("pk")[: 5 * BATCH]).delete()[0]:
                _let_others_write()
            Table.with_hidden.filter(pk=table.pk).delete()


def _create_hidden_table(*, is_rubbish: bool = False) -> Table:
    since = timezone.now() - PRESUMED_DEAD_AFTER * is_rubbish
    return Table.with_hidden.create(name=secrets.token_hex(16), hidden_at=since)


def _renew_staging_lease(staged: Table) -> None:
    if not Table.with_hidden.filter(pk=staged.pk, columns=[]).update(hidden_at=timezone.now()):
        raise Refused("The import stood still for too long. Try again.")


def _let_others_write() -> None:
    """Pause on SQLite: writers in other processes are in no queue for its lock, but poll, and must find it free."""
    if connection.vendor == "sqlite":
        time.sleep(0.02)


Stage = TableImport.Stage
IMPORT_TASK = "handrail.import_table"
PREVIEW_ROWS = 8
KEPT_FOR = timedelta(days=1)
PRESUMED_LOST_AFTER = timedelta(seconds=10)  # a queued job that no worker has claimed is then queued again
INTERRUPTED = "Handrail was stopped while it worked on this file."
_AT_WORK = (Stage.CHECKING, Stage.IMPORTING)
logger = logging.getLogger(__name__)


def import_now(filename: str, content: bytes, reading: ReadOptions, *, by: User) -> tuple[Table, Sheet]:
    """Import a file at once as a new table, named after the file. Raises on an ambiguous number or date."""
    filename, reading = clean_filename(filename), replace(reading, region=current_region())
    grids = read_grids(filename, content, reading)
    grid = choose_grid(filename, grids, reading.sheet)
    sheet = read_sheet(filename, grid, reading)
    if sheet.doubts:
        raise sheet.doubts[0]
    if len(grids) > 1:
        sheet.notes.insert(0, f"Of the file's {len(grids)} sheets, “{grid.name}” was read. The rest are left out.")
    fit = match_columns(None, sheet.columns)
    staged = stage_rows(fit, (cells for _, cells in sheet.rows()))
    for _ in range(5):
        with suppress(Conflict):  # another import took the name just now
            return show_as_new_table(staged, fit, unused_table_name(filename), filename=filename, by=by), sheet
    raise Conflict("Other files of this name are being imported at the same time. Try again.")


def unused_table_name(filename: str) -> str:
    (stem,) = column_names([PurePath(filename).stem.strip() or "Table"])
    taken = {name.casefold() for name in Table.objects.values_list("name", flat=True)}
    names = (stem if number == 1 else f"{stem} {number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


def begin_import(filename: str, content: bytes, into: Table | None, *, by: User) -> TableImport:
    """Store a file as an import job and queue its preview. No rows are written until it is confirmed."""
    refuse_if_too_large(filename, len(content))
    filename = clean_filename(filename)
    job = TableImport.objects.create(
        by=by,
        filename=filename,
        content=content,
        table=into,
        mode="add" if into else "new",
        name=unused_table_name(filename),
    )
    _queue_import_task(job.pk)
    return job


def queue_new_preview(job: TableImport, reading: ReadOptions) -> None:
    _requeue_if_ready_or_failed(job, Stage.CHECKING, reading=reading.as_json())


def confirm_import(job: TableImport, reading: ReadOptions, mode: Mode, name: str) -> None:
    """Queue a previewed import. What can be refused is refused here, while the person is still at the form."""
    if job.table:
        fit = match_columns(job.table, job.preview["columns"])
        refuse_if_file_does_not_fit(job.table, fit, mode, job.preview["count"])
    name = "" if job.table else validate_table_name(name)
    _requeue_if_ready_or_failed(job, Stage.IMPORTING, reading=reading.as_json(), mode=mode, name=name)


def cancel_import(job: TableImport) -> None:
    if not TableImport.objects.filter(pk=job.pk).exclude(stage=Stage.DONE).delete()[0]:
        raise Conflict("The import had finished already.")


def run_import_job(job_id: int) -> None:
    """Claim and run a job, then delete abandoned tables. A doubled message, or a lost claim, can write nothing."""
    claim = secrets.token_hex(16)
    if not _update_and_mark_seen(TableImport.objects.filter(pk=job_id, stage__in=_AT_WORK, claim=""), claim=claim):
        return
    claimed = TableImport.objects.filter(pk=job_id, claim=claim)

    def report(**changes: Any) -> None:
        if not _update_and_mark_seen(claimed, **changes):
            raise Conflict("The import was cancelled.")

    try:
        if job := claimed.first():
            _preview_or_import(job, report)
    except Refused as refusal:
        _update_and_mark_seen(claimed, stage=Stage.FAILED, fault=str(refusal))
    except Exception:
        logger.exception("Import %s failed", job_id)
        _update_and_mark_seen(claimed, stage=Stage.FAILED, fault="Something went wrong. The server's log says what.")
    delete_abandoned_tables()


def sweep_imports() -> None:
    """Queue lost jobs again, fail those whose worker died, and delete old jobs and abandoned rows."""
    now = timezone.now()
    at_work = TableImport.objects.filter(stage__in=_AT_WORK)
    stale = at_work.filter(seen_at__lte=now - PRESUMED_LOST_AFTER)
    for pk, claim, seen_at in stale.values_list("pk", "claim", "seen_at"):
        unchanged = at_work.filter(pk=pk, claim=claim, seen_at=seen_at)
        if not claim and _update_and_mark_seen(unchanged):
            _queue_import_task(pk)
        elif seen_at <= now - PRESUMED_DEAD_AFTER:
            _update_and_mark_seen(unchanged, stage=Stage.FAILED, fault=INTERRUPTED, claim="")
    if (old := TableImport.objects.filter(seen_at__lte=now - KEPT_FOR)).exists():
        old.delete()
    delete_abandoned_tables()


def _preview_or_import(job: TableImport, report: Callable[..., None]) -> None:
    """Read the job's file and import it, or only preview it if it is being checked or has an ambiguous value."""
    reading = ReadOptions(**job.reading, region=current_region())
    grids = read_grids(job.filename, bytes(job.content), reading)
    grid = choose_grid(job.filename, grids, reading.sheet)
    about = {"sheets": [other.name for other in grids], "sheet": grid.name, "unit": grid.unit}
    about["guessed_encoding"] = grid.guessed_encoding
    if job.stage == Stage.CHECKING:
        report(preview=about)  # so that another sheet can be chosen if this one has a fault
    sheet = read_sheet(job.filename, grid, reading, lambda rows: report(rows_checked=rows))
    if job.stage == Stage.CHECKING or sheet.doubts:
        report(stage=Stage.READY, preview=about | _preview(sheet))
        return

    def written(rows: int) -> None:
        report(rows_checked=sheet.count, rows_written=rows)

    table, fit = job.table, match_columns(job.table, sheet.columns)
    mode: Mode = "replace" if job.mode == "replace" else "add"
    if table:
        refuse_if_file_does_not_fit(table, fit, mode, sheet.count)
    staged = stage_rows(fit, (cells for _, cells in sheet.rows()), written)
    with transaction.atomic():
        if table:
            move_into(table, staged, fit, mode, filename=job.filename, by=job.by)
        else:
            table = show_as_new_table(staged, fit, job.name, filename=job.filename, by=job.by)
        report(stage=Stage.DONE, table=table, content=b"")


def _preview(sheet: Sheet) -> Json:
    return {
        "columns": sheet.columns,
        "count": sheet.count,
        "rows": [[shorten(cell, 80) for cell in cells] for _, cells in islice(sheet.rows(), PREVIEW_ROWS)],
        "notes": sheet.notes,
        "doubts": {doubt.question: {"text": str(doubt), "value": doubt.value} for doubt in reversed(sheet.doubts)},
    }


def _requeue_if_ready_or_failed(job: TableImport, stage: str, **changes: Any) -> None:
    resting = TableImport.objects.filter(pk=job.pk, stage__in=(Stage.READY, Stage.FAILED))
    if _update_and_mark_seen(resting, stage=stage, claim="", fault="", rows_checked=0, rows_written=0, **changes):
        _queue_import_task(job.pk)


def _update_and_mark_seen(jobs: QuerySet[TableImport], **changes: Any) -> int:
    return jobs.update(seen_at=timezone.now(), **changes)


def _queue_import_task(job_id: int) -> None:
    def send() -> None:
        current_app.send_task(IMPORT_TASK, (job_id,), retry=False, ignore_result=True)

    transaction.on_commit(send, robust=True)  # the sweep sends it again if it is lost
