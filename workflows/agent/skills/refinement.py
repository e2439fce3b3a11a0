"""The agent proposes, and the engine holds each proposal against the builder's constraints."""

import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NoReturn

from workflows.agent.skills.constraints import Constraint, items_schema, made_up, total_of
from workflows.agent.skills.ruled_out import named_among, quoted
from workflows.agent.skills.skill import Skill
from workflows.agent.skills.stopping import stops_short
from workflows.engine.events import Choice
from workflows.engine.state import Call
from workflows.engine.tool import Tool, never_sent
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.formulas.comparing import DATED
from workflows.lib.references import references_in
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, shorten
from workflows.models import Via

LONGEST_QUESTION = 400
REMINDERS = 2
_ON: Json = {"refinement": [True]}
CANNOT_MEET = Tool(
    "cannot_meet",
    "Tell a person that no proposal can meet the constraints.",
    "read",
    {"properties": {"reason": {"type": "string"}}, "required": ["reason"]},
    never_sent,
)


class RefinementSettings(Settings):
    refinement: bool = setting(
        False,
        "Refine against constraints",
        "Handrail checks what it proposes against your constraints, and sends it back until they are met.",
        cost="One more request for each proposal.",
    )
    goal: str = setting(
        "", "Goal", widget="template-line", placeholder="A trip that suits their interests", when=_ON, most=500
    )
    constraints: list[Constraint] = setting(
        [], "Constraints", "A proposal is a list of items, such as a flight and a hotel.", when=_ON, most=20
    )
    proposals: int = setting(3, "Failed proposals before a person is asked", when=_ON, between=(1, 10))


class Refinement(Skill[RefinementSettings]):
    name = "refinement"
    label = "Refine against constraints"
    icon = "ruler"
    section = "Planning"
    declares = RefinementSettings
    gives = {"proposal": "Accepted proposal"}

    @classmethod
    def own_tools(cls, settings: RefinementSettings) -> tuple[Tool, ...]:
        parameters = {"properties": {"items": items_schema(settings.constraints)}, "required": ["items"]}
        about = "Have your whole proposal checked against the constraints."
        return Tool("propose", about, "read", parameters, never_sent), CANNOT_MEET

    @classmethod
    def problems(
        cls, settings: RefinementSettings, file: WorkflowFile, tools: list[str], instructions: str
    ) -> Iterator[Problem]:
        if not settings.constraints:
            yield Problem("Add a constraint, or switch off “Refine against constraints”.", setting="constraints")
        for number, one in enumerate(settings.constraints, 1):
            if fault := _fault_of(one):
                yield Problem(f"Constraint {number} {fault}.", setting="constraints")

    def before_turn(self) -> None:
        if not self.acts:
            aims = {label.lower(): words for label, words in self.status().items()}
            told = f"Before you answer, a proposal must pass `propose`: {json.dumps(aims, ensure_ascii=False)}"
            self.note("briefed", "the goal and constraints were set", aims, told=told)

    def status(self) -> dict[str, str]:
        rules = "; ".join(one.in_words(limit) for one, limit in self._limits())
        lines = {"Aim": shorten(self.active.fill(self.settings.goal).text, 500), "Constraints": rules}
        return {label: line for label, line in lines.items() if line}

    def carry_out(self, call: Call) -> Result:
        if call.plan.tool == CANNOT_MEET.name:
            why = shorten(call.plan.arguments["reason"], 500)
            reason = f"The agent says that the constraints cannot be met ({self.status()['Constraints']}): “{why}”"
            self._hand_off("gave_up", "errors", reason, ("resume", "finish"))
        items = call.plan.arguments["items"]
        totals = {one.key: f"{total_of(items, one.key):f}" for one, _ in self._limits() if one.measure == "total"}
        # An approval given for another cause, such as repetition, waives no constraint.
        if call.approved and self._was_put_to_a_person(call):
            self.note("accepted", "a person accepted the proposal", {"items": items, "totals": totals})
        elif broken := self._breaches(call):
            self.note("broken", "the proposal did not pass", {"broken": broken, "items": items})
            if (tries := self._count("broken")) >= self.settings.proposals:
                reason = f"No proposal met the constraints in {tries} {'tries' if tries > 1 else 'try'}. {broken[0]}"
                reason += " To approve is to accept this proposal anyway."
                self._hand_off("handed_off", "errors", reason, ("resume", "approve", "finish"), call)
            return Result("ok", {"accepted": False, "broken": broken, "next": "Propose again, or call cannot_meet."})
        else:
            self.note("accepted", "the proposal meets every constraint", {"items": items, "totals": totals})
        return Result("ok", {"accepted": True, "totals": totals})

    def check_answer(self, answer: str) -> None:
        in_chat = self.active.run.via == Via.CHAT
        if self._latest().get("act") in ("accepted", "gave_up") or (in_chat and self._is_question(answer)):
            return
        if stops_short(self.visit, answer):
            return
        if self._count("sent_back") >= REMINDERS:
            reason = f"The agent keeps answering with no proposal that passes ({self.status()['Constraints']})."
            self._hand_off("handed_off", "errors", reason, ("approve", "resume", "finish"))
        told = "That answer was not sent. First get a proposal accepted by `propose`, or call `cannot_meet`."
        told += " You may also reply with just a short question." * in_chat
        self.note("sent_back", "an answer with no accepted proposal was sent back", told=told, sends_back=True)

    def outputs(self) -> Json:
        latest, decision = self._latest(), self.visit.decision
        stands = latest.get("act") == "accepted" and not (decision and decision.action == "finish")
        return {"proposal": latest["items"] if stands else []}

    def _limits(self) -> list[tuple[Constraint, Any]]:
        return [(one, self.active.fill(one.against).value) for one in self.settings.constraints]

    def _breaches(self, call: Call) -> list[str]:
        items = call.plan.arguments["items"]
        unwanted = named_among(self.visit, self.agent.ruled_out(), [item["name"] for item in items])
        broken = [f"The requester has ruled out {quoted(unwanted)}."] if unwanted else []
        for number, (one, limit) in enumerate(self._limits(), 1):
            is_missing = self.active.fill(one.against).missing
            if fault := "this run has no value to compare with" if is_missing else one.fault_in(limit):
                reason = f"The proposal cannot be checked against constraint {number}: {fault}."
                self._hand_off("handed_off", "errors", reason, ("approve", "finish"), call)
            broken += one.breaches(items, limit)
            if one.looked_up and one.measure == "total":
                broken += made_up(items, one, self._sources())
        return broken[:20]

    def _sources(self) -> str:
        """All that the agent was told, except what a skill's own tool said back to it."""
        own = {call.plan.call for call in self.visit.calls if call.plan.skill}
        heard = (one for one in self.visit.conversation.messages if one.role in ("system", "user"))
        results = (call.end for call in self.visit.calls if call.end and call.plan.call not in own)
        found = (as_text(end.result) for end in results if end.outcome in ("ok", "supplied"))
        return " ".join([*(one.text for one in heard), *found])

    def _latest(self) -> Json:
        verdicts = (one for one in reversed(self.acts) if one.act in ("accepted", "broken", "gave_up"))
        return next(({"act": one.act, **(one.facts or {})} for one in verdicts), {})

    def _count(self, act: str) -> int:
        recent = takewhile(lambda one: one.act not in ("handed_off", "gave_up", "accepted"), reversed(self.acts))
        return sum(one.act == act for one in recent)

    def _is_question(self, answer: str) -> bool:
        """A refused proposal does not become a question by ending in one."""
        refused = {item["name"].strip().casefold() for item in self._latest().get("items", ())} - {""}
        is_short_question = len(answer) <= LONGEST_QUESTION and any(mark in answer for mark in "?？؟")
        return is_short_question and not any(name in answer.casefold() for name in refused)

    def _was_put_to_a_person(self, call: Call) -> bool:
        return any(one.act == "handed_off" and one.facts == {"call": call.plan.call} for one in self.acts[-1:])

    def _hand_off(
        self, act: str, kind: str, why: str, choices: tuple[Choice, ...], call: Call | None = None
    ) -> NoReturn:
        held = call.plan.call if call else ""
        self.note(act, "a person must decide", {"call": held} if held else None)
        self.active.hand_off(kind, why, choices, held)


def _fault_of(one: Constraint) -> str:
    if one.measure != "count" and not one.key:
        return "must say what is checked, such as “cost”"
    if one.key == "name" and one.is_numeric:
        return "needs a number, and an item’s name is not one"
    if one.key == "quantity":
        return "cannot be about “quantity”, which multiplies an item’s figures. Use another word, such as “nights”"
    if one.measure != "each" and one.test in DATED:
        return "compares a number with a date. Choose another test"
    if not one.against.strip():
        return "must say what it is compared with"
    fault = "" if references_in(one.against) else one.fault_in(one.against)
    return fault and f"cannot be checked: {fault}"
