import pytest
from playwright.sync_api import expect

from tests.browser.test_starts import shared
from tests.support.files import agent_file
from tests.support.mock import Http, call, say
from tests.support.searches import handbook_tool, headings_given, last_result, on_the_side

pytestmark = pytest.mark.one_mode


def start(site, mock, reading, *turns, **settings):
    mock.script(*turns, say("Done."))
    asked = on_the_side(mock, lambda *_: reading)
    return site.start(site.publish(agent_file(mock, **{"intent_search": True} | settings))), asked


@pytest.mark.parametrize(("intent", "count"), [("informational", 6), ("navigational", 1), ("transactional", 4)])
def test_the_same_search_is_broad_exact_or_as_usual(site, mock, intent, count):
    reading, search = {"intent": intent, "target": "gifts"}, call("policy", question="order")
    run, asked = start(site, mock, reading, search, actions=[handbook_tool(site)], output="{{agent.intent}}")
    assert run.output() == intent
    assert (len(headings_given(mock)), len(asked)) == (count, 1)
    assert "Gifts" in headings_given(mock)


def test_with_no_exact_match_nothing_is_left_out(site, mock):
    mock.tools["search"] = lambda _: ["Hotel Alba", "Alba Inn"]
    run, _ = start(site, mock, {"intent": "navigational", "target": "Alba"}, call("search"))
    run.output()
    assert last_result(mock) == ["Hotel Alba", "Alba Inn"]


@pytest.mark.parametrize(
    ("reading", "words"),
    [({"intent": "informational"}, "only to want to learn"), (Http(401), "not known"), ({"intent": [7]}, "not known")],
)
def test_a_change_that_nobody_asked_for_waits_for_a_person(site, mock, reading, words):
    run, asked = start(site, mock, reading, call("add_note", text="Hello"))
    assert words in run.case("complexity")["summary"]
    assert mock.calls("add_note") == []
    run.decide("approve")
    assert run.output() == "Done."
    assert (len(mock.calls("add_note")), len(asked)) == (1, 1)


@pytest.mark.parametrize(("intent", "is_on"), [("transactional", True), ("informational", False)])
def test_a_change_is_made_if_it_was_asked_for_or_this_is_off(site, mock, intent, is_on):
    run, asked = start(site, mock, {"intent": intent}, call("add_note", text="Hello"), intent_search=is_on)
    assert run.output() == "Done."
    assert (len(mock.calls("add_note")), len(asked)) == (1, int(is_on))


def test_each_message_of_a_chat_is_read_in_the_light_of_the_earlier_ones(site, mock, visit):
    mock.script(say("Shall I note it?"), call("add_note", text="Gift"), say("It is noted."))
    asked = on_the_side(mock, lambda data, _: {"intent": "transactional" if "note" in str(data) else "informational"})
    page = visit(None, shared(visit, site.publish(agent_file(mock, intent_search=True)), "chat"))
    for message, reply in [("Is it a gift?", "Shall I note it?"), ("Yes", "It is noted.")]:
        page.get_by_label("Message", exact=True).fill(message)
        page.keyboard.press("Enter")
        expect(page.get_by_text(reply)).to_be_visible()
    assert asked[1] == {"earlier_messages": ["user: Is it a gift?", "assistant: Shall I note it?"], "request": "Yes"}
