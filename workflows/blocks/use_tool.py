import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

from workflows.blocks.block import BlockResult, Outlet
from workflows.blocks.calling import Calling, misfit_text
from workflows.engine.tool import Tool
from workflows.graph.file import MAX_ACTIONS, Block, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.arguments import input_path
from workflows.lib.documents.currency_signs import currencies_meant
from workflows.lib.formulas.coercion import BadValue, builders_text, parse_amount
from workflows.lib.references import references_in
from workflows.lib.region import NO_REGION
from workflows.lib.values import Json, as_text, exact_name, in_words, reference_names
from workflows.lib.writing import exact_text
from workflows.models.workspace import current_region
from workflows.tools.kinds import build_tool, settings_or_approval_fault

MAX_INPUTS = 100
_YES_NO = {"yes": True, "true": True, "no": False, "false": False}
_KINDS = {"same": "As it is", "text": "Text", "number": "A number", "yes_no": "Yes or no"}


class Input(Settings):
    name: str = setting("", "Input", widget="line", placeholder="order", max_length=120)
    value: str = setting("", "Value", widget="template-line", max_length=50_000)
    kind: Literal["same", "text", "number", "yes_no"] = setting("same", "Sent as", labels=_KINDS)

    def convert(self, value: Any, currency: str = "") -> Any:
        """The value as this input's kind. What cannot be converted is left for the tool's own check.

        So is an amount in another `currency` than the input's: as a bare number, £199 would pass a limit of $200.
        """
        if self.kind == "number":
            with suppress(BadValue):
                number, named = parse_amount(value)
                is_foreign = currency and named and currency not in currencies_meant(named, NO_REGION, currency)
                if number.adjusted() < 300 and not is_foreign:
                    return int(number) if number == int(number) else float(number)
        if self.kind == "yes_no":
            return _YES_NO.get(as_text(value).strip().lower(), value)
        return exact_text(value) if self.kind == "text" else value


class UseTool(Calling):
    type_name = "tool"
    label = "Use a tool"
    explanation = "Uses one of the workflow’s tools with values that you choose, and no model."
    icon = "wrench"
    group = "People and systems"
    palette_order = 110

    tools: list[str] = setting([], "Tool", "Tick one.", widget="tools", max_length=MAX_ACTIONS)
    inputs: list[Input] = setting(
        [], "Inputs", "Name a part of an input with a dot: address.city.", max_length=MAX_INPUTS
    )

    def toolbox(self, block: Block, file: WorkflowFile) -> dict[str, Tool]:
        """The ticked tool, under its own name and not the block's, so that the admin's rules for it apply."""
        return {name: build_tool(file.action[name]) for name in self.tools}

    def arguments(self) -> dict[str, str]:
        return {entry.name.strip(): entry.value for entry in self.inputs}

    def shape_arguments(self, values: Json, tool: Tool) -> tuple[Json, str]:
        """Converts the inputs and nests them by dotted name. Also returns why they do not fit the tool, or ""."""
        whole: Json = {}
        for entry in self.inputs:
            *outer, last = input_path(entry.name.strip(), tool.parameters)
            holder = whole
            for part in outer:
                holder = holder.setdefault(part, {})
            value, name = values[entry.name.strip()], re.sub(r"\.[0-9]+(?=\.|$)", "", entry.name.strip())
            if name in tool.values.inputs:  # the tool reads its own money and dates
                holder[last] = value if references_in(entry.value) else builders_text(value, current_region())
            else:
                holder[last] = entry.convert(value, tool.limit_currency.get(name, ""))
        arguments = tool.values.read({name: _with_lists(value) for name, value in whole.items()})
        return arguments, misfit_text(tool, arguments)

    def result_from_call(self, result: Any) -> BlockResult:
        return BlockResult({"result": with_referable_keys(result)})

    def success_outputs(self) -> Sequence[Outlet]:
        return (Outlet("result", "Result"),)

    def summary(self) -> str:
        given = ", ".join(f"{in_words(entry.name)}: {entry.value}" for entry in self.inputs)
        return given or ", ".join(map(in_words, self.tools))

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if len(self.tools) != 1 or (action := file.action.get(self.tools[0])) is None:
            yield Problem("Tick exactly one of the workflow’s tools.", setting="tools")
            return
        if fault := settings_or_approval_fault(action):
            message = f"The tool “{in_words(action.name).capitalize()}” {fault}."
            yield Problem(message, setting="tools", action=action.name)
            return
        tool, names = build_tool(action), [entry.name.strip() for entry in self.inputs]
        overlap = any(other.startswith(f"{name}.") for name in names for other in names)
        if "" in names or len(set(names)) < len(names) or overlap:
            yield Problem("Give each input a name of its own.", setting="inputs")
        if taken := next((name for name in names if name in tool.fixed), ""):
            yield Problem(f"The tool fills in “{taken}” itself. Take it out under Inputs.", setting="inputs")
        given = {input_path(name, tool.parameters)[0] for name in (*names, *tool.fixed)}
        if needed := [f"“{name}”" for name in tool.parameters.get("required", ()) if name not in given]:
            yield Problem(f"The tool needs {' and '.join(needed)}. Add it under Inputs.", setting="inputs")


def with_referable_keys(value: Any) -> Any:
    """The value with keys that a reference can name: "Order total" becomes order_total, if no other key would."""
    if isinstance(value, list):
        return [with_referable_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    names = reference_names(value).items()
    return {key if name == exact_name(key) else name: with_referable_keys(value[key]) for key, name in names}


def _with_lists(value: Any) -> Any:
    """The value with each object whose keys count up from 0 turned into a list."""
    if not isinstance(value, dict):
        return value
    parts = {name: _with_lists(part) for name, part in value.items()}
    places = [str(place) for place in range(len(parts))]
    return [parts[place] for place in places] if parts and set(places) == set(parts) else parts
