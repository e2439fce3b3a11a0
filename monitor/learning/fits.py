"""Fitting a workflow's score in the background. Only the latest attempt may write."""

import logging
import threading
import time
from concurrent.futures import Future, wait
from datetime import timedelta

from celery import current_app, shared_task
from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from monitor.learning.past import Key, labels_by_key, steps_by_key
from monitor.learning.settings import put_in_force, stored_score
from monitor.learning.unaided import is_stopped_by_others, unaided
from monitor.models.history import Fit
from monitor.policies.store import policy_for
from monitor.risk.examples import Example, example_of, missing_labels, shortfall
from monitor.risk.score import Score
from monitor.usual import usual_of
from workflows.engine.lease import stopping
from workflows.models import Workflow

FIT = "handrail.fit_score"
MOST_OF_EACH = 2500
PRESUMED_LOST_AFTER = timedelta(seconds=30)
BEAT_SECONDS = 1.0
INTERRUPTED = "The fit was interrupted, perhaps by a restart, or no worker was free for it. Try again."
# Threads share one interpreter, so each further fit would slow every run and page of this process.
_one_at_a_time = threading.Lock()
logger = logging.getLogger(__name__)


@transaction.atomic
def ask_for_fit(workflow: Workflow, *, by: User) -> None:
    """While one is under way, asking again does nothing."""
    labels = list(labels_by_key(workflow).values())
    if missing := missing_labels(sum(labels), len(labels) - sum(labels)):
        raise Refused(f"There are too few labelled runs to fit a score. Add {missing}.")
    Fit.objects.get_or_create(workflow=workflow)
    now, this = timezone.now(), Fit.objects.filter(workflow=workflow)
    idle = this.filter(Q(alive_at=None) | Q(alive_at__lt=now - PRESUMED_LOST_AFTER))
    if idle.update(attempt=F("attempt") + 1, asked_by=by, alive_at=now, percent_read=None, failure=""):
        arguments = workflow.pk, this.values_list("attempt", flat=True).get()
        audit.record(by, "score.requested", workflow)
        transaction.on_commit(
            lambda: current_app.send_task(FIT, arguments, retry=False, ignore_result=True), robust=True
        )


def is_lost(fit: Fit) -> bool:
    return fit.alive_at is not None and fit.alive_at < timezone.now() - PRESUMED_LOST_AFTER


def work_on(workflow_id: int, attempt: int) -> None:
    ours = Fit.objects.filter(workflow=workflow_id, attempt=attempt, alive_at__isnull=False)
    if not ours.filter(percent_read=None).update(percent_read=0, alive_at=timezone.now()):
        return
    try:
        while not _one_at_a_time.acquire(timeout=BEAT_SECONDS):
            _beat(ours, 0)
        try:
            _fit(Workflow.objects.only("name").get(pk=workflow_id), ours)
        finally:
            _one_at_a_time.release()
    except Refused as refusal:
        ours.update(alive_at=None, failure=str(refusal))
    except Exception:
        logger.exception("The score of workflow %s could not be fitted", workflow_id)
        ours.update(
            alive_at=None, failure="The fit went wrong. Try again. If it fails again, the server's log says why."
        )


def _fit(workflow: Workflow, ours: QuerySet[Fit]) -> None:
    labels = labels_by_key(workflow)
    examples = _examples(workflow, labels, ours)
    if problem := shortfall(examples):
        raise Refused(problem)
    # In a daemon thread, so that this one can show that it is alive, and a shutdown need not wait for the result.
    fitted: Future[Score] = Future()
    threading.Thread(target=_calculate, args=(examples, fitted), name="fit", daemon=True).start()
    while not wait([fitted], BEAT_SECONDS).done:
        _beat(ours, 100)
    score = fitted.result()
    with transaction.atomic():
        if fit := ours.select_for_update().first():
            put_in_force(workflow, score, by=fit.asked_by)
            ours.update(alive_at=None, score=stored_score(workflow), labelled=list(labels))


def _examples(workflow: Workflow, labels: dict[Key, bool], ours: QuerySet[Fit]) -> list[Example]:
    """The latest of each kind, so that thousands of good runs cannot crowd out the few that failed."""
    keys = [key for kind in (True, False) for key in [key for key in labels if labels[key] == kind][:MOST_OF_EACH]]
    policy, usual = policy_for(workflow.pk), usual_of(workflow.pk)
    examples, beaten_at = [], time.monotonic()
    for done, key in enumerate(keys):
        whole, task = steps_by_key(workflow, key)
        if steps := unaided(whole):
            is_stopped = labels[key] and is_stopped_by_others(steps, policy, usual)
            bare = (step for _, step in steps)
            examples.append(example_of(bare, failed=not labels[key], task=task, is_already_stopped=is_stopped))
        if time.monotonic() - beaten_at > BEAT_SECONDS:
            _beat(ours, 100 * done // len(keys))
            beaten_at = time.monotonic()
    return examples


def _calculate(examples: list[Example], fitted: Future[Score]) -> None:
    try:
        from monitor.risk.fitting import fit

        fitted.set_result(fit(examples))
    except Exception as error:
        fitted.set_exception(error)


def _beat(ours: QuerySet[Fit], percent_read: int) -> None:
    if stopping.done() or not ours.update(alive_at=timezone.now(), percent_read=percent_read):
        raise Refused(INTERRUPTED)
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()  # back to the pool that runs share


@shared_task(name=FIT)
def fit_score(workflow_id: int, attempt: int) -> None:
    try:
        work_on(workflow_id, attempt)
    finally:
        connection.close()
