from itertools import count

from handoffs.summary.text import detailed
from tests.support.files import agent_file
from tests.support.mock import Http, at_once, call


def summary(site, mock, *turns, **policy):
    mock.script(*turns)
    return site.start(site.publish(agent_file(mock), **policy), "My kettle broke, order A-1042.").case()["summary"]


def test_a_loop_reads_as_five_short_lines(site, mock):
    mock.tools = {"get_order": lambda _: "not found", "add_note": lambda _: ""}
    turns = call("add_note", customer=311), call("get_order", id="A-1042")
    assert summary(site, mock, *turns, ungrounded_argument={"mode": "off"}).splitlines() == [
        "Order help is stuck: it tried “get order” (id: A-1042) three times and got “not found” each time.",
        "Asked for: “My kettle broke, order A-1042.”",
        "Already done: add note (customer: 311).",
        "Tried: add note (customer: 311) → get order (id: A-1042) ×3: “not found” → was about to try get order again.",
        "Why it stopped: The repetition trigger allows 3 identical calls.",
    ]


def test_what_the_agent_claims_is_marked_as_its_own_words_and_not_listed_as_done(site, mock):
    mock.tools["add_note"] = lambda _: Http(403)
    told = summary(site, mock, call("add_note"), {**call("refund", amount=25), "content": "I added the note."})
    assert "Already done: Nothing has been changed." in told
    assert "add note: failed" in told
    assert "The agent's own words: “I added the note.”" in told


def test_a_long_run_stays_short(site, mock):
    numbers = count()
    mock.tools["search"] = lambda _: {"text": "word " * 2000}

    def busy(_):
        return at_once(*[call(tool, n=next(numbers)) for tool in ("search", "add_note") * 5])

    told = summary(site, mock, busy, budget={"turns": 10})
    assert "add note ×50, most recently (n: 99)" in told
    assert len(told) < 850


def test_an_approval_shows_what_was_found_to_check_it_against(site, mock):
    order = {"order": "A-1042", "customer": "311", "item": "Kettle", "note": "", "state": "sent", "price": "41.00"}
    mock.tools["get_order"] = lambda _: {"rows": [order]}
    told = summary(site, mock, call("get_order", id="A-1042"), call("refund", amount=410))
    assert "Last found: order: A-1042, customer: 311, item: Kettle, state: sent, price: 41.00\n" in told


def test_a_passage_is_quoted_with_its_source():
    found = {"passages": [{"source": "Policy, page 2", "page": 2, "text": "Refunds take 5 days."}, {}]}
    assert detailed(found) == "“Refunds take 5 days.” (Policy, page 2) and 1 more"
