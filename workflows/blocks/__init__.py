"""One module per block. Every module here is imported, so a new block is listed nowhere."""

import pkgutil
from importlib import import_module

from workflows.blocks.block import BlockSettings
from workflows.graph.block_kinds import REGISTERED
from workflows.graph.file import Block

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

BLOCKS: dict[str, type[BlockSettings]] = {
    kind.type_name: kind
    for kind in sorted(REGISTERED.values(), key=lambda kind: (kind.palette_order, kind.type_name))
    if issubclass(kind, BlockSettings)
}


def settings_of(block: Block) -> BlockSettings:
    """Read the settings of a published block, which are known to be valid."""
    return BLOCKS[block.type].model_validate(block.settings)


def label_of(block: Block) -> str:
    return block.name or (BLOCKS[block.type].label if block.type in BLOCKS else block.id)
