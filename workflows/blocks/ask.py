from collections.abc import Iterator, Sequence
from typing import Literal

from workflows.blocks.block import (
    APPROVED,
    NEXT,
    REJECTED,
    BlockResult,
    BlockSettings,
    Outlet,
    field_outputs,
    field_problems,
    missing_values_text,
)
from workflows.engine.active import ActiveRun
from workflows.engine.events import Choice
from workflows.graph.fields import InputField
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting

_ANSWERS = {"approval": "Approving or rejecting", "text": "Writing an answer", "form": "Filling in a form"}


class Ask(BlockSettings):
    type_name = "ask"
    label = "Ask a person"
    explanation = "Waits for an operator to approve something, write an answer or fill in a form."
    icon = "hand"
    group = "People and systems"
    palette_order = 160
    asks_a_person = True

    question: str = setting(
        "", "Question", "The operator also sees all that has happened so far.", widget="template", max_length=10_000
    )
    answer: Literal["approval", "text", "form"] = setting("approval", "They answer by", labels=_ANSWERS)
    fields: list[InputField] = setting(
        [], "What they fill in", when={"answer": ["form"]}, output="answer.*", max_length=50
    )

    def run(self, active: ActiveRun) -> BlockResult:
        """Hands the question to a person. Once they decide, gives their answer or leaves by Approved or Rejected."""
        decision = active.visit.decision
        if decision is None or decision.action == "resume":
            question = active.values.write(self.question)
            gaps = f" ({missing_values_text(question.missing, active.file)})" if question.missing else ""
            choices: Sequence[Choice] = ("approve", "reject") if self.answer == "approval" else ("finish",)
            active.hand_off("asked", question.text + gaps, choices)
        if self.answer != "approval":
            return BlockResult({"answer": decision.output, "by": decision.by})
        port = APPROVED if decision.action == "approve" else REJECTED
        return BlockResult({"answer": port.name, "note": decision.guidance, "by": decision.by}, port.name)

    def answer_form(self) -> Sequence[InputField]:
        return self.fields if self.answer == "form" else ()

    def ports(self) -> Sequence[Outlet]:
        return (APPROVED, REJECTED) if self.answer == "approval" else (NEXT,)

    def outputs(self) -> Sequence[Outlet]:
        note = [Outlet("note", "Their note")] if self.answer == "approval" else []
        parts = [Outlet(f"answer.{part.name}", part.label, part.items) for part in field_outputs(self.answer_form())]
        return (*(parts or [Outlet("answer", "Answer")]), *note, Outlet("by", "Who answered"))

    def summary(self) -> str:
        return self.question

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if not self.question.strip():
            yield Problem("Write the question.", setting="question")
        if self.answer == "form" and not self.fields:
            yield Problem("Add a field for them to fill in.", setting="fields")
        yield from field_problems(self.answer_form(), "fields")
