"""The reads that Handrail makes itself for a business rule."""

import asyncio
from collections.abc import Callable

from workflows.engine.tool import Tool, never_sent
from workflows.graph.file import Action, WorkflowFile
from workflows.graph.rule_check import LookupFailed
from workflows.lib.result import Result
from workflows.lib.values import Json, in_words

TIMEOUT_SECONDS = 20
BuildTool = Callable[[Action], Tool]  # the engine knows no kind of tool, so its callers bring this


def lookup_tool(file: WorkflowFile, name: str, build_tool: BuildTool) -> Tool:
    """The workflow's tool of that name. Raises LookupFailed unless it has one, which only reads."""
    if (action := file.action.get(name)) is None:
        raise LookupFailed(f"This version of the workflow has no tool “{in_words(name)}” to look it up with.")
    tool = build_tool(action)
    if tool.effect != "read" or tool.send is never_sent or tool.workflow:
        raise LookupFailed(f"“{in_words(name)}” may change something, so it cannot be a look-up.")
    return tool


async def read_with_timeout(tool: Tool, arguments: Json, key: str) -> Result:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            return await tool.send(arguments, key)
    except TimeoutError:
        return Result("error", f"No answer came within {TIMEOUT_SECONDS} seconds.", retry_after=0)
