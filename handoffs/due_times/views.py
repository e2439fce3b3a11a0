"""The Due times page."""

from zoneinfo import ZoneInfo

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from accounts.access import allow, signed_in
from accounts.models import Role
from handoffs.due_times import policy
from handoffs.due_times.forms import DeadlineForm, HoursForm
from handoffs.models import Priority


@allow(Role.ADMIN)
def due_times(request: HttpRequest) -> HttpResponse:
    sent = request.POST if request.method == "POST" else None
    hours = HoursForm.of(policy.stored_hours(), sent)
    deadlines = [DeadlineForm(policy.deadline_for(priority), sent) for priority in Priority]
    if hours.is_valid() and all(one.is_valid() for one in deadlines):
        policy.set_due_times(hours.hours(), [one.deadline() for one in deadlines], by=signed_in(request))
        messages.success(request, "Saved. Cases that are already open keep their due times.")
        return redirect("deadlines")
    working, now = policy.working_hours(), timezone.now()
    examples = [working.after(now, one.row.due_minutes).astimezone(ZoneInfo(working.zone)) for one in deadlines]
    rows = [(one, f"{due:%a} {due.day} {due:%b, %H:%M %Z}") for one, due in zip(deadlines, examples, strict=True)]
    return render(request, "handoffs/due_times/page.html", {"hours": hours, "rows": rows})
