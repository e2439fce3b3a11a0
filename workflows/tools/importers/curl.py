"""A tool from a curl command. Its values become inputs, and a secret in it never becomes part of the tool."""

import base64
import re
from dataclasses import dataclass, field
from typing import Any, get_args
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from accounts.refusal import Refused
from workflows.graph.file import MOST_HEADERS, Header, HttpAction, Method
from workflows.lib.address import GAP, RESERVED_HEADERS, is_secret_name, origin_of
from workflows.lib.values import BadJson, Json, as_text, clean_text, parse_json, shorten
from workflows.tools.http import headers_fault
from workflows.tools.importers.command_line import options_in
from workflows.tools.importers.offer import tool_name
from workflows.tools.importers.schemas import DEEPEST, MOST_INPUTS

Options = dict[str, list[str]]
_BROWSERS = re.compile(r"sec-.*|accept-(encoding|language)|user-agent|referer|origin|priority|pragma|cache-control|dnt")
_STAND_IN = re.compile(r"\$[{(]?[A-Z_]+[})]?$|<.*>|\{.*\}|(?i:your[_ -])|^[A-Z_]*(KEY|TOKEN|SECRET)$|\.\.\.|^[xX*]+$")
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


@dataclass(frozen=True)
class Secret:
    """`details` are those of a connection of this `kind`."""

    kind: str
    label: str
    details: dict[str, str] = field(repr=False)


@dataclass(frozen=True)
class Reading:
    tool: HttpAction
    secret: Secret | None
    notes: list[str]


def read_curl(command: str) -> Reading:
    options = options_in(clean_text(command))
    if options["form"] or options["upload-file"] or options["config"]:
        raise Refused("This command sends or reads a file, which a tool cannot do.")
    address, notes = _address(options), list[str]()
    secrets = [_basic(pair) for pair in options["user"]]
    secrets += [Secret("bearer", "a bearer token", {"secret": token}) for token in options["oauth2-bearer"]]
    if address.username:
        secrets.append(_basic(f"{unquote(address.username)}:{unquote(address.password or '')}"))
    headers = _headers(options, secrets)
    body, values = _body(options)
    method = _method(options, has_body=body is not None)
    query = _pairs("&".join([address.query, *map(_encoded, options["url-query"])]))
    if method in ("GET", "DELETE"):
        if values and body != "form":
            raise Refused(f"This command sends a body with {method}, and Handrail sends none with it.")
        query, values = query | values, {}
    for name in [name for name in query if is_secret_name(name) or name.lower() == "appid"]:
        details = {"place": "query", "key_name": name, "secret": as_text(query.pop(name))}
        secrets.append(Secret("api_key", f"“{name}” in the address", details))
    for name in filter(is_secret_name, list(values)):
        del values[name]
        notes.append(f"“{name}” looks like a secret and was left out. Ask the service how to send it in a header.")

    url = origin_of(address.geturl()) + re.sub(r"(?<=/):([A-Za-z]\w*)|\$?\{\{?([\w-]+)\}?\}", r"{\1\2}", address.path)
    for name in query.keys() & values.keys():
        url += f"{'&' if '?' in url else '?'}{quote(name, safe='')}={{{tool_name(name, set())}_in_address}}"
        del query[name]
    inputs = {name: {"type": "string"} for name in GAP.findall(url)}
    inputs |= {name: _schema(name, value) for name, value in (query | values).items()}
    if len(url) > 2000 or len(inputs) > MOST_INPUTS or any(len(name) > 120 or not name.strip() for name in inputs):
        raise Refused(
            f"A tool takes at most {MOST_INPUTS} inputs with names of 1 to 120 characters, and an address of 2,000."
        )
    thing = next((part for part in reversed(address.path.split("/")) if re.fullmatch(r"[A-Za-z_.-]{3,}", part)), "")
    tool = HttpAction(
        name=tool_name(f"{method} {thing or address.hostname}", set()),
        effect="read" if method == "GET" else "write",
        method=method,
        url=url,
        parameters={"type": "object", "properties": inputs, "required": list(inputs)},
        headers=headers,
        query=[] if method in ("GET", "DELETE") else list(query),
        body=body if body and method not in ("GET", "DELETE") else "json",
    )
    real = [
        one
        for one in secrets
        if not any(_STAND_IN.search(one.details.get(name, "")[:200]) for name in ("secret", "username"))
    ]
    if secrets and not real:
        notes.append(f"The command has a stand-in for a secret ({secrets[0].label}). Add yours as a connection.")
    notes += [f"A tool has one connection, so another secret was left out ({other.label})." for other in real[1:5]]
    return Reading(tool, next(iter(real), None), notes)


def _address(options: Options) -> SplitResult:
    if len(options["url"]) != 1:
        raise Refused("This command should have exactly one web address. Check its quotation marks.")
    url = options["url"][0].strip().replace(" ", "%20")
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
    except ValueError:
        parts = urlsplit("")
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or not origin_of(parts.geturl())
        or re.search("[${<]", parts.hostname)
    ):
        raise Refused("The command's address cannot be read. It should look like https://shop.example/orders.")
    if parts.hostname == "hooks.slack.com":
        raise Refused(
            "This address is itself a secret. Add it under Connections as a chat webhook, for a Notify block."
        )
    return parts


def _method(options: Options, *, has_body: bool) -> Method:
    usual = "HEAD" if options["head"] else "POST" if has_body and not options["get"] else "GET"
    methods: dict[str, Method] = {method: method for method in get_args(Method)}
    if (method := (options["request"] or [usual])[-1].upper()) not in methods:
        raise Refused(f"A tool can use the methods {', '.join(methods)}, and not “{shorten(method, 20)}”.")
    return methods[method]


def _headers(options: Options, secrets: list[Secret]) -> list[Header]:
    """The plain ones. The others are added to `secrets`."""
    plain, cookies = [], [f"Cookie: {cookie}" for cookie in options["cookie"] if "=" in cookie]
    for line in options["header"] + cookies:
        name, _, value = (part.strip() for part in line.partition(":"))
        is_usual_type = name.lower() == "content-type" and value.startswith(("application/json", "application/x-www"))
        if not value or is_usual_type or name.lower() in RESERVED_HEADERS or _BROWSERS.fullmatch(name.lower()):
            continue
        if is_secret_name(name[:120]) or _looks_random(value):
            secrets.append(_header_secret(name, value))
            continue
        plain.append(Header(name=name[:120], value=value[:2000]))
        if fault := headers_fault(plain[-1:]) or (
            (len(plain) > MOST_HEADERS or value[2000:]) and "has too many headers, or too long a one"
        ):
            raise Refused(f"This command {fault}.")
    return plain


def _header_secret(name: str, value: str) -> Secret:
    scheme, _, rest = value.partition(" ")
    if name.lower() == "authorization" and scheme.lower() == "bearer":
        return Secret("bearer", "a bearer token", {"secret": rest.strip()})
    if name.lower() == "authorization" and scheme.lower() == "basic":
        try:
            return _basic(base64.b64decode(rest, validate=True).decode())
        except ValueError:
            pass  # then it is sent just as it stands
    return Secret("api_key", f"the header {shorten(name, 60)}", {"place": "header", "key_name": name, "secret": value})


def _basic(pair: str) -> Secret:
    username, _, password = pair.partition(":")
    return Secret("basic", "a user name and password", {"username": username, "secret": password})


def _body(options: Options) -> tuple[Any, Json]:
    """How it is sent, or None with no body, and its values."""
    if any(data.startswith("@") for data in options["data"] + options["json"]):
        raise Refused("This command takes its data from a file. Put the file's text in place of the @ and its name.")
    parts = [*options["json"], *options["data"], *options["data-raw"], *map(_encoded, options["data-urlencode"])]
    if not (text := "&".join(parts).strip()):
        return "json" if parts else None, {}
    if text.startswith(("{", "[")):
        try:
            data = parse_json(text)
        except BadJson as error:
            raise Refused(f"The data in this command {error}.") from None
        return ("json", data) if isinstance(data, dict) else ("value", {"body": data})
    if not re.match(r"[^\s<=]+=", text):
        raise Refused("The data in this command is neither JSON nor a web form, so a tool cannot send it.")
    return "form", _pairs(text)


def _encoded(pair: str) -> str:
    name, mark, value = pair.partition("=")
    return name + mark + quote(value, safe="")


def _pairs(text: str) -> Json:
    found: dict[str, list[str]] = {}
    for name, value in parse_qsl(text, keep_blank_values=True):
        found.setdefault(clean_text(name), []).append(clean_text(value))
    return {name: values if values[1:] else values[0] for name, values in found.items()}


def _schema(name: str, value: Any, depth: int = 0) -> Json:
    schema: Json = {"type": _TYPES[type(value)]} if value is not None else {}
    if isinstance(value, dict | list) and (depth >= DEEPEST or is_secret_name(name[:120])):
        return schema
    if isinstance(value, dict):
        return schema | {"properties": {key: _schema(key, item, depth + 1) for key, item in value.items()}}
    if isinstance(value, list):
        return schema | {"items": _schema(name, value[0], depth + 1) if value else {}}
    is_shown = (text := as_text(value)) and not is_secret_name(name[:120]) and not _looks_random(text)
    return schema | ({"description": f"For example: {shorten(text, 80)}"} if is_shown else {})


def _looks_random(text: str) -> bool:
    """A key under a name that does not give it away."""
    return any(re.search("[0-9]", word) and re.search("[A-Za-z]", word) for word in re.findall(r"[\w=-]{20,}", text))
