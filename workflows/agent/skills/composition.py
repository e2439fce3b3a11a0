"""The agent chains its tools in one turn. Each link is a call like any other: guarded, approved and journalled."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from workflows.agent.ask_person import ASK_PERSON
from workflows.agent.model_request import plan_call
from workflows.agent.skills.base import Skill, results_of, skill_tool
from workflows.engine.call import Call
from workflows.engine.calls import inner_call_results, stopped_midway_text
from workflows.engine.fixed_inputs import ask_for_requester, fill_fixed
from workflows.engine.run_values import RunValues
from workflows.engine.tool import Tool
from workflows.graph.settings import Settings, setting
from workflows.lib.references import MAX_INSERTED, REFERENCE, Filled, TooMuchInserted, fill, references_in
from workflows.lib.result import Result
from workflows.lib.values import Json, in_words
from workflows.llm.messages import ToolCall

MAX_CHAIN_STEPS = 10
_STEP = {
    "type": "object",
    "properties": {"tool": {"type": "string"}, "arguments": {"type": "object"}},
    "required": ["tool", "arguments"],
}
RUN_CHAIN = skill_tool(
    "run_chain",
    "Call several tools in order. An argument may use an earlier result: {{step1.result}}, {{step1.result.rows.0.id}}.",
    {
        "properties": {"steps": {"type": "array", "items": _STEP, "minItems": 1, "maxItems": MAX_CHAIN_STEPS}},
        "required": ["steps"],
    },
)
_TO_A_STEP = re.compile(r"step([0-9]{1,3})\.result(\..+)?")
# Keywords that can be checked while some values are still unknown.
_PER_INPUT = ("$schema", "$defs", "definitions", "required", "additionalProperties", "patternProperties")


class CompositionSettings(Settings):
    composition: bool = setting(
        False,
        "Composition",
        "It can chain its tools in one go, and Handrail checks that each result fits the next input.",
        cost="About 100 tokens a turn. A chain saves a request for each link after the first.",
    )


class Composition(Skill[CompositionSettings]):
    name = "composition"
    icon = "link"
    section = "Planning"
    own_tools = (RUN_CHAIN,)

    def offer_tools(self, tools: list[Tool]) -> list[Tool]:
        """Hide run_chain if there is no tool to chain."""
        return tools if any(map(_can_be_chained, tools)) else [tool for tool in tools if tool.name != RUN_CHAIN.name]

    def run_own_tool(self, call: Call) -> Result | None:
        """Serve run_chain: check the chain, then plan its next step, or give its result once it is over."""
        steps, made = call.plan.arguments["steps"], len(call.inner)
        tools = {name: tool for name, tool in self.agent.tools.items() if _can_be_chained(tool)}
        if not made:
            for name in tools.keys() & {step["tool"] for step in steps}:
                ask_for_requester(self.active, tools[name])
            if faults := list(islice(chain_faults(steps, tools, self.active.values), 10)):
                self.record("refused", "a chain did not pass its check, and was not started", {"faults": faults})
                return Result("error", f"Nothing was done. {' '.join(faults)}")
            self.record("checked", f"a chain was checked: {' → '.join(in_words(step['tool']) for step in steps)}")
        results = results_of(call.inner)
        if len(results) < made:
            return self._fail_chain(call, f"Step {made} did not succeed.")
        if made == len(steps):
            return Result("ok", {"steps": inner_call_results(call)})
        if made and call.inner[-1].has_note:
            return self._fail_chain(call, f"A person changed or added something at step {made}.")
        tool, arguments = tools[steps[made]["tool"]], fill_step_references(steps[made]["arguments"], results)
        if arguments.missing:
            return self._fail_chain(
                call, f"Step {made + 1} needs {arguments.missing[0]}, and the result has no such part."
            )
        filled = fill_fixed(tool, arguments.value, self.active.values)
        if not filled.missing and (fault := tool.argument_error(filled.arguments)):
            return self._fail_chain(call, f"What step {made + 1} would be given does not fit {tool.name}: {fault}")
        link = plan_call(self.active, ToolCall("", tool.name, arguments.value), tools)
        self.active.add(replace(link, within=call.plan.call))
        return None

    def _fail_chain(self, call: Call, why: str) -> Result:
        self.record("stopped", "the chain was stopped", {"why": why})
        return Result("error", stopped_midway_text(call, why))


def _can_be_chained(tool: Tool) -> bool:
    """Whether a chain may use the tool: any but ask_person and a skill's own."""
    return not tool.skill and tool.name != ASK_PERSON.name


def chain_faults(steps: Sequence[Json], tools: Mapping[str, Tool], values: RunValues | None = None) -> Iterator[str]:
    """What is wrong with a chain before it starts: unknown tools, bad references, and arguments that do not fit."""
    for number, step in enumerate(steps, 1):
        if (tool := tools.get(step["tool"])) is None:
            yield f"Step {number}: there is no tool {step['tool']} to chain. The tools are: {', '.join(tools)}."
            continue
        arguments = step["arguments"]
        for text in _strings_in(arguments):
            for path in references_in(text):
                if not (found := _TO_A_STEP.fullmatch(path)) or not 1 <= int(found[1]) < number:
                    yield f"Step {number}: {{{{{path}}}}} is not the result of an earlier step."
            if re.search(r"\{\{ *step", REFERENCE.sub("", text)):
                yield f"Step {number}: write a reference like {{{{step1.result.id}}}}."
        if values and tool.fixed:
            if (filled := fill_fixed(tool, arguments, values)).missing:
                yield f"Step {number}: {filled.fault}"
                continue
            arguments = filled.arguments
        if fault := _without_referenced_inputs(tool, arguments).argument_error(arguments):
            yield f"Step {number} does not fit {tool.name}: {fault}"


def fill_step_references(value: Any, results: Sequence[Any]) -> Filled:
    """The value with each `{{step1.result.id}}` replaced by that part of the earlier `results`."""
    known = {f"step{number}": {"result": result} for number, result in enumerate(results, 1)}
    missing: list[str] = []
    room = MAX_INSERTED

    def fill_nested(part: Any) -> Any:
        nonlocal room
        if isinstance(part, dict):
            return {name: fill_nested(inner) for name, inner in part.items()}
        if isinstance(part, list):
            return [fill_nested(inner) for inner in part]
        if not isinstance(part, str):
            return part
        found = fill(part, known)
        if (room := room - len(found.text)) < 0:
            raise TooMuchInserted
        missing.extend(found.missing)
        return found.value

    return Filled(fill_nested(value), tuple(missing))


def _without_referenced_inputs(tool: Tool, arguments: Json) -> Tool:
    """The tool with a schema that accepts anything for the arguments that depend on earlier results."""
    unknown: Json = {name: {} for name, value in arguments.items() if any(map(references_in, _strings_in(value)))}
    if not unknown:
        return tool
    schema = tool.parameters
    inputs = schema.get("properties", {})
    if schema.get("additionalProperties") is False and "patternProperties" not in schema:
        unknown = {name: {} for name in unknown if name in inputs}
    kept = {word: schema[word] for word in _PER_INPUT if word in schema}
    known = {
        name: kind
        for name, kind in tool.values.inputs.items()
        if unknown.keys().isdisjoint({name.split(".")[0], getattr(kind, "currency_from", "").split(".")[0]})
    }
    unknown |= {name.split(".")[0]: {} for name in tool.values.inputs.keys() - known.keys()}
    return replace(tool, parameters=kept | {"properties": inputs | unknown}, values=replace(tool.values, inputs=known))


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(part)
