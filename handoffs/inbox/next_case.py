"""Where an operator goes after deciding a case."""

from django.contrib import messages
from django.db.models import Q
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from accounts.access import signed_in
from accounts.models import User
from handoffs.inbox.filters import Look
from handoffs.models import Handoff


def after_deciding(request: HttpRequest, handoff: Handoff) -> HttpResponse:
    """The case's address says which view it was opened from."""
    user, look = signed_in(request), Look.of(request.GET)
    if not user.operates:
        return redirect("run", handoff.run_id)
    if "next" in request.POST and look.view != "done":
        if following := _next_case(look, user, handoff):
            return redirect(reverse("case", args=[following]) + look.query)
        messages.success(request, "That was the last case for you in this view.")
    return redirect(look.address)


def _next_case(look: Look, user: User, after: Handoff) -> int | None:
    """The one below it in the list, or else the first. Cases that someone else has are passed over."""
    free = look.cases(user, timezone.now()).filter(Q(assignee=None) | Q(assignee=user))
    due = after.due_at or after.created_at
    below = Q(priority__gt=after.priority) | Q(Q(due__gt=due) | Q(due=due, pk__gt=after.pk), priority=after.priority)
    ids = free.alias(due=Coalesce("due_at", "created_at")).values_list("pk", flat=True)
    return ids.filter(below).first() or ids.first()
