"""Serves the OpenAPI document, and shows it to people."""

import json
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.access import ANYONE_SIGNED_IN, allow, public
from config.openapi.document import PREFIX, document
from config.openapi.routes import ROUTES
from workflows.lib.values import Json
from workflows.starts.addresses import absolute

# A piece of a type's description, and the name of the shape that it links to, if any.
Words = list[tuple[str, str]]
_PLAIN = {"string": "text", "integer": "whole number", "boolean": "true or false"}


@dataclass(frozen=True)
class Row:
    name: str
    kind: Words
    is_required: bool
    about: str


@public
@require_safe
def openapi_json(request: HttpRequest) -> HttpResponse:
    return JsonResponse(document() | {"servers": [{"url": absolute(request, PREFIX)}]})


@allow(*ANYONE_SIGNED_IN)
@require_safe
def api_reference(request: HttpRequest) -> HttpResponse:
    paths, schemas = document()["paths"], document()["components"]["schemas"]
    listed = (route.split() for route in ROUTES)
    operations = [_operation(method, path, paths[path][method.lower()]) for method, path in listed]
    shapes = [
        {"name": name, "about": schema.get("description", ""), "rows": _fields(schema)}
        for name, schema in sorted(schemas.items())
        if "properties" in schema and not name.startswith("Listed")
    ]
    context = {"base": absolute(request, PREFIX), "operations": operations, "shapes": shapes}
    return render(request, "api/reference.html", context)


def _operation(method: str, path: str, operation: Json) -> Json:
    (status, reply), *refusals = operation["responses"].items()
    roles = " or ".join(operation.get("x-roles", ()))
    secret = "The webhook’s secret, as a bearer token or as ?secret=" if operation["security"] else "Only the address"
    return {
        "method": method,
        "path": path,
        "group": operation["tags"][0],
        "summary": operation["summary"],
        "note": operation["description"],
        "needs": f"A token with the role {roles}" if roles else secret,
        "parameters": [
            Row(one["name"], _kind(one["schema"]), one["required"], f"In the {one['in']}. {one.get('description', '')}")
            for one in operation["parameters"]
        ],
        "body": _content(operation["requestBody"]) if "requestBody" in operation else None,
        "status": status,
        "reply": _content(reply),
        "refusals": [(code, refusal["description"]) for code, refusal in refusals],
    }


def _content(part: Json) -> Json:
    schema = next(iter(part["content"].values()))["schema"]
    return {"kind": _kind(schema), "rows": _fields(_resolved(schema))}


def _resolved(schema: Json) -> Json:
    return document()["components"]["schemas"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _fields(schema: Json) -> list[Row]:
    return [
        Row(name, _kind(field), name in schema.get("required", ()), field.get("description", ""))
        for name, field in schema.get("properties", {}).items()
    ]


def _kind(schema: Json) -> Words:
    if "$ref" in schema:
        name, shape = schema["$ref"].rpartition("/")[2], _resolved(schema)
        if name.startswith("Listed"):
            return [("a page of a list", "")]
        return [(name, name)] if "properties" in shape else _kind(shape)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [piece for choice in choices for piece in [(" or ", ""), *_kind(choice)]][1:]
    if "enum" in schema or "const" in schema:
        return [(" or ".join(json.dumps(value) for value in schema.get("enum") or [schema["const"]]), "")]
    if schema.get("type") == "array":
        return [("list of ", ""), *_kind(schema.get("items", {}))]
    formats = {"binary": "the file’s bytes", "date-time": "time (ISO 8601)"}
    kind: str = schema.get("type", "any value")
    return [(formats.get(schema.get("format", "")) or _PLAIN.get(kind, kind), "")]
