"""The README's five-minute tour, from a first start with no key."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.site import PASSWORD

pytestmark = pytest.mark.one_mode


def start(page, suggestion):
    page.goto("/workflows/")
    page.get_by_role("link", name="Run Refund desk").click()
    expect(page.get_by_text("Practice model (scripted)")).to_be_visible()
    page.get_by_role("button", name=suggestion).click()
    page.get_by_role("button", name="Start the run").click()


def open_case(page, headline):
    expect(page.get_by_text("A person has this request")).to_be_visible(timeout=40_000)
    page.get_by_role("link", name=re.compile("Open the case")).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(headline)
    expect(page.get_by_text("Practice model (scripted)").first).to_be_visible()


def result(page):
    return page.get_by_role("region", name="Where the run stands")


def test_the_tour(new_site, visit):
    site = new_site()
    page = visit(None, re.search(r"/join/\S+", site.log.read_text())[0], on=site)
    page.get_by_label("Name").fill("admin")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    page.locator("form button").click()
    assert_accessible(page)
    page.get_by_role("link", name="Try the sample").click()
    assert_accessible(page)

    start(page, "Goes well")
    expect(result(page)).to_contain_text("Your order A-1001 (Desk lamp) is shipped.")

    page.goto("/workflows/")
    expect(page.get_by_role("link", name="Try the sample")).to_have_count(0)

    start(page, "Gets stuck in a loop")
    open_case(page, "three times and got “not found” each time")
    page.get_by_label("What should the agent know or do?").fill("The kettle is order A-1006.")
    page.get_by_role("button", name="Send and carry on").click()
    expect(result(page)).to_contain_text("I found your order: it is A-1006 (Kettle, 41.00).")

    start(page, "Hangs on a slow service")
    open_case(page, "“track parcel” (order: A-1002) did not answer")
    page.get_by_label("The result", exact=True).fill("It arrives on Monday.")
    page.get_by_role("button", name="Give it and carry on").click()
    expect(result(page)).to_contain_text("It arrives on Monday.")

    start(page, "Needs approval")
    open_case(page, "needs approval for “refund order”")
    expect(page.get_by_role("region", name="Summary")).to_contain_text("Add note (order: A-1003")
    page.set_viewport_size({"width": 390, "height": 800})
    assert_fits(page)
    assert_accessible(page)
    page.get_by_label("Refunded").fill("200.00")
    page.get_by_role("button", name="Approve and make it").click()
    expect(result(page)).to_contain_text("I have refunded 200.00 for order A-1003.")

    start(page, "Stopped by a rule")
    expect(result(page)).to_contain_text("I cannot refund order A-1005 yet, because it is still being packed.")
    expect(page.get_by_text("Only a delivered order is refunded").first).to_be_visible()
    expect(page.get_by_text("Order › status")).to_be_visible()
    page.get_by_role("link", name="Open in the builder").click()
    page.get_by_role("link", name="Business rules").click()
    expect(page.get_by_text("Fired 1 time: 1 refused.")).to_be_visible()

    page.goto("/workflows/")
    page.get_by_role("link", name="Run Refund desk").click()
    page.get_by_label("Message").fill("Write me a poem.")
    page.get_by_role("button", name="Start the run").click()
    expect(result(page)).to_contain_text("add a real model")
