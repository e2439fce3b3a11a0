"""Getting the database ready at start: migrations, the samples, and a limit on stalled transactions."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from workflows.builder.samples.catalogue import install_new_samples

_ADVISORY_LOCK_ID = 0x68616E64
MAX_STALL_SECONDS = 60
_limited_connections: WeakSet[object] = WeakSet()


def prepare_database() -> None:
    """Applies the migrations, and installs each sample that this install has not had yet."""
    with migration_lock():
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        with transaction.atomic():
            install_new_samples()
    connection.close()


@contextmanager
def migration_lock() -> Iterator[None]:
    """Waits for, then holds, a lock across processes: a file lock with SQLite, an advisory lock with PostgreSQL."""
    if connection.vendor == "sqlite":
        with (settings.HANDRAIL_DATA / "prepare.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK_ID])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK_ID])


def end_stalled_transactions() -> None:
    """Sets a timeout on PostgreSQL connections, so a frozen process loses its locks. Not for backups or commands."""
    connection_created.connect(set_idle_transaction_timeout)


def set_idle_transaction_timeout(connection: BaseDatabaseWrapper, **_: object) -> None:
    # The signal comes each time the pool lends a connection. A start-up option would be refused by PgBouncer.
    if connection.vendor == "postgresql" and connection.connection not in _limited_connections:
        connection.connection.execute(f"SET idle_in_transaction_session_timeout = '{MAX_STALL_SECONDS}s'")
        _limited_connections.add(connection.connection)
