"""Every way out, tried against this test's own servers on loopback. Even the names in it mean loopback."""

import ast
import gzip
import re
from contextlib import closing

import pytest

from accounts.refusal import Refused
from accounts.secrets import encrypt
from handoffs.models.notice import Subscription
from handoffs.notices import webhooks
from tests.support.mock import KEY, Http, Mock
from tests.support.source import modules, names_used
from workflows.graph.file import HttpAction, McpAction
from workflows.lib import event_loop, outbound
from workflows.llm import client
from workflows.llm.failures import ModelError
from workflows.llm.messages import user
from workflows.llm.servers import Server
from workflows.llm.transport import MAX_REPLY_BYTES
from workflows.resources.connections import chat, mail, oauth
from workflows.resources.connections.credential import Credential
from workflows.tools.http import http_tool
from workflows.tools.mcp import list_mcp_tools, mcp_tool

pytestmark = pytest.mark.one_mode
CONNECTS = re.compile(
    r"(requests|urllib3|aiohttp|httpx|httpcore2?|smtplib|ftplib|imaplib|poplib|xmlrpc|websockets|huggingface_hub"
    r"|aiosmtplib|openai|anthropic|google|mistralai|mcp|fastembed)\b|http\.client|urllib\.request|django\.core\.mail"
    r"|httpx2\.(\w*Client|\w*HTTPTransport|get|post|put|patch|delete|head|options|request|stream)$"
    r"|socket\.(socket|create_connection)$|(asyncio|anyio)\.(open_connection|connect_tcp)$"
)
MAY_CONNECT = {
    "workflows/lib/outbound.py": {"httpx2", "httpcore2", "socket", "urllib"},
    "workflows/resources/connections/mail.py": {"aiosmtplib"},  # over a socket from outbound
    "workflows/tools/mcp_session.py": {"mcp"},  # over outbound's transport
    "workflows/llm/transport.py": {"httpx2"},  # names the type of outbound's client
    "workflows/llm/apis/chat_completions.py": {"openai"},  # each with the client of that transport
    "workflows/llm/apis/responses.py": {"openai"},
    "workflows/llm/apis/anthropic.py": {"anthropic"},
    "workflows/llm/apis/gemini.py": {"google"},
    "workflows/resources/knowledge/embeddings.py": {
        "fastembed"
    },  # one fixed model, from an address that nobody can type
    "config/serve.py": {"socket"},  # listens
}


def ways_out(tree):
    return {name.partition(".")[0] for name in names_used(tree) if CONNECTS.match(name)}


def test_no_module_has_a_way_out_of_its_own():
    for source in ("import httpx2 as web; web.get(url)", "from urllib import request", "from httpx2 import Client"):
        assert ways_out(ast.parse(source))
    own = {path: ways_out(tree) - MAY_CONNECT.get(path, set()) for path, tree in modules().items()}
    assert {path: ways for path, ways in own.items() if ways} == {}, "go through workflows.lib.outbound"


def credential(kind, **values):
    return Credential("Shop", kind, "", values)


def webhook(url):
    return Subscription(way="slack", encrypted_url=encrypt(url), encrypted_secret=encrypt(""))


WAYS = {
    "action": lambda url, _: http_tool(HttpAction(name="shop", url=url)).send({}, "key-1"),
    "mcp": lambda url, _: mcp_tool(McpAction(kind="mcp", name="shop", url=url, tool="shop")).send({}, "key-1"),
    "importer": lambda url, _: list_mcp_tools(url, ""),
    "oauth": lambda url, _: oauth.fetch_token(credential("oauth", token_url=url, client_id="app", secret="4be19c")),
    "chat": lambda url, _: chat.post_message(credential("slack", secret=url), "Hello", "key-1"),
    "notice": lambda url, _: webhooks.post(webhook(url), {}, "key-1"),
    "email": lambda _, smtp: mail.send_mail(
        credential("smtp", **smtp.details(server="localhost")), ["ann@shop.example"], "Hi", "Hello", "key-1"
    ),
}


def said_by(sending):
    try:
        return str(event_loop.submit(sending).result(60))
    except (Refused, ModelError) as error:
        return str(error)


def ask(url):
    return said_by(client.ask(Server("Main", url, "small", KEY), [user("Hello")]))


@pytest.fixture
def resolved(monkeypatch):
    names = []

    async def resolve(host, _port):
        names.append(host)
        return ["127.0.0.1"]

    monkeypatch.setattr(outbound, "resolve", resolve)
    return names


@pytest.mark.parametrize("way", WAYS)
def test_each_way_out_reaches_a_private_address_only_once_it_is_listed(way, resolved, smtp, settings):
    with closing(Mock()) as inside:
        url = f"http://localhost:{inside.server.server_port}/tools/shop"
        assert "is a private address" in said_by(WAYS[way](url, smtp))
        assert (set(resolved), inside.received, smtp.mails) == ({"localhost"}, [], [])
        settings.HANDRAIL_PRIVATE_TARGETS = [inside.address, smtp.address]
        said_by(WAYS[way](url, smtp))
        assert inside.received or smtp.mails


@pytest.mark.parametrize("way", ["oauth", "chat", "notice", "model"])
def test_what_carries_a_secret_follows_no_redirect(way, mock, settings):
    with closing(Mock()) as other:
        settings.HANDRAIL_PRIVATE_TARGETS = [mock.address, other.address]
        mock.tools["shop"] = lambda _: Http(307, "", {"Location": f"{other.url}/tools/shop"})
        url = f"{mock.url}/tools/shop"
        ask(url) if way == "model" else said_by(WAYS[way](url, None))
    assert mock.received and not other.received


def test_a_models_address_is_listed_for_that_model_alone(resolved):
    with closing(Mock()) as inside:
        url = f"http://localhost:{inside.server.server_port}"
        assert "Done." in ask(f"{url}/v1")
        assert resolved == ["localhost"]
        assert "is a private address" in said_by(WAYS["action"](f"{url}/tools/shop", None))


@pytest.mark.parametrize("status", [200, 500])
def test_a_models_reply_is_bounded_after_it_is_unpacked(mock, status):
    packed = gzip.compress(b"0" * MAX_REPLY_BYTES * 3)
    mock.script(Http(status, packed, {"Content-Encoding": "gzip"}))
    assert "larger than 8 MB" in ask(f"{mock.url}/v1")


def test_a_model_is_reached_through_the_proxy_of_the_environment(mock, monkeypatch):
    monkeypatch.setattr(outbound, "getproxies", lambda: {"http": mock.address})
    monkeypatch.setattr(outbound, "proxy_bypass", lambda _: False)
    with closing(Mock()) as behind:
        ask(f"{behind.url}/v1")
    assert ([one.path for one in mock.received], behind.received) == ([f"{behind.url}/v1/chat/completions"], [])


@pytest.mark.parametrize("length", [0, 100, 65_400, 65_536, 300_000])
def test_a_body_arrives_whole_whether_or_not_it_fits_one_send(mock, settings, length):
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address]
    mock.tools["echo"], body = lambda given: given, {"text": "x" * length}
    for _ in range(2):  # the second on the same connection
        assert event_loop.submit(outbound.client().post(f"{mock.url}/tools/echo", json=body)).result(30).json() == body
