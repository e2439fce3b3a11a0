"""A business rule's formula as rows of drop-downs, and back. The formula is what is stored."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Literal

from workflows.lib.formulas.coercion import POINT_OR_THOUSANDS
from workflows.lib.formulas.exact import FormulaError, format_fraction, fraction_of
from workflows.lib.formulas.functions import FUNCTIONS, OPERATORS
from workflows.lib.formulas.parse import (
    BlockReference,
    Constant,
    FunctionCall,
    Node,
    RowReference,
    parse,
)

Quantifier = Literal["", "each", "any", "none"]
# What a test compares with: nothing, a value of any kind, an amount or date, a count, typed lines, or another list.
Operand = Literal["", "value", "limit", "count", "lines", "list"]
_PLAIN_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]{1,10})?")


@dataclass(frozen=True)
class Comparison:
    """In `formula`, `a` is the value that is tested and `b` what it is compared with.

    `must` follows "must" and `holds` follows the value; `unit` follows `b`. `kinds` are the values it is offered for.
    """

    formula: str
    must: str
    holds: str
    kinds: tuple[str, ...]
    operand: Operand = "value"
    unit: str = ""


def _be(words: str, formula: str, kinds: str, operand: Operand = "value", unit: str = "") -> Comparison:
    must = f"not be {words.removeprefix('not')}" if words.startswith("not") else f"be {words}"
    return Comparison(formula, " ".join(must.split()), f"is {words}".strip(), tuple(kinds.split()), operand, unit)


_SINGLE, _ORDERED = "text number money date", "number money date"
# Of two that can read a formula, the first does.
COMPARISONS = {
    "yes": _be("yes", "a = TRUE", "yes_no", ""),
    "no": _be("no", "a = FALSE", "yes_no", ""),
    "blank": _be("blank", 'a = ""', "", ""),
    "not_blank": _be("not blank", 'a <> ""', "", ""),
    "is": _be("", "a = b", _SINGLE),
    "is_not": _be("not", "a <> b", _SINGLE),
    "one_of": _be("one of", "ONE_OF(a, b)", _SINGLE, "lines"),
    "none_of": _be("none of", "NOT(ONE_OF(a, b))", _SINGLE, "lines"),
    "in": _be("among", "ONE_OF(a, b)", _SINGLE, "list"),
    "not_in": _be("not among", "NOT(ONE_OF(a, b))", _SINGLE, "list"),
    "at_most": _be("at most", "a <= b", _ORDERED, "limit"),
    "at_least": _be("at least", "a >= b", _ORDERED, "limit"),
    "under": _be("less than", "a < b", _ORDERED, "limit"),
    "over": _be("more than", "a > b", _ORDERED, "limit"),
    "within_days": _be("at most", "DAYS_BETWEEN(a, TODAY()) <= b", "date", "count", "days ago"),
    "older_days": _be("more than", "DAYS_BETWEEN(a, TODAY()) > b", "date", "count", "days ago"),
    "days_ahead": _be("at least", "DAYS_BETWEEN(TODAY(), a) >= b", "date", "count", "days ahead"),
    "within_hours": _be("at most", "HOURS_BETWEEN(a, NOW()) <= b", "date", "count", "hours ago"),
    "hours_ahead": _be("at least", "HOURS_BETWEEN(NOW(), a) >= b", "date", "count", "hours ahead"),
    "contains": Comparison("CONTAINS(a, b)", "contain", "contains", ("text", "list")),
    "lacks": Comparison("NOT(CONTAINS(a, b))", "not contain", "does not contain", ("text", "list")),
    "starts": Comparison("STARTS_WITH(a, b)", "start with", "starts with", ("text",)),
    "ends": Comparison("ENDS_WITH(a, b)", "end with", "ends with", ("text",)),
    "max_items": Comparison("COUNT(a) <= b", "have at most", "has at most", ("list",), "count", "items"),
    "filled": _be("filled in", "HAS(a)", f"{_SINGLE} list", ""),
    "empty": _be("empty", "IS_EMPTY(a)", f"{_SINGLE} list", ""),
    "left_out": _be("left out or empty", "NOT(HAS(a))", f"{_SINGLE} list", ""),
    "made": Comparison("COUNT(a) > 0", "have been made", "was made", ("calls",), ""),
    "not_made": Comparison("COUNT(a) = 0", "not have been made", "was not made", ("calls",), ""),
}
_QUANTIFIERS: dict[Quantifier, str] = {"each": "ALL(a, b)", "any": "ANY(a, b)", "none": "NOT(ANY(a, b))"}


@dataclass(frozen=True)
class Condition:
    """The value at `path` passes `comparison` against the value at `other`, or else against what was `typed`.

    With a `quantifier`, that goes for each, any or none of the items of the list at `items_of`.
    """

    path: str
    comparison: str
    other: str = ""
    typed: tuple[str, ...] = ()
    quantifier: Quantifier = ""
    items_of: str = ""


@dataclass(frozen=True)
class Conditions:
    """All of `must` have to hold, or one with `needs_one`. Calls for which one of `when` does not hold all pass."""

    must: tuple[Condition, ...]
    when: tuple[Condition, ...] = ()
    needs_one: bool = False


def write_formula(conditions: Conditions) -> str:
    body = _joined("OR" if conditions.needs_one else "AND", conditions.must)
    return f"IF({_joined('AND', conditions.when)}, {body}, TRUE)" if conditions.when else body


def _joined(function: str, conditions: tuple[Condition, ...]) -> str:
    written = ", ".join(map(_write_condition, conditions))
    return written if len(conditions) == 1 else f"{function}({written})"


def _write_condition(condition: Condition) -> str:
    other = _reference(condition.other) if condition.other else ", ".join(map(_literal, condition.typed))
    test = _filled(COMPARISONS[condition.comparison].formula, _reference(condition.path), other)
    if not condition.quantifier:
        return test
    return _filled(_QUANTIFIERS[condition.quantifier], _reference(condition.items_of), test)


def _filled(formula: str, a: str, b: str) -> str:
    return re.sub(r"\b[ab]\b", lambda hole: a if hole[0] == "a" else b, formula)


def _reference(path: str) -> str:
    return f"{{{{{path}}}}}"


def _literal(typed: str) -> str:
    """What was typed as a constant. A number is bare only if that keeps its spelling and has one reading."""
    is_plain = _PLAIN_NUMBER.fullmatch(typed) and not POINT_OR_THOUSANDS.fullmatch(typed)
    if is_plain and format_fraction(fraction_of(Decimal(typed))) == typed:
        return typed
    # Even between quotes, two opening braces would insert a value.
    return " & ".join('"' + part.replace('"', '""') + '"' for part in re.split(r"(?<=\{)(?=\{)", typed))


def read_formula(formula: str) -> Conditions | None:
    """The rows that write a formula with exactly this meaning, or None if there are none."""
    try:
        tree = parse(formula)
        guarded = _match("IF(a, b, TRUE)", tree)
        when, body = (_operands("AND", guarded["a"][0]), guarded["b"][0]) if guarded else ((), tree)
        needs_one = len(_operands("OR", body)) > 1
        must = _operands("OR" if needs_one else "AND", body)
        rows = [row for node in (*when, *must) if (row := _read_condition(node))]
    except FormulaError:
        return None
    if len(rows) < len(when) + len(must):
        return None
    return Conditions(tuple(rows[len(when) :]), tuple(rows[: len(when)]), needs_one)


def _operands(function: str, node: Node) -> tuple[Node, ...]:
    return node.values if isinstance(node, FunctionCall) and node.function is FUNCTIONS[function] else (node,)


def _read_condition(node: Node) -> Condition | None:
    for quantifier, formula in _QUANTIFIERS.items():
        if (found := _match(formula, node)) and isinstance(items := found["a"][0], BlockReference):
            test = _read_test(found["b"][0])
            is_of_item = test and test.path.startswith("item.")
            return replace(test, quantifier=quantifier, items_of=items.path) if test and is_of_item else None
    return _read_test(node)


def _read_test(node: Node) -> Condition | None:
    for name, comparison in COMPARISONS.items():
        if not ((found := _match(comparison.formula, node)) and isinstance(value := found["a"][0], BlockReference)):
            continue
        if comparison.kinds == ("calls",) and not value.path.startswith("earlier."):
            continue
        against = found.get("b", ())
        if len(against) == 1 and isinstance(against[0], BlockReference) and comparison.operand != "lines":
            return Condition(value.path, name, other=against[0].path)
        typed = tuple(map(_typed_text, against))
        is_typed = all(
            _can_be_typed(text) and parse(_literal(text)) == one for text, one in zip(typed, against, strict=True)
        )
        if is_typed and comparison.operand != "list":
            return Condition(value.path, name, typed=typed)
    return None


def _typed_text(node: Node) -> str:
    """The text from which `_literal` may have written this node. Anything else gives a text that writes another."""
    if isinstance(node, FunctionCall):
        return "".join(map(_typed_text, node.values)) if node.function is OPERATORS["&"] else ""
    if isinstance(node, Constant) and not isinstance(node.value, bool):
        return format_fraction(node.value) if isinstance(node.value, Fraction) else node.value
    return ""


def _can_be_typed(text: str) -> bool:
    return text.strip().splitlines() == [text]


def _match(formula: str, node: Node) -> dict[str, tuple[Node, ...]]:
    """What stands for `a` and `b` if the node has the formula's shape, or else nothing."""
    found: dict[str, tuple[Node, ...]] = {}
    return found if _unify(parse(formula), node, found) else {}


def _unify(pattern: Node, node: Node, found: dict[str, tuple[Node, ...]]) -> bool:
    if isinstance(pattern, RowReference):
        found[pattern.name] = (node,)
        return True
    if isinstance(pattern, Constant):  # to Python, TRUE equals 1
        return isinstance(node, Constant) and pattern == node and type(pattern.value) is type(node.value)
    if not (isinstance(pattern, FunctionCall) and isinstance(node, FunctionCall) and pattern.function is node.function):
        return False
    if pattern.function is FUNCTIONS["ONE_OF"]:
        found.update(a=node.values[:1], b=node.values[1:])
        return True
    is_as_long = len(pattern.values) == len(node.values)
    return is_as_long and all(_unify(*pair, found) for pair in zip(pattern.values, node.values, strict=True))
