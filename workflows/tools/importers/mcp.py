import asyncio

from accounts.refusal import Refused
from workflows.graph.file import McpAction
from workflows.lib import event_loop
from workflows.lib.address import address_problem, secret_in_url_warning
from workflows.lib.values import Json
from workflows.tools.importers.offer import Offer, collect_offers, import_time_limit, unique_tool_name
from workflows.tools.importers.schemas import Simplifier, as_dict, short_text
from workflows.tools.mcp import list_mcp_tools

TIMEOUT_SECONDS = 18  # the builder's page waits for 20
MAX_LISTED_TOOLS = 2000


def fetch_mcp_offers(url: str, connection: str) -> list[Offer]:
    if fault := address_problem(url) or secret_in_url_warning(url):
        raise Refused(f"This server {fault}.")
    try:
        listed = event_loop.submit(asyncio.wait_for(list_mcp_tools(url, connection), TIMEOUT_SECONDS)).result()
    except TimeoutError:
        raise Refused(f"The MCP server did not answer within {TIMEOUT_SECONDS} seconds. Try again.") from None
    return offers_from_tool_list(listed, url, connection)


def offers_from_tool_list(listed: list[Json], url: str, connection: str) -> list[Offer]:
    if not listed:
        raise Refused("This MCP server has no tools.")
    if len(listed) > MAX_LISTED_TOOLS:
        raise Refused(f"This MCP server lists {len(listed):,} tools. Handrail reads at most {MAX_LISTED_TOOLS:,}.")
    taken: set[str] = set()
    offers = (_offer_from_listed_tool(tool, url, connection, taken) for tool in listed)
    return collect_offers(offers, import_time_limit())


def _offer_from_listed_tool(listed: Json, url: str, connection: str, taken: set[str]) -> Offer:
    name, inputs = listed["name"], as_dict(listed.get("inputSchema"))
    tool = McpAction(
        kind="mcp",
        name=unique_tool_name(name, taken),
        description=short_text(listed.get("description"), 2000),
        effect="read" if as_dict(listed.get("annotations")).get("readOnlyHint") is True else "write",
        url=url,
        tool=name[:200],
        connection=connection,
    )
    about = short_text(tool.description, 160)
    try:
        if tool.tool != name or not name:
            raise Refused("Its name is empty or too long.")
        parameters: Json = {"properties": {}, **Simplifier(inputs).simplify(inputs), "type": "object"}
    except Refused as refusal:
        return Offer(tool, about, f"Cannot be used. {refusal}", is_usable=False)
    return Offer(tool.model_copy(update={"parameters": parameters}), about)
