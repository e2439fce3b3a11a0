"""What each worker does in the background: renew its leases, and queue again the runs that nobody holds."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from itertools import islice

from django.db import DatabaseError, connection, transaction
from django.db.models import F
from django.utils import timezone
from psycopg.errors import LockNotAvailable

from workflows.engine import journal, lease, pacing
from workflows.engine.events import RunEnded, RunRecovered, RunRestored, Woke
from workflows.engine.heartbeat import Heartbeat
from workflows.lib import storage_errors
from workflows.models import ENDED, Entry, Run, Status, WaitsFor
from workflows.runner import dispatcher
from workflows.runner.advance import MAX_RECOVERIES
from workflows.runner.decisions import drop_open_calls
from workflows.runner.questions import end_unanswered

INTERVAL_SECONDS = 2
SWEEP_BATCH_SIZE = 500
RETRY_AFTER = timedelta(seconds=10)
# A worker hands off a run that keeps crashing. This is for one that no worker even gets that far with.
GIVE_UP_AFTER = MAX_RECOVERIES + 3
logger = logging.getLogger(__name__)


def start_background_jobs(*jobs: Callable[[], None]) -> None:
    """Starts the heartbeat, the poll of the queue, the sweep and `jobs`, each in a thread: none delays another."""
    heartbeat = Heartbeat()
    threading.Thread(target=heartbeat.run_forever, name="heartbeat", daemon=True).start()
    _start_repeating("dispatch", dispatcher.of_this_worker().dispatch, dispatcher.POLL_SECONDS)
    _start_repeating("sweep", partial(sweep, heartbeat), INTERVAL_SECONDS)
    for job in jobs:
        _start_repeating(job.__name__, job, INTERVAL_SECONDS)


def sweep(heartbeat: Heartbeat | None = None) -> None:
    """Wakes or recovers each run that is due. Workers may sweep at once: only one can take each run.

    A lapsed lease counts only while this process's `heartbeat` is steady, and never if the run is at work here.
    """
    pacing.call_parked_runs()
    now = timezone.now()  # before the rest, so that a pause of this process from here on makes no lease seem lapsed
    due = Run.objects.filter(due_at__lte=now).exclude(status=Status.QUEUED)
    if heartbeat and not heartbeat.is_steady():
        due = due.exclude(status=Status.RUNNING)
    stuck: set[int] = set()  # families whose lock someone else keeps
    for run_id, root_id, token in due.order_by("due_at").values_list("pk", "root_id", "lease")[:SWEEP_BATCH_SIZE]:
        if (root_id or run_id) in stuck or lease.is_held_here(token):
            continue
        try:
            with _short_lock_timeout():
                _wake_recover_or_fail(run_id, token, now)
        except DatabaseError as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                if heartbeat:
                    heartbeat.note_gap()  # what stops this write, such as a full disk, stops renewals too
                raise
            stuck.add(root_id or run_id)
        except Exception:
            logger.exception("Run %s could not be recovered; the others go first", run_id, extra={"run": run_id})
            due.filter(pk=run_id).update(due_at=now + RETRY_AFTER)


@contextmanager
def _short_lock_timeout() -> Iterator[None]:
    """A transaction that waits a second for locks, so that a frozen worker's lock holds up no other run."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL lock_timeout = '1s'")
        yield


def _wake_recover_or_fail(run_id: int, token: str, now: datetime) -> None:
    """Wakes a due run that sleeps. If its lease has lapsed instead, queues it again, or after many tries fails it."""
    with journal.locked(run_id) as lapsed:
        run = lapsed.run
        if run.status == Status.QUEUED or run.lease != token or not run.due_at or run.due_at > now:
            return
        if lapsed.state.question:
            end_unanswered(lapsed)
            return
        if run.waits_for == WaitsFor.LIMIT:
            pass  # it parked without a word in its journal, so the commit alone queues it
        elif lapsed.state.asleep:
            lapsed.add(Woke())
        elif lapsed.state.recoveries < GIVE_UP_AFTER:
            lapsed.add(RunRecovered())
        else:
            drop_open_calls(lapsed, "The run failed.")
            lapsed.add(RunEnded("failed", reason="No worker could open this run. The server's log says why."))
        lapsed.commit()


def _start_repeating(name: str, job: Callable[[], None], pause_seconds: float) -> None:
    """Runs the job again and again in a thread, with a pause between. Its errors are only logged."""

    def repeat_forever() -> None:
        while True:
            try:
                job()
            except Exception as error:
                logger.warning("%s failed and will be tried again: %r %s", name, error, storage_errors.explain(error))
            finally:
                connection.close()
            time.sleep(pause_seconds)

    threading.Thread(target=repeat_forever, name=name, daemon=True).start()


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
