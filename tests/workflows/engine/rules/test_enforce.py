"""A business rule holds on every path to a call, and what it looks up stays with staff."""

import json

import pytest

from accounts.models import AuditEntry
from accounts.refusal import Refused
from handoffs.case_page.lookups import call_read_tool
from handoffs.cases.case import load_case
from handoffs.decisions.options import options_for
from handoffs.models import Handoff
from handoffs.summary.briefing import build_prompt
from handoffs.summary.summary import summary_of
from monitor.guard import LiveGuard
from tests.support.desk import ANN, LIMIT, PARAMETERS, Conversation, paid, refund
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import Http, call, say
from tests.support.shop_rules import (
    DELIVERED,
    DONE,
    NAME,
    ORDER,
    WITHIN_PRICE,
    alarms,
    once_each,
    publish,
    rule,
    set_rules,
    shop,
    shop_actions,
)
from workflows.engine.rules import lookups
from workflows.models import Workflow

pytestmark = pytest.mark.one_mode
STOPPED = f"It was stopped by the business rule “{NAME}”."


def use_tool(mock, **settings):
    inputs = [{"name": "order", "value": "A17"}, {"name": "amount", "value": "{{start.amount}}", "kind": "number"}]
    pay = block("tool", tools=["refund"], inputs=inputs, **settings)
    failing = {"links": [("tool", "error", "no")], "beside": [block("no", "end", output="{{tool.error}}")]}
    return chain(pay, block("end", output="Paid"), actions=shop_actions(mock), **failing if settings else {})


def overruled():
    return [entry.detail for entry in AuditEntry.objects.filter(action="handoff.overruled")]


def test_a_refusal_names_the_rule_each_time_and_no_turn_sees_the_look_up(site, mock):
    mock.script(refund(99), refund(98), say("I cannot do that."))
    conversation = Conversation(site, publish(site, shop(mock), rule(WITHIN_PRICE)))
    run = conversation.send()
    assert run.output() == "I cannot do that." and mock.told(STOPPED)
    assert [alarm["evidence"]["values"] for alarm in alarms(run)] == [
        {"total.amount": amount, "order.price": 50} for amount in (99, 98)
    ]
    assert {line["status"] for line in run.state()["receipt"]} == {"not_done"}
    conversation.send("Why not?").output()
    assert paid(mock) == [] and "Quillon" in json.dumps(run.events("looked_up"))
    assert "Quillon" not in json.dumps([mock.requests, run.state()])


def test_an_answer_cannot_claim_a_refused_call(site, mock):
    mock.script(refund(99), say("I have refunded 99."))
    site.start(publish(site, shop(mock), rule(WITHIN_PRICE))).case("unsupported_claim")


def test_rules_share_a_look_up_and_one_that_watches_stops_nothing(site, mock):
    mock.script(refund(99), DONE)
    run = site.start(publish(site, shop(mock), rule(DELIVERED, name="Delivered"), rule(WITHIN_PRICE, "watch")))
    assert run.output() and paid(mock) == [99] and len(mock.calls("get_order")) == 1
    assert [(alarm["mode"], alarm["evidence"]["rule"]) for alarm in alarms(run)] == [("watch", NAME)]


@pytest.mark.parametrize("answer", ["not found", "too slow", "no such part"])
def test_a_rule_that_cannot_be_worked_out_refuses_in_the_same_words(site, mock, monkeypatch, answer):
    monkeypatch.setattr(lookups, "TIMEOUT_SECONDS", 0.2 if answer == "too slow" else 20)
    answers = {"not found": lambda _: Http(404, "Quillon"), "too slow": mock.hang, "no such part": lambda _: {}}
    mock.tools["get_order"] = answers[answer]
    mock.script(refund(5), DONE)
    run = site.start(publish(site, shop(mock), rule(DELIVERED)))
    assert run.output() and paid(mock) == [] and alarms(run)[0]["evidence"]["why"]
    assert mock.requests[-1]["messages"][-1]["content"] == f"This call was not made. {STOPPED}"


@pytest.mark.parametrize("fault", ["too many", "down", "too slow"])
def test_a_look_up_outlasts_a_passing_fault(site, mock, monkeypatch, fault):
    monkeypatch.setattr(lookups, "TIMEOUT_SECONDS", 1 if fault == "too slow" else 20)
    first = {"too many": lambda _: Http(429), "down": lambda _: Http(503), "too slow": mock.hang}[fault]
    mock.tools["get_order"] = lambda given: first(given) if len(mock.calls("get_order")) == 1 else ORDER
    mock.script(refund(5), DONE)
    run = site.start(publish(site, shop(mock), rule(DELIVERED)))
    assert run.output() and paid(mock) == [5] and alarms(run) == []


def test_a_look_up_gets_its_tools_fixed_inputs(site, mock):
    file = shop(mock)
    file["actions"][0]["parameters"]["properties"]["account"] = {"type": "string"}
    file["actions"][0]["fixed"] = {"account": "{{requester.id}}"}
    workflow, mock.model = publish(site, file, rule(DELIVERED)), once_each(refund(5))
    site.start(workflow).output()
    assert paid(mock) == [] == mock.calls("get_order")
    Conversation(site, workflow).send().output()
    assert paid(mock) == [5] and mock.calls("get_order") == [{"id": "A17", "account": ANN["id"]}]


def test_a_chain_stops_at_a_refused_step(site, mock):
    steps = [{"tool": "refund", "arguments": {"order": "A17", "amount": amount}} for amount in (30, 29, 1)]
    mock.script(call("run_chain", steps=steps), DONE)
    site.start(publish(site, shop(mock, {"composition": True}), rule(WITHIN_PRICE))).rest()
    assert paid(mock) == [30] and mock.told(NAME)


def test_a_fallback_answers_to_the_rules_and_totals_of_the_tool_that_it_replaces(site, mock):
    actions = [*shop_actions(mock), action(mock, "spare", "write", parameters=PARAMETERS)]
    file = agent_file(mock, actions, fallback_tools=[{"tool": "refund", "use": "spare"}])
    workflow = publish(site, file, rule(WITHIN_PRICE), rule(DELIVERED, name="Delivered"))
    mock.tools["refund"] = lambda _: Http(429)
    for amount in (30, 29):
        mock.script(refund(amount), DONE)
        site.start(workflow).rest()
    mock.tools["get_order"] = lambda _: ORDER | {"status": "delivered" if len(paid(mock)) == 1 else "returned"}
    mock.script(refund(1), DONE)
    site.start(workflow).rest()
    assert paid(mock) == [30, 1] and [sent["amount"] for sent in mock.calls("spare")] == [30]


def test_a_refused_block_fails_in_its_ordinary_way(site, mock):
    assert site.start(
        publish(site, use_tool(mock, on_failure="port"), rule(WITHIN_PRICE)), {"amount": 99}
    ).output() == (STOPPED)
    run = site.start(publish(site, use_tool(mock), rule(WITHIN_PRICE)), {"amount": 99})
    assert f"Rule broken: “{NAME}”; all calls together › amount: 99; order › price: 50" in run.case("errors")["summary"]
    run.decide("approve")
    run.decide("approve", arguments={"order": "A17", "amount": 50})
    assert run.output() == "Paid" and paid(mock) == [50] and overruled() == []


def test_the_items_of_a_for_each_share_a_total(site, mock):
    file = chain(
        block("each", "for_each", items="{{start.items}}", at_once=3),
        block("agent", task="{{each.item}}", tools=["refund"]),
        block("item_end", "end", output="{{agent.answer}}"),
        links=[("each", "done", "end")],
        beside=[block("end", output="Done")],
        actions=shop_actions(mock),
    )
    mock.model = once_each(refund(20))
    assert site.start(publish(site, file, rule(WITHIN_PRICE)), {"items": ["a", "b", "c"]}).output() == "Done"
    assert paid(mock) == [20, 20]


def test_a_workflow_used_as_a_tool_keeps_its_own_rules_for_the_same_requester(site, mock):
    inner = publish(site, shop(mock), rule('{{requester.id}} = "C-7001"', order=""))
    tool = {"name": "desk", "kind": "workflow", "workflow": Workflow.objects.get(pk=inner).key.hex}
    outer = site.publish(agent_file(mock, [tool], "Front desk"))
    for amount, requester in ((1, ANN), (2, {"id": "C-7002"})):
        mock.script(call("desk", message="Refund"), refund(amount), DONE)
        Conversation(site, outer, requester).send().output()
    assert paid(mock) == [1]


def test_a_case_shows_the_values_to_people_and_not_to_the_briefing_model(site, mock):
    mock.script(refund(5), DONE)
    run = site.start(publish(site, shop(mock), rule('{{order.street}} = "Elm Row 1"', "handoff")))
    case = run.case("business_rules")
    assert case["headline"].endswith(f"by the rule “{NAME}”.") and "order › street: Quillon Lane 8" in case["summary"]
    loaded = load_case(handoff := Handoff.objects.get())
    options = options_for(loaded)
    assert [option.label for option in options[:3]] == ["Reject", "Guide it", "Correct or overrule"]
    prompt = build_prompt(loaded, summary_of(handoff, loaded, None), options)
    assert "Quillon" not in " ".join(message.text for message in prompt)


def test_an_overruling_is_audited_and_covers_that_rule_and_that_call_only(site, mock):
    mock.script(refund(99), refund(98), DONE)
    rules = rule(WITHIN_PRICE, "handoff"), rule(DELIVERED, "handoff", "Delivered")
    run = site.start(publish(site, shop(mock), *rules))
    run.case("business_rules")
    mock.tools["get_order"] = lambda _: ORDER | {"status": "returned"}
    run.decide("approve")
    assert run.case("business_rules")["headline"].endswith("by the rule “Delivered”.") and paid(mock) == []
    run.decide("approve")
    assert run.case("business_rules")["headline"].endswith("by 2 rules.") and paid(mock) == [99]
    assert [NAME in str(detail) for detail in overruled()] == [True, False]


def test_an_edit_overrules_nothing_and_is_checked_again(site, mock):
    mock.script(refund(99), DONE)
    run = site.start(publish(site, shop(mock), rule(WITHIN_PRICE, "handoff")))
    run.decide("approve", arguments={"order": "A17", "amount": 500})
    assert "amount: 500" in run.case("business_rules")["summary"]
    run.decide("approve", arguments={"order": "A17", "amount": 50})
    assert run.output() and paid(mock) == [50] and overruled() == []


def test_an_overruling_is_told_of_the_other_triggers_and_a_refusal_fetches_nobody(site, mock):
    mock.script(refund(150), refund(150), DONE)
    workflow = publish(site, shop(mock, approve_over=LIMIT), rule(WITHIN_PRICE, "handoff"))
    assert "High stakes (needs a person too)" in site.start(workflow).case("business_rules")["summary"]
    set_rules(site, workflow, rule(WITHIN_PRICE, "handoff"), rule("{{call.amount}} < 100", name="Small"))
    assert site.start(workflow).output() and paid(mock) == []


def test_a_call_approved_for_another_trigger_is_checked_when_it_is_sent(site, mock):
    mock.script(refund(150), DONE)
    run = site.start(publish(site, shop(mock, approve_over=LIMIT), rule(DELIVERED)))
    run.case("complexity")
    mock.tools["get_order"] = lambda _: {"status": "refunded"}
    run.decide("approve")
    assert run.output() and paid(mock) == [] and mock.told(STOPPED)


def test_a_write_in_doubt_is_not_refused_as_if_it_had_never_been_sent(site, mock):
    mock.script(refund(40), DONE)
    mock.tools["refund"] = lambda _: Http(504) if len(paid(mock)) == 1 else {}
    run = site.start(publish(site, shop(mock), rule(DELIVERED), rule(WITHIN_PRICE, name="Price")))
    run.case("unknown_outcome")
    mock.tools["get_order"] = lambda _: ORDER | {"status": "refunded"}
    run.decide("approve")
    summary = run.case("business_rules")["summary"]
    assert "order › status: refunded" in summary and "Price" not in summary and paid(mock) == [40]
    run.decide("approve")
    assert run.output() and paid(mock) == [40, 40]


def test_no_call_is_made_while_the_rules_cannot_be_read(site, mock, monkeypatch):
    monkeypatch.setattr(LiveGuard, "rule_book", lambda _: 1 / 0)
    mock.script(refund(99), DONE)
    assert "The monitor failed" in site.start(publish(site, shop(mock), rule(WITHIN_PRICE))).case("errors")["summary"]
    assert paid(mock) == []


def test_only_a_person_who_was_told_that_the_rules_cannot_be_read_lets_a_call_past_them(site, mock, monkeypatch):
    run = site.start(publish(site, use_tool(mock), rule(WITHIN_PRICE)), {"amount": 99})
    run.case("errors")
    monkeypatch.setattr(LiveGuard, "rule_book", lambda _: 1 / 0)
    run.decide("approve")
    assert "The monitor failed" in run.case("errors")["summary"] and paid(mock) == []
    run.decide("approve")
    assert run.case("errors") and paid(mock) == [99]


def test_an_operator_is_bound_by_a_rule_about_the_record_but_not_about_the_requester(site, mock):
    mock.tools["get_order"] = lambda given: {"email": "bo@example.com", "is_sealed": given["id"] == "S1"}
    mock.script(call("ask_person", question="Whose is it?"))
    on_read = {"tool": "get_order", "order": "{{call.id}}"}
    rules = (
        rule("NOT({{order.is_sealed}})", **on_read),
        rule("{{order.email}} = {{requester.email}}", name="Own", **on_read),
    )
    site.start(publish(site, shop(mock), *rules)).case("asked")
    operator = Handoff.objects.get().run.started_by
    assert call_read_tool(Handoff.objects.get(), "get_order", {"id": "B22"}, operator).value["email"]
    with pytest.raises(Refused, match=NAME):
        call_read_tool(Handoff.objects.get(), "get_order", {"id": "S1"}, operator)
