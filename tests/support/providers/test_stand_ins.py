"""The providers' own SDKs can read the stand-ins' replies, and the stand-ins refuse what they claim to."""

import base64
import http.client
import json
from contextlib import ExitStack, closing

import pytest

from tests.support.providers import STAND_INS, Call, Turn

pytestmark = pytest.mark.one_mode

CHAT = [name for name in STAND_INS if name not in ("openai", "azure", "anthropic", "gemini")]
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
LIST_WITHOUT_ITEMS = {"type": "object", "properties": {"lines": {"type": "array"}}}
ODD_NAME = {"type": "object", "properties": {"statuses[]": {"type": "string"}}}
USER = {"role": "user", "content": "Where is A17?"}
PICTURE = b"\x89PNG\xff\xfe"


@pytest.fixture
def start():
    with ExitStack() as stack:

        def start(name, **options):
            provider = stack.enter_context(STAND_INS[name](**options))
            provider.script(Turn(calls=[Call("look_up", {"order": "A17"})]), Turn(text="Done."))
            return provider

        yield start


def post(name, provider, body, key=None):
    key = provider.key if key is None else key
    path, headers = {
        "anthropic": ("/v1/messages", {"x-api-key": key, "anthropic-version": "2023-06-01"}),
        "gemini": (f"/v1beta/models/{provider.model}:generateContent", {"x-goog-api-key": key}),
    }.get(name, ("/responses" if "input" in body else "/chat/completions", {"Authorization": f"Bearer {key}"}))
    with closing(http.client.HTTPConnection(provider.address)) as connection:
        connection.request("POST", provider.prefix + path, json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def first_request(name, provider, picture=False):
    data = base64.b64encode(PICTURE).decode()
    url = f"data:image/png;base64,{data}"
    if name == "gemini":
        part = {"inlineData": {"mimeType": "image/png", "data": data}} if picture else {"text": "Where is A17?"}
        tools = [{"functionDeclarations": [{"name": "look_up", "parameters": SCHEMA}]}]
        return {"contents": [{"role": "user", "parts": [part]}], "tools": tools}
    if name == "anthropic":
        part = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
        key, more = "messages", {"max_tokens": 1000, "tools": [{"name": "look_up", "input_schema": SCHEMA}]}
    elif name in CHAT:
        part = {"type": "image_url", "image_url": {"url": url}}
        key, more = "messages", {"tools": [{"type": "function", "function": {"name": "look_up", "parameters": SCHEMA}}]}
    else:
        part = {"type": "input_image", "image_url": url}
        key, more = "input", {"store": False, "tools": [{"type": "function", "name": "look_up", "parameters": SCHEMA}]}
    return {"model": provider.model, key: [USER | {"content": [part]} if picture else dict(USER)], **more}


def second_request(name, provider):
    """A valid request that holds the question, the model's call and the call's result."""
    body = first_request(name, provider)
    _, reply = post(name, provider, body)
    if name == "gemini":
        result = {"functionResponse": {"name": "look_up", "response": {"output": "Shipped"}}}
        body["contents"] += [reply["candidates"][0]["content"], {"role": "user", "parts": [result]}]
    elif name == "anthropic":
        result = {"type": "tool_result", "tool_use_id": reply["content"][-1]["id"], "content": "Shipped"}
        body["messages"] += [{"role": "assistant", "content": reply["content"]}, {"role": "user", "content": [result]}]
    elif name in CHAT:
        asked = reply["choices"][0]["message"]
        body["messages"] += [
            asked,
            {"role": "tool", "tool_call_id": asked["tool_calls"][0]["id"], "content": "Shipped"},
        ]
    else:
        result = {"type": "function_call_output", "call_id": reply["output"][-1]["call_id"], "output": "Shipped"}
        body["input"] += [*reply["output"], result]
    return body


@pytest.mark.parametrize("name", STAND_INS)
def test_a_faithful_exchange_is_accepted_and_recorded(start, name):
    provider = start(name)
    body = second_request(name, provider)
    attachments = list(provider.issued)
    assert post(name, provider, body)[0] == 200
    seen = provider.seen[-1]
    assert (seen.results, seen.tools, provider.refused) == (["Shipped"], {"look_up": SCHEMA}, [])
    assert "Where is A17?" in seen.text
    assert attachments or name == "other"
    assert all(attachment in json.dumps(body) for attachment in attachments)


@pytest.mark.parametrize("name", STAND_INS)
def test_only_a_model_that_sees_takes_a_picture(start, name):
    seeing, blind = start(name), start(name, sees=False)
    post(name, seeing, first_request(name, seeing, picture=True))
    assert seeing.seen[0].pictures == [PICTURE]
    assert post(name, blind, first_request(name, blind, picture=True))[0] >= 400
    assert post(name, blind, first_request(name, blind))[0] == 200


@pytest.mark.parametrize("name", STAND_INS)
def test_each_failure_takes_the_place_of_one_reply(start, name):
    provider = start(name)
    body = first_request(name, provider)
    for kind in provider.FAILURES:
        provider.fail(kind)
        status, _ = post(name, provider, body)
        assert status >= 400 or kind in ("bad_call", "filtered") or name == "openrouter"
    assert provider.seen == provider.refused == []
    assert (post(name, provider, body, key="wrong")[0] == 200) == (not provider.key)


REMOVE = object()
BROKEN = [
    ("openai", "input.1.encrypted_content", REMOVE, 404, "not persisted"),
    ("openai", "input.1.encrypted_content", "gAAAA", 400, "could not be verified"),
    ("openai", "input.1", REMOVE, 400, "required 'reasoning' item"),
    ("openai", "input.2", REMOVE, 400, "required following item"),
    ("azure", "input.3", REMOVE, 400, "No tool output"),
    ("openai", "tools.0.parameters", LIST_WITHOUT_ITEMS, 400, "missing items"),
    ("openai", "tools.0.name", "look.up", 400, "does not match pattern"),
    ("openai", "tools.0.strict", True, 400, "additionalProperties"),
    ("openai", "temperature", 0, 400, "temperature"),
    ("anthropic", "max_tokens", REMOVE, 400, "Field required"),
    ("anthropic", "messages.1.content.0.thinking", "Edited", 400, "Invalid `signature`"),
    ("anthropic", "messages.0.content", "Edited", 400, "different conversation"),
    ("anthropic", "system", "New instructions", 400, "different conversation"),
    ("anthropic", "tools", REMOVE, 400, "different conversation"),
    ("anthropic", "messages.2.content", "No result", 400, "without `tool_result`"),
    ("anthropic", "messages.1.content.1.id", "a:1", 400, "should match pattern"),
    ("anthropic", "messages.0.content", [{"type": "text", "text": ""}], 400, "non-empty"),
    ("anthropic", "tools.0.input_schema", ODD_NAME, 400, "Property keys"),
    ("anthropic", "tools.0.input_schema", {"anyOf": [SCHEMA]}, 400, "top level"),
    ("anthropic", "tool_choice", {"type": "any"}, 400, "not supported"),
    ("gemini", "contents.1.parts.0.thoughtSignature", REMOVE, 400, "missing a thought_signature"),
    ("gemini", "contents.1.parts.0.thoughtSignature", "AAAA", 400, "Corrupted"),
    ("gemini", "contents.2.parts.0", {"text": "No result"}, 400, "number of function response parts"),
    ("gemini", "contents.0", REMOVE, 400, "immediately after a user turn"),
    ("gemini", "tools.0.functionDeclarations.0.parameters", LIST_WITHOUT_ITEMS, 400, "missing field"),
    ("gemini", "tools.0.functionDeclarations.0.parameters", ODD_NAME, 400, "parameter name"),
    ("openrouter", "messages.1.reasoning_details", REMOVE, 400, "to be preserved"),
    ("openrouter", "messages.1.reasoning_details.1.data", "AAAA", 400, "Corrupted"),
    ("deepseek", "messages.1.reasoning_content", REMOVE, 400, "passed back"),
    ("deepseek", "response_format", {"type": "json_schema", "json_schema": {"schema": SCHEMA}}, 400, "unavailable"),
    ("mistral", "messages.1.tool_calls.0.id", "call_1", 400, "length of 9"),
    ("mistral", "messages.3", USER, 400, "after role 'tool'"),
    ("mistral", "max_completion_tokens", 100, 422, "extra_forbidden"),
    ("mistral", "messages.1.reasoning_content", "Hm.", 422, "extra_forbidden"),
    ("groq", "messages.1.reasoning_content", "Hm.", 400, "is unsupported"),
    ("groq", "response_format", {"type": "json_object"}, 400, "cannot be combined"),
    ("ollama", "messages.0.content", [{"type": "file"}], 400, "invalid message format"),
    ("llamacpp", "messages.3", USER, 500, "must alternate"),
    ("vllm", "messages.3", USER, 400, "must alternate"),
    ("other", "messages.2", REMOVE, 400, "must be followed"),
]


def change(body, path, value):
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        body = body[step]
    if value is REMOVE:
        del body[last]
    elif last == len(body):
        body.append(value)
    else:
        body[last] = value


@pytest.mark.parametrize(("name", "path", "value", "status", "words"), BROKEN)
def test_a_request_that_breaks_a_rule_is_refused(start, name, path, value, status, words):
    provider = start(name)
    body = second_request(name, provider)
    change(body, path, value)
    answered, error = post(name, provider, body)
    assert (answered, len(provider.refused)) == (status, 1)
    assert words in json.dumps(error)


def test_gemini_takes_the_dummy_signature(start):
    provider = start("gemini")
    body = second_request("gemini", provider)
    change(body, "contents.1.parts.0.thoughtSignature", "skip_thought_signature_validator")
    assert post("gemini", provider, body)[0] == 200


def test_anthropic_takes_edited_history_without_its_thinking(start):
    provider = start("anthropic")
    body = second_request("anthropic", provider) | {"system": "New instructions"}
    change(body, "messages.1.content.0", REMOVE)
    assert post("anthropic", provider, body)[0] == 200


def test_openai_takes_tools_on_chat_completions_only_without_reasoning(start):
    provider = start("openai")
    body = first_request("other", provider)
    assert post("openai", provider, body)[0] == 400
    assert post("openai", provider, body | {"reasoning_effort": "none"})[0] == 200


@pytest.mark.parametrize("name", ["openai", "azure", *CHAT])
def test_the_openai_sdk_reads_the_replies(start, name):
    import openai

    provider = start(name)
    with openai.OpenAI(base_url=provider.base_url, api_key=provider.key or "unused") as client:
        assert [model.id for model in client.models.list()] == [provider.model]
        if name in CHAT:
            reply = client.chat.completions.create(**first_request(name, provider))
            assert reply.choices[0].message.tool_calls[0].function.name == "look_up"
        else:
            reply = client.responses.create(model=provider.model, input="Where is A17?")
            assert type(reply).model_validate(reply.to_dict()).output[1].name == "look_up"
            assert provider.stored == provider.seen
    assert reply.usage.total_tokens == 170


def test_the_anthropic_sdk_reads_the_replies_streamed_or_not(start):
    import anthropic

    provider = start("anthropic")
    request = first_request("anthropic", provider)
    with anthropic.Anthropic(base_url=provider.base_url, api_key=provider.key) as client:
        [model] = client.models.list()
        assert type(model).model_validate(model.to_dict()).capabilities.image_input.supported
        with client.messages.stream(**request) as stream:
            asked = stream.get_final_message()
        thinking, call = asked.content
        assert ([thinking.signature], call.input) == (provider.issued, {"order": "A17"})
        result = {"type": "tool_result", "tool_use_id": call.id, "content": "Shipped"}
        request["messages"] += [{"role": "assistant", "content": asked.content}, {"role": "user", "content": [result]}]
        reply = client.messages.create(**request)
    assert type(reply).model_validate(reply.to_dict()).content[1].text == "Done."
    assert (asked.usage.input_tokens, asked.usage.cache_read_input_tokens, asked.usage.output_tokens) == (80, 40, 50)


def test_the_google_sdk_reads_the_replies(start):
    from google import genai

    provider = start("gemini")
    with genai.Client(api_key=provider.key, vertexai=False, http_options={"base_url": provider.base_url}) as client:
        assert client.models.list()[0].name == f"models/{provider.model}"
        chat = client.chats.create(model=provider.model)
        assert chat.send_message("Where is A17?").function_calls[0].args == {"order": "A17"}
        reply = chat.send_message(genai.types.Part.from_function_response(name="look_up", response={"out": "Shipped"}))
    assert (reply.text, reply.usage_metadata.thoughts_token_count) == ("Done.", 20)
