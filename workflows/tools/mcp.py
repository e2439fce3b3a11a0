"""A tool of a remote MCP server. The SDK takes seconds to import, so that waits for the first call."""

import asyncio
import importlib
from functools import partial

from accounts.refusal import Refused
from workflows.engine.tool import Tool
from workflows.graph.file import McpAction
from workflows.lib.address import address_fault, key_advice
from workflows.lib.result import Result
from workflows.lib.schema import schema_fault
from workflows.lib.values import Json
from workflows.resources.connections.credential import connection_fault, credential_for
from workflows.tools.http import service_of
from workflows.tools.kind import ToolKind
from workflows.tools.mcp_line import Line


def mcp_tool(action: McpAction) -> Tool:
    return Tool(action.name, action.description, action.effect, action.parameters, partial(_send, action))


def mcp_fault(action: McpAction) -> str:
    if not action.tool:
        return "names no tool of the MCP server. Remove it, and add it again"
    return (
        address_fault(action.url)
        or schema_fault(action.parameters)
        or connection_fault(action.connection, url=action.url)
    )


async def listed_tools(url: str, connection: str) -> list[Json]:
    """As the server describes them. Raises Refused."""
    line = await _line(url, connection, {})
    from workflows.tools import mcp_session

    return await mcp_session.list_tools(line)


async def _send(action: McpAction, arguments: Json, key: str) -> Result:
    try:
        line = await _line(action.url, action.connection, {} if action.effect == "read" else {"Idempotency-Key": key})
    except Refused as refusal:
        return Result("error", str(refusal))
    from workflows.tools import mcp_session

    return await mcp_session.call_tool(line, action.tool, arguments)


async def _line(url: str, connection: str, call_headers: dict[str, str]) -> Line:
    # In a thread, or every other call on the shared loop would stand still meanwhile.
    await asyncio.to_thread(importlib.import_module, "workflows.tools.mcp_session")
    return Line(url, await credential_for(connection, url=url) if connection else None, call_headers)


MCP = ToolKind(
    mcp_tool,
    fault=mcp_fault,
    advice=lambda action: key_advice(action.url),
    can_be_drafted=False,  # a model would have to make up the server's tools
    service=service_of,
)
