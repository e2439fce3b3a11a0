from django.http import HttpRequest
from ninja import P, QueryEx, Router, Status

from accounts.models import Role
from accounts.refusal import Refused
from workflows.api import schemas
from workflows.api.conventions import TokenOf
from workflows.lib.values import Json
from workflows.resources.request_body import describe_route
from workflows.resources.uploads import MAX_UPLOAD_BYTES, refuse_if_too_large, store_upload

router = Router(auth=TokenOf(Role.BUILDER), tags=["Runs"])
ABOUT_FILENAME = "The file's name, with its ending."


def read_file_body(request: HttpRequest, filename: str) -> bytes:
    """Return the raw body as a file's bytes. Refuse a multipart form, and a body that is empty or too large."""
    if request.content_type == "multipart/form-data":
        raise Refused("Send the file's bytes as the body, not as a form. With curl, that is --data-binary @FILE.")
    content = request.read(MAX_UPLOAD_BYTES + 1)
    refuse_if_too_large(filename, len(content))
    if not content:
        raise Refused("The request's body is empty. Send the file's bytes as the body.")
    return content


@router.post(
    "/files",
    url_name="files",
    summary="Upload a file for a run",
    response={201: schemas.File},
    openapi_extra=describe_route(body=bytes),
)
def upload_file(request: HttpRequest, filename: QueryEx[str, P(description=ABOUT_FILENAME)]) -> Status[Json]:
    return Status(201, store_upload(filename, read_file_body(request, filename), is_loose=True).as_value)
