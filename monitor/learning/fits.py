"""Fitting a workflow's score in the background, and putting it in force. Only the latest attempt may write."""

import logging
import threading
import time
from concurrent.futures import Future, wait
from datetime import timedelta
from typing import cast

from celery import current_app, shared_task
from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from monitor.learning.past import RunKey, is_stopped_by_others, labels_by_key, steps_by_key, unaided_steps
from monitor.models import Fit, StoredPolicy, StoredScore
from monitor.policies.store import lock_policy, own_policy, policy_for, set_policy
from monitor.risk.examples import TrainingExample, build_example, explain_too_few_examples, missing_labels
from monitor.risk.score import Score
from monitor.triggers.risk import RiskSettings
from monitor.usual import usual_of
from workflows.engine.lease import stopping
from workflows.lib.values import Json
from workflows.models import Workflow

FIT_TASK = "handrail.fit_score"
MAX_PER_LABEL = 2500
PRESUMED_LOST_AFTER = timedelta(seconds=30)
HEARTBEAT_SECONDS = 1.0
INTERRUPTED = "The fit was interrupted, perhaps by a restart, or no worker was free for it. Try again."
# Threads share one interpreter, so each further fit would slow every run and page of this process.
_fit_lock = threading.Lock()
logger = logging.getLogger(__name__)


@transaction.atomic
def request_fit(workflow: Workflow, *, by: User) -> None:
    """Queue and audit a fit of the risk score, unless one is under way. Raises Refused with too few labels."""
    labels = list(labels_by_key(workflow).values())
    if missing := missing_labels(sum(labels), len(labels) - sum(labels)):
        raise Refused(f"There are too few labelled runs to fit a score. Add {missing}.")
    Fit.objects.get_or_create(workflow=workflow)
    now, row = timezone.now(), Fit.objects.filter(workflow=workflow)
    idle = row.filter(Q(alive_at=None) | Q(alive_at__lt=now - PRESUMED_LOST_AFTER))
    if idle.update(attempt=F("attempt") + 1, asked_by=by, alive_at=now, percent_read=None, failure=""):
        arguments = workflow.pk, row.values_list("attempt", flat=True).get()
        audit.record(by, "score.requested", workflow)
        transaction.on_commit(
            lambda: current_app.send_task(FIT_TASK, arguments, retry=False, ignore_result=True), robust=True
        )


def is_heartbeat_stale(fit: Fit) -> bool:
    return fit.alive_at is not None and fit.alive_at < timezone.now() - PRESUMED_LOST_AFTER


def run_fit_attempt(workflow_id: int, attempt: int) -> None:
    """Claim this attempt, fit the score and put it in force, or store why that failed. A taken attempt is skipped."""
    attempt_row = Fit.objects.filter(workflow=workflow_id, attempt=attempt, alive_at__isnull=False)
    if not attempt_row.filter(percent_read=None).update(percent_read=0, alive_at=timezone.now()):
        return
    try:
        while not _fit_lock.acquire(timeout=HEARTBEAT_SECONDS):
            _heartbeat(attempt_row, 0)
        try:
            _fit_and_activate(Workflow.objects.only("name").get(pk=workflow_id), attempt_row)
        finally:
            _fit_lock.release()
    except Refused as refusal:
        attempt_row.update(alive_at=None, failure=str(refusal))
    except Exception:
        logger.exception("The score of workflow %s could not be fitted", workflow_id)
        attempt_row.update(
            alive_at=None, failure="The fit went wrong. Try again. If it fails again, the server's log says why."
        )


def _fit_and_activate(workflow: Workflow, attempt_row: QuerySet[Fit]) -> None:
    """Fit a score and put it in force, unless the attempt was replaced. Raises Refused with too few examples."""
    labels = labels_by_key(workflow)
    examples = _build_examples(workflow, labels, attempt_row)
    if problem := explain_too_few_examples(examples):
        raise Refused(problem)
    # In a daemon thread, so that this one can show that it is alive, and a shutdown need not wait for the result.
    fitted: Future[Score] = Future()
    threading.Thread(target=_fit_into_future, args=(examples, fitted), name="fit", daemon=True).start()
    while not wait([fitted], HEARTBEAT_SECONDS).done:
        _heartbeat(attempt_row, 100)
    score = fitted.result()
    with transaction.atomic():
        if fit := attempt_row.select_for_update().first():
            activate_score(workflow, score, by=fit.asked_by)
            attempt_row.update(alive_at=None, score=stored_score(workflow), labelled=list(labels))


def _build_examples(
    workflow: Workflow, labels: dict[RunKey, bool], attempt_row: QuerySet[Fit]
) -> list[TrainingExample]:
    """Examples from the latest good and failed runs, capped apart so neither crowds out the other. Heartbeats too."""
    keys = [key for kind in (True, False) for key in [key for key in labels if labels[key] == kind][:MAX_PER_LABEL]]
    policy, usual = policy_for(workflow.pk), usual_of(workflow.pk)
    examples, heartbeat_at = [], time.monotonic()
    for done, key in enumerate(keys):
        whole, task = steps_by_key(workflow, key)
        if steps := unaided_steps(whole):
            is_stopped = labels[key] and is_stopped_by_others(steps, policy, usual)
            bare = (step for _, step in steps)
            examples.append(build_example(bare, failed=not labels[key], task=task, is_already_stopped=is_stopped))
        if time.monotonic() - heartbeat_at > HEARTBEAT_SECONDS:
            _heartbeat(attempt_row, 100 * done // len(keys))
            heartbeat_at = time.monotonic()
    return examples


def _fit_into_future(examples: list[TrainingExample], fitted: Future[Score]) -> None:
    try:
        from monitor.risk.fitting import fit

        fitted.set_result(fit(examples))
    except Exception as error:
        fitted.set_exception(error)


def _heartbeat(attempt_row: QuerySet[Fit], percent_read: int) -> None:
    """Store progress and free the connection. Raises Refused if the fit was replaced or the worker is stopping."""
    if stopping.done() or not attempt_row.update(alive_at=timezone.now(), percent_read=percent_read):
        raise Refused(INTERRUPTED)
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()  # back to the pool that runs share


@shared_task(name=FIT_TASK)
def fit_score(workflow_id: int, attempt: int) -> None:
    run_fit_attempt(workflow_id, attempt)


ACTING_MODES = ("nudge", "handoff")


def risk_settings(workflow: Workflow) -> RiskSettings:
    return cast(RiskSettings, policy_for(workflow.pk)["risk"])


def stored_score(workflow: Workflow) -> StoredScore | None:
    """The row of the workflow's score that is in force, without its content."""
    latest = StoredPolicy.objects.filter(workflow=workflow).order_by("-id").values_list("score", flat=True).first()
    return StoredScore.objects.defer("content").get(pk=latest) if latest else None


@transaction.atomic
def save_risk_choice(workflow: Workflow, false_alarms: float, mode: str, *, by: User) -> None:
    """Save the share of false alarms, and the mode if one is given. Only a proven score may act."""
    lock_policy(workflow)
    score = risk_settings(workflow).score
    if mode in ACTING_MODES and not (score and score.trial.beats_chance):
        raise Refused("The score cannot act until it has beaten chance. Label more runs, and fit it again.")
    # A share that was left as it stood goes on following the default.
    share: Json = {} if false_alarms == risk_settings(workflow).false_alarms else {"false_alarms": false_alarms}
    _update_risk_settings(workflow, share | ({"mode": mode} if mode else {}), by)


@transaction.atomic
def activate_score(workflow: Workflow, score: Score, *, by: User | None) -> None:
    """Make this the workflow's score. It acts only if the last did: a mode chosen with no proof is not consent."""
    lock_policy(workflow)
    before = risk_settings(workflow)
    goes_on_acting = before.effective_mode in ACTING_MODES and score.trial.beats_chance
    held_back = {"mode": "watch"} if before.mode in ACTING_MODES and not goes_on_acting else {}
    _update_risk_settings(workflow, {"score": score.model_dump(), **held_back}, by)


def _update_risk_settings(workflow: Workflow, changes: Json, by: User | None) -> None:
    """Change the risk trigger's part of the workflow's policy, without touching the rest."""
    own = own_policy(workflow)
    set_policy(workflow, own | {"risk": own.get("risk", {}) | changes}, by=by, keep_score=True)
