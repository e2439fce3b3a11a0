"""The kinds of tool, and the way from an action in the workflow file to its tool and its faults."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from workflows.engine.tool import Tool
from workflows.graph.file import Action
from workflows.tools import code, http, knowledge, mcp, simulated, table, workflow
from workflows.tools.approval import approval_fault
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
_found: ContextVar[dict[str, str]] = ContextVar("found")


def tool_kind_of(action: Action) -> ToolKind[Action]:
    return TOOL_KINDS[action.kind]


def tool_of(action: Action) -> Tool:
    return tool_kind_of(action).tool(action)


def fault_of(action: Action) -> str:
    """What stops the action from working, worded to follow "The tool “name” …"."""
    return tool_kind_of(action).fault(action)


def advice_on(action: Action) -> str:
    """What should be changed, though the action works."""
    return tool_kind_of(action).advice(action)


@contextmanager
def checking_one_file() -> Iterator[None]:
    """Faults are remembered no longer than this, since they depend on tables and connections."""
    token = _found.set({})
    try:
        yield
    finally:
        _found.reset(token)


def any_fault_of(action: Action) -> str:
    """The action's own fault, or that of its limit for approval. It is found once, however many blocks use it."""
    found = _found.get({})
    if action.name not in found:
        found[action.name] = fault_of(action) or (
            approval_fault(action, tool_of(action)) if action.approve_over else ""
        )
    return found[action.name]
