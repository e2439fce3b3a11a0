from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file
from tests.support.sharing import agree_in_browser
from tests.support.waiting import eventually

pytestmark = pytest.mark.one_mode


def test_a_builder_sets_the_cap_and_a_visitor_is_told_when_it_is_used_up(site, mock, visit):
    eventually(lambda: f"{datetime.now(UTC):%H%M}" < "2357", "a day that will outlast the test", 200)
    workflow = site.publish(agent_file(mock, name="Capped help"))
    page = visit("builder", f"/workflows/{workflow}/starts/")
    page.get_by_role("button", name="Share the form by link").click()
    agree_in_browser(page)
    page.get_by_text("Change the cap").click()
    page.get_by_label("Tokens a day").fill("10")
    page.get_by_role("button", name="Save cap").click()
    expect(page.locator("#cap")).to_contain_text("0 of 10 tokens")

    link = page.get_by_label("Link to the form").input_value()
    visitor = visit(None, link, width=390)
    visitor.get_by_role("textbox").fill("Where is my kettle?")
    visitor.get_by_role("button", name="Send").click()
    expect(visitor.get_by_text("Done.")).to_be_visible()
    visitor.goto(link)
    expect(visitor.get_by_text("reached its limit for today")).to_be_visible()
    assert_fits(visitor)

    page.goto("/workflows/")
    page.get_by_role("link", name="Raise the cap").click()
    assert_accessible(page)
    page.get_by_label("Tokens a day").fill("2,000,000")
    page.get_by_role("button", name="Save cap").click()
    expect(page.locator("#cap")).to_contain_text("15 of 2,000,000 tokens")
