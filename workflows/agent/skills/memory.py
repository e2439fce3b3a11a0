"""Remembers what each requester liked and disliked, and holds the agent to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from workflows.agent.ask_person import hold_call
from workflows.agent.skills.base import RunningAgent, skill_tool
from workflows.agent.skills.shared import mentions
from workflows.agent.skills.shared.offers import (
    ExcludingSkill,
    Offer,
    item_names,
    json_list,
    mark_with_pointing,
    name_list,
    names_found,
    object_of,
    offers_in,
)
from workflows.agent.skills.shared.search_results import filterable_items, with_items
from workflows.engine.call import Call
from workflows.engine.events import SkillUsed
from workflows.graph.settings import Settings, setting
from workflows.lib.grounding.leaves import leaves
from workflows.lib.result import Result
from workflows.lib.terms import normalize_name
from workflows.models.memories import MAX_PREFERENCE_LENGTH
from workflows.resources.memories.changes import preferences_of, set_preference

FEELINGS = {"liked": True, "disliked": False, "neither": None}
REMEMBER = skill_tool(
    "remember",
    "Record a thing that the requester says they liked or disliked, by its name.",
    {
        "properties": {
            "item": {"type": "string", "maxLength": MAX_PREFERENCE_LENGTH},
            "feeling": {"enum": list(FEELINGS)},
        },
        "required": ["item", "feeling"],
    },
)


class MemorySettings(Settings):
    memory: bool = setting(
        False,
        "Remember likes and dislikes",
        "It remembers what each requester liked and disliked, and never offers them a disliked thing again.",
        cost="About 70 tokens a turn, and the list. One more request if it records something or is corrected.",
    )


@dataclass
class Preferences:
    """A requester's likes and dislikes, by normalized name. `stated` has those that came up in this run itself."""

    stated: set[tuple[str, str]] = field(default_factory=set)
    _items: dict[str, tuple[str, str]] = field(default_factory=dict)
    _read: int = 0

    def updated(self, acts: Sequence[SkillUsed]) -> "Preferences":
        """Take in the skill's acts that are new since the last time, and return itself."""
        for act in acts[self._read :]:
            for feeling in FEELINGS:
                for item in (act.facts or {}).get(feeling, ()):
                    self._items.pop(normalize_name(item), None)
                    self._items[normalize_name(item)] = (item, feeling)
                    if act.act != "recalled":
                        self.stated.add((normalize_name(item), feeling))
        self._read = len(acts)
        return self

    def with_feeling(self, feeling: str) -> dict[str, str]:
        """The items with this feeling, by normalized name, the latest last."""
        return {key: item for key, (item, felt) in self._items.items() if felt == feeling}

    def names(self) -> list[str]:
        return [item for item, _ in self._items.values()]


class Memory(ExcludingSkill[MemorySettings]):
    name = "memory"
    icon = "heart"
    section = "Learning from feedback"
    own_tools = (REMEMBER,)

    def __init__(self, settings: MemorySettings, agent: RunningAgent) -> None:
        super().__init__(settings, agent)
        self._preferences, self._heard = Preferences(), 0
        self._is_persistent = bool(self.active.run.requester) and not self.active.run.is_test

    @property
    def preferences(self) -> Preferences:
        return self._preferences.updated(self.acts)

    def before_turn(self) -> None:
        """Recall the requester's stored likes and dislikes, and record any in what they have newly said."""
        if self._is_persistent and not (self._heard or self.acts):
            self._recall()
        words = self.history.messages()
        for text in filter(mentions.may_hold_an_opinion, words[self._heard :]):
            offers = offers_in(self.history.earlier_turns()) or offers_in(self.history.earlier_requests())
            self._record_opinions(text, offers, self.preferences.names())
        self._heard = len(words)

    def run_own_tool(self, call: Call) -> Result:
        """Serve remember: store a feeling about a thing. A dislike is lifted only if the requester spoke of it."""
        item, feeling = " ".join(call.plan.arguments["item"].split()), call.plan.arguments["feeling"]
        is_a_kind = normalize_name(item).removesuffix("s") in map(object_of, self.active.file.action)
        if not mentions.is_a_name(item) or is_a_kind or re.fullmatch(r"(?i:the|that|this) [a-z]+", item):
            return Result("error", "Give the name of the thing itself.")
        offers = offers_in(self.history.earlier_requests())
        offered = [offer.name for reply in offers for offer in reply]
        known = mentions.mark(item, [*self.preferences.names(), *names_found(self.visit), *offered], loosely=True)
        # "Orion" and "Orion Desk in oak" are the Orion Desk. "Delivery of the Orion Desk" is not.
        opening = known.names_in(re.sub(r"^the ", "", known.text).split(" ")[0])
        item = opening[0] if opening else item
        if (
            feeling != "disliked"
            and normalize_name(item) in self._barred(known.names)
            and not self._was_spoken_of(item)
        ):
            return Result("error", "The requester disliked that, and has not taken it back. Nothing was recorded.")
        self._store("recorded", item, feeling)
        return Result("ok", "Recorded." if self._is_persistent else "Recorded, for this request only.")

    def revise_read(self, call: Call, result: Result) -> Result:
        """Drop a result's disliked items and put the liked first, after recording any opinions voiced about them."""
        if not (items := filterable_items(self.active.file.action.get(call.plan.tool), result)):
            return result
        for text in filter(mentions.may_hold_an_opinion, self.history.messages()):
            self._record_opinions(text, [], item_names(items))
        barred, liked = self._barred(item_names(items)), self.preferences.with_feeling("liked")
        names = (name for item in items for name in mentions.possible_names(item))
        spelled = mentions.spellings(names) if barred or liked else {}

        def matches(item: Any, names: dict[str, str]) -> list[str]:
            own = mentions.possible_names(item) if names else ()
            return [names[key] for name in own for key in spelled[name] if key in names]

        left_out = list(dict.fromkeys(name for item in items for name in matches(item, barred)))
        kept = sorted((item for item in items if not matches(item, barred)), key=lambda item: not matches(item, liked))
        if kept == items:
            return result
        first = list(dict.fromkeys(name for item in kept for name in matches(item, liked)))
        title = f"left out {name_list(left_out)}" if left_out else f"moved up {name_list(first)}"
        facts = {"Left out, as disliked": left_out, "Moved up, as liked": first}
        self.record("filtered", title, {label: names for label, names in facts.items() if names})
        note = f"{len(items) - len(kept)} left out, which the requester disliked." if left_out else ""
        note += " What the requester liked was moved to the front." if first else ""
        return Result("ok", with_items(result.value, kept, note.strip()))

    def check_call(self, call: Call) -> str:
        """Hold a write about a disliked thing for a person, since it may be an order or a complaint."""
        if call.plan.effect == "read" or not self.preferences.with_feeling("disliked"):
            return ""
        barred = self._barred(names_found(self.visit))
        values = (value for _, value in leaves(call.plan.arguments))
        texts = [value for value in values if isinstance(value, str) and len(value) <= MAX_PREFERENCE_LENGTH]
        spelled = mentions.spellings([*names_found(self.visit), *texts])
        given = dict.fromkeys(key for text in texts for key in spelled[text])
        if about := [barred[key] for key in given if key in barred]:
            self.record("held", f"held a change that is about {name_list(about)}", {"Ruled out": about})
            reason = f"The requester disliked {name_list(about)}, which this is about."
            hold_call(self.active, call, "complexity", reason)
        return ""

    def ruled_out(self) -> list[str]:
        """The names of the disliked things that nobody has asked for in this run."""
        return list(self._barred(names_found(self.visit)).values()) if self.preferences.with_feeling("disliked") else []

    def check_answer(self, answer: str) -> None:
        """Send back, hand off or at last cut an answer that offers a disliked thing."""
        self.keep_out(answer, "the requester disliked")

    def status(self) -> dict[str, str]:
        """The five latest disliked things, as a line that says not to offer them."""
        disliked = list(self.preferences.with_feeling("disliked").values())
        return {"Disliked, so not to be offered": json_list(disliked[-5:])} if disliked else {}

    def _was_spoken_of(self, item: str) -> bool:
        """Whether the requester has named the item in this run, other than to dislike it."""
        said = mentions.mark("\n".join(self.history.messages()), [item], loosely=True)
        return bool(said.names_in(said.text)) and mentions.opinions_in(said).get(item, True)

    def _recall(self) -> None:
        """Journal what earlier requests stored about this requester, and tell the agent."""
        found = list(preferences_of(self.history.root.workflow_id, self.active.run.requester))[::-1]
        facts = {
            feeling: [preference.item for preference in found if preference.is_liked == (feeling == "liked")]
            for feeling in ("liked", "disliked")
        }
        if facts := {feeling: items for feeling, items in facts.items() if items}:
            lists = " ".join(f"They {feeling} {json_list(items[-15:])}." for feeling, items in facts.items())
            told = f"From this requester's earlier requests: {lists} Offer nothing disliked, unless they ask for it."
            self.record("recalled", f"recalled {len(found)} from earlier requests", facts, told=told)

    def _record_opinions(self, text: str, offers: Sequence[Sequence[Offer]], names: Sequence[str]) -> None:
        """Record each new opinion in the text about one of the `offers` or `names`."""
        for item, is_liked in mentions.opinions_in(mark_with_pointing(text, offers, names)).items():
            feeling = "liked" if is_liked else "disliked"
            if (normalize_name(item), feeling) not in self.preferences.stated:
                told = f"Already recorded: the requester {feeling} {json_list([item])}."
                self._store("noticed", item, feeling, told)

    def _store(self, act: str, item: str, feeling: str, told: str = "") -> None:
        """Journal a feeling about an item, and store it for later requests if the requester is known."""
        title = f"forgot “{item}”" if feeling == "neither" else f"{act} that the requester {feeling} “{item}”"
        kept = "For this run only: it is a test, or has no known requester"
        if self._is_persistent:
            kept, home, run = "For later requests too", self.history.root.workflow_id, self.active.run
            self.active.journal.with_next_commit(partial(set_preference, home, run, item, FEELINGS[feeling]))
        self.record(act, title, {feeling: [item], "kept": kept}, told=told)

    def _barred(self, others: Sequence[str]) -> dict[str, str]:
        """The dislikes by normalized name, less those that the requester or an operator has just asked for."""
        preferences = self.preferences
        if not (disliked := preferences.with_feeling("disliked")):
            return {}
        names = [*others, *disliked.values()]
        asked = mentions.asked_for(mentions.mark("\n".join(self.history.messages()), names, loosely=True))
        spelled = mentions.spellings([*others, *asked]) if asked else {}
        allowed = {key for name in asked for key in spelled[name] if (key, "disliked") not in preferences.stated}
        guided = mentions.offered_in(mentions.mark(self.visit.guidance, names)) if self.visit.guidance else set()
        allowed.update(map(normalize_name, guided))
        return {key: name for key, name in disliked.items() if key not in allowed}
