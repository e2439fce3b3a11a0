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

from monitor.policies.store import set_policy
from workflows.builder.samples.install import install_new_samples

_LOCK = 0x68616E64
LONGEST_STALL_SECONDS = 60
_told: WeakSet[object] = WeakSet()


def prepare_database() -> None:
    """Applies the migrations, and installs each sample that this install has not had yet."""
    with one_process_at_a_time():
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        with transaction.atomic():
            for workflow, policy in install_new_samples():
                set_policy(workflow, policy, by=None)
    connection.close()


@contextmanager
def one_process_at_a_time() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (settings.HANDRAIL_DATA / "prepare.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_LOCK])


def end_stalled_transactions() -> None:
    """Has PostgreSQL end the transaction of a frozen process, which would hold its locks for ever.

    For the server and the workers. A command, such as a backup, may take its time.
    """
    connection_created.connect(limit_stalls)


def limit_stalls(connection: BaseDatabaseWrapper, **_: object) -> None:
    # The signal comes each time the pool lends a connection. A start-up option would be refused by PgBouncer.
    if connection.vendor == "postgresql" and connection.connection not in _told:
        connection.connection.execute(f"SET idle_in_transaction_session_timeout = '{LONGEST_STALL_SECONDS}s'")
        _told.add(connection.connection)
