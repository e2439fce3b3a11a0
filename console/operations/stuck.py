"""Runs that should be moving and are not."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from handoffs.models import Handoff
from workflows.models import ENDED, Entry, Run, Status, WaitsFor

LATE_AFTER = timedelta(minutes=1)
QUEUED_TOO_LONG = timedelta(minutes=5)


def stuck_runs() -> dict[str, QuerySet[Run]]:
    """By the reason. Each starts from an index of the unfinished runs."""
    now, waiting = timezone.now(), Run.objects.filter(status=Status.WAITING)
    lately = Entry.objects.filter(run=OuterRef("pk"), seq=OuterRef("last_seq"), at__gt=now - QUEUED_TOO_LONG)
    cases = Handoff.objects.filter(run=OuterRef("pk"), closed_at=None)
    parts = Run.objects.filter(parent=OuterRef("pk"), status__in=[one for one in Status if one not in ENDED])
    return {
        "overdue": Run.objects.filter(due_at__lt=now - LATE_AFTER),
        # A part is left out: its journal does not say when its turn came.
        "queued": Run.objects.filter(~Exists(lately), status=Status.QUEUED, parent=None),
        "no_case": waiting.filter(~Exists(cases), waits_for=WaitsFor.PERSON, is_test=False),
        "no_parts": waiting.filter(~Exists(parts), waits_for=WaitsFor.RUNS),
    }
