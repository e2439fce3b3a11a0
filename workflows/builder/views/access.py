"""The page on which a builder limits, or agrees to, the tools that would let any visitor reach anyone's records."""

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.access import allow, current_user
from accounts.models import Role, User
from accounts.refusal import Conflict, Refused
from workflows.builder import drafts
from workflows.builder.trials.results import publish_if_passed
from workflows.graph.file import read_workflow
from workflows.lib.values import Json, canonical
from workflows.models import Workflow
from workflows.starts import links
from workflows.starts.open_tools import OpenTool, agree_to, open_tools, opened_by_publishing
from workflows.tools.kinds import settings_or_approval_fault, tool_kind_of
from workflows.tools.reach import Fix

_CHANGED = "The workflow has changed since this page was opened. Look it over again."


@allow(Role.BUILDER)
@require_http_methods(["GET", "POST"])
@never_cache
def workflow_access(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Review the open tools before sharing the form or the chat, or before publishing. `for` says which."""
    workflow, purpose = get_object_or_404(Workflow, pk=workflow_id), request.GET.get("for", "")
    if purpose not in ("form", "chat", "publish") or workflow.published is None:
        raise Http404
    if purpose == "publish" and drafts.has_problems(read_workflow(workflow.draft)):
        messages.warning(request, "The draft has problems. Mend them, then publish it again.")
        return redirect("builder", workflow.pk)
    if request.method == "POST":
        try:
            return _apply(request, workflow, purpose)
        except Refused as refusal:
            messages.error(request, str(refusal))
            return redirect(request.get_full_path())
    tools = _tools_to_review(workflow, purpose)
    rows = [(tool, sorted(_fixes(workflow, tool), key=lambda pair: not pair[1].is_likely)) for tool in tools]
    context = {"workflow": workflow, "purpose": purpose, "rows": rows, "keys": " ".join(tool.key for tool in tools)}
    context["can_fix"] = any(fixes for _, fixes in rows)
    return render(request, "workflows/builder/access.html", context)


def _tools_to_review(workflow: Workflow, purpose: str) -> list[OpenTool]:
    if purpose == "publish":
        opened = opened_by_publishing(workflow, read_workflow(workflow.draft))
        return list({(tool.key, tool.label): tool for _, tools in opened for tool in tools}.values())
    assert workflow.published
    agreed = workflow.links.filter(page=purpose).values_list("agreed", flat=True).first() or []
    return [tool for tool in open_tools(workflow.pk, workflow.published.file) if tool.key not in agreed]


def _fixes(workflow: Workflow, tool: OpenTool) -> list[tuple[str, Fix]]:
    """The fixes that can be made from here, each under a name for the form: those of the workflow's own tools."""
    fixes = tool.reach.fixes() if tool.workflow == workflow.pk and tool.action else ()
    return [(canonical([tool.action, tool.key, fix.label]), fix) for fix in fixes]


def _apply(request: HttpRequest, workflow: Workflow, purpose: str) -> HttpResponse:
    by, tools = current_user(request), _tools_to_review(workflow, purpose)
    if request.POST.get("keys", "").split() != [tool.key for tool in tools]:
        raise Conflict(_CHANGED)
    if request.POST.get("do") == "limit":
        had_changes = workflow.has_unpublished_changes()
        workflow = _limit_tools(workflow, tools, request.POST.getlist("fix"))
        if purpose != "publish" and had_changes:
            messages.warning(request, "The draft has the limit, and other changes too. Publish it, then share it.")
            return redirect("builder", workflow.pk)
        if purpose != "publish" and not _publish(request, workflow, by):
            return redirect("builder", workflow.pk)
        workflow.refresh_from_db()
        if _tools_to_review(workflow, purpose):
            messages.success(request, "Those tools are now limited. These are still open.")
            return redirect(request.get_full_path())
        tools = []
    elif tools and "agree" not in request.POST:
        raise Refused("Tick the box to say that any visitor may do this, or limit the tools.")
    if purpose != "publish":
        links.share_link(workflow, purpose, by, agreed={tool.key for tool in tools})
        return redirect(f"{reverse('workflow_starts', args=[workflow.pk])}#{purpose}")
    with transaction.atomic():
        for link, opened in opened_by_publishing(workflow, read_workflow(workflow.draft)):
            agree_to(link, [tool for tool in opened if tool.key in {shown.key for shown in tools}], by)
    _publish(request, workflow, by)
    return redirect("builder", workflow.pk)


def _limit_tools(workflow: Workflow, tools: list[OpenTool], chosen: list[str]) -> Workflow:
    """Saves the draft with the chosen fixes. Each is worked out again on the tool as the draft has it by then."""
    picked = [(tool, fix.label) for tool in tools for name, fix in _fixes(workflow, tool) if name in chosen]
    if not picked:
        raise Refused("Choose how the requester is known, for at least one tool.")
    file = read_workflow(workflow.draft)
    for tool, label in picked:
        if (action := file.action.get(tool.action)) is None:
            raise Conflict(f"The draft no longer has “{tool.label}”. Publish it first.")
        reaches = (reach for reach in tool_kind_of(action).reaches(action) if reach.words == tool.reach.words)
        if (fix := next((fix for reach in reaches for fix in reach.fixes() if fix.label == label), None)) is None:
            raise Conflict(f"The draft has changed “{tool.label}”. Limit it in the builder, and publish it.")
        data: Json = file.as_json()
        data["actions"] = [other | fix.settings if other["name"] == action.name else other for other in data["actions"]]
        file = read_workflow(data)
        if fault := settings_or_approval_fault(file.action[action.name]):
            raise Refused(f"Then the tool “{tool.label}” {fault}.")
    return drafts.save_draft(workflow.pk, file, revision=workflow.revision)


def _publish(request: HttpRequest, workflow: Workflow, by: User) -> bool:
    try:
        version = publish_if_passed(workflow.pk, by=by, revision=workflow.revision)
    except Refused as refusal:
        messages.warning(request, f"That is saved, but not yet published. {refusal}")
        return False
    messages.success(request, f"Version {version.number} is published.")
    return True
