"""An answer carries a level that its steps must bear out. Below the builder's minimum it goes to a person."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from workflows.agent.ask_person import hold_answer
from workflows.agent.skills.base import Skill
from workflows.engine.call import Call
from workflows.graph.settings import Settings, setting
from workflows.lib.grounding.figures import FIGURE, KnownNumbers, figures_in, possible_values
from workflows.lib.grounding.leaves import nodes
from workflows.lib.grounding.names import EMAIL, identifiers_in, normalize_unicode, tokens_in
from workflows.lib.terms import search_terms_in
from workflows.lib.values import Json, in_words, key_of, shorten

ASSESSED, HELD = "assessed", "held"
_WORDS = {"verified": "verified", "likely": "only likely", "guess": "a guess"}
_MINIMUMS = {"verified": "Verified", "likely": "Verified or likely", "guess": "Anything, even a guess"}
_ASK_FOR_LEVEL = (
    "Your answer was not sent, because it has no level. Give it again, and end it with one of: [verified: the names "
    "of the tools whose results show it], [likely] if it follows from what you were told, or [guess]."
)
Level = Literal["verified", "likely", "guess"]
LEVELS: tuple[Level, ...] = ("verified", "likely", "guess")
MAX_EVIDENCE_VALUES, MAX_EVIDENCE_LENGTH, MAX_ANSWER_LENGTH = 100_000, 1_000_000, 50_000
_MARKER = re.compile(
    r"[ \t]?[*`_]{0,2}\[ ?(?:(?:level|confidence): ?)?(verified|likely|guess)"
    r" ?(?:[:,;–—-]([^\]\n]{0,400}))?\](?!\()[*`_]{0,2}",
    re.IGNORECASE | re.ASCII,
)
_NUMBERED_LINE = re.compile(r"^[ \t]{0,8}\d{1,2}[.)] ", re.MULTILINE)
_WITH_UNIT = re.compile(FIGURE.pattern + r"[^\W\d]*")


class CalibrationSettings(Settings):
    calibration: bool = setting(
        False,
        "Calibration",
        "Each answer is rated verified, likely or a guess, and the steps that it cites must bear that out.",
        cost="About 25 tokens a turn, and one more request if it leaves the level out.",
    )
    minimum_level: Level = setting(
        "likely", "Send an answer without a person when it is", labels=_MINIMUMS, when={"calibration": [True]}
    )


class Calibration(Skill[CalibrationSettings]):
    name = "calibration"
    icon = "gauge"
    section = "Judgement"
    system_prompt = "End each answer with [verified: names of tools whose results show it], [likely] or [guess]."
    output_labels = {"level": "How sure it is"}

    def strip_markers(self, text: str) -> str:
        """The reply without its confidence markers. If it was only the marker asked for, the answer that lacked it."""
        if (answer := without_markers(text)) or not text.strip():
            return answer
        # Asked for the level, a model may give nothing else.
        last = self.visit.rejections[-1] if self.visit.rejections and self.acts else None
        return last.what if last and last.by is self.acts[-1] and isinstance(last.what, str) else ""

    def rate_answer(self, as_written: str) -> None:
        """Journal the level that the answer's claim and steps bear out, or send it back once if it claims none."""
        # It must not wait, so that the rating is committed with the answer.
        claim = claim_in(as_written)
        if claim is None and not any(act.sends_back for act in self.acts):
            self.send_back("asked_for_level", "asked how sure the answer is", _ASK_FOR_LEVEL)
            return
        level, why = assess(self.visit.answer or "", claim or Claim("guess"), self.visit.calls, self._told_to_agent())
        facts: Json = {"level": level, "turn": self.visit.turns}
        if claim is None:
            facts["why"] = "it did not say how sure it is"
        elif why:
            facts |= {"claimed": claim.level, "why": f"it claims to be {claim.level}, but {why}"}
        if claim and claim.cited:
            facts["cites"] = [shorten(in_words(name), 60) for name in claim.cited[:20]]
        self.record(ASSESSED, f"the answer is {_WORDS[level]}{', which is less than it claimed' if why else ''}", facts)

    def hold_if_unsure(self, answer: str) -> None:
        """Hand the answer to a person if its level is below the minimum, unless it is a skill's refusal or question."""
        facts, least = self._assessment(), self.settings.minimum_level
        if LEVELS.index(facts["level"]) > LEVELS.index(least) and not self.is_refusal_or_question(answer):
            needed = f"An answer must be {_MINIMUMS[least].lower()} to go out without a person."
            self.record(HELD, "the answer is not sure enough to go out by itself", {"level": facts["level"]})
            why = facts.get("why", "the agent says so itself")
            hold_answer(self.active, "unsupported_claim", f"It is {_WORDS[facts['level']]}: {why}. {needed}")

    def outputs(self) -> Json:
        """The answer's rated `level`, or "person" if a person wrote the answer."""
        is_a_persons = self.visit.decision and self.visit.decision.action == "finish"
        return {"level": "person" if is_a_persons else self._assessment()["level"]}

    def _assessment(self) -> Json:
        """The facts of this turn's rating. No rating, or a skill's own question or refusal, counts as a guess."""
        if self.is_refusal_or_question(self.visit.answer or ""):
            return {"level": "guess"}
        facts = self.last_facts(ASSESSED)
        return facts if facts and facts["turn"] == self.visit.turns else {"level": "guess"}

    def _told_to_agent(self) -> list[Any]:
        """All that the agent was told other than by its tools."""
        state, visit = self.active.state, self.visit
        briefing = [message.text for message in visit.conversation.messages[:1] if message.role == "system"]
        history = [
            message.text for message in visit.conversation.messages[visit.context.history_at : visit.context.task_at]
        ]
        loaded = [act.told for act in visit.acts.get("preloading", ())]
        return [briefing, history, loaded, visit.task, visit.guidance, [said.text for said in state.said]]


@dataclass(frozen=True)
class Claim:
    """How sure a model says that it is, and the tools that it cites for that."""

    level: Level
    cited: tuple[str, ...] = ()


def without_markers(text: str) -> str:
    """The text without its confidence markers, such as "[likely]"."""
    while (shorter := _MARKER.sub("", text)) != text:
        text = shorter.strip()
    return text


def claim_in(text: str) -> Claim | None:
    """The claim that the text's confidence markers make, if it has any. Of several, the least sure counts."""
    if not (found := _MARKER.findall(text)):
        return None
    said = {level.lower() for level, _ in found}
    cited = (name.strip(" `\"'") for _, names in found for name in re.split(r"[,;]| and ", names))
    return Claim(next(level for level in reversed(LEVELS) if level in said), tuple(dict.fromkeys(filter(None, cited))))


def assess(answer: str, claim: Claim, calls: Sequence[Call], given: Sequence[Any]) -> tuple[Level, str]:
    """The level that the run bears out, and why if it is lower than claimed. `given` is all that the agent was told."""
    if claim.level == "guess":
        return "guess", ""
    cited: list[Call] = []
    for name in claim.cited if claim.level == "verified" else ():
        meant = [call for call in calls if _is_cited_as(call, name)]
        if not (worked := [call for call in meant if _counts_as_evidence(call)]):
            fault = "did not succeed" if meant else "was never used"
            return "guess", f"it cites “{shorten(in_words(name), 60)}”, which {fault}"
        cited += worked
    everything = _Evidence([given, [_shown_by(call) for call in calls if _counts_as_evidence(call)]])
    if missing := everything.unsupported_in(answer, may_follow=True):
        return "guess", f"nothing in the run shows {_quote_first_few(missing)}"
    if claim.level == "likely":
        return "likely", ""
    if not cited:
        return "likely", "it cites no step"
    shown = _Evidence([_shown_by(call) for call in cited])
    # What was looked up is seldom repeated in the result. It cannot be made up, since `everything` has it.
    if missing := _Evidence([shown.text, [call.plan.arguments for call in cited]], shown.counts).unsupported_in(answer):
        return "likely", f"the steps that it cites do not show {_quote_first_few(missing)}"
    if all(call.plan.effect == "read" for call in cited) and not shown.is_echoed_in(answer):
        return "likely", "it repeats nothing from the steps that it cites"
    return "verified", ""


class _Evidence:
    """The text of some JSON data and the lengths of its lists, against which an answer is checked."""

    def __init__(self, value: Any, counts: Sequence[int] = ()) -> None:
        """Keep the data's distinct values as capped text, and add its inner lists' lengths, times 100, to `counts`."""
        parts = [node for _, node in islice(nodes(value), MAX_EVIDENCE_VALUES)]
        values = (str(node) for node in parts if node is not None and not isinstance(node, dict | list))
        self.text = normalize_unicode("\n".join(dict.fromkeys(values))[:MAX_EVIDENCE_LENGTH])
        self.counts = [*counts, *(len(node) * 100 for path, node in nodes(value) if path and isinstance(node, list))]

    def unsupported_in(self, answer: str, *, may_follow: bool = False) -> list[str]:
        """The answer's figures, IDs and addresses that are not here. `may_follow` allows simple sums and products."""
        answer, numbers = _NUMBERED_LINE.sub("", normalize_unicode(answer[:MAX_ANSWER_LENGTH])), KnownNumbers()
        # A date is often written out, so the parts of one count by themselves.
        stamps = re.findall(r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d))?", self.text)
        parts = [int(part) for stamp in stamps for part in stamp if part]
        names = identifiers_in(self.text) | {*map(str, parts)} | {"".join(stamp[:3]) for stamp in stamps}
        numbers.add([*self.counts, *(part * 100 for part in parts), *figures_in(self.text)])
        missing = [address for address in EMAIL.findall(answer) if address.casefold() not in names]
        answer = EMAIL.sub(" ", answer)
        backed: list[int] = []
        for found in FIGURE.finditer(answer):
            ways = [
                n for n in possible_values(found) if n in numbers.given or (may_follow and numbers.backs(n, backed))
            ]
            backed += ways[:1]
            if not ways and not names.issuperset(tokens_in(found[0])):
                missing.append(found[0])
        for word in _WITH_UNIT.sub(" ", answer).split():
            if any(re.search(r"\d", token) and token not in names for token in tokens_in(word)):
                missing.append(word.strip(".,;:!?()*\"'"))
        return list(dict.fromkeys(missing))

    def is_echoed_in(self, answer: str) -> bool:
        """Whether the answer shares any term with this evidence."""
        return not set(search_terms_in(answer[:MAX_ANSWER_LENGTH])).isdisjoint(search_terms_in(self.text))


def _is_cited_as(call: Call, name: str) -> bool:
    """Whether a name that the model cited is this call's id or its tool."""
    return name == call.plan.call or key_of(name.removeprefix("functions.")) == key_of(call.plan.tool)


def _counts_as_evidence(call: Call) -> bool:
    """Whether the call succeeded. A skill's own tool only echoes the agent, unless a person or inner calls answered."""
    outcome = call.end and call.end.outcome
    return outcome == "supplied" or (outcome == "ok" and (not call.plan.skill or bool(call.inner)))


def _shown_by(call: Call) -> Any:
    """What a finished call is evidence of: its result and, for a write, its arguments."""
    assert call.end
    return {"result": call.end.result, "done": call.plan.arguments if call.plan.effect != "read" else None}


def _quote_first_few(missing: list[str]) -> str:
    return ", ".join(f"“{shorten(text, 40)}”" for text in missing[:3]) + (" and more" if missing[3:] else "")
