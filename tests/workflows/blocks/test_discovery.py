import pytest

from workflows.blocks import BLOCKS
from workflows.blocks.block import BlockSettings
from workflows.blocks.wait import Wait
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import Block

pytestmark = pytest.mark.one_mode


def test_blocks_are_in_the_order_that_they_declare():
    names = list(BLOCKS)
    assert (names[0], names[-1]) == ("start", "end")
    assert names.index("table") < names.index("ai_step") < names.index("condition")


def test_a_second_block_cannot_take_a_type_name():
    with pytest.raises(TypeError, match="“wait”"):

        class Twin(BlockSettings):
            type_name = "wait"

    assert kind_of(Block(id="pause", type="wait")) is Wait
