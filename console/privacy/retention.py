"""Removing runs some days after they ended. Nothing that is unfinished is ever removed."""

import time
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts import audit
from accounts.models import User
from console.privacy.removing import not_named_elsewhere, remove_files, remove_runs
from handoffs.models import Handoff
from handoffs.models.retention import Retention
from workflows.models import Chat, Receipt, Run, SavedCase, Upload

MOST_DAYS = 36_500
BATCH = 25
SECONDS_AT_A_TIME = 0.5
REST = timedelta(minutes=10)


def days_kept() -> int | None:
    return Retention.objects.values_list("days", flat=True).first()


@transaction.atomic
def set_retention(days: int | None, *, by: User) -> None:
    """None keeps runs for ever."""
    before = Retention.objects.select_for_update().first()
    if days == (before and before.days):
        return
    if before:
        _report(before)
    if days:
        Retention.objects.update_or_create(pk=1, defaults={"days": days, "next_at": timezone.now(), "unreported": 0})
    else:
        Retention.objects.all().delete()
    audit.record(
        by, "retention.set", "retention", before=_in_words(before.days if before else None), after=_in_words(days)
    )


def old_runs(days: int) -> QuerySet[Run]:
    """Whole requests, not their parts. A chat's turns quote each other, so it is as young as its latest turn."""
    since, run = timezone.now() - timedelta(days=days), OuterRef("pk")
    is_young = Q(ended_at=None) | Q(ended_at__gte=since)
    reasons_to_keep = (
        Run.objects.filter(root=run, ended_at=None),
        Handoff.objects.filter(run=run, status=Handoff.Status.OPEN),
        Run.objects.filter(is_young, receipt__chat=OuterRef("receipt__chat")),
        SavedCase.objects.filter(rerun=run),  # it is a test case's latest result
    )
    return Run.objects.filter(*(~Exists(one) for one in reasons_to_keep), parent=None, ended_at__lt=since)


def remove_what_is_old() -> None:
    """A worker's chore. Short transactions, with a rest after a few, leave the database to the runs at work."""
    stop = time.monotonic() + SECONDS_AT_A_TIME
    while Retention.objects.filter(next_at__lte=timezone.now()).exists() and _remove_a_batch():
        if time.monotonic() > stop:
            return


@transaction.atomic
def _remove_a_batch() -> bool:
    """Whether there may be more. The worker that holds the setting's row is the only one at it."""
    now = timezone.now()
    retention = Retention.objects.select_for_update(skip_locked=True).filter(next_at__lte=now).first()
    if retention is None:
        return False
    if roots := list(old_runs(retention.days).order_by("ended_at").values_list("pk", flat=True)[:BATCH]):
        retention.unreported += _remove_with_their_chats(roots, retention.days)
    elif files := _old_files(now - timedelta(days=retention.days)):
        remove_files(files)
    else:
        _report(retention)
        retention.unreported, retention.next_at = 0, now + REST
    retention.save()
    return retention.next_at <= now


def _remove_with_their_chats(roots: list[int], days: int) -> int:
    spoken_in = Chat.objects.filter(pk__in=Receipt.objects.filter(run__in=roots).values("chat"))
    chats = list(spoken_in.select_for_update().values_list("pk", flat=True))
    # Asked again under the lock that a new message takes, since one may just have come.
    still_old = old_runs(days).filter(Q(pk__in=roots) | Q(pk__in=Receipt.objects.filter(chat__in=chats).values("run")))
    removed = remove_runs(list(still_old.values_list("pk", flat=True)))
    Chat.objects.filter(pk__in=chats, turns=None).delete()
    return removed


def _old_files(since: datetime) -> list[int]:
    unused = Upload.objects.filter(pk__in=Upload.objects.filter(given=None).values("pk"))
    return list(not_named_elsewhere(unused).filter(created_at__lt=since).values_list("pk", flat=True)[:BATCH])


def _report(retention: Retention) -> None:
    if retention.unreported:
        audit.record(None, "retention.applied", "old runs", days=retention.days, runs=retention.unreported)


def _in_words(days: int | None) -> str:
    return f"{days:,} day{'s' * (days != 1)}" if days else "for ever"
