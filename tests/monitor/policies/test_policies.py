import pytest

from accounts.models import AuditEntry
from monitor import guard
from monitor.models import StoredPolicy
from monitor.policies.store import own_policy, policy_for, set_policy
from monitor.watcher.policy import BadPolicy
from workflows.engine.guard import Thinking
from workflows.models import Run, Workflow


@pytest.fixture
def workflow(db):
    return Workflow.objects.create(name="Order help", draft={})


def test_a_workflow_overrides_the_default_setting_by_setting(workflow):
    other = Workflow.objects.create(name="Other", draft={})
    set_policy(workflow, {"latency": {"call_seconds": 2}}, by=None)
    set_policy(None, {"latency": {"mode": "watch", "call_seconds": 9}}, by=None)
    latency = policy_for(workflow.pk)["latency"]
    assert (latency.mode, latency.call_seconds, latency.run_seconds) == ("watch", 2, 900)
    assert policy_for(other.pk) == policy_for(None)
    assert policy_for(None)["latency"].call_seconds == 9


def test_the_latest_policy_replaces_earlier_ones_which_are_kept_and_audited(workflow):
    set_policy(workflow, {"budget": {"turns": 5}}, by=None)
    set_policy(workflow, {"errors": {"limit": 5}, "latency": {}}, by=None)
    assert own_policy(workflow) == {"errors": {"limit": 5}}
    assert policy_for(workflow.pk)["budget"].turns == 40
    assert StoredPolicy.objects.count() == AuditEntry.objects.filter(action="policy.set").count() == 2


def test_a_bad_policy_stores_nothing(workflow):
    with pytest.raises(BadPolicy):
        set_policy(workflow, {"errors": {"limit": 5}, "budget": {"turns": 0}}, by=None)
    assert own_policy(workflow) == {}


def test_a_run_in_flight_sees_a_change_after_a_second_without_a_query_per_check(
    workflow, monkeypatch, django_assert_num_queries
):
    now = guard.monotonic()
    monkeypatch.setattr(guard, "monotonic", lambda: now)
    monkeypatch.setattr(guard, "_last_read", {})
    watcher = guard.for_run(Run(workflow=workflow))
    set_policy(workflow, {"latency": {"call_seconds": 2}}, by=None)
    with django_assert_num_queries(0):
        assert watcher.check(Thinking(), can_nudge=True) == []
    now += 1.1
    with django_assert_num_queries(2):  # which versions are in force, and the new one
        assert [watcher.timeout() for _ in range(50)] == [2] * 50


def test_a_new_run_sees_a_change_at_once(workflow):
    assert guard.for_run(Run(workflow=workflow)).timeout() == 60
    set_policy(None, {"latency": {"call_seconds": 2}}, by=None)
    assert guard.for_run(Run(workflow=workflow)).timeout() == 2
