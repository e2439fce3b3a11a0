"""Notices that an agent has left its goal, calls it back, and hands the run off if it does not come."""

from functools import cached_property

from workflows.agent.ask_person import ASK_PERSON
from workflows.agent.skills.base import Skill, quote
from workflows.agent.skills.shared.drift import STRAYS_PER_DRIFT, DriftDetector
from workflows.engine.call import Call
from workflows.engine.events import CallPlanned
from workflows.graph.settings import Settings, setting
from workflows.lib.values import as_text, gist, in_words, shorten

MAX_WARNINGS = 2  # between decisions of a person


class AttentionSettings(Settings):
    attention: bool = setting(
        False,
        "Attention",
        "When its calls stop having to do with the request it is called back, and a person is asked if it strays on.",
        cost="No extra request, but one more turn each time it is called back.",
    )


class Attention(Skill[AttentionSettings]):
    name = "attention"
    icon = "crosshair"
    section = "Staying on track"

    _calls_seen = _words_heard = 0

    def check_call(self, call: Call) -> str:
        """Refuse a call that completes a drift and warn the agent, or hand off if it was warned already."""
        if not _can_stray(call):
            return ""
        drift = self._drift_before(call)
        if len(drift.strays) + 1 < STRAYS_PER_DRIFT or not drift.is_stray(call.plan):
            return ""
        strays = [*drift.strays, call.plan]
        facts = {"calls": list(map(_describe_call, strays[-5:])), "at_call": call.number, "in_turn": self.visit.turns}
        refusal = "This call was not made, because it does not seem to serve the request."
        warnings = self._warnings()
        if warnings and warnings[-1]["in_turn"] == self.visit.turns:
            return refusal  # it was planned before the agent could read the warning
        is_warned = bool(warnings) and warnings[-1]["at_call"] >= self.active.state.calls[strays[0].call].number
        if is_warned or len(warnings) >= MAX_WARNINGS:
            self.record("handed_off", "it strayed again, so a person is asked", facts)
            reason = f"It left the request, and strayed again after it was called back: {_describe_call(call.plan)}."
            self.hand_off("tool_misuse", reason, call)
        told = (
            f"Note from Handrail: your last {len(strays)} calls share nothing with the request or with what you found "
            f"for it. Go back to it, or a person will be asked. The request: {quote(self.visit.task, 400)}"
        )
        self.record("called_back", "it drifted from the request, and was called back", facts, told=told)
        return refusal

    @cached_property
    def _drift(self) -> DriftDetector:
        """The drift detector, given the task, the instructions, the chat so far and what was loaded ahead."""
        definitions = [tool.definition() for tool in self.agent.tools.values() if not tool.skill]
        drift = DriftDetector(self.visit.task, definitions)
        for message in self.visit.conversation.messages[: self.visit.context.task_at]:
            drift.allow(message.text)
        for act in (act for acts in self.visit.acts.values() for act in acts if act.loaded):
            drift.follow(act.loaded)
        return drift

    def _drift_before(self, current: Call) -> DriftDetector:
        """Feed the drift detector all that was said and called before the `current` call, and return it."""
        drift, heard, calls = self._drift, self.visit.conversation.heard, self.visit.calls
        for remark in heard[self._words_heard :]:
            drift.allow(remark.text)
        self._words_heard = len(heard)
        decided = {act.facts["at_call"] for act in self.acts if act.facts and act.act == "handed_off"}
        while (call := calls[self._calls_seen]) is not current and call.end:
            self._calls_seen += 1
            if call.number in decided:
                drift.strays.append(call.plan)
                drift.forgive()
            elif call.end.outcome == "supplied":
                drift.allow(as_text(call.end.result))
            elif not call.plan.skill and not call.plan.fault and call.plan.tool != ASK_PERSON.name:
                drift.observe(call.plan, call.end)
        return drift

    def _warnings(self) -> list[dict[str, int]]:
        """The facts of each warning given since this skill last handed the run off."""
        found: list[dict[str, int]] = []
        for act in self.acts:
            found = [*found, act.facts] if act.act == "called_back" and act.facts else []
        return found


def _can_stray(call: Call) -> bool:
    """Whether the call is checked for drift: the agent chose it, for a builder's tool, and it is yet to be made."""
    return not (call.plan.skill or call.plan.within or call.abandoned or call.plan.tool == ASK_PERSON.name)


def _describe_call(call: CallPlanned) -> str:
    return f"{in_words(call.tool)} “{shorten(gist(call.arguments), 60)}”"
