"""Describe it. The answer is lines of JSON as they come; a browser that hangs up cancels the model's request."""

import json
from typing import Annotated

from django.http import HttpRequest, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.views.decorators.http import require_POST
from pydantic import BaseModel, StringConstraints

from accounts.access import allow
from accounts.models import Role
from accounts.refusal import Refused
from accounts.secrets import Unreadable
from workflows.builder.describe.drafting import drafting
from workflows.llm.servers import server_named
from workflows.resources.request_body import read_body

LONGEST = 4000


class Described(BaseModel):
    description: Annotated[str, StringConstraints(strip_whitespace=True)]


@allow(Role.BUILDER)
@require_POST
def describe(request: HttpRequest) -> HttpResponseBase:
    try:
        description = read_body(request, Described).description
        if not description:
            raise Refused("Write what the workflow should do.")
        if len(description) > LONGEST:
            raise Refused(f"The description has {len(description):,} characters. Shorten it to {LONGEST:,}.")
        if (server := server_named("")) is None:
            raise Refused("Drafting needs a model, and none is set up yet. An admin can add one under Models.")
    except (Refused, Unreadable) as refusal:
        return JsonResponse({"error": str(refusal)}, status=422)
    lines = (json.dumps(line) + "\n" async for line in drafting(server, description))
    return StreamingHttpResponse(lines, content_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})
