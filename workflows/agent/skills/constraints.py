"""A builder's constraints, and the checking of a proposal's items against them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal

from workflows.graph.settings import Settings, setting
from workflows.lib.formulas.comparing import ALONE, DATED, ORDER, TESTS, compare
from workflows.lib.formulas.reading import BadValue, date_in, number_in, quoted
from workflows.lib.values import Json, as_text, key_of, shorten

MOST_ITEMS = 50
_MEASURES = {"total": "The total of all items", "each": "Every item", "count": "The number of items"}
_TESTS = {test: words for test, words in TESTS.items() if test not in ALONE}
_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)*")
Test = Literal[
    "at_most", "under", "at_least", "over", "is", "is_not", "one_of", "none_of",
    "contains", "lacks", "starts", "ends", "before", "after",
]  # fmt: skip


class Constraint(Settings):
    measure: Literal["total", "each", "count"] = setting("total", "Applies to", labels=_MEASURES)
    figure: str = setting("", "What is checked", placeholder="cost", when={"measure": ["total", "each"]}, most=60)
    test: Test = setting("at_most", "Test", labels=_TESTS)
    against: str = setting("", "Value", widget="template-line", most=2000)
    looked_up: bool = setting(
        False, "No made-up figures", "Each must come from a tool or from the request.", when={"measure": ["total"]}
    )

    @property
    def key(self) -> str:
        return "" if self.measure == "count" else key_of(self.figure)

    @property
    def is_numeric(self) -> bool:
        return self.measure != "each" or self.test in ORDER

    def in_words(self, limit: Any) -> str:
        subjects = {"total": f"the total {self.figure}", "each": f"each item’s {self.figure}"}
        return f"{subjects.get(self.measure, 'the number of items')} {TESTS[self.test]} {shorten(as_text(limit), 200)}"

    def fault_in(self, value: Any) -> str:
        """Why the value cannot stand on either side of this comparison."""
        try:
            if self.test in DATED:
                date_in(value)
            elif self.test in ORDER:
                number_in(value)
        except BadValue as error:
            return str(error)
        return ""

    def breaches(self, items: Sequence[Json], limit: Any) -> Iterator[str]:
        """The items fit `items_schema`, and the limit has no fault."""
        rule = f"Required: {self.in_words(limit)}."
        if self.measure != "each":
            found = total_of(items, self.key) if self.key else Decimal(len(items))
            if not compare(f"{found:f}", self.test, limit):
                yield f"{rule} It comes to {found:f}."
            return
        for item in items:
            value = item[self.key]
            if self.fault_in(value) or not compare(value, self.test, limit):
                yield f"{rule} For {quoted(item['name'])} it is {quoted(value)}."


def items_schema(constraints: Sequence[Constraint]) -> Json:
    numeric = {one.key for one in constraints if one.is_numeric}
    figures = {one.key: {"type": "number" if one.key in numeric else "string"} for one in constraints if one.key}
    properties: Json = {"name": {"type": "string"}, **figures}
    required = list(properties)
    if any(one.measure == "total" for one in constraints):
        properties["quantity"] = {"type": "number", "exclusiveMinimum": 0, "description": "Multiplies its figures"}
    item = {"type": "object", "properties": properties, "required": required}
    return {"type": "array", "items": item, "minItems": 1, "maxItems": MOST_ITEMS}


def total_of(items: Sequence[Json], key: str) -> Decimal:
    figures = (Decimal(str(item[key])) * Decimal(str(item.get("quantity", 1))) for item in items)
    return sum(figures, Decimal()).normalize()


def made_up(items: Sequence[Json], constraint: Constraint, sources: str) -> Iterator[str]:
    """Numbers that stand nowhere in the sources. What is free needs none."""
    known = {Decimal()}
    for text in set(_NUMBER.findall(sources)):
        for reading in (text, text.replace(",", ""), *text.split(",")):
            with suppress(BadValue):
                known.add(number_in(reading))
    for item in items:
        if abs(Decimal(str(value := item[constraint.key]))) not in known:
            yield f"The {constraint.figure} of {quoted(item['name'])}, {value}, is in no result and not in the request."
