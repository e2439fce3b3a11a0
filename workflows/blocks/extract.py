from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

from workflows.agent.extracted import Wanted, checked_value, prompt_line, schema_of
from workflows.blocks.block import BlockResult, Outlet, field_outputs, field_problems
from workflows.blocks.prompted import TEXT_IS_DATA, Prompted
from workflows.engine.active import ActiveRun, BlockFailure
from workflows.graph.fields import InputField
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.values import Json
from workflows.llm.structured import BadAnswer, object_with, strict_object_schema


class Extract(Prompted):
    type_name = "extract"
    label = "Extract"
    explanation = "A model finds named values in a text, such as an invoice's number and total. Each is checked."
    icon = "scan-text"
    group = "AI"
    palette_order = 80
    shows_output = True
    initial = {"fields": [{"name": ""}]}

    fields: list[Wanted] = setting([], "Values to find", output="*", max_length=50)
    decimal_mark: Literal["unknown", ".", ","] = setting(
        "unknown",
        "1,250 means",
        labels={"unknown": "It depends: do not guess", ".": "Over a thousand", ",": "One and a quarter"},
    )
    date_order: Literal["unknown", "dmy", "mdy"] = setting(
        "unknown",
        "03/04/2030 means",
        labels={"unknown": "It depends: do not guess", "dmy": "3 April", "mdy": "March 4"},
    )

    def build_instructions(self, active: ActiveRun) -> str:
        return "\n".join(
            [
                "Find these values in the text.",
                *map(prompt_line, self.fields),
                "",
                TEXT_IS_DATA,
                "Reply with one JSON object alone, with those keys. Give null for a value that the text does not "
                "have: never guess or make one up.",
            ]
        )

    def shape(self) -> Json:
        return strict_object_schema({field.key: schema_of(field) for field in self.fields})

    def parse_answer(self, answer: str, text: str) -> BlockResult:
        """The checked values. Raises BadAnswer for any that do not fit, or BlockFailure if a required one is empty."""
        found = object_with([field.key for field in self.fields], answer)
        values, misfits = {}, []
        for field in self.fields:
            try:
                if field.required and field.key not in found:
                    raise BadAnswer(f"It leaves out “{field.key}”.")
                values[field.key] = self._checked_field_value(field, found, text)
            except BadAnswer as misfit:
                misfits.append(str(misfit))
        if misfits:
            raise BadAnswer(" ".join(misfits))
        if absent := [f"“{field.name}”" for field in self.fields if field.required and values[field.key] == ""]:
            raise BlockFailure(f"The model did not find {' or '.join(absent)} in the text.")
        return BlockResult(values)

    def partial_answers(self, answer: str, text: str) -> Json:
        values = {}
        with suppress(BadAnswer):
            found = object_with([field.key for field in self.fields], answer)
            for field in self.fields:
                with suppress(BadAnswer, BlockFailure):
                    values[field.key] = self._checked_field_value(field, found, text)
        return values

    def answer_form(self) -> Sequence[InputField]:
        return [InputField.model_validate(field.model_dump(exclude={"hint"})) for field in self.fields]

    def result_from_person(self, output: Any) -> BlockResult:
        return BlockResult(output)

    def success_outputs(self) -> Sequence[Outlet]:
        return field_outputs(self.fields)

    def summary(self) -> str:
        return ", ".join(field.name for field in self.fields if field.name)

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if not self.fields:
            yield Problem("Add a value to find.", setting="fields")
        yield from field_problems(self.fields, "fields")
        if self.on_failure == "port" and any(field.key == "error" for field in self.fields):
            yield Problem("“Error” is the name of the value that says why it failed. Rename yours.", setting="fields")
        yield from super().problems(file)

    def _checked_field_value(self, field: Wanted, found: Json, text: str) -> Any:
        mark = None if self.decimal_mark == "unknown" else self.decimal_mark
        order = None if self.date_order == "unknown" else self.date_order
        return checked_value(field, found.get(field.key), text, mark, order)
