"""The right to advance a run. It is taken by a conditional UPDATE and checked on every write to the journal."""

import uuid
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from workflows.models import Run, Status

DURATION = timedelta(seconds=10)
_held: dict[str, "Lease"] = {}

# Futures, so that a thread can wait for an outside call or for these, whichever comes first.
stopping: Future[None] = Future()


class LeaseLost(Exception):
    """The run was cancelled or went to another worker. This worker may write nothing more."""


@dataclass(frozen=True)
class Lease:
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    lost: Future[None] = field(default_factory=Future)


@contextmanager
def claim(run_id: int) -> Iterator[Lease | None]:
    """Holds the lease of a queued run. Yields None if it is not to be had, or the worker is stopping."""
    lease = Lease()
    queued = Run.objects.filter(pk=run_id, status=Status.QUEUED).exclude(due_at=None)
    if stopping.done() or not queued.update(status=Status.RUNNING, lease=lease.token, due_at=timezone.now() + DURATION):
        yield None
        return
    _held[lease.token] = lease
    try:
        yield lease
    finally:
        del _held[lease.token]


def renew_all() -> None:
    """Extends every lease that this process holds, and wakes each thread whose run is no longer its own."""
    if held := _held.copy():
        # Naming the status lets the index find the few running runs among the many finished ones.
        ours = Run.objects.filter(status=Status.RUNNING, lease__in=held)
        with transaction.atomic():
            # Waiting for a locked row could deadlock with the cancelling of a family of runs.
            free = list(ours.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
            Run.objects.filter(pk__in=free).update(due_at=timezone.now() + DURATION)
        if len(free) < len(held):
            for token in held.keys() - set(ours.values_list("lease", flat=True)):
                _signal(held[token].lost)


def ask_runs_to_stop() -> None:
    _signal(stopping)


def any_held() -> bool:
    return bool(_held)


def _signal(flag: Future[None]) -> None:
    """Sets the flag, unless it is set already."""
    with suppress(InvalidStateError):
        flag.set_result(None)
