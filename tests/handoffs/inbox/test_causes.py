"""Outages are known by their wording, so each of these makes the real error, with the real client."""

import socket

import pytest

from handoffs.models import Handoff
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import KEY, Http, call, completion, say
from workflows.builder import drafts
from workflows.graph.file import read_workflow
from workflows.models import Entry
from workflows.resources.connections.changes import add_connection, remove_secret
from workflows.runner.advance import advance
from workflows.runner.runs import start_run

pytestmark = pytest.mark.one_mode


@pytest.fixture
def dead():
    """An address of this test's own, on which nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def cause(transactional_db, settings, mock, smtp, dead):
    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, settings.OPENAI_MODEL = f"{mock.url}/v1", KEY, "mock"
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address, smtp.address, dead]

    def of(file):
        workflow = drafts.publish(drafts.create_workflow(read_workflow(file), by=None).pk, by=None).workflow
        advance((run := start_run(workflow, {"message": "Hi"}, by=None)).pk)
        return Handoff.objects.get(run=run).cause

    return of


def mcp_agent(mock, url):
    tool = {"name": "find", "kind": "mcp", "effect": "read", "url": url, "tool": "find"}
    mock.model = lambda request: call("find", attempt=len(request["messages"]))
    return agent_file(mock, [tool | {"parameters": {"type": "object"}}])


def mcp_server(answer_to_a_call):
    def answer(message):
        if message.get("method") == "tools/call":
            return answer_to_a_call(message)
        if message.get("method") == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "Shop", "version": "1"}}
            result = about | {"protocolVersion": message["params"]["protocolVersion"]}
            return {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return refusal(message, -32601) if "id" in message else Http(202)

    return answer


def refusal(message, code):
    return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": code, "message": "Not like that"}}


def test_http(cause, mock, dead):
    mock.model = lambda request: call("find", attempt=len(request["messages"]))
    assert cause(agent_file(mock, [action(mock, "find", url=f"http://{dead}/")])) == f"The service at {dead}"
    for status, is_outage in ((503, True), (401, True), (429, True), (0, True), (404, False)):
        mock.tools["find"] = lambda _, status=status: Http(status)
        assert cause(agent_file(mock, [action(mock, "find")])) == f"The service at {mock.address}" * is_outage


def test_a_model_is_the_cause_only_if_other_requests_would_fail_too(cause, mock):
    for reply, is_outage in (
        (Http(401), True),
        (Http(429, {"error": {"code": "insufficient_quota"}}), True),
        (Http(503, headers={"Retry-After": 600}), True),
        (Http(400, {"error": {"code": "content_filter"}}), False),
        (Http(400, {"error": {"code": "context_length_exceeded"}}), False),
        (Http(400, {"error": {"message": "Not like that"}}), False),
        (Http(200, completion(say("So"), "content_filter")), False),
        (Http(200, completion(say("So"), "length")), False),
        (say(None, refusal="No."), False),
    ):
        mock.script(reply)
        assert cause(agent_file(mock)) == "The model “mock”" * is_outage, reply


def test_a_removed_secret_sends_nothing_and_reaches_a_person_though_the_agent_would_give_up(cause, mock):
    remove_secret(
        add_connection("bearer", {"name": "Shop", "address": mock.url, "secret": "leaked"}, by=None).pk, by=None
    )
    mock.script(call("find"), say("Sorry, I cannot."))
    for file in (
        agent_file(mock, [action(mock, "find", connection="Shop")]),
        chain(block("http", url=f"{mock.url}/tools/find", connection="Shop"), block("end")),
    ):
        assert cause(file) == f"The service at {mock.address}"
        assert (
            "The secret of “Shop” has been removed" in Entry.objects.filter(type="paused").latest("pk").data["reason"]
        )
    assert mock.calls("find") == []


def test_an_mcp_server_that_is_gone(cause, mock, dead):
    assert cause(mcp_agent(mock, f"http://{dead}/mcp")) == f"The service at {dead}"


@pytest.mark.parametrize(
    ("server", "is_outage"),
    [
        pytest.param(lambda _: Http(503), True, id="down"),
        pytest.param(lambda _: Http(401), True, id="wants a key"),
        pytest.param(mcp_server(lambda _: Http(503)), True, id="fails the call"),
        pytest.param(mcp_server(lambda _: Http(0)), True, id="hangs up"),
        pytest.param(mcp_server(lambda message: refusal(message, -32602)), False, id="refuses these arguments"),
    ],
)
def test_mcp(cause, mock, server, is_outage):
    mock.tools["mcp"] = server
    assert cause(mcp_agent(mock, f"{mock.url}/tools/mcp")) == f"The service at {mock.address}" * is_outage


def test_mail(cause, smtp, dead):
    def sending(name, to="sam@shop.example"):
        return cause(chain(block("notify", email_connection=name, to=to, subject="Hi", message="Hi"), block("end")))

    add_connection("smtp", smtp.details(name="Gone", port=dead.partition(":")[2]), by=None)
    add_connection("smtp", smtp.details(name="Post"), by=None)
    assert sending("Gone") == "The connection “Gone”"
    smtp.unknown.add("nobody@shop.example")
    assert sending("Post", "nobody@shop.example") == ""
    for smtp.answer, is_outage in (("451 Try later", True), (None, True), ("552 Too long", False)):
        assert sending("Post") == "The connection “Post”" * is_outage


def test_a_chat_webhook_is_named_by_its_connection_since_its_address_is_secret(cause, mock):
    mock.tools["hook"] = lambda _: Http(429)
    add_connection("slack", {"name": "Slack", "secret": f"{mock.url}/tools/hook"}, by=None)
    file = chain(block("notify", channel="chat", chat_connection="Slack", message="Hi"), block("end"))
    assert cause(file) == "The connection “Slack”"
