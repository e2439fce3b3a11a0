"""Filling an empty install from a backup.

The tables are built as they were when it was taken, filled, and then migrated like any other database. All of that
is one transaction, so a failure changes nothing, and no worker sees a run before it is marked as restored.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from accounts import audit
from accounts.models import Link, User
from accounts.refusal import Refused
from accounts.rotation import unreadable_secrets
from console.backups import file
from console.operations.database import migration_lock
from monitor.models import Worker
from workflows.models import Run
from workflows.runner.recovery import mark_unfinished_runs
from workflows.starts.schedules import skip_times_before_restore

BATCH_BYTES = 1_000_000


@dataclass(frozen=True)
class RestoreResult:
    header: file.Header
    unfinished: int
    unreadable: list[str]


def restore_backup(path: Path) -> RestoreResult:
    """Fills an unused install and migrates it. Marks unfinished runs, skips overdue schedules, revokes open links."""
    header = file.read_header(path)
    if not set(header.migrations) <= set(MigrationLoader(None).disk_migrations):
        raise file.BackupTooNew(path)
    for _ in file.read_body(path):
        pass  # most damage shows only at the end, and reading is far quicker than loading
    # SQLite can change tables inside a transaction only if its checks were switched off before it.
    with migration_lock(), connection.constraint_checks_disabled(), transaction.atomic():
        _clear_unused_install()
        _migrate_to(header.migrations)
        _load_rows(path, file.models_by_table(MigrationLoader(None).project_state(header.migrations).apps))
        _migrate_to(list(MigrationLoader(None).graph.nodes))
        unfinished = mark_unfinished_runs(header.taken_at)
        skip_times_before_restore()
        Link.objects.filter(state=Link.State.OPEN).update(state=Link.State.REVOKED)  # each may have been used since
        Worker.objects.all().delete()  # they were the old install's
        audit.record(None, "backup.restored", "a backup", taken=header.taken_at, unfinished_runs=unfinished)
    return RestoreResult(header, unfinished, unreadable_secrets())


def _clear_unused_install() -> None:
    """Drops every table, or refuses if the install ever had an account or a run. Otherwise it holds only samples."""
    # SQLite keeps its statistics in tables of its own.
    tables = [name for name in connection.introspection.table_names() if not name.startswith("sqlite_")]
    ours = {*connection.introspection.django_table_names(), "django_migrations"}
    is_used = any(model._meta.db_table in tables and model._base_manager.exists() for model in (User, Run))
    if is_used or not set(tables) <= ours:
        raise Refused(
            "This install is not empty, and a restore replaces nothing. "
            "Set HANDRAIL_DATA to a new folder, or DATABASE_URL to a new database."
        )
    triggers = import_module("accounts.migrations.0002_append_only")
    with connection.cursor() as cursor:
        for statement in triggers.UNGUARD[connection.vendor] if triggers.TABLE in tables else ():
            cursor.execute(statement)
        for table in tables:
            cursor.execute(connection.SchemaEditorClass.sql_delete_table % {"table": connection.ops.quote_name(table)})


def _migrate_to(targets: list[tuple[str, str]]) -> None:
    def check_after_migration(action: str, *_: object) -> None:
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()  # it alters no table whose checks are still put off

    executor = MigrationExecutor(connection, check_after_migration)
    earlier = {parent.key for key in targets for parent in executor.loader.graph.node_map[key].parents}
    executor.migrate([key for key in targets if key not in earlier])


def _load_rows(path: Path, tables: dict[str, type[Model]]) -> None:
    """Inserts a backup's rows, then resets the id sequences. Raises DamagedBackup if they do not fit their tables."""
    try:
        for heading, rows in _batch_rows_by_table(file.read_body(path)):
            _insert_rows(tables[heading["table"]], heading["columns"], rows)
        connection.check_constraints()
    except (KeyError, TypeError, ValueError, ValidationError, DataError, IntegrityError) as error:
        why = str(error).partition("\n")[0][:200]
        raise file.DamagedBackup(path, f"its rows do not fit their tables ({why})") from None
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)


def _batch_rows_by_table(lines: Iterable[tuple[Any, int]]) -> Iterator[tuple[Any, list[Any]]]:
    """Turns (parsed line, its size) pairs into (table heading, rows), splitting a table at about BATCH_BYTES."""
    heading, rows, size = None, list[Any](), 0
    for value, length in lines:
        if rows and (isinstance(value, dict) or size > BATCH_BYTES):
            yield heading, rows
            rows, size = [], 0
        if isinstance(value, dict):
            heading = value
        else:
            rows.append(value)
            size += length
    if rows:
        yield heading, rows


def _insert_rows(model: type[Model], names: list[str], rows: list[Any]) -> None:
    """Inserts rows in plain SQL, as saving a model would set its times to now. Missing columns get defaults."""
    columns, quote = file.fields_by_column(model), connection.ops.quote_name
    given, others = [columns[name] for name in names], [field for name, field in columns.items() if name not in names]
    defaults = [field.get_db_prep_save(field.get_default(), connection) for field in others]
    values = [
        [field.get_db_prep_save(field.to_python(value), connection) for field, value in zip(given, row, strict=True)]
        + defaults
        for row in rows
    ]
    listed = ", ".join(quote(str(field.column)) for field in given + others)
    placeholders = ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({listed}) VALUES ({placeholders})", values)
