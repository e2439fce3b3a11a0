import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file, block, chain
from tests.support.mock import call, say


@pytest.fixture
def held(site, mock):
    mock.script(call("refund", order="00123", amount=25, lines=[{"sku": "K1", "restock": True}]), say("Settled."))
    run = site.start(site.publish(agent_file(mock)))
    return run, f"/inbox/{run.case()['id']}/"


def test_a_case_arrives_and_leaves_without_a_reload(site, mock, visit):
    page = visit("operator", "/inbox/?q=Arriving")
    assert_accessible(page)
    mock.script(call("refund", order="A17"))
    run = site.start(site.publish(agent_file(mock, name="Arriving")))
    row = page.get_by_role("link", name="Arriving needs approval")
    expect(row).to_be_visible()
    expect(page).to_have_title(re.compile(r"^\(\d+\) Inbox"))
    assert_accessible(page)

    site.api("POST", f"/runs/{run.id}/cancel")
    expect(row).to_be_hidden()
    page.get_by_role("link", name="Done", exact=True).click()
    expect(row).to_contain_text("run was cancelled")


@pytest.mark.one_mode
def test_edits_keep_their_types_and_a_bad_one_loses_nothing(held, mock, visit):
    run, path = held
    page = visit("operator", path, color_scheme="dark")
    page.get_by_label("Amount").fill("19,75")
    page.get_by_label("Lines › 1 › restock").select_option("No")
    page.get_by_role("button", name="Approve and make it").click()
    expect(page.get_by_role("alert")).to_contain_text("“Amount” must be a plain number")
    assert_accessible(page)

    page.get_by_label("Amount").fill("19.75")
    page.get_by_role("button", name="Approve and make it").click()
    expect(page.get_by_text("you approved it")).to_be_visible()
    assert run.output() == "Settled."
    assert mock.calls("refund") == [{"order": "00123", "amount": 19.75, "lines": [{"sku": "K1", "restock": False}]}]
    page.goto(path)
    expect(page.get_by_role("region", name="What was decided")).to_contain_text("19.75")


@pytest.mark.one_mode
def test_a_case_is_decided_by_keyboard_on_a_phone(held, mock, visit):
    run, path = held
    page = visit("operator", path, width=390)
    assert_fits(page)
    page.get_by_role("radio", name="Approve").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Tab")
    page.keyboard.type("Outside the return window.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("you rejected it")).to_be_visible()
    assert run.output() == "Settled."
    assert mock.calls("refund") == []
    assert mock.told("Outside the return window.")


@pytest.mark.one_mode
def test_the_slower_operator_is_told_and_keeps_their_words(held, visit):
    run, path = held
    page = visit("operator", path)
    page.get_by_role("radio", name="Answer myself").check()
    page.get_by_label("Your answer").fill("A voucher is on its way.")
    run.decide("approve")
    expect(page.get_by_text("This case is closed: admin approved it")).to_be_visible()

    page.get_by_role("button", name="Send my answer").click()
    expect(page.get_by_role("alert")).to_contain_text("A voucher is on its way.")
    assert run.output() == "Settled."


@pytest.mark.one_mode
def test_markup_stays_text_on_the_case_page(site, mock, visit):
    markup = '</textarea><img src=x><b hx-get="/inbox/" hx-trigger="load">bold</b>'
    mock.script({**call("refund", **{markup: markup * 2}), "content": markup})
    run = site.start(site.publish(agent_file(mock, name=markup)), markup)
    page = visit("operator", f"/inbox/{run.case()['id']}/")
    expect(page.get_by_role("heading", level=1)).to_contain_text(markup)
    assert page.locator("main img, main b").count() == 0
    page.goto("/inbox/?q=textarea")
    expect(page.locator("#cases").get_by_text(markup).first).to_be_visible()
    assert page.locator("main img, main b").count() == 0


@pytest.mark.one_mode
def test_a_start_form_asks_for_the_fields_of_its_workflow(site, visit):
    fields = [{"name": "Order number"}, {"name": "Amount", "kind": "number"}, {"name": "Urgent", "kind": "yes_no"}]
    question = block("ask", question="Refund {{start.amount}} for {{start.order_number}}?", answer="text")
    workflow = site.publish(chain(block("start", fields=fields), question, block("end", output="{{ask.answer}}")))
    page = visit("admin", f"/workflows/{workflow}/run/")
    page.get_by_label("Order number").fill("00123")
    page.get_by_label("Amount").fill("25")
    assert_accessible(page)
    page.get_by_role("button", name="Start the run").click()
    page.get_by_role("link", name="Open the case").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("asks: “Refund 25 for 00123?”")
    page.get_by_label("Your answer").fill("Yes, go ahead.")
    page.get_by_role("button", name="Send my answer").click()
    expect(page.get_by_role("region", name="Where the run stands")).to_contain_text("Yes, go ahead.")
