"""Moving every stored secret to a new key. Each step leaves all of them readable, so it can stop anywhere."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import models, transaction

from accounts import audit
from accounts.secrets import UnreadableSecret, decrypt, reencrypt


@dataclass(frozen=True)
class Rotation:
    moved: int
    unreadable: list[str]


def encrypted_fields() -> list[tuple[type[models.Model], str]]:
    fields = ((model, field.name) for model in apps.get_models() for field in model._meta.local_fields)
    return [(model, name) for model, name in fields if name.startswith("encrypted_")]


def stored_secrets() -> Iterator[tuple[models.Model, str]]:
    for model, name in encrypted_fields():
        for row in model._base_manager.exclude(**{name: ""}).order_by("pk"):
            yield row, getattr(row, name)


def unreadable_secrets() -> list[str]:
    """Returns the names of the rows whose secret no key here can decrypt."""
    unreadable = []
    for row, stored in stored_secrets():
        try:
            decrypt(stored)
        except UnreadableSecret:
            unreadable.append(f"“{row}”")
    return list(dict.fromkeys(unreadable))


def rotate_key() -> Rotation:
    """Re-encrypts every secret with the newest key. A key file gets a new key here; the admin sets any other."""
    if settings.HANDRAIL_KEY_FILE:
        _prepend_new_key(settings.HANDRAIL_KEY_FILE)
    moved = 0
    for model, name in encrypted_fields():
        for pk in list(model._base_manager.exclude(**{name: ""}).order_by("pk").values_list("pk", flat=True)):
            with suppress(UnreadableSecret):
                moved += _reencrypt_field(model, pk, name)
    unreadable = unreadable_secrets()
    audit.record(None, "secret_key.rotated", "the secret key", secrets=moved, unreadable=len(unreadable))
    return Rotation(moved, unreadable)


@transaction.atomic
def _reencrypt_field(model: type[models.Model], pk: object, name: str) -> int:
    """Re-encrypts one field, under a lock so that a secret entered meanwhile is kept. Returns the rows changed."""
    row = model._base_manager.filter(pk=pk)
    stored = row.select_for_update().values_list(name, flat=True).first()
    return row.update(**{name: reencrypt(stored)}) if stored else 0


def _prepend_new_key(path: Path) -> None:
    """Puts a new key atop the key file. Old keys stay, for older backups and calls that have just read a secret."""
    path = path.resolve()
    folder, draft = os.open(path.parent, os.O_RDONLY), path.with_suffix(".draft")
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        draft.touch(0o600)
        with draft.open("w") as file:
            file.write(f"{secrets.token_urlsafe(50)}\n{path.read_text().strip()}\n")
            file.flush()
            with suppress(PermissionError):  # run by root, it must not lock the server out of its own file
                os.fchown(file.fileno(), path.stat().st_uid, path.stat().st_gid)
            os.fsync(file.fileno())
        draft.replace(path)
        os.fsync(folder)  # no secret may depend on a key that a power cut could take back
    finally:
        os.close(folder)
