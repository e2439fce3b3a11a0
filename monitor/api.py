from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router

from accounts.access import signed_in
from accounts.models import Role
from monitor.policies.store import policy_file, set_policy
from workflows.api.conventions import TokenOf
from workflows.lib.values import Json
from workflows.models import Workflow
from workflows.resources.request_body import json_body

router = Router(auth=TokenOf(Role.ADMIN))


@router.get("/workflows/{int:workflow_id}/policy")
def show_policy(request: HttpRequest, workflow_id: int) -> Json:
    return policy_file(get_object_or_404(Workflow, pk=workflow_id))


@router.put("/workflows/{int:workflow_id}/policy")
def replace_policy(request: HttpRequest, workflow_id: int) -> Json:
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    set_policy(workflow, json_body(request), by=signed_in(request))
    return policy_file(workflow)
