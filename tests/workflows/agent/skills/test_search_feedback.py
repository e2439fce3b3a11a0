import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.acts import act_names, acts_of
from tests.support.chatting import SiteChat
from tests.support.files import action, agent_file
from tests.support.mock import call, say
from tests.support.searches import last_result
from tests.support.strategies import any_json, any_text
from workflows.agent.skills.search_feedback import Adjustment, Limit, with_limit

pytestmark = pytest.mark.one_mode
CHEAPER = {"words": "too expensive, cheaper", "column": "Price", "change": "under"}
ADJUSTMENTS = [
    CHEAPER,
    {"words": "too noisy", "column": "quiet", "change": "is", "value": "yes"},
    {"words": "any price", "column": "price", "change": "any"},
]
HOTELS = [
    {"name": "Hotel Lark", "price": 150, "quiet": True},
    {"name": "Hotel Swan", "price": "€200", "quiet": True},
    {"name": "Heron Inn", "price": 90, "quiet": False},
    {"name": "Wren Hostel", "price": 40, "quiet": True},
]
FLIGHTS = [{"name": "Sample Air 1", "price": 300}]


def chat_with_an_offer(site, mock, search_feedback=True):
    mock.tools = {"find_hotels": lambda _: HOTELS, "find_flights": lambda _: FLIGHTS}
    actions = [action(mock, name) for name in mock.tools]
    file = agent_file(mock, actions, search_feedback=search_feedback, adjustments=ADJUSTMENTS)
    chat = SiteChat(site, site.publish(file))
    mock.script(call("find_flights"), call("find_hotels"), say("Take Sample Air 1 and Hotel Lark."))
    chat.say("A trip, please.").output()
    return chat


def found(mock, chat, message, tool="find_hotels", **arguments):
    mock.script(call(tool, **arguments), say("Have a look."))
    chat.say(message).output()
    result = last_result(mock)
    return [one["name"] for one in (result if isinstance(result, list) else next(iter(result.values())))]


def test_feedback_limits_the_column_in_later_searches_of_that_chat(site, mock):
    chat = chat_with_an_offer(site, mock)
    assert found(mock, chat, "The hotel is too expensive.") == ["Heron Inn", "Wren Hostel"]
    assert mock.told("Price is less than 150")
    assert found(mock, chat, "And flights?", "find_flights") == ["Sample Air 1"]
    assert found(mock, chat, "That area is too noisy.") == ["Wren Hostel"]
    assert found(mock, chat, "Tell me about Hotel Swan.") == ["Hotel Swan", "Wren Hostel"]
    assert found(mock, chat, "Any price will do.") == ["Hotel Lark", "Hotel Swan", "Wren Hostel"]
    assert len(found(mock, SiteChat(site, chat.workflow), "Something cheaper than usual.")) == 4


def test_an_answer_that_ignores_the_feedback_is_sent_back_and_then_to_a_person(site, mock):
    chat = chat_with_an_offer(site, mock)
    mock.script(say("Take Hotel Lark."), call("find_hotels"), say("Take Hotel Swan."))
    run = chat.say("Hotel Lark is too expensive, can you show me others?")
    assert "keeps offering “Hotel Swan”" in run.case("repetition")["summary"]
    assert act_names(run, "search_feedback") == ["adjusted", "sent_back", "filtered", "sent_back", "handed_off"]
    assert acts_of(run, "search_feedback")[0]["facts"]["Compared with"] == ["Hotel Lark"]
    run.decide("resume", guidance="Offer Hotel Swan.")
    assert run.output() == "Take Hotel Swan."


def test_a_table_is_searched_past_its_first_rows_and_sql_keeps_to_the_limit_too(site, mock):
    name = f"Hotels {uuid.uuid4().hex[:8]}"
    rows = "".join(f"Inn {number},Rome,{100 - number // 25}\n" for number in range(50))
    site.api("POST", f"/tables?filename={name}.csv", f"name,city,price\n{rows}".encode())
    actions = [
        {"kind": "table_find", "name": "find_hotels", "effect": "read", "table": name, "match": ["city"]},
        {"kind": "sql", "name": "query", "tables": [name]},
    ]
    chat = SiteChat(site, site.publish(agent_file(mock, actions, search_feedback=True, adjustments=[CHEAPER])))
    mock.script(call("find_hotels", city="Rome"), say("Take Inn 3."))
    chat.say("A hotel, please.").output()
    assert found(mock, chat, "Cheaper, please.", city="Rome") == [f"Inn {number}" for number in range(25, 45)]
    assert found(mock, chat, "More?", "query", query=f'SELECT * FROM "{name}" WHERE price = 100') == []
    assert mock.told("Nothing found fits")


def test_switched_off_feedback_changes_no_search(site, mock):
    chat = chat_with_an_offer(site, mock, search_feedback=False)
    mock.script(call("find_hotels"), say("Take Hotel Swan."))
    run = chat.say("The hotel is too expensive.")
    assert run.output() == "Take Hotel Swan."
    assert last_result(mock) == HOTELS and not act_names(run, "search_feedback")


@pytest.mark.parametrize(
    ("adjustments", "fault"),
    [
        ([], "Add an adjustment"),
        ([CHEAPER | {"words": " , "}], "which words"),
        ([CHEAPER | {"column": ""}], "must name a column"),
        ([CHEAPER | {"change": "is"}], "needs a value"),
        ([CHEAPER | {"change": "at_most", "value": "little"}], "needs a number"),
    ],
)
def test_an_unfinished_adjustment_cannot_be_published(site, mock, adjustments, fault):
    workflow = site.api("POST", "/workflows", agent_file(mock, search_feedback=True, adjustments=adjustments))
    status, answer = site.send("POST", f"/workflows/{workflow['id']}/publish")
    assert status >= 400 and fault in answer["detail"]


def test_a_denial_or_a_mere_question_is_no_feedback():
    heard = Adjustment(**CHEAPER).heard_in
    assert all(map(heard, ["No, TOO expensive!", "Not bad but too expensive", "Isn't there something cheaper?"]))
    assert not any(map(heard, ["It isn’t too expensive.", "Nothing too expensive", "Is it too expensive?", "cheaperx"]))


def test_what_must_differ_adds_up_and_other_feedback_replaces_the_earlier():
    other = Adjustment(words="elsewhere", column="area", change="none_of")
    (limit,) = with_limit([other.limit(["North"], ["Hotels"])], other.limit(["East"], ["Hotels"]))
    assert [limit.rules_out({"Area": area}) for area in ("north", "East", "West", "")] == [True, True, False, False]
    dearer = Adjustment(**CHEAPER | {"change": "over"}).limit([90, "120", "ask"], [])
    assert with_limit([Adjustment(**CHEAPER).limit([90], [])], dearer) == [Limit("Price", "over", "120", ())]


@given(st.sampled_from(["under", "over", "none_of"]), st.lists(any_json, max_size=3), any_text)
def test_a_limit_rules_out_what_it_was_made_from_and_survives_the_journal(change, offered, message):
    adjustment = Adjustment(**CHEAPER | {"change": change})
    assert adjustment.heard_in(f"{message}. Cheaper.")
    if limit := adjustment.limit([*offered, 10], ["Hotels"]):
        assert Limit.from_facts(limit.as_facts()) == limit
        assert limit.rules_out({"price": 10})
