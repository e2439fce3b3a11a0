"""What is wrong with a tool's fixed inputs, before any run."""

from dataclasses import replace
from typing import Any

from workflows.engine.fixed_inputs import as_input_type, is_blank
from workflows.engine.tool import Tool
from workflows.engine.tool_values import input_schema
from workflows.lib.arguments import input_path
from workflows.lib.references import REFERENCE, references_in
from workflows.lib.values import Json, as_text, in_words


def fixed_fault(tool: Tool) -> str:
    """Say which fixed input cannot work, worded to follow "The tool “name” …"."""
    for name, value in tool.fixed.items():
        label, schema = f"“{in_words(name)}”", _schema_outside_lists(tool.parameters, name)
        if schema is None and (tool.parameters.get("properties") or "." in name):
            if input_schema(tool.parameters, name) is not None:
                return f"fixes {label}, which is a part of a list. Fix the whole list, or check it with a business rule"
            return f"fixes {label}, but has no input of that name. Add the input, or choose another"
        if is_blank(value):
            return f"has no value for {label}. Give it one, or let the agent fill it in"
        if "{{" in (REFERENCE.sub("", value) if isinstance(value, str) else as_text(value)):
            return f"has double braces in {label} that would be sent as they stand. Insert a value from the list"
        if not references_in(as_text(value)) and (misfit := _misfit(tool, name, schema or {}, value)):
            return f"cannot take the fixed value of {label}: {misfit.removesuffix('.')}"
    return ""


def _schema_outside_lists(parameters: Json, name: str) -> Json | None:
    part: Any = parameters
    for key in input_path(name, parameters):
        inputs = part.get("properties") if isinstance(part, dict) else None
        if not isinstance(inputs, dict) or (part := inputs.get(key)) is None:
            return None
    return part if isinstance(part, dict) else {}


def _misfit(tool: Tool, name: str, schema: Json, value: Any) -> str:
    """Why the input refuses this value. Money and dates depend on the region and other inputs, so a run checks them."""
    if any(kind == name or kind.startswith(f"{name}.") for kind in tool.values.inputs):
        return ""
    alone = {key: tool.parameters[key] for key in ("$defs", "definitions") if key in tool.parameters}
    only = replace(tool, parameters=alone | {"properties": {"value": schema}}, values=replace(tool.values, inputs={}))
    return only.argument_error({"value": as_input_type(value, schema)}).removeprefix("value: ")
