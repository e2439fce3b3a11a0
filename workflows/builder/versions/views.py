from itertools import pairwise

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from accounts.access import allow, current_user
from accounts.models import Role
from workflows.builder.drafts import restore_version, version_history
from workflows.builder.versions.compare import compare_files
from workflows.graph.file import WorkflowFile, read_workflow
from workflows.models import Version, Workflow

DRAFT = "draft"


@allow(Role.BUILDER)
@require_GET
@never_cache
def workflow_versions(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """List the versions and compare two: by default the newest with a changed draft, else the newest two."""
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    versions = list(version_history(workflow).select_related("made_by").defer("content"))
    labels = {DRAFT: "The draft"} | {str(version.pk): _version_label(version) for version in versions}
    numbered = [str(version.pk) for version in versions if version.number]
    changed = workflow.has_unpublished_changes()
    usual = numbered[1::-1] if len(numbered) > 1 and not changed else [next(iter(numbered), DRAFT), DRAFT]
    old, new = (
        asked if (asked := request.GET.get(side, "")) in labels else otherwise
        for side, otherwise in zip(("from", "to"), usual, strict=True)
    )
    earlier = dict(pairwise(numbered))
    context = {
        "workflow": workflow,
        "rows": [(version, labels[str(version.pk)], earlier.get(str(version.pk))) for version in versions],
        "changed": changed,
        "labels": labels,
        "old": old,
        "new": new,
        "changes": compare_files(_draft_or_version_file(workflow, old), _draft_or_version_file(workflow, new)),
    }
    return render(request, "workflows/builder/versions/page.html", context)


@allow(Role.BUILDER)
@require_POST
def version_restore(request: HttpRequest, workflow_id: int, version_id: int) -> HttpResponse:
    version = get_object_or_404(version_history(get_object_or_404(Workflow, pk=workflow_id)), pk=version_id)
    set_aside = restore_version(version, by=current_user(request))
    kept = " The draft that it replaced is kept under Versions." if set_aside else ""
    messages.success(request, f"{_version_label(version)} is now the draft. Runs use it once you publish.{kept}")
    return redirect("builder", workflow_id)


def _version_label(version: Version) -> str:
    if version.number:
        return f"Version {version.number}"
    return f"Earlier draft {version.workflow.versions.filter(is_set_aside=True, pk__lte=version.pk).count()}"


def _draft_or_version_file(workflow: Workflow, key: str) -> WorkflowFile:
    return read_workflow(workflow.draft) if key == DRAFT else workflow.versions.get(pk=key).file


urlpatterns = [
    path("workflows/<int:workflow_id>/versions/", workflow_versions, name="workflow_versions"),
    path("workflows/<int:workflow_id>/versions/<int:version_id>/restore/", version_restore, name="version_restore"),
]
