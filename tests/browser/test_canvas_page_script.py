"""What frontend/app.ts does on every page."""

import pytest
from playwright.sync_api import expect

from tests.support.waiting import eventually

pytestmark = pytest.mark.one_mode

ADD = "markup => document.querySelector('main').insertAdjacentHTML('afterbegin', markup)"


def test_a_form_asks_first_and_is_sent_once_with_its_button(visit):
    page, sent = visit("builder", "/workflows/"), []
    page.route("**/sent", lambda route: (sent.append(route.request.post_data), route.fulfill(status=204)))
    page.evaluate(ADD, '<form method="post" action="/sent"><button name="do" value="it" data-confirm="Sure?">Go')
    button, answers = page.get_by_role("button", name="Go", exact=True), ["dismiss", "accept"]
    page.on("dialog", lambda dialog: getattr(dialog, answers.pop(0))())
    button.click()
    expect(button).not_to_have_attribute("aria-busy", "true")
    button.click()
    expect(button).to_have_attribute("aria-busy", "true")
    button.click()
    page.evaluate("dispatchEvent(new Event('pageshow'))")
    expect(button).not_to_have_attribute("aria-busy", "true")
    assert sent == ["do=it"]


def test_buttons_fill_and_copy_and_times_stay_fresh(visit):
    page = visit("builder", "/workflows/", permissions=["clipboard-read", "clipboard-write"])
    page.clock.install(time="2030-01-01T12:00:00Z")
    page.reload()
    buttons = '<button data-fill="#x" data-value="é 1">Fill</button><button data-copy="#x">Copy</button>'
    page.evaluate(ADD, f'<input id="x">{buttons}<time id="t" data-ago datetime="2030-01-01T12:00:00Z"></time>')
    page.get_by_role("button", name="Fill", exact=True).click()
    page.get_by_role("button", name="Copy", exact=True).click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "é 1"
    page.clock.fast_forward("02:10:00")
    expect(page.locator("#t")).to_have_text("2 hours ago")


def test_a_failed_request_is_told_until_it_works_again(visit):
    page = visit("builder", "/runs/")
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("could not be reached")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_socket_reconnects_even_after_a_clean_close(visit):
    page, sockets = visit("operator", "/runs/"), []
    page.route_web_socket("**/ws/**", lambda socket: sockets.append(socket))
    page.reload()
    eventually(lambda: page.evaluate("1") and sockets, "the socket")
    sockets.pop().close(code=1000)
    eventually(lambda: page.evaluate("1") and sockets, "a new socket")


def test_a_server_that_stays_away_is_told_of(new_site, visit):
    site = new_site()
    page = visit("admin", "/workflows/", on=site)
    site.down()
    expect(page.get_by_text("Reconnecting…")).to_be_visible()
    site.up()
    expect(page.get_by_text("Reconnecting…")).to_be_hidden()


def test_a_signed_out_tab_asks_to_sign_in_and_recovers(visit):
    page, sockets = visit("operator", "/runs/"), []
    cookies = page.context.cookies()
    page.route_web_socket(
        "**/ws/**", lambda socket: sockets.append(socket) if sockets == [] else socket.connect_to_server()
    )
    page.goto("/inbox/")
    eventually(lambda: page.evaluate("1") and sockets, "the socket")
    page.context.clear_cookies()
    sockets[0].close(code=1008)
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    expect(page.get_by_text("Reconnecting…")).to_be_hidden()
    page.context.add_cookies(cookies)
    expect(page.get_by_role("link", name="Sign in")).to_be_hidden()
