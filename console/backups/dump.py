"""Writing one moment of the database to a file, while Handrail goes on working."""

import gzip
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import BinaryField
from django.utils import timezone

from accounts.refusal import Refused
from console.backups.file import APPS, FORMAT, Header, fields_by_column, json_line, models_by_table

BATCH_ROWS = 50


def take_backup(path: Path) -> int:
    """Writes a backup and returns its row count. It appears whole or not at all, and only its owner may read it."""
    if os.path.lexists(path):
        raise Refused(f"{path} already exists, and a backup replaces nothing. Choose a new name.")
    try:
        with tempfile.TemporaryDirectory(prefix=".handrail-backup-", dir=path.parent) as folder:
            draft = Path(folder) / "draft"
            draft.touch(0o600)
            with draft.open("wb") as file:
                with gzip.GzipFile("", "wb", 6, file) as packed, _snapshot_transaction():
                    rows = _write_tables(packed)
                file.flush()
                os.fsync(file.fileno())
            draft.rename(path)
    except OSError as error:
        raise Refused(f"{path} cannot be written ({error.strerror}). No backup was made.") from None
    return rows


@contextmanager
def _snapshot_transaction() -> Iterator[None]:
    """A transaction that sees no later commit and holds up no writer."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")  # Django's own transactions begin by taking the lock for writing
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
        else:
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield


def _write_tables(packed: gzip.GzipFile) -> int:
    """Writes the header and all rows, and counts them. Tables are read as migrated so far, so no migration is run."""
    taken_at, loader = timezone.now(), MigrationLoader(connection)
    applied = sorted(key for key in loader.applied_migrations if key[0] in APPS)
    if not applied:
        raise Refused("There is no Handrail database here. Check HANDRAIL_DATA, or DATABASE_URL.")
    if not set(applied) <= set(loader.disk_migrations):
        raise Refused("This database belongs to a newer Handrail. Back it up with that one.")
    header = Header(handrail_backup=FORMAT, release=version("handrail"), taken_at=taken_at, migrations=applied)
    packed.write(json_line(header.model_dump(mode="json")))
    count = 0
    for table, model in models_by_table(loader.project_state(applied).apps).items():
        columns = fields_by_column(model)
        packed.write(json_line({"table": table, "columns": list(columns)}))
        may_hold_files = any(isinstance(field, BinaryField) for field in columns.values())
        for row in model._base_manager.values_list(*columns).iterator(1 if may_hold_files else BATCH_ROWS):
            packed.write(json_line(row))
            count += 1
    packed.write(json_line({"rows": count}))
    return count
