import csv
import threading
import uuid

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file
from tests.support.mock import call, say

pytestmark = pytest.mark.one_mode
NO_SOCKETS = "window.WebSocket = class extends EventTarget { send() {} close() {} }"


def held_back(site, mock):
    """A workflow whose run stops for a person only once the test lets its model answer."""
    gate, name = threading.Event(), f"Pay {uuid.uuid4().hex[:6]}"
    mock.script(lambda _: gate.wait(60) and call("refund", to="Zebracorn"), say("Paid."))
    return gate, name, site.publish(agent_file(mock, name=name))


def limit_to_new_team(site, visit, name):
    site.token("operator2")
    page = visit("admin", "/teams/")
    page.get_by_label("Team name").fill(name)
    page.get_by_role("button", name="Make a team").click()
    page.get_by_role("checkbox", name="operator2").check()
    assert_accessible(page)
    page.get_by_role("button", name="Save the team").click()
    form = page.get_by_role("form", name="Routing rule")
    form.get_by_label("Workflow").select_option(label=name)
    form.get_by_label("Team", exact=True).select_option(label=name)
    form.get_by_label("Only this team may see it").check()
    form.get_by_role("button", name="Save the rule").click()
    expect(page.get_by_role("row").filter(has_text=name).last).to_contain_text("Only them")
    return page


def run_page(visit, role, run, has_sockets=True):
    page = visit(role, "/account/")
    if not has_sockets:
        page.add_init_script(NO_SOCKETS)
    page.goto(f"/runs/{run}/")
    expect(page.get_by_text("The model is thinking…")).to_be_visible()
    return page


@pytest.mark.parametrize("has_sockets", [True, False])
def test_an_open_run_page_shuts_when_the_limit_begins_and_the_starter_still_gets_the_result(
    site, mock, visit, has_sockets
):
    gate, name, workflow = held_back(site, mock)
    limit_to_new_team(site, visit, name).close()
    for role in ("operator", "builder", "operator2"):
        site.cookies(role)
    run = site.api("POST", f"/workflows/{workflow}/runs", {"input": {"message": "Pay them"}}, "builder")["id"]
    site.started.append(run)
    outsider, frames = visit("operator", "/account/"), []
    outsider.on(
        "websocket", lambda one: "/runs/" in one.url and one.on("framereceived", lambda sent: frames.append(sent))
    )
    if not has_sockets:
        outsider.add_init_script(NO_SOCKETS)
    outsider.goto(f"/runs/{run}/")
    starter, member = (run_page(visit, role, run, has_sockets) for role in ("builder", "operator2"))

    gate.set()
    expect(member.locator("#steps")).to_contain_text("Zebracorn")
    expect(outsider.get_by_role("heading", name="You can no longer see this run")).to_be_visible()
    expect(starter.get_by_text("You started it")).to_be_visible()
    assert bool(frames) == has_sockets
    assert "Zebracorn" not in "".join(frames) + outsider.content() + starter.content()
    assert_accessible(starter)

    (case,) = site.api("GET", f"/handoffs?run={run}", role="operator2")["items"]
    site.api("POST", f"/handoffs/{case['id']}/decision", {"action": "approve"}, "operator2")
    expect(starter.get_by_text("Paid.")).to_be_visible()
    expect(member.locator("#run-outcome")).to_contain_text("Paid.")
    expect(member.locator(".step-call", has_text="Refund")).to_have_count(1)


def test_an_admin_finds_a_change_in_the_audit_log_on_a_phone_and_exports_it(site, mock, visit):
    _, name, _ = held_back(site, mock)
    page = limit_to_new_team(site, visit, name)
    page.set_viewport_size({"width": 390, "height": 800})
    assert_accessible(page)
    assert_fits(page)
    page.goto("/audit/")
    page.get_by_label("Kind").select_option("people")
    page.get_by_role("searchbox").fill(name)
    page.keyboard.press("Enter")
    sentences = [f"added operator2 to the team “{name}”", f"created the team “{name}”"]
    expect(page.locator("tbody td:last-child")).to_have_text([f"admin {one}" for one in sentences])
    assert_accessible(page)
    assert_fits(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export as CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert [row["What"] for row in csv.DictReader(file)] == sentences
