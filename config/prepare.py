"""Brings the database up to date, and gives a new install its samples."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import call_command
from django.db import connection, transaction

from config import environment
from monitor.policies import set_policy
from workflows.builder.samples.install import install_new_samples

_LOCK = 0x68616E64


def prepare_database() -> None:
    with one_process_at_a_time():
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        with transaction.atomic():
            for workflow, policy in install_new_samples():
                set_policy(workflow, policy, by=None)
    connection.close()


@contextmanager
def one_process_at_a_time() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (environment.data_folder() / "prepare.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_LOCK])
