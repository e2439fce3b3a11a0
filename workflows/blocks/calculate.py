from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from workflows.blocks.block import BlockResult, Fallible, Outlet, missing_values_text, path_label
from workflows.engine.active import ActiveRun, BlockFailure
from workflows.engine.run_values import RunValues, unmarked
from workflows.engine.state import Visit
from workflows.graph.block_kinds import TextOrigin
from workflows.graph.fields import InputField
from workflows.graph.file import Block, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.formulas.amounts import Amount, result_as_json
from workflows.lib.formulas.coercion import (
    POINT_OR_THOUSANDS,
    TypedText,
    ValueKind,
    thousands_or_decimal_text,
    to_amount,
    to_text,
)
from workflows.lib.formulas.evaluate import Scope, check, evaluate
from workflows.lib.formulas.exact import FormulaError, check_length, round_half_up
from workflows.lib.formulas.functions import FUNCTIONS
from workflows.lib.formulas.inference import gives_money, texts_passed_on
from workflows.lib.formulas.parse import (
    MAX_FORMULA_LENGTH,
    BlockReference,
    Constant,
    FunctionCall,
    Node,
    RowReference,
    numbers_in,
    parse,
    paths_in,
)
from workflows.lib.references import REFERENCE, fill_as_text, references_in
from workflows.lib.region import Region
from workflows.lib.values import key_of
from workflows.models.workspace import current_region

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

    def compute(self, scope: Scope, values: RunValues) -> Any:
        """The formula's rounded result, or the filled-in value. Raises FormulaError, for a missing value too."""
        if self.how == "formula":
            return self.round_to_places(evaluate(parse(self.formula), scope, self.kind))
        filled = values.read(self.value)
        if filled.missing:
            raise FormulaError(missing_values_text(filled.missing, values.file))
        if isinstance(filled.value, str):
            check_length(len(filled.value))
        if REFERENCE.fullmatch(self.value) or not references_in(self.value):
            return filled.value
        text = fill_as_text(self.value, scope.outputs, lambda _, value: to_text(value, scope.region)).text
        return TypedText(text) if isinstance(filled.value, TypedText) else text

    def round_to_places(self, value: Any) -> Any:
        if (places := self.decimals) is None or not isinstance(value, Amount):
            return value
        return value.changed(lambda number: round_half_up(number, places))

    @property
    def tree(self) -> Node | None:
        """Its parsed formula. None if it has none, or one with a mistake."""
        try:
            return parse(self.formula) if self.how == "formula" else None
        except FormulaError:
            return None

    @property
    def template(self) -> str:
        """Its text, without the references to the items of its own lists, which no block gives."""
        if (tree := self.tree) is None:
            return self.formula if self.how == "formula" else self.value
        outside = set(paths_in(tree))
        return REFERENCE.sub(lambda found: found[0] if found[1] in outside else found[1], self.formula)

    def field_for_person(self, *, is_money: bool = False) -> InputField:
        if is_money:
            return InputField(name=self.name, kind="money")
        tree = self.tree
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
    initial = {"rows": [{"name": "", "how": "formula", "formula": ""}], "amounts_in_text": "money"}

    rows: list[Calculation] = setting([], "Results", _HELP, output="*", max_length=50)
    amounts_in_text: Literal["number", "money"] = setting(
        "number",
        "A sum of texts such as “£150” gives",
        "Either way, two currencies are never added or compared.",
        labels={"money": "Money", "number": "A number without its currency"},
    )

    def attempt(self, active: ActiveRun) -> BlockResult:
        try:
            return self._work_out(active.values)
        except BlockFailure:
            active.answer_form = self._form_with_money(active.state.outputs)
            raise

    def rework(self, visit: Visit, outputs: Mapping[str, Any], file: WorkflowFile) -> BlockResult | None:
        try:
            return self._work_out(RunValues(outputs, file, current_region()))
        except BlockFailure:
            return None

    def templates(self) -> Iterator[tuple[str, str]]:
        yield from (found for found in super().templates() if found[0] != "rows")
        yield from (("rows", row.template) for row in self.rows)

    def sources_of(self, output: str) -> list[str]:
        """The references in that result's own row, and in the rows above that it uses."""
        needed, paths = {output.partition(".")[0]}, []
        for row in reversed(self.rows):
            if row.key in needed:
                paths += references_in(row.template)
                needed.update(_rows_used(parse(row.formula)) if row.how == "formula" else ())
        return paths

    def origin_of(self, output: str, block: Block, file: WorkflowFile) -> TextOrigin:
        key, dot, rest = output.partition(".")
        row = next((row for row in self.rows if row.key == key), Calculation(how="value"))
        if (tree := row.tree) is None:
            paths = references_in(row.value)
            if REFERENCE.fullmatch(row.value):
                return TextOrigin(paths=(paths[0] + dot + rest,))
            return TextOrigin(("stored",), tuple(paths), (row.value,))
        if row.kind == "number":
            return TextOrigin(("number",))
        origin = TextOrigin()
        for node, inner in texts_passed_on(tree, dot + rest):
            match node:
                case BlockReference(path):
                    origin = replace(origin, paths=(*origin.paths, path + inner))
                case RowReference(name):
                    origin = replace(origin, paths=(*origin.paths, f"{block.id}.{key_of(name)}{inner}"))
                case Constant(str(text)):
                    origin = replace(origin, literals=(*origin.literals, text))
                case FunctionCall(function) if function.gives != "number":
                    origin = replace(origin, kinds=(*origin.kinds, "stored"))
                case _:
                    origin = replace(origin, kinds=(*origin.kinds, "number"))
        return origin

    def _work_out(self, values: RunValues) -> BlockResult:
        results: dict[str, Any] = {}
        scope = Scope(values.outputs, results, lambda path: path_label(path, values.file), values.region, values.marked)
        given = {}
        for row in self.rows:
            try:
                result = row.compute(scope, values)
                if isinstance(result, Amount) and result.currency and self.amounts_in_text == "money":
                    result = replace(result, is_money=True)
                results[row.key] = result
                given[row.key] = unmarked(result_as_json(result, values.region, row.decimals))
            except FormulaError as error:
                raise BlockFailure(f"“{row.name}” could not be worked out. {error}") from None
        return BlockResult(given)

    def _form_with_money(self, outputs: Mapping[str, Any]) -> list[InputField]:
        """The answer form, which asks for money wherever this run's values would have given money."""
        money_rows: set[str] = set()
        for row in self.rows:
            whole = REFERENCE.fullmatch(row.value) if row.how == "value" else None
            if (tree := BlockReference(whole[1]) if whole else row.tree) and gives_money(tree, outputs, money_rows):
                money_rows.add(row.key)
        return [row.field_for_person(is_money=row.key in money_rows) for row in self.rows]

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
        region = current_region()
        for index, row in enumerate(self.rows):
            if fault := self._first_fault_in_row(row, index + 1, [above.key for above in self.rows[:index]], region):
                yield Problem(fault, setting="rows")

    def _first_fault_in_row(self, row: Calculation, place: int, earlier: list[str], region: Region) -> str:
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
            check(parse(row.formula), earlier, row.kind, region)
        except FormulaError as error:
            return f"The formula for “{row.name}” has a mistake. {error}"
        for number in numbers_in(row.formula) if region.decimal_mark == "," else ():
            if POINT_OR_THOUSANDS.fullmatch(number):
                return f"In the formula for “{row.name}”, {thousands_or_decimal_text(number)}"
        return ""


def _rows_used(node: Node) -> Iterator[str]:
    if isinstance(node, RowReference):
        yield key_of(node.name)
    for value in node.values if isinstance(node, FunctionCall) else ():
        yield from _rows_used(value)


def _round_if_number(value: Any, places: int | None) -> Any:
    try:
        return (
            result_as_json(to_amount(value), places=places) if isinstance(value, float) or type(value) is int else value
        )
    except FormulaError:
        return value
