"""The facts that each kind of block declares, so that no other code has to branch on a block's type.

They are declared here, below `workflows.blocks`, so that every layer can ask. The blocks register themselves when
Django starts. What a block does in a run is in `workflows.blocks.block`.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from workflows.graph.file import Action, Block, WorkflowFile
from workflows.graph.settings import Settings
from workflows.lib.values import Json

REGISTERED: dict[str, type["BlockKind"]] = {}
# Typed by a requester or written by a model; typed by an operator; a number kept as text; anything else.
TextKind = Literal["stranger", "staff", "number", "stored"]


@dataclass(frozen=True)
class TextOrigin:
    """What a text in an output may be: of these `kinds`, the value at one of `paths`, or a builder's `literals`."""

    kinds: tuple[TextKind, ...] = ()
    paths: tuple[str, ...] = ()
    literals: tuple[str, ...] = ()


class BlockKind(Settings):
    """A subclass that sets `type_name` is a kind of block. An ordinary block sets only the first five attributes."""

    type_name: ClassVar[str]  # its `type` in the workflow file, which must never change
    label: ClassVar[str]
    explanation: ClassVar[str]
    icon: ClassVar[str]  # a name from Lucide
    group: ClassVar[Literal["Flow", "AI", "Data", "People and systems"]]

    palette_order: ClassVar[int] = 500  # lowest first
    initial: ClassVar[Json] = {}  # the settings of a newly added block
    is_agent: ClassVar[bool] = False  # a model chooses its calls, and can be guided and taught
    reads_text: ClassVar[bool] = False  # it puts one text to a model; a person who answers for it is shown that text
    asks_a_person: ClassVar[bool] = False  # its handoff is planned, and is no failure
    gives_result: ClassVar[bool] = False  # it ends a run or an item, and `origin_of` takes a column of its result
    waits_for_time: ClassVar[bool] = False  # a test run skips the wait, and so can a person
    shows_output: ClassVar[bool] = False  # the run's page shows what it gave, since no other step there does
    gives_requesters_data: ClassVar[bool] = False  # its outputs came from the requester, who may be shown them
    restates_its_input: ClassVar[bool] = False  # its outputs are the requester's data if all that it reads is
    passes_on_words: ClassVar[bool] = True  # its outputs may hold what was inserted in its settings
    left_out_outputs: ClassVar[Mapping[str, str]] = {}  # by list: the output that names what is missing from it
    free_text_outputs: ClassVar[tuple[str, ...]] = ()  # prose, in which no plain number or date can be counted on
    item_port: ClassVar[str] = ""  # the port by which each of its `items` leaves, as a child run

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """Register a subclass that sets `type_name` as a kind of block. A name that is taken raises TypeError."""
        if "type_name" in vars(cls) and REGISTERED.setdefault(cls.type_name, cls) is not cls:
            raise TypeError(f"Two kinds of block have the type_name “{cls.type_name}”.")

    @classmethod
    def is_free_text(cls, block: Block, output: str) -> bool:
        """Whether this output is prose. The block may be a draft's, with settings that are not valid."""
        return output in cls.free_text_outputs

    @classmethod
    def changes_made(cls, block: Block) -> Collection[str] | None:
        """What the block does outside the run, such as "send" or "create". None if only its name can tell."""
        return ()

    def origin_of(self, output: str, block: Block, file: WorkflowFile) -> TextOrigin:
        """Where the text at this path of its outputs comes from, which says how a number or a date in it is read."""
        is_from_model = self.is_agent or self.reads_text
        return TextOrigin(("stranger" if is_from_model else "staff" if self.asks_a_person else "stored",))

    def own_action(self) -> Action | None:
        """The settings of the tool that the block stands for, if a workflow's tool could have the same."""
        return None

    def names_needed(self, source: str, block: Block, file: WorkflowFile) -> list[str]:
        """The tables, columns, models or other things of this `source` whose renaming would break the block."""
        return self.picked(source)


def kind_of(block: Block) -> type[BlockKind]:
    """The class of a block. A draft's block of an unknown type gets the base class, with its defaults."""
    return REGISTERED.get(block.type, BlockKind)
