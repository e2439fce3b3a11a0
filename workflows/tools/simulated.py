"""A stand-in for a service. It calls nothing, and every screen labels it a simulation."""

import asyncio

from workflows.engine.tool import Tool
from workflows.graph.file import SimulatedAction
from workflows.lib.refusals import judge_reply
from workflows.lib.result import Result, read_result
from workflows.lib.schema import schema_problem
from workflows.lib.values import Json
from workflows.tools.kind import ToolKind


def simulated_tool(action: SimulatedAction) -> Tool:
    async def send(arguments: Json, _key: str) -> Result:
        await asyncio.sleep(action.seconds)
        is_write = action.effect != "read"
        return judge_reply(read_result(action.reply), is_write=is_write, tool=action.name, arguments=arguments)

    return Tool(action.name, action.description, action.effect, action.parameters, send)


SIMULATED = ToolKind(
    simulated_tool,
    fault=lambda action: schema_problem(action.parameters),
    is_simulation=True,
    sample=lambda action: read_result(action.reply),
    can_be_drafted=False,  # a model would have to make up the replies
)
