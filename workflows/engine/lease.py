"""The right to advance a run. It is taken by a conditional UPDATE and checked on every write to the journal."""

import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from workflows.models import Run, Status, plain_sql

DURATION = timedelta(seconds=10)
_CLAIM = """
    UPDATE workflows_run SET status = 'running', lease = %s, due_at = %s
    WHERE id = %s AND status = 'queued' AND due_at IS NOT NULL
"""
# One statement, so that a process which freezes here keeps no lock. Naming the status lets the index find the few
# running runs among the many finished ones.
_RENEW = """
    UPDATE workflows_run SET due_at = %s
    WHERE id IN (SELECT id FROM workflows_run WHERE status = 'running' AND lease IN ({tokens}) {locking})
"""
_held: dict[str, "Lease"] = {}

# Futures, so that a thread can wait for an outside call or for these, whichever comes first.
stopping: Future[None] = Future()


class LeaseLost(Exception):
    """The run was cancelled or went to another worker. This worker may write nothing more."""


@dataclass(frozen=True)
class Lease:
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    lost: Future[None] = field(default_factory=Future)
    skipped: threading.Event = field(default_factory=threading.Event)  # by the heartbeat, since its row was locked


@contextmanager
def claim(run_id: int) -> Iterator[Lease | None]:
    """Holds the lease of a queued run. Yields None if it is not to be had, or the worker is stopping."""
    lease = Lease()
    connection.ensure_connection()  # first, or the wait for one would come out of the lease's time
    if stopping.done() or not plain_sql.change_rows(_CLAIM, lease.token, timezone.now() + DURATION, run_id):
        yield None
        return
    _held[lease.token] = lease
    try:
        yield lease
    finally:
        del _held[lease.token]


def renew_all() -> None:
    """Extends every lease that this process holds, and wakes each thread whose run is no longer its own.

    It never waits for a run's row, which would hold up the rest and could deadlock with the cancelling of a family.
    Whoever has the row locked renews that lease instead: see `renew_if_skipped`.
    """
    if not (held := _held.copy()):
        return
    locking = "FOR NO KEY UPDATE SKIP LOCKED" if connection.vendor == "postgresql" else ""
    statement = _RENEW.format(tokens=", ".join(["%s"] * len(held)), locking=locking)
    connection.ensure_connection()
    until = timezone.now() + DURATION
    if plain_sql.change_rows(statement, until, *held) == len(held):
        return
    ours = dict(Run.objects.filter(status=Status.RUNNING, lease__in=held).values_list("lease", "due_at"))
    for token in held:
        if token not in ours:
            _signal(held[token].lost)
        elif ours[token] != until:
            held[token].skipped.set()


def was_skipped(token: str) -> bool:
    """Whether the heartbeat found the row of this lease's run locked, and no commit has renewed it since."""
    return bool((lease := _held.get(token)) and lease.skipped.is_set())


def renew_if_skipped(run: Run) -> None:
    """Renews a lease that the heartbeat could not. Call it last in a transaction that has locked the run's row."""
    if (lease := _held.get(run.lease)) and lease.skipped.is_set():
        lease.skipped.clear()
        Run.objects.filter(pk=run.pk).update(due_at=timezone.now() + DURATION)


def is_held_here(token: str) -> bool:
    return token in _held


def ask_runs_to_stop() -> None:
    _signal(stopping)


def any_held() -> bool:
    return bool(_held)


def _signal(flag: Future[None]) -> None:
    """Sets the flag, unless it is set already."""
    with suppress(InvalidStateError):
        flag.set_result(None)
