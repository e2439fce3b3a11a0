"""What each worker does in the background: renew its leases, and queue again the runs that nobody holds."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice

from django.db import DatabaseError, connection, transaction
from django.db.models import F
from django.utils import timezone
from psycopg.errors import LockNotAvailable

from workflows.engine import journal, lease, queue
from workflows.engine.events import RunEnded, RunRecovered, RunRestored, Woke
from workflows.lib import storage_errors
from workflows.models import ENDED, Entry, Run, Status
from workflows.runner.advance import MAX_RECOVERIES
from workflows.runner.decisions import drop_open_calls

INTERVAL_SECONDS = 2
SWEEP_BATCH_SIZE = 500
# A worker hands off a run that keeps crashing. This is for one that no worker even gets that far with.
GIVE_UP_AFTER = MAX_RECOVERIES + 3
logger = logging.getLogger(__name__)


def start_background_jobs(*jobs: Callable[[], None]) -> None:
    """Starts the heartbeat, the sweep and `jobs`, each in a thread, so that a long sweep delays no heartbeat."""
    for job in (lease.renew_all, sweep, *jobs):
        threading.Thread(target=_repeat_forever, args=(job,), name=job.__name__, daemon=True).start()


def sweep() -> None:
    """Queues, wakes or recovers each run that is due. Workers may sweep at once: only one can take each run."""
    now = timezone.now()
    due, later = Run.objects.filter(due_at__lte=now), now + queue.PRESUMED_LOST_AFTER
    stuck: set[int] = set()  # families whose lock someone else keeps
    for run_id, root_id, status in due.order_by("due_at").values_list("pk", "root_id", "status")[:SWEEP_BATCH_SIZE]:
        if (root_id or run_id) in stuck:
            continue
        try:
            with _short_lock_timeout():
                if status != Status.QUEUED:
                    _wake_recover_or_fail(run_id, now)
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
def _short_lock_timeout() -> Iterator[None]:
    """A transaction that waits a second for locks, so that a frozen worker's lock holds up no other run."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL lock_timeout = '1s'")
        yield


def _wake_recover_or_fail(run_id: int, now: datetime) -> None:
    """Wakes a due run that sleeps. If its lease has lapsed instead, queues it again, or after many tries fails it."""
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


def mark_queued_runs_due() -> None:
    """Makes every queued run due now. It is for boot, because the embedded queue dies with its process."""
    Run.objects.filter(status=Status.QUEUED).exclude(due_at=None).update(due_at=timezone.now())


def _repeat_forever(job: Callable[[], None]) -> None:
    """Runs the job again and again, with a pause between. Its errors are only logged."""
    while True:
        try:
            job()
        except Exception as error:
            logger.warning(
                "%s failed and will be tried again: %r %s", job.__name__, error, storage_errors.explain(error)
            )
        finally:
            connection.close()
        time.sleep(INTERVAL_SECONDS)


def mark_unfinished_runs(taken_at: datetime) -> int:
    """Journals in each unfinished run that it came from a backup, and returns how many there are.

    The invariant: such a run, and any that it starts, sends a write only if a person approved it after the restore,
    since its journal cannot show what it did after the backup. No worker may see the database yet: this takes no lease
    and queues nothing.
    """
    event, now = RunRestored(taken_at.isoformat()), timezone.now()
    unfinished = Run.objects.exclude(status__in=ENDED)
    heads = unfinished.values_list("pk", "last_seq").iterator()
    while batch := list(islice(heads, 1000)):
        Entry.objects.bulk_create(
            Entry(run_id=pk, seq=last + 1, at=now, type=event.type, data=event.as_json()) for pk, last in batch
        )
    return unfinished.update(last_seq=F("last_seq") + 1)
