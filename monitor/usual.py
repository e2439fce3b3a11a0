"""What is usual for each workflow: learned beside its runs, and stored for all workers."""

import json
import threading
from dataclasses import asdict
from datetime import timedelta

from celery import shared_task
from django.db import transaction
from django.utils import timezone

from monitor.models import StoredUsual
from monitor.rules.usual import MIN_RUNS_FOR_USUAL, UNKNOWN_USUAL, Usual, compute_usual
from workflows.engine import journal
from workflows.engine.events import CallFinished, CallPlanned, ModelReplied
from workflows.models import Run, Status, plain_sql

MAX_RUNS_READ = 50
MAX_LINES_PER_RUN = 400
FRESH_FOR = timedelta(minutes=5)
STALE_AT_GROWTH = 1.25
_learning_lock = threading.Lock()


def usual_of(workflow_id: int) -> Usual:
    """The stored figures of what is usual in the workflow's runs, or UNKNOWN."""
    found = plain_sql.fetch_rows("SELECT content FROM monitor_storedusual WHERE workflow_id = %s", workflow_id)
    return Usual(**json.loads(found[0][0])) if found else UNKNOWN_USUAL


def learn_and_store(workflow_id: int) -> None:
    """Work out what is usual from the workflow's latest successful runs, if there are enough, and store it."""
    if len(latest := _latest_successful_run_ids(workflow_id)) >= MIN_RUNS_FOR_USUAL:
        journals = (
            journal.read(pk, until=MAX_LINES_PER_RUN, only=(ModelReplied, CallPlanned, CallFinished)) for pk in latest
        )
        content = asdict(compute_usual((line.event for line in lines) for lines in journals))
        StoredUsual.objects.update_or_create(
            workflow_id=workflow_id, defaults={"content": content, "runs": len(latest)}
        )


def learn_after_commit(run: Run, **_: object) -> None:
    """When a real run succeeds, queue the learning of what is usual, unless that is still fresh."""
    if run.status == Status.SUCCEEDED and not run.is_test:
        transaction.on_commit(lambda: _is_fresh(run.workflow_id) or learn_usual.delay(run.workflow_id), robust=True)


@shared_task(name="handrail.learn_usual")
def learn_usual(workflow_id: int) -> None:
    with _learning_lock:
        if not _is_fresh(workflow_id):  # many runs may have ended while this was in the queue
            learn_and_store(workflow_id)


def _latest_successful_run_ids(workflow_id: int) -> list[int]:
    finished = Run.objects.filter(workflow=workflow_id, is_test=False, status=Status.SUCCEEDED).order_by("-pk")
    return list(finished.values_list("pk", flat=True)[:MAX_RUNS_READ])


def _is_fresh(workflow_id: int) -> bool:
    """Whether too few runs have finished, or too little time has passed, to learn what is usual again."""
    recent = StoredUsual.objects.filter(pk=workflow_id, learned_at__gt=timezone.now() - FRESH_FOR)
    enough = sum(recent.values_list("runs", flat=True)) * STALE_AT_GROWTH
    return enough > MAX_RUNS_READ or len(_latest_successful_run_ids(workflow_id)) < max(enough, MIN_RUNS_FOR_USUAL)
