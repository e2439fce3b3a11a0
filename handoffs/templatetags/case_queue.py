from typing import Any

from django import template
from django.utils import timezone

from handoffs.models import Handoff
from handoffs.queue.filters import Look
from handoffs.queue.lists import row_of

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
