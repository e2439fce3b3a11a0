"""Pausing a run from the wall or its page, and giving its case to whoever asked."""

from contextlib import suppress

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect

from accounts import audit
from accounts.access import allow, current_user
from accounts.models import Role, User
from accounts.refusal import Conflict, Refused
from handoffs.cases import signals
from handoffs.cases.access import may_see
from handoffs.inbox.triage import claim
from handoffs.models import Handoff
from monitor.run_page.takeover import TAKEN_OVER, may_take_over, saved_case_rerun_ids
from workflows.engine import broadcast, journal
from workflows.models import Run
from workflows.models.starts import PauseRequest
from workflows.runner.runs import ask_to_pause


def take_over(run: Run, by: User) -> None:
    """Ask the run to pause, with its case for the first who asks. If it has paused already, claim its open case."""
    if saved_case_rerun_ids([run]):
        raise Refused("This run plays back a test case, so it cannot be taken over. Start a test run of your own.")
    with journal.locked(run.pk) as writer:
        if writer.state.ended:
            raise Conflict(already_ended_message(run.pk))
        if not writer.state.pause and not PauseRequest.objects.filter(run=run).exists():
            audit.record(by, "run.paused", run)
            ask_to_pause(run.pk, TAKEN_OVER, by.name)
            broadcast.after_commit(broadcast.run_group(run.pk))
        elif case := Handoff.objects.filter(run=run, status=Handoff.Status.OPEN, is_test=False).first():
            with suppress(Conflict):  # the page that follows says who has it
                claim(case, by)


def already_ended_message(run_id: int) -> str:
    return f"Run {run_id} ended before it could be paused, so there is nothing to take over."


def assign_to_pause_requester(handoff: Handoff, **_: object) -> None:
    """Assign a new case to whoever asked to take its run over, even if a trigger stopped the run first."""
    asked = PauseRequest.objects.filter(run=handoff.run_id, reason=TAKEN_OVER).values("by")
    person = None if handoff.is_test else User.objects.filter(name__in=asked, is_active=True).first()
    if person and person.operates and may_see(person.pk, handoff.pk):
        handoff.assignee = person
        handoff.save(update_fields=["assignee"])
        audit.record(person, "handoff.claimed", handoff)
        signals.case_assigned.send(Handoff, handoff=handoff, by=person)


@allow(Role.OPERATOR, Role.BUILDER)
@require_http_methods(["GET", "POST"])
@never_cache
def take_over_page(request: HttpRequest, run_id: int) -> HttpResponse:
    """A POST asks for the pause. A GET says that the run is pausing, until there is a case to open."""
    user, is_poll = current_user(request), "HX-Request" in request.headers
    # Read first: the request stands until the decision, so a run without one is not about to pause.
    pause_request = PauseRequest.objects.filter(run=run_id).first()
    run = Run.objects.visible_to(user).select_related("workflow").filter(pk=run_id).first()
    if run is None and is_poll:
        messages.warning(request, f"Run {run_id} is now limited to a team that you are not in, so its case is theirs.")
        return HttpResponseClientRedirect(reverse("wall"))
    if run is None:
        raise Http404
    if not may_take_over(user, run):
        raise PermissionDenied
    if request.method == "POST":
        try:
            take_over(run, user)
        except Refused as refusal:
            messages.warning(request, str(refusal))
            return redirect("run", run.pk)
        if not Run.objects.visible_to(user).filter(pk=run_id).exists():  # it slept, and so has paused at once
            return render(request, "handoffs/takeover/pausing.html", {"run": run})
        return redirect("take_over", run.pk)

    next_url = reverse("run", args=[run.pk])
    if case := Handoff.objects.visible_to(user).filter(run=run, status=Handoff.Status.OPEN).first():
        next_url = reverse("case", args=[case.pk])
        if case.assignee not in (None, user):
            messages.warning(request, f"{case.assignee} was first, so this case is theirs.")
    elif run.has_ended:
        messages.warning(request, already_ended_message(run.pk))
    elif pause_request and is_poll:
        return HttpResponse(status=204)
    elif pause_request:
        return render(request, "handoffs/takeover/pausing.html", {"run": run, "asked": pause_request})
    return HttpResponseClientRedirect(next_url) if is_poll else redirect(next_url)
