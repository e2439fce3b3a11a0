"""The operations of an OpenAPI 3 or Swagger 2 file. Each tool's address is relative to the service's."""

import re
from dataclasses import dataclass
from typing import Any, get_args

from accounts.refusal import Refused
from workflows.graph.file import HttpAction, Method
from workflows.lib.address import without_secrets
from workflows.lib.effort import Effort
from workflows.lib.values import Json, shorten
from workflows.tools.importers.document import read_document
from workflows.tools.importers.offer import Offer, gathered, reading_effort, tool_name
from workflows.tools.importers.operation import request_of
from workflows.tools.importers.schemas import as_dict, as_list, as_words, followed

MOST_OPERATIONS = 2000


@dataclass(frozen=True)
class Service:
    """`address` is empty if the file does not say."""

    address: str
    offers: list[Offer]


def read_openapi(content: bytes) -> Service:
    document = as_dict(read_document(content))
    version = document.get("openapi") or document.get("swagger")
    if not isinstance(version, str | int | float) or not str(version).startswith(("2", "3")):
        raise Refused("This is not an OpenAPI 3 or Swagger 2 file. Ask the service's makers for one.")
    effort = reading_effort()
    operations = [
        (path, method, item)
        for path, listed in as_dict(document.get("paths")).items()
        if path.startswith("/") and (item := _path_item(document, path, listed, effort))
        for method in get_args(Method)
        if isinstance(item.get(method.lower()), dict)
    ]
    if not operations:
        raise Refused("This file lists no operations, so there is nothing to add.")
    if len(operations) > MOST_OPERATIONS:
        raise Refused(f"This file lists {len(operations):,} operations. Handrail reads at most {MOST_OPERATIONS:,}.")
    taken: set[str] = set()
    offers = (_offer(document, *operation, taken) for operation in operations)
    return Service(_address(document), gathered(offers, effort))


def _path_item(document: Json, path: str, listed: Any, effort: Effort) -> Json:
    effort.check()
    try:
        return followed(document, listed)
    except Refused as refusal:
        raise Refused(f"The path {shorten(path, 80)} cannot be read. {refusal}") from None


def _offer(document: Json, path: str, method: Method, item: Json, taken: set[str]) -> Offer:
    operation = item[method.lower()]
    summary, more = as_words(operation.get("summary"), 200), as_words(operation.get("description"), 600)
    about = f"{method} {shorten(path, 120)}"
    tool = HttpAction(
        name=tool_name(as_words(operation.get("operationId"), 200) or summary or about, taken),
        description=" ".join(dict.fromkeys(f"{words.rstrip('.')}." for words in (summary, more) if words)) or about,
        effect="read" if method == "GET" else "write",
        method=method,
    )
    about += f" · {shorten(summary or more, 120)}" if summary or more else ""
    try:
        fields, notes = request_of(document, path, method, item)
    except Refused as refusal:
        return Offer(tool, about, f"Cannot be used. {refusal}", is_usable=False)
    if own := _address(operation) or _address(item):
        notes.append(f"It has an address of its own, {own}. Set that in the tool after adding it.")
    return Offer(tool.model_copy(update=fields), about, " ".join(notes))


def _address(owner: Json) -> str:
    if host := as_words(owner.get("host"), 200):
        scheme = "http" if owner.get("schemes") == ["http"] else "https"
        address = f"{scheme}://{host}{as_words(owner.get('basePath'), 200)}"
    else:
        server = as_dict(next(iter(as_list(owner.get("servers"))), None))
        variables = as_dict(server.get("variables"))

        def default(gap: re.Match[str]) -> str:
            value = as_dict(variables.get(gap[1])).get("default")
            return shorten(str(value), 100) if isinstance(value, str | int) else gap[0]

        address = re.sub(r"\{([^{}]*)\}", default, as_words(server.get("url"), 400))
    return without_secrets(address).rstrip("/") if re.match(r"https?://[^@/]+(/|$)", address) else ""
