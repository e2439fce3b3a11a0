"""A builder's list of which feedback is about which column, and the limits on searches that it gives."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from workflows.graph.settings import Settings, setting
from workflows.lib.formulas.comparing import TESTS, Undecidable, compare
from workflows.lib.formulas.reading import BadValue, number_in
from workflows.lib.terms import plain
from workflows.lib.values import Json, as_text, in_words, key_of, shorten

MOST_ADJUSTMENTS = 20
_CHANGES = {
    "under": "is lower than the offer",
    "over": "is higher than the offer",
    "none_of": "differs from the offer",
    **{test: TESTS[test] for test in ("is", "is_not", "at_most", "at_least")},
    "any": "may be anything again",
}
_WITH_A_VALUE = ("is", "is_not", "at_most", "at_least")
_DENIED = re.compile(r"\b(?:not|t|never|nothing) (?:\w+ )?$")  # "t" is what is left of "isn't"
_ONLY_ASKS = re.compile(r"\s*(?:is|are|was|were) (?:it|that|this|the|they|those)\b.*\?", re.I)
_PARTS = re.compile(r"(?<=[.!?;,\n])|\bbut\b")


class Adjustment(Settings):
    words: str = setting(
        "",
        "When the requester says",
        "Separate wordings with commas.",
        widget="text",
        placeholder="too expensive, cheaper",
        most=500,
    )
    column: str = setting("", "Column", "Of a table, or a field of what a tool finds.", placeholder="price", most=120)
    change: Literal["under", "over", "none_of", "is", "is_not", "at_most", "at_least", "any"] = setting(
        "under", "From then on it", labels=_CHANGES
    )
    value: str = setting("", "Value", when={"change": list(_WITH_A_VALUE)}, most=120)

    @property
    def is_relative(self) -> bool:
        return self.change not in (*_WITH_A_VALUE, "any")

    def wordings(self) -> list[str]:
        return [one.strip() for one in re.split(r"[,，\n]", self.words) if plain(one)]

    def fault(self) -> str:
        if not self.wordings():
            return "must say which words to listen for, such as “too expensive”"
        if not key_of(self.column):
            return "must name a column, such as “price”"
        if self.change in _WITH_A_VALUE and not self.value.strip():
            return "needs a value"
        if self.change in ("at_most", "at_least") and not _numbers([self.value]):
            return "needs a number as its value"
        return ""

    def heard_in(self, message: str) -> str:
        """The wording that the message holds. "Not too expensive" and "Is it too expensive?" are no complaints."""
        parts = [f" {plain(part)} " for part in _PARTS.split(message) if not _ONLY_ASKS.match(part)]
        for wording in self.wordings():
            for part in parts:
                before, found, _ = part.partition(f" {plain(wording)} ")
                if found and not _DENIED.search(f"{before} "):
                    return wording
        return ""

    def limit(self, offered: Sequence[Any], among: Sequence[str]) -> "Limit | None":
        """`offered` are this column's values in what the feedback is about. None if they give nothing to go by."""
        column = self.column.strip()
        if not self.is_relative:
            return Limit(column, self.change, self.value.strip(), ())
        if self.change == "none_of":
            return Limit(column, self.change, list(map(as_text, offered)), tuple(among)) if offered else None
        if numbers := _numbers(offered):
            return Limit(column, self.change, f"{(min if self.change == 'under' else max)(numbers):f}", tuple(among))
        return None


@dataclass(frozen=True)
class Limit:
    """`among` names the tables or tools that it is about, so that a dear hotel rules out no flight. Empty is all."""

    column: str
    test: str
    value: str | list[str]
    among: tuple[str, ...]

    @classmethod
    def from_facts(cls, facts: Json) -> "Limit":
        test = next(test for test, words in TESTS.items() if words == facts["Test"])
        return cls(facts["Column"], test, facts["Value"], tuple(facts.get("In", ())))

    def as_facts(self) -> Json:
        facts = {"Column": self.column, "Test": TESTS[self.test], "Value": self.value}
        return {**facts, "In": list(self.among)} if self.among else facts

    def in_words(self) -> str:
        """A list came from a tool's result. It is quoted, since the agent reads this among Handrail's own words."""
        is_text = isinstance(self.value, str)
        value = shorten(as_text(self.value) if is_text else ", ".join(self.value), 120)
        return f"{self.column} {TESTS[self.test]} {value if is_text else json.dumps(value, ensure_ascii=False)}"

    def is_about(self, sources: Sequence[str]) -> bool:
        return not (self.among and sources) or not set(self.among).isdisjoint(sources)

    def rules_out(self, item: Any) -> bool:
        """Never one that lacks the column, or whose cell is no number where one is needed."""
        if (cell := cell_of(item, self.column)) is not None:
            with suppress(Undecidable):
                return not compare(cell, self.test, self.value)
        return False


def cell_of(item: Any, column: str) -> Any:
    cells = item.items() if isinstance(item, dict) else ()
    return next((cell for name, cell in cells if _key(name) == _key(column) and as_text(cell).strip()), None)


def after(limits: Sequence[Limit], new: Limit) -> list[Limit]:
    """The latest feedback on a column replaces the earlier, except that what must differ adds up."""
    replaced = [one for one in limits if _key(one.column) == _key(new.column) and one.is_about(new.among)]
    kept = [one for one in limits if one not in replaced]
    if isinstance(new.value, list):
        earlier = [value for one in replaced if isinstance(one.value, list) for value in one.value]
        new = Limit(new.column, new.test, list(dict.fromkeys([*earlier, *new.value])), new.among)
    return kept if new.test == "any" else [*kept, new]


def _key(column: str) -> str:
    return key_of(in_words(column))


def _numbers(values: Sequence[Any]) -> list[Decimal]:
    def read() -> Iterator[Decimal]:
        for value in values:
            with suppress(BadValue):
                yield number_in(value)

    return list(read())
