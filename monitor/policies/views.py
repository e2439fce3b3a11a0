"""The Triggers page, for the default policy and each workflow's own, and a policy's earlier versions."""

import re
from dataclasses import dataclass

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from accounts.access import allow, signed_in
from accounts.models import Role
from monitor.models import StoredPolicy
from monitor.policies.form import PolicyForm, form_for
from monitor.policies.glance import glance, warning_of
from monitor.policies.rule_cost import cost_of_own_rule
from monitor.policies.store import (
    Stale,
    own_policies,
    own_policy,
    policy_for,
    policy_with,
    restore_policy,
    set_policy,
    versions_of,
)
from monitor.policies.tallies import tallies_of
from monitor.policies.wording import MODES, changes
from monitor.watcher.kinds import ALWAYS_ON, KINDS
from monitor.watcher.policy import layered
from monitor.watcher.presets import PRESETS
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
    return render(request, "monitor/policies/page.html", context | _page(workflow, form))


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


PAGE_SIZE = 25


def workflow_of(workflow_id: int | None) -> Workflow | None:
    return None if workflow_id is None else get_object_or_404(Workflow.objects.only("name"), pk=workflow_id)


def based_on(request: HttpRequest) -> int | None:
    """The number of the version that was the latest when the page was opened."""
    number = request.POST.get("based_on", "")
    return int(number) if re.fullmatch("[0-9]{1,9}", number) else None


@allow(Role.ADMIN)
@require_safe
def history(request: HttpRequest, workflow_id: int | None = None) -> HttpResponse:
    workflow = workflow_of(workflow_id)
    page = Paginator(versions_of(workflow).select_related("set_by"), PAGE_SIZE).get_page(request.GET.get("page"))
    listed = list(page)
    earlier = [*listed[1:], _before(listed[-1])] if listed else []
    rows = [(one, changes(before, one)) for one, before in zip(listed, earlier, strict=True)]
    return render(request, "monitor/policies/history.html", {"workflow": workflow, "page": page, "rows": rows})


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def version(request: HttpRequest, version_id: int) -> HttpResponse:
    one = get_object_or_404(StoredPolicy.objects.select_related("set_by"), pk=version_id)
    if request.method == "POST":
        try:
            has_changed = restore_policy(one, by=signed_in(request), based_on=based_on(request))
        except Stale as stale:
            messages.warning(request, f"{stale} Nothing was restored. Check below what restoring would change now.")
            return redirect(request.path)
        messages.success(request, f"Version {one.number} is restored." if has_changed else "Nothing had changed.")
        return redirect("workflow_triggers", one.workflow_id) if one.workflow_id else redirect("triggers")
    latest = versions_of(one.workflow)[0]
    context = {
        "workflow": one.workflow,
        "version": one,
        "latest": latest,
        "changed": changes(_before(one), one),
        "holds": changes(None, one),
        "restoring": changes(latest, one),
    }
    return render(request, "monitor/policies/version.html", context)


def _before(one: StoredPolicy) -> StoredPolicy | None:
    return StoredPolicy.objects.filter(workflow=one.workflow_id, pk__lt=one.pk).order_by("-pk").first()
