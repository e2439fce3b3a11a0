"""Reading what a request sends, and declaring it for the API reference. For the API, webhooks and the canvas."""

from typing import Any, TypeVar

from django.http import HttpRequest, QueryDict
from django.http.request import RawPostDataException
from pydantic import BaseModel, ValidationError

from accounts.refusal import Refused
from workflows.graph.problems import explain_validation_error
from workflows.lib.values import BadJson, Json, clean_text, parse_json

B = TypeVar("B", bound=BaseModel)
_IDEMPOTENCY_KEY = {
    "in": "header",
    "name": "Idempotency-Key",
    "schema": {"type": "string", "maxLength": 200},
    "required": False,
    "description": "The same key gives the same run, so a request can safely be sent again.",
}


def clean_query(sent: QueryDict) -> QueryDict:
    """Returns a copy of a query or form, with each character that no database stores replaced."""
    cleaned = QueryDict(mutable=True)
    for name, values in sent.lists():
        cleaned.setlist(clean_text(name), [clean_text(value) for value in values])
    return cleaned


def json_body(request: HttpRequest, *, keeps_digits: bool = False) -> Any:
    try:
        return parse_json(request.body, keeps_digits=keeps_digits)
    except RawPostDataException:
        raise Refused("The request's body is a form. Send JSON instead.") from None
    except BadJson as error:
        raise Refused(f"The request's body {error}.") from None


def read_body(request: HttpRequest, shape: type[B]) -> B:
    try:
        return shape.model_validate(json_body(request))
    except ValidationError as error:
        raise Refused(f"The request's body is not valid: {explain_validation_error(error)}.") from None


def describe_route(*, body: Any = None, reply: Any = None, conflict: str = "", starts_run: bool = False) -> Json:
    """Returns a route's `openapi_extra`: what django-ninja cannot tell from its signature and its `response`.

    `body` is the type that the view reads by itself (`bytes` for a file), so that it can answer 404 first and word
    its own refusals. `reply` is the type of an answer that is sent as it is stored, without that type's defaults.
    `conflict` says when the route answers 409. A route that `starts_run` takes an Idempotency-Key.
    """
    extra: Json = {"responses": {}}
    if body:
        media_type = "application/octet-stream" if body is bytes else "application/json"
        extra["requestBody"] = {"required": True, "content": {media_type: {"schema": body}}}
    if reply:
        extra["responses"][200] = {"content": {"application/json": {"schema": reply}}}
    if starts_run:
        extra["parameters"] = [_IDEMPOTENCY_KEY]
        conflict = "The workflow is archived or not published, or the Idempotency-Key was used with other input."
    if conflict:
        extra["responses"][409] = {"description": conflict}
    return extra
