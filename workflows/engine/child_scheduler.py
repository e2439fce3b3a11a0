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
from workflows.models import Run, plain_sql
from workflows.models.starts import PauseRequest

MAX_CHILD_DEPTH = 4
_PAUSE_REQUESTS = """
    SELECT asked.run_id, asked.reason, asked."by" FROM workflows_pauserequest asked
    JOIN workflows_run run ON run.id = asked.run_id WHERE run.id = %s OR run.root_id = %s
"""
_NEXT_UP = """
    SELECT id FROM workflows_run WHERE parent_id = %s AND status IN ('queued', 'running') AND due_at IS NULL
    ORDER BY place LIMIT %s
"""


def _is_at_work(run: str) -> str:
    unfinished = f"{run}.status IN ('queued', 'running', 'waiting')"
    return f"{unfinished} AND {run}.waits_for IN ('', 'limit') AND {run}.due_at IS NOT NULL"


def _has_work_below(run: str, levels: int) -> str:
    """SQL for whether a run at most so many levels below this one is at work."""
    below = f"below{levels}"
    children = f"SELECT 1 FROM workflows_run {below} WHERE {below}.parent_id = {run}.id"
    deeper = f" OR EXISTS ({children} AND ({_has_work_below(below, levels - 1)}))" if levels > 1 else ""
    return f"EXISTS ({children} AND {_is_at_work(below)}){deeper}"


_CHILDREN = "FROM workflows_run child WHERE child.parent_id = parent.id"
_PLACES = f"""
    SELECT at_once, root_id,
        (SELECT COUNT(*) {_CHILDREN} AND {_is_at_work("child")}) + (
            SELECT COUNT(*) {_CHILDREN} AND child.status = 'waiting' AND child.waits_for = 'runs'
            AND ({_has_work_below("child", MAX_CHILD_DEPTH - 1)})
        ),
        EXISTS (SELECT 1 {_CHILDREN} AND child.status = 'waiting')
    FROM workflows_run parent WHERE id = %s AND waits_for = 'runs'
"""


def lock_family(root_id: int | None) -> None:
    """Locks the family until the transaction ends. On SQLite, a transaction has locked everything already."""
    if root_id and connection.vendor == "postgresql":
        assert connection.in_atomic_block, "a lock lasts only as long as its transaction"
        plain_sql.fetch_rows("SELECT id FROM workflows_run WHERE id = %s FOR NO KEY UPDATE", root_id)


def queue_children(parent_id: int) -> bool:
    """Queues as many children as there are free places. Returns whether the parent should wake."""
    if not (found := plain_sql.fetch_rows(_PLACES, parent_id)):
        return False
    [(at_once, root_id, taken, has_waiting)] = found
    free = max(at_once - taken, 0)
    next_up = [run_id for (run_id,) in plain_sql.fetch_rows(_NEXT_UP, parent_id, free)] if free else []
    if next_up and not _is_self_or_ancestor_pausing(parent_id, root_id):
        Run.objects.filter(pk__in=next_up).update(due_at=timezone.now())
        for run_id in next_up:
            queue.after_commit(run_id)
    return not (taken or next_up or has_waiting)


def pause_requests(root_id: int) -> dict[int, PauseRequest]:
    """The pending pause requests of a root run and its descendants, by run id."""
    found = plain_sql.fetch_rows(_PAUSE_REQUESTS, root_id, root_id)
    return {run_id: PauseRequest(run_id=run_id, reason=reason, by=by) for run_id, reason, by in found}


def descendants(run_ids: Collection[int]) -> QuerySet[Run]:
    levels = [("__".join(["parent"] * depth) + "__in", list(run_ids)) for depth in range(1, MAX_CHILD_DEPTH + 1)]
    return Run.objects.filter(Q(*levels, _connector=Q.OR))


def _is_self_or_ancestor_pausing(run_id: int, root_id: int | None) -> bool:
    asked = pause_requests(root_id or run_id)
    return bool(asked) and (run_id in asked or descendants(asked).filter(pk=run_id).exists())


def queue_for_ancestors(run: Run) -> None:
    """Queues children of each ancestor above the parent: a run that stops may free a place at any level."""
    above = run.parent_id
    while above and above != run.root_id:
        if above := Run.objects.values_list("parent_id", flat=True).get(pk=above):
            queue_children(above)
