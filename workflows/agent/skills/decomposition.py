"""No tool before a plan, and no answer while a step of it is open."""

import json
from collections.abc import Sequence
from itertools import islice, takewhile

from workflows.agent.asking import ASK_PERSON, choices
from workflows.agent.skills.checklist import SKILL, Checklist, PlanStep, as_facts
from workflows.agent.skills.plan_changes import CLOSE_STEPS, SET_PLAN, BadPlan, closed, replanned
from workflows.agent.skills.skill import AgentAtWork, Skill
from workflows.agent.skills.stopping import stops_short
from workflows.engine.events import Choice
from workflows.engine.state import Call
from workflows.engine.tool import Tool
from workflows.graph.settings import Settings, setting
from workflows.lib.result import Result
from workflows.lib.values import shorten

CORRECTIONS = 3
_PLAN_FIRST = "Make a plan with set_plan first."


class DecompositionSettings(Settings):
    decomposition: bool = setting(
        False,
        "Decomposition",
        "It must plan before it uses a tool, and cannot finish with a step left open.",
        cost="One more request to plan, and about 250 tokens a turn.",
    )


class Decomposition(Skill[DecompositionSettings]):
    name = SKILL
    label = "Decomposition"
    icon = "list-checks"
    section = "Planning"
    declares = DecompositionSettings

    def __init__(self, settings: DecompositionSettings, agent: AgentAtWork) -> None:
        super().__init__(settings, agent)
        self.plan = Checklist(self.visit)

    @classmethod
    def own_tools(cls, settings: DecompositionSettings) -> tuple[Tool, ...]:
        return SET_PLAN, CLOSE_STEPS

    def offer(self, tools: list[Tool]) -> list[Tool]:
        return tools if self.plan.steps else [tool for tool in tools if tool.name != CLOSE_STEPS.name]

    def objection(self, call: Call) -> str:
        if call.plan.skill or call.plan.tool == ASK_PERSON.name or self.plan.steps:
            return ""
        self._give_up_if_due("The agent keeps using tools without making a plan.", choices(call), call.plan.call)
        self._correct("unplanned", "a call was refused, because there is no plan yet")
        return f"This call was not made. {_PLAN_FIRST}"

    def carry_out(self, call: Call) -> Result:
        old, given, is_plan = self.plan.steps, call.plan.arguments, call.plan.tool == SET_PLAN.name
        tools = [name for name, tool in self.agent.tools.items() if tool.skill != self.name]
        try:
            steps = replanned(old, given, tools) if is_plan else closed(old, given)
        except BadPlan as fault:
            reason = f"The agent cannot make a plan that holds. It was last told: “{shorten(str(fault), 300)}”"
            self._give_up_if_due(reason, choices(None), call.plan.call)
            self._correct("refused", "a change to the plan was refused", str(fault))
            return Result("error", str(fault))
        if is_plan:
            self.note("planned", "the plan was revised" if old else "a plan was made", as_facts(steps, call))
        elif steps != old:
            self.note("closed", f"{_numbered(given['numbers'])} marked as {given['status']}", as_facts(steps, call))
        return Result("ok", {"open_steps": self._open_steps()})

    def check_answer(self, answer: str) -> None:
        if stops_short(self.visit, answer):
            return
        if left := self.plan.open_steps:
            names = "; ".join(step.step for step in islice(left.values(), 3)) + "; …" * (len(left) > 3)
            reason, title = f"The agent keeps answering with its plan unfinished. Still open: {names}.", "open steps"
            advice = f"Do these steps, or use close_steps: {json.dumps(self._open_steps(), ensure_ascii=False)}"
        elif not self.plan.steps and self.acts and self.acts[-1].act in ("unplanned", "sent_back"):
            reason, title = "The agent wanted to use a tool, made no plan, and answered without it.", "no plan"
            advice = f"Your calls were not made. {_PLAN_FIRST}"
        else:
            return
        self._give_up_if_due(reason, ("approve", *choices(None)))
        told, facts = f"That answer was not sent. {advice}", {"turn": self.visit.turns}
        self.note("sent_back", f"an answer with {title} was sent back", facts, told=told, sends_back=True)

    def status(self) -> dict[str, str]:
        if not (left := list(self.plan.open_steps.items())):
            return {}
        (number, now), later = left[0], "; ".join(f"{n}. {shorten(step.step, 60)}" for n, step in left[1:4])
        current = f"{number} of {len(self.plan.steps)}: {_brief(now)}, done when {shorten(now.done_when, 80)}"
        return {"Current step": current} | ({"Next steps": later + "; …" * (len(left) > 4)} if later else {})

    def _open_steps(self) -> list[str]:
        return [f"{number}. {_brief(step)}" for number, step in self.plan.open_steps.items()]

    def _correct(self, act: str, title: str, why: str = "") -> None:
        self.note(act, title, {"turn": self.visit.turns} | ({"why": why} if why else {}))

    def _give_up_if_due(self, reason: str, offered: Sequence[Choice], call: str = "") -> None:
        """Turns are counted, not calls. Only a person or a closed step starts the count again: replanning does not."""
        recent = takewhile(lambda act: act.act not in ("handed_off", "closed"), reversed(self.acts))
        turns = {act.facts["turn"] for act in recent if act.facts and "turn" in act.facts}
        if len(turns - {self.visit.turns}) >= CORRECTIONS:
            self.note("handed_off", "a person must decide")
            self.active.hand_off("errors", reason, offered, call)


def _brief(step: PlanStep) -> str:
    return shorten(step.step, 80) + (f" ({step.tool})" if step.tool else "")


def _numbered(numbers: list[int]) -> str:
    each = [str(number) for number in sorted(set(numbers))]
    return f"steps {', '.join(each)} were" if each[1:] else f"step {each[0]} was"
