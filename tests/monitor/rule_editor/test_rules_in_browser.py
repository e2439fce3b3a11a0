import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import action, agent_file
from tests.support.mock import call, say

pytestmark = pytest.mark.one_mode
ANN = {"id": "C-1", "email": "ann@example.com"}
ORDERS = {
    "A17": {"email": ANN["email"], "status": "delivered", "price": 22.5, "lines": [{"sku": "teapot"}]},
    "B22": {"email": "bo@example.com", "status": "packing", "price": 80, "lines": [{"sku": "kettle"}]},
}


@pytest.fixture
def shop(site, mock):
    def inputs(**kinds):
        return {"properties": {name: {"type": kind} for name, kind in kinds.items()}, "required": list(kinds)}

    mock.tools["get_order"] = lambda given: ORDERS[given["id"]]
    actions = [
        action(mock, "get_order", parameters=inputs(id="string")),
        action(mock, "refund_order", "write", parameters=inputs(order="string", amount="number")),
    ]
    return site.publish(agent_file(mock, actions))


def refund(site, mock, workflow, order, amount):
    mock.script(call("get_order", id=order), call("refund_order", order=order, amount=amount), say("That is all."))
    run = site.start(workflow, f"Refund {amount} for {order}.", requester=ANN)
    run.output()
    return run


def redrawn(page, act):
    """Does something that has the controls drawn again, and waits until they are."""
    page.evaluate("document.querySelector('#rule-fields > input').dataset.old = ''")
    act()
    expect(page.locator("[data-old]")).to_have_count(0)


def choose(page, label, words):
    select = page.get_by_label(label, exact=True)
    value = select.locator("option").filter(has_text=re.compile(f"^{words}")).first.get_attribute("value")
    redrawn(page, lambda: select.select_option(value))


def press(page, name):
    redrawn(page, page.get_by_role("button", name=name).click)


def begin_rule(page, name):
    page.get_by_role("link", name="Add a rule").click()
    page.get_by_label("Name", exact=True).fill(name)
    choose(page, "Tool", "Refund order")
    press(page, "Add a look-up")


def test_an_admin_makes_an_ownership_rule_and_a_limit_from_lists_and_each_refuses_a_run(site, mock, visit, shop):
    for order, amount in (("A17", 10), ("B22", 5), ("A17", 99)):
        refund(site, mock, shop, order, amount)
    page = visit("admin", f"/triggers/{shop}/rules/")
    backtest, trial = page.locator("#rule-backtest"), page.locator("#verdict")

    begin_rule(page, "Only your own orders")
    expect(page.get_by_label("Look-up 1: id")).to_have_value("call.order")
    choose(page, "Condition 1: value", "the order’s email")
    choose(page, "Condition 1: compared with", "the requester’s email")
    expect(backtest).to_contain_text("would have stopped 1 of 3 runs")
    expect(backtest).to_contain_text("Refund 5 for B22.")
    expect(trial).to_contain_text("Refused")
    expect(trial).to_contain_text("bo@example.com")
    held = []
    page.route("**/rules/backtest/", lambda route: held.append(route), times=1)
    with page.expect_request("**/rules/backtest/"):
        press(page, "Narrow it down")
    with page.expect_response("**/rules/backtest/"):  # the held one would undo the choice, so it is asked anew
        page.get_by_label("A past call").select_option(index=0)
    expect(page.locator("#rule-trial.htmx-request")).to_have_count(0)
    expect(trial).to_contain_text("Allowed")
    page.get_by_label("A past call").select_option(index=1)
    expect(trial).to_contain_text("Refused")
    assert_accessible(page)
    page.get_by_role("button", name="Save the rule").click()

    begin_rule(page, "Refunds stay within the price")
    choose(page, "Condition 1: value", "the order’s status")
    page.get_by_label("Condition 1: typed value").fill("delivered")
    press(page, "Add a condition")
    expect(page.get_by_label("Condition 2: value")).to_be_focused()
    choose(page, "Condition 2: value", "the total amount of all calls")
    choose(page, "Condition 2: compared with", "the order’s price")
    expect(backtest).to_contain_text("would have stopped 2 of 3 runs")
    page.set_viewport_size({"width": 390, "height": 800})
    assert_fits(page)
    page.get_by_label("Name", exact=True).press("Enter")
    expect(page.get_by_role("listitem").last).to_contain_text(
        "Before Refund order, look up the order. The order’s status must be “delivered”, and the total amount of all "
        "calls for that order must be at most the order’s price. Otherwise refuse."
    )

    made_before = len(mock.calls("refund_order"))
    mock.tools["get_order"] = lambda given: ORDERS[given["id"]] | {"status": "delivered"}
    for order, amount, rule in (("B22", 6, "Only your own orders"), ("A17", 30, "Refunds stay within the price")):
        alarms = refund(site, mock, shop, order, amount).events("alarm")
        assert [alarm["evidence"]["rule"] for alarm in alarms if alarm["kind"] == "business_rules"] == [rule]
    assert len(mock.calls("refund_order")) == made_before
    page.reload()
    expect(page.get_by_text("Fired 1 time: 1 refused.")).to_have_count(2)
    assert_accessible(page)


def test_with_no_past_runs_a_sample_is_fetched_and_what_was_typed_survives_a_mistake(site, mock, visit, shop):
    page = visit("admin", f"/triggers/{shop}/rules/")
    begin_rule(page, "No kettles")
    page.get_by_label("Id", exact=True).fill("A17")
    redrawn(page, lambda: page.keyboard.press("Enter"))
    choose(page, "Condition 1: value", "each of the order’s lines")
    choose(page, "Condition 1: test", "must be none of")
    page.get_by_label("Condition 1: values, one a line").fill("kettle\n{{call.order}}")
    press(page, "Narrow it down")
    choose(page, "Only when 1: value", "the call’s amount")
    choose(page, "Only when 1: test", "is more than")
    page.get_by_label("Only when 1: typed value").fill("lots")
    page.get_by_role("button", name="Save the rule").click()
    expect(page.get_by_role("group", name="Only when 1")).to_contain_text("“lots” is not a number")
    expect(page.get_by_label("Only when 1: typed value")).to_be_focused()
    assert_accessible(page)
    page.get_by_label("Only when 1: typed value").fill("20")
    page.get_by_label("Otherwise").focus()
    redrawn(page, lambda: page.keyboard.press("ArrowDown"))
    expect(page.get_by_label("Otherwise")).to_be_focused()
    press(page, "Edit as a formula")
    formula = (
        "IF({{call.amount}} > 20, ALL({{order.lines}}, "
        'NOT(ONE_OF({{item.sku}}, "kettle", "{" & "{call.order}}"))), TRUE)'
    )
    expect(page.get_by_label("Formula")).to_have_value(formula)
    press(page, "Use the drop-downs")
    page.get_by_role("button", name="Save the rule").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    (rule,) = site.api("GET", f"/workflows/{shop}/policy")["business_rules"]["rules"]
    assert (rule["require"], rule["lookups"]["order"]["arguments"]) == (formula, {"id": "{{call.order}}"})
    assert rule["otherwise"] == "handoff"
    assert mock.calls("get_order") == [{"id": "A17"}]
