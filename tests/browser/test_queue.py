import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file, block, chain
from tests.support.mock import Http, call, say

pytestmark = pytest.mark.one_mode
# While `isDown`, a new socket goes to a path that the server refuses.
BREAKABLE_SOCKETS = """
window.sockets = [];
window.isDown = false;
window.WebSocket = class extends WebSocket {
  constructor(url) {
    super(isDown ? url.replace("/ws/", "/ws/down/") : url);
    sockets.push(this);
  }
};
"""


@pytest.fixture
def ask(site):
    """Opens a case. `ask.inbox` lists only those of this test."""
    question, end = block("ask", question="{{start.message}}"), block("end", output="Done")
    workflow = site.publish(chain(question, end, links=[("ask", "rejected", "end")]))

    def start(question):
        run = site.start(workflow, question)
        run.case()
        return run

    start.inbox = f"/inbox/?workflow={workflow}"
    return start


def link(page, words):
    return page.locator("#cases").get_by_role("link", name=words)


def row(page, words):
    return page.locator("#cases li", has_text=words)


def test_cases_are_decided_by_keyboard_alone_from_the_inbox_on_to_the_next(ask, visit):
    skipped, second, third = ask("First?"), ask("Second?"), ask("Third?")
    page = visit("operator", ask.inbox)
    for key in "jjjk":
        page.keyboard.press(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Second?")
    page.wait_for_load_state()
    page.keyboard.press("c")
    expect(page.locator("#holder")).to_contain_text("Yours")

    page.keyboard.press("1")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Third?")
    assert second.output() == "Done"
    page.wait_for_load_state()
    page.keyboard.press("u")
    expect(page.locator("#cases li")).to_have_count(2)
    assert (skipped.state()["status"], third.state()["status"]) == ("waiting", "waiting")


def test_keys_claim_snooze_and_assign_and_the_place_survives_updates(ask, visit):
    first, second, _ = ask("First?"), ask("Second?"), ask("Third?")
    page = visit("operator", ask.inbox)
    page.keyboard.type("jjc")
    expect(row(page, "Second?")).to_contain_text("Yours")
    first.decide("approve")
    expect(row(page, "First?")).to_be_hidden()
    expect(link(page, "Second?")).to_be_focused()

    page.keyboard.press("a")
    expect(page.get_by_label("Person")).to_be_focused()
    assert_accessible(page)
    page.get_by_label("Priority").select_option("Urgent")
    page.get_by_role("button", name="Save").press("Enter")
    expect(row(page, "Second?")).to_contain_text("Urgent")
    expect(link(page, "Second?")).to_be_focused()
    assert (second.case()["assignee"], second.case()["priority"]) == ("operator", "urgent")

    page.keyboard.press("s")
    expect(row(page, "Second?")).to_be_hidden()
    expect(link(page, "Third?")).to_be_focused()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    assert_accessible(page)
    page.keyboard.press("Escape")
    page.keyboard.type("/jack?s")
    expect(page.get_by_role("searchbox")).to_have_value("jack?s")

    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_role("link", name="Snoozed").click()
    assert_fits(page)
    row(page, "Second?").get_by_role("button", name="Bring back").click()
    expect(row(page, "Second?")).to_be_hidden()


def test_the_inbox_catches_up_after_its_socket_drops(ask, visit):
    leaving, page = ask("Leaving?"), visit("operator", "/runs/")
    page.add_init_script(BREAKABLE_SOCKETS)
    page.route("**/inbox/news/**", lambda route: route.abort())  # so that only the socket can bring the news
    page.goto(ask.inbox)
    expect(page.locator("#inbox-count")).not_to_be_empty()
    page.evaluate("isDown = true; sockets.forEach(socket => socket.close())")
    leaving.decide("approve")
    ask("Arriving?")
    expect(page.get_by_text("Reconnecting…")).to_be_visible()
    expect(page.locator("#cases li")).to_contain_text(["Leaving?"])

    page.evaluate("isDown = false")
    expect(page.locator("#cases li")).to_contain_text(["Arriving?"])
    expect(row(page, "Leaving?")).to_be_hidden()


def test_the_inbox_and_the_title_update_with_no_websocket(ask, visit):
    page = visit("operator", "/runs/")
    page.add_init_script("delete window.WebSocket")
    page.goto(ask.inbox)
    assert page.evaluate("typeof WebSocket") == "undefined"
    ask("Polled?")
    row(page, "Polled?").get_by_role("button", name="Claim").click()
    expect(row(page, "Polled?")).to_contain_text("Yours")
    expect(page.get_by_role("button", name="Release")).to_be_focused()

    waiting = int(page.locator("#inbox-count").inner_text())
    page.goto("/runs/")
    ask("Another?")
    expect(page).to_have_title(f"({waiting + 1}) Runs · Handrail")


@pytest.mark.parametrize("dead", ["service", "model"])
def test_runs_stopped_by_one_cause_are_resumed_together(site, mock, visit, dead):
    def look_it_up(request):
        is_found = any("shipped" in (message.get("content") or "") for message in request["messages"])
        return say("It is on its way.") if is_found else call("get_order", id="A17")

    mock.script(look_it_up if dead == "service" else Http(401, {"error": {"message": "bad key"}}))
    mock.tools["get_order"] = lambda _: Http(503)
    runs = [site.start(site.publish(agent_file(mock, name=name))) for name in ("Orders", "Returns", "Stock")]
    for run in runs:
        run.case()
    page = visit("operator", "/inbox/")
    cause = f"The service at {mock.address}" if dead == "service" else "The model “mock”"
    link(page, f"{cause} has stopped 3 runs").click()
    assert_accessible(page)

    mock.script(look_it_up)
    mock.tools["get_order"] = lambda _: "shipped"
    page.get_by_role("checkbox", name=f"Resume case {runs[2].case()['id']}").uncheck()
    page.get_by_role("button", name="Resume the ticked cases").click()
    expect(page.get_by_text("You resumed 2 cases")).to_be_visible()
    assert [run.output() for run in runs[:2]] == ["It is on its way."] * 2
    assert runs[2].state()["status"] == "waiting"
