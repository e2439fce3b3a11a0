"""A model says what the requester is after, and the engine shapes searches and holds changes accordingly."""

from typing import Any

from workflows.agent.skills.base import Skill
from workflows.agent.skills.shared.search_results import request_with_context, search_hits, with_items
from workflows.agent.skills.shared.side_requests import ask_for_json, asker
from workflows.engine.call import Call
from workflows.engine.calls import why_held
from workflows.engine.tool import Tool
from workflows.graph.file import KnowledgeAction
from workflows.graph.settings import Settings, setting
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, key_of, shorten
from workflows.resources.knowledge.limits import DEFAULT_HITS
from workflows.tools.knowledge import knowledge_tool

BROAD_HITS = 2 * DEFAULT_HITS
_WANTS = {
    "informational": "to learn about something",
    "navigational": "to find one particular thing",
    "transactional": "to have something done",
}
_CLASSIFY = (
    "Say what the user wants now, in the light of any other messages. informational: to learn about something or "
    "compare options. navigational: to find one particular thing that they name. transactional: to have something "
    "done or changed, or they agree to that. Reply with one JSON object: intent, and target, which for navigational "
    "is the thing's exact name or ID, and otherwise empty."
)
_ANSWER = {"intent": {"type": "string", "enum": list(_WANTS)}, "target": {"type": "string"}}


class IntentSearchSettings(Settings):
    intent_search: bool = setting(
        False,
        "Search by intent",
        "A general question gets more passages, a named thing its exact match, and a change that nobody asked for "
        "needs approval.",
        cost="One extra request at the start, and one if the requester says more during the run.",
    )


class IntentSearch(Skill[IntentSearchSettings]):
    name = "intent_search"
    icon = "signpost"
    section = "Searching"
    output_labels = {"intent": "Intent"}

    def before_turn(self) -> None:
        """Have the model classify the requester's intent, at first and whenever they have said more."""
        heard = 1 + sum(not said.by for said in self.active.state.said)
        if self.last_facts("classified").get("Messages read") == heard:
            return
        request = request_with_context(self.active)
        answer = ask_for_json(asker(self), "what the requester is after", _CLASSIFY, request, _ANSWER)
        intent = key_of(as_text(answer.get("intent")))
        facts: Json = {"Intent": intent if intent in _WANTS else "unknown", "Messages read": heard}
        if intent == "navigational" and (target := shorten(as_text(answer.get("target")), 200)):
            facts["Looking for"] = target
        title = f"the requester wants {_WANTS[intent]}" if intent in _WANTS else "it is not known what is wanted"
        self.record("classified", title, facts)

    def tool_for_read(self, call: Call, tool: Tool) -> Tool:
        """Fetch more passages for a general question."""
        action = self.active.file.action.get(tool.name)
        if isinstance(action, KnowledgeAction) and self._intent() == "informational":
            return knowledge_tool(action, BROAD_HITS)
        return tool

    def revise_read(self, call: Call, result: Result) -> Result:
        """Keep only the exact matches if the requester named one thing."""
        hits = search_hits(action := self.active.file.action.get(call.plan.tool), result)
        if isinstance(action, KnowledgeAction) and len(hits) > DEFAULT_HITS:
            self.record("widened", f"found {len(hits)} passages in place of the usual {DEFAULT_HITS}")
        target = key_of(self.last_facts("classified").get("Looking for", "")) if hits else ""
        exact = [hit for hit in hits if target in _exact_names(hit)] if target else []
        if not exact or len(exact) == len(hits):
            return result
        self.record("narrowed", f"kept {len(exact)} of {len(hits)}, as an exact match")
        return Result("ok", with_items(result.value, exact, "Only exact matches for what was named are shown."))

    def check_call(self, call: Call) -> str:
        """Hand off a write unless the requester asked to have something done."""
        plan = call.plan
        is_held = why_held(self.active, call)  # by the engine anyway, for a reason that the operator needs more
        if plan.effect != "read" and not (plan.skill or is_held) and (intent := self._intent()) != "transactional":
            reason = "It is not known whether the requester asked for a change."
            if intent in _WANTS:
                reason = f"The requester seems only to want {_WANTS[intent]}, and this call would make a change."
            self.hand_off("complexity", f"{reason} {plan.stakes}".strip(), call)
        return ""

    def outputs(self) -> Json:
        return {"intent": self._intent()}

    def _intent(self) -> str:
        return str(self.last_facts("classified").get("Intent", "unknown"))


def _exact_names(hit: Any) -> set[str]:
    """The keys by which a hit matches exactly: each of its values, and each part of a passage's heading."""
    values = hit.values() if isinstance(hit, dict) else [hit]
    return {key_of(part) for value in values if isinstance(value, str | int) for part in str(value).split(" › ")}
