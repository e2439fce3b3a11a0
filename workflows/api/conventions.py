"""What every API route shares: tokens and roles, and paged lists."""

from collections.abc import Callable
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from ninja import Schema
from ninja.errors import HttpError
from ninja.security import HttpBearer
from pydantic import BaseModel, Field

from accounts.models import Role, User
from accounts.tokens import user_for_token
from workflows.lib.values import Json

M = TypeVar("M", bound=Model)
T = TypeVar("T")


class TokenOf(HttpBearer):
    """The route's `auth`: a token of someone with one of these roles, or of an admin."""

    def __init__(self, *roles: Role) -> None:
        super().__init__()
        self.roles = roles

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        """Return the token's user and set `request.user`. None for a bad token; raise 403 if the role is wrong."""
        if user := user_for_token(token):
            if not user.may_act_as(*self.roles):
                needed = " or ".join(dict.fromkeys([*self.roles, Role.ADMIN]))
                raise HttpError(403, f"This needs the role {needed}, and this token has the role {user.role}.")
            request.user = user
        return user


class Page(Schema):
    limit: int = Field(100, ge=1, le=1000, description="How many items to give.")
    offset: int = Field(0, ge=0, le=10**9, description="How many items to skip.")

    def of(self, rows: QuerySet[M], describe: Callable[[M], Json]) -> Json:
        """This page of the rows, as a reply."""
        return {"items": [describe(row) for row in rows[self.offset : self.offset + self.limit]]}


class Listed(BaseModel, Generic[T]):
    items: list[T]
