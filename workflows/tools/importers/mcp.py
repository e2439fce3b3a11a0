"""The tools that a remote MCP server lists."""

import asyncio

from accounts.refusal import Refused
from workflows.graph.file import McpAction
from workflows.lib import event_loop
from workflows.lib.address import address_fault, key_advice
from workflows.lib.values import Json
from workflows.tools.importers.offer import Offer, gathered, reading_effort, tool_name
from workflows.tools.importers.schemas import Schemas, as_dict, as_words
from workflows.tools.mcp import listed_tools

SECONDS = 18  # the builder's page waits for 20
MOST_TOOLS = 2000


def read_server(url: str, connection: str) -> list[Offer]:
    if fault := address_fault(url) or key_advice(url):
        raise Refused(f"This server {fault}.")
    try:
        listed = event_loop.submit(asyncio.wait_for(listed_tools(url, connection), SECONDS)).result()
    except TimeoutError:
        raise Refused(f"The MCP server did not answer within {SECONDS} seconds. Try again.") from None
    return offers_of(listed, url, connection)


def offers_of(listed: list[Json], url: str, connection: str) -> list[Offer]:
    if not listed:
        raise Refused("This MCP server has no tools.")
    if len(listed) > MOST_TOOLS:
        raise Refused(f"This MCP server lists {len(listed):,} tools. Handrail reads at most {MOST_TOOLS:,}.")
    taken: set[str] = set()
    return gathered((offer_of(tool, url, connection, taken) for tool in listed), reading_effort())


def offer_of(listed: Json, url: str, connection: str, taken: set[str]) -> Offer:
    name, inputs = listed["name"], as_dict(listed.get("inputSchema"))
    tool = McpAction(
        kind="mcp",
        name=tool_name(name, taken),
        description=as_words(listed.get("description"), 2000),
        effect="read" if as_dict(listed.get("annotations")).get("readOnlyHint") is True else "write",
        url=url,
        tool=name[:200],
        connection=connection,
    )
    about = as_words(tool.description, 160)
    try:
        if tool.tool != name or not name:
            raise Refused("Its name is empty or too long.")
        parameters: Json = {"properties": {}, **Schemas(inputs).plain(inputs), "type": "object"}
    except Refused as refusal:
        return Offer(tool, about, f"Cannot be used. {refusal}", is_usable=False)
    return Offer(tool.model_copy(update={"parameters": parameters}), about)
