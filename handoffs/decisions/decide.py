"""The one way in which a case is decided, from the page and the API alike."""

from typing import Any

from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field, model_validator

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from handoffs.cases import signals
from handoffs.cases.access import may_see
from handoffs.cases.signals import INBOX
from handoffs.models import Handoff
from workflows.engine import broadcast, journal
from workflows.engine.events import Choice, Decided
from workflows.lib.values import Json, as_text
from workflows.runner.decisions import apply_decision

LONGEST_TEXT = 50_000
_TAKES = {"arguments": "approve", "result": "supply", "output": "finish"}
DID = {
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
    guidance: str = Field("", max_length=LONGEST_TEXT)
    arguments: Json | None = None
    result: Any = None
    output: Any = None
    needed: bool | None = None
    save_as_lesson: bool = False

    @model_validator(mode="after")
    def _has_what_its_action_needs(self) -> "Decision":
        for name, action in _TAKES.items():
            value = getattr(self, name)
            if value is not None and action != self.action:
                raise ValueError(f"“{name}” goes only with the action {action}")
            if value is None and action == self.action != "approve":
                raise ValueError(f"the action {action} needs “{name}”")
            if len(as_text(value)) > LONGEST_TEXT:
                raise ValueError(f"“{name}” may have at most {LONGEST_TEXT:,} characters")
        return self


def decide(handoff: Handoff, decision: Decision, by: User | None) -> None:
    """The first decision wins. It commits together with the run's wake-up. With no `by`, the case was overdue."""
    with journal.locked(handoff.run_id) as opened:
        current = Handoff.objects.select_for_update(no_key=True).get(pk=handoff.pk)
        if by and not may_see(by.pk, handoff.pk):
            raise Refused("This case is no longer yours to decide: it was limited to a team, or your access changed.")
        if not current.is_open:
            raise Conflict(f"This case is already closed: {outcome_of(current)}.")
        current.status, current.action = Handoff.Status.DECIDED, decision.action
        current.decided_by, current.closed_at, current.was_needed = by, timezone.now(), decision.needed
        current.save(update_fields=["status", "action", "decided_by", "closed_at", "was_needed"])
        name = by.name if by else "Handrail"
        decided = Decided(decision.action, name, decision.guidance.strip(), decision.arguments, decision.output)
        apply_decision(opened, decided, decision.result)
        audit.record(by, "handoff.decided", current, decision=decision.action, run=handoff.run_id)
        signals.case_closed.send(Handoff, handoff=current, decision=decision, by=by)
        broadcast.after_commit(INBOX)


def outcome_of(handoff: Handoff) -> str:
    return f"{handoff.decided_by or 'Handrail'} {DID[handoff.action]}" if handoff.action else "its run was cancelled"
