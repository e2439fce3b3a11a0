import re
from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from workflows.blocks.block import BlockResult, BlockSettings, Outlet, field_outputs, field_problems
from workflows.engine.active import ActiveRun
from workflows.graph.block_kinds import TextOrigin
from workflows.graph.fields import MESSAGE, InputField, validate_answers
from workflows.graph.file import Block, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.values import Json, key_of
from workflows.models import requesters

WHEN = "[when]"
WITH_PERSON = f"A person has this. Expect an answer {WHEN}."


class Start(BlockSettings):
    type_name = "start"
    label = "Start"
    explanation = "Where a run begins, with what the requester gives it."
    icon = "play"
    group = "Flow"
    palette_order = 10
    gives_requesters_data = True

    fields: list[InputField] = setting(
        [],
        "What the requester fills in",
        "With nothing listed here, they write one message.",
        output="*",
        max_length=50,
    )
    examples: list[str] = setting(
        [], "Suggested requests", "Offered as one-click choices when a run starts.", max_length=10
    )
    with_person: str = setting(
        WITH_PERSON,
        "What they are told while a person has it",
        f"{WHEN} becomes words such as “within about 20 minutes”. If the time is unknown or has passed, Handrail "
        "says so in place of that sentence.",
        widget="text",
        max_length=500,
    )
    requester_field: str = setting(
        "",
        "Field that identifies the requester",
        "For the API and webhooks, so that an agent can remember them. A form or chat goes by the browser or the "
        "account instead, since anyone can type anything there.",
        widget="line",
        placeholder="Customer ID",
        max_length=80,
    )
    try_as: str = setting(
        "",
        "Builders try it as",
        "A customer’s email. When a builder runs or tests it, or opens its private form or chat, that customer is the "
        "requester, with no code. It never counts for anyone else, nor by a shared link or the API.",
        widget="line",
        placeholder="ann@example.com",
        max_length=254,
    )

    @property
    def trial_requester(self) -> Json | None:
        """The requester as whom builders try the workflow, as if a code had verified them."""
        address = self.try_as.strip().lower()
        return {"id": requesters.verified_id("email", address), "email": address} if address else None

    @property
    def form(self) -> list[InputField]:
        return self.fields or [MESSAGE]

    @classmethod
    def is_free_text(cls, block: Block, output: str) -> bool:
        """Whether this output of a Start block is a text field of its form. False if its settings are not valid."""
        try:
            form = cls.model_validate(block.settings).form
        except ValidationError:
            return False
        return any(field.key == output and field.kind in ("text", "long_text") for field in form)

    def origin_of(self, output: str, block: Block, file: WorkflowFile) -> TextOrigin:
        return TextOrigin(("stranger",))

    def run(self, active: ActiveRun) -> BlockResult:
        return BlockResult({field.key: "" for field in self.fields} | active.state.input)

    def outputs(self) -> Sequence[Outlet]:
        return field_outputs(self.form)

    def offers(self, output: str) -> bool:
        """Whether later blocks may use this output. With no fields listed, a program may send any input."""
        return not self.fields or super().offers(output)

    def summary(self) -> str:
        return ", ".join(field.name for field in self.form)

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        yield from field_problems(self.fields, "fields")
        if (name := self.requester_field.strip()) and not self.offers(key_of(name)):
            message = f"There is no field called “{name}” to identify the requester. Add it, or correct the name."
            yield Problem(message, setting="requester_field")
        if self.try_as.strip() and not re.fullmatch(r"[^@\s]+@[^@\s]+", self.try_as.strip()):
            yield Problem("Give one email address, such as ann@example.com, or none.", setting="try_as")

    def check_input(self, given: Json) -> None:
        validate_answers(self.fields, given, "The input")


def start_of(file: WorkflowFile) -> Start:
    """The settings of a published workflow's Start block. It always has one."""
    return Start.model_validate(file.start.settings)
