"""Holds business rules against a workflow's real tools, so that none is silently about nothing."""

from collections.abc import Iterable, Iterator
from typing import Any

from workflows.builder.tool_catalog import tools_of
from workflows.engine.tool import Tool, never_sent
from workflows.graph.business_rules import BusinessRule, Lookup
from workflows.graph.file import WorkflowFile
from workflows.graph.rule_names import names_in
from workflows.lib.references import MISSING, look_up
from workflows.lib.values import Json, shorten

MAX_NAMES_OFFERED = 12


class RuleFit:
    """The tools of one workflow file, for checking many rules."""

    def __init__(self, file: WorkflowFile) -> None:
        self._file = file
        self._tools: dict[str, Tool] = {}
        self._inputs: dict[str, Json] = {}
        for tool, _, filled in tools_of(file):
            self._tools[tool.name], self._inputs[tool.name] = tool, inputs_schema(tool, filled)

    def has_tool(self, name: str) -> bool:
        return name in self._tools

    def fault(self, rule: BusinessRule) -> str:
        """Why the rule cannot work in this workflow, as a sentence that names it, or ""."""
        return next((f"The rule “{shorten(rule.name, 80)}” {fault}" for fault in self._faults(rule)), "")

    def _faults(self, rule: BusinessRule) -> Iterator[str]:
        named = names_in(rule)
        for tool in dict.fromkeys(one.tool for one in named):
            if tool not in self._tools:
                yield f"needs the tool “{shorten(tool, 80)}”, which the workflow lacks.{_it_has(self._tools)}"
                return
        for one in named:
            if one.path and not _has_input(self._inputs[one.tool], one.path):
                known = _it_has(self._inputs[one.tool].get("properties", ()))
                yield f"needs the input “{shorten(one.path, 80)}”, which “{one.tool}” lacks.{known}"
        for lookup in rule.lookups.values():
            yield from self._lookup_faults(lookup)

    def _lookup_faults(self, lookup: Lookup) -> Iterator[str]:
        tool, begins = self._tools[lookup.tool], f"looks up with “{lookup.tool}”"
        if tool.name not in self._file.action or tool.workflow or tool.send is never_sent:
            yield f"{begins}, which is a block or a workflow. A look-up needs a tool that only reads."
        elif tool.effect != "read":
            yield f"{begins}, which may change something. A look-up needs a tool that only reads."
        declared, required = self._inputs[tool.name].get("properties", {}), tool.form_schema.get("required")
        for key in lookup.arguments:
            if declared and key not in declared and not tool.parameters.get("additionalProperties"):
                yield f"{begins}, which lacks the input “{shorten(key, 80)}”.{_it_has(declared)}"
        for key in required if isinstance(required, list) else ():
            if lookup.arguments.get(str(key)) is None:
                yield f"{begins}, but does not give it the input “{shorten(str(key), 80)}”, which it requires."


def inputs_schema(tool: Tool, filled: Iterable[str]) -> Json:
    """The schema of a call's inputs as rules see them: with those that are fixed, or that its block fills."""
    schema = tool.values.schema_for(tool.parameters, is_form=True)
    declared = schema.get("properties")
    declared = declared if isinstance(declared, dict) else {}
    given = (name for name in (*filled, *tool.fixed) if name.partition(".")[0] not in declared)
    is_open = bool(schema.get("additionalProperties")) or not (declared or filled or "properties" in schema)
    return {"properties": {name: {} for name in given} | declared, "additionalProperties": is_open}


def _has_input(schema: Any, path: str) -> bool:
    """Whether the path may have a value. Below a part whose own parts are not declared, any may."""
    if not isinstance(schema, dict) or schema.get("x-kind") == "money":
        return True
    first, _, rest = path.partition(".")
    if first.isdecimal() and "items" in schema:
        return not rest or _has_input(schema["items"], rest)
    if not isinstance(declared := schema.get("properties"), dict):
        return schema.get("type") not in ("string", "number", "integer", "boolean", "array")
    steps, places = path.split("."), {key: place for place, key in enumerate(declared)}
    for count in range(1, len(steps) + 1):  # a key may have dots of its own
        if (place := look_up(".".join(steps[:count]), places)) is not MISSING:
            return count == len(steps) or _has_input(list(declared.values())[place], ".".join(steps[count:]))
    return bool(schema.get("additionalProperties", not declared))


def _it_has(names: Iterable[str]) -> str:
    quoted = [f"“{shorten(name, 60)}”" for name in names]
    more = ", …" if len(quoted) > MAX_NAMES_OFFERED else "."
    return f" It has {', '.join(quoted[:MAX_NAMES_OFFERED])}{more}" if quoted else ""
