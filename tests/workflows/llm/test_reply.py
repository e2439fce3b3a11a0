import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import mock as mocks
from tests.support.mock import Http, say
from tests.support.strategies import any_json
from workflows.lib import event_loop
from workflows.llm import client
from workflows.llm.failures import ModelError, TooLong
from workflows.llm.messages import user
from workflows.llm.prices import Usage
from workflows.llm.reply import split_reasoning
from workflows.llm.servers import Server

pytestmark = pytest.mark.one_mode


def loosely(**fields):
    return any_json | st.fixed_dictionaries({}, optional=fields)


function = loosely(name=any_json, arguments=any_json | any_json.map(json.dumps))
message = loosely(content=any_json, reasoning=any_json, tool_calls=st.lists(loosely(id=any_json, function=function)))
completion = loosely(choices=st.lists(loosely(message=message, finish_reason=any_json), min_size=1), usage=any_json)


@pytest.fixture
def reply_to(mock):
    def of(body, sent="Hello?"):
        mock.script(Http(200, json.dumps(body).encode(), {"Content-Type": "application/json"}))
        return event_loop.submit(client.ask(Server("Mock", f"{mock.url}/v1", "small"), [user(sent)])).result(60)

    return of


@pytest.fixture
def read(reply_to):
    return lambda message, ending="stop", sent="Hello?", **more: reply_to(
        mocks.completion(message, ending) | more, sent
    )


@given(data=completion)
def test_any_reply_is_an_answer_some_calls_or_a_named_error(reply_to, data):
    with suppress(ModelError):
        reply = reply_to(data)
        assert reply.text.strip() or reply.calls
        assert all(isinstance(request.arguments, dict) and request.tool for request in reply.calls)


@pytest.mark.parametrize(
    ("counts", "usage"),
    [
        ({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 610}, Usage(100, 510)),
        ({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 5}, Usage(100, 10)),
        ({"prompt_tokens": 100, "completion_tokens": 10, "prompt_cache_hit_tokens": 64}, Usage(100, 10, 64)),
        ({"prompt_tokens": 9, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 99}}, Usage(9, 1, 9)),
        ({"prompt_tokens": 10**30, "completion_tokens": -1}, Usage(10**9, 0)),
    ],
)
def test_tokens_are_counted_wherever_a_server_puts_them(read, counts, usage):
    assert read(say("Yes."), usage=counts).usage == usage


def test_a_call_with_no_id_or_type_and_parsed_arguments_is_read(read):
    (found,) = read(say(None, tool_calls=[{"function": {"name": "search", "arguments": {"for": "a\0b"}}}])).calls
    assert (found.id, found.tool, found.arguments, found.fault) == ("", "search", {"for": "a\ufffdb"}, "")


@pytest.mark.parametrize(
    "message",
    [
        say("Yes.", reasoning_content="Hm."),
        say("Yes.", reasoning="Hm."),
        say("<think>Hm.</think>Yes.", reasoning_content="Hm."),
        say("Hm.\n</think>\n\nYes."),
        say("Yes.\n<think>Hm."),
        say("Ye<thinking>Hm.</thinking>s."),
        say("<think></think><think>Hm.</think> Yes."),
        say("[THINK]Hm.[/THINK]Yes."),
        say("<|channel>thought\nHm.<channel|>Yes."),
        say("<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes."),
        say([{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "Yes."}]),
        say([{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": "Yes."}]),
    ],
)
def test_reasoning_is_kept_apart_wherever_a_server_puts_it(read, message):
    assert (read(message).text, read(message).reasoning) == ("Yes.", "Hm.")


@pytest.mark.parametrize("text", ["Close it with `</think>`.", "Write <think> first.", '{"note": "a </think> b"}'])
def test_an_answer_that_only_mentions_a_tag_is_left_whole(read, text):
    assert read(say(text)).text == text


@given(st.lists(st.sampled_from(["<think>", "</think>", "[THINK]", "word", "\n", " "]), max_size=8), st.booleans())
def test_what_stands_before_a_closing_tag_is_never_in_the_answer(pieces, opens):
    text = "<think>" * opens + "secret</think>" + "".join(pieces)
    answer, reasoning = split_reasoning(text)
    assert "secret" in reasoning and "secret" not in answer and "</think>" not in answer
    assert (answer + reasoning).count("word") == text.count("word")


@pytest.mark.parametrize(
    ("message", "ending", "words"),
    [
        (say("It w"), "abort", "broke off"),
        (say("It w"), "error", "broke off"),
        (say("no no no"), "repetition", "repeating"),
        (None, "content_filter", "content filter"),
        (say([{"type": "refusal", "refusal": "No."}]), "stop", "refused: No."),
        (say("<think>Still thinking"), "stop", "empty"),
        (say(None, reasoning="Hm."), "stop", "empty"),
        (say("Let me look."), "tool_calls", "did not read as one"),
        (say('<tool_call>{"name": "refund"}</tool_call>'), "stop", "did not read as one"),
    ],
)
def test_what_is_not_a_whole_answer_is_an_error(read, message, ending, words):
    with pytest.raises(ModelError, match=words):
        read(message, ending)


def test_the_call_in_which_a_reply_was_cut_off_is_not_made_though_it_parses(read):
    first, last = read(mocks.at_once(mocks.call("search"), mocks.call("refund", amount=2)), "length").calls
    assert not first.fault and "cut off" in last.fault


def test_a_reply_that_a_long_request_crowded_out_is_an_overflow(read):
    with pytest.raises(TooLong, match="cut off"):
        read(say("It w"), "length", usage={"prompt_tokens": 4090, "completion_tokens": 6})


def test_a_request_larger_than_ollamas_window_is_too_long_though_its_count_looks_whole(read, mock):
    counted = {"system_fingerprint": "fp_ollama", "usage": {"prompt_tokens": 4000, "completion_tokens": 2}}
    records = json.dumps([{"order": 100_000 + number, "total": 19.99} for number in range(400)])
    mock.loaded = [{"name": "large:8b", "context_length": 64_000}, {"name": "small:latest", "context_length": 4096}]
    with pytest.raises(TooLong, match="Ollama reads only 4,096") as raised:
        read(say("Yes."), sent=records, **counted)
    assert raised.value.usage.tokens_in == 4000 and raised.value.share < 0.5
    assert read(say("Yes."), sent=records[:3000], **counted).text == "Yes."
    for mock.loaded in ([{"name": "small", "context_length": 32_768}], [{"name": "small"}], [], "odd", None):
        assert read(say("Yes."), sent=records, **counted).text == "Yes."


def test_ollama_is_caught_dropping_part_of_a_request(read):
    counted = {"system_fingerprint": "fp_ollama", "usage": {"prompt_tokens": 2050, "completion_tokens": 2}}
    assert read(say("Yes."), sent="word " * 2000, **counted).text == "Yes."
    with pytest.raises(TooLong, match="read only 2,050 tokens"):
        read(say("Yes."), sent="word " * 5000, **counted)
