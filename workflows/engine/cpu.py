"""Only a few of a process's runs compute at a time. The others wait for an outside call, or in order for a permit.

Python runs one thread at a time anyway. With hundreds awake, every request, heartbeat and chat would wait behind
all of them, for the interpreter, for a pooled connection and for SQLite's write lock.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from workflows.lib.fair_semaphore import FairSemaphore, give_way_seconds
from workflows.models import RunPriority, plain_sql

# More than one, because a run that computes also waits for the database.
PERMITS = {"sqlite": 2, "postgresql": 4}[connection.vendor]
MAX_HOLD_SECONDS = 0.5  # a run that reads a long document, or waits for a lock, then stops counting
_GIVE_WAY_SECONDS = {RunPriority.AWAITED: 0.0, RunPriority.SOON: 0.25, RunPriority.BACKGROUND: 1.0}
_for_awaited, _for_others = FairSemaphore(PERMITS, MAX_HOLD_SECONDS), FairSemaphore(PERMITS, MAX_HOLD_SECONDS)


class _ThisThread(threading.local):
    permits: FairSemaphore | None = None


_thread = _ThisThread()


@contextmanager
def shared(priority: RunPriority) -> Iterator[None]:
    """Meanwhile, this thread shares the processor as a run of this priority. It begins with a permit."""
    _thread.permits = _for_awaited if priority == RunPriority.AWAITED else _for_others
    token = give_way_seconds.set(_GIVE_WAY_SECONDS[priority])
    try:
        acquire()
        yield
    finally:
        release()
        give_way_seconds.reset(token)
        _thread.permits = None


def acquire() -> None:
    """Waits for a permit to compute, unless this thread has one. It waits with no pooled connection.

    Otherwise threads whose permits had lapsed would keep the whole pool from those that have one, whose permits
    would lapse in turn, and the worker would crawl for as long as it had work.
    """
    if _thread.permits and not _thread.permits.is_held_by(threading.get_ident()):
        plain_sql.give_back_connection()
        _thread.permits.acquire(threading.get_ident())


def release() -> None:
    if _thread.permits:
        _thread.permits.release(threading.get_ident())
