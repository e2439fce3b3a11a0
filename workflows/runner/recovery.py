"""What each worker does in the background: renew its leases, and queue again the runs that nobody holds."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from django.db import DatabaseError, connection, transaction
from django.utils import timezone
from psycopg.errors import LockNotAvailable

from workflows.engine import journal, lease, queue
from workflows.engine.events import RunEnded, RunRecovered, Woke
from workflows.lib import storage_errors
from workflows.models import Run, Status
from workflows.runner.advance import MOST_RECOVERIES
from workflows.runner.decisions import drop_open_calls

EVERY = 2
BATCH = 500
# A worker hands off a run that keeps crashing. This is for one that no worker even gets that far with.
GIVE_UP_AFTER = MOST_RECOVERIES + 3
logger = logging.getLogger(__name__)


def start_keeping(*also: Callable[[], None]) -> None:
    """A thread for each job, so that a long sweep never delays a heartbeat."""
    for job in (lease.renew_all, sweep, *also):
        threading.Thread(target=_repeat, args=(job,), name=job.__name__, daemon=True).start()


def sweep() -> None:
    """Any number of workers may sweep at once: each run is taken under a condition that only one can meet."""
    now = timezone.now()
    due, later = Run.objects.filter(due_at__lte=now), now + queue.PRESUMED_LOST_AFTER
    stuck: set[int] = set()  # families whose lock someone else keeps
    for run_id, root_id, status in due.order_by("due_at").values_list("pk", "root_id", "status")[:BATCH]:
        if (root_id or run_id) in stuck:
            continue
        try:
            with _impatiently():
                if status != Status.QUEUED:
                    _recover_or_wake(run_id, now)
                elif due.filter(pk=run_id, status=status).update(due_at=later):
                    queue.after_commit(run_id)
        except DatabaseError as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                raise
            stuck.add(root_id or run_id)
        except Exception:
            logger.exception("Run %s could not be recovered; the others go first", run_id, extra={"run": run_id})
            due.filter(pk=run_id).update(due_at=later)


@contextmanager
def _impatiently() -> Iterator[None]:
    """A worker that froze with a run locked must not hold up the timers and the recovery of every other run."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL lock_timeout = '1s'")
        yield


def _recover_or_wake(run_id: int, now: datetime) -> None:
    with journal.locked(run_id) as lapsed:
        if lapsed.run.status == Status.QUEUED or not lapsed.run.due_at or lapsed.run.due_at > now:
            return
        if lapsed.state.asleep:
            lapsed.add(Woke())
        elif lapsed.state.recoveries < GIVE_UP_AFTER:
            lapsed.add(RunRecovered())
        else:
            drop_open_calls(lapsed, "The run failed.")
            lapsed.add(RunEnded("failed", reason="No worker could open this run. The server's log says why."))
        lapsed.commit()


def forget_queue() -> None:
    """The embedded queue dies with its process, so at boot every queued run is due."""
    Run.objects.filter(status=Status.QUEUED).exclude(due_at=None).update(due_at=timezone.now())


def _repeat(job: Callable[[], None]) -> None:
    while True:
        try:
            job()
        except Exception as error:
            logger.warning(
                "%s failed and will be tried again: %r %s", job.__name__, error, storage_errors.explain(error)
            )
        finally:
            connection.close()
        time.sleep(EVERY)
