"""Runs that come back from a backup.

The invariant: a run that was unfinished in a backup, and any run that it starts, sends a write only if a person
approved that write after the restore. Its journal cannot show what it went on to do once the backup was taken.
"""

from datetime import datetime
from itertools import islice

from django.db.models import F
from django.utils import timezone

from workflows.engine.events import RunRestored
from workflows.models import ENDED, Entry, Run


def mark_unfinished_runs(taken_at: datetime) -> int:
    """Only for a database that no worker can see yet, so it takes no lease and queues nothing."""
    event, now = RunRestored(taken_at.isoformat()), timezone.now()
    unfinished = Run.objects.exclude(status__in=ENDED)
    heads = unfinished.values_list("pk", "last_seq").iterator()
    while batch := list(islice(heads, 1000)):
        Entry.objects.bulk_create(
            Entry(run_id=pk, seq=last + 1, at=now, type=event.type, data=event.as_json()) for pk, last in batch
        )
    return unfinished.update(last_seq=F("last_seq") + 1)
