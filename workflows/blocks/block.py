"""What a block is. It declares its settings once; the form, the checks and the engine all read that."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from workflows.engine.active import ActiveRun
from workflows.engine.events import Choice, RunEnded
from workflows.engine.state import Call
from workflows.engine.tool import Tool
from workflows.graph.block_kinds import BlockKind
from workflows.graph.fields import KINDS, InputField
from workflows.graph.file import Block, WorkflowFile
from workflows.graph.problems import Problem
from workflows.lib.values import Json, in_words


@dataclass(frozen=True)
class Named:
    """A port or an output: its name in the file, and its label on screen.

    An output that is a list has `items`: what is known of each item's parts. One with `ports` has a value only
    on the paths that leave by those.
    """

    name: str
    label: str
    items: tuple["Named", ...] | None = None
    ports: tuple[str, ...] = ()
    hint: str = ""  # the kind of value, shown until a run gives a sample


@dataclass(frozen=True)
class Done:
    """With no `port`, the run leaves by the block's first."""

    output: Json
    port: str = ""


NEXT = Named("next", "Next")
APPROVED, REJECTED = Named("approved", "Approved"), Named("rejected", "Rejected")


class BlockSettings(BlockKind):
    """The base of every block. Each setting has a default, so that an unfinished block still has ports and outputs."""

    # The button and the port for a person's approving, and for their rejecting, when no call is held.
    approve_and_reject: ClassVar[tuple[tuple[str, Named], ...]] = (("Approve", APPROVED), ("Reject", REJECTED))
    # With any, the guard is asked first if nothing earlier in the run has asked it. A person then has these choices.
    choices_if_unguarded: ClassVar[tuple[Choice, ...]] = ()

    def run(self, active: ActiveRun) -> Done | RunEnded:
        """Called again after each pause or crash, so it must work out from `active.visit` what is left to do."""
        raise NotImplementedError

    def ports(self) -> Sequence[Named]:
        return (NEXT,)

    def outputs(self) -> Sequence[Named]:
        return ()

    def outputs_among(self, known: Mapping[str, "BlockSettings"]) -> Sequence[Named]:
        """For a block whose outputs take their shape from another block's."""
        return self.outputs()

    def offers(self, output: str) -> bool:
        return any(one.name.partition(".")[0] == output for one in self.outputs())

    @classmethod
    def form_schema(cls) -> Json:
        """A base class's settings come last in the form, though pydantic lists them first."""
        schema = cls.model_json_schema()
        if "on_failure" in (settings := schema["properties"]):
            settings["on_failure"] = settings.pop("on_failure")
        return schema

    def summary(self) -> str:
        """One line for the block on the canvas. It may hold references."""
        return ""

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        return iter(())

    def toolbox(self, block: Block, file: WorkflowFile) -> dict[str, Tool]:
        return {}

    def answer_form(self) -> Sequence[InputField]:
        """What a person fills in when they answer for this block. With no fields, they write one text."""
        return ()

    def choices(self, held: Call | None) -> Sequence[Choice]:
        """What a person may decide when the run stops in this block, besides cancelling it."""
        return ("resume",)

    def effect_of_skipping(self, held: Call) -> str:
        """If approving the held call means going on without something, the sentence that tells a person so."""
        return ""

    def partly_read(self, answer: str, text: str) -> Json:
        """The values of `answer_form` that a model's failed answer did give, so that a person need not type them."""
        return {}

    def shape(self) -> Json | None:
        """The JSON schema of its model's answer, unless that is free text."""
        return None

    def context_budget(self) -> int | None:
        """The number of tokens to which its model's context is kept, if there is one."""
        return None

    def service_url(self) -> str:
        """The address that the block itself calls. Cases are grouped by its host when that is down."""
        return ""

    def service_connection(self) -> str:
        """The connection by which cases are grouped in an outage, for a block that has no address."""
        return ""


def name_of(path: str, file: WorkflowFile) -> str:
    """A reference as people read it: "Start › message"."""
    identifier, *parts = path.split(".")
    block = file.block.get(identifier)
    owner = block.name if block and block.name else in_words(identifier).capitalize()
    return " › ".join([owner, *map(in_words, parts)])


def missing_values(paths: Sequence[str], file: WorkflowFile) -> str:
    names = " and ".join(f"“{name_of(path, file)}”" for path in dict.fromkeys(paths))
    return f"This block uses {names}, and this run has no such value."


def field_outputs(fields: Sequence[InputField]) -> list[Named]:
    of_a_file = (Named("name", "File name"),)
    return [
        Named(one.key, one.name, of_a_file if one.kind == "files" else None, hint=KINDS[one.kind])
        for one in fields
        if one.key
    ]


def field_problems(fields: Sequence[InputField], setting: str) -> Iterator[Problem]:
    keys = [field.key for field in fields]
    if "" in keys:
        yield Problem("Give each field a name.", setting=setting)
    elif twice := next((field for field in fields if keys.count(field.key) > 1), None):
        yield Problem(f"Two fields are called “{twice.name}”. Rename one.", setting=setting)
    for field in fields:
        if field.kind == "choice" and len(field.choices) < 2:
            yield Problem(f"Give “{field.name}” at least two choices.", setting=setting)
