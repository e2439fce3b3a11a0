"""A tool from a curl command. Its values become inputs, its secrets are left out, and no file in it is opened."""

import base64
import re
import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, get_args
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from accounts.refusal import Refused
from workflows.graph.file import MAX_ACTION_HEADERS, Header, HttpAction, Method
from workflows.lib.address import GAP, RESERVED_HEADERS, is_secret_name, origin_of
from workflows.lib.values import BadJson, Json, as_text, clean_text, parse_json, shorten
from workflows.tools.http import headers_fault
from workflows.tools.importers.offer import unique_tool_name
from workflows.tools.importers.schemas import MAX_INPUTS, MAX_SCHEMA_DEPTH

Options = dict[str, list[str]]
_BROWSER_HEADERS = re.compile(
    r"sec-.*|accept-(encoding|language)|user-agent|referer|origin|priority|pragma|cache-control|dnt"
)
_PLACEHOLDER = re.compile(
    r"\$[{(]?[A-Z_]+[})]?$|<.*>|\{.*\}|(?i:your[_ -])|^[A-Z_]*(KEY|TOKEN|SECRET)$|\.\.\.|^[xX*]+$"
)
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


@dataclass(frozen=True)
class Secret:
    """A secret found in the command. `details` are those of a connection of this `kind`."""

    kind: str
    label: str
    details: dict[str, str] = field(repr=False)


@dataclass(frozen=True)
class CurlImport:
    tool: HttpAction
    secret: Secret | None
    notes: list[str]


def tool_from_curl(command: str) -> CurlImport:
    options = parse_options(clean_text(command))
    if options["form"] or options["upload-file"] or options["config"]:
        raise Refused("This command sends or reads a file, which a tool cannot do.")
    address, notes = _sole_url_or_refuse(options), list[str]()
    secrets = [_basic_auth_secret(pair) for pair in options["user"]]
    secrets += [Secret("bearer", "a bearer token", {"secret": token}) for token in options["oauth2-bearer"]]
    if address.username:
        secrets.append(_basic_auth_secret(f"{unquote(address.username)}:{unquote(address.password or '')}"))
    headers = _plain_headers(options, secrets)
    body, values = _parse_body(options)
    method = _http_method(options, has_body=body is not None)
    query = _parse_query("&".join([address.query, *map(_quote_value, options["url-query"])]))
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
        url += f"{'&' if '?' in url else '?'}{quote(name, safe='')}={{{unique_tool_name(name, set())}_in_address}}"
        del query[name]
    inputs = {name: {"type": "string"} for name in GAP.findall(url)}
    inputs |= {name: _infer_schema(name, value) for name, value in (query | values).items()}
    if len(url) > 2000 or len(inputs) > MAX_INPUTS or any(len(name) > 120 or not name.strip() for name in inputs):
        raise Refused(
            f"A tool takes at most {MAX_INPUTS} inputs with names of 1 to 120 characters, and an address of 2,000."
        )
    resource = next((part for part in reversed(address.path.split("/")) if re.fullmatch(r"[A-Za-z_.-]{3,}", part)), "")
    tool = HttpAction(
        name=unique_tool_name(f"{method} {resource or address.hostname}", set()),
        effect="read" if method == "GET" else "write",
        method=method,
        url=url,
        parameters={"type": "object", "properties": inputs, "required": list(inputs)},
        headers=headers,
        query=[] if method in ("GET", "DELETE") else list(query),
        body=body if body and method not in ("GET", "DELETE") else "json",
    )
    real = [
        secret
        for secret in secrets
        if not any(_PLACEHOLDER.search(secret.details.get(name, "")[:200]) for name in ("secret", "username"))
    ]
    if secrets and not real:
        notes.append(f"The command has a stand-in for a secret ({secrets[0].label}). Add yours as a connection.")
    notes += [f"A tool has one connection, so another secret was left out ({other.label})." for other in real[1:5]]
    return CurlImport(tool, next(iter(real), None), notes)


def _sole_url_or_refuse(options: Options) -> SplitResult:
    """Parse the command's one address, https by default. A Slack webhook is refused too, since it is a secret."""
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


def _http_method(options: Options, *, has_body: bool) -> Method:
    default = "HEAD" if options["head"] else "POST" if has_body and not options["get"] else "GET"
    methods: dict[str, Method] = {method: method for method in get_args(Method)}
    if (method := (options["request"] or [default])[-1].upper()) not in methods:
        raise Refused(f"A tool can use the methods {', '.join(methods)}, and not “{shorten(method, 20)}”.")
    return methods[method]


def _plain_headers(options: Options, secrets: list[Secret]) -> list[Header]:
    """Return the headers that hold no secret. The others are added to `secrets`."""
    plain, cookies = [], [f"Cookie: {cookie}" for cookie in options["cookie"] if "=" in cookie]
    for line in options["header"] + cookies:
        name, _, value = (part.strip() for part in line.partition(":"))
        is_usual_type = name.lower() == "content-type" and value.startswith(("application/json", "application/x-www"))
        if not value or is_usual_type or name.lower() in RESERVED_HEADERS or _BROWSER_HEADERS.fullmatch(name.lower()):
            continue
        if is_secret_name(name[:120]) or _looks_random(value):
            secrets.append(_header_secret(name, value))
            continue
        plain.append(Header(name=name[:120], value=value[:2000]))
        if fault := headers_fault(plain[-1:]) or (
            (len(plain) > MAX_ACTION_HEADERS or value[2000:]) and "has too many headers, or too long a one"
        ):
            raise Refused(f"This command {fault}.")
    return plain


def _header_secret(name: str, value: str) -> Secret:
    scheme, _, rest = value.partition(" ")
    if name.lower() == "authorization" and scheme.lower() == "bearer":
        return Secret("bearer", "a bearer token", {"secret": rest.strip()})
    if name.lower() == "authorization" and scheme.lower() == "basic":
        try:
            return _basic_auth_secret(base64.b64decode(rest, validate=True).decode())
        except ValueError:
            pass  # then it is sent just as it stands
    return Secret("api_key", f"the header {shorten(name, 60)}", {"place": "header", "key_name": name, "secret": value})


def _basic_auth_secret(user_colon_password: str) -> Secret:
    username, _, password = user_colon_password.partition(":")
    return Secret("basic", "a user name and password", {"username": username, "secret": password})


def _parse_body(options: Options) -> tuple[Any, Json]:
    """Return how the body is sent ("json", "form", "value", or None if there is none), and its values."""
    if any(data.startswith("@") for data in options["data"] + options["json"]):
        raise Refused("This command takes its data from a file. Put the file's text in place of the @ and its name.")
    parts = [*options["json"], *options["data"], *options["data-raw"], *map(_quote_value, options["data-urlencode"])]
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
    return "form", _parse_query(text)


def _quote_value(pair: str) -> str:
    name, mark, value = pair.partition("=")
    return name + mark + quote(value, safe="")


def _parse_query(text: str) -> Json:
    found: dict[str, list[str]] = {}
    for name, value in parse_qsl(text, keep_blank_values=True):
        found.setdefault(clean_text(name), []).append(clean_text(value))
    return {name: values if values[1:] else values[0] for name, values in found.items()}


def _infer_schema(name: str, value: Any, depth: int = 0) -> Json:
    """Infer a JSON Schema from a sample value, which it quotes as an example unless it may be a secret."""
    schema: Json = {"type": _TYPES[type(value)]} if value is not None else {}
    if isinstance(value, dict | list) and (depth >= MAX_SCHEMA_DEPTH or is_secret_name(name[:120])):
        return schema
    if isinstance(value, dict):
        return schema | {"properties": {key: _infer_schema(key, item, depth + 1) for key, item in value.items()}}
    if isinstance(value, list):
        return schema | {"items": _infer_schema(name, value[0], depth + 1) if value else {}}
    is_shown = (text := as_text(value)) and not is_secret_name(name[:120]) and not _looks_random(text)
    return schema | ({"description": f"For example: {shorten(text, 80)}"} if is_shown else {})


def _looks_random(text: str) -> bool:
    """Whether the text seems to hold a key, for one under a name that does not give it away."""
    return any(re.search("[0-9]", word) and re.search("[A-Za-z]", word) for word in re.findall(r"[\w=-]{20,}", text))


MAX_COMMAND_LENGTH = 50_000
_LONG_NAMES = {
    "X": "request",
    "H": "header",
    "d": "data",
    "u": "user",
    "b": "cookie",
    "F": "form",
    "T": "upload-file",
    "G": "get",
    "I": "head",
    "K": "config",
}
_SHORT_WITH_VALUE = "XHdubFTKAeomwxcDErUyYzC"
_ALIASES = {"data-binary": "data", "data-ascii": "data", "form-string": "form"}
_WITH_VALUE = re.compile(
    r"request|header|data(-\w+)?|json|url(-query)?|user(-agent)?|cookie(-jar)?|form(-string)?|upload-file|oauth2-bearer"
    r"|config|referer|output|max-(time|redirs)|connect-(timeout|to)|write-out|proxy(-user)?|retry(-delay|-max-time)?"
    r"|ca(cert|path)|cert|key|pass|resolve|dump-header|range|limit-rate|interface|unix-socket|aws-sigv4"
)
_QUOTED = re.compile(r"""\$'((?:[^'\\]|\\.)*)'|'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.S)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def parse_options(command: str) -> defaultdict[str, list[str]]:
    """Return each curl option's values by its long name, and addresses under "url". Nothing is run or expanded."""
    words = iter(_split_shell_words(command))
    if next(words, "").lower() not in ("curl", "curl.exe"):
        raise Refused("This is not a curl command. Paste the whole of it, beginning with the word curl.")
    options: defaultdict[str, list[str]] = defaultdict(list)
    for word in words:
        if word in ("|", "&&", ";", ">", ">>", "curl"):
            break
        if word.startswith("--"):
            name, mark, value = word[2:].partition("=")
            options[_ALIASES.get(name, name)].append(
                next(words, "") if _WITH_VALUE.fullmatch(name) and not mark else value
            )
        elif word.startswith("-"):
            for position, letter in enumerate(word[1:], 2):
                has_value = letter in _SHORT_WITH_VALUE
                options[_LONG_NAMES.get(letter, letter)].append(word[position:] or next(words, "") if has_value else "")
                if has_value:
                    break
        elif word.strip():
            options["url"].append(word)
    return options


def _split_shell_words(command: str) -> list[str]:
    """Split a pasted command, less code fence, prompt and line continuations. Raises Refused if long or unclosed."""
    if len(command) > MAX_COMMAND_LENGTH:
        raise Refused(f"A command can have at most {MAX_COMMAND_LENGTH:,} characters.")
    text = re.sub(r"^```\w*|```$", "", command.strip()).strip().lstrip("$> ").replace("\xa0", " ")
    text = re.sub(r"[\\^`][ \t]*\r?\n", " ", text)
    if '^"' in text:  # as a browser copies it for the Windows command line
        text = re.sub(r"\^(.)", r"\1", text)
    if not re.search("['\"]", text):  # through a word processor
        text = text.translate(str.maketrans("“”‘’", "\"\"''"))
    try:
        return shlex.split(_QUOTED.sub(_requote_for_shlex, text))
    except ValueError:
        raise Refused("A quotation mark in this command is never closed. Paste the whole of it.") from None


def _requote_for_shlex(found: re.Match[str]) -> str:
    """Rewrite bash's $'…', which shlex does not know, as ordinary quoting."""

    def unescaped(escape: re.Match[str]) -> str:
        return chr(int(escape[1][1:], 16)) if escape[1][1:] else _ESCAPES.get(escape[1], escape[1])

    if found[1] is None:
        return found[0]
    return shlex.quote(re.sub(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", unescaped, found[1]))
