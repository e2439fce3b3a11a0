"""The agent proposes, and the engine holds each proposal against the builder's constraints."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import takewhile
from typing import Any, Literal, NoReturn

from workflows.agent.ask_person import ANSWER_CHOICES
from workflows.agent.skills.base import AgentDraft, Skill, results_of, skill_tool
from workflows.agent.skills.shared.offers import ExcludingSkill, json_list, named_among
from workflows.engine.call import Call
from workflows.engine.events import Choice
from workflows.engine.tool import Tool
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.formulas.coercion import BadValue, describe_value, parse_date, parse_number
from workflows.lib.formulas.comparing import DATE_TESTS, NUMBER_TESTS, TESTS, UNARY_TESTS, Undecidable, compare
from workflows.lib.references import references_in
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, key_of, shorten
from workflows.lib.writing import exact_text

MAX_QUESTION_LENGTH = 400
MAX_REMINDERS = 2
_ON: Json = {"refinement": [True]}
CANNOT_MEET = skill_tool(
    "cannot_meet",
    "Tell a person that no proposal can meet the constraints.",
    {"properties": {"reason": {"type": "string"}}, "required": ["reason"]},
)
MAX_PROPOSAL_ITEMS = 50
_MEASURES = {"total": "The total of all items", "each": "Every item", "count": "The number of items"}
_TESTS = {test: words for test, words in TESTS.items() if test not in UNARY_TESTS}
_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)*")
Test = Literal[
    "at_most", "under", "at_least", "over", "is", "is_not", "one_of", "none_of",
    "contains", "lacks", "starts", "ends", "before", "after",
]  # fmt: skip


class Constraint(Settings):
    measure: Literal["total", "each", "count"] = setting("total", "Applies to", labels=_MEASURES)
    figure: str = setting("", "What is checked", placeholder="cost", when={"measure": ["total", "each"]}, max_length=60)
    test: Test = setting("at_most", "Test", labels=_TESTS)
    against: str = setting("", "Value", widget="template-line", max_length=2000)
    looked_up: bool = setting(
        False, "No made-up figures", "Each must come from a tool or from the request.", when={"measure": ["total"]}
    )

    @property
    def key(self) -> str:
        """The field of each item that is checked. Empty if the items are only counted."""
        return "" if self.measure == "count" else key_of(self.figure)

    @property
    def is_numeric(self) -> bool:
        return self.measure != "each" or self.test in NUMBER_TESTS

    def in_words(self, limit: Any) -> str:
        """The constraint as a phrase, such as "the total cost is at most 600"."""
        subjects = {"total": f"the total {self.figure}", "each": f"each item’s {self.figure}"}
        return (
            f"{subjects.get(self.measure, 'the number of items')} {TESTS[self.test]} {shorten(exact_text(limit), 200)}"
        )

    def fault_in(self, value: Any) -> str:
        """Why the value cannot stand on either side of this comparison. Empty if it can."""
        try:
            if self.test in DATE_TESTS:
                parse_date(value)
            elif self.test in NUMBER_TESTS:
                parse_number(value)
        except BadValue as error:
            return str(error)
        return ""

    def _is_met(self, value: Any, limit: Any) -> bool:
        try:
            return compare(value, self.test, limit)
        except Undecidable:
            return False

    def breaches(self, items: Sequence[Json], limit: Any) -> Iterator[str]:
        """A sentence for each way in which the items break it. The items must fit `items_schema`."""
        rule = f"Required: {self.in_words(limit)}."
        if self.measure != "each":
            found = total_of(items, self.key) if self.key else Decimal(len(items))
            if not self._is_met(f"{found:f}", limit):
                yield f"{rule} It comes to {found:f}."
            return
        for item in items:
            value = item[self.key]
            if self.fault_in(value) or not self._is_met(value, limit):
                yield f"{rule} For {describe_value(item['name'])} it is {describe_value(value)}."


class RefinementSettings(Settings):
    refinement: bool = setting(
        False,
        "Refine against constraints",
        "Handrail checks what it proposes against your constraints, and sends it back until they are met.",
        cost="One more request for each proposal.",
    )
    goal: str = setting(
        "", "Goal", widget="template-line", placeholder="A gift set that suits their taste", when=_ON, max_length=500
    )
    constraints: list[Constraint] = setting(
        [], "Constraints", "A proposal is a list of items, such as a teapot and two cups.", when=_ON, max_length=20
    )
    proposals: int = setting(3, "Failed proposals before a person is asked", when=_ON, between=(1, 10))


class Refinement(Skill[RefinementSettings]):
    name = "refinement"
    icon = "ruler"
    section = "Planning"
    output_labels = {"proposal": "Accepted proposal"}

    @classmethod
    def tools_for(cls, settings: RefinementSettings) -> tuple[Tool, ...]:
        """The tool propose, whose items have the fields that the constraints check, and cannot_meet."""
        parameters = {"properties": {"items": items_schema(settings.constraints)}, "required": ["items"]}
        about = "Have your whole proposal checked against the constraints."
        return skill_tool("propose", about, parameters), CANNOT_MEET

    @classmethod
    def problems(cls, settings: RefinementSettings, draft: AgentDraft) -> Iterator[Problem]:
        if not settings.constraints:
            yield Problem("Add a constraint, or switch off “Refine against constraints”.", setting="constraints")
        for number, constraint in enumerate(settings.constraints, 1):
            if fault := _constraint_fault(constraint):
                yield Problem(f"Constraint {number} {fault}.", setting="constraints")

    def before_turn(self) -> None:
        """Before the first turn, tell the agent the goal and the constraints."""
        if not self.acts:
            aims = {label.lower(): words for label, words in self.status().items()}
            told = f"Before you answer, a proposal must pass `propose`: {json.dumps(aims, ensure_ascii=False)}"
            self.record("briefed", "the goal and constraints were set", aims, told=told)

    def status(self) -> dict[str, str]:
        """The builder's goal, as "Aim", and the constraints in words, with this run's values filled in."""
        rules = "; ".join(constraint.in_words(limit) for constraint, limit in self._limits())
        lines = {"Aim": shorten(self.active.values.write_for_model(self.settings.goal).text, 500), "Constraints": rules}
        return {label: line for label, line in lines.items() if line}

    def run_own_tool(self, call: Call) -> Result:
        """Serve propose and cannot_meet. The run is handed off if the agent gives up or fails too often."""
        if call.plan.tool == CANNOT_MEET.name:
            why = shorten(call.plan.arguments["reason"], 500)
            reason = f"The agent says that the constraints cannot be met ({self.status()['Constraints']}): “{why}”"
            self._hand_off("gave_up", "errors", reason, ("resume", "finish"))
        items = call.plan.arguments["items"]
        totals = {rule.key: f"{total_of(items, rule.key):f}" for rule, _ in self._limits() if rule.measure == "total"}
        # An approval given for another cause, such as repetition, waives no constraint.
        if call.approved and self._was_put_to_a_person(call):
            self.record("accepted", "a person accepted the proposal", {"items": items, "totals": totals})
        elif broken := self._breaches(call):
            self.record("broken", "the proposal did not pass", {"broken": broken, "items": items})
            if (tries := self._count_this_round("broken")) >= self.settings.proposals:
                reason = f"No proposal met the constraints in {tries} {'tries' if tries > 1 else 'try'}. {broken[0]}"
                reason += " To approve is to accept this proposal anyway."
                self._hand_off("handed_off", "errors", reason, ("resume", "approve", "finish"), call)
            return Result("ok", {"accepted": False, "broken": broken, "next": "Propose again, or call cannot_meet."})
        else:
            self.record("accepted", "the proposal meets every constraint", {"items": items, "totals": totals})
        return Result("ok", {"accepted": True, "totals": totals})

    def check_answer(self, answer: str) -> None:
        """Send back, and at last hand off, an answer with no accepted proposal. Questions and refusals pass."""
        in_chat = self.active.run.turn and not self.active.run.parent_id
        if self._latest_verdict().get("act") in ("accepted", "gave_up") or (in_chat and self._is_question(answer)):
            return
        if self.is_refusal_or_question(answer):
            return
        if self._count_this_round("sent_back") >= MAX_REMINDERS:
            reason = f"The agent keeps answering with no proposal that passes ({self.status()['Constraints']})."
            self._hand_off("handed_off", "errors", reason, ANSWER_CHOICES)
        told = "That answer was not sent. First get a proposal accepted by `propose`, or call `cannot_meet`."
        told += " You may also reply with just a short question." * in_chat
        self.send_back("sent_back", "an answer with no accepted proposal was sent back", told)

    def outputs(self) -> Json:
        """The accepted proposal's items. Empty if the latest did not pass, or a person wrote the answer."""
        latest, decision = self._latest_verdict(), self.visit.decision
        stands = latest.get("act") == "accepted" and not (decision and decision.action == "finish")
        return {"proposal": latest["items"] if stands else []}

    def _limits(self) -> list[tuple[Constraint, Any]]:
        """Each constraint with the value that it compares against in this run."""
        values = self.active.values
        return [(constraint, values.read(constraint.against).value) for constraint in self.settings.constraints]

    def _breaches(self, call: Call) -> list[str]:
        """Why the proposal in this call does not pass. Hands off if a constraint cannot be checked."""
        items = call.plan.arguments["items"]
        excluding = (skill for skill in self.agent.skills if isinstance(skill, ExcludingSkill))
        ruled_out = [name for skill in excluding for name in skill.ruled_out()]
        unwanted = named_among(self.visit, ruled_out, [item["name"] for item in items])
        broken = [f"The requester has ruled out {json_list(unwanted)}."] if unwanted else []
        for number, (constraint, limit) in enumerate(self._limits(), 1):
            is_missing = self.active.fill(constraint.against).missing
            if fault := "this run has no value to compare with" if is_missing else constraint.fault_in(limit):
                reason = f"The proposal cannot be checked against constraint {number}: {fault}."
                self._hand_off("handed_off", "errors", reason, ("approve", "finish"), call)
            broken += constraint.breaches(items, limit)
            if constraint.looked_up and constraint.measure == "total":
                broken += invented_figures(items, constraint, self._known_text())
        return broken[:20]

    def _known_text(self) -> str:
        """All that the agent was told, except what a skill's own tool said back to it."""
        heard = (message for message in self.visit.conversation.messages if message.role in ("system", "user"))
        found = map(as_text, results_of(call for call in self.visit.calls if not call.plan.skill))
        return " ".join([*(message.text for message in heard), *found])

    def _latest_verdict(self) -> Json:
        """The act and facts of the latest proposal's verdict, or of giving up. Empty if there is none."""
        verdicts = (act for act in reversed(self.acts) if act.act in ("accepted", "broken", "gave_up"))
        return next(({"act": act.act, **(act.facts or {})} for act in verdicts), {})

    def _count_this_round(self, act: str) -> int:
        """How often the act was recorded since the last accepted proposal or handoff."""
        recent = takewhile(lambda past: past.act not in ("handed_off", "gave_up", "accepted"), reversed(self.acts))
        return sum(earlier.act == act for earlier in recent)

    def _is_question(self, answer: str) -> bool:
        """Whether the answer is only a short question. A refused proposal does not become one by ending in one."""
        refused = {item["name"].strip().casefold() for item in self._latest_verdict().get("items", ())} - {""}
        is_short_question = len(answer) <= MAX_QUESTION_LENGTH and any(mark in answer for mark in "?？؟")
        return is_short_question and not any(name in answer.casefold() for name in refused)

    def _was_put_to_a_person(self, call: Call) -> bool:
        """Whether this skill's last act was to hand off this very proposal."""
        return any(act.act == "handed_off" and act.facts == {"call": call.plan.call} for act in self.acts[-1:])

    def _hand_off(
        self, act: str, kind: str, why: str, choices: tuple[Choice, ...], call: Call | None = None
    ) -> NoReturn:
        """Record `act`, and hand the run off with the call held, if there is one."""
        held = call.plan.call if call else ""
        self.record(act, "a person must decide", {"call": held} if held else None)
        self.active.hand_off(kind, why, choices, held)


def _constraint_fault(constraint: Constraint) -> str:
    """What is wrong with a constraint's settings, to follow "Constraint 1". Empty if nothing is."""
    if constraint.measure != "count" and not constraint.key:
        return "must say what is checked, such as “cost”"
    if constraint.key == "name" and constraint.is_numeric:
        return "needs a number, and an item’s name is not one"
    if constraint.key == "quantity":
        return "cannot be about “quantity”, which multiplies an item’s figures. Use another word, such as “weight”"
    if constraint.measure != "each" and constraint.test in DATE_TESTS:
        return "compares a number with a date. Choose another test"
    if not constraint.against.strip():
        return "must say what it is compared with"
    fault = "" if references_in(constraint.against) else constraint.fault_in(constraint.against)
    return fault and f"cannot be checked: {fault}"


def items_schema(constraints: Sequence[Constraint]) -> Json:
    """The JSON schema of a proposal's items: a name, and each figure that a constraint checks."""
    numeric = {constraint.key for constraint in constraints if constraint.is_numeric}
    figures = {rule.key: {"type": "number" if rule.key in numeric else "string"} for rule in constraints if rule.key}
    properties: Json = {"name": {"type": "string"}, **figures}
    required = list(properties)
    if any(constraint.measure == "total" for constraint in constraints):
        properties["quantity"] = {"type": "number", "exclusiveMinimum": 0, "description": "Multiplies its figures"}
    item = {"type": "object", "properties": properties, "required": required}
    return {"type": "array", "items": item, "minItems": 1, "maxItems": MAX_PROPOSAL_ITEMS}


def total_of(items: Sequence[Json], key: str) -> Decimal:
    """The exact sum of a figure over the items, each times its quantity."""
    figures = (Decimal(str(item[key])) * Decimal(str(item.get("quantity", 1))) for item in items)
    return sum(figures, Decimal()).normalize()


def invented_figures(items: Sequence[Json], constraint: Constraint, sources: str) -> Iterator[str]:
    """A sentence for each item whose figure stands nowhere in the `sources`. Zero needs no source."""
    known = {Decimal()}
    for text in set(_NUMBER.findall(sources)):
        for reading in (text, text.replace(",", ""), *text.split(",")):
            with suppress(BadValue):
                known.add(parse_number(reading))
    for item in items:
        if abs(Decimal(str(value := item[constraint.key]))) not in known:
            name = describe_value(item["name"])
            yield f"The {constraint.figure} of {name}, {value}, is in no result and not in the request."
