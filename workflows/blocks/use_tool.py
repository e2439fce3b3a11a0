import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

from workflows.blocks.block import Done, Named
from workflows.blocks.calling import Calling
from workflows.engine.tool import Tool
from workflows.graph.file import MOST_ACTIONS, Block, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.formulas.reading import BadValue, number_in
from workflows.lib.values import Json, as_text, in_words, key_of
from workflows.tools.kinds import any_fault_of, tool_of

MOST_INPUTS = 100
_YES_NO = {"yes": True, "true": True, "no": False, "false": False}
_KINDS = {"same": "As it is", "text": "Text", "number": "A number", "yes_no": "Yes or no"}


class Input(Settings):
    name: str = setting("", "Input", widget="line", placeholder="order", most=120)
    value: str = setting("", "Value", widget="template-line", most=50_000)
    kind: Literal["same", "text", "number", "yes_no"] = setting("same", "Sent as", labels=_KINDS)

    def sent(self, value: Any) -> Any:
        """What cannot be converted is left for the tool's own check."""
        if self.kind == "number":
            with suppress(BadValue):
                number = number_in(value)
                if number.adjusted() < 300:
                    return int(number) if number == int(number) else float(number)
        if self.kind == "yes_no":
            return _YES_NO.get(as_text(value).strip().lower(), value)
        return as_text(value) if self.kind == "text" else value


class UseTool(Calling):
    type_name = "tool"
    label = "Use a tool"
    explanation = "Uses one of the workflow’s tools with values that you choose, and no model."
    icon = "wrench"
    group = "People and systems"
    palette_order = 110

    tools: list[str] = setting([], "Tool", "Tick one.", widget="tools", most=MOST_ACTIONS)
    inputs: list[Input] = setting([], "Inputs", "Name a part of an input with a dot: address.city.", most=MOST_INPUTS)

    def toolbox(self, block: Block, file: WorkflowFile) -> dict[str, Tool]:
        """It keeps the tool's name, so that the admin's rules for that tool apply."""
        return {name: tool_of(file.action[name]) for name in self.tools}

    def arguments(self) -> dict[str, str]:
        return {one.name.strip(): one.value for one in self.inputs}

    def shaped(self, values: Json, tool: Tool) -> tuple[Json, str]:
        whole: Json = {}
        for one in self.inputs:
            *outer, last = _parts(one.name.strip(), tool)
            holder = whole
            for part in outer:
                holder = holder.setdefault(part, {})
            holder[last] = one.sent(values[one.name.strip()])
        arguments = {name: _with_lists(value) for name, value in whole.items()}
        fault = tool.fault_in(arguments)
        return arguments, fault and f"The values do not fit the tool: {fault}"

    def finished(self, result: Any) -> Done:
        return Done({"result": referable(result)})

    def gives(self) -> Sequence[Named]:
        return (Named("result", "Result"),)

    def summary(self) -> str:
        given = ", ".join(f"{in_words(one.name)}: {one.value}" for one in self.inputs)
        return given or ", ".join(map(in_words, self.tools))

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if len(self.tools) != 1 or (action := file.action.get(self.tools[0])) is None:
            yield Problem("Tick exactly one of the workflow’s tools.", setting="tools")
            return
        if fault := any_fault_of(action):
            told = f"The tool “{in_words(action.name).capitalize()}” {fault}."
            yield Problem(told, setting="tools", action=action.name)
            return
        tool, names = tool_of(action), [one.name.strip() for one in self.inputs]
        overlap = any(other.startswith(f"{name}.") for name in names for other in names)
        if "" in names or len(set(names)) < len(names) or overlap:
            yield Problem("Give each input a name of its own.", setting="inputs")
        given = {_parts(name, tool)[0] for name in names}
        if needed := [f"“{name}”" for name in tool.parameters.get("required", ()) if name not in given]:
            yield Problem(f"The tool needs {' and '.join(needed)}. Add it under Inputs.", setting="inputs")


def referable(value: Any) -> Any:
    """A name such as "Order total" cannot stand in a reference, so it becomes order_total if that is free."""
    if isinstance(value, list):
        return [referable(one) for one in value]
    if not isinstance(value, dict):
        return value
    renamed: Json = {}
    for name, part in value.items():
        key = name if re.fullmatch(r"[\w-]+", name) else key_of(name)
        renamed[key if key and key not in value and key not in renamed else name] = referable(part)
    return renamed


def _parts(name: str, tool: Tool) -> list[str]:
    return [name] if name in tool.parameters.get("properties", {}) else name.split(".")


def _with_lists(value: Any) -> Any:
    """Parts numbered from 0 make a list."""
    if not isinstance(value, dict):
        return value
    parts = {name: _with_lists(part) for name, part in value.items()}
    places = [str(place) for place in range(len(parts))]
    return [parts[place] for place in places] if parts and set(places) == set(parts) else parts
