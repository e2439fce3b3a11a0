import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import block, chain

pytestmark = pytest.mark.one_mode


def test_a_run_shows_its_items_and_an_operator_fills_in_the_form_of_one(site, visit):
    rule = {"value": "{{each.item}}", "test": "is", "against": "odd"}
    fields = [{"name": "Amount", "kind": "number"}, {"name": "Due", "kind": "date"}]
    file = chain(
        block("each", "for_each", items="{{start.items}}"),
        block("condition", rules=[rule]),
        block("ask", question="How much?", answer="form", fields=fields),
        block("end", output="{{ask.answer.amount}} by {{ask.answer.due}}"),
        beside=[block("fine", "end", output="fine"), block("all", "end", output="{{each.results}}")],
        links=[("condition", "no", "fine"), ("each", "done", "all")],
    )
    run = site.start(site.publish(file), {"items": ["even"] * 11 + ["odd"]})
    page = visit("admin", f"/runs/{run.id}/")
    expect(page.get_by_role("heading", name="11 of 12 parts done")).to_be_visible()
    expect(page.get_by_text("A person has part of this request.")).to_be_visible()
    expect(page.get_by_label("Condition block")).to_contain_text("See each item")
    expect(page.locator("[data-id=all]")).to_contain_text("Not reached")
    assert_accessible(page)

    operator = visit("operator", page.get_by_role("link", name="Open the case").get_attribute("href"), width=390)
    expect(operator.get_by_role("heading", level=1)).to_have_text("Order help, item 12, asks: “How much?”")
    operator.get_by_label("Amount").fill("19.90")
    operator.get_by_label("Due").fill("2030-12-31")
    assert_accessible(operator)
    assert_fits(operator)
    operator.get_by_role("button", name="Send my answer").click()

    expect(page.get_by_role("cell", name="19.90 by 2030-12-31").first).to_be_visible()
    page.goto(f"/runs/?workflow={run.state()['workflow']}")
    expect(page.locator(".run-list tbody tr")).to_have_count(1)
    page.goto(f"/runs/?parent={run.id}")
    expect(page.locator(".run-list tbody tr")).to_have_count(12)

    page.locator(".run-list tbody a").first.click()
    expect(page.get_by_label("Start block")).to_contain_text("Outside this item")
    expect(page.get_by_label("Condition block")).to_contain_text("Done")
    expect(page.locator("[data-id=fine]")).to_contain_text("Not reached")

    page.set_viewport_size({"width": 390, "height": 860})
    expect(page.get_by_label("Condition block")).not_to_be_in_viewport(ratio=1)
    strip = page.locator("#run-canvas")
    ends = {"source_position": {"x": 10, "y": 8}, "target_position": {"x": 350, "y": 8}}
    for _ in range(2):
        strip.drag_to(strip, **ends)
    expect(page.get_by_label("Start block")).to_be_in_viewport()
