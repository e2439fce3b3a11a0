"""Reading a request's JSON body, for the API, webhooks and the canvas."""

from typing import Any, TypeVar

from django.http import HttpRequest
from django.http.request import RawPostDataException
from pydantic import BaseModel, ValidationError

from accounts.refusal import Refused
from workflows.graph.mistakes import explain
from workflows.lib.values import BadJson, parse_json

B = TypeVar("B", bound=BaseModel)


def json_body(request: HttpRequest) -> Any:
    try:
        return parse_json(request.body)
    except RawPostDataException:
        raise Refused("The request's body is a form. Send JSON instead.") from None
    except BadJson as error:
        raise Refused(f"The request's body {error}.") from None


def read_body(request: HttpRequest, shape: type[B]) -> B:
    try:
        return shape.model_validate(json_body(request))
    except ValidationError as error:
        raise Refused(f"The request's body is not valid: {explain(error)}.") from None
