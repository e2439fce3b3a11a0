"""The guard of a live run: the watcher under the stored policy, and a record of which versions judged the run."""

from collections.abc import Callable
from time import monotonic
from typing import cast

from monitor.policies.store import VersionedPolicy, policy_for
from monitor.usual import usual_of
from monitor.watcher.policy import Policy
from monitor.watcher.watcher import Watcher
from workflows.builder.renames import naming_of_draft
from workflows.graph.business_rules import BusinessRule
from workflows.graph.file import WorkflowFile
from workflows.graph.rule_book import RuleBook
from workflows.models import Run, Workflow, plain_sql
from workflows.models.workspace import current_region

POLICY_CACHE_SECONDS = 1.0
_RECORD_VERSIONS = """
    INSERT INTO monitor_judgedby (run_id, default_id, own_id) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING
"""
# Shared by the runs of a workflow, so that 200 of them cost one query a second and not 200.
_last_read: dict[int, tuple[float, Policy]] = {}


class LiveGuard(Watcher):
    def __init__(self, run: Run) -> None:
        policy = with_version_recording(run, lambda: _cached_policy(run.workflow_id))
        super().__init__(policy, usual_of(run.workflow_id), current_region)
        self._run = run

    def rule_book(self) -> RuleBook:
        return cast(VersionedPolicy, self._policy()).rule_book_for(self._run)


def business_rules_of(workflow_id: int, file: WorkflowFile) -> list[BusinessRule]:
    """The workflow's rules, which follow a tool that this file has renamed."""
    policy = policy_for(workflow_id)
    rules = [rule for rules in policy.rule_book.by_tool.values() for rule in rules]
    if all(rule.tool in file.action for rule in rules):
        return rules
    naming = naming_of_draft(Workflow.objects.get(pk=workflow_id), file)
    return [policy.naming.rule(rule, naming) for rule in rules]


def for_run(run: Run) -> Watcher:
    """A watcher that has observed nothing yet. A run that starts after a change of policy never sees the old one."""
    _reload_policy(run.workflow_id)
    return Watcher(lambda: _cached_policy(run.workflow_id), usual_of(run.workflow_id), current_region)


def for_worker(run: Run) -> LiveGuard:
    """A watcher that also records which policy versions judge the run, which a page that only looks must not."""
    _reload_policy(run.workflow_id)
    return LiveGuard(run)


def _cached_policy(workflow_id: int) -> Policy:
    """The workflow's policy, read again from the database if the cached one is over a second old."""
    read_at, policy = _last_read[workflow_id]
    return policy if monotonic() - read_at < POLICY_CACHE_SECONDS else _reload_policy(workflow_id)


def _reload_policy(workflow_id: int) -> Policy:
    read_at, policy = monotonic(), policy_for(workflow_id)
    # A slow read in another thread must not put an older policy back.
    if workflow_id not in _last_read or _last_read[workflow_id][0] <= read_at:
        _last_read[workflow_id] = read_at, policy
    return policy


def with_version_recording(run: Run, read: Callable[[], Policy]) -> Callable[[], Policy]:
    """Wrap `read`, for the run's worker, to store the policy's versions on first use and whenever they change."""
    recorded: set[tuple[int | None, int | None]] = set()

    def read_and_record() -> Policy:
        current = read()
        if isinstance(current, VersionedPolicy) and (current.default, current.own) not in recorded:
            plain_sql.change_rows(_RECORD_VERSIONS, run.pk, current.default, current.own)
            recorded.add((current.default, current.own))
        return current

    return read_and_record
