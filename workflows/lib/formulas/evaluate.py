from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from fractions import Fraction
from functools import partial
from typing import Any

from workflows.lib.formulas.amounts import Amount, nonzero_divisor
from workflows.lib.formulas.coercion import BadValue, TypedText, ValueKind, builders_text, describe_value, to_kind
from workflows.lib.formulas.exact import FormulaError, check_length, check_number_size
from workflows.lib.formulas.functions import FUNCTIONS, OPERATORS
from workflows.lib.formulas.parse import BlockReference, Constant, FunctionCall, Node, RowReference
from workflows.lib.references import MISSING, look_up
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import key_of


@dataclass(frozen=True)
class Scope:
    """The outputs of earlier blocks, the results of earlier rows by key, and how people read a reference.

    `marked` is given a reference's path and value, and marks the `TypedText` in it.
    """

    outputs: Mapping[str, Any] = field(default_factory=dict)
    rows: Mapping[str, Any] = field(default_factory=dict)
    name_of: Callable[[str], str] = str
    region: Region = NO_REGION
    marked: Callable[[str, Any], Any] = lambda _path, value: value


def evaluate(node: Node, scope: Scope, kind: ValueKind = "any") -> Any:
    """Work out a formula: a number as a Fraction or an Amount, a date as ISO text, an inserted value as is.

    Raises FormulaError.
    """
    try:
        return to_kind(_evaluate_node(node, scope), kind, scope.region)
    except BadValue as error:
        raise _error_with_source(error, (node,), scope) from None


def check(node: Node, rows: Collection[str], kind: ValueKind = "any", region: Region = NO_REGION) -> None:
    """Raises the FormulaError that is certain whatever the values are. `rows` are the keys of the earlier rows."""
    if isinstance(node, RowReference) and key_of(node.name) not in rows:
        if function := FUNCTIONS.get(node.name.upper()):
            raise FormulaError(f"{node.name.upper()} is written as {function.usage}.")
        advice = "Insert a value from the list, or put text in quotes."
        raise FormulaError(f"No row above is called {describe_value(node.name)}. {advice}")
    if isinstance(node, FunctionCall):
        if kind in ("number", "whole") and node.function.gives == "date":
            raise FormulaError("A date is used as a number. Use ADD_DAYS, ADD_MONTHS or DAYS_BETWEEN.")
        for place, value in enumerate(node.values):
            check(value, rows, node.function.kind_at(place), region)
        if node.function in (OPERATORS["/"], FUNCTIONS["MOD"]) and _is_constant(node.values[1]):
            nonzero_divisor(evaluate(node.values[1], Scope(region=region), "number").number)
    if _is_constant(node):
        evaluate(node, Scope(region=region), kind)


def _is_constant(node: Node) -> bool:
    return all(map(_is_constant, node.values)) if isinstance(node, FunctionCall) else isinstance(node, Constant)


def _evaluate_node(node: Node, scope: Scope) -> Any:
    match node:
        case Constant(value):
            return builders_text(value, scope.region) if isinstance(value, str) else value
        case BlockReference(path):
            if (found := look_up(path, scope.outputs)) is MISSING:
                raise FormulaError(f"This run has no value for “{scope.name_of(path)}”.")
            return scope.marked(path, found)
        case RowReference(name):
            return scope.rows[key_of(name)]
        case FunctionCall():
            return _call_function(node, scope)


def _call_function(node: FunctionCall, scope: Scope) -> Any:
    """Evaluate the arguments (on demand, if the function is lazy) and call it. A date comes back as ISO text."""
    function = node.function
    values = [partial(evaluate, value, scope, function.kind_at(place)) for place, value in enumerate(node.values)]
    try:
        given = [value if function.is_lazy else value() for value in values]
        result = function.work(*([scope.region] if function.needs_region else []), *given)
    except BadValue as error:
        raise _error_with_source(error, node.values, scope) from None
    except OverflowError:
        raise FormulaError("The date would be outside the years 1 to 9999.") from None
    if isinstance(result, str):
        check_length(len(result))
        return TypedText(result) if not function.is_lazy and any(map(_is_from_stranger, given)) else result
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


def _error_with_source(error: BadValue, suspects: tuple[Node, ...], scope: Scope) -> FormulaError:
    """The error, saying where the bad value came from, since an empty one cannot be told by its looks."""
    message = str(error)
    sentence = f"{message[0].upper()}{message[1:]}."
    for node in suspects:
        if isinstance(node, BlockReference | RowReference):
            value = _evaluate_node(node, scope)
            if len(suspects) == 1 or isinstance(value, list) or message.startswith(describe_value(value)):
                name = scope.name_of(node.path) if isinstance(node, BlockReference) else node.name
                return FormulaError(f"{sentence} It comes from “{name}”.")
    return FormulaError(sentence)
