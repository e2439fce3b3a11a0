from datetime import timedelta

import pytest
from django.utils import timezone

from monitor.backtest import rules as rule_backtests
from monitor.backtest.rules import backtest_rules, try_rule
from monitor.backtest.runner import Results, run_backtest
from tests.support.files import action, block, chain
from tests.support.mock import call, say
from workflows.graph.business_rules import BusinessRule
from workflows.models import Entry, Workflow

pytestmark = pytest.mark.one_mode
ANN, BO = {"id": "C-1"}, {"id": "C-2"}
LOOK = call("get_order", id="A17")


def rule(require, **more):
    lookups = {"order": {"tool": "get_order", "arguments": {"id": "{{call.order}}"}}}
    return BusinessRule(**{"name": "Rule", "tool": "refund", "lookups": lookups, "require": require} | more)


def refund(amount):
    return call("refund", order="A17", amount=amount)


def shop(site, mock, **policy):
    mock.tools["get_order"] = lambda _: {"price": 20, "owner": "C-1", "sent": timezone.now().date().isoformat()}
    parameters = {"type": "object", "properties": {"id": {"type": "string"}, "shop": {"type": "string"}}}
    actions = action(mock, "get_order", parameters=parameters, fixed={"shop": "north"}), action(mock, "refund", "write")
    agent = block("agent", instructions="Help.", task="{{start.message}}", tools=["get_order", "refund"])
    key = site.publish(chain(agent, block("end", output="{{agent.answer}}"), actions=actions), **policy)

    def converse(*calls, **more):
        mock.script(*calls, say("Goodbye."))
        assert site.start(key, "Refund A17.", **more).output() == "Goodbye."

    return Workflow.objects.latest("pk"), converse


def outcomes(workflow, tried):
    return [call.verdict.outcome for call in reversed(backtest_rules(workflow, [tried]).results[0].calls)]


def test_unsaved_rules_are_tried_on_each_past_call(site, mock, monkeypatch):
    workflow, converse = shop(site, mock)
    converse(LOOK, requester=ANN, conversation="one")
    converse(refund(12), requester=ANN, conversation="one")
    converse(refund(1))
    converse(LOOK, refund(8), requester=BO)
    converse(LOOK, refund(2))

    limit = rule("{{total.amount}} <= {{order.price}}")
    backtest = backtest_rules(workflow, [limit, rule("TRUE")])
    results = backtest.results[0]
    assert (backtest.run_count, len(results.runs), results.not_recorded, backtest.results[1].stopped) == (5, 4, 1, [])
    assert [calls[0].verdict.values["total.amount"] for calls in results.stopped] == [23, 21]
    theirs = rule("{{order.owner}} = {{requester.id}}")
    assert outcomes(workflow, theirs) == ["kept", "not_recorded", "broken", "undecidable"]
    assert outcomes(workflow, rule("{{today.count}} = 1", lookups={})) == ["kept", "undecidable"] * 2

    stopped = results.stopped[1][0]
    again = try_rule(workflow, rule("{{total.amount}} <= 21"), stopped.key)
    assert (again.arguments, again.verdict.outcome) == ({"order": "A17", "amount": 8}, "kept")
    assert try_rule(workflow, limit, "run-999:x") is try_rule(workflow, limit, "nonsense") is None

    for otherwise, stops, notes in (("handoff", 2, 0), ("refuse", 0, 2)):
        layer = {"business_rules": {"rules": [limit.model_dump() | {"otherwise": otherwise}]}}
        list(run_backtest(workflow, layer, whole := Results()))
        assert (whole.draft.stopped.total, whole.draft.notes["business_rules"].total) == (stops, notes)

    for otherwise, approvals in (("watch", 4), ("refuse", 2)):  # a refused call waits for nobody
        rules = {"rules": [limit.model_dump() | {"otherwise": otherwise}]}
        list(run_backtest(workflow, {"business_rules": rules, "complexity": {"tools": ["refund"]}}, whole := Results()))
        assert whole.draft.approvals.total == approvals

    monkeypatch.setattr(rule_backtests, "MAX_BACKTEST_SECONDS", -1)
    assert backtest_rules(workflow, [limit]).ran_out_of_time


def test_a_back_test_agrees_with_the_live_run_and_goes_by_its_time(site, mock):
    limit = rule("{{total.amount}} <= {{order.price}}")
    workflow, converse = shop(site, mock, business_rules={"rules": [limit.model_dump()]})
    for amount in (15, 6, 5):
        converse(refund(amount))
    assert [given["amount"] for given in mock.calls("refund")] == [15, 5]
    assert outcomes(workflow, limit) == ["kept", "broken", "kept"]
    Entry.objects.update(at=timezone.now() + timedelta(days=40))
    assert outcomes(workflow, rule("DAYS_BETWEEN({{order.sent}}, TODAY()) <= 30")) == ["broken"] * 3
