"""What may be typed into a connection."""

import re
from collections.abc import Mapping
from contextlib import suppress

from accounts.names import clean_name
from accounts.refusal import BadDetail, Refused
from workflows.lib import outbound
from workflows.lib.address import address_fault, header_name_fault, origin_of, private_fault, without_secrets
from workflows.models import Connection
from workflows.resources.connections.credential import Credential, opened
from workflows.resources.connections.kinds import KINDS, Detail
from workflows.resources.connections.mail import mailbox

LONGEST_NAME = 80
LONGEST_DETAIL = 400
LONGEST_SECRET = 4000


def checked(row: Connection, typed: Mapping[str, str]) -> Credential:
    """With no secret typed, the saved one is kept, but only for the place that it was entered for."""
    try:
        name = clean_name(typed.get("name", ""), "The name", LONGEST_NAME)
    except Refused as refusal:
        raise BadDetail("name", str(refusal)) from None
    details = KINDS[row.kind].details
    values = {one.name: _tidy(one, typed.get(one.name, one.initial)) for one in details}
    secrets = [one.name for one in details if one.is_secret]
    is_signed_out = row.kind == "smtp" and not values["username"]
    if row.pk and not is_signed_out and not any(values[one] for one in secrets):
        with suppress(Refused):  # one that cannot be read is asked for again below
            values |= {one: opened(row)[one] for one in secrets}
        if any(values[one] for one in secrets) and _destination(values) != _destination(row.details):
            raise BadDetail("secret", "The secret would now go somewhere else, so enter it again.")
    for one in details:
        if one.required and not values[one.name]:
            raise BadDetail(one.name, "Fill this in.")
    return Credential(name, row.kind, _mail_host(values) if row.kind == "smtp" else _web_host(row.kind, values), values)


def _tidy(detail: Detail, typed: str) -> str:
    text, longest = typed.strip(), LONGEST_SECRET if detail.is_secret else LONGEST_DETAIL
    if len(text) > longest:
        raise BadDetail(detail.name, f"This can have at most {longest:,} characters.")
    if not text.isprintable():
        raise BadDetail(detail.name, "This holds a line break or a hidden character. Copy it again.")
    if detail.choices and text not in detail.choices:
        raise BadDetail(detail.name, "Choose one from the list.")
    if detail.name in ("address", "token_url") and text and "://" not in text:
        return f"https://{text}"
    return text


def _destination(values: Mapping[str, str]) -> tuple[object, ...]:
    """A key under another name goes elsewhere too: the service might publish it as a comment."""
    rest = (values.get(name, "").lower() for name in ("server", "port", "security", "place", "key_name"))
    return origin_of(values.get("address", "")), values.get("token_url"), *rest


def _web_host(kind: str, values: dict[str, str]) -> str:
    addresses = ["secret"] if kind == "slack" else [name for name in ("address", "token_url") if name in values]
    for name in addresses:
        if fault := address_fault(values[name]):
            raise BadDetail(name, f"This connection {fault}.")
        if name != "secret" and without_secrets(values[name]) != values[name]:
            raise BadDetail(name, "Take the key out of this address, which every builder can read.")
    if kind == "bearer":
        values["secret"] = re.sub(r"(?i)^bearer\s+", "", values["secret"])
    if kind == "bearer" or values.get("place") == "header":
        if not values["secret"].isascii():
            raise BadDetail("secret", "This holds a character that no key has, such as a curly quote. Copy it again.")
        if fault := header_name_fault(values.get("key_name", "Authorization")):
            raise BadDetail("key_name", f"This connection {fault}.")
    if kind == "basic" and ":" in values["username"]:
        raise BadDetail("username", "A user name cannot hold a colon. What follows it is the password.")
    return origin_of(values[addresses[0]])


def _mail_host(values: Mapping[str, str]) -> str:
    server, port = values["server"], values["port"]
    if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*", server):
        raise BadDetail("server", "Give only the server's name, such as smtp.office365.com.")
    if not re.fullmatch(r"[0-9]{1,5}", port) or not 0 < int(port) < 65536:
        raise BadDetail("port", "A port is a number, such as 587.")
    if fault := private_fault(server, int(port)):
        raise BadDetail("server", f"This server {fault}.")
    if mailbox(values["sender"]) is None:
        raise BadDetail("sender", "Give one email address, such as help@shop.example.")
    if bool(values["username"]) != bool(values["secret"]):
        raise BadDetail(
            "secret" if values["username"] else "username", "Give both a user name and a password, or neither."
        )
    return outbound.target(server, int(port))
