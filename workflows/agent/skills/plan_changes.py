"""The two tools with which an agent keeps its plan, and what each may change."""

from collections.abc import Collection
from dataclasses import replace

from workflows.agent.skills.checklist import PlanStep
from workflows.engine.tool import Tool, never_sent
from workflows.lib.values import Json, shorten

MOST_STEPS, MOST_IN_ALL, LONGEST_TEXT = 20, 60, 200
_WORDS = {"type": "string", "pattern": r"\S"}
_STEP = {
    "type": "object",
    "properties": {"step": _WORDS, "tool": {"type": ["string", "null"]}, "done_when": _WORDS},
    "required": ["step", "done_when"],
}
SET_PLAN = Tool(
    "set_plan",
    "Plan before using any other tool. Leave out the final reply. A step is ticked when its tool succeeds. "
    "To revise, give the remaining steps and a reason.",
    "read",
    {
        "properties": {
            "steps": {"type": "array", "items": _STEP, "minItems": 1, "maxItems": MOST_STEPS},
            "reason": {"type": "string"},
        },
        "required": ["steps"],
    },
    never_sent,
)
CLOSE_STEPS = Tool(
    "close_steps",
    "Mark steps that have no tool as done, or drop steps.",
    "read",
    {
        "properties": {
            "numbers": {"type": "array", "items": {"type": "integer"}, "minItems": 1},
            "status": {"enum": ["done", "dropped"]},
            "reason": _WORDS,
        },
        "required": ["numbers", "status", "reason"],
    },
    never_sent,
)


class BadPlan(Exception):
    """The text is for the agent."""


def replanned(old: list[PlanStep], given: Json, tools: Collection[str]) -> list[PlanStep]:
    """No step vanishes. One that is done is not opened again by being listed again, which could repeat a write."""
    new = [PlanStep(_line(one["step"]), one.get("tool") or "", _line(one["done_when"])) for one in given["steps"]]
    if unknown := [shorten(step.tool, 64) for step in new if step.tool and step.tool not in tools]:
        raise BadPlan(f"You have no tool {', '.join(unknown)}. Plan with these, or with none: {', '.join(tools)}.")
    kept, reason, still_wanted = [], _line(given.get("reason", "")), {step.gist for step in new}
    for step in old:
        if step.status == "done" and (again := next((one for one in new if one.gist == step.gist), None)):
            new.remove(again)
        if step.status != "open":
            kept.append(step)
        elif step.gist not in still_wanted:
            if not reason:
                raise BadPlan("This plan leaves out open steps. Keep them, or give a reason.")
            kept.append(replace(step, status="dropped", note=reason))
    if len(kept + new) > MOST_IN_ALL:
        raise BadPlan(f"A plan can have {MOST_IN_ALL} steps, closed ones included. Finish or drop those that are open.")
    return kept + new


def closed(old: list[PlanStep], given: Json) -> list[PlanStep]:
    steps = list(old)
    for number in map(int, given["numbers"]):
        if not 1 <= number <= len(steps):
            raise BadPlan(f"There is no step {number}. The plan has {len(steps)}.")
        if (step := steps[number - 1]).status != "open":
            continue
        if step.tool and given["status"] == "done":
            raise BadPlan(f"Step {number} is not done: no call of {step.tool} has succeeded for it. Do it, or drop it.")
        steps[number - 1] = replace(step, status=given["status"], note=_line(given["reason"]))
    return steps


def _line(text: str) -> str:
    return shorten(text, LONGEST_TEXT)
