"""Autosave never loses work silently, and never overwrites another tab's."""

import pytest
from playwright.sync_api import expect

from tests.support import canvas
from tests.support.canvas import open_builder, saved_file
from tests.support.files import agent_file
from tests.support.waiting import eventually

pytestmark = pytest.mark.one_mode


def rename(page, name):
    page.get_by_label("Workflow name").fill(name)


def name_in_latest_earlier_draft(page, site):
    address = page.url
    page.goto(f"{address}versions/")
    page.get_by_role("button", name="Restore earlier draft").first.click()
    expect(page.get_by_text("kept under Versions")).to_be_visible()
    page.goto(address)
    return saved_file(page, site)["name"]


def test_a_stale_tab_stops_saving_and_offers_a_reload(visit, site, mock):
    first = open_builder(visit, site, agent_file(mock))
    second = visit("builder", first.url)
    rename(first, "From the first tab")
    canvas.wait_until_saved(first)
    rename(second, "From the second tab")
    expect(second.get_by_role("alert")).to_contain_text("changed in another tab")
    second.get_by_role("button", name="Publish").click()
    expect(second.get_by_text("Not published")).to_be_visible()
    assert saved_file(first, site)["name"] == "From the first tab"
    rename(second, "From the second tab, later")
    second.get_by_role("button", name="Reload").click()
    expect(second.get_by_label("Workflow name")).to_have_value("From the first tab")
    assert name_in_latest_earlier_draft(second, site) == "From the second tab, later"


def test_two_tabs_closed_during_an_outage_both_keep_their_work(visit, site, mock):
    first = open_builder(visit, site, agent_file(mock))
    browser, address = first.context, first.url
    (second := browser.new_page()).goto(address)
    browser.route("**/draft/", lambda route: route.abort())
    for page, name in ((first, "From the first tab"), (second, "From the second tab")):
        rename(page, name)
        expect(page.get_by_role("alert")).to_contain_text("kept in this browser")
    second.close()
    first.on("dialog", lambda dialog: dialog.accept())
    first.goto("/workflows/")
    browser.unroute_all(behavior="wait")
    first.goto(address)
    expect(first.get_by_label("Workflow name")).to_have_value("From the second tab")
    assert saved_file(first, site)["name"] == "From the second tab"
    first.wait_for_function("() => !Object.keys(localStorage).some((key) => key.includes('unsaved'))")
    assert name_in_latest_earlier_draft(first, site) == "From the first tab"


def test_work_done_offline_is_guarded_and_saved_later(visit, site, mock):
    page = open_builder(visit, site, agent_file(mock))
    canvas.select(page, "Agent")
    page.context.set_offline(True)
    rename(page, "Written offline")
    expect(page.get_by_text("Not saved", exact=True)).to_be_visible()
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    page.get_by_role("link", name="Runs").click(no_wait_after=True)
    eventually(lambda: page.evaluate("1") and asked, "the warning")
    assert asked == ["beforeunload"]
    page.context.set_offline(False)
    assert saved_file(page, site)["name"] == "Written offline"


def test_being_signed_out_is_not_a_save(visit, site, mock):
    page = open_builder(visit, site, agent_file(mock))
    cookies = page.context.cookies()
    page.context.clear_cookies(name=next(one["name"] for one in cookies if "session" in one["name"]))
    rename(page, "Written signed out")
    expect(page.get_by_role("alert")).to_contain_text("signed out")
    page.context.add_cookies(cookies)
    assert saved_file(page, site)["name"] == "Written signed out"


def test_edits_made_during_a_slow_save_follow_it(visit, site, mock):
    page, held = open_builder(visit, site, agent_file(mock)), []
    page.route("**/draft/", lambda route: route.continue_() if held else held.append(route))
    rename(page, "One")
    eventually(lambda: page.evaluate("1") and held, "the first save")
    rename(page, "Two")
    page.keyboard.press("Control+s")
    held[0].continue_()
    assert saved_file(page, site)["name"] == "Two"


def test_leaving_just_after_an_edit_saves_it_first(visit, site, mock):
    page = open_builder(visit, site, agent_file(mock))
    rename(page, "Left in a hurry")
    page.get_by_role("link", name="Workflows").click()
    expect(page.get_by_role("link", name="Left in a hurry", exact=True)).to_be_visible()


def test_a_save_whose_reply_was_lost_is_no_conflict(visit, site, mock):
    page = open_builder(visit, site, agent_file(mock))
    page.route("**/draft/", lambda route: (route.fetch(), route.abort()))
    rename(page, "Arrived")
    expect(page.get_by_text("Not saved", exact=True)).to_be_visible()
    rename(page, "Written after it")
    page.unroute_all(behavior="wait")
    assert saved_file(page, site)["name"] == "Written after it"


def test_unsaved_work_outlives_a_reload_but_never_overwrites_newer_work(visit, site, mock):
    page = open_builder(visit, site, agent_file(mock))
    page.on("dialog", lambda dialog: dialog.accept())
    workflow = f"/workflows/{page.url.split('/')[-2]}"

    def edit_unheard(name):
        page.route("**/draft/", lambda route: route.abort())
        rename(page, "At first")
        expect(page.get_by_role("alert")).to_contain_text("kept in this browser")
        rename(page, name)
        page.goto("/workflows/")
        page.unroute_all(behavior="wait")

    edit_unheard("Kept")
    page.goto(f"{workflow}/")
    expect(page.get_by_label("Workflow name")).to_have_value("Kept")
    assert saved_file(page, site)["name"] == "Kept"

    edit_unheard("Too late")
    site.api("PUT", workflow, agent_file(mock, name="Newer"))
    page.goto(f"{workflow}/")
    page.get_by_role("button", name="Reload their version").click()
    expect(page.get_by_label("Workflow name")).to_have_value("Newer")
    assert saved_file(page, site)["name"] == "Newer"
    assert name_in_latest_earlier_draft(page, site) == "Too late"
