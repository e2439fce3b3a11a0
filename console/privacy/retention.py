"""Deleting runs and files, both for erasure and some days after a run ended. Retention never removes unfinished runs.

What points at a run goes with it, unless its model says otherwise. tests/console/privacy/test_every_model.py names
the fate of each such model.
"""

import time
from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts import audit
from accounts.models import AuditValues, User
from handoffs.models import Handoff
from handoffs.models.notice import Delivery
from handoffs.models.retention import Retention
from monitor.policies.store import policy_for
from workflows.engine.rules.counted_calls import keep_counts
from workflows.models import Chat, Preference, Receipt, Run, SavedCase, Schedule, Upload, Webhook
from workflows.models.memories import Lesson
from workflows.resources.uploads import file_keys_in

DELETE_CHUNK_SIZE = 200
ERASED_REASON = "The reason has been erased."


def remove_runs(roots: Collection[int]) -> int:
    """Deletes these runs and all below them, and returns how many that makes. The caller holds a transaction."""
    roots, removed = sorted(roots), 0
    for start in range(0, len(roots), DELETE_CHUNK_SIZE):
        runs = Run.objects.families(roots[start : start + DELETE_CHUNK_SIZE])
        # Locked, so that nothing new can come to point at them between here and the commit.
        removed += len(runs.select_for_update().order_by("pk").values_list("pk"))
        audit.erase_values(Handoff.objects.filter(run__in=runs).select_for_update().only("pk"))
        # A receiver's refusal may quote the notice.
        Delivery.objects.filter(notices__handoff__run__in=runs).exclude(error="").update(error=ERASED_REASON)
        # These quote their run and are as hidden as it is. Without it, everyone could read them.
        Preference.objects.filter(source__in=runs).delete()
        remove_lessons(Lesson.objects.filter(source__in=runs).exclude(status=Lesson.Status.ACCEPTED))
        for workflow_id in runs.order_by().values_list("workflow", flat=True).distinct():
            keep_counts(runs.filter(workflow=workflow_id), policy_for(workflow_id).rule_book)
        runs.only("pk").delete()
    return removed


def remove_lessons(lessons: QuerySet[Lesson]) -> None:
    """Deletes lessons, and their wordings in the audit log."""
    audit.erase_values(lessons.only("pk"))
    lessons.delete()


def unreferenced_uploads(uploads: QuerySet[Upload], except_cases: Collection[int] = ()) -> QuerySet[Upload]:
    """Returns the uploads that no test case or schedule will give to a later run."""
    holders = (SavedCase.objects.exclude(pk__in=except_cases), Schedule.objects.all())
    inputs = (given for rows in holders for given in rows.values_list("input", flat=True).iterator())
    return uploads.exclude(key__in={key for given in inputs for key in file_keys_in(given)})


def remove_files(uploads: Collection[int]) -> None:
    Upload.objects.filter(pk__in=uploads).only("pk").delete()


MAX_DAYS = 36_500
BATCH = 25
MAX_SECONDS_PER_PASS = 0.5
PAUSE_BETWEEN_SWEEPS = timedelta(minutes=10)


def days_kept() -> int | None:
    return Retention.objects.values_list("days", flat=True).first()


@transaction.atomic
def set_retention(days: int | None, *, by: User) -> None:
    """Sets how many days runs are kept after they end. None keeps them for ever."""
    before = Retention.objects.select_for_update().first()
    if days == (before and before.days):
        return
    if before:
        _audit_unreported_removals(before)
    if days:
        Retention.objects.update_or_create(pk=1, defaults={"days": days, "next_at": timezone.now(), "unreported": 0})
    else:
        Retention.objects.all().delete()
    old_days = before.days if before else None
    audit.record(by, "retention.set", "retention", before=_format_days(old_days), after=_format_days(days))


def expired_runs(days: int) -> QuerySet[Run]:
    """Returns whole requests older than `days`. A conversation's turns rely on each other, so one keeps them all."""
    since, run = timezone.now() - timedelta(days=days), OuterRef("pk")
    is_young = Q(ended_at=None) | Q(ended_at__gte=since)
    chat = OuterRef("receipt__chat")
    reasons_to_keep = (
        Run.objects.filter(root=run, ended_at=None),
        Handoff.objects.filter(run=run, status=Handoff.Status.OPEN),
        Run.objects.filter(is_young, receipt__chat=chat),
        Run.objects.filter(root__receipt__chat=chat, ended_at=None),
        Handoff.objects.filter(run__receipt__chat=chat, status=Handoff.Status.OPEN),
        SavedCase.objects.filter(rerun=run),  # it is a test case's latest result
    )
    return Run.objects.filter(*(~Exists(reason) for reason in reasons_to_keep), parent=None, ended_at__lt=since)


def apply_retention() -> None:
    """Deletes expired runs and files in short transactions, resting after a few so that runs get the database."""
    deadline = time.monotonic() + MAX_SECONDS_PER_PASS
    while Retention.objects.filter(next_at__lte=timezone.now()).exists() and _delete_expired_batch():
        if time.monotonic() > deadline:
            return


@transaction.atomic
def _delete_expired_batch() -> bool:
    """Deletes a batch of expired runs, files or audited values, and says if more may follow. One worker at a time."""
    now = timezone.now()
    retention = Retention.objects.select_for_update(skip_locked=True).filter(next_at__lte=now).first()
    if retention is None:
        return False
    since = now - timedelta(days=retention.days)
    if roots := list(expired_runs(retention.days).order_by("ended_at").values_list("pk", flat=True)[:BATCH]):
        retention.unreported += _delete_runs_and_chats(roots, retention.days)
    elif files := _old_unused_file_ids(since):
        remove_files(files)
    elif values := list(
        AuditValues.objects.filter(entry__at__lt=since).values_list("pk", flat=True)[:DELETE_CHUNK_SIZE]
    ):
        AuditValues.objects.filter(pk__in=values).delete()
    else:
        Webhook.objects.filter(refused_at__lt=since).update(refused_at=None, refusal="")  # it may quote a request
        _audit_unreported_removals(retention)
        retention.unreported, retention.next_at = 0, now + PAUSE_BETWEEN_SWEEPS
    retention.save()
    return retention.next_at <= now


def _delete_runs_and_chats(roots: list[int], days: int) -> int:
    """Deletes these runs and their chats' other turns if still expired, then emptied chats. Returns the run count."""
    their_chats = Chat.objects.filter(pk__in=Receipt.objects.filter(run__in=roots).values("chat"))
    chats = list(their_chats.select_for_update().values_list("pk", flat=True))
    turns = Receipt.objects.filter(chat__in=chats).values("run")
    # Asked again under the lock that a new message takes, since one may just have come.
    still_old = expired_runs(days).filter(Q(pk__in=roots) | Q(pk__in=turns))
    removed = remove_runs(list(still_old.values_list("pk", flat=True)))
    Chat.objects.filter(pk__in=chats, turns=None).delete()
    return removed


def _old_unused_file_ids(since: datetime) -> list[int]:
    unused = Upload.objects.filter(pk__in=Upload.objects.filter(given=None).values("pk"))
    return list(unreferenced_uploads(unused).filter(created_at__lt=since).values_list("pk", flat=True)[:BATCH])


def _audit_unreported_removals(retention: Retention) -> None:
    if retention.unreported:
        audit.record(None, "retention.applied", "old runs", days=retention.days, runs=retention.unreported)


def _format_days(days: int | None) -> str:
    return f"{days:,} day{'s' * (days != 1)}" if days else "for ever"
