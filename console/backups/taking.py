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
from console.backups.file import APPS, FORMAT, Header, columns_of, line_of, tables_of

ROWS_AT_ONCE = 50


def take_backup(path: Path) -> int:
    """Returns the number of rows. The file appears whole or not at all, and only its owner may read it."""
    if os.path.lexists(path):
        raise Refused(f"{path} already exists, and a backup replaces nothing. Choose a new name.")
    try:
        with tempfile.TemporaryDirectory(prefix=".handrail-backup-", dir=path.parent) as folder:
            draft = Path(folder) / "draft"
            draft.touch(0o600)
            with draft.open("wb") as file:
                with gzip.GzipFile("", "wb", 6, file) as packed, _one_moment():
                    rows = _write(packed)
                file.flush()
                os.fsync(file.fileno())
            draft.rename(path)
    except OSError as error:
        raise Refused(f"{path} cannot be written ({error.strerror}). No backup was made.") from None
    return rows


@contextmanager
def _one_moment() -> Iterator[None]:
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


def _write(packed: gzip.GzipFile) -> int:
    """The tables are read as the database's own migrations left them, so a backup never has to migrate first."""
    taken_at, loader = timezone.now(), MigrationLoader(connection)
    applied = sorted(key for key in loader.applied_migrations if key[0] in APPS)
    if not applied:
        raise Refused("There is no Handrail database here. Check HANDRAIL_DATA, or DATABASE_URL.")
    if not set(applied) <= set(loader.disk_migrations):
        raise Refused("This database belongs to a newer Handrail. Back it up with that one.")
    header = Header(handrail_backup=FORMAT, release=version("handrail"), taken_at=taken_at, migrations=applied)
    packed.write(line_of(header.model_dump(mode="json")))
    count = 0
    for table, model in tables_of(loader.project_state(applied).apps).items():
        columns = columns_of(model)
        packed.write(line_of({"table": table, "columns": list(columns)}))
        may_hold_files = any(isinstance(field, BinaryField) for field in columns.values())
        for row in model._base_manager.values_list(*columns).iterator(1 if may_hold_files else ROWS_AT_ONCE):
            packed.write(line_of(row))
            count += 1
    packed.write(line_of({"rows": count}))
    return count
