"""The prompt for drafting a workflow. All that it says of blocks comes from them, so a new one needs nothing here."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from workflows.blocks import BLOCKS
from workflows.blocks.block import BlockSettings, Outlet
from workflows.builder.describe.fitting import DRAFTABLE_TOOLS, HIDDEN_SETTINGS, choice_source, resolve_schema
from workflows.builder.describe.known_resources import KnownResources
from workflows.graph.settings import REFERENCE_WIDGETS
from workflows.lib.values import Json, as_text

MAX_NAMES = 50
_RULES = """\
You turn the user's description of a job into a workflow. Reply with one JSON object alone, like this:
{"name": "Answer questions", "actions": [], "blocks": [
{"id": "start", "type": "start", "settings": {}},
{"id": "helper", "type": "agent", "name": "Helper", "settings": {"instructions": "…", "task": "{{start.message}}"}},
{"id": "end", "type": "end", "settings": {"output": "{{helper.answer}}"}}],
"links": [{"from": "start", "port": "next", "to": "helper"}, {"from": "helper", "port": "next", "to": "end"}]}

- Use as few blocks as will do, each with a short name. Leave out settings whose default is right.
- There is one start. Each port has exactly one link, no link goes back, and every path finishes at an end.
- The two paths of a for_each never meet: each has its own end. An item's parts are {{loop_id.item.part}}.
- Settings marked * take values, written {{block_id.output}}, from blocks that always run earlier.
- A name becomes a port or an output in lower case with _ for spaces: "Order number" is order_number.
- Never make up an address, an email address, a table or a connection. Use those in the description or listed \
below; otherwise leave the setting empty, and a person will fill it in.
- An agent's tools are the names of actions. An action's effect is "write" unless it surely changes nothing. \
Use "high_stakes" if a person must approve every call, or "write" with approve_over if only above an amount.
- Every block that can fail has on_failure. By default a person takes over; "port" adds the port error."""


def system_prompt(existing: KnownResources) -> str:
    lines = [_RULES, "", "# Blocks"]
    for name, kind in BLOCKS.items():
        schema = kind.form_schema()
        lines += ["", f"## {name}: {kind.explanation}"]
        lines += [*_describe_settings(schema, existing), *_describe_ports(kind, schema, existing)]
    lines += ["", "# Actions"]
    for action in dict.fromkeys(DRAFTABLE_TOOLS.values()):
        schema = action.model_json_schema()
        kinds = ", ".join(kind for kind, model in DRAFTABLE_TOOLS.items() if model is action)
        about = " ".join(schema.get("description", "").split())
        lines += ["", f"## kind {kinds}: {about}", *_describe_settings(schema, existing)]
    lines += ["", "# What exists"]
    for source, choices in existing.sources.items():
        if source == "table":
            tables = list(existing.columns.items())[:MAX_NAMES]
            lines.append(f"table, with columns: {_to_json({name: columns[:MAX_NAMES] for name, columns in tables})}")
        elif source == "time_zone":
            lines.append('time_zone: any IANA name, such as "Europe/Paris"')
        else:
            lines.append(f"{source}: {_to_json([*choices.values()][:MAX_NAMES])}")
    return "\n".join(lines)


def _describe_settings(root: Json, existing: KnownResources) -> Iterator[str]:
    for name, declared in root["properties"].items():
        if "x-section" in declared:  # an agent's skills have a cost, so the builder switches them on
            continue
        if name not in (*HIDDEN_SETTINGS, "on_failure", "kind") or (name == "kind" and "x-labels" in declared):
            schema = resolve_schema(declared, root)
            parts = [f"- {name}: {_type_text(name, schema, root, existing)}."]
            parts += [f"{schema['title']}."] if schema.get("title", name).lower() != name.replace("_", " ") else []
            parts += [declared["description"]] if declared.get("description") else []
            for other, values in schema.get("x-when", {}).items():
                parts.append(f"Only when {other} is {'/'.join(map(as_text, values))}.")
            parts += [f"Default {_to_json(schema['default'])}."] if schema.get("default") else []
            yield " ".join(parts)


def _type_text(name: str, schema: Json, root: Json, existing: KnownResources) -> str:
    if "enum" in schema:
        return "|".join(map(_to_json, schema["enum"]))
    if schema.get("type") == "array":
        return f"[{_type_text(name, resolve_schema(schema.get('items', {}), root), root, existing)}]"
    if parts := schema.get("properties"):
        texts = (
            f"{part}: {_type_text(part, resolve_schema(inner, root), root, existing)}" for part, inner in parts.items()
        )
        return "{" + ", ".join(texts) + "}"
    if source := choice_source(name, schema, existing):
        return f"the name of a {source}"
    if schema.get("type") == "object":
        return "a JSON schema"
    takes_values = schema.get("x-widget") in REFERENCE_WIDGETS
    return str(schema.get("type", "string")) + "*" * takes_values


def _describe_ports(kind: type[BlockSettings], root: Json, existing: KnownResources) -> Iterator[str]:
    """Yield a block's ports and outputs. They follow from settings, so an example is asked under each choice."""
    example = _example_settings(root, root, existing)
    variants = {"": example}
    for name, setting in root["properties"].items():
        for value in setting.get("enum", ()) if name != "on_failure" else ():
            variants[f"With {name} {_to_json(value)}: "] = example | {name: value}
    variants["With no settings: "] = {}
    seen = set()
    for when, settings in variants.items():
        with suppress(ValidationError):
            block = kind.model_validate(settings)
            ports = ", ".join(port.name for port in block.ports()) or "none"
            shape = f"Ports: {ports}. Outputs: {', '.join(map(_describe_output, block.outputs()[:12])) or 'none'}."
            if shape not in seen:
                seen.add(shape)
                yield when + shape.replace("its_name", "<each name>")


def _example_settings(schema: Json, root: Json, existing: KnownResources) -> Json:
    """Make up just enough settings (a name, a table, one row of each list) to show which ports a block has."""
    example: Json = {}
    for name, declared in schema["properties"].items():
        item = resolve_schema(declared.get("items", {}), root)
        if "properties" in item:
            example[name] = [_example_settings(item, root, existing)]
        elif name == "name":
            example[name] = "Its name"
        elif declared.get("x-source") == "table":
            example[name] = next(iter(existing.columns), "")
    return example


def _describe_output(output: Outlet) -> str:
    parts = f" (a list; items have {', '.join(part.name for part in output.items[:12])})" if output.items else ""
    return output.name + parts + (f" (after {'/'.join(output.ports)})" if output.ports else "")


def _to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
