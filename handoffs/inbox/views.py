from dataclasses import replace
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from accounts.access import allow, signed_in
from accounts.models import Role, Team, User
from accounts.polling import polled
from accounts.refusal import Refused
from handoffs.cases.access import may_see, visible_case
from handoffs.inbox import triage
from handoffs.inbox.filters import LONGEST_SEARCH, MOST_WORDS, VIEWS, Look
from handoffs.inbox.lists import counts, listing, row_of
from handoffs.inbox.live import news
from handoffs.inbox.triage import Changes
from handoffs.models import Handoff, Priority
from monitor.watcher.kinds import KINDS
from workflows.models import Workflow


class AssignForm(forms.Form):
    """Each field also sends what it first showed, so that saving one does not undo a colleague's change of another."""

    assignee = forms.ModelChoiceField(
        User.objects.filter(is_active=True, role__in=[Role.OPERATOR, Role.ADMIN]).order_by(Lower("name")),
        label="Person",
        empty_label="Nobody",
        required=False,
        show_hidden_initial=True,
    )
    team = forms.ModelChoiceField(
        Team.objects.order_by(Lower("name")), empty_label="No team", required=False, show_hidden_initial=True
    )
    is_limited = forms.BooleanField(label="Only this team may see it", required=False, show_hidden_initial=True)
    priority = forms.TypedChoiceField(choices=Priority.choices, coerce=int, show_hidden_initial=True)

    def __init__(self, handoff: Handoff, user: User, data: Any = None) -> None:
        initial = {name: getattr(handoff, name) for name in self.base_fields}
        super().__init__(data, initial=initial, auto_id="assign-%s", label_suffix="")
        if not user.is_admin:
            del self.fields["is_limited"]
            if handoff.is_limited:
                self.fields["team"].help_text = "Only this case's team may see it, whichever team that is."

    def changes(self) -> Changes:
        return cast(Changes, {name: self.cleaned_data[name] for name in self.changed_data})


_ONE_CLICK = {"claim": triage.claim, "release": triage.release, "wake": triage.wake}


@allow(Role.OPERATOR)
@require_GET
@never_cache
def inbox(request: HttpRequest, view: str) -> HttpResponse:
    look, user, now = replace(Look.of(request.GET), view=view), signed_in(request), timezone.now()
    numbers = counts(user, now)
    context = {
        "look": look,
        "listing": listing(look, user, now),
        "title": VIEWS[view],
        "tabs": [
            (one, VIEWS[one], replace(look, view=one, page=1, older=0).address, numbers.get(one)) for one in VIEWS
        ],
        "named": look.number and Handoff.objects.visible_to(user).filter(pk=look.number, is_test=False).first(),
        "workflows": Workflow.objects.exclude(published=None).order_by(Lower("name")).values_list("pk", "name"),
        "triggers": KINDS,
        "longest_search": LONGEST_SEARCH,
        "most_words": MOST_WORDS,
    }
    return render(request, "handoffs/inbox/inbox.html", context)


@allow(Role.OPERATOR)
@require_GET
def inbox_news(request: HttpRequest) -> HttpResponse:
    mark, fragments = news(signed_in(request), request.GET, seen="")
    return polled(request, fragments, mark)


@allow(Role.OPERATOR)
@require_http_methods(["GET", "POST"])
@never_cache
def case_triage(request: HttpRequest, handoff_id: int) -> HttpResponse:
    """Answers htmx only, so that neither the list's place nor a half-written decision is lost to a reload."""
    handoff, user = visible_case(request, handoff_id), signed_in(request)
    if request.method == "GET":
        return _dialog(request, handoff, AssignForm(handoff, user))
    form = AssignForm(handoff, user, request.POST) if request.POST.get("do") == "assign" else None
    try:
        said = _change(request.POST.get("do", ""), handoff, user, form)
    except Refused as refusal:
        if form:
            return _dialog(request, handoff, form, str(refusal))
        return _told(request, str(refusal), "warn")
    if not may_see(user.pk, handoff.pk):
        messages.success(request, f"{said} You can no longer see it.")
        return HttpResponseClientRedirect(reverse("inbox"))
    return _told(request, said, "good")


def _change(do: str, handoff: Handoff, user: User, form: AssignForm | None) -> str:
    if form:
        if not form.is_valid():
            raise Refused("One of these is no longer there. Choose again.")
        return triage.reassign(handoff, user, **form.changes())
    if do in _ONE_CLICK:
        return _ONE_CLICK[do](handoff, user)
    if minutes := next((one for one in triage.SNOOZES if do == f"snooze-{one}"), None):
        return triage.snooze(handoff, user, minutes)
    raise Refused("That is not something a case can do. Reload the page and try again.")


def _dialog(request: HttpRequest, handoff: Handoff, form: AssignForm, error: str = "") -> HttpResponse:
    row = row_of(handoff, signed_in(request), timezone.now())
    context = {"row": row, "form": form, "error": error, "snoozes": triage.SNOOZES}
    return trigger_client_event(render(request, "handoffs/inbox/assign.html", context), "triage:ask", after="swap")


def _told(request: HttpRequest, said: str, tone: str) -> HttpResponse:
    """The page's socket brings the change itself."""
    told = render(request, "handoffs/inbox/told.html", {"said": said, "tone": tone})
    return trigger_client_event(told, "triage:done", after="swap")
