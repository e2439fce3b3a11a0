"""Where an operator goes after deciding a case."""

from django.contrib import messages
from django.db.models import Q
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from accounts.access import current_user
from accounts.models import User
from handoffs.inbox.filters import InboxFilter
from handoffs.models import Handoff


def redirect_to_next(request: HttpRequest, handoff: Handoff) -> HttpResponse:
    """Redirect to the next case if asked to, or else to the inbox view it came from; a builder, to the run."""
    user, filters = current_user(request), InboxFilter.from_query(request.GET)
    if not user.operates:
        return redirect("run", handoff.run_id)
    if "next" in request.POST and filters.view != "done":
        if following := _next_case(filters, user, handoff):
            return redirect(reverse("case", args=[following]) + filters.query)
        messages.success(request, "That was the last case for you in this view.")
    return redirect(filters.address)


def _next_case(filters: InboxFilter, user: User, after: Handoff) -> int | None:
    """Return the id of the case below `after` in the list, or else the first. Other people's cases are passed over."""
    free = filters.cases(user, timezone.now()).filter(Q(assignee=None) | Q(assignee=user))
    due = after.due_at or after.created_at
    below = Q(priority__gt=after.priority) | Q(Q(due__gt=due) | Q(due=due, pk__gt=after.pk), priority=after.priority)
    ids = free.alias(due=Coalesce("due_at", "created_at")).values_list("pk", flat=True)
    return ids.filter(below).first() or ids.first()
