"""The client against a stand-in for each preset, which refuses what that provider refuses."""

import io
import json
import platform
import re
from dataclasses import replace

import pytest
from PIL import Image, ImageColor

from tests.support.providers import STAND_INS, Call, Turn
from workflows.lib import event_loop
from workflows.llm import abilities, client
from workflows.llm.failures import ModelError, TooLong, Unavailable
from workflows.llm.listing import list_models
from workflows.llm.messages import Media, Message, ToolCall, system, tool_result, user
from workflows.llm.presets import PRESETS
from workflows.llm.servers import Server

pytestmark = pytest.mark.one_mode
each_preset = pytest.mark.parametrize("preset", PRESETS)
OPENING = [system("Help with orders."), user("Where is A17?")]
SEARCH = {"name": "search", "description": "Finds orders.", "parameters": {"type": "object", "properties": {}}}


def ask(server, messages=OPENING, tools=(SEARCH,), **more):
    return event_loop.submit(client.ask(server, messages, tools, **more)).result(60)


def with_results(messages, reply):
    turn = reply.as_message()
    return [*messages, turn, *(tool_result(call.id, "Found.") for call in turn.calls)]


def test_every_preset_has_a_stand_in():
    assert list(PRESETS) == list(STAND_INS)


@each_preset
def test_a_provider_gets_its_own_key_and_nothing_else_of_this_machine(stand_in, preset, monkeypatch):
    for name in ("OPENAI", "AZURE_OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "MISTRAL", "OPENROUTER", "DEEPSEEK"):
        for ending in ("API_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "APP_TITLE"):
            monkeypatch.setenv(f"{name}_{ending}", "private")
        monkeypatch.setenv(f"{name}_CUSTOM_HEADERS", "X-Team: private")
    provider = stand_in(preset)
    assert ask(provider.as_server).text == "Done."
    (seen,) = provider.seen
    sent = str(seen.headers) + seen.path + json.dumps(seen.body)
    assert [word for word in ("private", platform.python_version(), platform.system()) if word in sent] == []
    assert seen.headers["User-Agent"] == "Handrail"


@each_preset
def test_tokens_are_counted_with_thinking_and_the_cache(stand_in, preset):
    provider = stand_in(preset)
    provider.script(turn := Turn("Yes.", tokens_in=500, tokens_out=30, cached=200, thinking=70))
    reply = ask(provider.as_server)
    assert (reply.text, reply.usage.tokens_in, reply.usage.tokens_out) == ("Yes.", 500, 100)
    assert reply.usage.cache_read == (0 if preset == "ollama" else 200)
    assert turn.reasoning not in reply.text


@each_preset
def test_an_imported_tool_breaks_no_request_and_keeps_its_real_names(stand_in, preset):
    inputs = {"statuses[]": {"type": "array"}, "page": {"type": "object", "properties": {"$top": {"type": "integer"}}}}
    either = [{"required": ["statuses[]"]}, {"required": ["page"]}]
    tool = {"name": "2nd_search", "description": "", "parameters": {"properties": inputs, "anyOf": either}}

    def call_as_offered(seen):
        ((name, schema),) = seen.tools.items()
        statuses, page = schema["properties"]
        (top,) = schema["properties"][page]["properties"]
        return Turn(calls=[Call(name, {statuses: ["open"], page: {top: 5}})])

    provider = stand_in(preset)
    provider.script(call_as_offered, Turn("Done."))
    reply = ask(provider.as_server, tools=[tool])
    assert (reply.calls[0].tool, reply.calls[0].arguments) == (
        "2nd_search",
        {"statuses[]": ["open"], "page": {"$top": 5}},
    )
    assert ask(provider.as_server, with_results(OPENING, reply), [tool]).text == "Done."
    assert provider.refused == []


@each_preset
def test_a_provider_takes_over_turns_that_another_made_and_is_sent_nothing_that_was_attached(stand_in, preset):
    messages, others = OPENING, [stand_in(other) for other in ("openai", "anthropic", "gemini", "deepseek")]
    for other in others:
        other.script(Turn("Looking.", [Call("search"), Call("search")]))
        messages = with_results(messages, ask(other.as_server, messages))
    odd_call = Message("assistant", (ToolCall("functions.search:0", "search", {}),))
    provider = stand_in(preset)
    assert ask(provider.as_server, [*messages, odd_call, tool_result("functions.search:0", "Found.")]).text == "Done."
    assert len(provider.seen[-1].results) == 9
    assert [one for other in others for one in other.issued if one in json.dumps(provider.seen[-1].body)] == []
    assert all(other.issued and not other.refused for other in others)


def test_an_azure_deployment_of_any_name_keeps_its_reasoning_and_its_effort(stand_in):
    provider = stand_in("azure")
    provider.model = "support-desk"
    server = replace(provider.as_server, model="support-desk", effort="high")
    provider.script(Turn(calls=[Call("search")]), Turn("Done."))
    ask(server, with_results(OPENING, ask(server)))
    assert provider.issued[0] in json.dumps(provider.seen[-1].body)
    assert (provider.seen[-1].effort, provider.refused, list(provider.stored)) == ("high", [], [])


@pytest.mark.parametrize("preset", ["openai", "anthropic", "gemini"])
def test_what_was_signed_for_another_account_is_left_out_rather_than_stop_the_run(stand_in, preset):
    provider = stand_in(preset)
    provider.script(Turn(calls=[Call("search")]), Turn("Done."))
    reply = ask(provider.as_server)
    stale = re.sub("|".join(map(re.escape, provider.issued)), "b3RoZXIgYWNjb3VudA==", json.dumps(reply.provider_data))
    messages = with_results(OPENING, replace(reply, provider_data=json.loads(stale)))
    assert ask(provider.as_server, messages).text == "Done."
    assert len(provider.refused) == 1


@each_preset
@pytest.mark.parametrize("effort", ["", "none", "low", "high"])
def test_each_effort_is_asked_for_in_the_providers_own_way(stand_in, preset, effort):
    provider = stand_in(preset)
    assert ask(replace(provider.as_server, effort=effort)).text == "Done."
    assert provider.refused == []
    if effort in ("low", "high"):
        assert provider.seen[-1].effort == effort


@pytest.mark.parametrize(("preset", "kind"), [(key, kind) for key, one in STAND_INS.items() for kind in one.FAILURES])
def test_each_failure_is_told_in_plain_words_and_never_retried_by_an_sdk(stand_in, preset, kind):
    expected, words = {
        "rate_limit": (Unavailable, "too many requests"),
        "overloaded": (Unavailable, "server failed|too many requests"),
        "too_long": (TooLong, "too long for the model"),
        "no_credit": (ModelError, "run out of credit"),
        "bad_key": (ModelError, "did not accept the key"),
        "bad_call": (ModelError, "call that its server could not read"),
        "filtered": (ModelError, "content filter|refused"),
    }[kind]
    provider = stand_in(preset)
    wait = provider.fail(kind)
    with pytest.raises(ModelError, match=words) as raised:
        ask(provider.as_server)
    assert isinstance(raised.value, expected) and provider.seen == []
    assert (raised.value.retry_after is not None) == (kind in ("rate_limit", "overloaded", "bad_call"))
    assert wait is None or wait <= raised.value.retry_after < wait + 1


@pytest.mark.parametrize("preset", [key for key, preset in PRESETS.items() if preset.lists_models])
def test_a_servers_models_are_listed(stand_in, preset):
    provider = stand_in(preset)
    listed = list_models(provider.as_server)
    assert provider.model in listed and provider.refused == []
    assert preset not in ("gemini", "mistral") or not any("embed" in name for name in listed)


@pytest.mark.parametrize("preset", ["openai", "anthropic", "gemini"])
def test_a_wrong_key_is_named_when_models_are_listed(stand_in, preset):
    with pytest.raises(ModelError, match="did not accept the key"):
        list_models(replace(stand_in(preset).as_server, key="wrong"))


@each_preset
def test_a_pdf_reaches_the_model_whole_or_the_request_fails(stand_in, preset):
    provider, pdf = stand_in(preset), b"%PDF-1.4 an invoice"
    messages = [user("What is the total?", Media("invoice.pdf", "application/pdf", data=pdf))]
    if preset in ("deepseek", "groq", "ollama", "llamacpp", "vllm"):
        with pytest.raises(ModelError, match="pictures or files"):
            ask(provider.as_server, messages)
    else:
        ask(provider.as_server, messages)
        assert provider.seen[-1].files == [pdf]


def changing_replies(provider, change):
    """From now on `change` is given the body of each reply, and returns the one to send."""
    reply = provider.reply
    provider.reply = lambda *given: replace(made := reply(*given), body=change(made.body))


@pytest.mark.parametrize(
    ("preset", "cut"),
    [
        ("anthropic", lambda events: events.partition("event: message_delta")[0]),
        ("openai", lambda body: body | {"status": "incomplete"}),
        ("gemini", lambda body: body | {"candidates": [{"content": body["candidates"][0]["content"]}]}),
    ],
)
def test_a_reply_that_never_says_that_it_is_finished_is_no_answer(stand_in, preset, cut):
    changing_replies(provider := stand_in(preset), cut)
    with pytest.raises(Unavailable, match="broke off"):
        ask(provider.as_server)


def test_what_a_model_says_on_the_way_to_its_answer_is_no_part_of_it(stand_in):
    def in_phases(body):
        *others, message = body["output"]
        aside = message | {"phase": "commentary", "content": [message["content"][0] | {"text": "Let me check."}]}
        return body | {"output": [*others, aside, message | {"id": "msg_last", "phase": "final_answer"}]}

    changing_replies(provider := stand_in("openai"), in_phases)
    reply = ask(provider.as_server)
    assert (reply.text, reply.reasoning) == ("Done.", "Let me check.")
    ask(provider.as_server, [*OPENING, reply.as_message(), user("Thanks.")])
    assert "Let me check.\n" in provider.seen[-1].text and provider.seen[-1].text.count("Done.") == 1


def test_one_404_does_not_take_a_model_off_the_responses_api(stand_in):
    provider = stand_in("openai")
    ask(provider.as_server)
    provider.replies_at = lambda path: path.endswith("/chat/completions")
    with pytest.raises(ModelError, match="no such model or address"):
        ask(provider.as_server)
    assert len(provider.seen) == 1


def test_an_address_that_cannot_be_used_is_named_when_models_are_listed():
    with pytest.raises(ModelError, match="address"):
        list_models(Server("Typo", "http://127.0.0.1000:1/v1", ""))


def able_model(seen):
    if seen.pictures:
        picture = Image.open(io.BytesIO(seen.pictures[0]))
        names = {ImageColor.getrgb(code): name for name, code in abilities.COLOURS.items()}
        stripes = ", ".join(names[picture.getpixel((picture.width * n // 6, 9))] for n in (1, 3, 5))
        return Turn(f"Three coloured stripes, ordered from the left: {stripes}.")
    if seen.tools:
        return Turn(f"It is {seen.results[0]}") if seen.results else Turn(calls=[Call(*seen.tools, {"locker": 12})])
    return Turn(json.dumps({"chairs": int(re.search(r"(\d+) chairs", seen.text)[1])}))


@pytest.mark.django_db
@each_preset
@pytest.mark.parametrize("sees", [True, False])
def test_the_test_button_says_what_a_model_can_do(stand_in, preset, sees):
    provider = stand_in(preset, sees=sees)
    provider.script(able_model)
    assert abilities.probe_model(provider.as_server).works
    assert abilities.abilities_of(provider.as_server) == {"tools": True, "fields": True, "pictures": sees}
    assert not sees or provider.refused == []


@pytest.mark.django_db
def test_a_model_that_only_talks_does_not_pass_the_test(stand_in):
    provider = stand_in("other")
    provider.script(Turn("Red, green, blue, yellow, black. Hello!"))
    report = abilities.probe_model(provider.as_server)
    assert not report.works and [finding.can for finding in report.findings] == [False, False, False]


@pytest.mark.django_db
def test_a_busy_server_changes_nothing_that_is_known_of_a_model(stand_in):
    provider = stand_in("openai")
    provider.script(able_model)
    abilities.probe_model(provider.as_server)
    provider.fail("overloaded")
    assert "server failed" in abilities.probe_model(provider.as_server).failure
    assert all(abilities.abilities_of(provider.as_server).values())
