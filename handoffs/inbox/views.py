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

from accounts.access import allow, current_user
from accounts.models import Role, Team, User
from accounts.refusal import Refused
from accounts.sockets import poll_response
from handoffs.cases.access import may_see, visible_case
from handoffs.inbox import triage
from handoffs.inbox.filters import MAX_SEARCH_LENGTH, MAX_SEARCH_WORDS, VIEWS, InboxFilter
from handoffs.inbox.lists import counts_by_view, inbox_row, load_inbox_page
from handoffs.inbox.live import inbox_updates
from handoffs.inbox.triage import AssignmentChanges
from handoffs.models import Handoff, Priority
from monitor.watcher.kinds import KINDS
from workflows.models import Workflow


class AssignForm(forms.Form):
    """Assigns a case. Each field also sends what it first showed, so that saving does not undo a colleague's change."""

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
        """Start from the case's current values. Only an admin gets the field that limits it to its team."""
        initial = {name: getattr(handoff, name) for name in self.base_fields}
        super().__init__(data, initial=initial, auto_id="assign-%s", label_suffix="")
        if not user.is_admin:
            del self.fields["is_limited"]
            if handoff.is_limited:
                self.fields["team"].help_text = "Only this case's team may see it, whichever team that is."

    def changes(self) -> AssignmentChanges:
        return cast(AssignmentChanges, {name: self.cleaned_data[name] for name in self.changed_data})


_ONE_CLICK = {"claim": triage.claim, "release": triage.release, "wake": triage.unsnooze}


@allow(Role.OPERATOR)
@require_GET
@never_cache
def inbox_page(request: HttpRequest, view: str) -> HttpResponse:
    filters, user, now = replace(InboxFilter.from_query(request.GET), view=view), current_user(request), timezone.now()
    numbers, first_page = counts_by_view(user, now), replace(filters, page=1, older=0)
    context = {
        "look": filters,
        "listing": load_inbox_page(filters, user, now),
        "title": VIEWS[view],
        "tabs": [(tab, VIEWS[tab], replace(first_page, view=tab).address, numbers.get(tab)) for tab in VIEWS],
        "named": filters.number and Handoff.objects.visible_to(user).filter(pk=filters.number, is_test=False).first(),
        "workflows": Workflow.objects.exclude(published=None).order_by(Lower("name")).values_list("pk", "name"),
        "triggers": KINDS,
        "longest_search": MAX_SEARCH_LENGTH,
        "most_words": MAX_SEARCH_WORDS,
    }
    return render(request, "handoffs/inbox/inbox.html", context)


@allow(Role.OPERATOR)
@require_GET
def poll_inbox_updates(request: HttpRequest) -> HttpResponse:
    mark, fragments = inbox_updates(current_user(request), request.GET, seen="")
    return poll_response(request, fragments, mark)


@allow(Role.OPERATOR)
@require_http_methods(["GET", "POST"])
@never_cache
def case_triage(request: HttpRequest, handoff_id: int) -> HttpResponse:
    """Claim, assign or snooze a case. It answers htmx only, so no reload loses the list's place or a typed decision."""
    handoff, user = visible_case(request, handoff_id), current_user(request)
    if request.method == "GET":
        return _render_assign_dialog(request, handoff, AssignForm(handoff, user))
    form = AssignForm(handoff, user, request.POST) if request.POST.get("do") == "assign" else None
    try:
        message = _apply_triage_action(request.POST.get("do", ""), handoff, user, form)
    except Refused as refusal:
        if form:
            return _render_assign_dialog(request, handoff, form, str(refusal))
        return _render_message(request, str(refusal), "warn")
    if not may_see(user.pk, handoff.pk):
        messages.success(request, f"{message} You can no longer see it.")
        return HttpResponseClientRedirect(reverse("inbox"))
    return _render_message(request, message, "good")


def _apply_triage_action(action: str, handoff: Handoff, user: User, form: AssignForm | None) -> str:
    if form:
        if not form.is_valid():
            raise Refused("One of these is no longer there. Choose again.")
        return triage.reassign(handoff, user, **form.changes())
    if action in _ONE_CLICK:
        return _ONE_CLICK[action](handoff, user)
    if minutes := next((length for length in triage.SNOOZES if action == f"snooze-{length}"), None):
        return triage.snooze(handoff, user, minutes)
    raise Refused("That is not something a case can do. Reload the page and try again.")


def _render_assign_dialog(request: HttpRequest, handoff: Handoff, form: AssignForm, error: str = "") -> HttpResponse:
    row = inbox_row(handoff, current_user(request), timezone.now())
    context = {"row": row, "form": form, "error": error, "snoozes": triage.SNOOZES}
    return trigger_client_event(render(request, "handoffs/inbox/assign.html", context), "triage:ask", after="swap")


def _render_message(request: HttpRequest, message: str, tone: str) -> HttpResponse:
    """Render the message that ends a triage action. The page's socket brings the change itself."""
    told = render(request, "handoffs/inbox/told.html", {"said": message, "tone": tone})
    return trigger_client_event(told, "triage:done", after="swap")
