"""Where each input of one OpenAPI operation goes: into the path, the query or the body."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote

from accounts.refusal import Refused
from workflows.graph.file import MOST_HEADERS, Header
from workflows.lib.address import RESERVED_HEADERS, is_secret_name
from workflows.lib.values import Json, as_text
from workflows.tools.http import headers_fault
from workflows.tools.importers.schemas import MOST_INPUTS, Schemas, as_dict, as_list, as_words, followed

LONGEST_PATH = 1400
_FORM = "application/x-www-form-urlencoded"
_NO_FILES = "It takes a file, or a format other than JSON or a web form."
_GAP = re.compile(r"\{([^{}]*)\}")


@dataclass
class _Request:
    inputs: Json = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    query: list[str] = field(default_factory=list)
    headers: list[Header] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    body: str = "json"

    def add(self, name: str, schema: Json, is_required: bool) -> None:
        self.inputs[name] = schema
        self.required += [name] if is_required else []

    def add_gap(self, name: str, schema: Json) -> str:
        gap = re.sub(r"[^\w-]", "_", name)[:60] or "value"
        while gap in self.inputs:
            gap += "_in_address"
        self.add(gap, schema, True)
        return f"{{{gap}}}"


def request_of(document: Json, path: str, method: str, item: Json) -> tuple[Json, list[str]]:
    """The fields of its action, and notes for the builder. Raises Refused if Handrail cannot make such a request."""
    operation, schemas, request = item[method.lower()], Schemas(document), _Request()
    listed = as_list(item.get("parameters")) + as_list(operation.get("parameters"))
    if len(listed) > MOST_INPUTS or len(path) > LONGEST_PATH or len(_GAP.findall(path)) > 20:
        raise Refused(f"It has over {MOST_INPUTS} inputs, or too long an address.")
    places: dict[str, dict[str, Json]] = {}
    for one in (followed(document, one) for one in listed):
        if name := as_words(one.get("name"), 120):
            places.setdefault(as_words(one.get("in"), 20), {})[name] = one

    def schema_of(parameter: Json) -> Json:
        # In Swagger 2 a parameter is its own schema.
        schema = schemas.plain(parameter.get("schema", parameter))
        return schema | ({"description": words} if (words := as_words(parameter.get("description"), 300)) else {})

    if method not in ("GET", "DELETE"):
        _add_body(request, document, operation, places, schemas)
    elif any(
        one.get("required") is True
        for one in (followed(document, operation.get("requestBody")), *places.get("body", {}).values())
    ):
        raise Refused(f"It needs a body, and Handrail sends none with {method}.")

    path = path.partition("#")[0].replace(" ", "%20")
    gaps = {
        name: request.add_gap(name, schema_of(places.get("path", {}).get(name, {})))
        for name in dict.fromkeys(_GAP.findall(path))
    }
    url = _GAP.sub(lambda gap: gaps[gap[1]], path)
    for name, one in places.get("query", {}).items():
        is_required = one.get("required") is True
        if is_required and is_secret_name(name):
            request.notes.append(f"It needs a key called “{name}” in the address: choose a connection that has it.")
        elif name not in request.inputs:
            request.add(name, _as_one_value(schema_of(one), one, "swagger" in document), is_required)
            request.query.append(name)
        elif is_required:
            url += f"{'&' if '?' in url else '?'}{quote(name, safe='')}={request.add_gap(name, schema_of(one))}"
    for name, one in places.get("header", {}).items():
        if one.get("required") is True and name.lower() not in RESERVED_HEADERS:
            _add_header(request, name, schema_of(one))
    if len(url) > LONGEST_PATH:
        raise Refused("Its address is too long.")
    parameters = {"type": "object", "properties": request.inputs, "required": request.required}
    query = request.query if method not in ("GET", "DELETE") else []
    return {
        "url": url,
        "parameters": parameters,
        "query": query,
        "headers": request.headers,
        "body": request.body,
    }, request.notes


def _add_body(
    request: _Request, document: Json, operation: Json, places: dict[str, dict[str, Json]], schemas: Schemas
) -> None:
    if form := places.get("formData"):
        if any(one.get("type") == "file" for one in form.values()):
            raise Refused(_NO_FILES)
        request.body = "form"
        for name, one in form.items():
            request.add(name, schemas.plain(one), one.get("required") is True)
        return
    if content := as_dict(followed(document, operation.get("requestBody")).get("content")):
        usable = [kind for kind in content if re.fullmatch(r"application/([\w.+-]{1,80}\+)?json(;.*)?|\*/\*", kind)]
        if not (media := next(iter(usable), _FORM if _FORM in content else "")):
            raise Refused(_NO_FILES)
        if "+json" in media:
            request.headers.append(Header(name="Content-Type", value=media.partition(";")[0]))
        request.body, described = "form" if media == _FORM else "json", as_dict(content[media])
    elif not (described := next(iter(places.get("body", {}).values()), {})):
        return
    schema = schemas.plain(described.get("schema"))
    if "properties" in schema:
        for name, part in schema["properties"].items():
            request.add(name, part, name in schema.get("required", ()))
    elif request.body == "json":
        request.body = "value"
        request.add("body", schema, True)


def _as_one_value(schema: Json, parameter: Json, is_swagger: bool) -> Json:
    """A list in a query is sent as name=a&name=b. A service that wants name=a,b is given a text."""
    wants_commas = (
        parameter.get("collectionFormat", "csv") == "csv" if is_swagger else parameter.get("explode") is False
    )
    if schema.get("type") != "array" or not wants_commas:
        return schema
    allowed = ", ".join(map(as_text, schema.get("items", {}).get("enum", ())))
    words = f"{schema.get('description', '')} (One or more{allowed and f' of {allowed}'}, with commas between.)"
    return {"type": "string", "description": words.strip()}


def _add_header(request: _Request, name: str, schema: Json) -> None:
    header = Header(name=name, value=as_text(schema.get("default", schema.get("enum", [""])[0])))
    if is_secret_name(name):
        request.notes.append(f"It needs a secret in the header “{name}”: choose a connection that has it.")
    elif header.value and not headers_fault([header]) and len(request.headers) < MOST_HEADERS:
        request.headers.append(header)
    else:
        request.notes.append(f"It needs the header “{name}”. Add that to the tool.")
