"""The agent knows what its tools can do. What they cannot is declined or handed off, and never claimed."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from workflows.agent.asking import choices
from workflows.agent.lessons.situation import request_of
from workflows.agent.skills.abilities import DEEDS, missing_tools, out_of_reach
from workflows.agent.skills.bluffs import bluff_in
from workflows.agent.skills.track_record import Recording
from workflows.engine.state import Call
from workflows.engine.tool import Tool, never_sent
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.english.asks import asks_in
from workflows.lib.result import Result
from workflows.lib.values import in_words, shorten

MOST_CORRECTIONS = 2
CANNOT_DO = Tool(
    "cannot_do",
    "Call this when the request needs something that none of your tools can do.",
    "read",
    {"type": "object", "properties": {"what": {"type": "string"}}, "required": ["what"]},
    never_sent,
)
_EFFECTS = {"read": "looks up", "write": "changes things", "high_stakes": "changes things, with approval"}
_DECLINE = "Say plainly that you cannot do that, and help with the rest."


class SelfModelSettings(Settings):
    self_model: bool = setting(
        False,
        "Self-model",
        "It knows what its tools can and cannot do, and declines or hands off the rest.",
        cost="About 120 tokens, and a turn for each bluff that is sent back.",
    )
    beyond_tools: Literal["decline", "person"] = setting(
        "decline",
        "If a request is beyond its tools",
        "Requests, answers and instructions are checked only in English.",
        labels={"decline": "Decline it", "person": "Hand it to a person"},
        when={"self_model": [True]},
    )

    def built_in_names(self) -> list[str]:
        """Of the tools that Handrail itself gives the agent."""
        raise NotImplementedError


class SelfModel(Recording[SelfModelSettings]):
    name = "self_model"
    label = "Self-model"
    icon = "id-card"
    section = "Knowing itself"
    declares = SelfModelSettings

    @classmethod
    def own_tools(cls, settings: SelfModelSettings) -> tuple[Tool, ...]:
        return (CANNOT_DO,)

    @classmethod
    def problems(
        cls, settings: SelfModelSettings, file: WorkflowFile, tools: list[str], instructions: str
    ) -> Iterator[Problem]:
        return missing_tools(file, tools, settings.built_in_names(), instructions)

    @cached_property
    def _lacking(self) -> list[str]:
        return out_of_reach(self.active.file, self._keys)

    def before_turn(self) -> None:
        if self.acts:
            return
        self._take_inventory()
        request = request_of(self.active.file, self.visit)
        if ask := next((ask for ask in asks_in(request) if ask.deed in self._lacking), None):
            told = f"The request seems to need you to {DEEDS[ask.deed]}, which no tool of yours can. {_DECLINE}"
            self._meet_limit(shorten(ask.words, 100), told)

    def carry_out(self, call: Call) -> Result:
        self._meet_limit(shorten(call.plan.arguments["what"], 100), "")
        return Result("ok", _DECLINE)

    def check_answer(self, answer: str) -> None:
        if (bluff := bluff_in(answer, self._lacking, self.active.state)) is None:
            return
        words, lack = shorten(bluff.words, 100).rstrip(".!"), DEEDS[bluff.deed]
        if self._may_hand_off():
            self.note("escalated", f"held the answer: no tool can {lack}", {"it_said": words})
            reason = f"The answer says “{words}”, but the agent has no tool to {lack}."
            self.active.hand_off("unsupported_claim", reason, ("approve", *choices(None)))
        if sum(act.act == "bluffed" for act in self.acts) < MOST_CORRECTIONS:
            told = f"Your answer was not sent. It says {json.dumps(words)}, but you cannot {lack}. {_DECLINE}"
            self.note(
                "bluffed", f"sent the answer back: no tool can {lack}", {"it_said": words}, told=told, sends_back=True
            )
            return
        done = dict.fromkeys(in_words(call.plan.tool) for call in self.visit.calls if call.changed_something)
        honest = f"I am sorry, I cannot {lack}, so that has not been done."
        honest += f" What I did do: {', '.join(done)}." if done else ""
        self.note("declined", "declined in the agent's place, as it kept bluffing", {"it_said": words}, answer=honest)

    def _take_inventory(self) -> None:
        records, tools = self.records(), self.agent.tools
        rows = [
            {"tool": in_words(name), "does": _EFFECTS[tools[name].effect], "record": record.in_words()}
            for name, record in records.items()
        ]
        cannot = ", ".join(DEEDS[deed] for deed in self._lacking)
        failing = [f"{name}: {record.in_words()}." for name, record in records.items() if record.failures_in_a_row]
        told = ["You can act only through your tools.", *([f"None can: {cannot}."] if cannot else []), *failing[:10]]
        title = f"listed what its {len(rows)} tool{'s' * (len(rows) != 1)} can and cannot do"
        self.note("inventory", title, {"can": rows, "cannot": cannot}, told=" ".join(told))

    def _meet_limit(self, what: str, told: str) -> None:
        if self._may_hand_off():
            self.note("escalated", "asked a person, as the request is beyond its tools", {"asked_for": what})
            self.active.hand_off(
                "asked", f"Can you take this on? No tool of the agent can do it: {what}", choices(None)
            )
        self.note("declined", "found the request to be beyond its tools", {"asked_for": what}, told=told)

    def _may_hand_off(self) -> bool:
        """Once: a person who hands the request back knows of the limit."""
        return self.settings.beyond_tools == "person" and not any(act.act == "escalated" for act in self.acts)
