"""The Celery worker: a process of its own in production, a thread of the server when embedded."""

import gc
import logging
import os
import socket
import threading
import time
from contextlib import suppress

from celery import signals
from django.conf import settings
from django.core.management import CommandError
from django.db import DatabaseError, OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from accounts.rates import delete_expired_rate_counts
from config.celery import app
from console.dashboard.counting import count_ended_requests
from console.operations.database import end_stalled_transactions
from console.operations.logs import log_warnings_and_thread_errors
from console.privacy.retention import apply_retention
from handoffs.due_times.clock import chase_overdue_cases
from handoffs.notices.sending import prune_notices, send_emails, send_webhooks
from monitor.operations.counts import fold_counts
from monitor.operations.workers import report_alive, report_stopped
from workflows.engine import lease
from workflows.engine.active import WRITE_GRACE_SECONDS
from workflows.engine.turns import queue_due_turns
from workflows.resources.tables.imports import sweep_imports
from workflows.resources.uploads import forget_loose_uploads
from workflows.runner import recovery
from workflows.starts.email_codes import delete_old_codes
from workflows.starts.schedules import start_due_runs

# Every worker does all of these. Each has a thread of its own, so a mail server that hangs delays no due time.
_BACKGROUND_JOBS = (
    start_due_runs,
    queue_due_turns,
    delete_expired_rate_counts,
    delete_old_codes,
    sweep_imports,
    forget_loose_uploads,
    chase_overdue_cases,
    send_emails,
    send_webhooks,
    prune_notices,
    apply_retention,
    count_ended_requests,
    report_alive,
    fold_counts,
)
logger = logging.getLogger(__name__)
NEW_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def run_worker() -> None:
    """Waits for migrations, then runs the background jobs and Celery until stopped. Raises if it stops unasked."""
    log_warnings_and_thread_errors()
    _wait_for_migrations()
    end_stalled_transactions()
    signals.worker_shutting_down.connect(_stop_runs_on_shutdown)
    recovery.start_background_jobs(*_BACKGROUND_JOBS)
    tune_garbage_collector()
    print("Handrail worker started.", flush=True)
    name = f"--hostname=handrail-{os.getpid()}@{socket.gethostname()}"
    flags = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    concurrency = f"--concurrency={settings.HANDRAIL_CONCURRENCY}"
    try:
        app.worker_main(["--quiet", "worker", "--pool=threads", concurrency, name, *flags])
        was_asked = lease.stopping.done()
    finally:
        drain()
        _report_stop_and_disconnect()
    if not was_asked:  # Celery would end with status 0, which a supervisor takes for a stop that was meant
        raise CommandError("The worker stopped unasked. The log above says why. Start it again; no run is lost.")


def ping_local_worker() -> bool:
    try:
        return bool(app.control.ping(timeout=5, limit=1, pattern=f"*@{socket.gethostname()}", matcher="glob"))
    except Exception as error:
        logger.warning("Redis could not be reached: %s", error)
        return False


def start_embedded_worker() -> None:
    """Starts the background jobs, and Celery in a thread of this process."""
    app.conf.worker_enable_remote_control = False
    controller = app.WorkController(
        pool_cls="threads",
        concurrency=settings.HANDRAIL_CONCURRENCY,
        # Once its prefetch is full, the in-memory transport looks at its queue only every few seconds.
        prefetch_multiplier=0,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    recovery.start_background_jobs(*_BACKGROUND_JOBS)
    threading.Thread(target=controller.start, name="celery", daemon=True).start()


def drain() -> None:
    """Asks runs to requeue at their next step, and waits long enough for a write. If embedded, reports the stop."""
    lease.ask_runs_to_stop()
    deadline = time.monotonic() + WRITE_GRACE_SECONDS + 5
    while lease.any_held() and time.monotonic() < deadline:
        time.sleep(0.05)
    if settings.HANDRAIL_EMBEDDED:
        _report_stop_and_disconnect()


def _stop_runs_on_shutdown(**_: object) -> None:
    lease.ask_runs_to_stop()


def _report_stop_and_disconnect() -> None:
    with suppress(DatabaseError):  # it is then missed a little later
        report_stopped()
    connection.close()


def _wait_for_migrations() -> None:
    while True:
        try:
            executor = MigrationExecutor(connection)
            if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
                return
            logger.warning("Waiting for `handrail serve` to migrate the database.")
        except OperationalError as error:
            logger.warning("Waiting for the database: %s", error)
        finally:
            connection.close()
        time.sleep(2)


def tune_garbage_collector() -> None:
    """Freezes all objects and collects less often, or threads wait while code is rescanned. Call it after loading."""
    gc.freeze()
    gc.set_threshold(NEW_OBJECTS_BETWEEN_COLLECTIONS)
