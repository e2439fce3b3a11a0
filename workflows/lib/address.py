"""The address and the header names of a request, as a builder typed them.

An argument can fill a `{gap}` in an address's path or query, but never change its structure.
"""

import ipaddress
import re
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

import httpx2

from workflows.lib import outbound
from workflows.lib.values import Json, in_words
from workflows.lib.writing import exact_text

GAP = re.compile(r"\{([\w-]+)\}")
RESERVED_HEADERS = {
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "expect",
    "te",
    "idempotency-key",
}
_QUERY_PAIR = re.compile(r"([?&]([\w-]+)=)[^&#{]+")
_SECRET_NAME = re.compile(
    r"(?!next|page|sync|continuation)"  # a place in a list is often called a token too
    r"[\w-]*(token|secret|password|signature|authorization|cookie|(api|access|auth|app|subscription|secret|private).?key)"
    r"|(x-)?(key|sig|auth)",
    re.I,
)


class BadAddress(ValueError):
    pass


def address_problem(url: str) -> str:
    """Why a typed address cannot be used, as the end of a sentence, or "". An unlisted private host is a problem."""
    if not url.strip():
        return "has no address yet"
    unreadable = "has an address that cannot be read. It should look like https://shop.example/orders"
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return unreadable
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return "needs an address that begins with https:// or http://"
    if "{" in parts.netloc:
        return "has a value in the server's name. Values can go only after the first / of the address"
    if "@" in parts.netloc:
        return "has a name or password in its address, where everyone could read it. Take it out"
    if re.search(r"\s", url):
        return "has a space in its address. Take it out, or write it as %20"
    return private_address_problem(parts.hostname, port) if origin_of(url) else unreadable


def origin_of(url: str) -> str:
    """The scheme, host and port as the client reads them, or nothing if it cannot."""
    try:
        parts = httpx2.URL(url)
    except (httpx2.InvalidURL, UnicodeError):
        return ""
    return f"{parts.scheme}://{parts.netloc.decode()}".removesuffix({"http": ":80"}.get(parts.scheme, ":443"))


def fill_address(url: str, arguments: Json) -> str:
    """The URL with each `{gap}` filled from the arguments, and the others added to the query. Raises BadAddress."""
    rest = {name: value for name, value in arguments.items() if name not in GAP.findall(url)}
    path, mark, query = url.partition("#")[0].partition("?")

    def encode(gap: re.Match[str]) -> str:
        return quote(exact_text(arguments.get(gap[1])), safe="")

    for index, segment in enumerate(path.split("/")):
        if gap := GAP.search(segment):
            _check_filled_segment(in_words(gap[1]), unquote(GAP.sub(encode, segment)), is_in_path=index > 2)
    filled = GAP.sub(encode, path + mark + query)
    if rest:
        if fixed := rest.keys() & dict(parse_qsl(query, keep_blank_values=True)).keys():
            raise BadAddress(f"“{min(fixed)}” is already set in the address, so it cannot be given again.")
        return filled + ("&" if mark else "?") + encode_query(rest)
    return filled


def _check_filled_segment(name: str, segment: str, *, is_in_path: bool) -> None:
    if not is_in_path:
        raise BadAddress(f"“{name}” is in the server's name. Values can go only after the first / of the address.")
    if segment.strip("/\\") in ("", ".", ".."):
        raise BadAddress(f"“{name}” is part of the address, so it cannot be empty or only dots.")
    # A slash is sent as %2F, but some proxies turn that back before they choose a route.
    if {".", ".."} & set(re.split(r"[/\\;]", unquote(segment))):
        raise BadAddress(f"“{name}” is part of the address, so it cannot hold “../” or “./”.")


def encode_query(values: Json) -> str:
    listed = {name: value if isinstance(value, list) else [value] for name, value in values.items()}
    return urlencode([(name, exact_text(item)) for name, items in listed.items() for item in items])


def is_secret_name(name: str) -> bool:
    """Whether a header or query parameter of this name is likely to hold a secret."""
    return bool(_SECRET_NAME.fullmatch(name))


def without_secrets(url: str) -> str:
    """The URL with an empty value for each query parameter whose name suggests a secret."""
    return _QUERY_PAIR.sub(lambda pair: pair[1] if is_secret_name(pair[2]) else pair[0], url)


def secret_in_url_warning(url: str) -> str:
    if without_secrets(url) == url:
        return ""
    return "seems to have a key in its address, where every builder can read it. Keep it under Connections instead"


def private_address_problem(host: str, port: int) -> str:
    """Why this host may not be called, or "". It does no DNS look-up: the client checks the rest on connecting."""
    address = "127.0.0.1" if host == "localhost" else host
    try:
        ipaddress.ip_address(address)
    except ValueError:
        return ""
    if outbound.is_allowed(host, address, port):
        return ""
    return f"cannot be called: {outbound.PrivateAddress(outbound.host_and_port(host, port))}".removesuffix(".")


def header_name_problem(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]+", name):
        return "needs a header name of letters, digits and hyphens, such as X-Shop-Version"
    return f"cannot set the header “{name}”, which Handrail sets itself" if name.lower() in RESERVED_HEADERS else ""
