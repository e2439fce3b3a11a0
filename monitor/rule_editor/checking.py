"""From a draft to the rule that it stands for, or to what is still wrong with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from monitor.rule_editor.draft import KEPT, TYPED, ArgumentRow, ConditionRow, LookupRow
from monitor.rule_editor.editing import Editing
from monitor.rule_editor.offers import Offer
from workflows.builder.tool_catalog import ValuePart
from workflows.graph.business_rules import BusinessRule
from workflows.graph.problems import describe_mistake
from workflows.graph.rule_conditions import COMPARISONS, Condition, Conditions, Quantifier, write_formula
from workflows.lib.formulas.coercion import BadValue, TypedText, to_amount, to_boolean, to_date, to_integer
from workflows.lib.formulas.equality import folded
from workflows.lib.formulas.exact import FormulaError, as_json
from workflows.lib.formulas.parse import MAX_FORMULA_LENGTH
from workflows.lib.references import REFERENCE
from workflows.lib.region import Region
from workflows.lib.values import BadJson, Json, as_text, parse_json, shorten

_QUANTIFIERS: dict[str, Quantifier] = {"each": "each", "any": "any", "none": "none"}


class Mistake(Exception):
    """The text is for the admin. `control` is the id of the control at fault."""

    def __init__(self, control: str, message: str) -> None:
        super().__init__(f"{message[0].upper()}{message[1:].removesuffix('.')}.")
        self.control = control


@dataclass
class Checked:
    """`rule` is there if nothing but the name is amiss, so that it can be tried. `mistakes` are by control id."""

    rule: BusinessRule | None = None
    formula: str | None = None
    mistakes: dict[str, str] = field(default_factory=dict)

    def note(self, mistake: Mistake) -> None:
        self.mistakes.setdefault(mistake.control, str(mistake))


def check_draft(editing: Editing, region: Region) -> Checked:
    draft, checked = editing.draft, Checked()
    if not draft.tool:
        checked.note(Mistake("tool", "Choose the tool that the rule is for"))
    elif draft.tool not in editing.catalog:
        checked.note(Mistake("tool", "The workflow no longer has this tool. Choose another"))
    lookups = {row.name: _lookup(editing, row, region, checked) for row in draft.lookups}
    checked.formula = _formula(editing, region, checked) if draft.formula is None else draft.formula
    if checked.formula == "":
        checked.note(Mistake("must" if draft.formula is None else "formula", "Say what must hold"))
    if not checked.mistakes:
        given = {"name": draft.name[:200] or "This rule", "tool": draft.tool, "lookups": lookups}
        try:
            checked.rule = BusinessRule.model_validate(
                given | {"require": checked.formula, "otherwise": draft.otherwise}
            )
        except ValidationError as error:
            first = error.errors()[0]

            said = describe_mistake(first)
            words = said if first["type"] == "value_error" else f"The rule’s {(*first['loc'], 'form')[0]} {said}"
            checked.note(Mistake("must" if draft.formula is None else "formula", words))
    if not 0 < len(draft.name) <= 200:
        checked.note(Mistake("name", "Give the rule a name" + (" of at most 200 characters" if draft.name else "")))
    return checked


def _lookup(editing: Editing, row: LookupRow, region: Region, checked: Checked) -> Json:
    if row.tool not in [tool.name for tool in editing.lookup_tools]:
        checked.note(Mistake(f"{row.key}-tool", "The workflow has no such tool that only reads. Choose another"))
    inputs, arguments = editing.inputs_of(row), {}
    for at, argument in enumerate(row.arguments):
        part, control = inputs.get(argument.name), f"{row.key}-source-{at}"
        try:
            if argument.source:
                arguments[argument.name] = _argument(argument, part, region, control)
            elif part and part.is_required:
                raise Mistake(control, f"Choose where the look-up gets its {part.label} from")
        except Mistake as mistake:
            checked.note(mistake)
    return {"tool": row.tool, "arguments": arguments, "each": row.each}


def _argument(argument: ArgumentRow, part: ValuePart | None, region: Region, control: str) -> Any:
    if argument.source == KEPT:
        try:
            return parse_json(argument.typed)
        except BadJson:
            raise Mistake(control, "Choose where this input comes from") from None
    if argument.source != TYPED:
        return f"{{{{{_checked_path(argument.source, control)}}}}}"
    if "{{" in argument.typed:
        raise Mistake(control, "A typed input cannot hold double braces. Choose the value from the list")
    return typed_input(argument.typed, part, region, control)


def typed_input(typed: str, part: ValuePart | None, region: Region, control: str) -> Any:
    """What was typed for a tool's input, as the kind that the tool takes. Raises Mistake."""
    if not (typed := typed.strip()):
        raise Mistake(control, f"Type the {part.label if part else 'input'}")
    try:
        match part and part.kind:
            case "number":
                return as_json(to_amount(TypedText(typed, region)).number)
            case "yes_no":
                return to_boolean(typed)
    except (BadValue, FormulaError) as error:
        raise Mistake(control, str(error)) from None
    return typed


def _formula(editing: Editing, region: Region, checked: Checked) -> str | None:
    """The formula that the rows write: "" if none is begun, and None if one is unfinished."""
    draft, offers, before = editing.draft, editing.offers(), len(checked.mistakes)
    when: list[Condition] = []
    must: list[Condition] = []
    for rows, conditions in ((draft.when, when), (draft.must, must)):
        for row in rows:
            try:
                if row.subject or row.comparison:  # one that had a subject must not vanish with it
                    conditions.append(_condition(editing, row, offers, region))
            except Mistake as mistake:
                checked.note(mistake)
    if len(checked.mistakes) > before:
        return None
    formula = write_formula(Conditions(tuple(must), tuple(when), draft.needs_one)) if must else ""
    if len(formula) > MAX_FORMULA_LENGTH:
        checked.note(Mistake("must", "That is too much for one rule. Split it into several, or list fewer values"))
    return formula


def _condition(editing: Editing, row: ConditionRow, offers: Mapping[str, Offer], region: Region) -> Condition:
    if not row.subject:
        raise Mistake(f"{row.key}-subject", "Choose a value to test, or remove the line")
    tested, operand = editing.tested_by(row, offers), COMPARISONS[row.comparison].operand
    path, subject = (_checked_path(one, f"{row.key}-subject") for one in (tested.path, row.subject_path))
    other, typed = "", tuple[str, ...]()
    if operand == "list" and row.other == TYPED:
        raise Mistake(f"{row.key}-other", "Choose the list")
    if operand not in ("", "lines") and row.other != TYPED:
        if (other := _checked_path(row.other, f"{row.key}-other")) == path:
            raise Mistake(f"{row.key}-other", "This compares a value with itself. Choose another")
    elif operand:
        lines = [line.strip() for line in row.typed.splitlines() if line.strip()]
        typed = tuple(lines) if operand == "lines" else (" ".join(lines),)
        if fault := next(
            filter(None, (_typed_fault(one, row.comparison, tested, region) for one in typed or ("",))), ""
        ):
            raise Mistake(f"{row.key}-typed", fault)
    quantifier = _QUANTIFIERS.get(row.quantifier, "")
    return Condition(path, row.comparison, other, typed, quantifier, subject if quantifier else "")


def _checked_path(path: str, control: str) -> str:
    if not REFERENCE.fullmatch(f"{{{{{path}}}}}"):
        raise Mistake(control, "Choose a value from the list")
    return path


def _typed_fault(typed: str, comparison: str, tested: Offer, region: Region) -> str:
    """Why the value could never be compared with what was typed, or ""."""
    if not typed:
        return f"Type what to compare {tested.words} with"
    operand, text = COMPARISONS[comparison].operand, TypedText(typed, region)
    is_whole_value = comparison in ("is", "is_not", "one_of", "none_of")
    if is_whole_value and tested.choices and folded(typed) not in map(folded, tested.choices):
        return (
            f"“{shorten(typed, 60)}” is not among its values: {shorten(', '.join(map(as_text, tested.choices)), 200)}"
        )
    if operand == "count":
        readers: list[Any] = [to_integer]
    elif operand == "limit" or (is_whole_value and "text" not in tested.kinds):
        readers = [to_amount] * bool(tested.kinds & {"number", "money"}) + [to_date] * ("date" in tested.kinds)
        readers = readers or [to_amount, to_date]
    else:
        return ""
    faults = []
    for read in readers:
        try:
            read(text)
        except (BadValue, FormulaError) as error:
            faults.append(str(error))
    return faults[0] if len(faults) == len(readers) else ""
