"""What the model is told. All that it says of blocks comes from the blocks, so a new one needs nothing here."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from workflows.blocks import BLOCKS
from workflows.blocks.block import BlockSettings, Named
from workflows.builder.describe.actions import KINDS
from workflows.builder.describe.existing import Existing
from workflows.builder.describe.fitting import NOT_FOR_A_MODEL, resolved, source_of
from workflows.graph.settings import WITH_REFERENCES
from workflows.lib.values import Json, as_text

MOST_NAMES = 50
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


def briefing(existing: Existing) -> str:
    lines = [_RULES, "", "# Blocks"]
    for name, kind in BLOCKS.items():
        schema = kind.form_schema()
        lines += ["", f"## {name}: {kind.explanation}", *_settings(schema, existing), *_shapes(kind, schema, existing)]
    lines += ["", "# Actions"]
    for action in dict.fromkeys(KINDS.values()):
        schema = action.model_json_schema()
        kinds = ", ".join(kind for kind, one in KINDS.items() if one is action)
        about = " ".join(schema.get("description", "").split())
        lines += ["", f"## kind {kinds}: {about}", *_settings(schema, existing)]
    lines += ["", "# What exists"]
    for source, choices in existing.sources.items():
        if source == "table":
            tables = list(existing.columns.items())[:MOST_NAMES]
            lines.append(f"table, with columns: {_json({name: columns[:MOST_NAMES] for name, columns in tables})}")
        elif source == "time_zone":
            lines.append('time_zone: any IANA name, such as "Europe/Paris"')
        else:
            lines.append(f"{source}: {_json([*choices.values()][:MOST_NAMES])}")
    return "\n".join(lines)


def _settings(root: Json, existing: Existing) -> Iterator[str]:
    for name, declared in root["properties"].items():
        if "x-section" in declared:  # an agent's skills have a cost, so the builder switches them on
            continue
        if name not in (*NOT_FOR_A_MODEL, "on_failure", "kind") or (name == "kind" and "x-labels" in declared):
            one = resolved(declared, root)
            told = [f"- {name}: {_type(name, one, root, existing)}."]
            told += [f"{one['title']}."] if one.get("title", name).lower() != name.replace("_", " ") else []
            told += [declared["description"]] if declared.get("description") else []
            for other, values in one.get("x-when", {}).items():
                told.append(f"Only when {other} is {'/'.join(map(as_text, values))}.")
            told += [f"Default {_json(one['default'])}."] if one.get("default") else []
            yield " ".join(told)


def _type(name: str, one: Json, root: Json, existing: Existing) -> str:
    if "enum" in one:
        return "|".join(map(_json, one["enum"]))
    if one.get("type") == "array":
        return f"[{_type(name, resolved(one.get('items', {}), root), root, existing)}]"
    if parts := one.get("properties"):
        told = (f"{part}: {_type(part, resolved(inner, root), root, existing)}" for part, inner in parts.items())
        return "{" + ", ".join(told) + "}"
    if source := source_of(name, one, existing):
        return f"the name of a {source}"
    if one.get("type") == "object":
        return "a JSON schema"
    takes_values = one.get("x-widget") in WITH_REFERENCES
    return str(one.get("type", "string")) + "*" * takes_values


def _shapes(kind: type[BlockSettings], root: Json, existing: Existing) -> Iterator[str]:
    """Ports and outputs follow from settings, so an example of the block is asked, under each of its choices."""
    example = _example(root, root, existing)
    variants = {"": example}
    for name, one in root["properties"].items():
        for value in one.get("enum", ()) if name != "on_failure" else ():
            variants[f"With {name} {_json(value)}: "] = example | {name: value}
    variants["With no settings: "] = {}
    seen = set()
    for when, settings in variants.items():
        with suppress(ValidationError):
            block = kind.model_validate(settings)
            ports = ", ".join(port.name for port in block.ports()) or "none"
            shape = f"Ports: {ports}. Outputs: {', '.join(map(_output, block.outputs()[:12])) or 'none'}."
            if shape not in seen:
                seen.add(shape)
                yield when + shape.replace("its_name", "<each name>")


def _example(one: Json, root: Json, existing: Existing) -> Json:
    example: Json = {}
    for name, declared in one["properties"].items():
        item = resolved(declared.get("items", {}), root)
        if "properties" in item:
            example[name] = [_example(item, root, existing)]
        elif name == "name":
            example[name] = "Its name"
        elif declared.get("x-source") == "table":
            example[name] = next(iter(existing.columns), "")
    return example


def _output(one: Named) -> str:
    parts = f" (a list; items have {', '.join(part.name for part in one.items[:12])})" if one.items else ""
    return one.name + parts + (f" (after {'/'.join(one.ports)})" if one.ports else "")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
