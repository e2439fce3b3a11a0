"""The real client, against a mock that answers as the servers in docs/models.md do."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import closing
from email.utils import formatdate
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.mock import KEY, Http, Mock, call, completion, say
from tests.support.strategies import any_json
from workflows.lib import event_loop
from workflows.llm import client
from workflows.llm.failures import Filtered, ModelError, TooLong, Unavailable, UnreadableCall, error_for
from workflows.llm.messages import Media, Message, ToolCall, system, tool_result, user
from workflows.llm.servers import Server
from workflows.llm.transport import MAX_REPLY_BYTES, http_client

pytestmark = pytest.mark.one_mode
MESSAGES = [system("System"), user("User"), user("User")]
SHAPE = {"type": "object", "properties": {}}
TOOLS = [{"name": "search", "description": "", "parameters": {"type": "object"}}]


@pytest.fixture
def ask(mock):
    server = Server("Mock", f"{mock.url}/v1", uuid.uuid4().hex, KEY)  # a model of which nothing is learned yet
    return lambda how=client.ask, messages=MESSAGES, **more: event_loop.submit(how(server, messages, **more)).result(60)


@pytest.fixture
def failure(ask, mock):
    def of(answer, **more):
        mock.script(answer)
        with pytest.raises(ModelError) as raised:
            ask(**more)
        return raised.value

    return of


def error(status, message="", headers=None, **fields):
    return Http(status, {"error": {"message": message, **fields}}, headers or {})


def test_nothing_is_sent_that_a_reasoning_model_refuses(ask, mock):
    ask()
    assert set(mock.requests[0]) == {"model", "messages", "stream"}


def test_an_address_with_no_path_leads_to_its_own_host(mock):
    with pytest.raises(ModelError, match="no such model or address"):
        event_loop.submit(client.ask(Server("Bare", mock.url, "small", KEY), MESSAGES)).result(60)
    assert [(one.headers["Host"], one.path) for one in mock.received] == [(mock.address, "/chat/completions")]


def test_the_key_goes_to_no_other_server_whatever_an_sdk_asks_for(mock):
    with closing(Mock()) as other, pytest.raises(ModelError, match="addressed to another server"):
        event_loop.submit(http_client(Server("Main", mock.url, "small", KEY)).get(other.url)).result(60)
    assert not other.received


def test_a_password_in_the_environments_address_is_sent_in_place_of_a_key(mock):
    event_loop.submit(client.ask(Server("Main", f"http://me:pw@{mock.address}/v1", "small"), MESSAGES)).result(60)
    assert mock.received[0].headers.get_all("Authorization") == ["Basic bWU6cHc="]


def test_a_key_that_cannot_be_sent_is_named_as_the_cause(mock):
    with pytest.raises(ModelError, match="characters that cannot be sent"):
        event_loop.submit(client.ask(Server("Main", f"{mock.url}/v1", "small", "schlüssel"), MESSAGES)).result(60)


def test_pages_and_commands_do_not_import_the_library():
    script = "import django, sys; django.setup(); import config.urls, workflows.tasks; print(*sys.modules)"
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    imported = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True).stdout
    assert "workflows.llm.client" in imported.split()
    assert not {"pydantic_ai", "openai", "anthropic", "google.genai", "mistralai"} & {*imported.split()}


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        (error(429, headers={"Retry-After": "2.5"}), 2.5),
        (error(429, headers={"Retry-After": "1", "retry-after-ms": "250"}), 0.25),
        (error(429, "Rate limit reached. Please try again in 1m2.5s."), 62.5),
        (error(429, "Please try again in 20ms."), 0.02),
        (error(429, "Please retry after 37 seconds."), 37),
        (Http(429, [{"error": {"message": "Please retry in 6.2s.", "details": [{"retryDelay": "6s"}]}}]), 6.2),
        (Http(429, [{"error": {"message": "Quota exceeded.", "details": [{"retryDelay": "6s"}]}}]), 6),
        (error(503, "Loading model", headers={"Retry-After": "soon"}), 0),
        (error(200, "Overloaded", code=503), 0),
    ],
)
def test_a_busy_server_is_given_the_time_that_it_asks_for(failure, answer, seconds):
    assert isinstance(found := failure(answer), Unavailable)
    assert found.retry_after == pytest.approx(seconds)


def test_the_wait_may_be_a_date(failure):
    date = formatdate(time.time() + 5 * 3600, usegmt=True)
    assert "a wait of about 5 hours" in str(failure(error(429, headers={"Retry-After": date})))


@pytest.mark.parametrize(
    ("answer", "share"),
    [
        (error(400, "The maximum context length is 8000 tokens. However, your messages resulted in 16000 tokens"), 0.5),
        (error(400, "Your input is too large.", code="context_length_exceeded"), None),
        (error(429, "Request too large for a model on tokens per min (TPM): Limit 30000, Requested 40000."), 0.75),
        (error(500, type="exceed_context_size_error", n_ctx=256, n_prompt_tokens=1024), 0.25),
        (error(200, type="exceed_context_size_error", code=400), None),
        (Http(400, {"message": "The prompt (length 9000) is longer than the maximum model length of 4500."}), 0.5),
        (error(400, "prompt is too long: 250000 tokens > 200000 maximum"), 0.8),
        (error(400, "The input token count (2000) exceeds the maximum number of tokens allowed (1000)."), 0.5),
        (error(400, "Provider returned error", metadata={"raw": '{"error": {"message": "prompt is too long"}}'}), None),
        (Http(413, "<html>Too large</html>"), None),
    ],
)
def test_an_overflow_is_known_whatever_its_status_and_is_not_sent_twice(failure, mock, answer, share):
    assert isinstance(found := failure(answer, shape=SHAPE), TooLong)
    assert (found.share, found.retry_after, len(mock.requests)) == (share, None, 1)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (error(429, headers={"Retry-After": "1"}, type="insufficient_quota", code="spend_limit"), "out of credit"),
        (error(402), "out of credit"),
        (error(400, "small:latest does not support tools"), "cannot call tools"),
        (error(500, "tools param requires --jinja flag"), "cannot call tools"),
        (Http(200, b" " * (MAX_REPLY_BYTES + 1)), "larger than 8 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_will_not_pass_is_not_retried(failure, answer, words):
    assert words in str(found := failure(answer))
    assert found.retry_after is None


def test_a_filtered_request_is_not_sent_again_in_another_form(failure, mock):
    assert isinstance(failure(error(400, code="content_filter"), shape=SHAPE), Filtered)
    assert len(mock.requests) == 1


def test_a_garbled_call_is_retried_and_not_quoted(failure):
    found = failure(error(500, "error parsing tool call: raw='They seem cross. {', err=invalid character"))
    assert (type(found), found.retry_after) == (UnreadableCall, 0)
    assert "cross" not in str(found)


def test_a_reply_that_breaks_off_is_retried(failure):
    found = failure(Http(200, completion(say("Yes.")), {"Content-Length": 9999, "Connection": "close"}))
    assert isinstance(found, Unavailable) and "broke off" in str(found)


def test_what_a_model_refuses_is_learned_once(ask, mock):
    def model(request):
        if "response_format" in request:
            return error(400, "'response_format' of type 'json_schema' is not supported with this model.")
        return say("Yes.") if len(request["messages"]) == 1 else Http(400, {"message": "System role not supported"})

    mock.model = model
    assert [ask(shape=SHAPE).text for _ in range(3)] == ["Yes."] * 3
    assert len(mock.requests) == 2 + 3
    assert mock.requests[-1]["messages"] == [{"role": "user", "content": "System\n\nUser\n\nUser"}]


def after(reply):
    turn = reply.as_message()
    return [*MESSAGES, turn, tool_result(turn.calls[0].id, "Found.")]


@pytest.mark.parametrize(
    "attached",
    [
        {"reasoning_content": " Hm.\n"},
        {"reasoning": "Hm."},
        {"reasoning_details": [{"type": "reasoning.encrypted", "data": "c2lnbmVk", "index": 0}, {"type": "new"}]},
        {"thinking_blocks": [{"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"}]},
    ],
    ids=lambda attached: next(iter(attached)),
)
@pytest.mark.parametrize("preset", ["other", "ollama", "vllm", "openrouter"])
def test_what_any_server_attaches_goes_back_as_it_came(mock, preset, attached):
    server = Server("Mock", f"{mock.url}/v1", "qwen/qwen3", KEY, preset=preset)
    mock.script(Http(200, completion(turn := call("search") | attached, "eos")))
    reply = event_loop.submit(client.ask(server, MESSAGES, TOOLS)).result(60)
    event_loop.submit(client.ask(server, after(reply), TOOLS)).result(60)
    assert mock.requests[-1]["messages"][-2] == turn


@pytest.mark.parametrize("model", ["gpt-4o", "meta-llama/llama-3.3-70b-instruct"])
def test_openrouter_is_asked_for_fields_whatever_the_models_name(mock, model):
    server = Server("Mock", f"{mock.url}/v1", model, KEY, preset="openrouter")
    event_loop.submit(client.ask(server, MESSAGES, shape=SHAPE)).result(60)
    assert mock.requests[0]["response_format"]["type"] == "json_schema"


def test_a_refusal_is_blamed_on_pictures_only_if_there_were_some(failure):
    refusal = error(400, "The image parameter of get_revision is not supported")
    assert "refused the request (400)" in str(failure(refusal))
    assert "cannot look at" in str(failure(refusal, messages=[user("?", Media("a.png", "image/png", data=b"."))]))


def test_a_server_that_refuses_its_own_reasoning_is_sent_none_from_then_on(ask, mock):
    def model(request):
        if any("reasoning_content" in message for message in request["messages"]):
            return error(400, "'messages.3': property 'reasoning_content' is unsupported")
        return call("search") | {"reasoning_content": "Hm."}

    mock.model = model
    messages = after(ask(tools=TOOLS))
    assert ask(messages=messages, tools=TOOLS).calls and ask(messages=messages, tools=TOOLS).calls
    assert len(mock.requests) == 1 + 2 + 1


def test_a_gateway_to_gemini_gets_the_documented_stand_in_for_a_signature_that_was_never_kept(ask, mock):
    def model(request):
        signed = request["messages"][-2]["tool_calls"][0].get("extra_content")
        missing = Http(400, [{"error": {"message": "Function call is missing a thought_signature in parts."}}])
        return say(signed["google"]["thought_signature"]) if signed else missing

    mock.model = model
    messages = [*MESSAGES, Message("assistant", (ToolCall("a", "search", {}),)), tool_result("a", "Found.")]
    assert ask(messages=messages, tools=TOOLS).text == "skip_thought_signature_validator"


def test_an_operators_words_never_become_part_of_a_result(ask, mock):
    def model(request):
        roles = [message["role"] for message in request["messages"]]
        is_refused = ("tool", "user") in pairwise(roles)
        return error(400, "Unexpected role 'user' after role 'tool'") if is_refused else call("search")

    mock.model = model
    ask(messages=[*after(ask(tools=TOOLS)), user("Offer a voucher.")], tools=TOOLS)
    result, _, guidance = mock.requests[-1]["messages"][-3:]
    assert (result["content"], guidance) == ("Found.", {"role": "user", "content": "Offer a voucher."})


def test_reasoning_is_switched_off_only_for_the_requests_that_a_gateway_refuses_with_it(ask, mock):
    def model(request):
        is_refused = request.get("tools") and request.get("reasoning_effort") != "none"
        words = "Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'."
        return error(400, words) if is_refused else say("Yes.")

    mock.model = model
    for tools in (TOOLS, TOOLS, []):
        ask(tools=tools)
    assert [request.get("reasoning_effort") for request in mock.requests] == [None, "none", "none", None]


@pytest.mark.parametrize("preset", ["openai", "azure"])
def test_a_deployment_without_the_responses_api_is_asked_in_chat_completions(mock, preset):
    server = Server("Old", f"{mock.url}/v1", uuid.uuid4().hex, KEY, preset=preset)
    assert [event_loop.submit(client.ask(server, MESSAGES)).result(60).text for _ in range(2)] == ["Done.", "Done."]
    assert [one.path for one in mock.received] == ["/v1/responses", *["/v1/chat/completions"] * 2]


def test_a_refusal_that_no_change_ends_is_reported(failure, mock):
    assert "must alternate" in str(failure(error(400, "Conversation roles must alternate")))
    assert len(mock.requests) == 2


def test_a_side_request_waits_out_one_short_limit(ask, failure, mock):
    mock.script(limited := error(429, headers={"retry-after-ms": "5"}), say("Yes."))
    assert ask(client.ask_retrying).text == "Yes."
    for answer, requests in ((limited, 2), (error(429, headers={"Retry-After": "50"}), 1), (error(503), 1)):
        mock.requests.clear()
        failure(answer, how=client.ask_retrying)
        assert len(mock.requests) == requests


@given(
    st.integers(400, 599),
    any_json | st.fixed_dictionaries({}, optional=dict.fromkeys(["message", "code", "n_ctx"], any_json)),
    st.text() | st.from_regex(r"\d\d Dec \d{1,30} \d{1,400}:00:00 GMT", fullmatch=True),
)
def test_any_refusal_is_a_named_error(status, body, after):
    found = error_for(status, body, {"retry-after": after})
    assert str(found) and (found.retry_after or 0) >= 0
