import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file
from tests.support.mock import call, say
from tests.support.waiting import eventually

pytestmark = pytest.mark.one_mode


@pytest.mark.parametrize("width, scheme", [(1360, "light"), (390, "dark")])
def test_workers_count_runs_and_the_charts_and_the_canvas_lead_to_them(site, mock, visit, width, scheme):
    workflow = site.publish(agent_file(mock))
    site.start(workflow, "Say hello").output()
    site.api("PUT", f"/workflows/{workflow}", agent_file(mock, instructions="Refund what is broken."))
    site.api("POST", f"/workflows/{workflow}/publish")
    mock.script(call("refund", id="A17"), say("Here you are."))
    run = site.start(workflow, "Refund order A17")
    run.decide("approve", needed=True)
    run.output()
    address = f"/dashboard/?workflow={workflow}&period=12m"
    page = visit("operator", width=width, color_scheme=scheme)
    eventually(lambda: "2 in all" in page.request.get(address).text(), "both runs on the dashboard")
    page.goto(address)
    stalled = page.locator("#stall-canvas").get_by_role("link", name="Agent: 1 stalled")
    expect(stalled).to_be_visible()
    expect(page.locator("#stall-canvas")).to_contain_text("refund")
    page.get_by_text("Show as a table").first.click()
    assert_accessible(page)
    assert_fits(page)

    page.get_by_role("link", name="How runs ended as CSV").focus()
    page.keyboard.press("Tab")
    expect(page.locator("[data-reading]").first).to_contain_text("finished alone: 1")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Show as a table").first).to_be_focused()
    for key in ("Shift+Tab", "End", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("Finished with a person")
    expect(page.locator(".lead")).to_have_text(["Refund order A17"])

    page.goto(address)
    stalled.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Stalled at Agent")
    page.goto(address)
    page.get_by_role("link", name="Side by side").click()
    expect(page.get_by_role("row", name="Total handoffs")).to_have_text("Total handoffs01+1")
    assert_accessible(page)
    assert_fits(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="The comparison as CSV").click()
    assert "Total handoffs,0,,,1,,,1" in download.value.path().read_text()
