"""Template tags by which the parts of a case's page look up their own data."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timeuntil

from accounts.models import User
from handoffs.cases.case import Case
from handoffs.decisions.decide import describe_outcome
from handoffs.due_times.clock import applicable_outcome
from handoffs.due_times.policy import deadline_for
from handoffs.inbox.filters import InboxFilter
from handoffs.inbox.lists import inbox_row
from handoffs.learning.lessons import lesson_text
from handoffs.learning.similar import find_similar_cases
from handoffs.models import Handoff
from handoffs.models.briefing import Briefing, BriefingSettings
from handoffs.models.deadline import Clock, Outcome
from handoffs.models.handoff import Situation
from handoffs.summary.sources import SourcedValue, sourced_values
from handoffs.talk.conversation import chat_turn_of, may_read_turn, takes_messages, talk_context
from workflows.engine.events import LessonGiven
from workflows.lib.values import Json
from workflows.llm.servers import default_label

register = template.Library()


@register.simple_tag
def case_sources(handoff: Handoff) -> list[SourcedValue]:
    return sourced_values(handoff.run, handoff.seq)


@register.simple_tag(takes_context=True)
def place_in_queue(context: template.Context, handoff: Handoff) -> dict[str, Any]:
    """For a case page: its row, the view that it was opened from, and whether it is one of a group."""
    user, now = context["user"], timezone.now()
    alike = InboxFilter().cases(user, now).filter(cause=handoff.cause).exclude(pk=handoff.pk)
    return {
        "row": inbox_row(handoff, user, now),
        "look": InboxFilter.from_query(context["request"].GET),
        "is_in_group": bool(handoff.cause) and handoff.is_open and alike.exists(),
    }


@dataclass(frozen=True)
class DueStatus:
    clock: Clock | None
    is_overdue: bool
    coming: str  # what Handrail will do if nobody decides; empty while it will only remind


@register.simple_tag
def due_standing(handoff: Handoff, case: Case) -> DueStatus:
    """Return the case's clock, whether it is overdue and, once escalated, what will happen if nobody decides."""
    clock = Clock.objects.filter(pk=handoff.pk).first()
    is_overdue = bool(handoff.is_open and handoff.due_at and handoff.due_at <= timezone.now())
    if not (handoff.is_open and clock and clock.escalated_at):
        return DueStatus(clock, is_overdue, "")
    outcome = applicable_outcome(case, deadline_for(handoff.priority).outcome)
    return DueStatus(clock, is_overdue, {Outcome.REJECT: "rejected", Outcome.CANCEL: "cancelled"}.get(outcome, ""))


@register.simple_tag
def until(moment: datetime) -> str:
    """Render a future time as "in 5 minutes". The browser keeps it fresh."""
    is_near = (moment - timezone.now()).total_seconds() < 60
    words = "now" if is_near else f"in {timeuntil(moment, depth=1)}"
    return format_html('<time datetime="{}" data-until>{}</time>', moment.isoformat(), words)


@register.simple_tag
def learned(handoff: Handoff, case: Case, user: User) -> Json:
    """The lessons that the agent had, the lesson that this case gave or could give, and cases like it."""
    given = [line.event for line in case.lines if isinstance(line.event, LessonGiven)]
    if handoff.is_test:
        return {"given": given}
    if handoff.is_open:
        similar = [(past, describe_outcome(past)) for past in find_similar_cases(handoff, case, user)]
        return {"given": given, "similar": similar}
    situation = Situation.objects.select_related("lesson").filter(pk=handoff.pk).first()
    lesson = situation and situation.lesson
    return {"given": given, "lesson": lesson, "can_teach": situation and not lesson and lesson_text(handoff, case)}


@register.simple_tag
def briefing_on(handoff: Handoff) -> Briefing | None:
    return Briefing.objects.filter(pk=handoff.pk).first()


@register.simple_tag
def briefing_model() -> str:
    """Return the name of the model that writes briefings, or ""."""
    return BriefingSettings.current().model or default_label() or ""


@register.simple_tag
def talk_of(handoff: Handoff, reader: User) -> Json | None:
    """Return the template context for the case's chat with the requester, or None if it has no chat."""
    if (turn := chat_turn_of(handoff)) is None:
        return None
    may_write = handoff.is_open and takes_messages(turn) and may_read_turn(turn, reader)
    return talk_context(handoff, turn, reader) | {"may_write": may_write}
