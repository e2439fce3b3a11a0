"""One session with an MCP server, through the official SDK. Only `tools.mcp` imports this, and late."""

import base64
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import unquote

from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from accounts.refusal import Refused
from workflows.lib import outbound
from workflows.lib.reply_body import name_for
from workflows.lib.result import ReplyFile, Result, read_result
from workflows.lib.values import Json, clean_filename, clean_text, parse_json, shorten
from workflows.tools.mcp_transport import McpTransport

MAX_TOOL_PAGES = 20
_REFUSALS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
# The TypeScript SDK also says "invalid params" of a result that does not fit its schema, when the tool has run.
_BAD_RESULT = re.compile(r"output (validation|schema)|structured content|tools/call result", re.IGNORECASE)


async def list_tools(transport: McpTransport) -> list[Json]:
    tools: list[Json] = []
    try:
        async with _open_session(transport) as client:
            cursor = None
            for _ in range(MAX_TOOL_PAGES):
                page = await client.list_tools(cursor=cursor)
                tools += [parse_json(transport.hide(tool.model_dump_json(by_alias=True))) for tool in page.tools]
                if not (cursor := page.next_cursor):
                    return tools
    except Exception as error:  # the SDK raises many kinds, alone and in groups
        raise Refused(_explain_failure(transport, error)) from None
    raise Refused(f"The MCP server lists more than {MAX_TOOL_PAGES} pages of tools.")


async def call_tool(transport: McpTransport, name: str, arguments: Json, *, is_write: bool) -> Result:
    """Call a tool in a session of its own. A failure is returned, as "unknown" if the server may have acted."""
    result = None
    try:
        async with _open_session(transport) as client:
            result = _reply_as_result(await client.call_tool(name, arguments), transport, name, is_write)
    except Exception as error:
        if result is None:  # otherwise only the goodbye failed
            cause = _first_leaf_exception(error)
            was_refused = (
                isinstance(cause, MCPError) and cause.code in _REFUSALS and not _BAD_RESULT.search(cause.message)
            )
            outcome_is_unknown = transport.may_have_acted and not was_refused
            return Result("unknown" if outcome_is_unknown else "error", _explain_failure(transport, error))
    return result


@asynccontextmanager
async def _open_session(transport: McpTransport) -> AsyncIterator[Client]:
    async with (
        outbound.make_client(transport, keeps_cookies=True) as http,  # a balancer may pin a session by them
        Client(streamable_http_client(transport.url, http_client=http), validate_tool_results=False) as client,
    ):
        yield client


def _reply_as_result(reply: types.CallToolResult, transport: McpTransport, name: str, is_write: bool) -> Result:
    parts = [_content_as_file(part, transport) or _content_as_text(part) for part in reply.content]
    text = transport.hide("\n".join(part for part in parts if isinstance(part, str)))
    if reply.is_error:
        why = shorten(clean_text(text), 1000)
        if is_write and not _never_ran(text, name):
            # Servers report any exception this way, also one that came after the change was made.
            return Result("unknown", f"The tool failed after it had received the call{f': {why}' if why else '.'}")
        return Result("error", why or "The tool failed, and did not say why.")
    data, value = reply.structured_content, read_result(text)
    # Servers wrap a plain value as {"result": …}, and then the text is the value itself. Where both say the same,
    # only the text still has a decimal's own digits.
    if data and data != value and not (isinstance(data, dict) and list(data) == ["result"] and text):
        value = read_result(transport.hide(json.dumps(data, ensure_ascii=False)))
    files = tuple(part for part in parts if isinstance(part, ReplyFile))
    return Result("ok", _with_files(value, [file.as_value for file in files]), files=files)


def _with_files(value: Any, files: list[Json]) -> Any:
    """The result's one file if it has nothing else, or its value with the list `files`."""
    if not files:
        return value
    if value == "" and len(files) == 1:
        return files[0]
    return (value if isinstance(value, dict) and "files" not in value else {"result": value}) | {"files": files}


def _content_as_file(part: types.ContentBlock, transport: McpTransport) -> ReplyFile | None:
    match part:
        case types.ImageContent() | types.AudioContent():
            name, encoded = name_for(part.mime_type), part.data
        case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
            last = unquote(transport.hide(str(resource.uri)).partition("?")[0].rpartition("/")[2])
            name, encoded = last if "." in last else name_for(resource.mime_type or ""), resource.blob
        case _:
            return None
    with suppress(ValueError):
        return ReplyFile(clean_filename(name), base64.b64decode(encoded))
    return None


def _never_ran(error: str, name: str) -> bool:
    """Whether the error is how the official SDKs turn away an unknown tool or bad arguments, before its code runs."""
    tool = re.escape(name)
    turned_away = (
        rf"Unknown tool: '?{tool}'?$|Tool {tool} (not found|disabled)$|Input validation error: "
        rf"|Invalid arguments for tool {tool}: |Error executing tool {tool}: \d+ validation errors? for \w+Arguments\n"
    )
    return bool(re.match(rf"(MCP error -32602: )?({turned_away})", error))


def _content_as_text(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{part.name}: {part.uri}"
    return f"({part.type} left out: it could not be read)"


def _first_leaf_exception(error: BaseException) -> BaseException:
    return _first_leaf_exception(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _explain_failure(transport: McpTransport, error: Exception) -> str:
    if transport.failure:
        return transport.failure
    cause = _first_leaf_exception(error)
    detail = f" ({shorten(clean_text(transport.hide(cause.message)), 300)})" if isinstance(cause, MCPError) else ""
    if transport.was_called:
        return f"The MCP server gave no result{detail}."
    return f"The address did not answer as an MCP server does{detail}. Such an address often ends in /mcp."
