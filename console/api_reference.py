"""The OpenAPI document that django-ninja derives from the routes, and the page that shows it to people."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from ninja.openapi.schema import REF_TEMPLATE, OpenAPISchema
from ninja.operation import Operation
from pydantic import BaseModel, Field, TypeAdapter

from accounts.access import ANYONE_SIGNED_IN, allow, public
from accounts.models import Role
from console.api import api
from workflows.api.conventions import TokenOf
from workflows.lib.values import Json
from workflows.starts.links import absolute_url

PREFIX = "/api/v1"
_SECURITY_SCHEMES = {
    "Token": {"type": "http", "scheme": "bearer", "description": "Made on the account page."},
    "WebhookSecret": {"type": "http", "scheme": "bearer", "description": "Made on the page “Share and start”."},
    "WebhookSecretInAddress": {"type": "apiKey", "in": "query", "name": "secret"},
}
# A piece of a type's description, and the name of the shape that it links to, if any.
TypeDescription = list[tuple[str, str]]
_PLAIN_TYPE_NAMES = {"string": "text", "integer": "whole number", "boolean": "true or false"}


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and what to do about it.")


class _Document(OpenAPISchema):
    def operation_details(self, operation: Operation) -> Json:
        """Describes an operation, adding the roles that may call it and the refusals that follow from its form."""
        details: Json = {"security": []} | super().operation_details(operation)
        for auth in operation.auth_callbacks:
            if isinstance(auth, TokenOf):
                roles = [role.value for role in dict.fromkeys((*auth.roles, Role.ADMIN))]
                details |= {"security": [{"Token": []}], "x-roles": roles}
        if body := details.get("requestBody"):
            details["requestBody"] = body | {"content": self._with_schemas(body["content"])}
        status, reply = next(iter(details["responses"].items()))
        refusal = self._with_schemas({"application/json": {"schema": Refusal}})
        details["responses"] = {
            str(status): {"description": "Done.", "content": self._with_schemas(reply["content"])},
            **{code: {"description": cause, "content": refusal} for code, cause in _refusals(operation, details)},
        }
        return details

    def _with_schemas(self, content: Json) -> Json:
        """Returns `content` with a JSON Schema wherever the route gave a Python type (see `describe_route`)."""
        return {media_type: {"schema": self._json_schema(part["schema"])} for media_type, part in content.items()}

    def _json_schema(self, shape: Any) -> Any:
        if isinstance(shape, dict):
            return shape
        # Inside a list, a model is given by name instead of being written out.
        schema = TypeAdapter(list[shape]).json_schema(ref_template=REF_TEMPLATE)
        self.add_schema_definitions(schema.get("$defs", {}))
        return schema["items"]


def _refusals(operation: Operation, details: Json) -> list[tuple[str, str]]:
    """Returns each error status that the operation can answer, with its cause."""
    roles = details.get("x-roles", ())
    causes = {
        "401": details["security"] and "The token or secret is missing or wrong.",
        "403": 0 < len(roles) < len(Role) and "The token's role may not do this.",
        "404": "{" in operation.path and "There is nothing with this id.",
        "409": details["responses"].get(409, {}).get("description"),
        "413": "requestBody" in details and "The body is too large.",
        "422": "The request is not valid.",
        "429": not roles and "Too many requests. Retry-After says how many seconds to wait.",
        "503": "The disk is full, or the database does not answer. Try again later.",
    }
    return [(code, cause) for code, cause in causes.items() if cause]


@cache
def openapi_document() -> Json:
    """Returns the OpenAPI document, without the server's address, which depends on the request."""
    spec = _Document(api, "/")
    spec["components"]["securitySchemes"] = _SECURITY_SCHEMES
    tags = dict.fromkeys(route["tags"][0] for methods in spec["paths"].values() for route in methods.values())
    return {**spec, "tags": [{"name": tag} for tag in tags]}


@dataclass(frozen=True)
class FieldRow:
    name: str
    kind: TypeDescription
    is_required: bool
    about: str


@public
@require_safe
def openapi_json(request: HttpRequest) -> HttpResponse:
    return JsonResponse(openapi_document() | {"servers": [{"url": absolute_url(request, PREFIX)}]})


@allow(*ANYONE_SIGNED_IN)
@require_safe
def api_reference(request: HttpRequest) -> HttpResponse:
    paths, schemas = openapi_document()["paths"], openapi_document()["components"]["schemas"]
    operations = [_operation_context(method, path, route) for path in paths for method, route in paths[path].items()]
    shapes = [
        {"name": name, "about": schema.get("description", ""), "rows": _field_rows(schema)}
        for name, schema in sorted(schemas.items())
        if "properties" in schema and not name.startswith("Listed")
    ]
    context = {"base": absolute_url(request, PREFIX), "operations": operations, "shapes": shapes}
    return render(request, "api/reference.html", context)


def _operation_context(method: str, path: str, operation: Json) -> Json:
    (status, reply), *refusals = operation["responses"].items()
    roles = " or ".join(operation.get("x-roles", ()))
    secret = "The webhook’s secret, as a bearer token or as ?secret=" if operation["security"] else "Only the address"
    return {
        "method": method.upper(),
        "path": path,
        "group": operation["tags"][0],
        "summary": operation["summary"],
        "note": operation.get("description", ""),
        "needs": f"A token with the role {roles}" if roles else secret,
        "parameters": [_parameter_row(parameter) for parameter in operation["parameters"]],
        "body": _body_type_and_fields(operation["requestBody"]) if "requestBody" in operation else None,
        "status": status,
        "reply": _body_type_and_fields(reply),
        "refusals": [(code, refusal["description"]) for code, refusal in refusals],
    }


def _parameter_row(parameter: Json) -> FieldRow:
    about = f"In the {parameter['in']}. {parameter.get('description', '')}"
    return FieldRow(parameter["name"], _describe_type(parameter["schema"]), parameter["required"], about)


def _body_type_and_fields(part: Json) -> Json:
    schema = next(iter(part["content"].values()))["schema"]
    return {"kind": _describe_type(schema), "rows": _field_rows(_resolve_ref(schema))}


def _resolve_ref(schema: Json) -> Json:
    schemas = openapi_document()["components"]["schemas"]
    return schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _field_rows(schema: Json) -> list[FieldRow]:
    return [
        FieldRow(name, _describe_type(field), name in schema.get("required", ()), field.get("description", ""))
        for name, field in schema.get("properties", {}).items()
    ]


def _describe_type(schema: Json) -> TypeDescription:
    """Words a JSON schema's type, as pieces of (text, the name of the shape to link to or "")."""
    if "$ref" in schema:
        name, shape = schema["$ref"].rpartition("/")[2], _resolve_ref(schema)
        if name.startswith("Listed"):
            return [("a page of a list", "")]
        return [(name, name)] if "properties" in shape else _describe_type(shape)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [piece for choice in choices for piece in [(" or ", ""), *_describe_type(choice)]][1:]
    if "enum" in schema or "const" in schema:
        return [(" or ".join(json.dumps(value) for value in schema.get("enum") or [schema["const"]]), "")]
    if schema.get("type") == "array":
        return [("list of ", ""), *_describe_type(schema.get("items", {}))]
    formats = {"binary": "the file’s bytes", "date-time": "time (ISO 8601)"}
    kind: str = schema.get("type", "any value")
    return [(formats.get(schema.get("format", "")) or _PLAIN_TYPE_NAMES.get(kind, kind), "")]
