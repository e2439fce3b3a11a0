"""Importing a file into a table: at once for a program, or with a preview and on a worker for a person."""

import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from itertools import count, islice
from pathlib import PurePath
from typing import Any

from celery import current_app
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import User
from accounts.refusal import Conflict, Refused
from workflows.lib.documents.headings import column_names
from workflows.lib.documents.sheet import Reading, Sheet, choose_grid, grids_of, read_sheet
from workflows.lib.values import Json, shorten
from workflows.models import Table, TableImport
from workflows.resources.tables import staging
from workflows.resources.tables.changes import free_table_name
from workflows.resources.uploads import plain_name, refuse_if_too_large

Stage = TableImport.Stage
WORK = "handrail.import_table"
PREVIEW_ROWS = 8
KEPT_FOR = timedelta(days=1)
PRESUMED_LOST_AFTER = timedelta(seconds=10)  # a queued job that no worker has claimed is then queued again
INTERRUPTED = "Handrail was stopped while it worked on this file."
_AT_WORK = (Stage.CHECKING, Stage.IMPORTING)
logger = logging.getLogger(__name__)


def import_now(filename: str, content: bytes, reading: Reading, *, by: User) -> tuple[Table, Sheet]:
    """As a new table, named after the file."""
    filename = plain_name(filename)
    grids = grids_of(filename, content)
    grid = choose_grid(filename, grids, reading.sheet)
    sheet = read_sheet(filename, grid, reading)
    if sheet.doubts:
        raise sheet.doubts[0]
    if len(grids) > 1:
        sheet.notes.insert(0, f"Of the file's {len(grids)} sheets, “{grid.name}” was read.")
    fit = staging.fit_columns(None, sheet.columns)
    staged = staging.stage_rows(fit, (cells for _, cells in sheet.rows()))
    for _ in range(5):
        with suppress(Conflict):  # another import took the name just now
            return staging.show_as_new_table(staged, fit, name_after(filename), filename=filename, by=by), sheet
    raise Conflict("Other files of this name are being imported at the same time. Try again.")


def name_after(filename: str) -> str:
    (stem,) = column_names([PurePath(filename).stem.strip() or "Table"])
    taken = {name.casefold() for name in Table.objects.values_list("name", flat=True)}
    names = (stem if number == 1 else f"{stem} {number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


def begin_import(filename: str, content: bytes, into: Table | None, *, by: User) -> TableImport:
    refuse_if_too_large(filename, len(content))
    filename = plain_name(filename)
    job = TableImport.objects.create(
        by=by, filename=filename, content=content, table=into, mode="add" if into else "new", name=name_after(filename)
    )
    _queue(job.pk)
    return job


def check_again(job: TableImport, reading: Reading) -> None:
    _set_to_work(job, Stage.CHECKING, reading=asdict(reading))


def confirm_import(job: TableImport, reading: Reading, mode: staging.Mode, name: str) -> None:
    """What can be refused is refused here, while the person is still at the form."""
    if job.table:
        staging.refuse_misfit(
            job.table, staging.fit_columns(job.table, job.preview["columns"]), mode, job.preview["count"]
        )
    _set_to_work(
        job, Stage.IMPORTING, reading=asdict(reading), mode=mode, name="" if job.table else free_table_name(name)
    )


def cancel_import(job: TableImport) -> None:
    if not TableImport.objects.filter(pk=job.pk).exclude(stage=Stage.DONE).delete()[0]:
        raise Conflict("The import had finished already.")


def work_on(job_id: int) -> None:
    """A message that comes twice finds the job claimed, and a worker that lost its claim can write nothing."""
    claim = secrets.token_hex(16)
    if not _update(TableImport.objects.filter(pk=job_id, stage__in=_AT_WORK, claim=""), claim=claim):
        return
    mine = TableImport.objects.filter(pk=job_id, claim=claim)

    def report(**changes: Any) -> None:
        if not _update(mine, **changes):
            raise Conflict("The import was cancelled.")

    try:
        if job := mine.first():
            _carry_out(job, report)
    except Refused as refusal:
        _update(mine, stage=Stage.FAILED, fault=str(refusal))
    except Exception:
        logger.exception("Import %s failed", job_id)
        _update(mine, stage=Stage.FAILED, fault="Something went wrong. The server's log says what.")
    staging.remove_rubbish()


def sweep_imports() -> None:
    now = timezone.now()
    at_work = TableImport.objects.filter(stage__in=_AT_WORK)
    for pk, claim, seen_at in at_work.filter(seen_at__lte=now - PRESUMED_LOST_AFTER).values_list(
        "pk", "claim", "seen_at"
    ):
        unchanged = at_work.filter(pk=pk, claim=claim, seen_at=seen_at)
        if not claim and _update(unchanged):
            _queue(pk)
        elif seen_at <= now - staging.PRESUMED_DEAD_AFTER:
            _update(unchanged, stage=Stage.FAILED, fault=INTERRUPTED, claim="")
    if (old := TableImport.objects.filter(seen_at__lte=now - KEPT_FOR)).exists():
        old.delete()
    staging.remove_rubbish()


def _carry_out(job: TableImport, report: Callable[..., None]) -> None:
    reading, grids = Reading(**job.reading), grids_of(job.filename, bytes(job.content))
    grid = choose_grid(job.filename, grids, reading.sheet)
    about = {"sheets": [one.name for one in grids], "sheet": grid.name, "unit": grid.unit}
    if job.stage == Stage.CHECKING:
        report(preview=about)  # so that another sheet can be chosen if this one has a fault
    sheet = read_sheet(job.filename, grid, reading, lambda rows: report(rows_checked=rows))
    if job.stage == Stage.CHECKING or sheet.doubts:
        report(stage=Stage.READY, preview=about | _preview(sheet))
        return

    def written(rows: int) -> None:
        report(rows_checked=sheet.count, rows_written=rows)

    table, fit = job.table, staging.fit_columns(job.table, sheet.columns)
    mode: staging.Mode = "replace" if job.mode == "replace" else "add"
    if table:
        staging.refuse_misfit(table, fit, mode, sheet.count)
    staged = staging.stage_rows(fit, (cells for _, cells in sheet.rows()), written)
    with transaction.atomic():
        if table:
            staging.move_into(table, staged, fit, mode, filename=job.filename, by=job.by)
        else:
            table = staging.show_as_new_table(staged, fit, job.name, filename=job.filename, by=job.by)
        report(stage=Stage.DONE, table=table, content=b"")


def _preview(sheet: Sheet) -> Json:
    return {
        "columns": sheet.columns,
        "count": sheet.count,
        "rows": [[shorten(cell, 80) for cell in cells] for _, cells in islice(sheet.rows(), PREVIEW_ROWS)],
        "notes": sheet.notes,
        "doubts": {doubt.question: {"text": str(doubt), "value": doubt.value} for doubt in reversed(sheet.doubts)},
    }


def _set_to_work(job: TableImport, stage: str, **changes: Any) -> None:
    resting = TableImport.objects.filter(pk=job.pk, stage__in=(Stage.READY, Stage.FAILED))
    if _update(resting, stage=stage, claim="", fault="", rows_checked=0, rows_written=0, **changes):
        _queue(job.pk)


def _update(jobs: QuerySet[TableImport], **changes: Any) -> int:
    return jobs.update(seen_at=timezone.now(), **changes)


def _queue(job_id: int) -> None:
    def send() -> None:
        current_app.send_task(WORK, (job_id,), retry=False, ignore_result=True)

    transaction.on_commit(send, robust=True)  # the sweep sends it again if it is lost
