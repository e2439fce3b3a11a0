from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import P, Query, QueryEx, Router, Status

from accounts.access import current_user
from accounts.models import Role
from workflows.api import schemas
from workflows.api.conventions import Listed, Page, TokenOf
from workflows.builder import drafts
from workflows.builder.trials.results import publish_if_passed, run_cases_and_wait
from workflows.graph.file import read_workflow
from workflows.lib.values import Json
from workflows.models import Webhook, Workflow
from workflows.resources.request_body import describe_route, json_body
from workflows.starts import webhooks
from workflows.starts.links import absolute_url

router = Router(auth=TokenOf(Role.BUILDER), tags=["Workflows"])


def _workflow_json(workflow: Workflow) -> Json:
    version = workflow.published and workflow.published.number
    return {"id": workflow.pk, "key": str(workflow.key), "name": workflow.name, "version": version}


@router.get("/workflows", summary="List workflows", response=Listed[schemas.Workflow])
def list_workflows(request: HttpRequest, page: Query[Page]) -> Json:
    workflows = Workflow.objects.select_related("published").only("name", "key", "published__number")
    return page.of(workflows.order_by("pk"), _workflow_json)


@router.post(
    "/workflows",
    summary="Make a workflow",
    description="It may be unfinished. Of its `policy`, a builder brings only what is stricter than the default.",
    response={201: schemas.NewWorkflow},
    openapi_extra=describe_route(body=schemas.ExportedWorkflow),
)
def create_workflow(request: HttpRequest) -> Status[Json]:
    workflow, left_out = drafts.create_with_policy(json_body(request), by=current_user(request))
    return Status(201, _workflow_json(workflow) | {"settings_left_out": left_out})


@router.put(
    "/workflows/{int:workflow_id}",
    summary="Replace the draft",
    description="A `policy` in the file is ignored: the workflow keeps its own.",
    response=schemas.Workflow,
    openapi_extra=describe_route(body=schemas.ExportedWorkflow),
)
def replace_draft(request: HttpRequest, workflow_id: int) -> Json:
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    return _workflow_json(drafts.save_draft(workflow.pk, read_workflow(drafts.without_policy(json_body(request)))))


@router.get(
    "/workflows/{int:workflow_id}/export",
    summary="Export the draft, without secrets",
    openapi_extra=describe_route(reply=schemas.ExportedWorkflow),
)
def export_draft(request: HttpRequest, workflow_id: int) -> Json:
    return drafts.export_draft(get_object_or_404(Workflow, pk=workflow_id))


@router.post("/workflows/{int:workflow_id}/publish", summary="Publish the draft", response=schemas.Workflow)
def publish(
    request: HttpRequest,
    workflow_id: int,
    anyway: QueryEx[bool, P(description="Publishes without running the test cases.")] = False,
    open_to_anyone: QueryEx[
        bool, P(description="Agrees that a shared link's visitors reach anyone's records.")
    ] = False,
) -> Json:
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    if not anyway:
        run_cases_and_wait(workflow, by=current_user(request))
    version = publish_if_passed(workflow.pk, by=current_user(request), anyway=anyway, open_to_anyone=open_to_anyone)
    return _workflow_json(version.workflow)


@router.post(
    "/workflows/{int:workflow_id}/webhook",
    summary="Make the webhook, or replace its secret",
    description="Its address stays the same, and an earlier secret stops working.",
    response=schemas.Webhook,
)
def make_webhook(request: HttpRequest, workflow_id: int) -> Json:
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    secret = webhooks.make_secret(workflow, by=current_user(request))
    return {"url": absolute_url(request, webhooks.path_of(Webhook.objects.get(workflow=workflow))), "secret": secret}
