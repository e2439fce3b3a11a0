"""Points a drafted workflow's references at the values that were meant."""

import re
from collections.abc import Callable
from typing import Any

from workflows.builder.describe.near import nearest, plain
from workflows.builder.describe.sketch import Sketch
from workflows.lib.values import in_words

_BRACED = re.compile(r"\{\{([^{}]{1,200})\}\}")
_WRAPPERS = ("blocks", "steps", "nodes", "output", "outputs", "input", "inputs", "fields")
_ANY_VALUE = ("", "result", "text", "answer", "response", "value", "content", "message")
MOST_FIELDS = 20


def repair_references(sketch: Sketch) -> None:
    known = {identifier: sketch.settings(identifier) for identifier in sketch.blocks}
    outputs = {identifier: [one.name for one in block.outputs_among(known)] for identifier, block in known.items()}
    (start,) = sketch.of_type("start")
    from_start: list[str] = []

    def repaired(found: re.Match[str]) -> str:
        owner, *parts = [part for part in re.split(r"[.\[\]]", found[1].strip()) if part] or [""]
        if owner in _WRAPPERS[:3] and parts and owner not in sketch.called:
            owner, *parts = parts
        if not (block := sketch.meant(owner)):
            parts = parts if owner in _WRAPPERS else [owner, *parts]
            offering = [one for one, names in outputs.items() if parts and plain(parts[0]) in names]
            if len(offering) != 1:
                return found[0]
            (block,) = offering
        if not (path := _value_among(outputs[block], parts, is_complete=not waits_for_a_pick(sketch, block))):
            return found[0]
        if block == start:
            from_start.append(path.partition(".")[0])
        return f"{{{{{block}.{path}}}}}"

    for block in sketch.blocks.values():
        block["settings"] = _within(block["settings"], repaired)
    # With no fields, Start would ask only for a message, and no check would say so.
    if set(from_start) - {"message"} and not (settings := sketch.blocks[start]["settings"]).get("fields"):
        names = list(dict.fromkeys(from_start))[:MOST_FIELDS]
        settings["fields"] = [{"name": in_words(name).capitalize()[:80]} for name in names]


def waits_for_a_pick(sketch: Sketch, block: str) -> bool:
    """What such a block gives is not known yet."""
    return any(hints.get("x-source") == "table" and not value for _, hints, value in sketch.settings(block).in_use())


def _value_among(names: list[str], parts: list[str], *, is_complete: bool) -> str:
    if ".".join(parts) in names:
        return ".".join(parts)
    while parts and parts[0] in _WRAPPERS and parts[0] not in names:
        parts = parts[1:]
    keys = [key for part in parts if (key := plain(part))]
    path = ".".join(keys)
    if path in names or not is_complete:
        return path
    if keys and keys[0] in names:  # what is inside it, such as another system's reply, keeps its spelling
        return ".".join([keys[0], *parts[1:]])
    if len(names) == 1 and path in _ANY_VALUE:
        return names[0]
    inner = [name for name in names if name.endswith(f".{path}")]
    return inner[0] if len(inner) == 1 else nearest(path, names) or path


def _within(value: Any, repaired: Callable[[re.Match[str]], str]) -> Any:
    if isinstance(value, dict):
        return {name: _within(one, repaired) for name, one in value.items()}
    if isinstance(value, list):
        return [_within(one, repaired) for one in value]
    return _BRACED.sub(repaired, value) if isinstance(value, str) else value
