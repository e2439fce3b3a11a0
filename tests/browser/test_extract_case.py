import json

import pytest
from playwright.sync_api import expect

from tests.jobs.person import Person
from tests.support import canvas
from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import block, chain
from tests.support.mock import say

pytestmark = pytest.mark.one_mode


def test_an_operator_sees_the_text_and_fills_in_only_what_is_missing(site, mock, visit):
    mock.script(say('{"number": "00123", "due": "31.12.2030", "total": "1,250"}'))
    fields = [{"name": "Number"}, {"name": "Due", "kind": "date"}, {"name": "Total", "kind": "number"}]
    end = block("end", output="{{extract.number}} {{extract.due}} {{extract.total}}")
    text = "<b>ACME</b>\nInvoice 00123, due 31.12.2030\n" + "1 teapot\n" * 60 + "Total 1,250"
    run = site.start(site.publish(chain(block("extract", text="{{start.message}}", fields=fields), end)), text)
    page = visit("operator", f"/inbox/{run.case()['id']}/", width=390)
    expect(page.get_by_role("region", name="The text that the model read")).to_have_text(text)
    assert_fits(page)
    assert_accessible(page)
    page.get_by_label("Total").fill("1250")
    page.get_by_role("button", name="Send my answer").click()
    page.wait_for_url("**/inbox/")
    assert run.output() == "00123 2030-12-31 1250"


def test_an_operator_corrects_a_list_beside_where_its_values_stand(site, mock, visit):
    lines = [{"what": "Pans", "price": "19,90 €"}, {"what": "Pots", "price": None}, {"what": "Summe", "price": "49,80"}]
    mock.script(say(json.dumps({"total": "49,80 €", "lines": lines})))
    parts = [{"name": "What"}, {"name": "Price", "kind": "money"}]
    settings = {"fields": [{"name": "Total", "kind": "money"}], "list_name": "Lines", "item_fields": parts}
    extract = block("extract", text="{{start.message}}", finds_list=True, **settings)
    workflow = site.publish(chain(extract, block("end", output="{{extract.items}}")))
    run = site.start(workflow, "Pans 19,90 €\nPots, 25 euros\nLids 4,90 €\nSumme 49,80 €")
    page = visit("operator", f"/inbox/{run.case()['id']}/", width=390)
    expect(page.get_by_role("group", name="Item 1")).to_contain_text("Line 1: “Pans 19,90 €”")
    assert_fits(page)
    assert_accessible(page)
    page.get_by_label("Remove item 3 of Lines").check()
    page.get_by_role("button", name="Add an item to Lines").click()
    page.keyboard.type("Lids")
    page.get_by_role("group", name="Item 4").get_by_label("Price").fill("4,90 €")
    page.get_by_role("button", name="Send my answer").click()
    expect(page.get_by_role("alert").first).to_contain_text("Correct the marked fields")
    page.set_viewport_size({"width": 1360, "height": 860})
    page.get_by_role("group", name="Item 2").get_by_label("Price").fill("25 EUR")
    page.get_by_role("button", name="Send my answer").click()
    page.wait_for_url("**/inbox/")
    prices = {"Pans": "19.90", "Pots": "25.00", "Lids": "4.90"}
    assert run.output() == [{"what": it, "price": {"amount": prices[it], "currency": "EUR"}} for it in prices]


def test_a_list_is_set_up_on_the_canvas(site, mock, visit):
    lead = Person(canvas.open_builder(visit, site, chain(block("end"))))
    lead.add("Extract", after="Start")
    lead.field("Find a list").check()
    lead.type("It is a list of", "Lines")
    lead.type("Name", "Price", row := lead.row("Values of each item", 1))
    lead.choose("Kind", "An amount of money", row)
    canvas.wait_until_saved(lead.page)
    lead.add("For each")
    lead.sees("List", "Extract › Lines")
