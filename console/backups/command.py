"""What the two commands print."""

import sys
from pathlib import Path

from django.core.management import CommandError

from accounts.refusal import Refused
from config import environment
from console.backups.restoring import restore_backup
from console.backups.taking import take_backup


def backup(path: Path) -> None:
    try:
        rows = take_backup(path)
    except Refused as refusal:
        raise CommandError(refusal) from None
    print(f"Wrote {rows:,} rows to {path} ({path.stat().st_size:,} bytes).")
    print(f"The secret key is not in it. Keep a copy of {_place_of_key()} somewhere else.")


def restore(path: Path) -> None:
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
            f"Put the old key in {_place_of_key()} before you start Handrail, or enter them again on screen.",
            file=sys.stderr,
        )


def _place_of_key() -> str:
    name = "HANDRAIL_SECRET_KEY"
    return name if environment.text(name) else str(environment.data_path() / "secret.key")
