"""The agent chains its tools in one turn. Each link is a call like any other: guarded, approved and journalled."""

from dataclasses import replace
from itertools import islice

from workflows.agent.asking import ASK_PERSON
from workflows.agent.skills.chains import faults_in, filled
from workflows.agent.skills.skill import Skill
from workflows.agent.turn import planned
from workflows.engine.calls import account_of, stopped
from workflows.engine.state import Call
from workflows.engine.tool import Tool, never_sent
from workflows.graph.settings import Settings, setting
from workflows.lib.result import Result
from workflows.lib.values import in_words
from workflows.llm.messages import ToolCall

MOST_LINKS = 10
_STEP = {
    "type": "object",
    "properties": {"tool": {"type": "string"}, "arguments": {"type": "object"}},
    "required": ["tool", "arguments"],
}
RUN_CHAIN = Tool(
    "run_chain",
    "Call several tools in order. An argument may use an earlier result: {{step1.result}}, {{step1.result.rows.0.id}}.",
    "read",
    {
        "properties": {"steps": {"type": "array", "items": _STEP, "minItems": 1, "maxItems": MOST_LINKS}},
        "required": ["steps"],
    },
    never_sent,
)


class CompositionSettings(Settings):
    composition: bool = setting(
        False,
        "Composition",
        "It can chain its tools in one go, and Handrail checks that each result fits the next input.",
        cost="About 100 tokens a turn. A chain saves a request for each link after the first.",
    )


class Composition(Skill[CompositionSettings]):
    name = "composition"
    label = "Composition"
    icon = "link"
    section = "Planning"
    declares = CompositionSettings

    @classmethod
    def own_tools(cls, settings: CompositionSettings) -> tuple[Tool, ...]:
        return (RUN_CHAIN,)

    def offer(self, tools: list[Tool]) -> list[Tool]:
        return tools if any(map(_can_be_chained, tools)) else [one for one in tools if one.name != RUN_CHAIN.name]

    def carry_out(self, call: Call) -> Result | None:
        steps, made = call.plan.arguments["steps"], len(call.inner)
        tools = {name: tool for name, tool in self.agent.tools.items() if _can_be_chained(tool)}
        if not made:
            if faults := list(islice(faults_in(steps, tools), 10)):
                self.note("refused", "a chain did not pass its check, and was not started", {"faults": faults})
                return Result("error", f"Nothing was done. {' '.join(faults)}")
            self.note("checked", f"a chain was checked: {' → '.join(in_words(step['tool']) for step in steps)}")
        results = [one.end.result for one in call.inner if one.end and one.end.outcome in ("ok", "supplied")]
        if len(results) < made:
            return self._stop(call, f"Step {made} did not succeed.")
        if made == len(steps):
            return Result("ok", {"steps": account_of(call)})
        if made and call.inner[-1].has_note:
            return self._stop(call, f"A person changed or added something at step {made}.")
        tool, arguments = tools[steps[made]["tool"]], filled(steps[made]["arguments"], results)
        if arguments.missing:
            return self._stop(call, f"Step {made + 1} needs {arguments.missing[0]}, and the result has no such part.")
        if fault := tool.fault_in(arguments.value):
            return self._stop(call, f"What step {made + 1} would be given does not fit {tool.name}: {fault}")
        link = planned(self.active, ToolCall("", tool.name, arguments.value), tools)
        self.active.add(replace(link, within=call.plan.call))
        return None

    def _stop(self, call: Call, why: str) -> Result:
        self.note("stopped", "the chain was stopped", {"why": why})
        return Result("error", stopped(call, why))


def _can_be_chained(tool: Tool) -> bool:
    return not tool.skill and tool.name != ASK_PERSON.name
