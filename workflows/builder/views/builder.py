from collections.abc import Callable
from typing import Literal

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from pydantic import BaseModel

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Conflict, Refused
from workflows.builder import canvas, drafts
from workflows.builder.signals import draft_analysed
from workflows.builder.trials import reruns
from workflows.builder.trials.results import publish_if_passed
from workflows.graph.file import BadWorkflow, WorkflowFile, read_workflow
from workflows.lib.values import Json
from workflows.llm.servers import default_label
from workflows.models import Table, Workflow
from workflows.resources.request_body import read_body
from workflows.resources.sources import source_choices
from workflows.starts.open_tools import opened_by_publishing


class Revision(BaseModel):
    revision: int


class Publishing(Revision):
    """With test cases, the first request starts them, and a second says on what grounds to publish."""

    cases: Literal["run", "passed", "anyway"] = "run"


class Draft(Revision):
    """With `set_aside`, the file lost to another tab's work: it is kept under Versions, and is not the draft."""

    file: Json
    set_aside: bool = False


@allow(Role.BUILDER)
@require_GET
@never_cache
def builder(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Show the canvas on which a workflow is edited."""
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    file, is_admin = read_workflow(workflow.draft), current_user(request).is_admin
    boot = {
        "key": workflow.key,
        "file": file.as_json(),
        **_revision_and_analysis(workflow, file),
        "published": workflow.published and workflow.published.number,
        "catalogue": canvas.block_catalogue(),
        **_picker_data(request, workflow, file),
        "urls": {
            "draft": reverse("workflow_draft", args=[workflow.pk]),
            "describe": reverse("workflow_describe"),
            "choices": reverse("workflow_choices", args=[workflow.pk]),
            "publish": reverse("workflow_publish", args=[workflow.pk]),
            "test": reverse("workflow_test", args=[workflow.pk]),
            "test_results": reverse("test_results", args=[workflow.pk]),
            "cases": reverse("workflow_tests", args=[workflow.pk]),
            "versions": reverse("workflow_versions", args=[workflow.pk]),
            "dashboard": f"{reverse('dashboard')}?workflow={workflow.pk}",
            "calibration": reverse("workflow_calibration", args=[workflow.pk]),
            "memories": reverse("workflow_memories", args=[workflow.pk]),
            "run_page": reverse("run", args=[0]),
            "run_cancel": reverse("run_cancel", args=[0]),
            "run_save_case": reverse("run_save_case", args=[0]),
            "run": reverse("run_new", args=[workflow.pk]),
            "runs": f"{reverse('runs')}?workflow={workflow.pk}",
            "starts": reverse("workflow_starts", args=[workflow.pk]),
            "workflows": reverse("workflows"),
            "tables": reverse("tables"),
            **{importer: reverse(f"import_{importer}") for importer in ("curl", "openapi", "mcp")},
            "triggers": reverse("workflow_triggers", args=[workflow.pk]) if is_admin else None,
            "rules": reverse("business_rules", args=[workflow.pk]) if is_admin else None,
            "models": reverse("models") if is_admin else None,
        },
    }
    return render(request, "workflows/builder/canvas.html", {"workflow": workflow, "boot": boot})


@allow(Role.BUILDER)
@require_GET
@never_cache
def workflow_choices(request: HttpRequest, workflow_id: int) -> HttpResponse:
    return _reply_json(workflow_id, lambda workflow: _picker_data(request, workflow, read_workflow(workflow.draft)))


@allow(Role.BUILDER)
@require_http_methods(["PUT"])
def workflow_draft(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Save the draft that the canvas sends."""

    def save(workflow: Workflow) -> Json:
        draft = read_body(request, Draft)
        file = read_workflow(draft.file)
        if draft.set_aside:
            drafts.set_aside(workflow.pk, file, by=current_user(request))
            return {}
        try:
            workflow = drafts.save_draft(workflow.pk, file, revision=draft.revision)
        except Conflict:
            # A save whose reply was lost is sent again, and finds its own work there.
            workflow.refresh_from_db()
            if workflow.draft != file.as_json():
                raise
        return _revision_and_analysis(workflow, file)

    return _reply_json(workflow_id, save)


@allow(Role.BUILDER)
@require_POST
def workflow_publish(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Publish the draft and reply with the version. If it has test cases, a first request only starts them."""

    def publish(workflow: Workflow) -> Json:
        body, by = read_body(request, Publishing), current_user(request)
        draft = read_workflow(workflow.draft)
        if (
            workflow.revision == body.revision
            and not drafts.has_problems(draft)
            and opened_by_publishing(workflow, draft)
        ):
            return {"review": f"{reverse('workflow_access', args=[workflow.pk])}?for=publish"}
        if body.cases == "run" and workflow.cases.exists():
            reruns.run_cases(workflow.pk, by=by, revision=body.revision)
            return {"version": None}
        version = publish_if_passed(workflow.pk, by=by, revision=body.revision, anyway=body.cases == "anyway")
        return {"version": version.number}

    return _reply_json(workflow_id, publish)


def _picker_data(request: HttpRequest, workflow: Workflow, file: WorkflowFile) -> Json:
    tables = Table.objects.order_by("name")
    return {
        "tables": [{"name": table.name, "columns": [column["name"] for column in table.columns]} for table in tables],
        "workflow_inputs": canvas.published_inputs(),
        "sources": source_choices(current_user(request)),
        "models": canvas.model_choices(file),
        "has_model": default_label() is not None,
        "samples": canvas.recent_values(workflow.pk, file),
    }


def _revision_and_analysis(workflow: Workflow, file: WorkflowFile) -> Json:
    analysis = canvas.analyse_workflow(file)
    draft_analysed.send(Workflow, workflow=workflow, file=file, analysis=analysis)
    return {"revision": workflow.revision, "analysis": analysis, "changed": workflow.has_unpublished_changes()}


def _reply_json(workflow_id: int, handle: Callable[[Workflow], Json]) -> HttpResponse:
    """Reply with what `handle` makes of the workflow, or with its error: 409 for a conflict, 422 for a refusal."""
    try:
        return JsonResponse(handle(get_object_or_404(Workflow, pk=workflow_id)))
    except (Refused, BadWorkflow) as error:
        return JsonResponse({"detail": str(error)}, status=409 if isinstance(error, Conflict) else 422)
