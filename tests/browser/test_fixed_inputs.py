from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.browser.test_tools_and_connections import begin
from tests.support import canvas
from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file

pytestmark = pytest.mark.one_mode
OWNER = {"column": "Email", "value": "{{requester.email}}"}


def test_inputs_are_fixed_from_lists_and_sharing_offers_to_limit_a_tool(visit, site, mock):
    name = f"Orders {uuid4().hex[:6]}"
    site.api("POST", f"/tables?filename={name}.csv", b"Order,Email,Note,State\nA-1,ann@example.com,,new\n")
    find = {"kind": "table_find", "name": "find", "effect": "read", "table": name, "match": ["Order"]}
    page = canvas.open_builder(visit, site, agent_file(mock, [find]))
    dialog = begin(page, "Add to a table")
    dialog.get_by_label("Table", exact=True).select_option(name)
    dialog.get_by_label(f"Rows of “{name}”").select_option("Only their own, by “Email”")
    dialog.get_by_label("“Note” is filled by").select_option("start.message")
    dialog.get_by_label("“State” is filled by").select_option("A fixed value")
    dialog.get_by_role("button", name="Save tool").click()
    expect(dialog.get_by_text("Give each fixed value")).to_be_visible()
    dialog.get_by_label("Fixed value: “State”").fill("open")
    assert_accessible(page)
    dialog.get_by_role("button", name="Save tool").click()
    added = canvas.saved_file(page, site)["actions"][1]
    assert (added["fixed"], added["owner"]) == ({"Note": "{{start.message}}", "State": "open"}, OWNER)
    canvas.publish(page)
    builder = page.url

    page.get_by_role("link", name="Share and start").click()
    page.get_by_role("button", name="Share the chat by link").click()
    expect(page.get_by_text(f"any visitor can read any row of “{name}”")).to_be_visible()
    assert_accessible(page)
    page.set_viewport_size({"width": 390, "height": 800})
    assert_fits(page)
    page.get_by_role("button", name="Limit and share").click()
    expect(page.get_by_label("Link to the chat")).to_be_visible()

    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(builder)
    assert canvas.saved_file(page, site)["actions"][0]["owner"] == OWNER
    dialog = begin(page, "Ask about tables")
    dialog.get_by_role("checkbox", name=name).check()
    dialog.get_by_role("button", name="Save tool").click()
    canvas.wait_until_saved(page)
    page.get_by_role("button", name="Publish").click()
    page.get_by_role("button", name="Limit and publish").click()
    expect(page.get_by_text("Version 3 is published.")).to_be_visible()
    assert canvas.saved_file(page, site)["actions"][2]["owners"] == {name: OWNER}
