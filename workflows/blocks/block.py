"""The base class of blocks. Each declares its settings once; the form, the checks and the engine all read that."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from workflows.engine.active import ActiveRun, BlockFailure
from workflows.engine.call import Call
from workflows.engine.events import Alarm, BlockFailed, Choice, RunEnded
from workflows.engine.state import Visit
from workflows.engine.tool import Tool
from workflows.graph.block_kinds import BlockKind
from workflows.graph.fields import KINDS, InputField
from workflows.graph.file import Block, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.documents.currency_signs import currencies_in_use
from workflows.lib.values import Json, in_words
from workflows.tools.reach import Reach


@dataclass(frozen=True)
class Outlet:
    """A port or an output: its name in the file, and its label on screen.

    An output that is a list has `items`: what is known of each item's parts. One with `ports` has a value only
    on the paths that leave by those.
    """

    name: str
    label: str
    items: tuple["Outlet", ...] | None = None
    ports: tuple[str, ...] = ()
    hint: str = ""  # the kind of value, shown until a run gives a sample


@dataclass(frozen=True)
class BlockResult:
    """A finished block's output. With no `port`, the run leaves by the block's first. `sources`: see BlockFinished."""

    output: Json
    port: str = ""
    sources: Json | None = None


@dataclass(frozen=True)
class PartialAnswer:
    """Values for a block's `answer_form`, and in the same shape where each stands in the text."""

    values: Json = dataclasses.field(default_factory=dict)
    sources: Json = dataclasses.field(default_factory=dict)


NEXT = Outlet("next", "Next")
APPROVED, REJECTED = Outlet("approved", "Approved"), Outlet("rejected", "Rejected")


class BlockSettings(BlockKind):
    """The base of every block. Each setting has a default, so that an unfinished block still has ports and outputs."""

    # The button and the port for a person's approving, and for their rejecting, when no call is held.
    approve_and_reject: ClassVar[tuple[tuple[str, Outlet], ...]] = (("Approve", APPROVED), ("Reject", REJECTED))
    # With any, the guard is asked first if nothing earlier in the run has asked it. A person then has these choices.
    choices_if_unguarded: ClassVar[tuple[Choice, ...]] = ()
    only_calculates: ClassVar[bool] = False  # its outputs follow from its settings and their values alone
    last_in_form: ClassVar[tuple[str, ...]] = ("on_failure",)  # a base class's settings, which pydantic lists first

    def run(self, active: ActiveRun) -> BlockResult | RunEnded:
        """Does the block's work. It is called again after a pause or crash, so must read `active.visit` to go on."""
        raise NotImplementedError

    def ports(self) -> Sequence[Outlet]:
        return (NEXT,)

    def outputs(self) -> Sequence[Outlet]:
        return ()

    def outputs_among(self, known: Mapping[str, "BlockSettings"]) -> Sequence[Outlet]:
        """The block's outputs, given the other blocks by id, from which some take their shape."""
        return self.outputs()

    def offers(self, output: str) -> bool:
        """Whether the block has an output of this name, or one that is a part of it, such as `name.part`."""
        return any(outlet.name.partition(".")[0] == output for outlet in self.outputs())

    @classmethod
    def form_schema(cls) -> Json:
        """The JSON schema of the block's settings, in the order of its form."""
        schema = cls.model_json_schema()
        for name in cls.last_in_form:
            if name in (settings := schema["properties"]):
                settings[name] = settings.pop(name)
        return schema

    def summary(self) -> str:
        """One line for the block on the canvas. It may hold references."""
        return ""

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        return iter(())

    def toolbox(self, block: Block, file: WorkflowFile) -> dict[str, Tool]:
        return {}

    def reaches(self) -> list[Reach]:
        """The records that the block itself reads or changes, apart from the workflow's tools that it uses."""
        return []

    def arguments(self) -> dict[str, str]:
        """A template for each argument of its own call. Operators see and edit them, so name them in plain words."""
        return {}

    def sources_of(self, output: str) -> list[str]:
        """The references from which one of its outputs, or a part of one, is made."""
        return self.references()

    def rework(self, visit: Visit, outputs: Mapping[str, Any], file: WorkflowFile) -> BlockResult | None:
        """What it would give after other earlier `outputs`. None if that takes a model, a call or a person."""
        return None

    def result_with(self, result: Any) -> BlockResult | None:
        """What it would give had its call had this result. None if that cannot be told."""
        return None

    @property
    def sends_text(self) -> bool:
        """Whether its filled-in settings go to a model, another system or the requester. See `hold_for_review`."""
        return self.is_agent or self.reads_text

    def hold_for_review(self, active: ActiveRun, alarm: Alarm) -> None:
        """Hands the run to a person before the block begins, with what it would send. A model also gets the advice."""
        filled = [active.values.write(template) for _, template in self.templates()]
        missing = [path for part in filled for path in part.missing]
        gaps = f" {missing_values_text(missing, active.file)}" if missing else ""
        text = "\n\n".join(part.text for part in filled if part.text.strip())
        active.add(replace(alarm, mode="nudge", reason="The model will be told what was really sent."))
        active.hand_off_for(replace(alarm, reason=alarm.reason + gaps, evidence={"text": text}), self.choices(None))

    def answer_form(self) -> Sequence[InputField]:
        """What a person fills in when they answer for this block. With no fields, they write one text."""
        return ()

    def choices(self, held: Call | None) -> Sequence[Choice]:
        """What a person may decide when the run stops in this block, besides cancelling it."""
        return ("resume",)

    def effect_of_skipping(self, held: Call) -> str:
        """If approving the held call means going on without something, the sentence that tells a person so."""
        return ""

    def remedy_for(self, reason: str) -> Literal["supply", "cancel"] | None:
        """If trying its call again cannot mend the failure with this reason, the decision that can help."""
        return None

    def partial_answer(self, visit: Visit) -> PartialAnswer:
        """The values of `answer_form` that a model's failed answer did give, so that a person need not type them."""
        return PartialAnswer()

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


def path_label(path: str, file: WorkflowFile) -> str:
    """A reference as people read it: "Start › message"."""
    identifier, *parts = path.split(".")
    block = file.block.get(identifier)
    owner = block.name if block and block.name else in_words(identifier).capitalize()
    return " › ".join([owner, *map(in_words, parts)])


def missing_values_text(paths: Sequence[str], file: WorkflowFile) -> str:
    names = " and ".join(f"“{path_label(path, file)}”" for path in dict.fromkeys(paths))
    return f"This block uses {names}, and this run has no such value."


def field_outputs(fields: Sequence[InputField]) -> list[Outlet]:
    file_parts = (Outlet("name", "File name"),)
    return [
        Outlet(field.key, field.name, file_parts if field.kind == "files" else None, hint=KINDS[field.kind])
        for field in fields
        if field.key
    ]


def field_problems(fields: Sequence[InputField], setting: str) -> Iterator[Problem]:
    keys = [field.key for field in fields]
    if "" in keys:
        yield Problem("Give each field a name.", setting=setting)
    elif duplicate := next((field for field in fields if keys.count(field.key) > 1), None):
        yield Problem(f"Two fields are called “{duplicate.name}”. Rename one.", setting=setting)
    for field in fields:
        if field.kind == "choice" and len(field.choices) < 2:
            yield Problem(f"Give “{field.name}” at least two choices.", setting=setting)
        if field.kind == "money" and field.currency_code not in ("", *currencies_in_use()):
            yield Problem(f"Give the currency of “{field.name}” as three letters, such as EUR.", setting=setting)


MAX_TRIES = 3
ERROR_PORT = Outlet("error", "If it fails")
_ON_FAILURE = {
    "person": "Hand it to a person",
    "retry": "Try twice more, then hand it to a person",
    "port": "Take another path",
}


class Fallible(BlockSettings):
    """In place of `run`, `outputs` and `ports`, a subclass writes `attempt`, `result_from_person` and `success_*`."""

    on_failure: Literal["person", "retry", "port"] = setting("person", "If it fails", labels=_ON_FAILURE)

    def attempt(self, active: ActiveRun) -> BlockResult | RunEnded:
        """Tries the block's work once. Raises BlockFailure if that fails."""
        raise NotImplementedError

    def result_from_person(self, output: Any) -> BlockResult:
        """The block's result when a person answers for it: with text, or with the values of `answer_form`."""
        raise NotImplementedError

    def success_outputs(self) -> Sequence[Outlet]:
        return ()

    def success_ports(self) -> Sequence[Outlet]:
        return (NEXT,)

    def run(self, active: ActiveRun) -> BlockResult | RunEnded:
        """Uses a person's answer, or calls `attempt`. On failure it retries, hands off or takes the error port."""
        visit = active.visit
        if visit.decision and visit.decision.action == "finish":
            return self.result_from_person(visit.decision.output)
        while True:
            try:
                return self.attempt(active)
            except BlockFailure as failure:
                if self.on_failure == "port":
                    return self.take_error_port(active, str(failure))
                self.record_failure(active, str(failure))
                if self.on_failure == "person" or visit.failed_tries >= MAX_TRIES:
                    held = next(iter(visit.open_calls), None)
                    active.hand_off("errors", str(failure), self.choices(held), held.plan.call if held else "")
                active.sleep(visit.failed_tries)

    def record_failure(self, active: ActiveRun, reason: str) -> None:
        active.add(BlockFailed(reason))

    def take_error_port(self, active: ActiveRun, reason: str) -> BlockResult:
        active.add(BlockFailed(reason))
        return BlockResult({"error": reason}, ERROR_PORT.name)

    def ports(self) -> Sequence[Outlet]:
        return (*self.success_ports(), ERROR_PORT) if self.on_failure == "port" else self.success_ports()

    def outputs(self) -> Sequence[Outlet]:
        if self.on_failure != "port":
            return self.success_outputs()
        usual = tuple(port.name for port in self.success_ports())
        given = [output if output.ports else replace(output, ports=usual) for output in self.success_outputs()]
        return (*given, Outlet("error", "Why it failed", ports=(ERROR_PORT.name,)))

    def choices(self, held: Call | None) -> Sequence[Choice]:
        return ("resume", "finish")
