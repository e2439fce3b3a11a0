"""The end of a back-and-forth: an agent that goes on making a refused call is handed off."""

from typing import Any

from workflows.agent.asking import choices
from workflows.agent.skills.skill import Skill
from workflows.engine.state import Call
from workflows.lib.values import in_words

MOST_REFUSALS = 2


def refuse(skill: Skill[Any], call: Call, why: str) -> str:
    """Gives the objection. `why` follows "because", for the agent and for people."""
    name, refused = f"“{in_words(call.plan.tool)}”", 0
    for act in reversed(skill.acts):
        if act.act == "escalated":
            break
        refused += act.act == "refused"
    if refused >= MOST_REFUSALS:
        skill.note("escalated", f"asked a person, as the agent insists on {name}")
        reason = f"The agent keeps calling {name}, though {why}."
        skill.active.hand_off("errors", reason, choices(call), call.plan.call)
    skill.note("refused", f"did not send {name}, because {why}")
    return f"This call was not sent, because {why}. Go on another way, or say how things stand."
