"""A tool of a remote MCP server. The SDK takes seconds to import, so that waits for the first call."""

import asyncio
import importlib
from functools import partial

from accounts.refusal import Refused
from workflows.engine.tool import Tool
from workflows.graph.file import McpAction
from workflows.lib.address import address_problem, secret_in_url_warning
from workflows.lib.result import Result
from workflows.lib.schema import schema_problem
from workflows.lib.values import Json
from workflows.resources.connections.credential import connection_fault, load_credential
from workflows.tools.http import judge_result, service_of, success_fault, unfilled_reference_fault
from workflows.tools.kind import ToolKind
from workflows.tools.mcp_transport import McpTransport
from workflows.tools.reach import service_reach


def mcp_tool(action: McpAction) -> Tool:
    return Tool(action.name, action.description, action.effect, action.parameters, partial(_send_mcp_call, action))


def mcp_settings_fault(action: McpAction) -> str:
    if not action.tool:
        return "names no tool of the MCP server. Remove it, and add it again"
    return (
        unfilled_reference_fault(action)
        or address_problem(action.url)
        or schema_problem(action.parameters)
        or success_fault(action)
        or connection_fault(action.connection, url=action.url)
    )


async def list_mcp_tools(url: str, connection: str) -> list[Json]:
    """Fetch a server's tools, as it describes them. Raises Refused."""
    transport = await _load_sdk_and_make_transport(url, connection, {})
    from workflows.tools import mcp_session

    return await mcp_session.list_tools(transport)


async def _send_mcp_call(action: McpAction, arguments: Json, key: str) -> Result:
    headers = {} if action.effect == "read" else {"Idempotency-Key": key}
    try:
        transport = await _load_sdk_and_make_transport(action.url, action.connection, headers)
    except Refused as refusal:
        return Result("error", str(refusal))
    from workflows.tools import mcp_session

    result = await mcp_session.call_tool(transport, action.tool, arguments, is_write=action.effect != "read")
    return judge_result(action, arguments, result)


async def _load_sdk_and_make_transport(url: str, connection: str, call_headers: dict[str, str]) -> McpTransport:
    # In a thread, or every other call on the shared loop would stand still meanwhile.
    await asyncio.to_thread(importlib.import_module, "workflows.tools.mcp_session")
    return McpTransport(url, await load_credential(connection, url=url) if connection else None, call_headers)


MCP = ToolKind(
    mcp_tool,
    fault=mcp_settings_fault,
    advice=lambda action: secret_in_url_warning(action.url),
    can_be_drafted=False,  # a model would have to make up the server's tools
    service=service_of,
    reaches=lambda action: service_reach(action, service_of(action), {"url": action.url, "tool": action.tool}),
)
