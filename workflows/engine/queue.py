"""The queue of runs is in the database: those that are queued and have a `due_at`, which says since when.

Celery carries only a hint to look at it now. Workers also look by themselves, so a lost message is never sent
again, and a doubled one starts nothing twice.
"""

import logging
from typing import NamedTuple

from celery import current_app
from django.db import connection, transaction

from workflows.models import RunPriority, plain_sql

ADVANCE = "handrail.advance"
logger = logging.getLogger(__name__)

_QUEUED = "FROM workflows_run {index} WHERE status = 'queued' AND due_at IS NOT NULL"
# It steps through the index from one workflow to the next, so a long queue costs no more than a short one.
_NEXT_WORKFLOW = f"SELECT workflow_id {_QUEUED} AND priority = lane.priority AND workflow_id > lane.workflow"
_PRIORITIES = ", ".join(f"({value})" for value in RunPriority.values)
_LANES = f"""
    WITH RECURSIVE lane(priority, workflow) AS (
        SELECT column1, CAST(0 AS BIGINT) FROM (VALUES {_PRIORITIES}) AS priorities
        UNION ALL
        SELECT priority, ({_NEXT_WORKFLOW} ORDER BY workflow_id LIMIT 1) FROM lane WHERE workflow IS NOT NULL
    )
    SELECT priority, workflow FROM lane WHERE workflow > 0
"""
_FIRST_IN_LANE = f"SELECT id {_QUEUED} AND priority = %s AND workflow_id = %s ORDER BY due_at, id LIMIT %s"


class Lane(NamedTuple):
    """The runs of one workflow that have one priority. They start in the order in which they were queued."""

    priority: RunPriority
    workflow_id: int


def after_commit(run_id: int) -> None:
    """Tells a worker that the run is queued, once the transaction commits."""
    transaction.on_commit(lambda: _send_advance_task(run_id))


def occupied_lanes() -> list[Lane]:
    return [Lane(RunPriority(priority), workflow) for priority, workflow in plain_sql.fetch_rows(_with_index(_LANES))]


def first_in(lane: Lane, count: int) -> list[int]:
    """The ids of the runs that have been queued in the lane for longest."""
    found = plain_sql.fetch_rows(_with_index(_FIRST_IN_LANE), lane.priority.value, lane.workflow_id, count)
    return [run_id for (run_id,) in found]


def _with_index(statement: str) -> str:
    """Names the index for SQLite, which keeps no statistics and might choose one that has every finished run."""
    return statement.format(index="INDEXED BY queued_runs" if connection.vendor == "sqlite" else "")


def _send_advance_task(run_id: int) -> None:
    """A failure is only logged: it delays the run until a worker's next look."""
    try:
        current_app.send_task(ADVANCE, (run_id,), retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("No worker could be told of run %s; one will find it: %s", run_id, error, extra={"run": run_id})
