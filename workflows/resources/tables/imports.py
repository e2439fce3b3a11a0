"""Importing a file into a table: at once for a program, or with a preview and on a worker for a person.

Rows go in all at once, without one long transaction. They are staged in small batches in a hidden table, which no run
can find. One short transaction then moves them. A hidden table that nobody is filling is deleted in small batches too.
"""

import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import timedelta
from functools import partial
from itertools import count, islice
from pathlib import PurePath
from typing import Any, cast

from celery import current_app
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from workflows.lib.documents.errors import AmbiguousValue
from workflows.lib.documents.grid import column_names
from workflows.lib.documents.sheet import ReadOptions, choose_grid, read_grids, read_sheet
from workflows.models import Row, Table, TableImport
from workflows.models.workspace import current_region
from workflows.resources.tables.changes import lock_table, save_with_unique_name, validate_table_name
from workflows.resources.tables.mapping import ImportChoices, map_sheet
from workflows.resources.tables.merging import TARGET, Merge, Mode, RepeatedKeys
from workflows.resources.tables.preview import preview_of
from workflows.resources.uploads import clean_filename, refuse_if_too_large

BATCH = 1000
PRESUMED_DEAD_AFTER = timedelta(seconds=60)


def stage_rows(merge: Merge, mode: Mode, progress: Callable[[int], None] = lambda _: None) -> Table:
    """Write what is to be added or changed to a new hidden table. Raises Refused if it may not be imported.

    `progress` is told how many of the file's rows are done, and may raise to stop the work.
    """
    staged, rows, done = _create_hidden_table(), merge.staged_rows(mode), 0
    while batch := list(islice(rows, BATCH)):
        with transaction.atomic():
            _renew_staging_lease(staged)
            Row.objects.bulk_create(Row(table_id=staged.pk, cells=cells) for cells in batch if cells)
            progress(done := done + len(batch))
        _let_others_write()
    merge.check(mode)
    return staged


@transaction.atomic
def show_as_new_table(staged: Table, merge: Merge, name: str, *, by: User) -> Table:
    """Turn a hidden staged table into an ordinary one, with this name and the file's columns, and audit the import."""
    _renew_staging_lease(staged)
    staged.columns, staged.hidden_at = merge.columns_after("new"), None
    save_with_unique_name(staged, name)
    audit.record(by, "table.imported", staged, file=merge.file.name, mode="new")
    return staged


def move_into(table: Table, staged: Table, merge: Merge, mode: Mode, *, by: User) -> None:
    """Add to, update or replace a table's rows. It keeps its id, name and columns, so its users still work."""
    before = list(table.columns)
    with lock_table(table):
        _renew_staging_lease(staged)
        if table.columns != before:
            raise Refused("Someone changed the table's columns during the import. Try again.")
        merge.refuse_if_overtaken(mode)
        if mode == "replace":
            table.rows.update(table=_create_hidden_table(is_rubbish=True))
        if mode == "update":
            _apply_staged_changes(staged)
        staged.rows.update(table=table)
        staged.delete()
        table.columns = merge.columns_after(mode)
        table.save(update_fields=["columns"])
        audit.record(by, "table.imported", table, file=merge.file.name, mode=mode)


def _apply_staged_changes(staged: Table) -> None:
    """Write only the changed cells into their rows, in one statement, and leave staged just the rows to add."""
    if connection.vendor == "sqlite":
        merged = f"json_patch(kept.cells, json_remove(given.cells, '$.{TARGET}'))"
        target = f"json_extract(given.cells, '$.{TARGET}')"
    else:
        merged, target = f"kept.cells || (given.cells - '{TARGET}')", f"(given.cells ->> '{TARGET}')::bigint"
    rows = Row._meta.db_table
    with connection.cursor() as cursor:
        # With no condition on the old row's table, the planner can only find that row by its id.
        cursor.execute(
            f"UPDATE {rows} AS kept SET cells = {merged} FROM {rows} AS given "
            f"WHERE given.table_id = %s AND kept.id = {target}",
            [staged.pk],
        )
    staged.rows.filter(cells__has_key=TARGET).delete()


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
KEPT_FOR = timedelta(days=1)
PRESUMED_LOST_AFTER = timedelta(seconds=10)  # a queued job that no worker has claimed is then queued again
INTERRUPTED = "Handrail was stopped while it worked on this file."
_AT_WORK = (Stage.CHECKING, Stage.IMPORTING)
logger = logging.getLogger(__name__)


def read_for_import(
    filename: str, content: bytes, reading: ReadOptions, table: Table | None, choices: ImportChoices
) -> Merge:
    """Read a file for a new table, or for `table`. Raises AmbiguousValue for a number or date that is in doubt."""
    filename, reading = clean_filename(filename), replace(reading, region=current_region())
    grids = read_grids(filename, content, reading)
    grid = choose_grid(filename, grids, reading.sheet)
    file = map_sheet(filename, grid, read_sheet(filename, grid, reading), reading, table, choices)
    if file.sheet.doubts:
        raise file.sheet.doubts[0]
    if len(grids) > 1:
        file.sheet.notes.insert(0, f"Of the file's {len(grids)} sheets, “{grid.name}” was read. The rest are left out.")
    return Merge(table, file, choices)


def import_now(merge: Merge, mode: Mode, *, by: User) -> Table:
    """Import a file at once. A new table is named after it."""
    staged = stage_rows(merge, mode)
    if merge.table:
        move_into(merge.table, staged, merge, mode, by=by)
        return merge.table
    for _ in range(5):
        with suppress(Conflict):  # another import took the name just now
            return show_as_new_table(staged, merge, unused_table_name(merge.file.name), by=by)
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


def queue_new_preview(job: TableImport, reading: ReadOptions, choices: ImportChoices, **changes: str) -> None:
    _requeue_if_ready_or_failed(job, Stage.CHECKING, reading=reading.as_json(), choices=asdict(choices), **changes)


def confirm_import(job: TableImport, reading: ReadOptions, mode: Mode, name: str, allow_repeats: bool = False) -> None:
    """Queue a previewed import. What its preview showed to be refused is refused here, while the person is there."""
    if fault := job.preview.get("faults", {}).get(mode):
        raise Refused(fault)
    if (repeats := job.preview.get("repeats", {}).get(mode)) and not allow_repeats:
        raise RepeatedKeys(repeats)
    name = "" if job.table else validate_table_name(name)
    choices = job.choices | {"allow_repeats": allow_repeats}
    if mode == "update":
        choices["key"] = job.preview.get("key", [])  # the one that was shown, though it was a guess
    _requeue_if_ready_or_failed(job, Stage.IMPORTING, reading=reading.as_json(), choices=choices, mode=mode, name=name)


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

    def checked(rows: int) -> None:
        report(rows_checked=rows)

    sheet = read_sheet(job.filename, grid, reading, checked)
    choices = ImportChoices(**job.choices)
    map_file = partial(map_sheet, job.filename, grid, sheet, reading, job.table, choices, checked)
    if job.stage == Stage.CHECKING or (file := map_file()).sheet.doubts:
        report(stage=Stage.READY, preview=about | preview_of(sheet, map_file, job.table, choices, checked))
        return

    def written(rows: int) -> None:
        report(rows_checked=sheet.count, rows_written=rows)

    table, merge, mode = job.table, Merge(job.table, file, choices), cast(Mode, job.mode)
    try:
        staged = stage_rows(merge, mode, written)
    except AmbiguousValue:  # one that the first question hid
        report(stage=Stage.READY, preview=about | preview_of(sheet, map_file, table, choices, checked))
        return
    with transaction.atomic():
        if table:
            move_into(table, staged, merge, mode, by=job.by)
        else:
            table = show_as_new_table(staged, merge, job.name, by=job.by)
        # The cells in the preview go with the file.
        report(stage=Stage.DONE, table=table, content=b"", preview={"count": sheet.count, "counts": merge.counts})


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
