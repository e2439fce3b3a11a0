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
from console.backups.file import Damaged, Header, Newer, columns_of, read_body, read_header, tables_of
from console.operations.database import one_process_at_a_time
from monitor.models.operations import Worker
from workflows.models import Run
from workflows.runner.restored import mark_unfinished_runs
from workflows.starts.schedules import skip_times_before_restore

BYTES_AT_ONCE = 1_000_000
Migrations = list[tuple[str, str]]


@dataclass(frozen=True)
class Restored:
    header: Header
    unfinished: int
    unreadable: list[str]


def restore_backup(path: Path) -> Restored:
    header = read_header(path)
    if not set(header.migrations) <= set(MigrationLoader(None).disk_migrations):
        raise Newer(path)
    for _ in read_body(path):
        pass  # most damage shows only at the end, and reading is far quicker than loading
    # SQLite can change tables inside a transaction only if its checks were switched off before it.
    with one_process_at_a_time(), connection.constraint_checks_disabled(), transaction.atomic():
        _clear_unused_install()
        _migrate(header.migrations)
        _load(path, tables_of(MigrationLoader(None).project_state(header.migrations).apps))
        _migrate(list(MigrationLoader(None).graph.nodes))
        unfinished = mark_unfinished_runs(header.taken_at)
        skip_times_before_restore()
        Link.objects.filter(state=Link.State.OPEN).update(state=Link.State.REVOKED)  # each may have been used since
        Worker.objects.all().delete()  # they were the old install's
        audit.record(None, "backup.restored", "a backup", taken=header.taken_at, unfinished_runs=unfinished)
    return Restored(header, unfinished, unreadable_secrets())


def _clear_unused_install() -> None:
    """One that was started, but never had an account or a run, holds only the samples."""
    tables = connection.introspection.table_names()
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


def _migrate(wanted: Migrations) -> None:
    def after_each(action: str, *_: object) -> None:
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()  # it alters no table whose checks are still put off

    executor = MigrationExecutor(connection, after_each)
    earlier = {one.key for key in wanted for one in executor.loader.graph.node_map[key].parents}
    executor.migrate([key for key in wanted if key not in earlier])


def _load(path: Path, tables: dict[str, type[Model]]) -> None:
    try:
        for heading, rows in _batches(read_body(path)):
            _insert(tables[heading["table"]], heading["columns"], rows)
        connection.check_constraints()
    except (KeyError, TypeError, ValueError, ValidationError, DataError, IntegrityError) as error:
        why = str(error).partition("\n")[0][:200]
        raise Damaged(path, f"its rows do not fit their tables ({why})") from None
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)


def _batches(lines: Iterable[tuple[Any, int]]) -> Iterator[tuple[Any, list[Any]]]:
    heading, rows, size = None, list[Any](), 0
    for value, length in lines:
        if rows and (isinstance(value, dict) or size > BYTES_AT_ONCE):
            yield heading, rows
            rows, size = [], 0
        if isinstance(value, dict):
            heading = value
        else:
            rows.append(value)
            size += length
    if rows:
        yield heading, rows


def _insert(model: type[Model], names: list[str], rows: list[Any]) -> None:
    """In plain SQL, because saving a model would set its times to now. A column that is not given gets its default."""
    columns, quote = columns_of(model), connection.ops.quote_name
    given, others = [columns[name] for name in names], [one for name, one in columns.items() if name not in names]
    defaults = [field.get_db_prep_save(field.get_default(), connection) for field in others]
    values = [
        [field.get_db_prep_save(field.to_python(one), connection) for field, one in zip(given, row, strict=True)]
        + defaults
        for row in rows
    ]
    listed, blanks = ", ".join(quote(str(one.column)) for one in given + others), ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({listed}) VALUES ({blanks})", values)
