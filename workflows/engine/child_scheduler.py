"""Which of a run's children may be at work. One that waits gives up its place, unless for runs that are at work.

One that waits for a rate limit counts as at work, or a batch would put all its items in that line.

Every change of a run's status first locks the root of its family, so these counts cannot race, and locks are
always taken in one order.
"""

from collections.abc import Collection

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from workflows.engine import queue
from workflows.models import Run, Status, WaitsFor, plain_sql
from workflows.models.starts import PauseRequest

MAX_CHILD_DEPTH = 4
_PAUSE_REQUESTS = """
    SELECT asked.run_id, asked.reason, asked."by" FROM workflows_pauserequest asked
    JOIN workflows_run run ON run.id = asked.run_id WHERE run.id = %s OR run.root_id = %s
"""


def lock_family(root_id: int | None) -> None:
    """Locks the family until the transaction ends. On SQLite, a transaction has locked everything already."""
    if root_id and connection.vendor == "postgresql":
        assert connection.in_atomic_block, "a lock lasts only as long as its transaction"
        plain_sql.fetch_rows("SELECT id FROM workflows_run WHERE id = %s FOR NO KEY UPDATE", root_id)


def queue_children(parent_id: int) -> bool:
    """Queues as many children as there are free places. Returns whether the parent should wake."""
    parent = Run.objects.filter(pk=parent_id, waits_for=WaitsFor.RUNS).values_list("at_once", "root_id").first()
    if parent is None:
        return False
    at_once, root_id = parent
    unfinished = Run.objects.filter(parent_id=parent_id, status__in=(Status.QUEUED, Status.RUNNING))
    free = at_once - _at_work().filter(parent_id=parent_id).count() - _count_busy_sleepers(parent_id)
    next_up = list(unfinished.filter(due_at=None).order_by("place").values_list("pk", flat=True)[: max(free, 0)])
    if next_up and not _is_self_or_ancestor_pausing(parent_id, root_id):
        Run.objects.filter(pk__in=next_up).update(due_at=timezone.now())
        for run_id in next_up:
            queue.after_commit(run_id)
    is_idle = free == at_once and not next_up
    return is_idle and not Run.objects.filter(parent_id=parent_id, status=Status.WAITING).exists()


def pause_requests(root_id: int) -> dict[int, PauseRequest]:
    """The pending pause requests of a root run and its descendants, by run id."""
    found = plain_sql.fetch_rows(_PAUSE_REQUESTS, root_id, root_id)
    return {run_id: PauseRequest(run_id=run_id, reason=reason, by=by) for run_id, reason, by in found}


def descendants(run_ids: Collection[int]) -> QuerySet[Run]:
    levels = [("__".join(["parent"] * depth) + "__in", list(run_ids)) for depth in range(1, MAX_CHILD_DEPTH + 1)]
    return Run.objects.filter(Q(*levels, _connector=Q.OR))


def _at_work() -> QuerySet[Run]:
    unfinished = Run.objects.filter(status__in=(Status.QUEUED, Status.RUNNING, Status.WAITING))
    return unfinished.filter(waits_for__in=("", WaitsFor.LIMIT)).exclude(due_at=None)


def _is_self_or_ancestor_pausing(run_id: int, root_id: int | None) -> bool:
    asked = pause_requests(root_id or run_id)
    return bool(asked) and (run_id in asked or descendants(asked).filter(pk=run_id).exists())


def _count_busy_sleepers(parent_id: int) -> int:
    """How many children sleep while a run below them is at work."""
    if not Run.objects.filter(parent_id=parent_id, status=Status.WAITING, waits_for=WaitsFor.RUNS).exists():
        return 0
    at_work = _at_work()
    busy: set[int] = set()
    for levels in range(1, MAX_CHILD_DEPTH):
        child = "__".join(["parent"] * levels)
        working_below = at_work.filter(**{f"{child}__parent": parent_id, f"{child}__waits_for": WaitsFor.RUNS})
        busy.update(working_below.values_list(child, flat=True))
    return len(busy)


def queue_for_ancestors(run: Run) -> None:
    """Queues children of each ancestor above the parent: a run that stops may free a place at any level."""
    above = run.parent_id
    while above and above != run.root_id:
        if above := Run.objects.values_list("parent_id", flat=True).get(pk=above):
            queue_children(above)
