"""The receipt under a reply, and earlier turns on a case."""

import pytest

from tests.support.browser import assert_accessible, assert_fits
from tests.support.chatting import SiteChat
from tests.support.desk import LIMIT, desk, refund
from tests.support.mock import Http, call, say


@pytest.mark.one_mode
def test_the_requester_reads_what_was_changed_and_the_operator_sees_the_calls_before(site, mock, visit):
    mock.tools["get_order"] = lambda _: {"item": "Teapot", "price": 130, "status": "delivered"}
    mock.tools["refund"] = lambda sent: Http(402, "Card closed") if sent["order"] == "B22" else {"receipt": "R-1"}
    mock.script(call("get_order", id="A17"), refund(40), refund(15, "B22"), say("Das ist erledigt."), refund(40))
    chat = SiteChat(site, site.publish(desk(mock, approve_over=LIMIT, receipt="Refund of {amount} for order {order}")))
    chat.say("Bitte 40 für A17 und 15 für B22 erstatten.").output()
    case = chat.say("Ja, bitte.").case("repetition")
    for width in (1280, 390):
        theirs = visit("builder", chat.address, width)
        assert theirs.get_by_role("list", name="What was changed").get_by_role("listitem").all_inner_texts() == [
            "Done: Refund of 40 for order A17",
            "Not done: Refund of 15 for order B22",
        ]
        ours = visit("operator", f"/inbox/{case['id']}/", width)
        assert "refund (order: B22, amount: 15) → failed" in ours.get_by_role("log").inner_text()
        for page in (theirs, ours):
            assert_fits(page)
            assert_accessible(page)
