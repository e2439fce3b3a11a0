"""What the tool dialog asks of the importers. They only describe tools; the dialog puts those in the draft."""

import base64
from collections.abc import Callable
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field, ValidationError

from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.refusal import Refused
from workflows.lib.address import origin_of
from workflows.lib.values import Json
from workflows.resources.connections.changes import add_connection
from workflows.resources.request_body import read_body
from workflows.tools.importers.curl import read_curl
from workflows.tools.importers.document import LARGEST_FILE
from workflows.tools.importers.mcp import read_server
from workflows.tools.importers.openapi import read_openapi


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
def curl(request: HttpRequest) -> HttpResponse:
    def read() -> Json:
        command = read_body(request, Command)
        reading = read_curl(command.text)
        tool, secret, host = reading.tool, reading.secret, origin_of(reading.tool.url)
        if secret and command.keep_as is not None:
            typed = {"name": command.keep_as, "address": host, **secret.details}
            kept = add_connection(secret.kind, typed, by=signed_in(request))
            tool, secret = tool.model_copy(update={"connection": kept.name}), None
        return {
            "tool": tool.model_dump(mode="json", exclude_none=True),
            "notes": reading.notes,
            "secret": secret and {"label": secret.label, "host": host, "name": urlsplit(host).netloc[:80]},
        }

    return _answer(read)


@allow(Role.BUILDER)
@require_POST
def openapi(request: HttpRequest) -> HttpResponse:
    def read() -> Json:
        try:
            content = base64.b64decode(File.model_validate_json(request.read()).base64)
        except (ValidationError, ValueError):
            raise Refused("The file did not arrive whole. Choose it again.") from None
        service = read_openapi(content)
        return {"address": service.address, "offers": [offer.as_json() for offer in service.offers]}

    return _answer(read)


vars(openapi)["largest_body"] = LARGEST_FILE * 3 // 2


@allow(Role.BUILDER)
@require_POST
def mcp(request: HttpRequest) -> HttpResponse:
    def read() -> Json:
        server = read_body(request, Server)
        return {"offers": [offer.as_json() for offer in read_server(server.url, server.connection)]}

    return _answer(read)


def _answer(read: Callable[[], Json]) -> HttpResponse:
    try:
        return JsonResponse(read())
    except Refused as refusal:
        return JsonResponse({"detail": str(refusal)}, status=422)


urlpatterns = [
    path("tools/curl/", curl, name="import_curl"),
    path("tools/openapi/", openapi, name="import_openapi"),
    path("tools/mcp/", mcp, name="import_mcp"),
]
