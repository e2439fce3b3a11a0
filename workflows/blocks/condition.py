from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from workflows.blocks.block import BlockResult, BlockSettings, Outlet, missing_values_text, path_label
from workflows.engine.active import ActiveRun
from workflows.engine.run_values import RunValues
from workflows.engine.state import Visit
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.formulas.coercion import (
    POINT_OR_THOUSANDS,
    BadValue,
    builders_text,
    parse_date,
    parse_number,
    thousands_or_decimal_text,
)
from workflows.lib.formulas.comparing import DATE_TESTS, NUMBER_TESTS, TESTS, UNARY_TESTS, Test, Undecidable, compare
from workflows.lib.references import references_in
from workflows.lib.values import shorten
from workflows.models.workspace import current_region

YES, NO = Outlet("yes", "Yes"), Outlet("no", "No")


class Rule(Settings):
    value: str = setting("", "Value", widget="template-line", max_length=2000)
    test: Test = setting("is", "Test", labels=TESTS)
    against: str = setting(
        "",
        "Compared with",
        widget="template-line",
        when={"test": [t for t in TESTS if t not in UNARY_TESTS]},
        max_length=2000,
    )

    def holds(self, values: RunValues) -> bool:
        """Whether the rule is true in this run. Raises Undecidable if a value to compare is missing or unfit."""
        value = values.read(self.value)
        if self.test in UNARY_TESTS:
            return (value.value in ([], {}) or not value.text.strip()) == (self.test == "empty")
        against = values.read(self.against)
        if missing := value.missing + against.missing:
            raise Undecidable(missing_values_text(missing, values.file))
        try:
            return compare(value.value, self.test, against.value)
        except Undecidable as error:
            left, right = (shorten(values.write(side).text, 60) for side in (self.value, self.against))
            raise Undecidable(f"{error} Is it true that “{left}” {TESTS[self.test]} “{right}”?") from None


def _result(holds: bool) -> BlockResult:
    return BlockResult({"holds": holds}, (YES if holds else NO).name)


def _is_free_text(path: str, file: WorkflowFile) -> bool:
    source, _, output = path.partition(".")
    block = file.block.get(source)
    return block is not None and kind_of(block).is_free_text(block, output)


class Condition(BlockSettings):
    type_name = "condition"
    label = "Condition"
    explanation = "Goes one way or the other, by rules that you set."
    icon = "split"
    group = "Flow"
    palette_order = 130
    passes_on_words = False
    approve_and_reject = (("Go to Yes", YES), ("Go to No", NO))
    initial = {"rules": [{"value": "", "test": "is", "against": ""}]}

    rules: list[Rule] = setting(
        [],
        "Rules",
        "Capital letters make no difference. For “is one of”, put commas between the choices, or semicolons if they "
        "have decimal commas.",
        max_length=50,
    )
    match: Literal["all", "any"] = setting(
        "all", "Go to Yes when", labels={"all": "All the rules hold", "any": "Any of the rules holds"}
    )

    def run(self, active: ActiveRun) -> BlockResult:
        """Leaves by Yes or No. If a rule cannot be decided, hands the run to a person, who chooses the port."""
        decision = active.visit.decision
        if decision and decision.action != "resume":
            holds = decision.action == "approve"
        else:
            try:
                holds = self._holds(active.values)
            except Undecidable as error:
                active.hand_off("errors", str(error), ("approve", "reject"))
        return _result(holds)

    def rework(self, visit: Visit, outputs: Mapping[str, Any], file: WorkflowFile) -> BlockResult | None:
        try:
            return _result(self._holds(RunValues(outputs, file, current_region())))
        except Undecidable:
            return None

    def _holds(self, values: RunValues) -> bool:
        return (all if self.match == "all" else any)(rule.holds(values) for rule in self.rules)

    def ports(self) -> Sequence[Outlet]:
        return (YES, NO)

    def outputs(self) -> Sequence[Outlet]:
        return (Outlet("holds", "Rules held"),)

    def summary(self) -> str:
        phrases = [
            f"{rule.value} {TESTS[rule.test]} {'' if rule.test in UNARY_TESTS else rule.against}".strip()
            for rule in self.rules
            if rule.value
        ]
        return (" and " if self.match == "all" else " or ").join(phrases)

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if not self.rules:
            yield Problem("Add a rule.", setting="rules")
        for number, rule in enumerate(self.rules, 1):
            against = rule.against.strip()
            if not rule.value.strip():
                yield Problem(f"Choose the value that rule {number} tests.", setting="rules")
            elif rule.test not in UNARY_TESTS and not against:
                yield Problem(f"Say what rule {number} compares its value with.", setting="rules")
            elif rule.test in (*NUMBER_TESTS, *DATE_TESTS):
                yield from _number_or_date_problems(rule, number, file)


def _number_or_date_problems(rule: Rule, number: int, file: WorkflowFile) -> Iterator[Problem]:
    kind, read = ("date", parse_date) if rule.test in DATE_TESTS else ("number", parse_number)
    for side in (rule.value, rule.against):
        paths = references_in(side)
        if free := next((path for path in paths if _is_free_text(path, file)), None):
            message = (
                f"Rule {number} needs a {kind}, and “{path_label(free, file)}” is free text. If it holds anything "
                f"more, a person is asked. Add a {kind} field to Start, or take the {kind} out with an Extract block."
            )
            yield Problem(message, setting="rules", blocking=False)
    if not references_in(rule.against):
        region = current_region()
        if kind == "number" and not region.name and POINT_OR_THOUSANDS.fullmatch(typed := rule.against.strip()):
            yield Problem(f"In rule {number}, {thousands_or_decimal_text(typed)}", setting="rules")
        try:
            read(builders_text(rule.against, region))
        except BadValue as error:
            yield Problem(f"Rule {number} needs a plain {kind}, and {error}.", setting="rules")
