import json
import re
from collections.abc import Mapping
from contextlib import suppress

from django.db import IntegrityError, transaction
from django.db.models.deletion import Collector, ProtectedError

from accounts import audit
from accounts.models import User
from accounts.names import clean_name
from accounts.refusal import InvalidField, Refused
from accounts.secrets import encrypt
from workflows.lib import outbound
from workflows.lib.address import (
    address_problem,
    header_name_problem,
    origin_of,
    private_address_problem,
    without_secrets,
)
from workflows.models import Connection
from workflows.models.usage import WorkflowUse, describe_uses, workflows_using
from workflows.resources.connections.credential import Credential, decrypt_credential
from workflows.resources.connections.kinds import KINDS, ConnectionField
from workflows.resources.connections.mail import parse_mailbox


@transaction.atomic
def add_connection(kind: str, typed: Mapping[str, str], *, by: User | None) -> Connection:
    row = Connection(kind=kind)
    _save_with_encrypted_secret(row, validate_connection(row, typed))
    audit.record(by, "connection.added", row, kind=kind, host=row.host)
    return row


@transaction.atomic
def change_connection(pk: int, typed: Mapping[str, str], *, by: User | None) -> Connection:
    row = _lock_if_allowed_to_change(pk, by)
    credential, before = validate_connection(row, typed), row.name
    if credential.name != before and (uses := workflows_using_connection(row)):
        raise InvalidField("name", f"“{before}” cannot be renamed. {describe_uses(uses)}")
    _save_with_encrypted_secret(row, credential)
    audit.record(by, "connection.changed", row, was=before, host=row.host, new_secret=bool(typed.get("secret")))
    return row


@transaction.atomic
def remove_secret(pk: int, *, by: User | None) -> None:
    """Erase a leaked secret, even if workflows use the connection. Calls fail until a new one is entered."""
    row = _lock_if_allowed_to_change(pk, by)
    if row.encrypted_secret:
        row.encrypted_secret = ""
        row.save(update_fields=["encrypted_secret"])
        audit.record(by, "connection.secret_removed", row)


@transaction.atomic
def remove_connection(pk: int, *, by: User | None) -> None:
    row = _lock_connection(pk)
    if uses := workflows_using_connection(row):
        raise Refused(f"“{row.name}” cannot be removed. {describe_uses(uses)}")
    if purpose := _internal_use(row):
        raise Refused(f"“{row.name}” cannot be removed. It is used for {purpose}: an admin can choose another.")
    audit.record(by, "connection.removed", row)
    row.delete()


def workflows_using_connection(row: Connection) -> list[WorkflowUse]:
    return workflows_using(KINDS[row.kind].purpose, row.name)


def _internal_use(row: Connection) -> str:
    """Return what Handrail itself uses the connection for: the name of any row, in any app, that protects it."""
    try:
        Collector("default").collect([row])
    except ProtectedError as error:
        return str(next(iter(error.protected_objects)))
    return ""


def _lock_if_allowed_to_change(pk: int, by: User | None) -> Connection:
    row = _lock_connection(pk)
    # Whoever could point it at another server could read all that goes through it.
    if by and not by.is_admin and (purpose := _internal_use(row)):
        raise Refused(f"“{row.name}” is used for {purpose}, so only an admin can change it.")
    return row


def _lock_connection(pk: int) -> Connection:
    if row := Connection.objects.select_for_update().filter(pk=pk).first():
        return row
    raise Refused("This connection has been removed.")


def _save_with_encrypted_secret(row: Connection, credential: Credential) -> None:
    """Copy the credential into the row and save it. Raises InvalidField if its name is taken, in any letter case."""
    taken = InvalidField("name", f"There is already a connection called “{credential.name}”. Choose another name.")
    if any(other.name.casefold() == credential.name.casefold() and other != row for other in Connection.objects.all()):
        raise taken
    details = KINDS[row.kind].details
    row.name, row.host = credential.name, credential.host
    row.details = {detail.name: credential[detail.name] for detail in details if not detail.is_secret}
    secrets = {detail.name: credential[detail.name] for detail in details if detail.is_secret}
    row.encrypted_secret = encrypt(json.dumps(secrets))
    try:
        row.save()
    except IntegrityError:
        raise taken from None


MAX_NAME_LENGTH = 80
MAX_DETAIL_LENGTH = 400
MAX_SECRET_LENGTH = 4000


def validate_connection(row: Connection, typed: Mapping[str, str]) -> Credential:
    """Check the typed details. With no secret typed, the saved one is kept, but only for the same destination."""
    try:
        name = clean_name(typed.get("name", ""), "The name", MAX_NAME_LENGTH)
    except Refused as refusal:
        raise InvalidField("name", str(refusal)) from None
    details = KINDS[row.kind].details
    values = {detail.name: _clean_detail(detail, typed.get(detail.name, detail.initial)) for detail in details}
    secrets = [detail.name for detail in details if detail.is_secret]
    is_signed_out = row.kind == "smtp" and not values["username"]
    if row.pk and not is_signed_out and not any(values[key] for key in secrets):
        with suppress(Refused):  # one that cannot be read is asked for again below
            values |= {key: decrypt_credential(row)[key] for key in secrets}
        if any(values[key] for key in secrets) and _secret_destination(values) != _secret_destination(row.details):
            raise InvalidField("secret", "The secret would now go somewhere else, so enter it again.")
    for detail in details:
        if detail.required and not values[detail.name]:
            raise InvalidField(detail.name, "Fill this in.")
    if row.kind == "smtp":
        return Credential(name, row.kind, _validate_smtp_details_and_get_host(values), values)
    return Credential(name, row.kind, _clean_web_details_and_get_origin(row.kind, values), values)


def _clean_detail(detail: ConnectionField, typed: str) -> str:
    """Strip a typed value and give a bare address https://. Raises if too long, unprintable or not a choice."""
    text, max_length = typed.strip(), MAX_SECRET_LENGTH if detail.is_secret else MAX_DETAIL_LENGTH
    if len(text) > max_length:
        raise InvalidField(detail.name, f"This can have at most {max_length:,} characters.")
    if not text.isprintable():
        raise InvalidField(detail.name, "This holds a line break or a hidden character. Copy it again.")
    if detail.choices and text not in detail.choices:
        raise InvalidField(detail.name, "Choose one from the list.")
    if detail.name in ("address", "token_url") and text and "://" not in text:
        return f"https://{text}"
    return text


def _secret_destination(values: Mapping[str, str]) -> tuple[object, ...]:
    """Return what decides where a secret goes. A key's name counts: under another, a service might publish it."""
    rest = (values.get(name, "").lower() for name in ("server", "port", "security", "place", "key_name"))
    return origin_of(values.get("address", "")), values.get("token_url"), *rest


def _clean_web_details_and_get_origin(kind: str, values: dict[str, str]) -> str:
    """Check addresses, key and user name, or raise InvalidField. Takes "Bearer " off a token, in `values` itself."""
    addresses = ["secret"] if kind == "slack" else [name for name in ("address", "token_url") if name in values]
    for name in addresses:
        if fault := address_problem(values[name]):
            raise InvalidField(name, f"This connection {fault}.")
        if name != "secret" and without_secrets(values[name]) != values[name]:
            raise InvalidField(name, "Take the key out of this address, which every builder can read.")
    if kind == "bearer":
        values["secret"] = re.sub(r"(?i)^bearer\s+", "", values["secret"])
    if kind == "bearer" or values.get("place") == "header":
        if not values["secret"].isascii():
            raise InvalidField(
                "secret", "This holds a character that no key has, such as a curly quote. Copy it again."
            )
        if fault := header_name_problem(values.get("key_name", "Authorization")):
            raise InvalidField("key_name", f"This connection {fault}.")
    if kind == "basic" and ":" in values["username"]:
        raise InvalidField("username", "A user name cannot hold a colon. What follows it is the password.")
    return origin_of(values[addresses[0]])


def _validate_smtp_details_and_get_host(values: Mapping[str, str]) -> str:
    server, port = values["server"], values["port"]
    if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*", server):
        raise InvalidField("server", "Give only the server's name, such as smtp.office365.com.")
    if not re.fullmatch(r"[0-9]{1,5}", port) or not 0 < int(port) < 65536:
        raise InvalidField("port", "A port is a number, such as 587.")
    if fault := private_address_problem(server, int(port)):
        raise InvalidField("server", f"This server {fault}.")
    if parse_mailbox(values["sender"]) is None:
        raise InvalidField("sender", "Give one email address, such as help@shop.example.")
    if bool(values["username"]) != bool(values["secret"]):
        missing = "secret" if values["username"] else "username"
        raise InvalidField(missing, "Give both a user name and a password, or neither.")
    return outbound.host_and_port(server, int(port))
