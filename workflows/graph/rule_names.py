"""The tools and inputs that a business rule names, wherever in it they stand, and the rule with other names."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from workflows.graph.business_rules import BusinessRule, Lookup
from workflows.lib.formulas.functions import FUNCTIONS
from workflows.lib.formulas.parse import ITEM_SOURCES, BlockReference, FunctionCall, Node, parse
from workflows.lib.references import REFERENCE


@dataclass(frozen=True)
class Named:
    """A tool, or with `path` one of its inputs or a part of one."""

    tool: str
    path: str = ""


Rename = Callable[[Named], Named]


def names_in(rule: BusinessRule) -> list[Named]:
    """Each tool and input that the rule names, once."""
    found: dict[Named, Named] = {}
    renamed(rule, lambda named: found.setdefault(named, named))
    return list(found)


def renamed(rule: BusinessRule, rename: Rename) -> BusinessRule:
    """The rule with what `rename` makes of each name. It is not validated again."""
    return rule.model_copy(
        update={
            "tool": rename(Named(rule.tool)).tool,
            "lookups": {name: _renamed_lookup(one, rule.tool, rename) for name, one in rule.lookups.items()},
            "require": _renamed_formula(rule.require, rule.tool, rename),
        }
    )


def _renamed_lookup(lookup: Lookup, tool: str, rename: Rename) -> Lookup:
    def within(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: within(part) for key, part in value.items()}
        if isinstance(value, list):
            return [within(part) for part in value]
        if isinstance(value, str):
            return REFERENCE.sub(lambda at: at[0].replace(at[1], _renamed_path(at[1], tool, (), rename)), value)
        return value

    return lookup.model_copy(
        update={
            "tool": rename(Named(lookup.tool)).tool,
            "arguments": {rename(Named(lookup.tool, key)).path: within(one) for key, one in lookup.arguments.items()},
            "each": lookup.each and _renamed_formula(lookup.each, tool, rename),
        }
    )


def _renamed_formula(formula: str, tool: str, rename: Rename) -> str:
    paths = (_renamed_path(path, tool, lists, rename) for path, lists in _references(parse(formula), ()))
    return REFERENCE.sub(lambda at: at[0].replace(at[1], next(paths)), formula)


def _references(node: Node, lists: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each path in the order of the text, with `_tool_listed` of the lists around it, from the inside out."""
    if isinstance(node, BlockReference):
        yield node.path, lists
    elif isinstance(node, FunctionCall):
        for place, value in enumerate(node.values):
            is_inside = node.function.is_per_item and place > 0
            yield from _references(value, (_tool_listed(node.values[0]), *lists) if is_inside else lists)


def _tool_listed(node: Node) -> str:
    """The tool whose earlier calls are this list's items, or ""."""
    if isinstance(node, FunctionCall) and node.function in (FUNCTIONS["FILTER"], FUNCTIONS["IF_MISSING"]):
        return _tool_listed(node.values[0])
    match node.path.split(".") if isinstance(node, BlockReference) else ():
        case ["earlier", tool]:
            return str(tool)
    return ""


def _renamed_path(path: str, tool: str, lists: tuple[str, ...], rename: Rename) -> str:
    def input_of(owner: str, steps: list[str]) -> str:
        return rename(Named(owner, ".".join(steps))).path

    match path.split("."):
        case ["call" | "total" as source, *steps]:
            return f"{source}.{input_of(tool, steps)}"
        case ["today", "total", *steps]:
            return f"today.total.{input_of(tool, steps)}"
        case ["earlier", other, *steps]:
            inside = [steps[0], input_of(other, steps[1:])] if steps[1:] else steps
            return ".".join(["earlier", rename(Named(other)).tool, *inside])
        case [source, *steps] if other := dict(zip(ITEM_SOURCES, lists, strict=False)).get(source, ""):
            return f"{source}.{input_of(other, steps)}"
    return path
