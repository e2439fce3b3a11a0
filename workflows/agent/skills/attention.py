"""Notices that an agent has left its goal, calls it back, and hands the run off if it does not come."""

from functools import cached_property

from workflows.agent.asking import ASK_PERSON, choices
from workflows.agent.skills.checkpoint import quoted
from workflows.agent.skills.drift import STRAYS, Drift
from workflows.agent.skills.skill import AgentAtWork, Skill
from workflows.engine.events import CallPlanned
from workflows.engine.state import Call
from workflows.graph.settings import Settings, setting
from workflows.lib.values import as_text, gist, in_words, shorten

MOST_CALLS_BACK = 2  # between decisions of a person


class AttentionSettings(Settings):
    attention: bool = setting(
        False,
        "Attention",
        "When its calls stop having to do with the request it is called back, and a person is asked if it strays on.",
        cost="No extra request, but one more turn each time it is called back.",
    )


class Attention(Skill[AttentionSettings]):
    name = "attention"
    label = "Attention"
    icon = "crosshair"
    section = "Staying on track"
    declares = AttentionSettings

    def __init__(self, settings: AttentionSettings, agent: AgentAtWork) -> None:
        super().__init__(settings, agent)
        self._calls_seen = self._words_heard = 0

    def objection(self, call: Call) -> str:
        if not _is_judged(call):
            return ""
        drift = self._caught_up(call)
        if len(drift.strays) + 1 < STRAYS or not drift.is_stray(call.plan):
            return ""
        strays = [*drift.strays, call.plan]
        facts = {"calls": [_in_words(one) for one in strays[-5:]], "at_call": call.number, "in_turn": self.visit.turns}
        refusal = "This call was not made, because it does not seem to serve the request."
        since_help = self._calls_back()
        if since_help and since_help[-1]["in_turn"] == self.visit.turns:
            return refusal  # it was planned before the agent could read the warning
        is_warned = bool(since_help) and since_help[-1]["at_call"] >= self.active.state.calls[strays[0].call].number
        if is_warned or len(since_help) >= MOST_CALLS_BACK:
            self.note("handed_off", "it strayed again, so a person is asked", facts)
            reason = f"It left the request, and strayed again after it was called back: {_in_words(call.plan)}."
            self.active.hand_off("tool_misuse", reason, choices(call), call.plan.call)
        told = (
            f"Note from Handrail: your last {len(strays)} calls share nothing with the request or with what you found "
            f"for it. Go back to it, or a person will be asked. The request: {quoted(self.visit.task, 400)}"
        )
        self.note("called_back", "it drifted from the request, and was called back", facts, told=told)
        return refusal

    @cached_property
    def _drift(self) -> Drift:
        drift = Drift(self.visit.task, [tool.definition() for tool in self.agent.tools.values() if not tool.skill])
        for message in self.visit.conversation.messages[: self.visit.context.task_at]:
            drift.allow(message.text)
        for act in (act for acts in self.visit.acts.values() for act in acts if act.loaded):
            drift.follow(act.loaded)
        return drift

    def _caught_up(self, current: Call) -> Drift:
        drift, heard, calls = self._drift, self.visit.conversation.heard, self.visit.calls
        for one in heard[self._words_heard :]:
            drift.allow(one.text)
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

    def _calls_back(self) -> list[dict[str, int]]:
        """Since a person last decided on a drift."""
        found: list[dict[str, int]] = []
        for act in self.acts:
            found = [*found, act.facts] if act.act == "called_back" and act.facts else []
        return found


def _is_judged(call: Call) -> bool:
    """A call that was abandoned has been made already, and one within a chain is the engine's."""
    return not (call.plan.skill or call.plan.within or call.abandoned or call.plan.tool == ASK_PERSON.name)


def _in_words(call: CallPlanned) -> str:
    return f"{in_words(call.tool)} “{shorten(gist(call.arguments), 60)}”"
