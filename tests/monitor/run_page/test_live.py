import re
import threading

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file
from tests.support.mock import at_once, call, say

MARKUP = '<img src=x id="planted"><div id="run-standing" hx-swap-oob="true">taken</div>'
# All that the socket keeps fresh, less what only the reader or the clock changes.
LIVE_PARTS = """() => ["steps", "run-badges", "run-actions", "run-standing", "run-outcome", "run-path", "run-activity",
    "run-meters"].map(id => {
        const copy = document.getElementById(id).cloneNode(true);
        for (const time of copy.querySelectorAll("time")) time.remove();
        for (const one of [copy, ...copy.querySelectorAll("*")]) {
            one.removeAttribute("open");
            one.classList.remove("htmx-added", "htmx-settling");
            if (!one.classList.length) one.removeAttribute("class");
        }
        return copy.outerHTML.replace(/\\s+/g, " ").replace(/ ?([<>]) ?/g, "$1");
    })"""


def gated(answer):
    """An answer of the mock that waits until the test lets it go."""
    gate = threading.Event()
    return gate, lambda _: gate.wait(60) and answer


def assert_equals_a_fresh_page(page):
    live = page.evaluate(LIVE_PARTS)
    page.reload()
    assert live == page.evaluate(LIVE_PARTS)


def test_steps_arrive_without_a_reload_and_add_up_to_a_fresh_page(site, mock, visit):
    thought, first_turn = gated(at_once(call("get_order", id="A17"), call("refund", amount=90)))
    found, mock.tools["get_order"] = gated({"item": "Kettle", "note": MARKUP})
    mock.script(first_turn, say("Refunded."))
    run = site.start(site.publish(agent_file(mock)), MARKUP)
    page = visit("builder", f"/runs/{run.id}/")
    expect(page.get_by_text("The model is thinking…")).to_be_visible()
    expect(page.locator("#run-path")).to_have_attribute("data-current", "agent")

    thought.set()
    lookup = page.locator(".step-call", has_text="Get order")
    expect(lookup).to_contain_text("In progress")
    lookup.get_by_text("Get order").click()
    lookup.get_by_text("Raw form").click()
    found.set()
    expect(lookup.get_by_text("Kettle", exact=True)).to_be_visible()
    expect(lookup.locator("pre").first).to_be_visible()
    expect(lookup.get_by_text(MARKUP, exact=True)).to_be_visible()
    expect(page.get_by_role("status").filter(has_text="A person has this request")).to_be_visible()
    expect(page.locator("#planted")).to_have_count(0)
    expect(page.get_by_role("link", name="Open the case")).to_have_count(0)
    assert_accessible(page)

    run.decide("approve", arguments={"amount": 40})
    expect(page.locator("#run-outcome")).to_contain_text("Refunded.")
    expect(page.locator(".step-call", has_text="With admin’s edits")).to_contain_text("amount: 40")
    expect(page.get_by_role("button", name="Cancel the run")).to_have_count(0)
    assert_equals_a_fresh_page(page)


@pytest.mark.one_mode
def test_a_page_that_lost_its_socket_catches_up_and_keeps_what_was_open(site, mock, visit):
    thought, first_turn = gated(call("get_order", id="A17"))
    found, mock.tools["get_order"] = gated("Kettle")
    mock.script(first_turn, call("search"), call("refund"))
    run = site.start(site.publish(agent_file(mock)))
    page, sockets, is_cut = visit("builder", "/runs/"), [], threading.Event()

    def relay(socket):
        if is_cut.is_set():
            socket.close(code=1013)
        else:
            sockets.extend([socket, socket.connect_to_server()])

    page.route_web_socket(re.compile("/ws/runs/"), relay)
    page.route(re.compile(r"\?after="), lambda _poll: None)  # or the page would catch up by polling, when it can
    page.goto(f"/runs/{run.id}/")
    thought.set()
    page.get_by_text("Get order").click()
    is_cut.set()
    for socket in list(sockets):
        socket.close(code=1013)
    found.set()
    run.case("complexity")
    expect(page.locator(".step-call")).to_have_count(1)
    is_cut.clear()
    expect(page.locator(".step-call")).to_have_count(3)
    expect(page.get_by_text("Kettle", exact=True)).to_be_visible()
    assert_equals_a_fresh_page(page)


@pytest.mark.one_mode
def test_a_hanging_write_moves_the_meter_and_a_cancel_leaves_its_outcome_unknown(site, mock, visit):
    mock.script(call("get_order"), call("add_note", text="Called back"))
    mock.tools["add_note"] = mock.hang
    page = visit("operator", f"/runs/{site.start(site.publish(agent_file(mock))).id}/", width=390, color_scheme="dark")
    expect(page.locator(".step-call", has_text="Add note")).to_contain_text("In progress")
    page.get_by_text("Quiet triggers").click()
    meter = page.get_by_text("of 60 seconds for this call")
    before = int(meter.inner_text().split()[0])
    expect(meter).to_have_text(re.compile(rf"^(?!{before} )[1-9]"))
    assert_fits(page)

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Cancel the run").click()
    expect(page.locator("#run-standing")).to_contain_text("Cancelled by operator.")
    expect(page.locator("#run-outcome")).to_contain_text(re.compile("Outcome unknown.*Add note", re.S))
    assert_accessible(page)


@pytest.mark.one_mode
def test_a_large_result_is_fetched_when_opened_and_an_operator_can_reach_the_case(site, mock, visit):
    mock.script(call("search"), call("refund"))
    mock.tools["search"] = lambda _: [{"id": n, "item": f"Kettle {n}"} for n in range(300)]
    run = site.start(site.publish(agent_file(mock)))
    run.case()
    page = visit("operator", f"/runs/{run.id}/")
    assert "Kettle" not in page.content()
    page.get_by_text("Search", exact=True).click()
    expect(page.get_by_role("cell", name="Kettle 7", exact=True)).to_be_visible()
    assert_accessible(page)
    page.get_by_role("link", name="Open the case").click()
    expect(page).to_have_url(re.compile(r"/inbox/\d+/"))


@pytest.mark.one_mode
def test_the_canvas_shows_the_runs_blocks(site, mock, visit):
    mock.script(call("refund"))
    page = visit("operator", f"/runs/{site.start(site.publish(agent_file(mock))).id}/")
    expect(page.locator("#run-path")).to_have_attribute("data-visited", "start,agent")
    expect(page.locator("#run-canvas").get_by_text("Agent").first).to_be_visible()


def test_the_run_list_keeps_itself_fresh_and_filters(site, mock, visit):
    workflow = site.publish(agent_file(mock))
    page = visit("builder", f"/runs/?workflow={workflow}")
    expect(page.get_by_text("has not run yet")).to_be_visible()
    site.start(workflow, "Where is my kettle?")
    expect(page.get_by_role("row").filter(has_text="Where is my kettle?")).to_contain_text("Finished")
    assert_accessible(page)
    page.get_by_label("Status").select_option("failed")
    expect(page.get_by_text("No runs match")).to_be_visible()


@pytest.mark.real_processes
def test_the_socket_refuses_strangers(site, mock):
    run = site.start(site.publish(agent_file(mock)), "A private request")
    run.output()
    address = f"ws://127.0.0.1:{site.port}/ws/runs/{run.id}/"
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, origin=site.url, proxy=None)
    cookie = {"Cookie": f"handrail_session={site.cookies('operator')['handrail_session']}"}
    with connect(address, origin=site.url, additional_headers=cookie, proxy=None) as socket:
        assert "A private request" in socket.recv(30)
