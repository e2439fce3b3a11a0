"""Feedback such as "too expensive" becomes a limit on a column, and the engine holds every later search to it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from workflows.agent.skills.adjustments import MOST_ADJUSTMENTS, Adjustment, Limit, after, cell_of
from workflows.agent.skills.earlier_turn import earlier_turn
from workflows.agent.skills.found import with_items
from workflows.agent.skills.naming import mark
from workflows.agent.skills.offers import Exchange, Offer, mark_with_pointing, offers_in
from workflows.agent.skills.opinions import asked_for, offered_in
from workflows.agent.skills.ruled_out import keep_out, names_found, names_in
from workflows.agent.skills.searches import choices_in, sources_of
from workflows.agent.skills.skill import AgentAtWork, Skill
from workflows.engine.events import SkillUsed
from workflows.engine.state import Call
from workflows.engine.tool import Tool
from workflows.graph.file import TableAction, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.result import Result
from workflows.lib.terms import plain
from workflows.lib.values import Json
from workflows.models import Table, Via
from workflows.resources.tables.search import rows_matching
from workflows.tools.table import MOST_ROWS, NOT_FOUND, by_name, table_tool

ROWS_READ = 2000
NAMES_KEPT = 50


class SearchFeedbackSettings(Settings):
    search_feedback: bool = setting(
        False,
        "Adjust searches by feedback",
        "Feedback such as “too expensive” becomes a limit on a column, which its later searches in that chat keep to.",
        cost="No extra request, unless it offers something that was ruled out.",
    )
    adjustments: list[Adjustment] = setting([], "Adjustments", when={"search_feedback": [True]}, most=MOST_ADJUSTMENTS)


class SearchFeedback(Skill[SearchFeedbackSettings]):
    name = "search_feedback"
    label = "Adjust searches by feedback"
    icon = "sliders-horizontal"
    section = "Learning from feedback"
    declares = SearchFeedbackSettings

    def __init__(self, settings: SearchFeedbackSettings, agent: AgentAtWork) -> None:
        super().__init__(settings, agent)
        self._exchange, self._has_begun = Exchange(self.active), False

    @classmethod
    def problems(
        cls, settings: SearchFeedbackSettings, file: WorkflowFile, tools: list[str], instructions: str
    ) -> Iterator[Problem]:
        if not settings.adjustments:
            yield Problem("Add an adjustment, or switch off “Adjust searches by feedback”.", setting="adjustments")
        for number, one in enumerate(settings.adjustments, 1):
            if fault := one.fault():
                yield Problem(f"Adjustment {number} {fault}.", setting="adjustments")

    def before_turn(self) -> None:
        if not (self._has_begun or self.acts):
            earlier = earlier_turn(self.active.run, self.visit.block, self.name)
            if earlier and (limits := _limits_in(earlier.acts)):
                self._set("carried", f"still keeping to: {_in_words(limits)}", limits, {})
        self._has_begun = True
        done = {(facts.get("Message"), facts.get("Adjustment")) for act in self.acts if (facts := act.facts)}
        for place, message in enumerate(self._exchange.words(), 1):
            for number, one in enumerate(self.settings.adjustments, 1):
                if (place, number) not in done and (wording := one.heard_in(message)):
                    self._adjust(one, wording, message, {"Message": place, "Adjustment": number})

    def equip(self, call: Call, tool: Tool) -> Tool:
        """A look-up gives only its first rows, and those that fit the limits may come later."""
        action = self.active.file.action.get(tool.name)
        return table_tool(action, _many_rows) if isinstance(action, TableAction) and self._limits() else tool

    def improve(self, call: Call, result: Result) -> Result:
        action = self.active.file.action.get(call.plan.tool)
        if not self._limits() or not (items := choices_in(action, result)):
            return result
        limits = [one for one in self._limits() if one.is_about(sources_of(action, call.plan.arguments))]
        wanted = self._asked_for(names_in(items))
        kept: list[Any] = []
        out: list[Any] = []
        for item in items:
            is_out = any(one.rules_out(item) for one in limits) and wanted.isdisjoint(map(plain, names_in([item])))
            (out if is_out else kept).append(item)
        notes = []
        if out:
            broken = _in_words([one for one in limits if any(map(one.rules_out, out))])
            facts = {"Required": broken, "Left out": names_in(out)[:NAMES_KEPT]}
            self.note("filtered", f"kept {len(kept)} of {len(items)}, where {broken}", facts)
            notes.append(f"{len(out)} left out, since the requester's feedback requires: {broken}.")
        if not kept:
            notes.append("Nothing found fits. Search elsewhere, or tell the requester so.")
        if isinstance(action, TableAction) and len(kept) > MOST_ROWS:
            kept = kept[:MOST_ROWS]
            notes.append(f"Only the first {MOST_ROWS} rows are shown.")
        return Result("ok", with_items(result.value, kept, " ".join(notes))) if notes else result

    def ruled_out(self) -> list[str]:
        if not (limits := self._limits()):
            return []
        offers = (offer for reply in self._offers for offer in reply)
        known = [
            offer.name
            for offer in offers
            if any(one.is_about(self._sources(offer)) and one.rules_out(offer.fields) for one in limits)
        ]
        known += [name for act in self.acts for name in (act.facts or {}).get("Left out", ())]
        wanted = self._asked_for([*names_found(self.visit), *known])
        return [name for name in dict.fromkeys(known) if plain(name) not in wanted]

    def check_answer(self, answer: str) -> None:
        keep_out(self, answer, f"does not fit the requester's feedback ({_in_words(self._limits())})")

    def status(self) -> dict[str, str]:
        return {"Required by feedback": _in_words(limits)} if (limits := self._limits()) else {}

    @cached_property
    def _offers(self) -> list[list[Offer]]:
        exchange = self._exchange
        return offers_in(exchange.earlier_turns() if exchange.root.via == Via.CHAT else exchange.earlier_requests())

    def _limits(self) -> list[Limit]:
        return _limits_in(self.acts)

    def _adjust(self, adjustment: Adjustment, wording: str, message: str, facts: Json) -> None:
        about = self._meant(adjustment.column, message) if adjustment.is_relative else []
        cells = [cell_of(offer.fields, adjustment.column) for offer in about]
        if (limit := adjustment.limit(cells, self._sources(about[0]) if about else ())) is None:
            title = f"heard “{wording}”, but nothing offered so far has a value under “{adjustment.column}”"
            self.note("not_adjusted", title, facts)
            return
        now = f"{limit.column} may be anything" if limit.test == "any" else limit.in_words()
        facts |= {"Compared with": [offer.name for offer in about]} if about else {}
        self._set("adjusted", f"heard “{wording}”, so {now}", after(self._limits(), limit), facts)

    def _set(self, act: str, title: str, limits: Sequence[Limit], facts: Json) -> None:
        told = f"After the requester's feedback, search for and offer only what fits: {_in_words(limits)}."
        told = told if limits else "The requester's earlier feedback no longer limits what you may offer."
        self.note(act, title, {"Limits": [one.as_facts() for one in limits], **facts}, told=told)

    def _meant(self, column: str, message: str) -> list[Offer]:
        """What the message names or points at, or else the last reply's things of the kind that it speaks of."""
        replies = [[one for one in reply if cell_of(one.fields, column) is not None] for reply in self._offers]
        marked = mark_with_pointing(message, self._offers)
        named = marked.names_in(marked.text)
        among = [one for reply in replies for one in reply if one.name in named] or next(filter(None, replies), [])
        spoken = {word.removesuffix("s") for word in plain(message).split()}

        def is_spoken_of(offer: Offer) -> bool:
            return any(word.removesuffix("s") in spoken for word in plain(" ".join(self._sources(offer))).split()[-1:])

        among.sort(key=lambda offer: not is_spoken_of(offer))
        return [one for one in among if self._sources(one) == self._sources(among[0])]

    def _sources(self, offer: Offer) -> list[str]:
        return sources_of(self.active.file.action.get(offer.call.tool), offer.call.arguments) if offer.call else []

    def _asked_for(self, names: Sequence[str]) -> set[str]:
        """By the requester, or by a person in their guidance. What a complaint names is not asked for."""
        adjustments = self.settings.adjustments
        calm = (text for text in self._exchange.words() if not any(one.heard_in(text) for one in adjustments))
        wanted = asked_for(mark("\n".join(calm), names, loosely=True)) | offered_in(mark(self.visit.guidance, names))
        return set(map(plain, wanted))


def _many_rows(table: Table, wanted: dict[str, str]) -> Result:
    rows = [by_name(table, row.cells) for row in rows_matching(table, wanted, ROWS_READ + 1)]
    more = {"note": f"Only the first {ROWS_READ:,} rows were looked at."} if rows[ROWS_READ:] else {}
    return Result("ok", {"rows": rows[:ROWS_READ], **more} if rows else NOT_FOUND)


def _limits_in(acts: Sequence[SkillUsed]) -> list[Limit]:
    latest = next((act.facts["Limits"] for act in reversed(acts) if act.facts and "Limits" in act.facts), ())
    return list(map(Limit.from_facts, latest))


def _in_words(limits: Sequence[Limit]) -> str:
    return "; ".join(one.in_words() for one in limits)
