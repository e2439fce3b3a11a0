from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

from workflows.engine.tool import Send, Tool
from workflows.engine.tool_values import ToolValues, input_schema
from workflows.graph.file import RECEIPT_INPUT, Action, ServiceAction
from workflows.lib.documents.errors import BadInput
from workflows.lib.references import references_in
from workflows.lib.result import Result
from workflows.lib.values import Json
from workflows.tools import code, http, knowledge, mcp, simulated, table, workflow
from workflows.tools.approval import approval_fault
from workflows.tools.fixed import fixed_fault
from workflows.tools.kind import ToolKind
from workflows.tools.sql.tool import SQL

TOOL_KINDS: dict[str, ToolKind[Any]] = {
    "http": http.HTTP,
    "mcp": mcp.MCP,
    "table_find": table.TABLE_FIND,
    "table_update": table.TABLE_WRITE,
    "table_add": table.TABLE_WRITE,
    "knowledge": knowledge.KNOWLEDGE,
    "sql": SQL,
    "code": code.CODE,
    "simulated": simulated.SIMULATED,
    "workflow": workflow.WORKFLOW,
}
_CONFIRMED_READ = "only reads, so there is no change for the requester to confirm. Switch that off"
_cached_faults: ContextVar[dict[str, str]] = ContextVar("found")


def tool_kind_of(action: Action) -> ToolKind[Action]:
    return TOOL_KINDS[action.kind]


def build_tool(action: Action) -> Tool:
    tool, values = tool_kind_of(action).tool(action), _values_of(action)
    tool = replace(tool, fixed=action.fixed_inputs)
    if (limit := action.approve_over) and limit.currency:
        tool = replace(tool, limit_currency={limit.input: limit.currency})
    if not (values.inputs or values.reply):
        return tool
    return replace(tool, values=values, send=partial(_send_converted, tool.send, values))


def _values_of(action: Action) -> ToolValues:
    if not isinstance(action, ServiceAction):
        return ToolValues()
    return ToolValues(action.input_kinds, action.reply_money, action.parameters)


async def _send_converted(send: Send, values: ToolValues, arguments: Json, key: str) -> Result:
    try:
        sent = values.for_service(arguments)
    except BadInput as error:
        return Result("error", f"Nothing was sent. {error}")
    result = await send(sent, key)
    return replace(result, value=values.from_service(result.value, arguments)) if result.outcome == "ok" else result


def settings_fault(action: Action) -> str:
    """What stops the action from working, worded to follow "The tool “name” …"."""
    return tool_kind_of(action).fault(action) or _values_of(action).fault()


def settings_advice(action: Action) -> str:
    """Say what should be changed in an action's settings, though it works."""
    if references_in(action.description):
        return "has a value in double braces in its description, where it is not filled in. Put it in the instructions"
    return tool_kind_of(action).advice(action)


@contextmanager
def caching_tool_faults() -> Iterator[None]:
    """Cache each action's fault while one file is checked. No longer, as faults depend on tables and connections."""
    token = _cached_faults.set({})
    try:
        yield
    finally:
        _cached_faults.reset(token)


def settings_or_approval_fault(action: Action) -> str:
    """The action's own fault, or that of its approval limit or receipt. Found once, however many blocks use it."""
    faults = _cached_faults.get({})
    if action.name not in faults:
        faults[action.name] = (
            settings_fault(action)
            or (fixed_fault(build_tool(action)) if action.fixed_inputs else "")
            or (approval_fault(action, build_tool(action)) if action.approve_over else "")
            or (receipt_fault(action, build_tool(action)) if action.receipt else "")
            or (_CONFIRMED_READ if action.confirm and build_tool(action).effect == "read" else "")
        )
    return faults[action.name]


def receipt_fault(action: Action, tool: Tool) -> str:
    """Say which gap in the words of an otherwise sound action's receipt no input would fill."""
    is_never_shown = action.no_receipt and not action.confirm
    if is_never_shown or tool.effect == "read" or tool.parameters.get("additionalProperties"):
        return ""
    inputs = tool.parameters.get("properties", {})
    gaps = RECEIPT_INPUT.findall(action.receipt)
    stray = next((gap for gap in gaps if gap not in inputs and input_schema(tool.parameters, gap) is None), "")
    return stray and f"has {{{stray}}} in the words for its receipt, but no input of that name. Insert another"
