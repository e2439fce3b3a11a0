"""Working a formula out. Its tree is first made into functions, so that one which is used again is quick."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from fractions import Fraction
from functools import partial
from typing import Any

from workflows.lib.formulas.amounts import Amount, nonzero_divisor
from workflows.lib.formulas.coercion import BadValue, TypedText, ValueKind, builders_text, describe_value, to_kind
from workflows.lib.formulas.exact import FormulaError, MissingValue, check_length, check_number_size
from workflows.lib.formulas.functions import FUNCTIONS, OPERATORS
from workflows.lib.formulas.parse import ITEM, ITEM_SOURCES, BlockReference, Constant, FunctionCall, Node, RowReference
from workflows.lib.formulas.pieces import with_named_parts
from workflows.lib.references import MISSING, look_up
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import Json, key_of

MAX_ITEM_STEPS = 200_000
_MISFITS: dict[tuple[ValueKind, ValueKind], str] = {
    ("date", "number"): "A date is used as a number. Use ADD_DAYS, ADD_MONTHS or DAYS_BETWEEN.",
    ("time", "number"): "A time is used as a number. Use ADD_HOURS or HOURS_BETWEEN.",
    ("list", "number"): "A list is used as a number. Use COUNT or SUM.",
    ("number", "yes_no"): "A number stands where a test is needed. Compare it with something, as in 2 < 3.",
    ("date", "yes_no"): "A date stands where a test is needed. Compare it with another.",
    ("time", "yes_no"): "A time stands where a test is needed. Compare it with another.",
    ("list", "yes_no"): "A list stands where a test is needed. Use ANY or ALL.",
}


@dataclass(slots=True)
class Scope:
    """The outputs of earlier blocks, the results of earlier rows by key, and how people read a reference.

    `marked` is given a reference's path and value, and marks the `TypedText` in it.
    """

    outputs: Mapping[str, Any] = field(default_factory=dict)
    rows: Mapping[str, Any] = field(default_factory=dict)
    name_of: Callable[[str], str] = str
    region: Region = NO_REGION
    marked: Callable[[str, Any], Any] = lambda _path, value: value
    now: Callable[[], datetime] = lambda: datetime.now(UTC)


@dataclass(slots=True)
class _Allowance:
    """Lists inside lists multiply, so the work on their items is counted."""

    steps: int = MAX_ITEM_STEPS

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise FormulaError(f"Going through its lists takes more than {MAX_ITEM_STEPS:,} steps.")


@dataclass(slots=True)
class _Item:
    """Where ALL or its kin has got to."""

    parts: Json
    outer: "_Item | None"
    allowance: _Allowance


Compiled = Callable[[Scope, _Item | None], Any]


def evaluate(node: Node, scope: Scope, kind: ValueKind = "any") -> Any:
    """Work out a formula: a number as a Fraction or an Amount, a date or time as ISO text, an inserted value as is.

    Raises FormulaError.
    """
    return compile_formula(node, kind)(scope, None)


def compile_formula(node: Node, kind: ValueKind = "any") -> Compiled:
    """A function that does what `evaluate` does, given a scope and None."""
    work = _compile_node(node)
    if kind == "any" or (kind == "yes_no" and isinstance(node, FunctionCall) and node.function.gives == kind):
        return work

    def as_kind(scope: Scope, item: _Item | None) -> Any:
        try:
            return to_kind(work(scope, item), kind, scope.region)
        except BadValue as error:
            raise _error_with_source(error, (node,), scope, item) from None

    return as_kind


def check(node: Node, rows: Collection[str], kind: ValueKind = "any", region: Region = NO_REGION) -> None:
    """Raises the FormulaError that is certain whatever the values are. `rows` are the keys of the earlier rows."""
    if isinstance(node, RowReference) and key_of(node.name) not in rows:
        if function := FUNCTIONS.get(node.name.upper()):
            raise FormulaError(f"{node.name.upper()} is written as {function.usage}.")
        advice = "Insert a value from the list, or put text in quotes."
        raise FormulaError(f"No row above is called {describe_value(node.name)}. {advice}")
    if isinstance(node, FunctionCall):
        if misfit := _MISFITS.get((node.function.gives, "number" if kind == "whole" else kind)):
            raise FormulaError(misfit)
        for place, value in enumerate(node.values):
            check(value, rows, node.function.kind_at(place), region)
        if node.function in (OPERATORS["/"], FUNCTIONS["MOD"]) and _is_constant(node.values[1]):
            nonzero_divisor(evaluate(node.values[1], Scope(region=region), "number").number)
    if _is_constant(node):
        evaluate(node, Scope(region=region), kind)


def _is_constant(node: Node) -> bool:
    return all(map(_is_constant, node.values)) if isinstance(node, FunctionCall) else isinstance(node, Constant)


def _compile_node(node: Node) -> Compiled:
    match node:
        case Constant(str(text)):
            return lambda scope, _item: builders_text(text, scope.region)
        case Constant(value):
            return lambda _scope, _item: value
        case BlockReference(path):
            return partial(_part_of_item if path.partition(".")[0] in ITEM_SOURCES else _inserted_value, path)
        case RowReference(name):
            return lambda scope, _item: scope.rows[key_of(name)]
        case FunctionCall():
            return _compile_call(node)


def _inserted_value(path: str, scope: Scope, item: _Item | None) -> Any:
    if (found := look_up(path, scope.outputs)) is MISSING:
        raise MissingValue(f"This run has no value for “{scope.name_of(path)}”.")
    if item and isinstance(found, list | dict):
        item.allowance.spend(len(found))
    return scope.marked(path, found)


def _part_of_item(path: str, scope: Scope, inmost: _Item | None) -> Any:
    source, _, inner = path.partition(".")
    if (item := inmost and (inmost if source == ITEM else inmost.outer)) is None:
        return _inserted_value(path, scope, inmost)  # a block may have that id
    if (found := look_up(inner, item.parts)) is MISSING:
        raise MissingValue(f"An item of the list has no “{inner}”.")
    if isinstance(found, list):
        item.allowance.spend(len(found))
    return found


def _compile_call(node: FunctionCall) -> Compiled:
    """Evaluates the arguments (on demand, if the function is lazy) and calls it."""
    function = node.function
    values = [compile_formula(value, function.kind_at(place)) for place, value in enumerate(node.values)]

    def call(scope: Scope, item: _Item | None) -> Any:
        if item:
            item.allowance.spend(1)
        if function.is_lazy:
            given: list[Any] = [partial(value, scope, item) for value in values]
        elif function.is_per_item:
            allowance = item.allowance if item else _Allowance()
            given = [values[0](scope, item), *(partial(_for_item, one, scope, item, allowance) for one in values[1:])]
        else:
            given = [value(scope, item) for value in values]
        try:
            if function.needs_region or function.needs_now:
                result = function.work(scope.now() if function.needs_now else scope.region, *given)
            else:
                result = function.work(*given)
        except BadValue as error:
            raise _error_with_source(error, node.values, scope, item) from None
        except OverflowError:
            raise FormulaError("The date would be outside the years 1 to 9999.") from None
        return result if result is True or result is False else _checked_result(result, node, given)

    return call


def _for_item(value: Compiled, scope: Scope, outer: _Item | None, allowance: _Allowance, item: Any) -> Any:
    allowance.spend(1)
    return value(scope, _Item(with_named_parts(item), outer, allowance))


def _checked_result(result: Any, node: FunctionCall, given: list[Any]) -> Any:
    """The result within the limits, with a date or time as ISO text."""
    if isinstance(result, str):
        check_length(len(result))
        is_cut = not node.function.is_lazy and node.function is not FUNCTIONS["PART"]
        return TypedText(result) if is_cut and any(map(_is_from_stranger, given)) else result
    if isinstance(result, date):
        return result.isoformat()
    if isinstance(result, Amount):
        check_number_size(result.number)
        return result if result.currency else result.number
    return check_number_size(result) if isinstance(result, Fraction) else result


def _is_from_stranger(value: Any) -> bool:
    """Whether it has text that nothing settles. What is cut out of that is no clearer."""
    if isinstance(value, list):
        return any(map(_is_from_stranger, value))
    return isinstance(value, TypedText) and not value.region.name


def _error_with_source(error: BadValue, suspects: tuple[Node, ...], scope: Scope, item: _Item | None) -> FormulaError:
    """The error, saying where the bad value came from, since an empty one cannot be told by its looks."""
    message = str(error)
    sentence = f"{message[0].upper()}{message[1:]}."
    for node in suspects:
        if isinstance(node, BlockReference | RowReference):
            value = _compile_node(node)(scope, item)
            if len(suspects) == 1 or isinstance(value, list) or message.startswith(describe_value(value)):
                name = scope.name_of(node.path) if isinstance(node, BlockReference) else node.name
                return FormulaError(f"{sentence} It comes from “{name}”.")
    return FormulaError(sentence)
