"""Changes to the list of connections."""

import json
from collections.abc import Mapping

from django.db import IntegrityError, transaction
from django.db.models.deletion import Collector, ProtectedError

from accounts import audit
from accounts.models import User
from accounts.refusal import BadDetail, Refused
from accounts.secrets import encrypt
from workflows.models import Connection
from workflows.models.usage import Use, in_a_sentence, workflows_using
from workflows.resources.connections.credential import Credential
from workflows.resources.connections.details import checked
from workflows.resources.connections.kinds import KINDS


@transaction.atomic
def add_connection(kind: str, typed: Mapping[str, str], *, by: User | None) -> Connection:
    row = Connection(kind=kind)
    _store(row, checked(row, typed))
    audit.record(by, "connection.added", row, kind=kind, host=row.host)
    return row


@transaction.atomic
def change_connection(pk: int, typed: Mapping[str, str], *, by: User | None) -> Connection:
    row = _to_change(pk, by)
    credential, before = checked(row, typed), row.name
    if credential.name != before and (uses := uses_of(row)):
        raise BadDetail("name", f"“{before}” cannot be renamed. {in_a_sentence(uses)}")
    _store(row, credential)
    audit.record(by, "connection.changed", row, was=before, host=row.host, new_secret=bool(typed.get("secret")))
    return row


@transaction.atomic
def remove_secret(pk: int, *, by: User | None) -> None:
    """For one that has leaked, so whatever uses it. Calls fail until a new one is entered."""
    row = _to_change(pk, by)
    if row.encrypted_secret:
        row.encrypted_secret = ""
        row.save(update_fields=["encrypted_secret"])
        audit.record(by, "connection.secret_removed", row)


@transaction.atomic
def remove_connection(pk: int, *, by: User | None) -> None:
    row = _locked(pk)
    if uses := uses_of(row):
        raise Refused(f"“{row.name}” cannot be removed. {in_a_sentence(uses)}")
    if purpose := _kept_for(row):
        raise Refused(f"“{row.name}” cannot be removed. It is used for {purpose}: an admin can choose another.")
    audit.record(by, "connection.removed", row)
    row.delete()


def uses_of(row: Connection) -> list[Use]:
    return workflows_using(KINDS[row.kind].purpose, row.name)


def _kept_for(row: Connection) -> str:
    """What Handrail itself uses it for: the name of any row, in any app, that protects it."""
    try:
        Collector("default").collect([row])
    except ProtectedError as error:
        return str(next(iter(error.protected_objects)))
    return ""


def _to_change(pk: int, by: User | None) -> Connection:
    row = _locked(pk)
    # Whoever could point it at another server could read all that goes through it.
    if by and not by.is_admin and (purpose := _kept_for(row)):
        raise Refused(f"“{row.name}” is used for {purpose}, so only an admin can change it.")
    return row


def _locked(pk: int) -> Connection:
    if row := Connection.objects.select_for_update().filter(pk=pk).first():
        return row
    raise Refused("This connection has been removed.")


def _store(row: Connection, credential: Credential) -> None:
    taken = BadDetail("name", f"There is already a connection called “{credential.name}”. Choose another name.")
    if any(other.name.casefold() == credential.name.casefold() and other != row for other in Connection.objects.all()):
        raise taken
    details = KINDS[row.kind].details
    row.name, row.host = credential.name, credential.host
    row.details = {one.name: credential[one.name] for one in details if not one.is_secret}
    row.encrypted_secret = encrypt(json.dumps({one.name: credential[one.name] for one in details if one.is_secret}))
    try:
        row.save()
    except IntegrityError:
        raise taken from None
