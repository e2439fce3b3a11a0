"""No tool before a plan, and no answer while a step of it is open."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, takewhile
from typing import Literal

from workflows.agent.ask_person import ANSWER_CHOICES, ASK_PERSON, decision_choices
from workflows.agent.skills.base import Skill, skill_tool
from workflows.engine.call import Call
from workflows.engine.events import Choice, SkillUsed
from workflows.engine.state import RunState, Visit
from workflows.engine.tool import Tool
from workflows.graph.settings import Settings, setting
from workflows.lib.result import Result
from workflows.lib.values import Json, in_words, shorten
from workflows.llm.reply import MAX_CALLS

MAX_CORRECTED_TURNS = 3
_PLAN_FIRST = "Make a plan with set_plan first."
_NAME = "decomposition"
MAX_STEPS, MAX_STEPS_IN_ALL, MAX_STEP_LENGTH = 20, 60, 200
_WORDS = {"type": "string", "pattern": r"\S"}
_STEP = {
    "type": "object",
    "properties": {"step": _WORDS, "tool": {"type": ["string", "null"]}, "done_when": _WORDS},
    "required": ["step", "done_when"],
}
SET_PLAN = skill_tool(
    "set_plan",
    "Plan before using any other tool. Leave out the final reply. A step is ticked when its tool succeeds. "
    "To revise, give the remaining steps and a reason.",
    {
        "properties": {
            "steps": {"type": "array", "items": _STEP, "minItems": 1, "maxItems": MAX_STEPS},
            "reason": {"type": "string"},
        },
        "required": ["steps"],
    },
)
CLOSE_STEPS = skill_tool(
    "close_steps",
    "Mark steps that have no tool as done, or drop steps.",
    {
        "properties": {
            "numbers": {"type": "array", "items": {"type": "integer"}, "minItems": 1},
            "status": {"enum": ["done", "dropped"]},
            "reason": _WORDS,
        },
        "required": ["numbers", "status", "reason"],
    },
)


class DecompositionSettings(Settings):
    decomposition: bool = setting(
        False,
        "Decomposition",
        "It must plan before it uses a tool, and cannot finish with a step left open.",
        cost="One more request to plan, and about 250 tokens a turn.",
    )


class Decomposition(Skill[DecompositionSettings]):
    name = _NAME
    icon = "list-checks"
    section = "Planning"
    own_tools = (SET_PLAN, CLOSE_STEPS)

    @cached_property
    def plan(self) -> "Checklist":
        return Checklist(self.visit)

    def offer_tools(self, tools: list[Tool]) -> list[Tool]:
        """Hide close_steps until there is a plan."""
        return tools if self.plan.steps else [tool for tool in tools if tool.name != CLOSE_STEPS.name]

    def check_call(self, call: Call) -> str:
        """Refuse a call of a builder's tool while there is no plan, and hand off if that keeps happening."""
        if call.plan.skill or call.plan.tool == ASK_PERSON.name or self.plan.steps:
            return ""
        reason = "The agent keeps using tools without making a plan."
        self._hand_off_if_stuck(reason, decision_choices(call), call.plan.call)
        self._record_correction("unplanned", "a call was refused, because there is no plan yet")
        return f"This call was not made. {_PLAN_FIRST}"

    def run_own_tool(self, call: Call) -> Result:
        """Serve set_plan and close_steps: journal the new plan, or refuse a bad one and at last hand off."""
        old, given, is_plan = self.plan.steps, call.plan.arguments, call.plan.tool == SET_PLAN.name
        tools = [name for name, tool in self.agent.tools.items() if tool.skill != self.name]
        try:
            steps = revise_plan(old, given, tools) if is_plan else close_steps(old, given)
        except BadPlan as fault:
            reason = f"The agent cannot make a plan that holds. It was last told: “{shorten(str(fault), 300)}”"
            self._hand_off_if_stuck(reason, decision_choices(None), call.plan.call)
            self._record_correction("refused", "a change to the plan was refused", str(fault))
            return Result("error", str(fault))
        if is_plan:
            self.record("planned", "the plan was revised" if old else "a plan was made", plan_facts(steps, call))
        elif steps != old:
            title = f"{_steps_were(given['numbers'])} marked as {given['status']}"
            self.record("closed", title, plan_facts(steps, call))
        return Result("ok", {"open_steps": self._open_step_lines()})

    def check_answer(self, answer: str) -> None:
        """Send back, and at last hand off, an answer with steps open, or with calls refused and no plan since."""
        if self.is_refusal_or_question(answer):
            return
        if left := self.plan.open_steps:
            names = "; ".join(step.step for step in islice(left.values(), 3)) + "; …" * (len(left) > 3)
            reason, title = f"The agent keeps answering with its plan unfinished. Still open: {names}.", "open steps"
            advice = f"Do these steps, or use close_steps: {json.dumps(self._open_step_lines(), ensure_ascii=False)}"
        elif not self.plan.steps and self.acts and self.acts[-1].act in ("unplanned", "sent_back"):
            reason, title = "The agent wanted to use a tool, made no plan, and answered without it.", "no plan"
            advice = f"Your calls were not made. {_PLAN_FIRST}"
        else:
            return
        self._hand_off_if_stuck(reason, ANSWER_CHOICES)
        told, facts = f"That answer was not sent. {advice}", {"turn": self.visit.turns}
        self.send_back("sent_back", f"an answer with {title} was sent back", told, facts)

    def status(self) -> dict[str, str]:
        """The first open step with when it is done, and the next three. Empty if no step is open."""
        if not (left := list(self.plan.open_steps.items())):
            return {}
        (number, now), later = left[0], "; ".join(f"{n}. {shorten(step.step, 60)}" for n, step in left[1:4])
        current = f"{number} of {len(self.plan.steps)}: {_describe_step(now)}, done when {shorten(now.done_when, 80)}"
        return {"Current step": current} | ({"Next steps": later + "; …" * (len(left) > 4)} if later else {})

    def _open_step_lines(self) -> list[str]:
        return [f"{number}. {_describe_step(step)}" for number, step in self.plan.open_steps.items()]

    def _record_correction(self, act: str, title: str, why: str = "") -> None:
        self.record(act, title, {"turn": self.visit.turns} | ({"why": why} if why else {}))

    def _hand_off_if_stuck(self, reason: str, offered: Sequence[Choice], call: str = "") -> None:
        """Hand off after too many corrected turns. Only a person or a closed step resets the count."""
        recent = takewhile(lambda act: act.act not in ("handed_off", "closed"), reversed(self.acts))
        turns = {act.facts["turn"] for act in recent if act.facts and "turn" in act.facts}
        if len(turns - {self.visit.turns}) >= MAX_CORRECTED_TURNS:
            self.record("handed_off", "a person must decide")
            self.active.hand_off("errors", reason, offered, call)


@dataclass(frozen=True)
class PlanStep:
    """One step of a plan. `note` is why it was dropped, or what came of a step that has no tool."""

    step: str
    tool: str
    done_when: str
    status: Literal["open", "done", "dropped"] = "open"
    note: str = ""

    @property
    def identity(self) -> tuple[str, str]:
        """What makes a step the same one in a revised plan."""
        return self.step.casefold(), self.tool

    @property
    def tool_in_words(self) -> str:
        return in_words(self.tool)


def _describe_step(step: PlanStep) -> str:
    return shorten(step.step, 80) + (f" ({step.tool})" if step.tool else "")


def _steps_were(numbers: list[int]) -> str:
    """The start of a sentence about these steps: "step 1 was" or "steps 1, 2 were"."""
    each = [str(number) for number in sorted(set(numbers))]
    return f"steps {', '.join(each)} were" if each[1:] else f"step {each[0]} was"


class Checklist:
    """An agent's plan: the steps as last journalled, ticked by the calls that have succeeded since."""

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._acts = self._next = 0
        self._steps: list[PlanStep] = []
        self._counted: set[int] = set()

    @property
    def steps(self) -> list[PlanStep]:
        """The steps as they stand now. Each reading looks only at what is new since the last."""
        acts, calls = self._visit.acts.get(_NAME, []), self._visit.calls
        if noted := [act for act in acts[self._acts :] if act.facts and "steps" in act.facts]:
            self._start_from(noted[-1])
        self._acts = len(acts)
        if self._steps:
            for call in calls[self._next :]:
                self._tick_step(call)
            while self._next < len(calls) and calls[self._next].end:
                self._next += 1
        return self._steps

    @property
    def open_steps(self) -> dict[int, PlanStep]:
        """The steps still to do, by their number."""
        return {number: step for number, step in enumerate(self.steps, 1) if step.status == "open"}

    def _start_from(self, act: SkillUsed) -> None:
        """Take the steps that this act journalled, and count only the calls made after it."""
        assert act.facts
        self._steps = [PlanStep(**step) for step in act.facts["steps"]]
        self._next = act.facts["as_of_call"] - self._visit.calls[0].number + 1
        # A chain earlier in the same turn has its links later in the list, yet they were made before this note.
        earlier = self._visit.calls[max(self._next - MAX_CALLS, 0) : self._next]
        self._counted = {link.number for call in earlier for link in call.inner}

    def _tick_step(self, call: Call) -> None:
        """If the call succeeded, mark the first open step of its tool as done."""
        if call.end and call.end.outcome in ("ok", "supplied") and call.number not in self._counted:
            self._counted.add(call.number)
            for tool in (*self._stood_in_for(call), call.plan.tool):
                for place, step in enumerate(self._steps):
                    if step.status == "open" and step.tool == tool:
                        self._steps[place] = replace(step, status="done")
                        return

    def _stood_in_for(self, call: Call) -> list[str]:
        """The tool for which this call was the fallback, if any: it does that tool's step."""
        calls = self._visit.calls if call.plan.within else ()
        return [failed.plan.tool for failed in calls if failed.plan.call == call.plan.within and not failed.plan.skill]


def plan_facts(steps: list[PlanStep], call: Call) -> Json:
    """The plan as it is journalled, as of the call that changed it."""
    return {"steps": [dict(vars(step)) for step in steps], "as_of_call": call.number}


def plan_of(state: RunState) -> list[PlanStep]:
    """The plan of the run's latest agent that made one."""
    return next((steps for visit in reversed(state.visits) if (steps := Checklist(visit).steps)), [])


class BadPlan(Exception):
    """A change to the plan is refused. The message is for the agent."""


def revise_plan(old: list[PlanStep], given: Json, tools: Collection[str]) -> list[PlanStep]:
    """The plan after set_plan. No step vanishes, and a done one is not reopened, which could repeat a write."""
    new = [
        PlanStep(_cut_to_step_length(entry["step"]), entry.get("tool") or "", _cut_to_step_length(entry["done_when"]))
        for entry in given["steps"]
    ]
    if unknown := [shorten(step.tool, 64) for step in new if step.tool and step.tool not in tools]:
        raise BadPlan(f"You have no tool {', '.join(unknown)}. Plan with these, or with none: {', '.join(tools)}.")
    kept, reason, still_wanted = [], _cut_to_step_length(given.get("reason", "")), {step.identity for step in new}
    for step in old:
        if step.status == "done" and (again := next((other for other in new if other.identity == step.identity), None)):
            new.remove(again)
        if step.status != "open":
            kept.append(step)
        elif step.identity not in still_wanted:
            if not reason:
                raise BadPlan("This plan leaves out open steps. Keep them, or give a reason.")
            kept.append(replace(step, status="dropped", note=reason))
    if len(kept + new) > MAX_STEPS_IN_ALL:
        raise BadPlan(
            f"A plan can have {MAX_STEPS_IN_ALL} steps, closed ones included. Finish or drop those that are open."
        )
    return kept + new


def close_steps(old: list[PlanStep], given: Json) -> list[PlanStep]:
    """The plan after close_steps. Raises BadPlan if a step with a tool is said to be done."""
    steps = list(old)
    for number in map(int, given["numbers"]):
        if not 1 <= number <= len(steps):
            raise BadPlan(f"There is no step {number}. The plan has {len(steps)}.")
        if (step := steps[number - 1]).status != "open":
            continue
        if step.tool and given["status"] == "done":
            raise BadPlan(f"Step {number} is not done: no call of {step.tool} has succeeded for it. Do it, or drop it.")
        steps[number - 1] = replace(step, status=given["status"], note=_cut_to_step_length(given["reason"]))
    return steps


def _cut_to_step_length(text: str) -> str:
    return shorten(text, MAX_STEP_LENGTH)
