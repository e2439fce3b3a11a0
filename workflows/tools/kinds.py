"""From an action in the workflow file to its tool."""

from workflows.engine.tool import Tool
from workflows.graph.file import (
    Action,
    CodeAction,
    HttpAction,
    KnowledgeAction,
    McpAction,
    SimulatedAction,
    SqlAction,
    TableAction,
    WorkflowAction,
)
from workflows.lib.address import key_advice
from workflows.lib.schema import schema_fault
from workflows.tools.code import code_tool
from workflows.tools.http import http_fault, http_tool
from workflows.tools.knowledge import knowledge_fault, knowledge_tool
from workflows.tools.mcp import mcp_fault, mcp_tool
from workflows.tools.simulated import simulated_tool
from workflows.tools.sql.tool import sql_fault, sql_tool
from workflows.tools.table import table_fault, table_of, table_tool
from workflows.tools.workflow import workflow_fault, workflow_tool


def tool_of(action: Action) -> Tool:
    match action:
        case HttpAction():
            return http_tool(action)
        case McpAction():
            return mcp_tool(action)
        case TableAction():
            return table_tool(action)
        case KnowledgeAction():
            return knowledge_tool(action)
        case SqlAction():
            return sql_tool(action)
        case CodeAction():
            return code_tool(action)
        case SimulatedAction():
            return simulated_tool(action)
        case WorkflowAction():
            return workflow_tool(action)


def fault_of(action: Action) -> str:
    """What stops the action from working, worded to follow "The tool “name” …"."""
    match action:
        case HttpAction():
            return http_fault(action)
        case McpAction():
            return mcp_fault(action)
        case TableAction():
            return table_fault(action, table_of(action))
        case KnowledgeAction():
            return knowledge_fault(action)
        case SqlAction():
            return sql_fault(action)
        case CodeAction():
            return ""
        case SimulatedAction():
            return schema_fault(action.parameters)
        case WorkflowAction():
            return workflow_fault(action)


def advice_on(action: Action) -> str:
    """What should be changed, though the action works."""
    return key_advice(action.url) if isinstance(action, HttpAction | McpAction) else ""
