"""Budgets, the admin's own rule and what is usual, in real runs."""

import json
import threading
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file, block
from tests.support.mock import Http, call, completion, say
from tests.support.waiting import eventually
from tests.workflows.blocks.test_for_each import each_file, statuses
from tests.workflows.tools.test_workflow import tool_for

RULE = {"mode": "handoff", "rule": "Never promise a date."}


def searching():
    """A turn that never repeats itself."""
    numbers = iter(range(1000))
    return lambda _: call("get_order", id=f"A{next(numbers)}")


def is_for_the_judge(request):
    return RULE["rule"] in request["messages"][0]["content"] and "tools" not in request


def with_judge(mock, verdict, *turns):
    mock.script(*turns)
    agent = mock.model
    mock.model = lambda request: verdict(request) if is_for_the_judge(request) else agent(request)


def strict(request):
    step = json.loads(request["messages"][1]["content"])["next_step"]
    return say(json.dumps({"reason": "It names a day.", "verdict": "breaks" if "Friday" in str(step) else "keeps"}))


@pytest.fixture
def priced(visit):
    """A turn of the mock, 12 tokens in and 3 out, then costs 0.00006."""
    page = visit("admin", "/models/")

    def give(sent, written):
        page.goto("/models/environment/prices/")
        page.get_by_label("A million input tokens").fill(sent)
        page.get_by_label("output tokens").fill(written)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("heading", name="Models", exact=True)).to_be_visible()

    give("2.5", "10")
    yield page
    give("", "")


def test_money_is_counted_from_the_admins_prices_with_requests_that_failed(site, mock, priced):
    expect(priced.get_by_text("A million tokens cost 2.50 in and 10.00 out")).to_be_visible()
    priced.get_by_role("link", name="Prices of mock").click()
    expect(priced.get_by_label("A million input tokens")).to_have_value("2.50")
    assert_accessible(priced)
    assert_fits(priced)
    mock.script(say(""), searching())
    run = site.start(site.publish(agent_file(mock), budget={"money": 0.00018}))
    assert "allows 0.00018 in money, and the run has used 0.00018" in run.case("budget")["summary"]
    assert [Decimal(one["cost"]) for one in run.events("charged")] == [Decimal("0.00006")] * 3


def test_a_server_that_reports_no_usage_is_estimated(site, mock):
    turn = searching()
    mock.script(lambda request: Http(200, completion(turn(request)) | {"usage": None}))
    run = site.start(site.publish(agent_file(mock), budget={"tokens": 500}))
    assert "by an estimate" in run.case("budget")["summary"]


def test_a_workflow_used_as_a_tool_spends_its_callers_turns_in_one_case(site, mock):
    turn = searching()
    mock.script(call("check", message="Look."), *[turn] * 6, say("Found."), say("Done."))
    inner = site.publish(agent_file(mock, name="Inner"), budget={"turns": 5})
    run = site.start(site.publish(agent_file(mock, [tool_for(site, inner)]), budget={"turns": 5}))
    run.case("budget")
    assert len(mock.requests) == 5
    run.decide("resume", guidance="Nearly there.")
    assert run.output() == "Done."
    assert mock.told("Nearly there.")
    assert [one["turns"] for one in run.events("parts_spent")] == [4, 3]


def test_items_share_their_parents_tokens_but_not_its_turns_and_stop_in_one_case(site, mock, visit):
    body = block("agent", instructions="Read.", task="{{each.item}}"), block("end", output="{{agent.answer}}")
    workflow = site.publish(each_file(*body), budget={"turns": 2, "tokens": 150})
    run = site.start(workflow, {"items": [f"Invoice {n}" for n in range(18)]})
    case = run.case("budget")
    assert 10 <= len(mock.requests) <= 12
    assert set(statuses(run)) == {"succeeded", "queued"}
    expect(visit("operator", f"/inbox/{case['id']}/").get_by_text("allows 150 tokens").first).to_be_visible()
    run.decide("resume")
    assert run.output() == [{"Result": "Done."}] * 18
    assert sum(one["tokens"] for one in run.events("parts_spent")) == 15 * len(mock.requests) == 15 * 18


def test_items_on_a_model_with_no_price_stop_once_and_can_be_cancelled(site, mock):
    body = block("agent", instructions="Read.", task="{{each.item}}"), block("end", output="{{agent.answer}}")
    run = site.start(site.publish(each_file(*body), budget={"money": 5}), {"items": list("abcdefgh")})
    assert "gives “mock” a price" in run.case("budget")["summary"]
    run.decide("cancel")
    assert run.rest()["status"] == "cancelled"
    assert set(statuses(run)) == {"succeeded", "cancelled"}


def test_the_own_rule_holds_a_write_and_an_answer_and_each_is_judged_once(site, mock):
    with_judge(mock, strict, call("get_order"), call("add_note", text="By Friday"), say("It comes on Friday."))
    run = site.start(site.publish(agent_file(mock), own_rule=RULE))
    assert "It names a day." in run.case("own_rule")["summary"]
    assert not mock.calls("add_note")
    run.decide("approve")
    run.case("own_rule")
    run.decide("approve")
    assert run.output() == "It comes on Friday."
    assert [(one["breaks"], one["tokens"]) for one in run.events("judged")] == [(True, 15)] * 2
    assert sum(map(is_for_the_judge, mock.requests)) == 2


@pytest.mark.parametrize("fault", [say("Looks fine to me."), say('{"verdict": "maybe"}'), Http(500), "gone"])
def test_a_judge_that_fails_lets_nothing_through(site, mock, fault):
    with_judge(mock, lambda _: fault, call("add_note"))
    run = site.start(site.publish(agent_file(mock), own_rule=RULE | {"model": "Gone" if fault == "gone" else ""}))
    assert "could not be checked" in run.case("own_rule")["summary"]
    assert not mock.calls("add_note")


def test_no_write_follows_a_cancel_during_a_judgement(site, mock):
    asked, gate = threading.Event(), threading.Event()
    with_judge(mock, lambda request: asked.set() or (gate.wait(60) and strict(request)), call("add_note"), say("Ok."))
    workflow = site.publish(agent_file(mock), own_rule=RULE)
    run = site.start(workflow)
    assert asked.wait(60)
    site.api("POST", f"/runs/{run.id}/cancel")
    gate.set()
    assert site.start(workflow).output() == "Ok."
    assert not mock.calls("add_note")
    assert not run.events("judged")


def test_a_tool_that_is_far_slower_than_usual_is_noticed_while_it_hangs(site, mock):
    mock.model = lambda request: say("Here.") if request["messages"][-1]["role"] == "tool" else call("get_order")
    workflow = site.publish(agent_file(mock), latency={"usual_mode": "handoff"})
    for _ in range(13):
        assert site.start(workflow).output() == "Here."
    mock.tools["get_order"] = mock.hang
    run = site.start(workflow)
    assert "usually answers within" in run.case("latency")["summary"]
    assert eventually(lambda: run.events("alarm"), "the alarm")[-1]["evidence"]["seconds"] < 30
