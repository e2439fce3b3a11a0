"""One visit to an MCP server, through the official SDK. Only `tools.mcp` imports this, and late."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from accounts.refusal import Refused
from workflows.lib import outbound
from workflows.lib.result import Result, read_result
from workflows.lib.values import Json, clean_text, parse_json, shorten
from workflows.tools.mcp_line import Line

MOST_PAGES = 20
_REFUSALS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)


async def list_tools(line: Line) -> list[Json]:
    tools: list[Json] = []
    try:
        async with _visit(line) as client:
            cursor = None
            for _ in range(MOST_PAGES):
                page = await client.list_tools(cursor=cursor)
                tools += [parse_json(line.hide(tool.model_dump_json(by_alias=True))) for tool in page.tools]
                if not (cursor := page.next_cursor):
                    return tools
    except Exception as error:  # the SDK raises many kinds, alone and in groups
        raise Refused(_explain(line, error)) from None
    raise Refused(f"The MCP server lists more than {MOST_PAGES} pages of tools.")


async def call_tool(line: Line, name: str, arguments: Json) -> Result:
    result = None
    try:
        async with _visit(line) as client:
            result = _result_of(await client.call_tool(name, arguments), line)
    except Exception as error:
        if result is None:  # otherwise only the goodbye failed
            cause = _cause(error)
            was_refused = isinstance(cause, MCPError) and cause.code in _REFUSALS
            return Result("unknown" if line.may_have_acted and not was_refused else "error", _explain(line, error))
    return result


@asynccontextmanager
async def _visit(line: Line) -> AsyncIterator[Client]:
    async with (
        outbound.client_over(line, keeps_cookies=True) as http,  # a balancer may hold a visit to one server by them
        Client(streamable_http_client(line.url, http_client=http), validate_tool_results=False) as client,
    ):
        yield client


def _result_of(reply: types.CallToolResult, line: Line) -> Result:
    text = line.hide("\n".join(map(_text_of, reply.content)))
    if reply.is_error:
        return Result("error", shorten(clean_text(text), 1000) or "The tool failed, and did not say why.")
    data = reply.structured_content
    # Servers wrap a plain value as {"result": …}, and then the text is the value itself.
    if data and not (isinstance(data, dict) and list(data) == ["result"] and text):
        text = line.hide(json.dumps(data, ensure_ascii=False))
    return Result("ok", read_result(text))


def _text_of(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{part.name}: {part.uri}"
    return f"({part.type} left out: only text is passed on)"


def _cause(error: BaseException) -> BaseException:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _explain(line: Line, error: Exception) -> str:
    if line.trouble:
        return line.trouble
    cause = _cause(error)
    said = f" ({shorten(clean_text(line.hide(cause.message)), 300)})" if isinstance(cause, MCPError) else ""
    if line.was_called:
        return f"The MCP server gave no result{said}."
    return f"The address did not answer as an MCP server does{said}. Such an address often ends in /mcp."
