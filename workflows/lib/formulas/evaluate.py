"""Working a formula out, and finding its mistakes before there are values to work with."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from fractions import Fraction
from functools import partial
from typing import Any

from workflows.lib.formulas.exact import FormulaError, as_json, bounded, check_length
from workflows.lib.formulas.functions import FUNCTIONS, OPERATORS, divisor
from workflows.lib.formulas.kinds import READERS, Kind, number
from workflows.lib.formulas.parse import Applied, Constant, Earlier, Inserted, Node
from workflows.lib.formulas.reading import BadValue, quoted
from workflows.lib.references import MISSING, look_up
from workflows.lib.values import key_of


@dataclass(frozen=True)
class Scope:
    """The outputs of earlier blocks, the results of earlier rows by key, and how people read a reference."""

    outputs: Mapping[str, Any] = field(default_factory=dict)
    rows: Mapping[str, Any] = field(default_factory=dict)
    name_of: Callable[[str], str] = str


def evaluate(node: Node, scope: Scope, kind: Kind = "any") -> Any:
    """A number is a Fraction, a date its ISO text, and an inserted value whatever it was. Raises FormulaError."""
    try:
        return READERS[kind](_value(node, scope))
    except BadValue as error:
        raise _naming(error, (node,), scope) from None


def check(node: Node, rows: Collection[str], kind: Kind = "any") -> None:
    """Raises the FormulaError that is certain whatever the values are. `rows` are the keys of the earlier rows."""
    if isinstance(node, Earlier) and key_of(node.name) not in rows:
        if function := FUNCTIONS.get(node.name.upper()):
            raise FormulaError(f"{node.name.upper()} is written as {function.usage}.")
        advice = "Insert a value from the list, or put text in quotes."
        raise FormulaError(f"No row above is called {quoted(node.name)}. {advice}")
    if isinstance(node, Applied):
        if kind in ("number", "whole") and node.function.gives == "date":
            raise FormulaError("A date is used as a number. Use ADD_DAYS, ADD_MONTHS or DAYS_BETWEEN.")
        for place, value in enumerate(node.values):
            check(value, rows, node.function.kind_at(place))
        if node.function in (OPERATORS["/"], FUNCTIONS["MOD"]) and _is_fixed(node.values[1]):
            divisor(number(evaluate(node.values[1], Scope())))
    if _is_fixed(node):
        evaluate(node, Scope(), kind)


def _is_fixed(node: Node) -> bool:
    return all(map(_is_fixed, node.values)) if isinstance(node, Applied) else isinstance(node, Constant)


def _value(node: Node, scope: Scope) -> Any:
    match node:
        case Constant(value):
            return value
        case Inserted(path):
            if (found := look_up(path, scope.outputs)) is MISSING:
                raise FormulaError(f"This run has no value for “{scope.name_of(path)}”.")
            return found
        case Earlier(name):
            return scope.rows[key_of(name)]
        case Applied():
            return _apply(node, scope)


def _apply(node: Applied, scope: Scope) -> Any:
    function = node.function
    values = [partial(evaluate, value, scope, function.kind_at(place)) for place, value in enumerate(node.values)]
    try:
        result = function.work(*(value if function.is_lazy else value() for value in values))
    except BadValue as error:
        raise _naming(error, node.values, scope) from None
    except OverflowError:
        raise FormulaError("The date would be outside the years 1 to 9999.") from None
    if isinstance(result, str):
        check_length(len(result))
    if isinstance(result, date):
        return result.isoformat()
    return bounded(result) if isinstance(result, Fraction) else result


def _naming(error: BadValue, suspects: tuple[Node, ...], scope: Scope) -> FormulaError:
    """Says where the value came from, since an empty one cannot be told by its looks."""
    told = str(error)
    sentence = f"{told[0].upper()}{told[1:]}."
    for node in suspects:
        if isinstance(node, Inserted | Earlier):
            value = _value(node, scope)
            if len(suspects) == 1 or isinstance(value, list) or told.startswith(quoted(as_json(value))):
                name = scope.name_of(node.path) if isinstance(node, Inserted) else node.name
                return FormulaError(f"{sentence} It comes from “{name}”.")
    return FormulaError(sentence)
