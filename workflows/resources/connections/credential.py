"""A connection with its secret in the clear, for the moment of one call."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field

from django.db import connection as database

from accounts.refusal import Refused
from accounts.secrets import UnreadableSecret, decrypt
from workflows.lib.address import origin_of
from workflows.lib.values import parse_json
from workflows.models import Connection
from workflows.resources.connections import lost_secrets
from workflows.resources.connections.kinds import KINDS, Purpose


@dataclass(frozen=True)
class Credential:
    name: str
    kind: str
    host: str
    values: Mapping[str, str] = field(repr=False)

    def __getitem__(self, detail: str) -> str:
        return self.values.get(detail, "")


def decrypt_credential(row: Connection) -> Credential:
    if not row.encrypted_secret:
        raise Refused(lost_secrets.removed_message(row.name))
    try:
        return Credential(row.name, row.kind, row.host, row.details | parse_json(decrypt(row.encrypted_secret)))
    except UnreadableSecret:
        raise Refused(lost_secrets.unreadable_message(row.name)) from None


def connection_choices(purpose: Purpose) -> list[tuple[str, str]]:
    kinds = [name for name, kind in KINDS.items() if kind.purpose == purpose]
    return list(Connection.objects.filter(kind__in=kinds).order_by("name").values_list("name", "name"))


def connection_fault(name: str, purpose: Purpose = "connection", url: str = "") -> str:
    """Say why the named connection cannot be used for this purpose and URL, worded to follow "This block …"."""
    return _why_unusable(Connection.objects.filter(name=name).first(), name, purpose, url) if name else ""


async def load_credential(name: str, purpose: Purpose = "connection", url: str = "") -> Credential:
    """Read and decrypt a connection anew, so that a changed secret or host counts at once. Raises Refused."""

    def read() -> Credential:
        try:
            row = Connection.objects.filter(name=name).first()
        finally:
            database.close()
        if (fault := _why_unusable(row, name, purpose, url)) or row is None:
            raise Refused(f"Nothing was sent, because this {fault}.")
        return decrypt_credential(row)

    return await asyncio.to_thread(read)


def _why_unusable(row: Connection | None, name: str, purpose: Purpose, url: str) -> str:
    if row is None:
        return f"uses the connection “{name}”, which does not exist. Choose another, or add it under Connections"
    if KINDS[row.kind].purpose != purpose:
        return f"cannot use “{name}”, which is a connection of the kind “{KINDS[row.kind].label}”. Choose another"
    if url and origin_of(url) != row.host:
        return f"calls {origin_of(url)}, but the connection “{name}” is only for {row.host}. Change one of the two"
    return ""
