"""The agent knows what its tools can do. What they cannot is declined or handed off, and never claimed."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Literal

from workflows.agent.ask_person import ANSWER_CHOICES
from workflows.agent.lessons.situation import request_text
from workflows.agent.skills.base import MAX_CORRECTIONS, AgentDraft, results_of, skill_tool
from workflows.agent.skills.shared.tool_health import ToolHealthSkill
from workflows.engine.call import Call
from workflows.engine.state import RunState
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import Action, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.english.action_requests import ActionMention, promised_actions_in, requested_actions_in
from workflows.lib.english.claims import BY_TOOL_WORD, Claim, claims_in
from workflows.lib.references import REFERENCE
from workflows.lib.result import Result
from workflows.lib.terms import search_terms_in
from workflows.lib.values import as_text, in_words, shorten
from workflows.tools.kinds import tool_kind_of

CAPABILITIES = {
    "refund": "issue refunds",
    "cancel": "cancel anything",
    "return": "arrange returns",
    "exchange": "arrange exchanges",
    "pay": "take or make payments",
    "book": "make bookings",
    "send": "send emails or messages",
    "ship": "ship anything",
    "delete": "delete records",
    "transfer": "pass a request on",
    "note": "write notes",
    "close": "close records",
    "approve": "approve anything",
    "create": "create records",
    "change": "change records",
}
_BY_TERM = {
    term: {deed.name for deed in deeds} for word, deeds in BY_TOOL_WORD.items() for term in search_terms_in(word)
}
_BY_SETTING_A_STATUS = {"cancel", "close", "approve", "return", "note", "transfer"}
_NAMED_AS_TOOL = re.compile(r"\bcall (?:the )?`?([a-z]+(?:_[a-z0-9]+)+)|\b([a-z]+(?:_[a-z0-9]+)+)`? tool\b", re.I)
CANNOT_DO = skill_tool(
    "cannot_do",
    "Call this when the request needs something that none of your tools can do.",
    {"type": "object", "properties": {"what": {"type": "string"}}, "required": ["what"]},
)
_EFFECTS = {"read": "looks up", "write": "changes things", "high_stakes": "changes things, with approval"}
_DECLINE = "Say plainly that you cannot do that, and help with the rest."
_DONE_IN_WORDS = ("create", "change", "delete", "note", "exchange")
_ABOUT_ITS_TEXT = re.compile(
    r"\b(?:below|above|following|here|answer|reply|summary|draft|wording|text|list|plan|itinerary|search|options?"
    r"|suggestions?|results|preferences?|likes|dislikes)\b|:$"
)


class SelfModelSettings(Settings):
    self_model: bool = setting(
        False,
        "Self-model",
        "It knows what its tools can and cannot do, and declines or hands off the rest.",
        cost="About 120 tokens, and a turn for each bluff that is sent back.",
    )
    beyond_tools: Literal["decline", "person"] = setting(
        "decline",
        "If a request is beyond its tools",
        "Requests, answers and instructions are checked only in English.",
        labels={"decline": "Decline it", "person": "Hand it to a person"},
        when={"self_model": [True]},
    )


class SelfModel(ToolHealthSkill[SelfModelSettings]):
    name = "self_model"
    icon = "id-card"
    section = "Knowing itself"
    own_tools = (CANNOT_DO,)

    @classmethod
    def problems(cls, settings: SelfModelSettings, draft: AgentDraft) -> Iterator[Problem]:
        """Warnings about instructions that ask for what no tool can do, or name a tool that the agent lacks."""
        return missing_tool_problems(draft.file, draft.tools, draft.built_in, draft.instructions)

    @cached_property
    def _missing_capabilities(self) -> list[str]:
        return missing_capabilities(self.active.file, self.tool_keys)

    def before_turn(self) -> None:
        """Before the first turn, tell the agent what it cannot do. A request for that is declined or handed off."""
        if self.acts:
            return
        self._take_inventory()
        request = request_text(self.active.file, self.visit)
        if ask := next(
            (ask for ask in requested_actions_in(request) if ask.action in self._missing_capabilities), None
        ):
            told = (
                f"The request seems to need you to {CAPABILITIES[ask.action]}, which no tool of yours can. {_DECLINE}"
            )
            self._decline_or_hand_off(shorten(ask.words, 100), told)

    def run_own_tool(self, call: Call) -> Result:
        """Serve cannot_do: hand the run off, or tell the agent to decline."""
        self._decline_or_hand_off(shorten(call.plan.arguments["what"], 100), "")
        return Result("ok", _DECLINE)

    def check_answer(self, answer: str) -> None:
        """Hand off, send back or at last replace an answer that claims what no tool can do."""
        if (bluff := bluff_in(answer, self._missing_capabilities, self.active.state)) is None:
            return
        words, lack = shorten(bluff.words, 100).rstrip(".!"), CAPABILITIES[bluff.action]
        if self._may_hand_off():
            self.record("escalated", f"held the answer: no tool can {lack}", {"it_said": words})
            reason = f"The answer says “{words}”, but the agent has no tool to {lack}."
            self.active.hand_off("unsupported_claim", reason, ANSWER_CHOICES)
        if self.count("bluffed") < MAX_CORRECTIONS:
            told = f"Your answer was not sent. It says {json.dumps(words)}, but you cannot {lack}. {_DECLINE}"
            self.send_back("bluffed", f"sent the answer back: no tool can {lack}", told, {"it_said": words})
            return
        done = dict.fromkeys(in_words(call.plan.tool) for call in self.visit.calls if call.changed_something)
        honest = f"I am sorry, I cannot {lack}, so that has not been done."
        honest += f" What I did do: {', '.join(done)}." if done else ""
        self.record("declined", "declined in the agent's place, as it kept bluffing", {"it_said": words}, answer=honest)

    def _take_inventory(self) -> None:
        """Journal what each tool does and how it has fared, and tell the agent what none can do."""
        records, tools = self.tool_health(), self.agent.tools
        rows = [
            {"tool": in_words(name), "does": _EFFECTS[tools[name].effect], "record": record.in_words()}
            for name, record in records.items()
        ]
        cannot = ", ".join(CAPABILITIES[deed] for deed in self._missing_capabilities)
        failing = [f"{name}: {record.in_words()}." for name, record in records.items() if record.failures_in_a_row]
        told = ["You can act only through your tools.", *([f"None can: {cannot}."] if cannot else []), *failing[:10]]
        title = f"listed what its {len(rows)} tool{'s' * (len(rows) != 1)} can and cannot do"
        self.record("inventory", title, {"can": rows, "cannot": cannot}, told=" ".join(told))

    def _decline_or_hand_off(self, what: str, told: str) -> None:
        """Hand off a request for `what` if the builder chose so, once. Or else journal it as declined, with `told`."""
        if self._may_hand_off():
            self.record("escalated", "asked a person, as the request is beyond its tools", {"asked_for": what})
            self.hand_off("asked", f"Can you take this on? No tool of the agent can do it: {what}")
        self.record("declined", "found the request to be beyond its tools", {"asked_for": what}, told=told)

    def _may_hand_off(self) -> bool:
        """Whether the builder wants a handoff and none was made yet: who hands the run back knows of the limit."""
        return self.settings.beyond_tools == "person" and not self.count("escalated")


def missing_capabilities(file: WorkflowFile, tools: Collection[str]) -> list[str]:
    """The CAPABILITIES that neither these tools nor the workflow's blocks have, going by their English words."""
    able: set[str] = set()
    for block in file.blocks:
        changes = kind_of(block).changes_made(block)
        able.update(_capabilities_in([block.name]) if changes is None else changes)
    for name in tools:
        if (action := file.action.get(name)) and action.effect != "read" and not tool_kind_of(action).only_reads:
            able |= _capabilities_of(action)
    return [deed for deed in CAPABILITIES if deed not in able]


def missing_tool_problems(
    file: WorkflowFile, tools: list[str], built_in: Collection[str], instructions: str
) -> Iterator[Problem]:
    """Warnings about instructions that ask for what no tool can do, or name a tool that the agent lacks."""
    text, lacking = REFERENCE.sub("it", instructions), missing_capabilities(file, tools)
    for deed, words in {ask.action: ask.words for ask in requested_actions_in(text) if ask.action in lacking}.items():
        message = f"The instructions say “{words}”, but no tool of this agent seems able to {CAPABILITIES[deed]}."
        yield Problem(f"{message} Give it one, or reword them.", setting="instructions", blocking=False)
    for name in (name for name in file.action if name not in tools):
        plainly = rf"{re.escape(in_words(name))}\W? tool" + (f"|{re.escape(name)}" if "_" in name else "")
        if re.search(rf"\b(?:{plainly})\b", text, re.IGNORECASE):
            message = f"The instructions name the tool “{in_words(name)}”, which is not ticked."
            yield Problem(f"{message} Tick it, or reword them.", setting="instructions", blocking=False)
    known = {name.lower() for name in (*file.action, *built_in)}
    for name in dict.fromkeys(called or named for called, named in _NAMED_AS_TOOL.findall(text)):
        if name.lower() not in known:
            message = f"The instructions name a tool “{name[:64]}”, and there is none. Add it, or reword them."
            yield Problem(message, setting="instructions", blocking=False)


def _capabilities_of(action: Action) -> set[str]:
    """What a writing tool can do, going by its name, its description and the columns that it changes."""
    name = in_words(action.name)
    if {"note", "comment"} & {*search_terms_in(name)}:
        return {"note", "create"}
    found = _capabilities_in([name, action.description[:300], *tool_kind_of(action).change_words(action)])
    return found | _BY_SETTING_A_STATUS if "change" in found else found


def _capabilities_in(texts: Iterable[str]) -> set[str]:
    """The capabilities that these texts name. If they name none, the tool is credited with all."""
    terms = {term for text in texts for term in search_terms_in(text)}
    if terms.isdisjoint(search_terms_in("create place add new")):
        terms.discard("order")  # the thing, not the deed
    return {deed for term in terms for deed in _BY_TERM.get(term, ())} or set(CAPABILITIES)


def bluff_in(answer: str, lacking: Collection[str], state: RunState) -> ActionMention | None:
    """The first claim or promise in the answer that needs one of the `lacking` capabilities, if any."""
    for claim in claims_in(answer):
        if claim.action.name in lacking and claim.voice in ("own", "done") and not _may_be_true(claim, state):
            return ActionMention(claim.action.name, claim.sentence)
    return next((promise for promise in promised_actions_in(answer) if promise.action in lacking), None)


def _may_be_true(claim: Claim, state: RunState) -> bool:
    """Whether a claim may hold without a tool: a person did it, or "it has been shipped" reports a look-up."""
    assert state.visit
    if claim.action.name in _DONE_IN_WORDS and _ABOUT_ITS_TEXT.search(claim.sentence.lower()):
        return True
    if claim.action.name == "transfer" and state.visit.decision:
        return True
    is_own = claim.voice == "own" and not re.search(r"\bwe\b", claim.clause)
    done = claim.action.participles | claim.action.nouns
    said = re.compile(rf"(?<![a-z])(?:{'|'.join(done)})(?![a-z])", re.IGNORECASE)
    texts = [*_evidence_of_actions(state), *(() if is_own else _reported_texts(state))]
    return any(map(said.search, texts))


def _evidence_of_actions(state: RunState) -> Iterator[str]:
    """Texts that can show something was done: operators' words, and the tools that made changes."""
    yield from (said.text for said in state.said if said.by)
    yield from (visit.guidance for visit in state.visits)
    yield from map(as_text, results_of(state.calls.values(), ["supplied"]))
    yield from (call.plan.tool for call in state.conversation_calls if call.changed_something)


def _reported_texts(state: RunState) -> Iterator[str]:
    """Texts that the agent may only be repeating: its earlier replies, results, blocks' outputs and the task."""
    yield from (as_text(turn["content"]) for turn in state.history if turn["role"] == "assistant")
    yield from map(as_text, results_of((call for call in state.calls.values() if not call.plan.skill), ["ok"]))
    yield from (as_text(output) for output in state.outputs.values() if output != state.input)
    yield from (word for claim in claims_in(state.visits[-1].task) for word in claim.action.participles)
