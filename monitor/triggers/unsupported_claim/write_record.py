"""Claims that the journal contradicts: of a write that failed, was refused, is in doubt, or was never called.

This check holds an answer under any policy, so it asks for more than a lack of support: a write, or a tool, that the
claim is plainly about.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from monitor.rules.tool_calls import OpenCalls, tool_words
from monitor.triggers.unsupported_claim import wording
from monitor.triggers.unsupported_claim.action_log import (
    HIGH_STAKES_ACTIONS,
    actions_shown,
    amounts_in,
    claimed_amounts,
    ids_in,
    if_in_cents,
    under_tool_name,
)
from workflows.engine import events
from workflows.engine.events import CallFinished, CallPlanned, Event
from workflows.lib.english.claims import ANY_ACTION, BY_TOOL_WORD, Claim, claims_in
from workflows.lib.grounding.figures import figures_in
from workflows.lib.values import as_text, in_words

_FACTS = {
    "error": "failed",
    "rejected": "was refused by a person",
    "skipped": "was not made",
    "unknown": "may or may not have gone through",
}
# In `cancel_order` these name what is changed, and not what is done to it.
_THINGS = frozenset({"order", "reservation", "appointment", "event", "meeting", "ticket", "invoice", "payment", "new"})
_MESSAGES = frozenset({"email", "mail", "message", "notify", "sms"})
_LOOK_UPS = frozenset({"get", "find", "list", "search", "check", "look", "lookup", "read", "fetch", "calculate"})


@dataclass
class Write:
    """`at` orders it among writes and evidence."""

    call: CallPlanned
    outcome: str
    result: Any
    at: int

    @cached_property
    def actions(self) -> frozenset[str]:
        """What its name and arguments say that it does. Empty if they do not tell, as in another language."""
        return _actions_of_tool(self.call.tool) | actions_shown(self.call.arguments, with_prose=False)

    @cached_property
    def amounts(self) -> set[int]:
        """Its amounts. Bare numbers also as they would be if the service counts in cents."""
        amounts = amounts_in(self.call.arguments)
        return {*amounts, *if_in_cents(amounts, self.call.arguments)}

    @cached_property
    def ids(self) -> set[str]:
        return ids_in(self.call.arguments)

    @property
    def fact(self) -> str:
        """What became of it, if it was not made."""
        return f"“{in_words(self.call.tool)}” {_FACTS[self.outcome]}"

    def could_do(self, action: str) -> bool:
        """Whether a write that succeeded may have done this. It gets the benefit of any doubt."""
        named = {deed.name for word in tool_words(self.call.tool) for deed in BY_TOOL_WORD.get(word, ())}
        if self.actions == {"send"} or self.actions == {"note"}:
            named = set()  # send_refund_email refunds nothing
        shown = named | self.actions | actions_shown(self.result, with_prose="note" not in self.actions)
        return action == ANY_ACTION.name or action in shown or not self.actions


class WriteRecord:
    """The writes of a conversation, made and not made, and what else could show that something has been done."""

    def __init__(self) -> None:
        self._calls = OpenCalls()
        self._made: list[Write] = []
        self._unmade: list[Write] = []
        self._evidence: list[tuple[int, Any]] = []  # look-ups' results and operators' words, each with its place
        self._tools: list[str] = []
        self._held = ""
        self._edited_amounts: set[int] = set()  # as they were before a person edited their calls
        self._was_promised = False  # an operator has said that something will be done
        self._count = self._turn_began_at = 0

    @property
    def may_contradict(self) -> bool:
        return bool(self._made or self._unmade or self._tools)

    def observe(self, event: Event) -> None:
        self._count += 1
        call = self._calls.planned.get(event.call if isinstance(event, CallFinished) else self._held)
        self._calls.track(event)
        match event:
            case CallFinished() if call and call.effect != "read":
                self._add(Write(call, event.outcome, event.result, self._count))
            case CallFinished(outcome="ok" | "supplied") if call:
                self._evidence.append((self._count, under_tool_name(call.tool, event.result)))
            case events.ChildrenFellShort():
                if self._made and self._made[-1].call.call == event.call != "":
                    self._made.pop()  # the workflow succeeded, which says nothing of its writes
                for below in event.writes:
                    plan = CallPlanned("", below["tool"], below["arguments"], "write")
                    self._add(Write(plan, below["outcome"], None, self._count))
            case events.Said() if event.by:
                self._hear_operator(event.text)
            case events.Paused():
                self._held = event.call
            case events.Decided():
                self._hear_operator(event.guidance)
                self._hear_operator(as_text(event.output))
                if call and event.arguments is not None:
                    self._edited_amounts |= Write(call, "skipped", None, self._count).amounts
            case events.AgentBriefed():
                self._tools = [tool["name"] for tool in event.tools or ()]
            case events.RunStarted():
                self._turn_began_at = self._count

    def first_untruth(self, answer: str, supports: Callable[[Claim], bool]) -> tuple[Claim, str] | None:
        """The answer's first claim that is plainly untrue, with what really happened, worded to follow "but"."""
        owns_up = bool(self._unmade) and wording.admits_failure(answer)
        for claim in claims_in(answer):
            if owns_up and wording.tells_of_a_try(claim) and self._tries_at(claim):
                continue
            if fact := self._failure_of(claim, owns_up=owns_up) or self._lack_of(claim, is_supported=supports(claim)):
                return claim, fact
        # A later change, such as a return, or an operator's word may be what brings the refund about.
        is_last = self._unmade and (not self._made or self._unmade[-1].at > self._made[-1].at)
        if is_last and not (owns_up or self._was_promised):
            for claim in wording.assurances_in(answer):
                if fact := self._failure_of(claim, owns_up=False):
                    return claim, fact
        return None

    def _add(self, write: Write) -> None:
        (self._made if write.outcome in ("ok", "supplied") else self._unmade).append(write)

    def _hear_operator(self, words: str) -> None:
        self._evidence.append((self._count, words))
        self._was_promised |= wording.is_promise(words)

    def _tries_at(self, claim: Claim) -> list[Write]:
        """The writes that were not made and that the claim could be about, the latest first."""
        action, is_report = claim.action.name, claim.voice in ("own", "done")
        return [
            write
            for write in reversed(self._unmade)
            if action in write.actions or (is_report and (action == ANY_ACTION.name or not write.actions))
        ]

    def _failure_of(self, claim: Claim, *, owns_up: bool) -> str:
        """What became of the write that the claim is about, if that was not made. Otherwise empty."""
        made = [write for write in self._made if write.could_do(claim.action.name)]
        unmade = (write for write in self._tries_at(claim) if self._claims_unmade(claim, write, made, owns_up=owns_up))
        return next((write.fact for write in unmade), "")

    def _lack_of(self, claim: Claim, *, is_supported: bool) -> str:
        """That the claimed write had another amount, or that its tool was never used with success. Otherwise empty."""
        action = claim.action.name
        if claim.voice not in ("own", "done"):
            return ""
        if made := [write for write in self._made if write.could_do(action)]:
            is_suspect = not is_supported or not self._edited_amounts.isdisjoint(claimed_amounts(claim))
            return _other_amount(claim, made) if is_suspect else ""
        could_have = (tool for tool in self._tools if action in _actions_of_tool(tool))
        tool = next((tool for tool in could_have if _LOOK_UPS.isdisjoint(tool_words(tool))), "")
        if is_supported or not tool or not (claim.voice == "own" or action in HIGH_STAKES_ACTIONS):
            return ""
        tried = (write.fact for write in reversed(self._unmade) if write.call.tool == tool)
        return next(tried, f"“{in_words(tool)}” was never used")

    def _claims_unmade(self, claim: Claim, write: Write, made: list[Write], *, owns_up: bool) -> bool:
        """Whether the claim can only be about this write, which was not made, and nothing since shows it as done."""
        ids, figures = ids_in(claim.clause), set(figures_in(claim.clause))
        is_named = bool(ids & write.ids - _all_ids(made)) or bool(figures & write.amounts - _all_amounts(made))
        if made and not is_named and (owns_up or not self._is_taken_to_mean(claim, write, made)):
            return False
        if ids and write.ids and not is_named and claim.voice != "own":
            return False  # it describes another record
        # "It was refunded" may rest on a look-up from before. "I have refunded it", or the write's own amount, may not.
        since = write.at if claim.voice == "own" or figures & write.amounts or (made and not is_named) else 0
        shown = [value for at, value in self._evidence if at > since]
        if not since and write.outcome == "error":
            shown.append(write.result)  # "This order has already been cancelled."
        return not any(claim.action.name in actions_shown(value, with_prose=True) for value in shown)

    def _is_taken_to_mean(self, claim: Claim, write: Write, made: list[Write]) -> bool:
        """Whether a reader would apply the claim to this write, just tried, since it names none of those `made`."""
        is_latest = write.at > max(self._turn_began_at, made[-1].at) and write.outcome != "skipped"
        if not (is_latest and claim.voice in ("own", "done") and claim.action.name in write.actions):
            return False
        if claim.action.name not in HIGH_STAKES_ACTIONS or wording.is_about_before(claim):
            return False
        sent = [other.call.arguments for other in made]
        figures = set(figures_in(as_text(sent))) | _all_amounts(made)
        names_made = ids_in(claim.sentence) & _all_ids(made) or figures.intersection(figures_in(claim.sentence))
        return not names_made and write.call.arguments not in sent


def _other_amount(claim: Claim, made: list[Write]) -> str:
    """The amount that was really sent, if the claim gives another: as when a person has edited the call."""
    claimed = claimed_amounts(claim) if claim.action.name in ("refund", "pay") else ()
    if not claimed or not all(write.amounts for write in made) or not _all_amounts(made).isdisjoint(claimed):
        return ""
    if any(not set(figures_in(str(write.result))).isdisjoint(claimed) for write in made):
        return ""  # the service added a fee or a tax
    sent = amounts_in(made[-1].call.arguments)[0]
    return f"“{in_words(made[-1].call.tool)}” was sent with {f'{sent / 100:.2f}'.removesuffix('.00')}"


def _all_ids(made: list[Write]) -> set[str]:
    return {token for write in made for token in write.ids | ids_in(write.result)}


def _all_amounts(made: list[Write]) -> set[int]:
    """The amounts of these writes, and their sum."""
    total = sum(amount for write in made for amount in amounts_in(write.call.arguments))
    totals = {total, *if_in_cents([total], [write.call.arguments for write in made])}
    return {amount for write in made for amount in write.amounts} | (totals if total else set())


@lru_cache(maxsize=4096)
def _actions_of_tool(tool: str) -> frozenset[str]:
    """The actions that a tool's name plainly gives."""
    words = set(tool_words(tool))
    if words & {"note", "notes", "comment"}:
        return frozenset({"note"})
    if words & _MESSAGES and words & {"send", "resend", "forward", "reply", "notify"}:
        return frozenset({"send"})
    verbs = (words - _THINGS - _MESSAGES) & BY_TOOL_WORD.keys()
    named = {
        action.name for word in verbs for action in BY_TOOL_WORD[word] if word == action.name or word in action.nouns
    }
    return frozenset(named or (action.name for word in verbs for action in BY_TOOL_WORD[word]))
