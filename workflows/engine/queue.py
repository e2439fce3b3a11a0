"""Celery carries only "advance run N". A lost message is sent again by the sweep; a doubled one finds no lease."""

import logging
from datetime import timedelta

from celery import current_app
from django.db import transaction

ADVANCE = "handrail.advance"
PRESUMED_LOST_AFTER = timedelta(seconds=10)
logger = logging.getLogger(__name__)


def after_commit(run_id: int) -> None:
    """Queues the run for a worker, once the transaction commits."""
    transaction.on_commit(lambda: _send_advance_task(run_id))


def _send_advance_task(run_id: int) -> None:
    """Sends Celery the task that advances the run. A failure is only logged, and left to the sweep."""
    try:
        current_app.send_task(ADVANCE, (run_id,), retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("Run %s could not be queued; the sweep will try again: %s", run_id, error, extra={"run": run_id})
