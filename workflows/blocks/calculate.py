from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, Literal

from workflows.blocks.block import BlockResult, Fallible, Outlet, missing_values_text, path_label
from workflows.engine.active import ActiveRun, BlockFailure
from workflows.engine.state import Visit
from workflows.graph.fields import InputField
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.formulas.coercion import ValueKind, to_fraction
from workflows.lib.formulas.evaluate import Scope, check, evaluate
from workflows.lib.formulas.exact import FormulaError, as_json, check_length, round_half_up
from workflows.lib.formulas.functions import FUNCTIONS
from workflows.lib.formulas.parse import MAX_FORMULA_LENGTH, FunctionCall, Node, RowReference, parse
from workflows.lib.references import fill, references_in
from workflows.lib.values import key_of

_HOW = {"formula": "A formula", "value": "A value or text"}
_PLACES = {"any": "As many as it has", **{str(count): str(count) for count in range(5)}}
_HELP = (
    "As in a spreadsheet: ROUND(Net * 20%, 2), where Net is a result above. "
    f"Type a function's name alone to see what it takes: {', '.join(FUNCTIONS)}."
)


class Calculation(Settings):
    name: str = setting("", "Name", widget="line", placeholder="Difference", max_length=80)
    how: Literal["formula", "value"] = setting("formula", "Set it to", labels=_HOW)
    formula: str = setting(
        "", "Formula", widget="template-line", when={"how": ["formula"]}, max_length=MAX_FORMULA_LENGTH
    )
    value: str = setting("", "Value", widget="template-line", when={"how": ["value"]}, max_length=10_000)
    places: Literal["any", "0", "1", "2", "3", "4"] = setting(
        "any", "Decimal places", labels=_PLACES, when={"how": ["formula"]}
    )

    @property
    def key(self) -> str:
        return key_of(self.name)

    @property
    def decimals(self) -> int | None:
        return None if self.places == "any" or self.how == "value" else int(self.places)

    @property
    def kind(self) -> ValueKind:
        return "any" if self.decimals is None else "number"

    def compute(self, scope: Scope, file: WorkflowFile) -> Any:
        """The formula's rounded result, or the filled-in value. Raises FormulaError, for a missing value too."""
        if self.how == "formula":
            return self.round_to_places(evaluate(parse(self.formula), scope, self.kind))
        filled = fill(self.value, scope.outputs)
        if filled.missing:
            raise FormulaError(missing_values_text(filled.missing, file))
        if isinstance(filled.value, str):
            check_length(len(filled.value))
        return filled.value

    def round_to_places(self, value: Any) -> Any:
        return (
            round_half_up(value, self.decimals) if isinstance(value, Fraction) and self.decimals is not None else value
        )

    def field_for_person(self) -> InputField:
        try:
            tree = parse(self.formula) if self.how == "formula" else None
        except FormulaError:
            tree = None
        gives = tree.function.gives if isinstance(tree, FunctionCall) and self.kind == "any" else self.kind
        if gives == "number" or gives == "date" or gives == "yes_no":
            return InputField(name=self.name, kind=gives)
        return InputField(name=self.name, required=False)


class Calculate(Fallible):
    type_name = "calculate"
    label = "Calculate"
    explanation = "Works out numbers, dates and text with formulas, or gives values a name."
    icon = "calculator"
    group = "Data"
    palette_order = 30
    shows_output = True
    only_calculates = True
    initial = {"rows": [{"name": "", "how": "formula", "formula": ""}]}

    rows: list[Calculation] = setting([], "Results", _HELP, output="*", max_length=50)

    def attempt(self, active: ActiveRun) -> BlockResult:
        return self._work_out(active.state.outputs, active.file)

    def rework(self, visit: Visit, outputs: Mapping[str, Any], file: WorkflowFile) -> BlockResult | None:
        try:
            return self._work_out(outputs, file)
        except BlockFailure:
            return None

    def sources_of(self, output: str) -> list[str]:
        """The references in that result's own row, and in the rows above that it uses."""
        needed, paths = {output.partition(".")[0]}, []
        for row in reversed(self.rows):
            if row.key in needed:
                paths += references_in(row.formula if row.how == "formula" else row.value)
                needed.update(_rows_used(parse(row.formula)) if row.how == "formula" else ())
        return paths

    def _work_out(self, outputs: Mapping[str, Any], file: WorkflowFile) -> BlockResult:
        results: dict[str, Any] = {}
        scope = Scope(outputs, results, lambda path: path_label(path, file))
        for row in self.rows:
            try:
                results[row.key] = row.compute(scope, file)
            except FormulaError as error:
                raise BlockFailure(f"“{row.name}” could not be worked out. {error}") from None
        return BlockResult({row.key: as_json(results[row.key], row.decimals) for row in self.rows})

    def answer_form(self) -> Sequence[InputField]:
        return [row.field_for_person() for row in self.rows]

    def result_from_person(self, output: Any) -> BlockResult:
        given = output if isinstance(output, dict) else {self.rows[-1].key: output}
        return BlockResult({row.key: _round_if_number(given.get(row.key, ""), row.decimals) for row in self.rows})

    def success_outputs(self) -> Sequence[Outlet]:
        return [Outlet(row.key, row.name) for row in self.rows if row.key]

    def summary(self) -> str:
        if len(self.rows) == 1 and (row := self.rows[0]).name:
            return f"{row.name} = {row.formula.lstrip('= ') if row.how == 'formula' else row.value}"
        return ", ".join(row.name for row in self.rows if row.name)

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if not self.rows:
            yield Problem("Add a result to work out.", setting="rows")
        for index, row in enumerate(self.rows):
            if fault := self._first_fault_in_row(row, index + 1, [earlier.key for earlier in self.rows[:index]]):
                yield Problem(fault, setting="rows")

    def _first_fault_in_row(self, row: Calculation, place: int, earlier: list[str]) -> str:
        if not row.key:
            return f"Give result {place} a name."
        if row.key in earlier:
            return f"Two results are called “{row.name}”. Rename one."
        if row.key == "error" and self.on_failure == "port":
            return f"“{row.name}” is the name of the reason for a failure. Choose another."
        if row.how == "value":
            return ""
        if not row.formula.strip():
            return f"Write the formula for “{row.name}”."
        try:
            check(parse(row.formula), earlier, row.kind)
        except FormulaError as error:
            return f"The formula for “{row.name}” has a mistake. {error}"
        return ""


def _rows_used(node: Node) -> Iterator[str]:
    if isinstance(node, RowReference):
        yield key_of(node.name)
    for value in node.values if isinstance(node, FunctionCall) else ():
        yield from _rows_used(value)


def _round_if_number(value: Any, places: int | None) -> Any:
    try:
        return as_json(to_fraction(value), places) if isinstance(value, float) or type(value) is int else value
    except FormulaError:
        return value
