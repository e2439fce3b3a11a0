import pytest

from accounts.refusal import Refused
from tests.support.connections import connect
from tests.support.files import agent_file
from tests.support.mock import Http, Mock, call, say
from workflows.graph.file import McpAction
from workflows.lib import event_loop
from workflows.lib.values import as_text
from workflows.tools.importers.mcp import fetch_mcp_offers
from workflows.tools.mcp import mcp_tool
from workflows.tools.mcp_transport import McpTransport

pytestmark = pytest.mark.one_mode
TOKEN = "mcp-7c1d90ab44"


@pytest.fixture
def listed(mcp, with_mock, settings):
    settings.HANDRAIL_PRIVATE_TARGETS = with_mock["HANDRAIL_PRIVATE_TARGETS"].split(",")
    return [offer.as_json()["tool"] for offer in fetch_mcp_offers(mcp.url, "")]


def send(tool, **arguments):
    return event_loop.submit(mcp_tool(McpAction(**tool)).send(arguments, "key-1")).result(30)


def test_only_what_the_server_calls_read_only_is_offered_as_a_read(listed):
    assert [(tool["name"], tool["tool"], tool["effect"], tool["parameters"]["required"]) for tool in listed] == [
        ("get_order", "get_order", "read", ["number"]),
        ("orders_refund", "orders.refund", "write", ["number", "amount"]),
    ]


def test_an_agent_uses_the_tools_of_a_server_that_wants_a_token(site, mock, mcp, listed):
    mcp.token = TOKEN
    connection = connect(site, "bearer", address=mcp.url, secret=TOKEN)
    turns = (
        call("get_order", number="B2"),
        call("get_order", number="A17"),
        call("orders_refund", number="A17", amount=9.5),
    )
    mock.script(*turns, say("Done."))
    run = site.start(site.publish(agent_file(mock, [tool | {"connection": connection} for tool in listed])))
    assert run.output() == "Done."
    missing, found, refunded = run.events("call_finished")
    assert (missing["outcome"], "There is no order B2." in missing["result"]) == ("error", True)
    assert found["result"] == {"number": "A17", "state": "packed", "asked_by": "[hidden]"}
    assert (refunded["result"], mcp.refunds) == ("Refunded.", [("A17", 9.5)])
    assert TOKEN not in f"{run.events()}{mock.requests}{site.log.read_text()}"


def test_a_break_during_a_write_goes_to_a_person(site, mock, mcp, listed):
    mcp.breaks = True
    mock.script(call("orders_refund", number="A17", amount=5))
    site.start(site.publish(agent_file(mock, listed))).case("unknown_outcome")
    assert len(mcp.refunds) == 1


def test_a_write_that_acts_and_then_raises_is_not_sent_again(site, mock, mcp, listed):
    mock.script(call("orders_refund", number="crash", amount=5))
    site.start(site.publish(agent_file(mock, listed))).case("unknown_outcome")
    assert mcp.refunds == [("crash", 5)]


def test_a_write_that_never_ran_or_plainly_refuses_is_an_error(mcp, listed):
    assert (send(listed[1], number="A17", amount="much").outcome, mcp.refunds) == ("error", [])
    assert send(listed[1], number="closed", amount=5).outcome == "error"


def test_a_write_that_was_never_let_in_is_an_error(mcp, listed):
    mcp.token = TOKEN
    result = send(listed[1], number="A17", amount=5)
    assert (result.outcome, "wants a key" in result.value) == ("error", True)
    unlisted = Mock()
    result = send(listed[1] | {"url": f"{unlisted.url}/mcp"}, number="A17", amount=5)
    unlisted.close()
    assert (result.outcome, "is a private address" in result.value, unlisted.received) == ("error", True, [])


def test_a_tool_that_the_server_no_longer_has_is_an_error(listed):
    result = send(listed[1] | {"tool": "gone"})
    assert (result.outcome, "gone" in result.value) == ("error", True)


def test_too_large_an_answer_is_not_kept(listed):
    assert "too much to keep" in send(listed[0], number="huge").value


@pytest.mark.parametrize("answer", [Http(404, "Not here"), "<html>Hello</html>", {"jsonrpc": 5}, Http(0)])
def test_an_address_that_is_no_mcp_server_is_named_as_such(mock, listed, answer):
    mock.tools["other"] = lambda _: answer
    with pytest.raises(Refused, match="did not answer as an MCP server does"):
        fetch_mcp_offers(f"{mock.url}/tools/other", "")


def test_a_file_in_a_result_is_kept_and_decimals_keep_their_digits():
    from mcp import types

    from workflows.tools.mcp_session import _reply_as_result

    def result(*content, **more):
        reply = types.CallToolResult(content=list(content), **more)
        return _reply_as_result(reply, McpTransport("https://shop.example/mcp", None, {}), "label", False)

    pdf = types.EmbeddedResource(resource=types.BlobResourceContents(uri="file:///a/label.pdf", blob="JVBERg=="))
    alone = result(pdf)
    assert (alone.value["name"], alone.files[0].content) == ("label.pdf", b"%PDF")
    both = result(types.TextContent(text='{"fee": 4.90}'), pdf, structured_content={"fee": 4.9})
    assert (as_text(both.value["fee"]), both.value["files"]) == ("4.90", [both.files[0].as_value])
