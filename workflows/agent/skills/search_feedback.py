"""Feedback such as "too expensive" becomes a limit on a column, and the engine holds every later search to it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

from workflows.agent.skills.base import AgentDraft
from workflows.agent.skills.shared import mentions
from workflows.agent.skills.shared.earlier_turn import earlier_turn
from workflows.agent.skills.shared.offers import (
    ExcludingSkill,
    Offer,
    item_names,
    mark_with_pointing,
    names_found,
    offers_in,
)
from workflows.agent.skills.shared.search_results import filterable_items, sources_of, with_items
from workflows.engine.call import Call
from workflows.engine.events import SkillUsed
from workflows.engine.tool import Tool
from workflows.graph.file import TableAction
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.formulas.coercion import BadValue, parse_number
from workflows.lib.formulas.comparing import TESTS, Undecidable, compare
from workflows.lib.result import Result
from workflows.lib.terms import normalize_name
from workflows.lib.values import Json, as_text, in_words, key_of, shorten
from workflows.models import Table
from workflows.resources.tables.kinds import cell_text
from workflows.resources.tables.search import rows_matching
from workflows.tools.table import MAX_FOUND_ROWS, NOT_FOUND, cells_by_name, table_tool

MAX_ADJUSTMENTS = 20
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
MAX_ROWS_SCANNED = 2000
MAX_NAMES_JOURNALLED = 50


class Adjustment(Settings):
    words: str = setting(
        "",
        "When the requester says",
        "Separate wordings with commas.",
        widget="text",
        placeholder="too expensive, cheaper",
        max_length=500,
    )
    column: str = setting(
        "", "Column", "Of a table, or a field of what a tool finds.", placeholder="price", max_length=120
    )
    change: Literal["under", "over", "none_of", "is", "is_not", "at_most", "at_least", "any"] = setting(
        "under", "From then on it", labels=_CHANGES
    )
    value: str = setting("", "Value", when={"change": list(_WITH_A_VALUE)}, max_length=120)

    @property
    def is_relative(self) -> bool:
        """Whether the limit comes from what was offered, and not from a fixed value."""
        return self.change not in (*_WITH_A_VALUE, "any")

    def wordings(self) -> list[str]:
        """The phrases to listen for."""
        return [wording.strip() for wording in re.split(r"[,，\n]", self.words) if normalize_name(wording)]

    def fault(self) -> str:
        """What is wrong with this setting, to follow "Adjustment 1". Empty if nothing is."""
        if not self.wordings():
            return "must say which words to listen for, such as “too expensive”"
        if not key_of(self.column):
            return "must name a column, such as “price”"
        if self.change in _WITH_A_VALUE and not self.value.strip():
            return "needs a value"
        if self.change in ("at_most", "at_least") and not _numbers_among([self.value]):
            return "needs a number as its value"
        return ""

    def heard_in(self, message: str) -> str:
        """The wording that the message holds, if any. "Not too expensive" and "Is it too expensive?" do not count."""
        parts = [f" {normalize_name(part)} " for part in _PARTS.split(message) if not _ONLY_ASKS.match(part)]
        for wording in self.wordings():
            for part in parts:
                before, found, _ = part.partition(f" {normalize_name(wording)} ")
                if found and not _DENIED.search(f"{before} "):
                    return wording
        return ""

    def limit(self, offered: Sequence[Any], among: Sequence[str]) -> "Limit | None":
        """The limit to set, given the column's `offered` values in the sources `among`. None if they give no bound."""
        column = self.column.strip()
        if not self.is_relative:
            return Limit(column, self.change, self.value.strip(), ())
        if self.change == "none_of":
            return Limit(column, self.change, list(map(cell_text, offered)), tuple(among)) if offered else None
        if numbers := _numbers_among(offered):
            return Limit(column, self.change, f"{(min if self.change == 'under' else max)(numbers):f}", tuple(among))
        return None


@dataclass(frozen=True)
class Limit:
    """A condition on a column of search results. `among` names the tables or tools that it is for. Empty is all."""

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
        """The limit as a phrase. A list of values came from a tool, so it is quoted to mark it as data."""
        is_text = isinstance(self.value, str)
        value = shorten(as_text(self.value) if is_text else ", ".join(self.value), 120)
        return f"{self.column} {TESTS[self.test]} {value if is_text else json.dumps(value, ensure_ascii=False)}"

    def applies_to(self, sources: Sequence[str]) -> bool:
        """Whether the limit holds for results from these tables or tools."""
        return not (self.among and sources) or not set(self.among).isdisjoint(sources)

    def rules_out(self, item: Any) -> bool:
        """Whether the item breaks the limit. It does not if it lacks the column, or the cell cannot be compared."""
        if (cell := cell_of(item, self.column)) is not None:
            with suppress(Undecidable):
                return not compare(cell, self.test, self.value)
        return False


class SearchFeedbackSettings(Settings):
    search_feedback: bool = setting(
        False,
        "Adjust searches by feedback",
        "Feedback such as “too expensive” becomes a limit on a column, which its later searches in that chat keep to.",
        cost="No extra request, unless it offers something that was ruled out.",
    )
    adjustments: list[Adjustment] = setting(
        [], "Adjustments", when={"search_feedback": [True]}, max_length=MAX_ADJUSTMENTS
    )


class SearchFeedback(ExcludingSkill[SearchFeedbackSettings]):
    name = "search_feedback"
    icon = "sliders-horizontal"
    section = "Learning from feedback"

    _has_begun = False

    @classmethod
    def problems(cls, settings: SearchFeedbackSettings, draft: AgentDraft) -> Iterator[Problem]:
        if not settings.adjustments:
            yield Problem("Add an adjustment, or switch off “Adjust searches by feedback”.", setting="adjustments")
        for number, adjustment in enumerate(settings.adjustments, 1):
            if fault := adjustment.fault():
                yield Problem(f"Adjustment {number} {fault}.", setting="adjustments")

    def before_turn(self) -> None:
        """Carry the chat's limits over, then set one for each new piece of feedback from the requester."""
        if not (self._has_begun or self.acts):
            earlier = earlier_turn(self.active.run, self.visit.block, self.name)
            if earlier and (limits := _limits_in(earlier.acts)):
                self._set_limits("carried", f"still keeping to: {_describe_limits(limits)}", limits, {})
        self._has_begun = True
        done = {(facts.get("Message"), facts.get("Adjustment")) for act in self.acts if (facts := act.facts)}
        for place, message in enumerate(self.history.messages(), 1):
            for number, adjustment in enumerate(self.settings.adjustments, 1):
                if (place, number) not in done and (wording := adjustment.heard_in(message)):
                    self._adjust(adjustment, wording, message, {"Message": place, "Adjustment": number})

    def tool_for_read(self, call: Call, tool: Tool) -> Tool:
        """Read more of a table while limits hold, since the rows that fit them may not be among the first."""
        action = self.active.file.action.get(tool.name)
        return table_tool(action, _scan_rows) if isinstance(action, TableAction) and self._limits() else tool

    def revise_read(self, call: Call, result: Result) -> Result:
        """Leave out the items that break a limit, unless they were asked for by name."""
        action = self.active.file.action.get(call.plan.tool)
        if not self._limits() or not (items := filterable_items(action, result)):
            return result
        limits = [limit for limit in self._limits() if limit.applies_to(sources_of(action, call.plan.arguments))]
        wanted = self._asked_for(item_names(items))
        kept: list[Any] = []
        out: list[Any] = []
        for item in items:
            is_out = any(limit.rules_out(item) for limit in limits)
            is_out = is_out and wanted.isdisjoint(map(normalize_name, item_names([item])))
            (out if is_out else kept).append(item)
        notes = []
        if out:
            broken = _describe_limits([limit for limit in limits if any(map(limit.rules_out, out))])
            facts = {"Required": broken, "Left out": item_names(out)[:MAX_NAMES_JOURNALLED]}
            self.record("filtered", f"kept {len(kept)} of {len(items)}, where {broken}", facts)
            notes.append(f"{len(out)} left out, since the requester's feedback requires: {broken}.")
        if not kept:
            notes.append("Nothing found fits. Search elsewhere, or tell the requester so.")
        if isinstance(action, TableAction) and len(kept) > MAX_FOUND_ROWS:
            kept = kept[:MAX_FOUND_ROWS]
            notes.append(f"Only the first {MAX_FOUND_ROWS} rows are shown.")
        return Result("ok", with_items(result.value, kept, " ".join(notes))) if notes else result

    def ruled_out(self) -> list[str]:
        """The names of the things, offered earlier or found in this run, that break a limit."""
        if not (limits := self._limits()):
            return []
        offers = (offer for reply in self._earlier_offers for offer in reply)
        known = [
            offer.name
            for offer in offers
            if any(limit.applies_to(self._sources(offer)) and limit.rules_out(offer.fields) for limit in limits)
        ]
        known += [name for act in self.acts for name in (act.facts or {}).get("Left out", ())]
        wanted = self._asked_for([*names_found(self.visit), *known])
        return [name for name in dict.fromkeys(known) if normalize_name(name) not in wanted]

    def check_answer(self, answer: str) -> None:
        """Send back, hand off or at last cut an answer that offers a thing which breaks a limit."""
        self.keep_out(answer, f"does not fit the requester's feedback ({_describe_limits(self._limits())})")

    def status(self) -> dict[str, str]:
        return {"Required by feedback": _describe_limits(limits)} if (limits := self._limits()) else {}

    @cached_property
    def _earlier_offers(self) -> list[list[Offer]]:
        """What earlier replies offered: in this chat, or else to this requester."""
        history = self.history
        return offers_in(history.earlier_turns() if history.root.turn else history.earlier_requests())

    def _limits(self) -> list[Limit]:
        return _limits_in(self.acts)

    def _adjust(self, adjustment: Adjustment, wording: str, message: str, facts: Json) -> None:
        """Set the limit that the message's feedback calls for, or journal that there is nothing to compare with."""
        about = self._offers_meant(adjustment.column, message) if adjustment.is_relative else []
        cells = [cell_of(offer.fields, adjustment.column) for offer in about]
        if (limit := adjustment.limit(cells, self._sources(about[0]) if about else ())) is None:
            title = f"heard “{wording}”, but nothing offered so far has a value under “{adjustment.column}”"
            self.record("not_adjusted", title, facts)
            return
        now = f"{limit.column} may be anything" if limit.test == "any" else limit.in_words()
        facts |= {"Compared with": [offer.name for offer in about]} if about else {}
        self._set_limits("adjusted", f"heard “{wording}”, so {now}", with_limit(self._limits(), limit), facts)

    def _set_limits(self, act: str, title: str, limits: Sequence[Limit], facts: Json) -> None:
        """Journal the limits that hold from now on, and tell the agent."""
        told = f"After the requester's feedback, search for and offer only what fits: {_describe_limits(limits)}."
        told = told if limits else "The requester's earlier feedback no longer limits what you may offer."
        self.record(act, title, {"Limits": [limit.as_facts() for limit in limits], **facts}, told=told)

    def _offers_meant(self, column: str, message: str) -> list[Offer]:
        """The offers that the message names or points at, or else the last reply's of the kind that it speaks of."""
        replies = [
            [offer for offer in reply if cell_of(offer.fields, column) is not None] for reply in self._earlier_offers
        ]
        marked = mark_with_pointing(message, self._earlier_offers)
        named = marked.names_in(marked.text)
        among = [offer for reply in replies for offer in reply if offer.name in named]
        among = among or next(filter(None, replies), [])
        spoken = {word.removesuffix("s") for word in normalize_name(message).split()}

        def is_source_mentioned(offer: Offer) -> bool:
            return any(
                word.removesuffix("s") in spoken for word in normalize_name(" ".join(self._sources(offer))).split()[-1:]
            )

        among.sort(key=lambda offer: not is_source_mentioned(offer))
        return [offer for offer in among if self._sources(offer) == self._sources(among[0])]

    def _sources(self, offer: Offer) -> list[str]:
        """The tables or the tool in which an offer was found."""
        return sources_of(self.active.file.action.get(offer.call.tool), offer.call.arguments) if offer.call else []

    def _asked_for(self, names: Sequence[str]) -> set[str]:
        """Which of the names the requester or an operator asked for, normalized. One in a complaint does not count."""
        adjustments = self.settings.adjustments
        calm = (
            text for text in self.history.messages() if not any(adjustment.heard_in(text) for adjustment in adjustments)
        )
        wanted = mentions.asked_for(mentions.mark("\n".join(calm), names, loosely=True))
        wanted |= mentions.offered_in(mentions.mark(self.visit.guidance, names))
        return set(map(normalize_name, wanted))


def cell_of(item: Any, column: str) -> Any:
    """The item's value in the column, however its name is spelled. None if that is missing or blank."""
    cells = item.items() if isinstance(item, dict) else ()
    key = _column_key(column)
    return next((cell for name, cell in cells if _column_key(name) == key and as_text(cell).strip()), None)


def with_limit(limits: Sequence[Limit], new: Limit) -> list[Limit]:
    """The limits once `new` is set. It replaces earlier ones on its column, but what must differ adds up."""
    key = _column_key(new.column)
    replaced = [limit for limit in limits if _column_key(limit.column) == key and limit.applies_to(new.among)]
    kept = [limit for limit in limits if limit not in replaced]
    if isinstance(new.value, list):
        earlier = [value for limit in replaced if isinstance(limit.value, list) for value in limit.value]
        new = Limit(new.column, new.test, list(dict.fromkeys([*earlier, *new.value])), new.among)
    return kept if new.test == "any" else [*kept, new]


def _column_key(column: str) -> str:
    return key_of(in_words(column))


def _numbers_among(values: Sequence[Any]) -> list[Decimal]:
    def read() -> Iterator[Decimal]:
        for value in values:
            with suppress(BadValue):
                yield parse_number(value)

    return list(read())


def _scan_rows(table: Table, wanted: dict[str, str]) -> Result:
    """A table look-up that gives up to MAX_ROWS_SCANNED rows, for the limits to thin out."""
    rows = [cells_by_name(table, row.cells) for row in rows_matching(table, wanted, MAX_ROWS_SCANNED + 1)]
    more = {"note": f"Only the first {MAX_ROWS_SCANNED:,} rows were looked at."} if rows[MAX_ROWS_SCANNED:] else {}
    return Result("ok", {"rows": rows[:MAX_ROWS_SCANNED], **more} if rows else NOT_FOUND)


def _limits_in(acts: Sequence[SkillUsed]) -> list[Limit]:
    """The limits that these acts of the skill leave in force."""
    latest = next((act.facts["Limits"] for act in reversed(acts) if act.facts and "Limits" in act.facts), ())
    return list(map(Limit.from_facts, latest))


def _describe_limits(limits: Sequence[Limit]) -> str:
    return "; ".join(limit.in_words() for limit in limits)
