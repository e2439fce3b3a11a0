"""A drafted workflow while it is being repaired, and the repairs to its links and references."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from workflows.blocks import BLOCKS
from workflows.blocks.block import BlockSettings, Outlet
from workflows.builder.describe.fitting import unique_identifier
from workflows.builder.describe.fuzzy_names import closest_name, normalise_name, with_known_keys
from workflows.graph.paths import reachable_blocks
from workflows.lib.values import Json, as_text, in_words, shorten


@dataclass
class Sketch:
    blocks: dict[str, Json] = field(default_factory=dict)
    called: dict[str, str] = field(default_factory=dict)  # the model's id for a block → its id here
    links: dict[tuple[str, str], str] = field(default_factory=dict)  # a block and its port → the next block
    lost: list[str] = field(default_factory=list)
    emptied: set[tuple[str, str]] = field(default_factory=set)  # a block and its setting

    def add(self, kind: str, settings: Json, wanted_id: Any = "", name: str = "") -> str:
        """Add a block and return its unique id, remembering in `called` which id the model wanted for it."""
        identifier = unique_identifier(wanted_id, kind, self.blocks)
        self.blocks[identifier] = {"id": identifier, "type": kind, "name": name, "settings": settings}
        self.called.setdefault(as_text(wanted_id) or identifier, identifier)
        return identifier

    def find_block(self, wanted: Any) -> str | None:
        """The block that the model means by an id, a name, or a type that only one block has."""
        if (text := as_text(wanted)) in self.called:
            return self.called[text] or None
        if found := closest_name(wanted, self.blocks, {key: block["name"] for key, block in self.blocks.items()}):
            return found
        of_type = self.of_type(closest_name(wanted, BLOCKS) or "")
        return of_type[0] if len(of_type) == 1 else None

    def of_type(self, kind: str) -> list[str]:
        return [identifier for identifier, block in self.blocks.items() if block["type"] == kind]

    def settings(self, identifier: str) -> BlockSettings:
        block = self.blocks[identifier]
        return BLOCKS[block["type"]].model_validate(block["settings"])

    def open_ports(self, identifier: str) -> list[Outlet]:
        return [port for port in self.settings(identifier).ports() if (identifier, port.name) not in self.links]

    def label(self, identifier: str) -> str:
        block = self.blocks[identifier]
        return str(block["name"] or BLOCKS[block["type"]].label)


def repair_links(sketch: Sketch, given: list[Any]) -> None:
    """Add the model's usable links (if none, chain the blocks), then give Start a next block and each path an End."""
    ends = ("from", "to", "port")
    links = [
        with_known_keys(dict(zip(ends, link, strict=False)) if isinstance(link, list) else link, ends) for link in given
    ]
    if not given:
        links = [{"from": source, "to": target} for source, target in pairwise(sketch.blocks)]
    # Those that name a port go first, so that the others take what is left.
    for link in sorted(links, key=lambda link: not link.get("port")):
        source, port = link.get("from"), link.get("port")
        if "." in as_text(source) and not port and as_text(source) not in sketch.called:
            source, _, port = as_text(source).partition(".")
        _add_link_if_valid(sketch, sketch.find_block(source), port, sketch.find_block(link.get("to")))

    (start,) = sketch.of_type("start")
    if sketch.open_ports(start):
        _add_link_if_valid(sketch, start, None, next(iter(_blocks_with_no_way_in(sketch)), None))
    for identifier in list(sketch.blocks):
        for port in sketch.open_ports(identifier):
            spare = [orphan for orphan in _blocks_with_no_way_in(sketch) if orphan in sketch.of_type("end")]
            sketch.links[identifier, port.name] = spare[0] if spare else _add_end_block(sketch, identifier, port.name)


def _add_link_if_valid(sketch: Sketch, source: str | None, port_name: Any, target: str | None) -> None:
    """Link by the closest or first free port, or skip it. A bad port, a cycle or a second link is noted in `lost`."""
    if not source or not target or target in sketch.of_type("start"):
        return
    ports = {port.name: port.label for port in sketch.settings(source).ports()}
    if not ports:
        return
    if port_name and (len(ports) > 1 or closest_name(port_name, ["error"])):
        port = closest_name(port_name, ports, ports)
    else:
        port = next((port.name for port in sketch.open_ports(source)), next(iter(ports)))
    if port is None:
        why = f"it has no way out called “{shorten(as_text(port_name), 40)}”, only {', '.join(ports)}"
    elif source in reachable_blocks([target], _successors(sketch)):
        why = "a run only goes forward"
    elif sketch.links.setdefault((source, port), target) != target:
        why = "only one link can leave each way out"
    else:
        return
    sketch.lost.append(f"The link from “{sketch.label(source)}” to “{sketch.label(target)}” was left out: {why}.")


def _successors(sketch: Sketch) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for (source, _), target in sketch.links.items():
        found.setdefault(source, []).append(target)
    return found


def _blocks_with_no_way_in(sketch: Sketch) -> list[str]:
    return [block for block in sketch.blocks if block not in (*sketch.links.values(), *sketch.of_type("start"))]


def _add_end_block(sketch: Sketch, after: str, port: str) -> str:
    """Add an End that returns the first output that `after` gives on `port`, and return its id. It is not linked."""
    given = (named.name for named in sketch.settings(after).outputs() if not named.ports or port in named.ports)
    settings = {"output": f"{{{{{after}.{output}}}}}"} if (output := next(given, None)) else {}
    number = len(sketch.of_type("end")) + 1
    return sketch.add("end", settings, name=f"End {number}" if number > 1 else "")


_BRACED = re.compile(r"\{\{([^{}]{1,200})\}\}")
_WRAPPERS = ("blocks", "steps", "nodes", "output", "outputs", "input", "inputs", "fields")
_ANY_VALUE = ("", "result", "text", "answer", "response", "value", "content", "message")
MAX_START_FIELDS = 20


def repair_references(sketch: Sketch) -> None:
    """Point a draft's references at the values that were meant. A Start without fields gains those referred to."""
    known = {identifier: sketch.settings(identifier) for identifier in sketch.blocks}
    outputs = {key: [output.name for output in block.outputs_among(known)] for key, block in known.items()}
    (start,) = sketch.of_type("start")
    from_start: list[str] = []

    def repaired(found: re.Match[str]) -> str:
        owner, *parts = [part for part in re.split(r"[.\[\]]", found[1].strip()) if part] or [""]
        if owner in _WRAPPERS[:3] and parts and owner not in sketch.called:
            owner, *parts = parts
        if not (block := sketch.find_block(owner)):
            parts = parts if owner in _WRAPPERS else [owner, *parts]
            offering = [source for source, names in outputs.items() if parts and normalise_name(parts[0]) in names]
            if len(offering) != 1:
                return found[0]
            (block,) = offering
        if not (path := _closest_output_path(outputs[block], parts, is_complete=not lacks_table(sketch, block))):
            return found[0]
        if block == start:
            from_start.append(path.partition(".")[0])
        return f"{{{{{block}.{path}}}}}"

    for block in sketch.blocks.values():
        block["settings"] = _replace_references(block["settings"], repaired)
    # With no fields, Start would ask only for a message, and no check would say so.
    if set(from_start) - {"message"} and not (settings := sketch.blocks[start]["settings"]).get("fields"):
        names = list(dict.fromkeys(from_start))[:MAX_START_FIELDS]
        settings["fields"] = [{"name": in_words(name).capitalize()[:80]} for name in names]


def lacks_table(sketch: Sketch, block: str) -> bool:
    """Whether the block's table is still to be chosen, so that its outputs are not known yet."""
    return any(hints.get("x-source") == "table" and not value for _, hints, value in sketch.settings(block).in_use())


def _closest_output_path(names: list[str], parts: list[str], *, is_complete: bool) -> str:
    """The output in `names` that a path's `parts` mean, else the tidied path. Guesses only if `names` is complete."""
    if ".".join(parts) in names:
        return ".".join(parts)
    while parts and parts[0] in _WRAPPERS and parts[0] not in names:
        parts = parts[1:]
    keys = [key for part in parts if (key := normalise_name(part))]
    path = ".".join(keys)
    if path in names or not is_complete:
        return path
    if keys and keys[0] in names:  # what is inside it, such as another system's reply, keeps its spelling
        return ".".join([keys[0], *parts[1:]])
    if len(names) == 1 and path in _ANY_VALUE:
        return names[0]
    inner = [name for name in names if name.endswith(f".{path}")]
    return inner[0] if len(inner) == 1 else closest_name(path, names) or path


def _replace_references(value: Any, replace: Callable[[re.Match[str]], str]) -> Any:
    if isinstance(value, dict):
        return {name: _replace_references(part, replace) for name, part in value.items()}
    if isinstance(value, list):
        return [_replace_references(part, replace) for part in value]
    return _BRACED.sub(replace, value) if isinstance(value, str) else value
