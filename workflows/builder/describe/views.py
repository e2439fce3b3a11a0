"""The view that drafts from a description. It streams lines of JSON; hanging up cancels the model's request."""

import json
from typing import Annotated

from django.http import HttpRequest, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.views.decorators.http import require_POST
from pydantic import BaseModel, StringConstraints

from accounts.access import allow
from accounts.models import Role
from accounts.refusal import Refused
from accounts.secrets import UnreadableSecret
from workflows.builder.describe.drafting import draft_workflow
from workflows.llm.servers import server_named
from workflows.resources.request_body import read_body

MAX_LENGTH = 4000


class DescribeBody(BaseModel):
    description: Annotated[str, StringConstraints(strip_whitespace=True)]


@allow(Role.BUILDER)
@require_POST
def draft_from_description(request: HttpRequest) -> HttpResponseBase:
    try:
        description = read_body(request, DescribeBody).description
        if not description:
            raise Refused("Write what the workflow should do.")
        if len(description) > MAX_LENGTH:
            raise Refused(f"The description has {len(description):,} characters. Shorten it to {MAX_LENGTH:,}.")
        if (server := server_named("")) is None:
            raise Refused("Drafting needs a model, and none is set up yet. An admin can add one under Models.")
    except (Refused, UnreadableSecret) as refusal:
        return JsonResponse({"error": str(refusal)}, status=422)
    lines = (json.dumps(line) + "\n" async for line in draft_workflow(server, description))
    return StreamingHttpResponse(lines, content_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})
