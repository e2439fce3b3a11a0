"""The one way in which a case is decided, from the page and the API alike."""

from dataclasses import replace
from typing import Any

from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field, model_validator

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from handoffs.cases import signals
from handoffs.cases.access import may_see
from handoffs.cases.signals import INBOX
from handoffs.decisions.checks import check_answers, check_approval
from handoffs.models import Handoff
from workflows.engine import broadcast, journal
from workflows.engine.events import Choice, Confirmation, Decided
from workflows.engine.fixed_inputs import edited_arguments
from workflows.lib.differences import describe_edits
from workflows.lib.values import Json, as_text
from workflows.runner.decisions import apply_decision, held_tool

MAX_TEXT_LENGTH = 50_000
_ACTION_BY_FIELD = {"arguments": "approve", "result": "supply", "output": "finish"}
PAST_TENSE = {
    "resume": "let it go on",
    "approve": "approved it",
    "reject": "rejected it",
    "supply": "gave the result",
    "finish": "answered it",
    "cancel": "cancelled the run",
}


class Decision(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: Choice
    guidance: str = Field("", max_length=MAX_TEXT_LENGTH)
    arguments: Json | None = None
    result: Any = None
    output: Any = None
    confirm: list[Confirmation] = Field([], max_length=3)
    needed: bool | None = None
    save_as_lesson: bool = False

    @model_validator(mode="after")
    def _check_fields_fit_action(self) -> "Decision":
        for name, action in _ACTION_BY_FIELD.items():
            value = getattr(self, name)
            if value is not None and action != self.action:
                raise ValueError(f"“{name}” goes only with the action {action}")
            if value is None and action == self.action != "approve":
                raise ValueError(f"the action {action} needs “{name}”")
            if len(as_text(value)) > MAX_TEXT_LENGTH:
                raise ValueError(f"“{name}” may have at most {MAX_TEXT_LENGTH:,} characters")
        if self.confirm and self.action != "approve":
            raise ValueError("“confirm” goes only with the action approve")
        return self


def decide(handoff: Handoff, decision: Decision, by: User | None) -> None:
    """Close the case and wake its run, in one commit. The first decision wins. With no `by`, the case was overdue."""
    with journal.locked(handoff.run_id) as writer:
        current = Handoff.objects.select_for_update(no_key=True).get(pk=handoff.pk)
        if by and not may_see(by.pk, handoff.pk):
            raise Refused("This case is no longer yours to decide: it was limited to a team, or your access changed.")
        if not current.is_open:
            raise Conflict(f"This case is already closed: {describe_outcome(current)}.")
        state = writer.state
        assert state.pause
        arguments = decision.arguments
        if arguments is not None and (tool := held_tool(writer.run.version.file, state)):
            arguments = edited_arguments(tool, state.calls[state.pause.call].plan.arguments, arguments)
        if decision.action == "approve":
            check_approval(writer.run.version.file, state, arguments, decision.confirm)
        check_answers(state.pause.form or (), decision.output)
        if (held := state.calls.get(state.pause.call)) and arguments is not None:
            current.edits = describe_edits(held.plan.arguments, arguments)
        current.status, current.action = Handoff.Status.DECIDED, decision.action
        current.decided_by, current.closed_at, current.was_needed = by, timezone.now(), decision.needed
        current.save(update_fields=["status", "action", "decided_by", "closed_at", "was_needed", "edits"])
        name = by.name if by else "Handrail"
        decided = Decided(decision.action, name, decision.guidance.strip(), arguments, decision.output)
        broken = set(held.broken) if held else set()
        apply_decision(writer, replace(decided, confirmed=decision.confirm or None), decision.result)
        audit.record(by, "handoff.decided", current, decision=decision.action, run=handoff.run_id)
        for rule in sorted(broken & held.overruled) if held else ():
            audit.record(by, "handoff.overruled", current, rule=rule, run=handoff.run_id)
        signals.case_closed.send(Handoff, handoff=current, decision=decision, by=by)
        broadcast.after_commit(INBOX)


def describe_outcome(handoff: Handoff) -> str:
    """Say how a closed case ended, as "Sam approved it", "Sam changed amount 77 → 7" or "its run was cancelled"."""
    who = handoff.decided_by or "Handrail"
    if handoff.edits:
        return f"{who} changed {handoff.edits}"
    return f"{who} {PAST_TENSE[handoff.action]}" if handoff.action else "its run was cancelled"
