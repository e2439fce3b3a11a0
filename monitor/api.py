from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field, create_model

from accounts.access import current_user
from accounts.models import Role
from monitor.policies.stakes_check import refuse_new_faults
from monitor.policies.store import policy_file, set_policy
from monitor.watcher.policy import BUILT_IN_POLICY, validate_layer
from workflows.api.conventions import TokenOf
from workflows.lib.values import Json
from workflows.models import Workflow
from workflows.resources.request_body import describe_route, json_body

router = Router(auth=TokenOf(Role.ADMIN), tags=["Workflows"])


def _optional_settings_field(kind: str) -> tuple[Any, Any]:
    """A pydantic field for one trigger's settings. None is required: a policy names only what it changes."""
    # A factory keeps a default unstated.
    settings = type(BUILT_IN_POLICY[kind]).model_fields.items()
    optional: Json = {name: (field.rebuild_annotation(), Field(default_factory=dict)) for name, field in settings}
    return create_model(f"{kind.title()}Settings", **optional), Field(default_factory=dict)


_layers: Json = {kind: _optional_settings_field(kind) for kind in BUILT_IN_POLICY}
Policy = create_model("Policy", **_layers)


@router.get(
    "/workflows/{int:workflow_id}/policy",
    summary="Read a workflow's own policy",
    openapi_extra=describe_route(reply=Policy),
)
def show_policy(request: HttpRequest, workflow_id: int) -> Json:
    return policy_file(get_object_or_404(Workflow, pk=workflow_id))


@router.put(
    "/workflows/{int:workflow_id}/policy",
    summary="Replace a workflow's own policy",
    description="It overrides the default key by key, but the lists of High stakes add to the default's.",
    openapi_extra=describe_route(body=Policy, reply=Policy),
)
def replace_policy(request: HttpRequest, workflow_id: int) -> Json:
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    layer = validate_layer(json_body(request))
    refuse_new_faults(workflow, layer)
    set_policy(workflow, layer, by=current_user(request))
    return policy_file(workflow)
