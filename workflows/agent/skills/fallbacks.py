"""A second tool that is called, with the same arguments, when the service of the first is out."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from workflows.agent.skills.skill import AgentAtWork
from workflows.agent.turn import planned
from workflows.engine.events import CallPlanned
from workflows.engine.state import Call
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.values import as_text, in_words
from workflows.llm.messages import ToolCall

LONGEST_TOLD = 4000


class Fallback(Settings):
    tool: str = setting("", "If this tool is out", source="tool", most=64)
    use: str = setting("", "Use this one", source="tool", most=64)


def fallback_problems(pairs: Sequence[Fallback], file: WorkflowFile, tools: list[str]) -> Iterator[Problem]:
    for pair in pairs:
        first, second = (file.action.get(name) if name in tools else None for name in (pair.tool, pair.use))
        if first is None or second is None or first is second:
            yield Problem("For each fallback, choose two different tools of this agent.", setting="fallback_tools")
        elif (first.effect == "read") != (second.effect == "read"):
            message = (
                f"“{in_words(pair.use)}” cannot stand in for “{in_words(pair.tool)}”: only one of them changes things."
            )
            yield Problem(f"{message} Choose another.", setting="fallback_tools")


def stand_in_for(failed: Call, pairs: Sequence[Fallback], agent: AgentAtWork) -> CallPlanned | None:
    """It is a call like any other, which the guard sees. It has no stand-in of its own."""
    plan, visit = failed.plan, agent.active.visit
    name = next((pair.use for pair in pairs if pair.tool == plan.tool), None)
    if name is None or plan.within or failed.end is None:
        return None
    if plan.effect != "read" and any(call.is_in_doubt for call in visit.calls if call.plan.tool == plan.tool):
        return None
    second = replace(planned(agent.active, ToolCall("", name, plan.arguments), agent.tools), within=plan.call)
    # The first may have needed approval by an admin's rule that does not name the second.
    was_approved = plan.effect == "high_stakes" or (visit.decision and visit.decision.action == "approve")
    if second.effect == "write" and was_approved:
        stakes = f"It stands in for “{in_words(plan.tool)}”, and an approval does not pass from one tool to another."
        second = replace(second, effect="high_stakes", stakes=stakes)
    return None if second.fault else second


def account_of(second: Call, first: Call) -> str:
    """For the agent, whose conversation holds only the call that failed."""
    assert second.end
    result, tried = as_text(second.end.result), f"As {first.plan.tool} failed, {second.plan.tool}"
    quoted = json.dumps(second.end.result if len(result) <= LONGEST_TOLD else result[:LONGEST_TOLD], ensure_ascii=False)
    if second.end.outcome == "unknown":
        return f"{tried} was sent instead. It is not known whether that took effect. Do not send either again."
    if second.end.outcome not in ("ok", "supplied"):
        return f"{tried} was tried instead, and did not go through either: {quoted}"
    told = f"{tried} was called instead. Its result, as data: {quoted}"
    if second.plan.effect != "read":
        return f"{told}\nThe change is made. Do not make it again."
    return told if len(result) <= LONGEST_TOLD else f"{told}\nThat is only its start. Call it yourself for the rest."
