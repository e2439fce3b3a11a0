"""The tool dialog's imports from curl, OpenAPI and MCP. They only describe tools; the dialog adds them."""

import base64
from collections.abc import Callable
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field, ValidationError

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from workflows.lib.address import origin_of
from workflows.lib.values import Json
from workflows.models.workspace import current_region
from workflows.resources.connections.changes import add_connection
from workflows.resources.request_body import read_body
from workflows.tools.importers.curl import tool_from_curl
from workflows.tools.importers.document import MAX_OPENAPI_BYTES
from workflows.tools.importers.mcp import fetch_mcp_offers
from workflows.tools.importers.openapi import tools_from_openapi


class Command(BaseModel):
    text: str
    keep_as: str | None = None


class Server(BaseModel):
    url: str = Field(max_length=2000)
    connection: str = Field("", max_length=80)


class File(BaseModel):
    base64: str


@allow(Role.BUILDER)
@require_POST
def import_curl(request: HttpRequest) -> HttpResponse:
    """Describe a curl command as a tool. With `keep_as`, its secret is saved as a connection of that name."""

    def read() -> Json:
        command = read_body(request, Command)
        parsed = tool_from_curl(command.text)
        tool, secret, host = parsed.tool, parsed.secret, origin_of(parsed.tool.url)
        if secret and command.keep_as is not None:
            typed = {"name": command.keep_as, "address": host, **secret.details}
            saved = add_connection(secret.kind, typed, by=current_user(request))
            tool, secret = tool.model_copy(update={"connection": saved.name}), None
        return {
            "tool": tool.model_dump(mode="json", exclude_none=True),
            "notes": parsed.notes,
            "secret": secret and {"label": secret.label, "host": host, "name": urlsplit(host).netloc[:80]},
        }

    return _json_or_refusal(read)


@allow(Role.BUILDER)
@require_POST
def import_openapi(request: HttpRequest) -> HttpResponse:
    """Reply with the tools that an OpenAPI file, sent in base64, offers. Nothing is saved."""

    def read() -> Json:
        try:
            content = base64.b64decode(File.model_validate_json(request.read()).base64)
        except (ValidationError, ValueError):
            raise Refused("The file did not arrive whole. Choose it again.") from None
        service = tools_from_openapi(content, current_region())
        return {"address": service.address, "offers": [offer.as_json() for offer in service.offers]}

    return _json_or_refusal(read)


vars(import_openapi)["largest_body"] = MAX_OPENAPI_BYTES * 3 // 2


@allow(Role.BUILDER)
@require_POST
def import_mcp(request: HttpRequest) -> HttpResponse:
    def read() -> Json:
        server = read_body(request, Server)
        return {"offers": [offer.as_json() for offer in fetch_mcp_offers(server.url, server.connection)]}

    return _json_or_refusal(read)


def _json_or_refusal(read: Callable[[], Json]) -> HttpResponse:
    try:
        return JsonResponse(read())
    except Refused as refusal:
        return JsonResponse({"detail": str(refusal)}, status=422)


urlpatterns = [
    path("tools/curl/", import_curl, name="import_curl"),
    path("tools/openapi/", import_openapi, name="import_openapi"),
    path("tools/mcp/", import_mcp, name="import_mcp"),
]
