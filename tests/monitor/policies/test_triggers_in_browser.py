import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file
from tests.support.mock import call, say

pytestmark = pytest.mark.one_mode


def unfold(page, kind):
    page.locator(f"#trigger-{kind} > summary").click()


def test_a_limit_set_on_screen_governs_the_next_run_and_can_be_undone(site, mock, visit):
    workflow = site.publish(agent_file(mock))
    page = visit("admin", f"/triggers/{workflow}/")
    unfold(page, "repetition")
    page.get_by_label("Identical calls allowed").fill("0")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Nothing was saved")).to_be_visible()
    expect(page.get_by_label("Identical calls allowed")).to_be_focused()
    page.get_by_label("Identical calls allowed").fill("1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("group", name="Repetition")).to_contain_text("Own setting")

    mock.script(*[call("get_order", id="A1") for _ in range(2)])
    site.start(workflow, "Where is A1?").case("repetition")
    assert len(mock.calls("get_order")) == 1

    page.get_by_role("link", name="Default triggers").click()
    expect(page.locator(f'a[href="/triggers/{workflow}/"]')).to_be_visible()
    assert_accessible(page)
    page.locator(f'a[href="/triggers/{workflow}/"]').click()
    page.get_by_role("link", name="Follow the default again").click()
    expect(page.get_by_text("identical calls allowed: from 1 to the default")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Follow the default").click()
    expect(page.get_by_label("Identical calls allowed")).to_have_value("")


def test_moving_a_setting_shows_its_back_test_unsaved_and_a_listed_run_opens_at_the_step(site, mock, visit):
    workflow = site.publish(agent_file(mock))
    mock.script(call("get_order", id="A1"), call("get_order", id="A1"), say("It is on its way."))
    site.start(workflow, "Where is A1?").output()
    page = visit("admin", f"/triggers/{workflow}/")
    backtest, limit = page.locator("#backtest"), page.get_by_label("Identical calls allowed")
    expect(backtest).to_contain_text("would have stopped 0 of 1 run")
    unfold(page, "repetition")

    held = []
    page.route("**/backtest/", lambda route: held.append(route), times=1)
    with page.expect_request("**/backtest/"):
        limit.fill("9")
    expect(backtest).not_to_contain_text("stopped")
    with page.expect_event("requestfailed"):  # the answer for 9 is given up
        limit.fill("1")
    expect(backtest).to_contain_text("would have stopped 1 of 1 run: 1 with no label")
    expect(page.locator("#state-repetition")).to_contain_text("Unsaved")
    assert site.api("GET", f"/workflows/{workflow}/policy") == {}

    backtest.get_by_text("Runs that would have been stopped").click()
    assert_accessible(page)
    with page.expect_popup() as opened:
        backtest.get_by_role("link").click()
    expect(opened.value.locator(".step:target")).to_contain_text("Get order")

    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_role("button", name="Careful").click()
    expect(page.get_by_role("button", name="Careful")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#backtest-line")).to_contain_text("Not saved yet")
    assert_fits(page)
