"""Two runs at once cannot both pass a rule that only one should, and no lock outlasts its use."""

import threading
import time

import pytest

from tests.support.desk import paid, refund
from tests.support.files import agent_file
from tests.support.mock import call
from tests.support.runs import queued_run
from tests.support.shop_rules import DONE, ORDER, WITHIN_PRICE, once_each, publish, rule, shop, shop_actions
from tests.support.waiting import eventually
from workflows.engine import journal, lease
from workflows.engine.rules.locks import Busy, RecordLocks
from workflows.models import Run, Workflow
from workflows.models.rules import RuleLock

PENDING = '{{order.status}} = "pending"'


def cancel_slowly(mock):
    """The service takes every cancellation, and shows it only once it has answered."""
    done = []
    mock.tools["get_order"] = lambda _: {"status": "cancelled" if done else "pending"}
    mock.tools["cancel"] = mock.tools["refund"] = lambda sent: time.sleep(0.3) or done.append(sent) or {}
    return done


def start_together(site, mock, workflows, turn_for):
    """Every run's model answers at the same moment."""
    together = threading.Barrier(len(workflows), timeout=60)

    def model(request):
        if request["messages"][-1]["role"] == "tool":
            return DONE
        together.wait()
        return turn_for(int(request["messages"][-1]["content"]))

    mock.model = model
    for run in [site.start(workflow, str(number)) for number, workflow in enumerate(workflows)]:
        run.output()


@pytest.mark.real_processes
def test_twenty_runs_at_once_stay_within_the_price(site, mock):
    workflow = publish(site, shop(mock), rule(WITHIN_PRICE))
    start_together(site, mock, [workflow] * 20, lambda number: refund(20, ("A17", "a17 ")[number % 2]))
    assert paid(mock) == [20, 20]


@pytest.mark.real_processes
def test_twenty_runs_of_two_workflows_and_two_tools_change_a_pending_order_once(site, mock):
    done, rules = cancel_slowly(mock), (rule(PENDING), rule(PENDING, name="Pending", tool="cancel"))
    workflows = [publish(site, shop(mock), *rules) for _ in range(2)] * 10
    start_together(site, mock, workflows, lambda number: call("cancel" if number % 3 else "refund", order="A17"))
    assert len(done) == 1


def test_runs_that_need_two_records_in_opposite_orders_both_finish(site, mock):
    mock.tools["get_order"] = lambda _: time.sleep(0.1) or ORDER
    file = shop(mock)
    file["actions"][1]["parameters"] = {"type": "object"}
    rules = rule("{{order.price}} > 0"), rule("{{order.price}} > 1", name="Other", order="{{call.other}}")
    turns = call("refund", order="A1", other="B2", amount=1), call("refund", order="B2", other="A1", amount=2)
    start_together(site, mock, [publish(site, file, *rules)] * 2, turns.__getitem__)
    assert sorted(paid(mock)) == [1, 2] and not RuleLock.objects.exists()


def test_a_workflow_used_as_a_tool_keeps_its_callers_lock_while_it_works(site, mock):
    done, inner = cancel_slowly(mock), publish(site, shop(mock), rule("{{order.status}} <> 1", tool="cancel"))
    key = Workflow.objects.get(pk=inner).key.hex
    tools = [shop_actions(mock)[0], {"name": "desk", "kind": "workflow", "workflow": key, "effect": "write"}]
    outer = publish(site, agent_file(mock, tools, "Front"), rule(PENDING, tool="desk", order="{{call.message}}"))
    turns = {"Go": call("desk", message="A17"), "A17": call("cancel", order="A17")}
    mock.model = lambda request: turns.get(request["messages"][-1]["content"], DONE)
    for run in [site.start(outer, "Go") for _ in range(3)]:
        run.output()
    assert len(done) == 1 and not RuleLock.objects.exists()


@pytest.mark.one_mode
def test_neither_a_case_nor_a_write_that_timed_out_keeps_the_record_locked(site, mock):
    mock.tools["refund"] = lambda sent: mock.hang(sent) if sent["amount"] == 1 else {}
    workflow = publish(site, shop(mock), rule(WITHIN_PRICE, "handoff"), latency={"call_seconds": 1})
    mock.model = once_each(refund(99))
    site.start(workflow).case("business_rules")
    mock.model = once_each(refund(1))
    hung = site.start(workflow)
    eventually(lambda: paid(mock), "the first refund")
    mock.model = once_each(refund(2))
    assert site.start(workflow).output() and hung.case("unknown_outcome") and paid(mock) == [1, 2]


def test_a_lock_goes_with_the_lease_of_a_worker_that_died(db, signed_in):
    by = signed_in("admin").user
    runs = [queued_run(by) for _ in range(2)]
    with lease.claim(runs[0].pk), lease.claim(runs[1].pk):
        dead, waiting = (RecordLocks(Run.objects.get(pk=run.pk), is_for_child=False) for run in runs)
        dead.take(["a"])
        waiting.take(["b"])
        with pytest.raises(Busy):
            waiting.take(["a"])
        assert list(RuleLock.objects.values_list("record_digest", flat=True)) == ["a"]
        with journal.locked(runs[0].pk) as recovered:
            recovered.commit()
        waiting.take(())
        dead.release()
    assert set(RuleLock.objects.values_list("run", "record_digest")) == {(runs[1].pk, "a"), (runs[1].pk, "b")}
