import json
import re
import threading
import uuid

import pytest
from playwright.sync_api import expect

from tests.handoffs.decisions.call_form.test_edits import HELD, REFUND
from tests.support.browser import assert_accessible, assert_fits
from tests.support.connections import connect
from tests.support.files import action, agent_file
from tests.support.mock import call, say

pytestmark = pytest.mark.one_mode
ORDER = {"type": "object", "properties": {"id": {"type": "string", "title": "Order to find"}}, "required": ["id"]}


@pytest.fixture
def hold(site, mock):
    def held(**look_up):
        mock.script(call("refund", **HELD), say("Settled."))
        tools = [action(mock, "refund", "high_stakes", parameters=REFUND)]
        run = site.start(
            site.publish(agent_file(mock, [*tools, action(mock, "get_order", parameters=ORDER, **look_up)]))
        )
        return run, f"/inbox/{run.case()['id']}/"

    return held


def write_note(page, text):
    page.get_by_label("Write to colleagues").press_sequentially(text)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_label("Write to colleagues")).to_have_value("")


def test_two_operators_on_one_case(hold, site, mock, visit):
    (run, path), aside = hold(), uuid.uuid4().hex
    site.token("operator2")
    first, second = visit("operator", path), visit("operator2", path, color_scheme="dark")
    expect(first.get_by_text("operator2 also has this open")).to_be_visible()
    expect(second.get_by_text("operator also has this open")).to_be_visible()

    first.get_by_label("Write to colleagues").press_sequentially("Over to @operator")
    expect(first.get_by_role("option", name="operator2", exact=True)).to_be_visible()
    assert_accessible(first)
    first.keyboard.press("Enter")
    write_note(first, aside)
    expect(second.locator("#case-notes")).to_contain_text(f"Over to @operator2 {aside}")
    assert run.case()["status"] == "open"

    second.get_by_label("Amount").fill("12.50")
    second.get_by_role("radio", name="Guide it").check()
    second.get_by_label("What should the agent know or do?").fill("Offer a voucher.")
    second.get_by_role("radio", name="Answer myself").check()
    second.get_by_label("Your answer").fill("It is on its way.")
    first.get_by_role("heading", level=1).click()
    first.keyboard.press("2")
    first.keyboard.type("Over 30 days old.")
    first.keyboard.press("Control+Enter")

    expect(second.get_by_text("This case is closed: operator rejected it")).to_be_visible()
    expect(second.get_by_role("region", name="What was decided")).to_contain_text("Over 30 days old.")
    expect(second.get_by_label("Your answer")).to_have_value("It is on its way.")
    assert_accessible(second)
    second.get_by_role("button", name="Send my answer").click()
    for words in ("It is on its way.", "Offer a voucher.", "12.5"):
        expect(second.get_by_role("alert")).to_contain_text(words)
    assert run.output() == "Settled."
    assert mock.calls("refund") == []

    # The journal is all that the requester's pages and the agent are made from.
    case = site.api("GET", f"/handoffs/{path.split('/')[2]}")
    assert mock.told("Over 30 days old.")
    assert aside not in json.dumps([run.events(), run.state(), mock.requests, case])


def test_a_call_is_corrected_and_approved_on_a_phone(hold, mock, visit):
    run, path = hold()
    page = visit("operator", path, width=390, has_touch=True)
    page.get_by_label("Amount").fill("500")
    expect(page.locator(".change:visible")).to_have_text("25 → 500")
    page.get_by_label("Remove item 1 of Lines").tap()
    page.get_by_role("button", name="Add an item to Lines").tap()
    page.keyboard.type("007")
    page.get_by_text("4 more fields").tap()
    page.get_by_label("Reason (optional)").select_option("late")
    page.get_by_role("radio", name="Needed", exact=True).tap()
    page.get_by_role("button", name="Approve and make it").tap()
    expect(page.get_by_label("Amount")).to_have_accessible_description(re.compile("must be at most 100"))
    expect(page.get_by_label("Lines › 3 › sku")).to_have_value("007")
    assert_fits(page)
    assert_accessible(page)

    page.get_by_label("Amount").fill("19.99")
    page.get_by_role("button", name="Approve and make it").tap()
    expect(page.get_by_text("you approved it")).to_be_visible()
    assert run.output() == "Settled."
    lines = [{"sku": "K2"}, {"sku": "007"}]
    assert mock.calls("refund") == [{"order": "00123", "amount": 19.99, "reason": "late", "lines": lines}]
    page.goto(path)
    for words in ("25 → 19.99", "nothing → late", "A person was neededYes"):
        expect(page.get_by_role("region", name="What was decided")).to_contain_text(words)
    assert_fits(page)


def test_a_look_up_hides_secrets_and_can_stand_as_the_result(hold, site, mock, visit):
    secret = uuid.uuid4().hex
    run, path = hold(connection=connect(site, "bearer", address=mock.url, secret=secret))
    mock.tools["get_order"] = lambda asked: {"id": asked["id"], "refunded": 19.5, "key": secret}
    page, before = visit("operator", path), run.events()
    page.get_by_role("button", name="Get order").click()
    page.get_by_role("button", name="Look it up").click()
    expect(page.get_by_role("alert")).to_contain_text("“Order to find” must be filled in")
    page.get_by_label("Order to find").fill("00123")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="What was found")).to_contain_text("19.5")
    assert secret in mock.received[-1].headers["Authorization"]
    assert secret not in page.content()
    assert run.events() == before
    assert_accessible(page)

    page.get_by_role("button", name="Use this as the result").click()
    expect(page.get_by_text("you gave the result")).to_be_visible()
    assert run.output() == "Settled."
    assert mock.told('"id": "00123"')
    assert mock.told('"refunded": 19.5')
    assert mock.calls("refund") == []


def test_a_page_whose_socket_drops_catches_up(hold, visit):
    (run, path), is_cut, sockets = hold(), threading.Event(), []
    page, other = visit("operator", "/runs/"), visit("operator2", path)

    def relay(socket):
        if is_cut.is_set():
            socket.close(code=1013)
        else:
            sockets.extend([socket, socket.connect_to_server()])

    page.route("**/news/*", lambda route: route.abort())  # so that only the socket can bring the news
    page.route_web_socket(re.compile(r"/ws/inbox/[0-9]+/"), relay)
    page.goto(path)
    expect(page.get_by_text("operator2 also has this open")).to_be_visible()
    is_cut.set()
    for socket in list(sockets):
        socket.close(code=1000)
    expect(other.get_by_text("also has this open")).to_be_hidden()
    write_note(other, "Checked.")
    run.decide("finish", output="All sorted.")
    expect(other.get_by_text("This case is closed")).to_be_visible()
    expect(page.get_by_text("This case is closed")).to_be_hidden()
    is_cut.clear()
    expect(page.get_by_role("region", name="What was decided")).to_contain_text("All sorted.")
    expect(page.locator("#case-notes li")).to_have_count(1)


def test_a_page_with_no_websocket_still_updates(hold, visit):
    run, path = hold()
    page, other = visit("operator", "/runs/"), visit("operator2", path)
    page.route_web_socket("**/ws/**", lambda socket: socket.close(code=1013))
    page.goto(path)
    write_note(other, "Checked.")
    expect(page.get_by_text("operator2 also has this open")).to_be_visible()
    expect(page.locator("#case-notes")).to_contain_text("Checked.")
    expect(other.get_by_text("operator also has this open")).to_be_visible()
    run.decide("approve")
    expect(page.get_by_text("This case is closed: admin approved it")).to_be_visible()


def test_a_page_follows_a_reassignment_and_stops_when_access_ends(hold, visit):
    (_, path), team, frames = hold(), uuid.uuid4().hex, []
    page, admin = visit("operator", "/runs/"), visit("admin", "/teams/")
    admin.get_by_label("Team name").fill(team)
    admin.get_by_role("button", name="Make a team").click()
    expect(admin.get_by_role("button", name="Save the team")).to_be_visible()
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    page.goto(path)
    page.get_by_label("Amount").fill("12")

    admin.goto(path)
    admin.keyboard.press("c")
    expect(page.locator("#holder")).to_contain_text("admin")
    expect(page.get_by_text("admin also has this open")).to_be_visible()
    expect(page.get_by_label("Amount")).to_have_value("12")
    admin.keyboard.press("a")
    admin.get_by_role("dialog").get_by_label("Team", exact=True).select_option(label=team)
    admin.get_by_label("Only this team may see it").check()
    admin.keyboard.press("Enter")
    expect(admin.locator("#holder")).to_contain_text(f"{team} only")
    write_note(admin, "For this team alone.")
    expect(page.get_by_text("You no longer have access to this case")).to_be_visible()
    expect(admin.get_by_text("also has this open")).to_be_hidden()
    assert "admin also has this open" in "".join(frames)
    assert "For this team alone." not in "".join(frames) + page.content()
