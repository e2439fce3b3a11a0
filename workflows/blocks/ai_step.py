from collections.abc import Iterator, Sequence
from typing import Any

from workflows.blocks.block import BlockResult, Outlet
from workflows.blocks.prompted import TEXT_IS_DATA, Prompted, fill_or_fail
from workflows.engine.active import ActiveRun
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting


class AiStep(Prompted):
    type_name = "ai_step"
    label = "AI step"
    explanation = "A model does one thing with a text, such as summarising, translating or drafting a reply."
    icon = "sparkles"
    group = "AI"
    palette_order = 70
    free_text_outputs = ("answer",)

    instructions: str = setting(
        "",
        "Instructions",
        "What to do with the text. Keep what requesters wrote in Text, so that it is not taken for an instruction.",
        widget="template",
        placeholder="Summarise it in two sentences…",
        max_length=50_000,
    )

    def build_instructions(self, active: ActiveRun) -> str:
        return f"{fill_or_fail(self.instructions, active)}\n\n{TEXT_IS_DATA} Reply with the result alone."

    def parse_answer(self, answer: str, text: str) -> BlockResult:
        return self.result_from_person(answer.strip())

    def result_from_person(self, output: Any) -> BlockResult:
        return BlockResult({"answer": output})

    def success_outputs(self) -> Sequence[Outlet]:
        return (Outlet("answer", "Answer"),)

    def summary(self) -> str:
        return self.instructions

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if not self.instructions.strip():
            yield Problem("Write what it should do with the text.", setting="instructions")
        yield from super().problems(file)
