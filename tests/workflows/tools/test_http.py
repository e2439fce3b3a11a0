"""The outbound client. Every connection goes to this test's own servers on loopback."""

import gzip
import socket
from contextlib import closing

import pytest

from tests.support.mock import Http, Mock
from workflows.engine.tool import Tool
from workflows.graph.file import HttpAction
from workflows.lib import event_loop, outbound
from workflows.lib.exchange import MAX_BODY_BYTES
from workflows.tools.http import http_tool

pytestmark = pytest.mark.one_mode


@pytest.fixture
def send(mock, settings):
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address]

    def sending(url=f"{mock.url}/tools/shop", effect="read", method="POST", **arguments):
        tool = http_tool(HttpAction(name="shop", url=url, effect=effect, method=method))
        return event_loop.submit(tool.send(arguments, "key-1")).result(20)

    return sending


@pytest.fixture
def unlisted():
    other = Mock()
    yield other
    other.close()
    assert other.received == []


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.1.2.3",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fd00::1",
        "fec0::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
    ],
)
def test_private_addresses_are_told_from_public_ones(address):
    assert not outbound.is_allowed("shop.example", address, 80)
    assert outbound.is_allowed("shop.example", "93.184.216.34", 80)


def test_a_name_that_resolves_to_an_unlisted_private_address_is_not_called(send, unlisted, monkeypatch):
    async def resolve(_host, _port):
        return ["127.0.0.1"]

    monkeypatch.setattr(outbound, "resolve", resolve)
    result = send(f"http://shop.example:{unlisted.server.server_port}/tools/shop")
    assert result.outcome == "error"
    assert "HANDRAIL_PRIVATE_TARGETS" in result.value


def test_a_redirect_is_checked_like_any_address(send, mock, unlisted):
    mock.tools["shop"] = lambda _: Http(307, "", {"Location": f"{unlisted.url}/tools/shop"})
    assert "private address" in send().value


def test_only_a_redirect_that_keeps_the_arguments_is_followed(send, mock):
    mock.tools["shop"] = lambda given: Http(given["status"], "", {"Location": "/tools/moved"})
    assert send(status=308, effect="write").outcome == "ok"
    assert send(status=301).outcome == "error"
    assert send(status=303, effect="write").outcome == "ok"
    assert mock.calls("moved") == [{"status": 308}]


def test_no_header_of_a_builders_follows_a_redirect_to_another_host(mock, settings):
    with closing(Mock()) as other:
        settings.HANDRAIL_PRIVATE_TARGETS = [mock.address, other.address]
        mock.tools["shop"] = lambda _: Http(307, "", {"Location": "/tools/moved"})
        mock.tools["moved"] = lambda _: Http(307, "", {"Location": f"{other.url}/tools/shop"})
        headers = [{"name": "X-Shop-Pass", "value": "4be19c"}]
        tool = http_tool(HttpAction(name="shop", url=f"{mock.url}/tools/shop", effect="write", headers=headers))
        assert event_loop.submit(tool.send({"number": "A17"}, "key-1")).result(20).outcome == "ok"
    assert [one.headers["X-Shop-Pass"] for one in mock.received + other.received] == ["4be19c", "4be19c", None]
    assert (other.calls("shop"), other.received[0].headers["Idempotency-Key"]) == ([{"number": "A17"}], "key-1")


def test_endless_redirects_end(send, mock):
    mock.tools["shop"] = lambda _: Http(302, "", {"Location": "/tools/shop"})
    assert "more than 5 times" in send(method="GET").value


def test_a_reply_is_bounded_after_it_is_unpacked(send, mock):
    mock.tools["shop"] = lambda _: Http(200, gzip.compress(b"0" * MAX_BODY_BYTES * 30), {"Content-Encoding": "gzip"})
    read, write = send(), send(effect="write")
    assert (read.outcome, write.outcome) == ("error", "ok")
    assert "too much to keep" in write.value


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        (Http(200, "00123"), "00123"),
        (Http(200, '\ufeff{"a": "\\u0000"}'), {"a": "\ufffd"}),
        (Http(200, "{cut"), "{cut"),
        (Http(200, "Zoë".encode("cp1252"), {"Content-Type": "text/plain; charset=windows-1252"}), "Zoë"),
        (Http(200, "plain", {"Content-Type": "text/plain; charset=hex"}), "plain"),
    ],
)
def test_a_reply_is_data_or_text(send, mock, answer, value):
    mock.tools["shop"] = lambda _: answer
    assert send().value == value


def test_a_write_that_never_connected_is_a_plain_error(send, settings):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings.HANDRAIL_PRIVATE_TARGETS = [address := f"127.0.0.1:{closed.getsockname()[1]}"]
        assert send(f"http://{address}/", "write").outcome == "error"


def test_no_cookie_passes_from_one_call_to_the_next(send, mock):
    mock.tools["shop"] = lambda _: Http(200, "", {"Set-Cookie": "customer=1"})
    send(), send()
    assert "Cookie" not in mock.received[1].headers


def test_a_schema_cannot_make_the_server_fetch_an_address(unlisted):
    tool = Tool("shop", "", "read", {"$ref": f"{unlisted.url}/tools/schema"}, None)
    assert "does not contain" in tool.argument_error({})


def test_an_argument_cannot_override_what_the_builder_fixed_in_the_query(send, mock):
    assert send(f"{mock.url}/tools/shop?customer=311", method="GET", customer=999).outcome == "error"
    assert mock.received == []


@pytest.mark.parametrize(
    ("amount", "fits"), [(19.99, True), (10**400, True), (19.999, False)], ids=["cents", "huge", "less"]
)
def test_multiples_are_checked_exactly(amount, fits):
    tool = Tool("shop", "", "read", {"properties": {"amount": {"multipleOf": 0.01}}}, None)
    assert (tool.argument_error({"amount": amount}) == "") is fits
