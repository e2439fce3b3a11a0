"""Remembers what each requester liked and disliked, and holds the agent to it."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from workflows.agent.asking import hold_call
from workflows.agent.skills.found import with_items
from workflows.agent.skills.naming import is_a_name, mark, names_of, spellings
from workflows.agent.skills.offers import Exchange, Offer, mark_with_pointing, offers_in
from workflows.agent.skills.opinions import asked_for, may_hold_an_opinion, offered_in, opinions_in
from workflows.agent.skills.ruled_out import keep_out, listed, names_found, names_in, quoted
from workflows.agent.skills.searches import choices_in
from workflows.agent.skills.skill import AgentAtWork, Skill
from workflows.agent.skills.tastes import FEELINGS, Tastes
from workflows.engine.state import Call
from workflows.engine.tool import Tool, never_sent
from workflows.graph.settings import Settings, setting
from workflows.lib.grounds.leaves import leaves
from workflows.lib.result import Result
from workflows.lib.terms import plain
from workflows.models.preference import LONGEST_ITEM
from workflows.resources.memories.changes import keep, remembered

REMEMBER = Tool(
    "remember",
    "Record a thing that the requester says they liked or disliked, by its name.",
    "read",
    {
        "properties": {"item": {"type": "string", "maxLength": LONGEST_ITEM}, "feeling": {"enum": list(FEELINGS)}},
        "required": ["item", "feeling"],
    },
    never_sent,
)


class MemorySettings(Settings):
    memory: bool = setting(
        False,
        "Remember likes and dislikes",
        "It remembers what each requester liked and disliked, and never offers them a disliked thing again.",
        cost="About 70 tokens a turn, and the list. One more request if it records something or is corrected.",
    )


class Memory(Skill[MemorySettings]):
    name = "memory"
    label = "Remember likes and dislikes"
    icon = "heart"
    section = "Learning from feedback"
    declares = MemorySettings

    def __init__(self, settings: MemorySettings, agent: AgentAtWork) -> None:
        super().__init__(settings, agent)
        self._exchange, self._tastes, self._heard = Exchange(self.active), Tastes(), 0
        self._lasts = bool(self.active.run.requester) and not self.active.run.is_test

    @classmethod
    def own_tools(cls, settings: MemorySettings) -> tuple[Tool, ...]:
        return (REMEMBER,)

    @property
    def tastes(self) -> Tastes:
        return self._tastes.after(self.acts)

    def before_turn(self) -> None:
        if self._lasts and not (self._heard or self.acts):
            self._recall()
        words = self._exchange.words()
        for text in filter(may_hold_an_opinion, words[self._heard :]):
            exchange = self._exchange
            offers = offers_in(exchange.earlier_turns()) or offers_in(exchange.earlier_requests())
            self._notice(text, offers, self.tastes.names())
        self._heard = len(words)

    def carry_out(self, call: Call) -> Result:
        item, feeling = " ".join(call.plan.arguments["item"].split()), call.plan.arguments["feeling"]
        if not is_a_name(item):
            return Result("error", "Give the name of the thing itself.")
        offers = offers_in(self._exchange.earlier_requests())
        known = mark(
            item,
            [*self.tastes.names(), *names_found(self.visit), *(o.name for one in offers for o in one)],
            loosely=True,
        )
        # "Miramar" and "Hotel Miramar in Lisbon" are the Hotel Miramar. "Breakfast at Hotel Miramar" is not.
        opening = known.names_in(re.sub(r"^the ", "", known.text).split(" ")[0])
        item = opening[0] if opening else item
        if feeling != "disliked" and plain(item) in self._barred(known.names) and not self._was_spoken_of(item):
            return Result("error", "The requester disliked that, and has not taken it back. Nothing was recorded.")
        self._record("recorded", item, feeling)
        return Result("ok", "Recorded." if self._lasts else "Recorded, for this request only.")

    def improve(self, call: Call, result: Result) -> Result:
        if not (items := choices_in(self.active.file.action.get(call.plan.tool), result)):
            return result
        for text in filter(may_hold_an_opinion, self._exchange.words()):
            self._notice(text, [], names_in(items))
        barred, liked = self._barred(names_in(items)), self.tastes.of("liked")

        def among(item: Any, names: dict[str, str]) -> list[str]:
            return [names[key] for one in (names_of(item) if names else ()) for key in spellings(one) if key in names]

        left_out = list(dict.fromkeys(name for item in items for name in among(item, barred)))
        kept = sorted((item for item in items if not among(item, barred)), key=lambda item: not among(item, liked))
        if kept == items:
            return result
        first = list(dict.fromkeys(name for item in kept for name in among(item, liked)))
        title = f"left out {listed(left_out)}" if left_out else f"moved up {listed(first)}"
        facts = {"Left out, as disliked": left_out, "Moved up, as liked": first}
        self.note("filtered", title, {label: names for label, names in facts.items() if names})
        note = f"{len(items) - len(kept)} left out, which the requester disliked." if left_out else ""
        note += " What the requester liked was moved to the front." if first else ""
        return Result("ok", with_items(result.value, kept, note.strip()))

    def objection(self, call: Call) -> str:
        """A change may be a booking or a complaint, so a person decides."""
        if call.plan.effect == "read" or not self.tastes.of("disliked"):
            return ""
        barred = self._barred(names_found(self.visit))
        texts = (one for _, one in leaves(call.plan.arguments) if isinstance(one, str) and len(one) <= LONGEST_ITEM)
        given = dict.fromkeys(key for text in texts for key in spellings(text))
        if about := [barred[key] for key in given if key in barred]:
            self.note("held", f"held a change that is about {listed(about)}", {"Ruled out": about})
            hold_call(self.active, call, "complexity", f"The requester disliked {listed(about)}, which this is about.")
        return ""

    def ruled_out(self) -> list[str]:
        return list(self._barred(names_found(self.visit)).values()) if self.tastes.of("disliked") else []

    def check_answer(self, answer: str) -> None:
        keep_out(self, answer, "the requester disliked")

    def status(self) -> dict[str, str]:
        disliked = list(self.tastes.of("disliked").values())
        return {"Disliked, so not to be offered": quoted(disliked[-5:])} if disliked else {}

    def _was_spoken_of(self, item: str) -> bool:
        """A model cannot lift a dislike by itself, nor against what the requester has just said."""
        said = mark("\n".join(self._exchange.words()), [item], loosely=True)
        return bool(said.names_in(said.text)) and opinions_in(said).get(item, True)

    def _recall(self) -> None:
        found = list(remembered(self._exchange.root.workflow_id, self.active.run.requester))[::-1]
        facts = {
            feeling: [one.item for one in found if one.is_liked == (feeling == "liked")]
            for feeling in ("liked", "disliked")
        }
        if facts := {feeling: items for feeling, items in facts.items() if items}:
            lists = " ".join(f"They {feeling} {quoted(items[-15:])}." for feeling, items in facts.items())
            told = f"From this requester's earlier requests: {lists} Offer nothing disliked, unless they ask for it."
            self.note("recalled", f"recalled {len(found)} from earlier requests", facts, told=told)

    def _notice(self, text: str, offers: Sequence[Sequence[Offer]], names: Sequence[str]) -> None:
        for item, is_liked in opinions_in(mark_with_pointing(text, offers, names)).items():
            feeling = "liked" if is_liked else "disliked"
            if (plain(item), feeling) not in self.tastes.stated:
                self._record("noticed", item, feeling, f"Already recorded: the requester {feeling} {quoted([item])}.")

    def _record(self, act: str, item: str, feeling: str, told: str = "") -> None:
        title = f"forgot “{item}”" if feeling == "neither" else f"{act} that the requester {feeling} “{item}”"
        kept = "For later requests too" if self._lasts else "For this run only: it is a test, or has no known requester"
        if self._lasts:
            home, run = self._exchange.root.workflow_id, self.active.run
            self.active.journal.with_next_commit(partial(keep, home, run, item, FEELINGS[feeling]))
        self.note(act, title, {feeling: [item], "kept": kept}, told=told)

    def _barred(self, others: Sequence[str]) -> dict[str, str]:
        """The dislikes, but for those that the requester has just asked for, or that a person has named."""
        tastes = self.tastes
        if not (disliked := tastes.of("disliked")):
            return {}
        names = [*others, *disliked.values()]
        asked = asked_for(mark("\n".join(self._exchange.words()), names, loosely=True))
        allowed = {key for name in asked for key in spellings(name) if (key, "disliked") not in tastes.stated}
        allowed.update(map(plain, offered_in(mark(self.visit.guidance, names)) if self.visit.guidance else ()))
        return {key: name for key, name in disliked.items() if key not in allowed}
