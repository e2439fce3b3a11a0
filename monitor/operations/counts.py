"""Totals that only rise: they commit with what they count, and outlive restarts and the removal of old runs."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Sum

from monitor.models import Count
from workflows.engine.state import RunState
from workflows.models import Run

DURATION_BUCKETS = (1, 5, 15, 60, 300, 900, 3600, 14_400, 86_400, float("inf"))
FOLD_ABOVE_ROWS = 200
FOLD_BATCH_SIZE = 5000


def count_run_end(run: Run, **_: object) -> None:
    """Add an ended run's status, duration bucket and seconds to the metrics, unless it is a test or a child run."""
    if run.is_test or run.parent_id or run.ended_at is None:
        return
    took = max((run.ended_at - run.created_at).total_seconds(), 0)
    bucket = next(upper_bound for upper_bound in DURATION_BUCKETS if took <= upper_bound)
    rows = Count(name="ended", label=run.status), Count(name="took", label=str(bucket))
    Count.objects.bulk_create([*rows, Count(name="seconds", amount=took)])


def count_handoff(run: Run, state: RunState, **_: object) -> None:
    if state.pause and not run.is_test:
        Count.objects.create(name="handoffs", label=state.pause.kind)


def totals() -> defaultdict[tuple[str, str], float]:
    """Every total, by name and label. It is one statement, so a fold is seen whole or not at all."""
    sums = Count.objects.values_list("name", "label").annotate(Sum("amount"))
    return defaultdict(float, {(name, label): amount for name, label, amount in sums})


def fold_counts() -> None:
    """Replaces many rows by their sums. Any number of workers may do it at once."""
    if Count.objects.count() <= FOLD_ABOVE_ROWS:
        return
    with transaction.atomic():
        rows = list(Count.objects.select_for_update(skip_locked=True)[:FOLD_BATCH_SIZE])
        sums: defaultdict[tuple[str, str], float] = defaultdict(float)
        for row in rows:
            sums[row.name, row.label] += row.amount
        Count.objects.filter(pk__in=[row.pk for row in rows]).delete()
        Count.objects.bulk_create(Count(name=name, label=label, amount=sums[name, label]) for name, label in sums)
