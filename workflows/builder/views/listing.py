from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from workflows.builder import drafts
from workflows.builder.checks import problems_in
from workflows.graph.file import WorkflowFile, read_workflow
from workflows.llm.servers import default_label
from workflows.models import InstalledSample, Run, Workflow, Workspace
from workflows.resources.uploads import takes_files


@allow(Role.BUILDER)
@require_GET
def workflows(request: HttpRequest) -> HttpResponse:
    archived, search = "archived" in request.GET, request.GET.get("search", "").strip()[:120]
    listed = Workflow.objects.filter(is_archived=archived)
    if words := search.casefold().split():
        # Not in SQL: SQLite ignores letter case only in ASCII.
        names = listed.values_list("pk", "name")
        listed = listed.filter(pk__in=[pk for pk, name in names if all(word in name.casefold() for word in words)])
    page = Paginator(listed.select_related("published").order_by("-updated_at"), 50).get_page(request.GET.get("page"))
    samples = list(InstalledSample.objects.exclude(workflow=None).values_list("workflow_id", flat=True))
    is_new = not Run.objects.filter(started_by=current_user(request)).exists()
    context = {
        "page": page,
        "archived": archived,
        "search": search,
        "rows": [(workflow, workflow.has_unpublished_changes()) for workflow in page],
        "samples": samples,
        "first_try": listed.filter(pk__in=samples).first() if is_new and not (search or archived) else None,
        "has_model": default_label() is not None,
        "offers_region": current_user(request).is_admin and not Workspace.objects.exists(),
    }
    return render(request, "workflows/builder/list.html", context)


@allow(Role.BUILDER)
@require_POST
def workflow_new(request: HttpRequest) -> HttpResponse:
    workflow = drafts.create_workflow(WorkflowFile(format=1, name="Untitled workflow"), by=current_user(request))
    return redirect("builder", workflow.pk)


@allow(Role.BUILDER)
@require_http_methods(["GET", "POST"])
@takes_files
def workflow_import(request: HttpRequest) -> HttpResponse:
    error = ""
    if request.method == "POST":
        try:
            if (file := request.FILES.get("file")) is None:
                raise Refused("Choose a workflow file first.")
            with_policy = "without_policy" not in request.POST
            workflow, left_out = drafts.import_workflow(file.read(), by=current_user(request), with_policy=with_policy)
        except Refused as refusal:
            error = str(refusal)
        else:
            has_problems = any(problem.blocking for problem in problems_in(read_workflow(workflow.draft)))
            todo = " Its problems list what is still missing here." if has_problems else ""
            messages.success(request, f"“{workflow.name}” is imported as a draft.{todo}")
            if left_out:
                why = "Only an admin can set what is not stricter than the default, so these follow the default"
                messages.warning(request, f"{why}: {'; '.join(left_out)}.")
            return redirect("builder", workflow.pk)
    return render(request, "workflows/builder/import.html", {"error": error}, status=422 if error else 200)


@allow(Role.BUILDER)
@require_GET
def workflow_export(request: HttpRequest, workflow_id: int) -> HttpResponse:
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    response = JsonResponse(drafts.export_draft(workflow), json_dumps_params={"indent": 2, "ensure_ascii": False})
    name = slugify(workflow.name, allow_unicode=True) or "workflow"
    response["Content-Disposition"] = content_disposition_header(True, f"{name}.json") or ""
    return response


@allow(Role.BUILDER)
@require_POST
def workflow_duplicate(request: HttpRequest, workflow_id: int) -> HttpResponse:
    copy = drafts.duplicate_workflow(get_object_or_404(Workflow, pk=workflow_id), by=current_user(request))
    messages.success(request, "This is the copy, with the same triggers and test cases. It is not published or shared.")
    return redirect("builder", copy.pk)


@allow(Role.BUILDER)
@require_POST
def workflow_archive(request: HttpRequest, workflow_id: int) -> HttpResponse:
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    try:
        drafts.archive(workflow, by=current_user(request))
        messages.success(request, f"“{workflow.name}” is archived, so nothing can start it. Find it under Archived.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("workflows")


@allow(Role.BUILDER)
@require_POST
def workflow_unarchive(request: HttpRequest, workflow_id: int) -> HttpResponse:
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    drafts.unarchive(workflow, by=current_user(request))
    messages.success(request, f"“{workflow.name}” is restored, with its ways of being started.")
    return redirect("workflows")


urlpatterns = [
    path("workflows/import/", workflow_import, name="workflow_import"),
    path("workflows/<int:workflow_id>/export/", workflow_export, name="workflow_export"),
    path("workflows/<int:workflow_id>/duplicate/", workflow_duplicate, name="workflow_duplicate"),
    path("workflows/<int:workflow_id>/archive/", workflow_archive, name="workflow_archive"),
    path("workflows/<int:workflow_id>/unarchive/", workflow_unarchive, name="workflow_unarchive"),
]
