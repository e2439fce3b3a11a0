"""What a skill asks or looks up by itself, outside the agent's conversation. Neither can change anything."""

import time
from dataclasses import replace

from accounts.secrets import Unreadable
from workflows.agent.asking import choices
from workflows.agent.skills.skill import AgentAtWork
from workflows.engine.active import ActiveRun, Overdue
from workflows.engine.events import CallPlanned
from workflows.engine.spending import ModelConsulted
from workflows.engine.tool import Tool, never_sent
from workflows.lib.result import Result
from workflows.lib.values import Json
from workflows.llm import client
from workflows.llm.failures import ModelError
from workflows.llm.messages import Message
from workflows.llm.reply import Reply
from workflows.llm.servers import server_named


def ask_aside(
    agent: AgentAtWork, skill: str, purpose: str, messages: list[Message], shape: Json | None = None
) -> str | None:
    """One request, journalled and counted in the budget. None if no answer came: the skill must do without.

    `purpose` is for people, and follows "The model was asked", as in "to grade the passages".
    """
    active, asked, began = agent.active, ModelConsulted(skill, purpose), time.monotonic()
    try:
        if (server := server_named(agent.model)) is None:
            raise ModelError("This needs a real model, which an admin can add under Models.")
        client.load(server)
        reply: Reply = active.wait(client.ask_patiently(server, messages, shape=shape), None, can_nudge=True)
    except (ModelError, Unreadable) as error:
        active.add(replace(asked, failure=str(error)))
        return None
    except Overdue as overdue:
        active.add(replace(asked, failure=_give_up(overdue)))
        _pause_if_due(active, overdue)
        return None
    asked = replace(asked, text=reply.text, model=server.label, seconds=round(time.monotonic() - began, 3))
    active.add(replace(asked, tokens_in=reply.usage.tokens_in, tokens_out=reply.usage.tokens_out))
    return reply.text


def read_aside(agent: AgentAtWork, tool: Tool, arguments: Json) -> Result:
    """It is not journalled as a call, so the skill must note what it did."""
    if not can_read_aside(tool):
        return Result("error", "Only a tool that just looks something up can be used here.")
    if fault := tool.fault_in(arguments):
        return Result("error", f"The arguments do not fit the tool: {fault}")
    if tool.only_pretends:
        return Result("ok", tool.pretend(arguments))
    active = agent.active
    try:
        work = tool.send(arguments, f"{active.run.key}-aside-{active.run.last_seq}")
        result = active.wait(work, CallPlanned("", tool.name, arguments), can_nudge=True)
    except Overdue as overdue:
        _pause_if_due(active, overdue)
        return Result("error", _give_up(overdue))
    return replace(result, outcome="error") if result.outcome == "unknown" else result


def can_read_aside(tool: Tool) -> bool:
    return tool.effect == "read" and not (tool.workflow or tool.skill or tool.send is never_sent)


def _give_up(overdue: Overdue) -> str:
    return f"No answer came within {overdue.seconds:.0f} s."


def _pause_if_due(active: ActiveRun, overdue: Overdue) -> None:
    if overdue.alarm.mode == "handoff":
        active.pause(overdue.alarm, choices(None))
