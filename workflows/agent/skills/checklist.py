"""An agent's plan as it stands: the steps as last noted, ticked by the calls that have succeeded since."""

from dataclasses import dataclass, replace
from typing import Literal

from workflows.engine.events import SkillUsed
from workflows.engine.state import Call, RunState, Visit
from workflows.lib.values import Json, in_words
from workflows.llm.reply import MAX_CALLS

SKILL = "decomposition"


@dataclass(frozen=True)
class PlanStep:
    """`note` is why it was dropped, or what came of a step that has no tool."""

    step: str
    tool: str
    done_when: str
    status: Literal["open", "done", "dropped"] = "open"
    note: str = ""

    @property
    def gist(self) -> tuple[str, str]:
        return self.step.casefold(), self.tool

    @property
    def tool_in_words(self) -> str:
        return in_words(self.tool)


class Checklist:
    """Each reading looks only at what is new since the last."""

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._acts = self._next = 0
        self._steps: list[PlanStep] = []
        self._counted: set[int] = set()

    @property
    def steps(self) -> list[PlanStep]:
        acts, calls = self._visit.acts.get(SKILL, []), self._visit.calls
        if noted := [act for act in acts[self._acts :] if act.facts and "steps" in act.facts]:
            self._start_from(noted[-1])
        self._acts = len(acts)
        if self._steps:
            for call in calls[self._next :]:
                self._count(call)
            while self._next < len(calls) and calls[self._next].end:
                self._next += 1
        return self._steps

    @property
    def open_steps(self) -> dict[int, PlanStep]:
        return {number: step for number, step in enumerate(self.steps, 1) if step.status == "open"}

    def _start_from(self, act: SkillUsed) -> None:
        assert act.facts
        self._steps = [PlanStep(**step) for step in act.facts["steps"]]
        self._next = act.facts["as_of_call"] - self._visit.calls[0].number + 1
        # A chain earlier in the same turn has its links later in the list, yet they were made before this note.
        earlier = self._visit.calls[max(self._next - MAX_CALLS, 0) : self._next]
        self._counted = {link.number for call in earlier for link in call.inner}

    def _count(self, call: Call) -> None:
        if call.end and call.end.outcome in ("ok", "supplied") and call.number not in self._counted:
            self._counted.add(call.number)
            for tool in (*self._stood_in_for(call), call.plan.tool):
                for place, step in enumerate(self._steps):
                    if step.status == "open" and step.tool == tool:
                        self._steps[place] = replace(step, status="done")
                        return

    def _stood_in_for(self, call: Call) -> list[str]:
        """A fallback does the step of the tool that was out."""
        calls = self._visit.calls if call.plan.within else ()
        return [one.plan.tool for one in calls if one.plan.call == call.plan.within and not one.plan.skill]


def as_facts(steps: list[PlanStep], call: Call) -> Json:
    return {"steps": [dict(vars(step)) for step in steps], "as_of_call": call.number}


def plan_of(state: RunState) -> list[PlanStep]:
    """Of the latest agent that made one."""
    return next((steps for visit in reversed(state.visits) if (steps := Checklist(visit).steps)), [])
