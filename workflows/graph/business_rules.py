"""A business rule as a policy writes it: what must hold before each call of a tool."""

from collections.abc import Collection, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from workflows.graph.file import Part, ToolName
from workflows.lib.formulas.coercion import ValueKind
from workflows.lib.formulas.evaluate import check
from workflows.lib.formulas.exact import FormulaError
from workflows.lib.formulas.functions import FUNCTIONS
from workflows.lib.formulas.parse import (
    ITEM,
    MAX_FORMULA_LENGTH,
    OUTER_ITEM,
    Constant,
    FunctionCall,
    Node,
    parse,
    paths_in,
)
from workflows.lib.references import REFERENCE, references_in

KIND = "business_rules"
MAX_RULES = 200
MAX_LOOKUPS = 10
MAX_ITEMS_LOOKED_UP = 50
_FORMULA_SOURCES = ("call", "requester", "total", "count", "today", "earlier")
# What a formula can use besides its look-ups, so no look-up may have one of these names.
SOURCES = (*_FORMULA_SOURCES, ITEM, OUTER_ITEM)

Otherwise = Literal["refuse", "handoff", "watch"]
LookupName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=64)]


class Lookup(Part):
    """A read that Handrail makes itself. Its `arguments` may insert the call, the requester and earlier look-ups.

    With `each`, a formula that gives a list, it is made for each item, which its arguments insert as `item`.
    """

    tool: ToolName
    arguments: dict[str, Any] = Field({}, max_length=50)
    each: str = Field("", max_length=MAX_FORMULA_LENGTH, exclude_if=lambda each: not each)

    @property
    def paths(self) -> list[str]:
        """The values that it needs, its items aside."""
        inserted = [path for text in _texts_in(self.arguments) for path in references_in(text)]
        if not self.each:
            return inserted
        return [*paths_in(parse(self.each)), *(path for path in inserted if not path.startswith(f"{ITEM}."))]

    @field_validator("each")
    @classmethod
    def _check_each(cls, each: str) -> str:
        return each.strip() and _checked(each, "list", "It should give a list, such as {{order.items}}.")

    @field_validator("arguments")
    @classmethod
    def _check_arguments(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        if any("{{" in REFERENCE.sub("", text) for text in _texts_in(arguments)):
            raise ValueError("Double braces should hold a source and its part, as in {{call.id}}.")
        return arguments


class BusinessRule(Part):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    tool: Annotated[str, StringConstraints(min_length=1, max_length=130)]  # that of a block is the block's name
    lookups: dict[LookupName, Lookup] = Field({}, max_length=MAX_LOOKUPS)
    require: str = Field(max_length=MAX_FORMULA_LENGTH)
    otherwise: Otherwise = "refuse"

    @property
    def formula(self) -> Node:
        return parse(self.require)

    @property
    def paths(self) -> list[str]:
        """Each value that its look-ups and its formula name, once. The items of lists are not among them."""
        needed = (path for lookup in self.lookups.values() for path in lookup.paths)
        return list(dict.fromkeys([*needed, *paths_in(self.formula)]))

    @field_validator("require")
    @classmethod
    def _check_formula(cls, require: str) -> str:
        return _checked(require, "yes_no", "It should be a test, such as {{call.amount}} <= 100.")

    @field_validator("lookups")
    @classmethod
    def _check_lookups(cls, lookups: dict[str, Lookup]) -> dict[str, Lookup]:
        sources = ["call", "requester"]
        for name, lookup in lookups.items():
            if name in SOURCES:
                raise ValueError(f"A look-up cannot be called “{name}”, which means something else in a rule.")
            for path in lookup.paths:
                _check_path(path, sources, f"The look-up “{name}”")
            sources.append(name)
        return lookups

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        for path in paths_in(self.formula):
            _check_path(path, [*self.lookups, *_FORMULA_SOURCES], "The formula")
        return self


def _checked(formula: str, kind: ValueKind, advice: str) -> str:
    try:
        check(tree := parse(formula), (), kind)
    except FormulaError as error:
        raise ValueError(str(error)) from None
    if not _may_give(tree, kind):
        raise ValueError(advice)
    return formula


def _may_give(node: Node, kind: ValueKind) -> bool:
    if isinstance(node, Constant):
        return kind == "yes_no" and isinstance(node.value, bool)
    if not isinstance(node, FunctionCall):
        return True
    if node.function in (FUNCTIONS["IF"], FUNCTIONS["IF_MISSING"]):
        return all(_may_give(branch, kind) for branch in node.values[-2:])
    return node.function.gives in (kind, "any")


def _check_path(path: str, sources: Collection[str], user: str) -> None:
    match path.split("."):
        case [source, *_] if source in (ITEM, OUTER_ITEM):
            fault = "there is no such item at that place. Use it inside ALL, ANY or their kin"
        case [source, *_] if source not in sources:
            fault = f"there is no “{source}”. It can use {', '.join(sources)}"
        case ["requester", *rest] if rest not in (["id"], ["email"], ["name"]):
            fault = "a requester has only an id, an email and a name"
        case ["count", *rest] if rest != ["calls"]:
            fault = "the count is {{count.calls}}"
        case ["today", "count"] | ["today", "total", _, *_]:
            return
        case ["today", *_]:
            fault = "there are only {{today.count}} and {{today.total.INPUT}}"
        case _:
            return
    raise ValueError(f"{user} uses “{path}”, but {fault}")


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts_in(part)
