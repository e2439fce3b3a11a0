"""A draft while it is being repaired."""

from dataclasses import dataclass, field
from typing import Any

from workflows.blocks import BLOCKS
from workflows.blocks.block import BlockSettings, Named
from workflows.builder.describe.actions import free_name
from workflows.builder.describe.near import nearest
from workflows.lib.values import Json, as_text


@dataclass
class Sketch:
    blocks: dict[str, Json] = field(default_factory=dict)
    called: dict[str, str] = field(default_factory=dict)  # the model's id for a block → its id here
    links: dict[tuple[str, str], str] = field(default_factory=dict)  # a block and its port → the next block
    lost: list[str] = field(default_factory=list)
    emptied: set[tuple[str, str]] = field(default_factory=set)  # a block and its setting

    def add(self, kind: str, settings: Json, wanted_id: Any = "", name: str = "") -> str:
        identifier = free_name(wanted_id, kind, self.blocks)
        self.blocks[identifier] = {"id": identifier, "type": kind, "name": name, "settings": settings}
        self.called.setdefault(as_text(wanted_id) or identifier, identifier)
        return identifier

    def meant(self, said: Any) -> str | None:
        """The block that the model means by an id, a name, or a type that only one block has."""
        if (text := as_text(said)) in self.called:
            return self.called[text] or None
        if found := nearest(said, self.blocks, {one: block["name"] for one, block in self.blocks.items()}):
            return found
        of_type = self.of_type(nearest(said, BLOCKS) or "")
        return of_type[0] if len(of_type) == 1 else None

    def of_type(self, kind: str) -> list[str]:
        return [identifier for identifier, block in self.blocks.items() if block["type"] == kind]

    def settings(self, identifier: str) -> BlockSettings:
        block = self.blocks[identifier]
        return BLOCKS[block["type"]].model_validate(block["settings"])

    def open_ports(self, identifier: str) -> list[Named]:
        return [port for port in self.settings(identifier).ports() if (identifier, port.name) not in self.links]

    def label(self, identifier: str) -> str:
        block = self.blocks[identifier]
        return str(block["name"] or BLOCKS[block["type"]].label)
