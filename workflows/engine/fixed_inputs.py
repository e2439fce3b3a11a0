"""Fixed inputs: those that Handrail fills in itself, so that no model, block or operator can set them.

Whoever plans a call passes its arguments through `fill_fixed`, and the journal then holds what is really sent.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from accounts.refusal import Refused
from workflows.engine.active import ActiveRun
from workflows.engine.identity import requester_fields, verified_requester
from workflows.engine.run_values import RunValues, unmarked
from workflows.engine.tool import Tool
from workflows.engine.tool_values import input_schema
from workflows.graph.file import REQUESTER_SOURCE
from workflows.lib.arguments import argument_at, input_path, with_argument, without_arguments
from workflows.lib.numerals import parse_decimal
from workflows.lib.references import MISSING, look_up, references_in
from workflows.lib.values import Json, as_text, canonical, in_words
from workflows.lib.writing import exact_text

_WHOLE, _DECIMAL = re.compile(r"0|-?[1-9][0-9]{0,30}"), re.compile(r"-?(0|[1-9][0-9]{0,30})\.[0-9]{1,30}")
_YES_NO = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True)
class FixedCall:
    """A call's arguments. `missing` are the references with no value; the inputs that need them are left out."""

    arguments: Json
    missing: Sequence[str] = ()
    needs_requester: bool = False  # one of them is the requester's, and nobody is verified

    @property
    def fault(self) -> str:
        """Why the tool is not called, for the agent and the operator. Empty if nothing is missing."""
        if self.needs_requester:
            return "It was not called: it needs a verified requester, and has none. Typed details do not count."
        names = " and ".join(f"“{' › '.join(map(in_words, path.split('.')))}”" for path in self.missing)
        return names and f"It was not called: it needs {names}, and this run has no such value."


def fill_fixed(tool: Tool, arguments: Json, values: RunValues) -> FixedCall:
    """The arguments with the tool's fixed inputs in place of any given for them, and with money and dates read."""
    if not tool.fixed:
        return FixedCall(tool.values.read(arguments))
    filled, missing = _without_lookalikes(without_arguments(arguments, tool.fixed), tool), []
    for name, template in tool.fixed.items():
        paths = references_in(template) if isinstance(template, str) else []
        if lacking := [path for path in paths if is_blank(look_up(path, values.outputs))]:
            missing += lacking
            continue
        if name in tool.values.inputs:  # the tool reads its own money and dates, by who typed them
            value = values.read(template).value if isinstance(template, str) else template
        else:
            value = values.read(template).value if paths else template
            value = as_input_type(value, input_schema(tool.parameters, name) or {})
        filled = with_argument(filled, input_path(name, tool.parameters), value)
    is_stranger = REQUESTER_SOURCE not in values.outputs and REQUESTER_SOURCE not in values.file.block
    needs_requester = is_stranger and any(path.startswith(f"{REQUESTER_SOURCE}.") for path in missing)
    return FixedCall(unmarked(tool.values.read(filled)), list(dict.fromkeys(missing)), needs_requester)


def ask_for_requester(active: ActiveRun, tool: Tool) -> None:
    """Releases the run to ask for a one-time code, if the tool's fixed inputs need the requester."""
    if fields := requester_fields(tool.fixed.values(), active.file):
        verified_requester(active, fields)


def unfilled_fault(tool: Tool, arguments: Json, values: RunValues) -> str:
    """Why a planned call must not be sent, if one of its fixed inputs has no value. Otherwise ""."""
    if all(argument_at(arguments, name) is not MISSING for name in tool.fixed):
        return ""
    return fill_fixed(tool, {}, values).fault or "It was not called: one of its fixed inputs had no value."


def edited_arguments(tool: Tool, planned: Json, edited: Json) -> Json:
    """An operator's edit, read, with the fixed inputs as they were planned. Raises Refused if it changes one."""
    kept = _without_lookalikes(without_arguments(edited, tool.fixed), tool)
    for name in tool.fixed:
        before, label = argument_at(planned, name), in_words(name).capitalize()
        if before is MISSING:
            raise Refused(
                f"The call cannot be made: the workflow fills in “{label}”, and this run has no value for it."
            )
        after = argument_at(tool.values.read(edited), name)
        if after is not MISSING and canonical(after) != canonical(before):
            raise Refused(f"“{label}” is filled in by the workflow, and cannot be changed here.")
        kept = with_argument(kept, input_path(name, tool.parameters), before)
    return tool.values.read(kept)


def is_blank(value: Any) -> bool:
    return value is MISSING or value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def as_input_type(value: Any, schema: Json) -> Any:
    """The value as the type that the input takes, if that loses nothing: "7001" may be 7001, but "007" is not 7."""
    types = as_text([part.get("type") for part in (schema, *schema.get("anyOf", ())) if isinstance(part, dict)])
    if isinstance(value, str) and "string" not in types:
        text = value.strip()
        if ("integer" in types or "number" in types) and _WHOLE.fullmatch(text):
            return int(text)
        if "number" in types and _DECIMAL.fullmatch(text):
            return parse_decimal(text)
        return _YES_NO.get(text.lower(), value) if "boolean" in types else value
    takes_only_text = "string" in types and not re.search("number|integer|boolean", types)
    return exact_text(value) if takes_only_text and isinstance(value, int | float) else value


def _without_lookalikes(arguments: Json, tool: Tool, above: str = "") -> Json:
    """Drops what a lenient service would take for a fixed input: "Account" or "account[]" beside "account"."""
    fixed = {_folded(name) for name in tool.fixed}
    holders = {_folded(name.rsplit(".", depth)[0]) for name in tool.fixed for depth in range(1, name.count(".") + 1)}
    kept = {}
    for key, value in arguments.items():
        name, is_declared = above + key, input_schema(tool.parameters, above + key) is not None
        spellings = {_folded(name), _folded(above + re.split(r"[\[.]", key)[0])}
        if (is_declared and not ("." in key and spellings & holders)) or not spellings & (fixed | holders):
            is_holder = isinstance(value, dict) and _folded(name) in holders
            kept[key] = _without_lookalikes(value, tool, f"{name}.") if is_holder else value
    return kept


def _folded(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
