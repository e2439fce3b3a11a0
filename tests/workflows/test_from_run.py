import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import Http, call, say
from workflows.builder.from_run.wiring import Wiring

pytestmark = pytest.mark.one_mode
ORDERS = {"A17": {"Order total": 25, "buyer": "Ann Lee"}, "B52": {"Order total": 70.5, "buyer": "Bo Park"}}
AMOUNT = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}


def test_a_run_shows_its_plan_live_and_becomes_a_draft_that_repeats_the_work(site, mock, visit):
    mock.tools = {"get_order": lambda given: ORDERS[given["id"]], "search": lambda _: Http(404)}
    steps = [{"step": f"Use <b>{tool}</b>", "tool": tool, "done_when": "it works"} for tool in ("get_order", "refund")]
    refund = call("refund", amount=25, lines=[{"order": "A17", "count": 1}], why="For Ann Lee", urgent=False)
    mock.script(call("set_plan", steps=steps), call("search"), call("get_order", id="A17"), refund, say("Refunded."))
    actions = [action(mock, "search"), action(mock, "get_order"), action(mock, "refund", "write")]
    workflow = site.publish(agent_file(mock, actions, decomposition=True), complexity={"tools": ["refund"]})
    run = site.start(workflow, "Refund order A17, please.")
    case = run.case("complexity")

    desk = visit("operator", f"/inbox/{case['id']}/", width=390)
    expect(desk.locator(".plan .badge")).to_have_text(["Done", "Open"])
    assert_fits(desk)
    markdown = desk.request.get(desk.get_by_role("link", name="Markdown").get_attribute("href")).text()
    assert r"1. Open: Use \<b\>refund\</b\> (refund). Done when: it works" in markdown
    page = visit("builder", f"/runs/{run.id}/")
    expect(page.locator(".plan strong").first).to_have_text("1. Use <b>get_order</b>")
    run.decide("approve")
    expect(page.locator(".plan .badge")).to_have_text(["Done", "Done"])
    expect(page.get_by_text("2 steps", exact=True)).to_be_visible()
    expect(page.get_by_text("Attention filter")).to_have_count(1)
    assert_accessible(page)
    page.get_by_role("button", name="Save as a draft workflow").click()
    expect(page.get_by_text("These keep the values of that run: Refund › lines.0.count")).to_be_visible()

    draft = int(page.url.rstrip("/").rpartition("/")[2])
    site.api("POST", f"/workflows/{draft}/publish")
    mock.script(say(json.dumps({"id": "B52"})), say("Bo is refunded."))
    again = site.start(draft, "I want my money back for B52.")
    again.case("complexity")
    again.decide("approve")
    assert again.output() == "Bo is refunded."
    assert "A17" not in json.dumps(mock.requests[-2:])
    sent = {"amount": 70.5, "lines": [{"order": "B52", "count": 1}], "why": "For Bo Park", "urgent": False}
    assert (mock.calls("refund")[1:], len(mock.calls("search"))) == ([sent], 1)


@pytest.mark.parametrize(
    ("value", "template"),
    [
        (1, "1"),
        ("A1", "A1"),
        ("A17", "{{details.id}}"),
        (25.0, "{{found.total}}"),
        ("{{found.total}}", "{ {found.total}}"),
        ("25 of 250 or 25.5", "{{found.total}} of 250 or 25.5"),
    ],
)
def test_only_a_whole_and_telling_value_is_wired(value, template):
    wiring = Wiring("Send 1 kettle, order A17.", "details")
    wiring.learn("found", {"total": "25", "page": 1})
    assert wiring.template_for("Get order", "id", value) == template


def test_use_a_tool_keeps_the_limit_for_approval_and_holds_values_that_do_not_fit(site, mock):
    refund = action(mock, "refund", "write", parameters=AMOUNT, approve_over={"input": "amount", "amount": 100})
    use = block("tool", tools=["refund"], inputs=[{"name": "amount", "value": "{{start.message}}", "kind": "number"}])
    workflow = site.publish(chain(use, block("end", output="{{tool.result.ok}}"), actions=[refund]))
    assert site.start(workflow, "99.50").output() is True
    site.start(workflow, "101").case("complexity")
    assert "is not of type 'number'" in site.start(workflow, "lots").case("errors")["summary"]
    assert mock.calls("refund") == [{"amount": 99.5}]
