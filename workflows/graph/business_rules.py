"""A business rule as a policy writes it: what must hold before each call of a tool."""

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, field_validator

from workflows.graph.file import Part, ToolName
from workflows.lib.formulas.evaluate import check
from workflows.lib.formulas.exact import FormulaError
from workflows.lib.formulas.parse import MAX_FORMULA_LENGTH, Node, parse

KIND = "business_rules"
MAX_RULES = 200
MAX_LOOKUPS = 10
# What a formula can use besides its look-ups, so no look-up may have one of these names.
SOURCES = ("call", "requester", "total", "count", "today", "earlier", "item")

Otherwise = Literal["refuse", "handoff", "watch"]
LookupName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=64)]


class Lookup(Part):
    """A read that Handrail makes itself. Its `arguments` may insert the call, the requester and earlier look-ups."""

    tool: ToolName
    arguments: dict[str, Any] = Field({}, max_length=50)


class BusinessRule(Part):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    tool: ToolName
    lookups: dict[LookupName, Lookup] = Field({}, max_length=MAX_LOOKUPS)
    require: str = Field(max_length=MAX_FORMULA_LENGTH)
    otherwise: Otherwise = "refuse"

    @property
    def formula(self) -> Node:
        return parse(self.require)

    @field_validator("require")
    @classmethod
    def _check_formula(cls, require: str) -> str:
        try:
            check(parse(require), (), "yes_no")
        except FormulaError as error:
            raise ValueError(str(error)) from None
        return require

    @field_validator("lookups")
    @classmethod
    def _check_lookup_names(cls, lookups: dict[str, Lookup]) -> dict[str, Lookup]:
        if taken := next((name for name in lookups if name in SOURCES), ""):
            raise ValueError(f"A look-up cannot be called “{taken}”, which means something else in a rule.")
        return lookups
