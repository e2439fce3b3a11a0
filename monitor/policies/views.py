import re
from dataclasses import dataclass

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from accounts.access import allow, current_user
from accounts.models import Role
from monitor.models import StoredPolicy
from monitor.policies.form import PolicyForm, build_policy_form
from monitor.policies.overview import cost_of_own_rule, high_stakes_warning, render_overview
from monitor.policies.rules import listed_rules
from monitor.policies.stakes_check import all_stored_faults, stored_faults
from monitor.policies.stakes_picker import picker_choices
from monitor.policies.store import (
    StalePolicy,
    own_policies,
    own_policy,
    policy_for,
    preview_policy,
    restore_policy,
    set_policy,
    stored_rules,
    versions_of,
)
from monitor.policies.tallies import tallies_of
from monitor.policies.wording import MODES, describe_changes, describe_reset, describe_unsaved
from monitor.watcher.kinds import ALWAYS_ON, KINDS
from monitor.watcher.policy import PRESETS, BadPolicy, build_policy
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.lib.values import Json
from workflows.models import Workflow

PAGE_SIZE = 25


@dataclass(frozen=True)
class WorkflowRow:
    """A workflow, with the labels of the triggers for which it has its own settings."""

    workflow: Workflow
    changed: list[str]
    warning: str


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def triggers_page(request: HttpRequest, workflow_id: int | None = None) -> HttpResponse:
    """Show a workflow's or the default policy. A POST saves or resets it, or fills in a preset without saving.

    With `?reset`, it shows what a reset would lose.
    """
    workflow, is_reset = optional_workflow_or_404(workflow_id), "reset" in request.POST
    # Read before the form, so that a save in between is noticed rather than overwritten.
    latest = versions_of(workflow).select_related("set_by").first()
    if latest and request.method != "POST" and "reset" in request.GET:
        asked = {"latest": latest, "lost": describe_reset(latest), "kept_rules": stored_rules(latest.content)}
        return render(request, "monitor/policies/reset.html", {"workflow": workflow, **asked})
    seen = posted_version_number(request)
    context: Json = {"latest": latest, "based_on": (latest.number if latest else 0) if seen is None else seen}
    form = build_policy_form(workflow, request.POST if request.method == "POST" and not is_reset else None)
    if preset := PRESETS.get(request.POST.get("preset", "")):
        form = build_policy_form(workflow, form.typed_with(preset.values))
        if form.is_valid():
            context |= {"preset": preset, "unsaved": describe_unsaved(workflow, latest, form.layer())}
    elif is_reset or form.is_valid():
        try:
            layer = {} if is_reset else form.layer()
            by = current_user(request)
            has_changed = set_policy(workflow, layer, by=by, keep_score=True, keep_rules=True, based_on=seen)
        except StalePolicy:
            newer = versions_of(workflow).select_related("set_by")[0]
            missed = describe_changes(versions_of(workflow).filter(number=seen or 0).first(), newer)
            context = {"latest": newer, "based_on": newer.number, "is_stale": True, "missed": missed}
        else:
            messages.success(request, _saved_message(workflow, is_reset) if has_changed else "Nothing had changed.")
            return redirect(request.path)
    return render(request, "monitor/policies/page.html", context | _page_context(workflow, form))


def _saved_message(workflow: Workflow | None, is_reset: bool) -> str:
    if is_reset:
        return "This workflow follows the default again." if workflow else "The original settings are back."
    return "Saved. The settings apply from now on, also to runs that are under way."


def _page_context(workflow: Workflow | None, form: PolicyForm) -> Json:
    workflow_id, own = workflow.pk if workflow else None, own_policy(workflow)
    saved = policy_for(workflow_id)
    policy = preview_policy(workflow, form.layer()) if form.is_valid() else saved
    parts, tallies = render_overview(policy, saved, is_default=workflow is None), tallies_of(workflow_id)
    own_faults = stored_faults(workflow) if workflow else []
    faults = [(workflow, own_faults)] * bool(own_faults) if workflow else all_stored_faults()
    return {
        "workflow": workflow,
        "form": form,
        "stakes_faults": faults,
        "has_own_faults": any(flow == workflow for flow, _ in faults),
        "parts": parts,
        "rows": [(part, parts[f"state-{part.name}"], tallies.get(part.name, {})) for part in form.sections()],
        "false_alarms": dict(policy["risk"])["false_alarms"],
        "business_rules": listed_rules(own, tallies),
        "rule_cost": cost_of_own_rule(workflow_id),
        "can_reset": bool(own.keys() - {BUSINESS_RULES}),
        "modes": MODES.values(),
        "always_on": ALWAYS_ON,
        "workflows": [] if workflow else _list_workflows(own),
    }


def _list_workflows(default: object) -> list[WorkflowRow]:
    """Every workflow with the triggers that it changes. Those with settings of their own come first."""
    own = own_policies()
    listed = [
        WorkflowRow(
            flow, [KINDS[kind].label for kind in own[flow.pk]], high_stakes_warning(build_policy(default, own[flow.pk]))
        )
        if flow.pk in own
        else WorkflowRow(flow, [], "")
        for flow in Workflow.objects.only("name")
    ]
    return sorted(listed, key=lambda row: (not row.changed, row.workflow.name.casefold()))


@allow(Role.ADMIN)
@require_safe
def stakes_choices(request: HttpRequest, workflow_id: int | None = None) -> HttpResponse:
    """The tools, inputs and sample values for the drop-downs under High stakes."""
    return JsonResponse({"tools": picker_choices(optional_workflow_or_404(workflow_id))})


def optional_workflow_or_404(workflow_id: int | None) -> Workflow | None:
    return None if workflow_id is None else get_object_or_404(Workflow.objects.only("name"), pk=workflow_id)


def posted_version_number(request: HttpRequest) -> int | None:
    """The number of the version that was the latest when the page was opened."""
    number = request.POST.get("based_on", "")
    return int(number) if re.fullmatch("[0-9]{1,9}", number) else None


@allow(Role.ADMIN)
@require_safe
def policy_history_page(request: HttpRequest, workflow_id: int | None = None) -> HttpResponse:
    workflow = optional_workflow_or_404(workflow_id)
    page = Paginator(versions_of(workflow).select_related("set_by"), PAGE_SIZE).get_page(request.GET.get("page"))
    listed = list(page)
    earlier = [*listed[1:], _previous_version(listed[-1])] if listed else []
    rows = [(stored, describe_changes(before, stored)) for stored, before in zip(listed, earlier, strict=True)]
    return render(request, "monitor/policies/history.html", {"workflow": workflow, "page": page, "rows": rows})


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def policy_version_page(request: HttpRequest, version_id: int) -> HttpResponse:
    """Show one version of a policy, or on POST restore it."""
    stored = get_object_or_404(StoredPolicy.objects.select_related("set_by"), pk=version_id)
    if request.method == "POST":
        try:
            has_changed = restore_policy(stored, by=current_user(request), based_on=posted_version_number(request))
        except StalePolicy as stale:
            messages.warning(request, f"{stale} Nothing was restored. Check below what restoring would change now.")
            return redirect(request.path)
        except BadPolicy as error:
            messages.error(request, f"Nothing was restored. {error}")
            return redirect(request.path)
        messages.success(request, f"Version {stored.number} is restored." if has_changed else "Nothing had changed.")
        return redirect("workflow_triggers", stored.workflow_id) if stored.workflow_id else redirect("triggers")
    latest = versions_of(stored.workflow)[0]
    context = {
        "workflow": stored.workflow,
        "version": stored,
        "latest": latest,
        "changed": describe_changes(_previous_version(stored), stored),
        "holds": describe_changes(None, stored),
        "restoring": describe_changes(latest, stored),
    }
    return render(request, "monitor/policies/version.html", context)


def _previous_version(stored: StoredPolicy) -> StoredPolicy | None:
    return StoredPolicy.objects.filter(workflow=stored.workflow_id, pk__lt=stored.pk).order_by("-pk").first()
