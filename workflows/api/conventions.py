"""What every API route shares: tokens and roles, JSON bodies, and paged lists."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.http.request import RawPostDataException
from ninja import Schema
from ninja.errors import HttpError
from ninja.security import HttpBearer
from pydantic import BaseModel, Field, ValidationError

from accounts.models import Role, User
from accounts.refusal import Refused
from accounts.tokens import user_for_token
from workflows.graph.mistakes import explain
from workflows.lib.values import BadJson, Json, parse_json

B = TypeVar("B", bound=BaseModel)
M = TypeVar("M", bound=Model)


class TokenOf(HttpBearer):
    """The route's `auth`: a token of someone with one of these roles, or of an admin."""

    def __init__(self, *roles: Role) -> None:
        super().__init__()
        self.roles = roles

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := user_for_token(token):
            if not user.may_act_as(*self.roles):
                needed = " or ".join(dict.fromkeys([*self.roles, Role.ADMIN]))
                raise HttpError(403, f"This needs the role {needed}, and this token has the role {user.role}.")
            request.user = user
        return user


class Page(Schema):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=10**9)

    def of(self, rows: QuerySet[M], describe: Callable[[M], Json]) -> Json:
        return {"items": [describe(row) for row in rows[self.offset : self.offset + self.limit]]}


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
