"""An answer carries a level that its steps must bear out. Below the builder's minimum it goes to a person."""

from typing import Any

from workflows.agent.asking import hold_answer
from workflows.agent.skills.levels import LEVELS, Claim, Level, assess, claim_in, without_markers
from workflows.agent.skills.skill import Skill
from workflows.agent.skills.stopping import stops_short
from workflows.graph.settings import Settings, setting
from workflows.lib.values import Json, in_words, shorten

ASSESSED, HELD = "assessed", "held"
_WORDS = {"verified": "verified", "likely": "only likely", "guess": "a guess"}
_MINIMUMS = {"verified": "Verified", "likely": "Verified or likely", "guess": "Anything, even a guess"}
_ASK_FOR_LEVEL = (
    "Your answer was not sent, because it has no level. Give it again, and end it with one of: [verified: the names "
    "of the tools whose results show it], [likely] if it follows from what you were told, or [guess]."
)


class CalibrationSettings(Settings):
    calibration: bool = setting(
        False,
        "Calibration",
        "Each answer is rated verified, likely or a guess, and the steps that it cites must bear that out.",
        cost="About 25 tokens a turn, and one more request if it leaves the level out.",
    )
    minimum_level: Level = setting(
        "likely",
        "Send an answer without a person when it is",
        labels=_MINIMUMS,
        when={"calibration": [True]},
    )


class Calibration(Skill[CalibrationSettings]):
    name = "calibration"
    label = "Calibration"
    icon = "gauge"
    section = "Judgement"
    declares = CalibrationSettings
    standing = "End each answer with [verified: names of tools whose results show it], [likely] or [guess]."
    gives = {"level": "How sure it is"}
    checks_last = True

    def tidy(self, text: str) -> str:
        if (answer := without_markers(text)) or not text.strip():
            return answer
        # Asked for the level, a model may give nothing else.
        unrated = (one.what for one in self.visit.rejections[-1:] if self.acts and one.by is self.acts[-1])
        return next((one for one in unrated if isinstance(one, str)), "")

    def after_answer(self, as_written: str) -> None:
        claim = claim_in(as_written)
        if claim is None and not any(act.sends_back for act in self.acts):
            self.note("asked_for_level", "asked how sure the answer is", told=_ASK_FOR_LEVEL, sends_back=True)
            return
        level, why = assess(self.visit.answer or "", claim or Claim("guess"), self.visit.calls, self._given())
        facts: Json = {"level": level, "turn": self.visit.turns}
        if claim is None:
            facts["why"] = "it did not say how sure it is"
        elif why:
            facts |= {"claimed": claim.level, "why": f"it claims to be {claim.level}, but {why}"}
        if claim and claim.cited:
            facts["cites"] = [shorten(in_words(name), 60) for name in claim.cited[:20]]
        self.note(ASSESSED, f"the answer is {_WORDS[level]}{', which is less than it claimed' if why else ''}", facts)

    def check_answer(self, answer: str) -> None:
        facts, least = self._assessment(), self.settings.minimum_level
        if LEVELS.index(facts["level"]) > LEVELS.index(least) and not stops_short(self.visit, answer):
            needed = f"An answer must be {_MINIMUMS[least].lower()} to go out without a person."
            self.note(HELD, "the answer is not sure enough to go out by itself", {"level": facts["level"]})
            why = facts.get("why", "the agent says so itself")
            hold_answer(self.active, "unsupported_claim", f"It is {_WORDS[facts['level']]}: {why}. {needed}")

    def outputs(self) -> Json:
        is_a_persons = self.visit.decision and self.visit.decision.action == "finish"
        return {"level": "person" if is_a_persons else self._assessment()["level"]}

    def _assessment(self) -> Json:
        """Of the answer that stands. A question or a refusal that a skill put in its place has none."""
        if stops_short(self.visit, self.visit.answer or ""):
            return {"level": "guess"}
        facts = next((act.facts for act in reversed(self.acts) if act.act == ASSESSED), None)
        return facts if facts and facts["turn"] == self.visit.turns else {"level": "guess"}

    def _given(self) -> list[Any]:
        state, visit = self.active.state, self.visit
        briefing = [one.text for one in visit.conversation.messages[:1] if one.role == "system"]
        history = [one.get("content") for one in state.started.history or ()]
        loaded = [act.told for act in visit.acts.get("preloading", ())]
        return [briefing, history, loaded, visit.task, visit.guidance, [said.text for said in state.said]]
