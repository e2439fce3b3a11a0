import base64
import time
from urllib.parse import quote

import pytest

from tests.support.mock import Http, Mock
from workflows.graph.file import HttpAction
from workflows.lib import event_loop
from workflows.lib.redaction import HIDDEN
from workflows.resources.connections import oauth
from workflows.tools.http import http_tool

SECRET = "s3/cr+t&9f27c1"
PAIR = base64.b64encode(f"ann:{SECRET}".encode()).decode()


@pytest.fixture
def send(mock):
    def sending(url=f"{mock.url}/tools/shop?page=2", effect="read", **more):
        tool = http_tool(HttpAction(name="shop", url=url, effect=effect, connection="Shop", **more))
        return event_loop.submit(tool.send({}, "key-1")).result(20)

    return sending


@pytest.fixture
def other(add, settings):
    """A second server that may be called, and never should be."""
    server = Mock()
    settings.HANDRAIL_PRIVATE_TARGETS = [*settings.HANDRAIL_PRIVATE_TARGETS, server.address]
    yield server
    server.close()
    assert server.received == []


@pytest.fixture
def tokens(add, mock):
    oauth._token_cache.clear()
    mock.tools["token"] = lambda _: {"access_token": f"token-no-{len(mock.calls('token'))}", "expires_in": 3600}
    return add("oauth", token_url=f"{mock.url}/tools/token", client_id="app", secret=SECRET, scope="orders")


@pytest.mark.parametrize(
    ("kind", "details", "sent"),
    [
        ("api_key", {}, f"X-API-Key: {SECRET}"),
        ("api_key", {"place": "query", "key_name": "key"}, f"?page=2&key={quote(SECRET, safe='')}"),
        ("bearer", {"secret": f"Bearer {SECRET} "}, f"Authorization: Bearer {SECRET}"),
        ("basic", {"username": "ann"}, f"Authorization: Basic {PAIR}"),
    ],
)
@pytest.mark.one_mode
def test_the_secret_is_sent_and_taken_out_of_an_echo(add, send, mock, kind, details, sent):
    add(kind, **{"secret": SECRET} | details)
    for status in (200, 400):
        mock.tools["shop"] = lambda _, status=status: Http(
            status, {"got": f"{mock.received[-1].path} {mock.received[-1].headers}"}
        )
        told = str(send(headers=[{"name": "X-Version", "value": "7"}]).value)
        assert sent in f"{mock.received[-1].path} {mock.received[-1].headers}"
        assert HIDDEN in told and "X-Version: 7" in told
        assert "9f27c1" not in told and PAIR[:-2] not in told


@pytest.mark.one_mode
def test_a_secret_goes_to_no_other_host_and_follows_no_redirect(add, send, mock, other):
    add("api_key", secret=SECRET, place="query")
    assert f"is only for {mock.url}" in send(url=f"{other.url}/tools/shop").value
    mock.tools["shop"] = lambda _: Http(307, headers={"Location": other.url + mock.received[-1].path})
    result = send(effect="write")
    assert (result.outcome, "never follows a redirect" in result.value, "9f27c1" in result.value) == (
        "error",
        True,
        False,
    )


def test_a_connection_that_is_gone_or_unreadable_sends_nothing(add, send, mock, settings):
    assert "does not exist" in send().value
    add("bearer", secret=SECRET)
    settings.SECRET_KEY = "another"
    assert "Enter it again" in send().value
    assert mock.received == []


def test_a_token_is_kept_until_it_lapses(tokens, send, mock, monkeypatch):
    send(), send()
    assert mock.calls("token") == [{"grant_type": "client_credentials", "scope": "orders"}]
    now = time.monotonic
    monkeypatch.setattr(oauth, "time", type("Later", (), {"monotonic": lambda: now() + 3590}))
    send()
    assert mock.received[-1].headers["Authorization"] == "Bearer token-no-2"


@pytest.mark.parametrize(("effect", "outcome", "times"), [("read", "ok", 2), ("write", "error", 1)])
@pytest.mark.one_mode
def test_a_refused_token_is_renewed_but_only_a_read_is_sent_again(tokens, send, mock, effect, outcome, times):
    mock.tools["shop"] = lambda _: Http(401) if mock.received[-1].headers["Authorization"].endswith("1") else "fine"
    assert (send(effect=effect).outcome, len(mock.calls("shop"))) == (outcome, times)
    assert send(effect=effect).value == "fine"


@pytest.mark.one_mode
def test_without_a_token_a_write_is_not_sent_and_not_in_doubt(tokens, send, mock):
    mock.tools["token"] = lambda _: Http(401, {"error": f"bad secret {SECRET}"})
    result = send(effect="write")
    assert (result.outcome, f"bad secret {HIDDEN}" in result.value, mock.calls("shop")) == ("error", True, [])
    assert mock.calls("token")[1]["client_secret"] == SECRET


@pytest.mark.one_mode
def test_the_token_address_obeys_the_rule_on_private_addresses(add, other, send, mock, settings):
    add("oauth", token_url=f"{other.url}/tools/token", client_id="app", secret=SECRET)
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address]
    assert "is a private address" in send().value
    assert mock.received == []
