"""The admin's commands, and what they print: `backup`, `restore`, `rotate-key` and `user`."""

import getpass
import sys
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from accounts.invites import password_link
from accounts.models import Role, User
from accounts.people import add_person
from accounts.refusal import Refused
from accounts.rotation import rotate_key
from accounts.tokens import issue_token
from console.backups.dump import take_backup
from console.backups.restore import restore_backup
from console.operations.database import prepare_database

_NO_OLD_KEY_MESSAGE = """HANDRAIL_OLD_SECRET_KEY is not set, so there is no key to move away from. Nothing was changed.
First set it to the present key, set HANDRAIL_SECRET_KEY to a new one, and restart the web process and every worker."""


def backup_command(path: Path) -> None:
    try:
        rows = take_backup(path)
    except Refused as refusal:
        raise CommandError(refusal) from None
    print(f"Wrote {rows:,} rows to {path} ({path.stat().st_size:,} bytes).")
    print(f"The secret key is not in it. Keep a copy of {_secret_key_location()} somewhere else.")


def restore_command(path: Path) -> None:
    try:
        restored = restore_backup(path)
    except Refused as refusal:
        raise CommandError(f"{refusal} Nothing was changed.") from None
    print(f"Restored Handrail as it was on {restored.header.taken_at:%Y-%m-%d at %H:%M} UTC.")
    if restored.unfinished:
        print(
            f"Unfinished runs: {restored.unfinished:,}. They may have gone further after the backup, "
            "so each will ask a person before it changes anything."
        )
    if restored.unreadable:
        print(
            f"handrail: the secrets of {', '.join(restored.unreadable)} were saved with another secret key. "
            f"Put the old key in {_secret_key_location()} before you start Handrail, or enter them again on screen.",
            file=sys.stderr,
        )


def _secret_key_location() -> str:
    return str(settings.HANDRAIL_KEY_FILE or "HANDRAIL_SECRET_KEY")


def print_password_link(name: str) -> None:
    """Issues and prints a one-time link to set a new password. Exits if no active account has this name."""
    user = User.objects.filter(name__iexact=name, is_active=True).first()
    if user is None:
        sys.exit(f"handrail: nobody called “{name}” has an active account. `handrail user add` makes one.")
    address = settings.HANDRAIL_URL or "(Handrail's address)"
    print(f"To sign in, they choose a password at {address}{password_link(user, None)}")


def add_user(name: str, role: str) -> None:
    """Makes an account, and prints its first API token. On a terminal, it asks for the password."""
    prepare_database()
    password = getpass.getpass("Password (leave it empty to get a link instead): ") if sys.stdin.isatty() else ""
    try:
        user = add_person(name, Role(role), by=None, password=password or None)
    except Refused as refusal:
        sys.exit(f"handrail: {refusal}")
    print(f"Added {user.name} as {role}.")
    if not password:
        print_password_link(user.name)
    print(f"Their API token, shown only this once:\n{issue_token(user, 'Made on the command line')}")


def rotate_key_command() -> None:
    if not settings.HANDRAIL_KEY_FILE and not settings.SECRET_KEY_FALLBACKS:
        raise CommandError(_NO_OLD_KEY_MESSAGE)
    if not connection.introspection.table_names():  # or a mistyped folder would become an install, and look rotated
        raise CommandError("there is no Handrail database here. Check HANDRAIL_DATA, or DATABASE_URL.")
    prepare_database()
    try:
        rotation = rotate_key()
    except OSError as error:
        raise CommandError(f"the new key cannot be saved ({error}). Every secret is still readable.") from None
    print(f"Secrets now encrypted with the new key alone: {rotation.moved}.")
    if rotation.unreadable:
        raise CommandError(
            f"no key here opens these, so they were left as they are: {', '.join(rotation.unreadable)}. "
            "Set HANDRAIL_OLD_SECRET_KEY to the key that they were saved with and run this again, or enter them again."
        )
    if settings.HANDRAIL_KEY_FILE:
        print(f"Back up {settings.HANDRAIL_KEY_FILE} again: it holds the new key.")
    else:
        print("Take HANDRAIL_OLD_SECRET_KEY away and restart. Keep its value for as long as you keep older backups.")
