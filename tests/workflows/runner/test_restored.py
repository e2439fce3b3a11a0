"""A run that was unfinished in a backup may have gone further than its journal says."""

import pytest
from django.utils import timezone

from accounts.refusal import Refused
from handoffs.decisions.decide import Decision, decide
from handoffs.inbox.groups import retry_decision
from handoffs.models import Handoff
from monitor.policies.store import set_policy
from tests.support.files import action, block
from tests.support.learning import ASKS, HelpDesk
from tests.support.mock import call, say
from tests.support.teams import open_case, published, work
from workflows.runner.recovery import mark_unfinished_runs
from workflows.runner.runs import start_run

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def desk(mock, settings, signed_in):
    return HelpDesk(mock, settings, signed_in)


def test_it_reads_freely_and_asks_before_each_write(desk, mock):
    case = desk.case("Help", ASKS)
    ended = desk.run("Hello")
    assert mark_unfinished_runs(timezone.now()) == 1 and ended.entries.latest("seq").type == "run_ended"
    desk.decide(case, then=[call("get_order", id="A1"), call("add_note", text="one")])
    held = open_case(case.run)
    assert mock.calls("get_order") and not mock.calls("add_note")
    assert held.kind == "unknown_outcome" and "came from a backup, and may already have done" in held.headline
    with pytest.raises(Refused, match="may already have gone through"):
        retry_decision(held, desk.operator.user)
    desk.decide(held, "approve", then=[call("add_note", text="two")])
    assert desk.decide(open_case(case.run), "supply", result="It was there").run.status == "succeeded"
    assert mock.calls("add_note") == [{"text": "one"}]
    assert "Restored from a backup" in desk.operator.get(f"/runs/{case.run_id}/").text


def test_a_rule_does_not_refuse_a_change_that_may_have_been_made_since(desk, mock):
    rule = {"name": "Once", "tool": "add_note", "require": '{{call.text}} = "new"', "otherwise": "refuse"}
    set_policy(desk.workflow, {"business_rules": {"rules": [rule]}}, by=None)
    case = desk.case("Help", ASKS)
    mark_unfinished_runs(timezone.now())
    desk.decide(case, then=[call("add_note", text="one")])
    assert (held := open_case(case.run)).kind == "unknown_outcome"
    assert desk.decide(held, "approve").run.status == "succeeded"
    assert not mock.calls("add_note") and mock.told("business rule “Once”")


def test_an_approval_from_before_the_backup_is_asked_for_again(desk, mock):
    case = desk.case("Refund it", call("refund", amount=5))
    decide(case, Decision(action="approve"), desk.operator.user)
    mark_unfinished_runs(timezone.now())
    mock.script(say("Done."))
    work()
    assert not mock.calls("refund")
    assert "the held call included" in desk.operator.get(f"/inbox/{open_case(case.run).pk}/").text
    assert desk.decide(open_case(case.run), "approve").run.status == "succeeded"
    assert mock.calls("refund") == [{"amount": 5}]


def test_runs_that_it_starts_later_ask_too(desk, mock):
    workflow = published(
        block("each", "for_each", items="{{start.items}}"),
        block("use", "tool", tools=["note"]),
        block("end", output="Noted"),
        beside=[block("all", "end", output="{{each.results}}")],
        links=[("each", "done", "all")],
        actions=[action(mock, "note", "write")],
    )
    start_run(workflow, {"items": [1, 2]}, by=None)
    mark_unfinished_runs(timezone.now())
    work()
    assert [case.kind for case in Handoff.objects.all()] == ["unknown_outcome"] * 2 and not mock.calls("note")
