"""An operator's own calls of a workflow's read tools. The run never learns of them."""

import asyncio
import uuid

from django.db import connection

from accounts import audit, rates
from accounts.models import User
from accounts.refusal import Refused
from handoffs.cases.case import Case
from handoffs.models import Handoff
from workflows.engine.tool import Tool
from workflows.graph.file import Action, CodeAction, HttpAction, TableAction, WorkflowAction, WorkflowFile
from workflows.lib import event_loop
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, shorten
from workflows.tools.kinds import tool_of

DEADLINE_SECONDS = 20


def read_actions(file: WorkflowFile) -> dict[str, Action]:
    return {action.name: action for action in file.actions if _only_reads(action)}


def _only_reads(action: Action) -> bool:
    """A workflow, or a method that changes things, may write whatever its builder has marked it as."""
    if isinstance(action, WorkflowAction) or (isinstance(action, HttpAction) and action.method not in ("GET", "POST")):
        return False
    if isinstance(action, CodeAction):  # it has nothing to look up
        return False
    return (not isinstance(action, TableAction) or action.kind == "table_find") and tool_of(action).effect == "read"


def last_arguments(case: Case, name: str) -> Json:
    """What the form starts from. For a tool whose schema is bare, they are all that is known of its inputs."""
    plans = (call.plan for call in reversed(case.state.calls.values()))
    return next((plan.arguments for plan in plans if plan.tool == name and not plan.fault), {})


def look_up(handoff: Handoff, name: str, arguments: Json, by: User) -> Result:
    if (action := read_actions(handoff.run.version.file).get(name)) is None:
        raise Refused("Only a tool that reads, and changes nothing, can be used from a case.")
    if not handoff.is_open:
        raise Refused("This case is closed, so nothing more can be looked up from it.")
    if fault := (tool := tool_of(action)).fault_in(arguments):
        raise Refused(f"The call cannot be made like this: {fault}")
    rates.count(rates.PER_PERSON, str(by.pk))
    audit.record(by, "handoff.looked_up", handoff, tool=name, arguments=shorten(as_text(arguments), 1000))
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()  # back to the pool while another system is waited for
    return event_loop.submit(_sent_in_time(tool, arguments)).result()


async def _sent_in_time(tool: Tool, arguments: Json) -> Result:
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            return await tool.send(arguments, uuid.uuid4().hex)
    except TimeoutError:
        return Result("error", f"No answer came within {DEADLINE_SECONDS} seconds. Try again in a moment.")
