"""An operator's own calls of a workflow's read tools. The run never learns of them."""

import asyncio
import uuid

from django.db import connection

from accounts import audit, rates
from accounts.models import User
from accounts.refusal import Refused
from handoffs.cases.case import Case, load_case
from handoffs.models import Handoff
from workflows.engine.fixed_inputs import fill_fixed
from workflows.engine.run_values import RunValues
from workflows.engine.tool import Tool
from workflows.graph.file import Action, WorkflowFile
from workflows.lib import event_loop
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, shorten
from workflows.models.workspace import current_region
from workflows.resources.uploads import store_reply_files
from workflows.tools.kinds import build_tool, tool_kind_of

TIMEOUT_SECONDS = 20


def read_actions(file: WorkflowFile) -> dict[str, Action]:
    """The workflow's read-only actions that an operator may call from a case, by name."""
    allowed = (action for action in file.actions if tool_kind_of(action).can_look_up(action))
    return {action.name: action for action in allowed if build_tool(action).effect == "read"}


def last_arguments(case: Case, name: str) -> Json:
    """Return the run's last arguments to a tool, to prefill its form. With a bare schema, nothing else is known."""
    calls = reversed(case.state.calls.values())
    return next((call.open_arguments for call in calls if call.plan.tool == name and not call.plan.fault), {})


def call_read_tool(handoff: Handoff, name: str, arguments: Json, by: User) -> Result:
    """Call a read tool for an operator on an open case and wait for it. The call is rate-limited and audited."""
    if (action := read_actions(handoff.run.version.file).get(name)) is None:
        raise Refused("Only a tool that reads, and changes nothing, can be used from a case.")
    if not handoff.is_open:
        raise Refused("This case is closed, so nothing more can be looked up from it.")
    if (tool := build_tool(action)).fixed:
        case = load_case(handoff)
        if (filled := fill_fixed(tool, arguments, RunValues(case.state.outputs, case.file, current_region()))).fault:
            raise Refused(filled.fault)
        arguments = filled.arguments
    if error := tool.argument_error(arguments):
        raise Refused(f"The call cannot be made like this: {error}")
    rates.count_or_refuse(rates.PER_PERSON, str(by.pk))
    audit.record(by, "handoff.looked_up", handoff, tool=name, arguments=shorten(as_text(arguments), 1000))
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()  # back to the pool while another system is waited for
    result = event_loop.submit(_send_with_timeout(tool, arguments)).result()
    store_reply_files(handoff.run, result)
    return result


async def _send_with_timeout(tool: Tool, arguments: Json) -> Result:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            return await tool.send(arguments, uuid.uuid4().hex)
    except TimeoutError:
        return Result("error", f"No answer came within {TIMEOUT_SECONDS} seconds. Try again in a moment.")
