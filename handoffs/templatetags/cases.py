"""What the parts of a case's page look up for themselves."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timeuntil

from accounts.models import User
from handoffs.cases.case import Case
from handoffs.decisions.decide import outcome_of
from handoffs.due_times.overdue import outcome_for
from handoffs.due_times.policy import deadline_for
from handoffs.inbox.filters import Look
from handoffs.inbox.lists import row_of
from handoffs.learning.similar import similar_to
from handoffs.learning.teaching import teaching_in
from handoffs.models import Handoff
from handoffs.models.briefing import Briefing, BriefingSettings
from handoffs.models.deadline import Clock, Outcome
from handoffs.models.situation import Situation
from handoffs.talk.conversation import is_open_to, turn_of
from handoffs.talk.views import shown
from workflows.engine.events import LessonGiven
from workflows.lib.values import Json
from workflows.llm.servers import default_label

register = template.Library()


@register.simple_tag(takes_context=True)
def place_in_queue(context: template.Context, handoff: Handoff) -> dict[str, Any]:
    """For a case page: its row, the view that it was opened from, and whether it is one of a group."""
    user, now = context["user"], timezone.now()
    alike = Look().cases(user, now).filter(cause=handoff.cause).exclude(pk=handoff.pk)
    return {
        "row": row_of(handoff, user, now),
        "look": Look.of(context["request"].GET),
        "is_in_group": bool(handoff.cause) and handoff.is_open and alike.exists(),
    }


@dataclass(frozen=True)
class Standing:
    clock: Clock | None
    is_overdue: bool
    coming: str  # what Handrail will do if nobody decides; empty while it will only remind


@register.simple_tag
def due_standing(handoff: Handoff, case: Case) -> Standing:
    clock = Clock.objects.filter(pk=handoff.pk).first()
    is_overdue = bool(handoff.is_open and handoff.due_at and handoff.due_at <= timezone.now())
    if not (handoff.is_open and clock and clock.escalated_at):
        return Standing(clock, is_overdue, "")
    outcome = outcome_for(case, deadline_for(handoff.priority).outcome)
    return Standing(clock, is_overdue, {Outcome.REJECT: "rejected", Outcome.CANCEL: "cancelled"}.get(outcome, ""))


@register.simple_tag
def until(moment: datetime) -> str:
    """A time as "in 5 minutes". The browser keeps it fresh."""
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
        return {"given": given, "similar": [(past, outcome_of(past)) for past in similar_to(handoff, case, user)]}
    situation = Situation.objects.select_related("lesson").filter(pk=handoff.pk).first()
    lesson = situation and situation.lesson
    return {"given": given, "lesson": lesson, "can_teach": situation and not lesson and teaching_in(handoff, case)}


@register.simple_tag
def briefing_on(handoff: Handoff) -> Briefing | None:
    return Briefing.objects.filter(pk=handoff.pk).first()


@register.simple_tag
def briefing_model() -> str:
    return BriefingSettings.current().model or default_label() or ""


@register.simple_tag
def talk_of(handoff: Handoff, reader: User) -> Json | None:
    if (turn := turn_of(handoff)) is None:
        return None
    return shown(handoff, turn, reader) | {"may_write": handoff.is_open and is_open_to(turn, reader)}
