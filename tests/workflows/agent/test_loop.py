import re
import time

import pytest

from tests.support.chatting import SiteChat
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import KEY, Http, at_once, call, completion, say

pytestmark = pytest.mark.one_mode


def start(site, mock, *turns, **policy):
    mock.script(*turns)
    return site.start(site.publish(agent_file(mock), **policy))


def test_the_model_gets_its_briefing_its_tools_and_each_result(site, mock):
    mock.tools["get_order"] = lambda _: {"state": "packed"}
    assert start(site, mock, call("get_order", id="A17"), say("It is packed.")).output() == "It is packed."
    first, second = mock.requests
    assert [one["content"] for one in first["messages"]] == ["Help with orders.", "Where is order A17?"]
    offered = [tool["function"]["name"] for tool in first["tools"]]
    assert offered == ["get_order", "search", "add_note", "refund", "ask_person"]
    assert second["messages"][-1]["content"] == '{"state": "packed"}'
    assert mock.received[0].headers["Authorization"] == f"Bearer {KEY}"
    assert "Authorization" not in mock.received[1].headers


def test_the_agent_can_ask_a_person_and_gets_their_reply(site, mock):
    run = start(site, mock, call("ask_person", question="Is A17 a gift?"), say("Wrapped."))
    assert run.case("asked")["summary"].startswith("Order help asks: “Is A17 a gift?”")
    run.decide("supply", result="Yes, wrap it.")
    assert run.output() == "Wrapped."
    assert mock.told("Yes, wrap it.")


def test_an_agent_with_no_tools_is_offered_none(site, mock):
    site.start(site.publish(agent_file(mock, actions=[], can_ask=False))).output()
    assert "tools" not in mock.requests[0]


def test_a_call_that_does_not_fit_its_tool_is_told_to_the_model_and_not_made(site, mock):
    schema = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
    cut_short = call("pay")
    cut_short["tool_calls"][0]["function"]["arguments"] = '{"amount": 2'
    mock.script(at_once(call("pay", amount="lots"), cut_short, call("no such tool")), say("Sorry."))
    workflow = site.publish(agent_file(mock, [action(mock, "pay", "write", parameters=schema)]), errors={"mode": "off"})
    assert site.start(workflow).output() == "Sorry."
    assert mock.calls("pay") == []
    assert all(map(mock.told, ["amount: 'lots' is not of type 'number'", "not valid JSON", "no tool called no_such"]))


def test_a_server_that_gives_every_call_the_same_id_works(site, mock):
    turns = [at_once(call("search", page=n), call("get_order", id=n)) for n in range(2)]
    for request in (request for turn in turns for request in turn["tool_calls"]):
        request["id"] = "call_0"
    assert start(site, mock, *turns, say("Done.")).output() == "Done."
    assert mock.calls("search") == [{"page": 0}, {"page": 1}]


def test_reasoning_is_journalled_but_never_the_answer(site, mock):
    run = start(site, mock, say("<think>They seem cross.</think>\nIt ships today."))
    assert run.output() == "It ships today."
    assert run.events("model_replied")[0]["reasoning"] == "They seem cross."


def test_a_passing_failure_is_waited_out(site, mock):
    began = time.monotonic()
    run = start(site, mock, Http(503, {}, {"Retry-After": "1"}), Http(0), say("Hello."))
    assert run.output() == "Hello."
    assert time.monotonic() - began >= 2
    assert len(run.events("model_failed")) == 2


@pytest.mark.parametrize(
    ("turn", "requests", "words"),
    [
        (Http(401, {"error": {"message": f"Bad key {KEY[:-2]}**"}}), 1, "did not accept the key"),
        (Http(400, {"error": {"message": f"Too long for {KEY}"}}), 1, "Too long for [hidden]"),
        (Http(429, {"error": {"code": "insufficient_quota"}}), 1, "run out of credit"),
        (Http(429, {}, {"Retry-After": "3600"}), 1, "too many requests"),
        (Http(200, completion(say("It was"), "length")), 1, "cut off"),
        (Http(200, completion(say(""), "content_filter")), 1, "content filter"),
        (say(None, refusal="I cannot help."), 1, "refused: I cannot help."),
        (Http(400, {"error": {"code": "context_length_exceeded"}}), 1, "too long for the model. Give it less"),
        (Http(404, "<!DOCTYPE html><p>Not here"), 1, "the address: most end in /v1.\n"),
        (say(" "), 4, "empty"),
        (Http(200, "<html>Sign in</html>"), 4, "not a chat completion"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_model_reaches_a_person_who_can_have_it_go_on(site, mock, turn, requests, words):
    run = start(site, mock, turn)
    case = run.case("errors")
    assert "cannot get an answer from its model" in case["summary"]
    assert words in case["summary"] + "\n"
    assert len(mock.requests) == requests
    assert KEY[:-2] not in f"{case} {run.events()} {site.log.read_text()}"
    mock.script(say("Hello."))
    run.decide("resume")
    assert run.output() == "Hello."


def test_a_model_that_hangs_is_noticed_while_it_hangs(site, mock):
    run = start(site, mock, mock.hang, latency={"call_seconds": 1})
    assert "gave up waiting for its model" in run.case("latency")["summary"]


def test_a_value_that_the_input_lacks_stops_the_agent_before_it_starts(site, mock):
    run = site.start(site.publish(agent_file(mock)), {"text": "Under the wrong name"})
    assert "“Start › message”" in run.case("errors")["summary"]
    assert mock.requests == []
    run.decide("resume", guidance="They ask about A17.")
    assert run.output() == "Done."
    assert mock.told("They ask about A17.")


def test_neither_a_later_block_nor_the_requester_gets_the_reasoning(site, mock):
    mock.script(say("They seem cross.\n</think>\nIt ships."), say("It ships today.", reasoning="Still cross."))
    first = block("first", "agent", task="{{start.message}}")
    second = block("second", "agent", task="{{first.answer}}")
    chat = SiteChat(site, site.publish(chain(first, second, block("end", output="{{second.answer}}"))))
    run = chat.say("Where is it?")
    assert run.output() == "It ships today."
    assert "It ships today." in chat.page()
    assert not re.search("seem cross|Still cross", f"{chat.page()} {run.state()} {mock.requests}")
    assert [one["reasoning"] for one in run.events("model_replied")] == ["They seem cross.", "Still cross."]


def test_a_reply_that_begins_and_never_ends_is_timed_as_a_whole(site, mock):
    run = start(site, mock, Http(200, '{"choices": [', {"Content-Length": 9999}), latency={"call_seconds": 1})
    assert "gave up waiting for its model" in run.case("latency")["summary"]
