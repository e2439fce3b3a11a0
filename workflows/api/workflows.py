from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status

from accounts.access import signed_in
from accounts.models import Role
from workflows.api.conventions import Page, TokenOf
from workflows.builder import drafts
from workflows.builder.trials.results import publish_if_passed, run_and_wait
from workflows.graph.file import read_workflow
from workflows.lib.values import Json
from workflows.models import Workflow
from workflows.resources.request_body import json_body

router = Router(auth=TokenOf(Role.BUILDER))


def _describe(workflow: Workflow) -> Json:
    version = workflow.published and workflow.published.number
    return {"id": workflow.pk, "key": str(workflow.key), "name": workflow.name, "version": version}


@router.get("/workflows")
def list_workflows(request: HttpRequest, page: Query[Page]) -> Json:
    workflows = Workflow.objects.select_related("published").only("name", "key", "published__number")
    return page.of(workflows.order_by("pk"), _describe)


@router.post("/workflows", response={201: Json})
def create_workflow(request: HttpRequest) -> Status[Json]:
    return Status(201, _describe(drafts.create_workflow(read_workflow(json_body(request)), by=signed_in(request))))


@router.put("/workflows/{int:workflow_id}")
def replace_draft(request: HttpRequest, workflow_id: int) -> Json:
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    return _describe(drafts.save_draft(workflow.pk, read_workflow(json_body(request))))


@router.get("/workflows/{int:workflow_id}/export")
def export_draft(request: HttpRequest, workflow_id: int) -> Json:
    return drafts.exported(get_object_or_404(Workflow, pk=workflow_id))


@router.post("/workflows/{int:workflow_id}/publish")
def publish(request: HttpRequest, workflow_id: int, anyway: bool = False) -> Json:
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    if not anyway:
        run_and_wait(workflow, by=signed_in(request))
    return _describe(publish_if_passed(workflow.pk, by=signed_in(request), anyway=anyway).workflow)
