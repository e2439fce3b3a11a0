"""The admin's page for the default policy, and for each workflow's own."""

from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods

from accounts.access import allow, signed_in
from accounts.models import Role
from monitor.policies import Stale, own_policies, own_policy, policy_for, policy_with, set_policy, versions_of
from monitor.policy_changes import changes
from monitor.policy_form import PolicyForm, form_for
from monitor.policy_page import glance, warning_of
from monitor.rule_cost import cost_of_own_rule
from monitor.rules.kinds import ALWAYS_ON, KINDS
from monitor.rules.policy import layered
from monitor.rules.presets import PRESETS
from monitor.setting_words import MODES
from monitor.tallies import tallies_of
from monitor.views import backtests, policy_versions
from monitor.views.policy_versions import based_on, workflow_of
from workflows.lib.values import Json
from workflows.models import Workflow


@dataclass(frozen=True)
class Listed:
    """A workflow, with the labels of the triggers for which it has its own settings."""

    workflow: Workflow
    changed: list[str]
    warning: str


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def triggers(request: HttpRequest, workflow_id: int | None = None) -> HttpResponse:
    workflow, is_reset = workflow_of(workflow_id), "reset" in request.POST
    # Read before the form, so that a save in between is noticed rather than overwritten.
    latest = versions_of(workflow).select_related("set_by").first()
    seen = based_on(request)
    context: Json = {"latest": latest, "based_on": (latest.number if latest else 0) if seen is None else seen}
    form = form_for(workflow, request.POST if request.method == "POST" and not is_reset else None)
    if preset := PRESETS.get(request.POST.get("preset", "")):
        form = form_for(workflow, form.typed_with(preset.values))
    elif is_reset or form.is_valid():
        try:
            layer = {} if is_reset else form.layer()
            has_changed = set_policy(workflow, layer, by=signed_in(request), keep_score=True, based_on=seen)
        except Stale:
            newer = versions_of(workflow).select_related("set_by")[0]
            missed = changes(versions_of(workflow).filter(number=seen or 0).first(), newer)
            context = {"latest": newer, "based_on": newer.number, "is_stale": True, "missed": missed}
        else:
            messages.success(request, _done(workflow, is_reset) if has_changed else "Nothing had changed.")
            return redirect(request.path)
    return render(request, "monitor/triggers.html", context | _page(workflow, form))


def _done(workflow: Workflow | None, is_reset: bool) -> str:
    if is_reset:
        return "This workflow follows the default again." if workflow else "The original settings are back."
    return "Saved. The settings apply from now on, also to runs that are under way."


def _page(workflow: Workflow | None, form: PolicyForm) -> Json:
    workflow_id, own = workflow.pk if workflow else None, own_policy(workflow)
    saved = policy_for(workflow_id)
    policy = policy_with(workflow, form.layer()) if form.is_valid() else saved
    parts, tallies = glance(policy, saved, is_default=workflow is None), tallies_of(workflow_id)
    return {
        "workflow": workflow,
        "form": form,
        "parts": parts,
        "rows": [(one, parts[f"state-{one.name}"], tallies.get(one.name, {})) for one in form.sections()],
        "false_alarms": dict(policy["risk"])["false_alarms"],
        "rule_cost": cost_of_own_rule(workflow_id),
        "can_reset": bool(own),
        "modes": MODES.values(),
        "always_on": ALWAYS_ON,
        "workflows": [] if workflow else _listed(own),
    }


def _listed(default: object) -> list[Listed]:
    """Those with settings of their own come first."""
    own = own_policies()
    listed = [
        Listed(one, [KINDS[kind].label for kind in own[one.pk]], warning_of(layered(default, own[one.pk])))
        if one.pk in own
        else Listed(one, [], "")
        for one in Workflow.objects.only("name")
    ]
    return sorted(listed, key=lambda one: (not one.changed, one.workflow.name.casefold()))


urlpatterns = [
    path("triggers/", triggers, name="triggers"),
    path("triggers/<int:workflow_id>/", triggers, name="workflow_triggers"),
    *backtests.urlpatterns,
    *policy_versions.urlpatterns,
]
