"""What can be told of a formula's result without working it out."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from workflows.lib.formulas.functions import FUNCTIONS, OPERATORS
from workflows.lib.formulas.parse import BlockReference, Constant, FunctionCall, Node, RowReference
from workflows.lib.money import Money
from workflows.lib.references import look_up
from workflows.lib.values import key_of


def texts_passed_on(node: Node, inner: str = "") -> Iterator[tuple[Node, str]]:
    """The nodes that the result may be, or be made from as text. Each comes with the path inside it, such as ".0"."""
    if not isinstance(node, FunctionCall):
        yield node, inner
    elif node.function in (FUNCTIONS["IF"], FUNCTIONS["IF_MISSING"]):
        for branch in node.values[-2:]:
            yield from texts_passed_on(branch, inner)
    elif node.function is FUNCTIONS["FILTER"]:
        yield from texts_passed_on(node.values[0], inner)
    elif node.function in (FUNCTIONS["FIRST"], FUNCTIONS["LAST"]):
        column = _column_named(node)
        yield from texts_passed_on(node.values[0], f".0.{key_of(column)}{inner}" if column else f".0{inner}")
    else:
        yield node, ""
        for value in node.values if node.function.gives in ("text", "list", "any") else ():
            yield from (found for found in texts_passed_on(value) if not isinstance(found[0], Constant))


def gives_money(node: Node, outputs: Mapping[str, Any], money_rows: Collection[str], column: str = "") -> bool:
    """Whether the result would be money with these outputs. `money_rows` are the keys of earlier rows that are."""
    match node:
        case RowReference(name):
            return key_of(name) in money_rows
        case BlockReference(path):
            found = look_up(path, outputs)
            items = found if isinstance(found, list) else [found]
            if column:
                rows = (item for item in items if isinstance(item, dict))
                items = [
                    *items,
                    *(cell for row in rows for name, cell in row.items() if key_of(name) == key_of(column)),
                ]
            return any(map(Money.from_json, items))
        case FunctionCall(function, values) if function.gives in ("number", "any"):
            has_money = [gives_money(value, outputs, money_rows, _column_named(node)) for value in values]
            if function is OPERATORS["/"]:
                return has_money == [True, False]
            is_bare = any(function is FUNCTIONS[name] for name in ("AMOUNT", "COUNT", "COUNT_IF", "LEN"))
            return function is FUNCTIONS["MONEY"] or (any(has_money) and not is_bare)
    return False


def _column_named(call: FunctionCall) -> str:
    match call.values:
        case (_, Constant(str(column))):
            return column
    return ""
