"""A run's values as a formula, a person or a model should get them.

Text has no kind, and "1.250" is a decimal in a table's cell but may be a thousand from a requester. So each text is
traced through the workflow to the block that first gave it.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from workflows.graph.block_kinds import BlockKind, TextKind, kind_of
from workflows.graph.file import WorkflowFile
from workflows.lib.formulas.coercion import TypedText, builders_text
from workflows.lib.money import Money
from workflows.lib.numerals import Numeral
from workflows.lib.references import REFERENCE, Filled, fill, fill_as_text, references_in
from workflows.lib.region import NO_REGION, Region
from workflows.lib.writing import written, written_for_model
from workflows.models import Run

_DIGIT = re.compile("[0-9]")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+")


@dataclass
class _Trace:
    kinds: set[TextKind] = field(default_factory=set)
    literals: set[str] = field(default_factory=set)


class RunValues:
    def __init__(self, outputs: Mapping[str, Any], file: WorkflowFile, region: Region = NO_REGION) -> None:
        self.outputs, self.file, self.region = outputs, file, region
        self._traces: dict[str, _Trace] = {}
        self._settings: dict[str, BlockKind] = {}

    def marked(self, path: str, value: Any) -> Any:
        """The value at this path, with what a person typed or a model wrote as `TypedText`."""
        return map_texts(value, self._mark, path)

    def read(self, template: str) -> Filled:
        """The filled template, marked, for reading as a number, an amount or a date."""
        filled, paths = fill(template, self.outputs), references_in(template)
        if not paths:
            return Filled(builders_text(template, self.region))
        if REFERENCE.fullmatch(template):
            return replace(filled, value=self.marked(paths[0], filled.value))
        is_typed = any(self._trace(path).kinds & {"stranger", "staff"} for path in paths)
        return replace(filled, value=TypedText(filled.value)) if is_typed else filled

    def write(self, template: str) -> Filled:
        """The filled template as text for people."""
        return fill_as_text(template, self.outputs, self.text_for_people)

    def write_for_model(self, template: str) -> Filled:
        return fill_as_text(template, self.outputs, self.text_for_model)

    def text_for_people(self, path: str, value: Any) -> str:
        return written(self.with_numbers(path, value), self.region)

    def text_for_model(self, path: str, value: Any) -> str:
        is_single = not isinstance(value, list | dict)
        return written_for_model(self.with_numbers(path, value) if is_single else value, self.region)

    def with_numbers(self, path: str, value: Any) -> Any:
        """The value with its numbers as numbers, also those that travel as text to keep their digits."""

        def as_number(path: str, text: str) -> Any:
            return Numeral(text) if _DECIMAL.fullmatch(text) and self._trace(path).kinds == {"number"} else text

        return map_texts(value, as_number, path)

    def result_with_numbers(self, result: Any) -> Any:
        """`with_numbers` for what one of the workflow's Ends gave."""
        for end in (block.id for block in self.file.blocks if kind_of(block).gives_result):
            result = self.with_numbers(end if isinstance(result, dict) else f"{end}.Result", result)
        return result

    def _mark(self, path: str, text: str) -> str:
        if not _DIGIT.search(text):
            return text
        trace = self._trace(path)
        if trace.kinds == {"staff"}:
            return TypedText(text, self.region)
        if trace.kinds & {"stranger", "staff"}:
            return TypedText(text)
        return builders_text(text, self.region) if text in trace.literals else text

    def _trace(self, path: str) -> _Trace:
        if path not in self._traces:
            trace, seen, waiting = _Trace(), set[str](), [path]
            while waiting:
                name, _, output = (step := waiting.pop()).partition(".")
                if step not in seen and (block := self.file.block.get(name)):
                    seen.add(step)
                    if name not in self._settings:
                        self._settings[name] = kind_of(block).model_validate(block.settings)
                    origin = self._settings[name].origin_of(output, block, self.file)
                    trace.kinds.update(origin.kinds)
                    trace.literals.update(origin.literals)
                    waiting += origin.paths
            self._traces[path] = trace
        return self._traces[path]


def result_for_people(result: Any, run: Run, region: Region) -> Any:
    """What the run's End gave, ready for `written`. Only a decimal comma makes it load the workflow."""
    return RunValues({}, run.version.file, region).result_with_numbers(result) if region.decimal_mark == "," else result


def map_texts(value: Any, change: Callable[[str, str], Any], path: str = "") -> Any:
    """A copy with each text changed. `change` also gets the text's path, in which every item of a list is the first."""
    if isinstance(value, str):
        return change(path, value)
    if isinstance(value, list):
        return [map_texts(item, change, f"{path}.0") for item in value]
    if isinstance(value, dict) and Money.from_json(value) is None:
        return {key: map_texts(part, change, f"{path}.{key}") for key, part in value.items()}
    return value


def unmarked(value: Any) -> Any:
    """The value as it would come back from the journal."""
    return map_texts(value, lambda _, text: str(text))
