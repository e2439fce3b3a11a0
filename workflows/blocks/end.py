from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from workflows.blocks.block import BlockSettings, Outlet, missing_values_text
from workflows.engine.active import ActiveRun
from workflows.engine.events import Alarm, BlockFinished, RunEnded
from workflows.graph.block_kinds import TextOrigin
from workflows.graph.fields import InputField
from workflows.graph.file import Block, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.references import REFERENCE, references_in
from workflows.lib.values import key_of


class Part(Settings):
    name: str = setting("", "Name", widget="line", placeholder="Type one, or insert a value below", max_length=80)
    value: str = setting("", "Value", widget="template-line", max_length=50_000)


class End(BlockSettings):
    type_name = "end"
    label = "End"
    explanation = "Finishes the run, or one item of a For each, and gives its result."
    icon = "flag"
    group = "Flow"
    palette_order = 1000
    gives_result = True
    choices_if_unguarded = ("resume", "finish")

    gives: Literal["text", "fields"] = setting(
        "text",
        "It gives",
        "After a For each, named values are the columns of its results.",
        labels={"text": "One result", "fields": "Named values"},
    )
    output: str = setting(
        "",
        "Result",
        "What the requester gets. A list on its own can be downloaded as a spreadsheet.",
        widget="template",
        suggest=["results", "answer"],
        when={"gives": ["text"]},
        max_length=50_000,
    )
    fields: list[Part] = setting([], "Values", when={"gives": ["fields"]}, max_length=100)

    def run(self, active: ActiveRun) -> RunEnded:
        """Ends the run as succeeded, with its filled-in result. If a value is missing, a person writes the result."""
        decision = active.visit.decision
        if decision and decision.action == "finish":
            output = decision.output
            if self.gives == "fields":
                output = {field.name: output[field.key] for field in self.answer_form()}
        elif missing := self._missing(active):
            active.hand_off("errors", missing_values_text(missing, active.file), ("finish",))
        else:
            output = self._result(active)
        active.add(BlockFinished(active.visit.block, {}))
        return RunEnded("succeeded", output)

    @property
    def sends_text(self) -> bool:
        return True

    def hold_for_review(self, active: ActiveRun, alarm: Alarm) -> None:
        missing = self._missing(active)
        gaps = f" {missing_values_text(missing, active.file)}" if missing else ""
        held = replace(alarm, reason=alarm.reason + gaps, evidence={"text": self._result(active)})
        active.hand_off_for(held, ("finish",) if missing else ("finish", "approve"))

    def answer_form(self) -> Sequence[InputField]:
        return [InputField(name=part.name.strip(), required=False) for part in self.fields if self.gives == "fields"]

    def origin_of(self, output: str, block: Block, file: WorkflowFile) -> TextOrigin:
        column, dot, rest = output.partition(".")
        if self.gives == "fields":
            template, inner = (
                next((it.value for it in self.fields if key_of(it.name) == key_of(column)), ""),
                dot + rest,
            )
        else:
            template, inner = self.output, dot + rest if column == "Result" else f".{output}"
        paths = references_in(template)
        if REFERENCE.fullmatch(template):  # of a list, each entry may have a row
            return TextOrigin(paths=(paths[0] + inner, *([f"{paths[0]}.0{inner}"] if self.gives == "text" else ())))
        return TextOrigin(("stored",), tuple(paths), (template,))

    def ports(self) -> Sequence[Outlet]:
        return ()

    def summary(self) -> str:
        """One line for the canvas. Typed words come first, since they tell one End of a For each from the next."""
        if self.gives == "text":
            return self.output
        worded = [part for part in self.fields if REFERENCE.sub("", part.value).strip()]
        plain = (part.name for part in self.fields if part not in worded)
        return ", ".join([*(f"{part.name}: {part.value}" for part in worded), *plain])

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        names = [part.name.strip() for part in self.fields]
        if self.gives == "fields":
            if not names or "" in names or len(set(names)) < len(names):
                yield Problem("Add the values, each with a name of its own.", setting="fields")
        elif not self.output.strip():
            yield Problem("The result is empty, so the requester gets no answer.", setting="output", blocking=False)

    def _missing(self, active: ActiveRun) -> list[str]:
        return [path for _, template in self.templates() for path in active.fill(template).missing]

    def _result(self, active: ActiveRun) -> Any:
        if self.gives == "fields":
            return {part.name.strip(): _value_or_text(part.value, active) for part in self.fields}
        return _value_or_text(self.output, active)


def _value_or_text(template: str, active: ActiveRun) -> Any:
    """A value on its own keeps its kind, for programs and downloads. Among words it is written for people."""
    return (active.fill(template) if REFERENCE.fullmatch(template) else active.values.write(template)).value
