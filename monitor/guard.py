"""The guard of a live run: the watcher under the stored policy, and a record of which versions judged the run."""

from collections.abc import Callable
from time import monotonic

from monitor.models.policy import JudgedBy
from monitor.policies.store import InForce, policy_for
from monitor.usual import usual_of
from monitor.watcher.policy import Policy
from monitor.watcher.watcher import Watcher
from workflows.models import Run

FRESH_SECONDS = 1.0
# Shared by the runs of a workflow, so that 200 of them cost one query a second and not 200.
_last_read: dict[int, tuple[float, Policy]] = {}


def for_run(run: Run) -> Watcher:
    """It has observed nothing yet. A run that starts after a change of policy never sees the old one."""
    _read(run.workflow_id)
    return Watcher(lambda: _recent(run.workflow_id), usual_of(run.workflow_id))


def for_worker(run: Run) -> Watcher:
    """It also records which versions of the policy judge the run, which a page that only looks must not."""
    _read(run.workflow_id)
    return Watcher(noting_versions(run, lambda: _recent(run.workflow_id)), usual_of(run.workflow_id))


def _recent(workflow_id: int) -> Policy:
    read_at, policy = _last_read[workflow_id]
    return policy if monotonic() - read_at < FRESH_SECONDS else _read(workflow_id)


def _read(workflow_id: int) -> Policy:
    read_at, policy = monotonic(), policy_for(workflow_id)
    # A slow read in another thread must not put an older policy back.
    if workflow_id not in _last_read or _last_read[workflow_id][0] <= read_at:
        _last_read[workflow_id] = read_at, policy
    return policy


def noting_versions(run: Run, read: Callable[[], Policy]) -> Callable[[], Policy]:
    """`read`, for the worker that holds the run. It writes when it is first asked, and when the policy has changed."""
    noted: set[tuple[int | None, int | None]] = set()

    def policy() -> Policy:
        found = read()
        if isinstance(found, InForce) and (found.default, found.own) not in noted:
            row = JudgedBy(run_id=run.pk, default_id=found.default, own_id=found.own)
            JudgedBy.objects.bulk_create([row], ignore_conflicts=True)
            noted.add((found.default, found.own))
        return found

    return policy
