"""django-ninja's OpenAPI document, completed with what it cannot see: bodies and replies that are handled by hand."""

from functools import cache
from typing import Any

from ninja.openapi.schema import REF_TEMPLATE, OpenAPISchema
from ninja.operation import Operation
from pydantic import TypeAdapter

from accounts.models import Role
from config.api import api
from config.openapi.routes import GROUPS, PARAMETERS, ROUTES, WEBHOOK, About
from config.openapi.shapes import Refusal
from workflows.api.conventions import TokenOf
from workflows.lib.values import Json

PREFIX = "/api/v1"
_SCHEMES = {
    "Token": {"type": "http", "scheme": "bearer", "description": "Made on the account page."},
    "WebhookSecret": {"type": "http", "scheme": "bearer", "description": "Made on the page “Share and start”."},
    "WebhookSecretInAddress": {"type": "apiKey", "in": "query", "name": "secret"},
}


@cache
def document() -> Json:
    made = _Document(api, "/")
    for path, methods in made["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            if route in ROUTES:
                made.complete(route, operation)
    made["info"] |= {"version": "1", "description": "Replies may gain fields from one release to the next."}
    made["components"]["securitySchemes"] = _SCHEMES
    return {**made, "servers": [{"url": PREFIX}], "tags": [{"name": group} for group in GROUPS]}


class _Document(OpenAPISchema):
    def operation_details(self, operation: Operation) -> Json:
        details = super().operation_details(operation) | {"summary": "", "security": []}
        for auth in operation.auth_callbacks:
            if isinstance(auth, TokenOf):
                roles = dict.fromkeys((*auth.roles, Role.ADMIN))
                details |= {"security": [{"Token": []}], "x-roles": [role.value for role in roles]}
        return details

    def complete(self, route: str, operation: Json) -> None:
        group, about = ROUTES[route]
        operation.update(summary=about.summary, description=about.note, tags=[group])
        if about.is_idempotent:
            key = {"type": "string", "maxLength": 200}
            operation["parameters"].append(
                {"in": "header", "name": "Idempotency-Key", "schema": key, "required": False}
            )
        for parameter in operation["parameters"]:
            if parameter["name"] in PARAMETERS:
                parameter["description"] = PARAMETERS[parameter["name"]]
        if about.body is bytes:
            file = {"schema": {"type": "string", "format": "binary"}}
            operation["requestBody"] = {"required": True, "content": {"application/octet-stream": file}}
        elif about.body:
            operation["requestBody"] = {"required": True, "content": self._content(about.body)}
        if route == WEBHOOK:
            content = operation["requestBody"]["content"]
            content["application/x-www-form-urlencoded"] = content["application/json"]
            operation["security"] = [{"WebhookSecret": []}, {"WebhookSecretInAddress": []}]
        (status,) = operation["responses"]
        operation["responses"] = {str(status): {"description": "Done.", "content": self._content(about.reply)}} | {
            code: {"description": cause, "content": self._content(Refusal)}
            for code, cause in _refusals(route, about, operation).items()
        }

    def _content(self, shape: Any) -> Json:
        # Inside a list, a model is given by name instead of being written out.
        schema = TypeAdapter(list[shape]).json_schema(ref_template=REF_TEMPLATE)
        self.add_schema_definitions(schema.get("$defs", {}))
        return {"application/json": {"schema": schema["items"]}}


def _refusals(route: str, about: About, operation: Json) -> dict[str, str]:
    causes = {
        "401": operation["security"] and "The token or secret is missing or wrong.",
        "403": 0 < len(operation.get("x-roles", ())) < len(Role) and "The token's role may not do this.",
        "404": "{" in route and "There is nothing with this id.",
        "409": about.conflict,
        "413": about.body and "The body is too large.",
        "422": "The request is not valid.",
        "429": not operation.get("x-roles") and "Too many requests. Retry-After says how many seconds to wait.",
        "503": "The disk is full, or the database does not answer. Try again later.",
    }
    return {code: cause for code, cause in causes.items() if cause}
