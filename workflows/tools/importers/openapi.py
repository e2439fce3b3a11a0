"""Tools from the operations of an OpenAPI 3 or Swagger 2 file. Each address is relative to the service's."""

import re
from dataclasses import dataclass, field
from typing import Any, get_args
from urllib.parse import quote

from accounts.refusal import Refused
from workflows.graph.file import MAX_ACTION_HEADERS, Header, HttpAction, Method
from workflows.lib.address import RESERVED_HEADERS, is_secret_name, without_secrets
from workflows.lib.cpu_budget import CpuBudget
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import Json, as_text, shorten
from workflows.tools.http import headers_fault
from workflows.tools.importers.document import parse_json_or_yaml
from workflows.tools.importers.offer import Offer, collect_offers, import_time_limit, unique_tool_name
from workflows.tools.importers.schemas import MAX_INPUTS, Simplifier, as_dict, as_list, resolve_ref, short_text

MAX_OPERATIONS = 2000


@dataclass(frozen=True)
class OpenApiImport:
    """The tools in a file, and their service's `address`, which is empty if the file does not say."""

    address: str
    offers: list[Offer]


def tools_from_openapi(content: bytes, region: Region = NO_REGION) -> OpenApiImport:
    document = as_dict(parse_json_or_yaml(content, region))
    version = document.get("openapi") or document.get("swagger")
    if not isinstance(version, str | int | float) or not str(version).startswith(("2", "3")):
        raise Refused("This is not an OpenAPI 3 or Swagger 2 file. Ask the service's makers for one.")
    effort = import_time_limit()
    operations = [
        (path, method, item)
        for path, listed in as_dict(document.get("paths")).items()
        if path.startswith("/") and (item := _resolve_path_item(document, path, listed, effort))
        for method in get_args(Method)
        if isinstance(item.get(method.lower()), dict)
    ]
    if not operations:
        raise Refused("This file lists no operations, so there is nothing to add.")
    if len(operations) > MAX_OPERATIONS:
        raise Refused(f"This file lists {len(operations):,} operations. Handrail reads at most {MAX_OPERATIONS:,}.")
    taken: set[str] = set()
    offers = (_offer_from_operation(document, *operation, taken) for operation in operations)
    return OpenApiImport(_server_url(document), collect_offers(offers, effort))


def _resolve_path_item(document: Json, path: str, listed: Any, effort: CpuBudget) -> Json:
    effort.check()
    try:
        return resolve_ref(document, listed)
    except Refused as refusal:
        raise Refused(f"The path {shorten(path, 80)} cannot be read. {refusal}") from None


def _offer_from_operation(document: Json, path: str, method: Method, item: Json, taken: set[str]) -> Offer:
    operation = item[method.lower()]
    summary, more = short_text(operation.get("summary"), 200), short_text(operation.get("description"), 600)
    about = f"{method} {shorten(path, 120)}"
    tool = HttpAction(
        name=unique_tool_name(short_text(operation.get("operationId"), 200) or summary or about, taken),
        description=" ".join(dict.fromkeys(f"{words.rstrip('.')}." for words in (summary, more) if words)) or about,
        effect="read" if method == "GET" else "write",
        method=method,
    )
    about += f" · {shorten(summary or more, 120)}" if summary or more else ""
    try:
        fields, notes = action_fields(document, path, method, item)
    except Refused as refusal:
        return Offer(tool, about, f"Cannot be used. {refusal}", is_usable=False)
    if own := _server_url(operation) or _server_url(item):
        notes.append(f"It has an address of its own, {own}. Set that in the tool after adding it.")
    return Offer(tool.model_copy(update=fields), about, " ".join(notes))


def _server_url(owner: Json) -> str:
    """Return the first server address of a file, path or operation, less secrets, or "" if it has no full one."""
    if host := short_text(owner.get("host"), 200):
        scheme = "http" if owner.get("schemes") == ["http"] else "https"
        address = f"{scheme}://{host}{short_text(owner.get('basePath'), 200)}"
    else:
        server = as_dict(next(iter(as_list(owner.get("servers"))), None))
        variables = as_dict(server.get("variables"))

        def default(gap: re.Match[str]) -> str:
            value = as_dict(variables.get(gap[1])).get("default")
            return shorten(str(value), 100) if isinstance(value, str | int) else gap[0]

        address = re.sub(r"\{([^{}]*)\}", default, short_text(server.get("url"), 400))
    return without_secrets(address).rstrip("/") if re.match(r"https?://[^@/]+(/|$)", address) else ""


MAX_PATH_LENGTH = 1400
_FORM = "application/x-www-form-urlencoded"
_NO_FILES = "It takes a file, or a format other than JSON or a web form."
_GAP = re.compile(r"\{([^{}]*)\}")


@dataclass
class _RequestPlan:
    inputs: Json = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    query: list[str] = field(default_factory=list)
    headers: list[Header] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    body: str = "json"

    def add_input(self, name: str, schema: Json, is_required: bool) -> None:
        self.inputs[name] = schema
        self.required += [name] if is_required else []

    def add_input_for_url_gap(self, name: str, schema: Json) -> str:
        gap = re.sub(r"[^\w-]", "_", name)[:60] or "value"
        while gap in self.inputs:
            gap += "_in_address"
        self.add_input(gap, schema, True)
        return f"{{{gap}}}"


def action_fields(document: Json, path: str, method: str, item: Json) -> tuple[Json, list[str]]:
    """Return an operation's HttpAction fields, and notes for the builder. Raises Refused if it cannot be sent."""
    operation, schemas, request = item[method.lower()], Simplifier(document), _RequestPlan()
    listed = as_list(item.get("parameters")) + as_list(operation.get("parameters"))
    if len(listed) > MAX_INPUTS or len(path) > MAX_PATH_LENGTH or len(_GAP.findall(path)) > 20:
        raise Refused(f"It has over {MAX_INPUTS} inputs, or too long an address.")
    places: dict[str, dict[str, Json]] = {}
    for param in (resolve_ref(document, entry) for entry in listed):
        if name := short_text(param.get("name"), 120):
            places.setdefault(short_text(param.get("in"), 20), {})[name] = param

    def schema_of(parameter: Json) -> Json:
        # In Swagger 2 a parameter is its own schema.
        schema = schemas.simplify(parameter.get("schema", parameter))
        return schema | ({"description": words} if (words := short_text(parameter.get("description"), 300)) else {})

    if method not in ("GET", "DELETE"):
        _add_body_inputs(request, document, operation, places, schemas)
    elif any(
        body.get("required") is True
        for body in (resolve_ref(document, operation.get("requestBody")), *places.get("body", {}).values())
    ):
        raise Refused(f"It needs a body, and Handrail sends none with {method}.")

    path = path.partition("#")[0].replace(" ", "%20")
    gaps = {
        name: request.add_input_for_url_gap(name, schema_of(places.get("path", {}).get(name, {})))
        for name in dict.fromkeys(_GAP.findall(path))
    }
    url = _GAP.sub(lambda gap: gaps[gap[1]], path)
    for name, param in places.get("query", {}).items():
        is_required = param.get("required") is True
        if is_required and is_secret_name(name):
            request.notes.append(f"It needs a key called “{name}” in the address: choose a connection that has it.")
        elif name not in request.inputs:
            request.add_input(name, _query_schema(schema_of(param), param, "swagger" in document), is_required)
            request.query.append(name)
        elif is_required:
            placeholder = request.add_input_for_url_gap(name, schema_of(param))
            url += f"{'&' if '?' in url else '?'}{quote(name, safe='')}={placeholder}"
    for name, param in places.get("header", {}).items():
        if param.get("required") is True and name.lower() not in RESERVED_HEADERS:
            _add_header_or_note(request, name, schema_of(param))
    if len(url) > MAX_PATH_LENGTH:
        raise Refused("Its address is too long.")
    parameters = {"type": "object", "properties": request.inputs, "required": request.required}
    query = request.query if method not in ("GET", "DELETE") else []
    fields = {"url": url, "parameters": parameters, "query": query, "headers": request.headers, "body": request.body}
    return fields, request.notes


def _add_body_inputs(
    request: _RequestPlan, document: Json, operation: Json, places: dict[str, dict[str, Json]], schemas: Simplifier
) -> None:
    """Add the body's fields as inputs, and set how it is sent. Raises Refused for files, or if not JSON or a form."""
    if form := places.get("formData"):
        if any(param.get("type") == "file" for param in form.values()):
            raise Refused(_NO_FILES)
        request.body = "form"
        for name, param in form.items():
            request.add_input(name, schemas.simplify(param), param.get("required") is True)
        return
    if content := as_dict(resolve_ref(document, operation.get("requestBody")).get("content")):
        usable = [kind for kind in content if re.fullmatch(r"application/([\w.+-]{1,80}\+)?json(;.*)?|\*/\*", kind)]
        if not (media := next(iter(usable), _FORM if _FORM in content else "")):
            raise Refused(_NO_FILES)
        if "+json" in media:
            request.headers.append(Header(name="Content-Type", value=media.partition(";")[0]))
        request.body, described = "form" if media == _FORM else "json", as_dict(content[media])
    elif not (described := next(iter(places.get("body", {}).values()), {})):
        return
    schema = schemas.simplify(described.get("schema"))
    if "properties" in schema:
        for name, part in schema["properties"].items():
            request.add_input(name, part, name in schema.get("required", ()))
    elif request.body == "json":
        request.body = "value"
        request.add_input("body", schema, True)


def _query_schema(schema: Json, parameter: Json, is_swagger: bool) -> Json:
    """Turn a list's schema into a text's if the service wants name=a,b, since a list is sent as name=a&name=b."""
    wants_commas = (
        parameter.get("collectionFormat", "csv") == "csv" if is_swagger else parameter.get("explode") is False
    )
    if schema.get("type") != "array" or not wants_commas:
        return schema
    allowed = ", ".join(map(as_text, schema.get("items", {}).get("enum", ())))
    words = f"{schema.get('description', '')} (One or more{allowed and f' of {allowed}'}, with commas between.)"
    return {"type": "string", "description": words.strip()}


def _add_header_or_note(request: _RequestPlan, name: str, schema: Json) -> None:
    """Add a header with its default or first allowed value. If it is secret or cannot be added, leave a note."""
    header = Header(name=name, value=as_text(schema.get("default", schema.get("enum", [""])[0])))
    if is_secret_name(name):
        request.notes.append(f"It needs a secret in the header “{name}”: choose a connection that has it.")
    elif header.value and not headers_fault([header]) and len(request.headers) < MAX_ACTION_HEADERS:
        request.headers.append(header)
    else:
        request.notes.append(f"It needs the header “{name}”. Add that to the tool.")
