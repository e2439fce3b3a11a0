"""The backup file: gzipped JSON lines that name no database, so either mode can read what the other wrote.

A header comes first. Each table is an object with its name and columns, followed by an array for each row. The last
line counts the rows. Every later release must read this, so a change needs a new FORMAT beside the old one.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Iterator
from datetime import date, time
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.db.models import Field, Model
from pydantic import AwareDatetime, BaseModel, ValidationError

from accounts.refusal import Refused
from workflows.lib.numerals import NumeralEncoder, parse_decimal

FORMAT = 1
APPS = ("accounts", "workflows", "monitor", "handoffs")  # Django's own tables hold only who is signed in
MAX_HEADER_BYTES = 1_000_000


class Header(BaseModel):
    """A backup's first line. `migrations` say what the tables looked like."""

    handrail_backup: int
    release: str
    taken_at: AwareDatetime
    migrations: list[tuple[str, str]]


class DamagedBackup(Refused):
    def __init__(self, path: Path, damage: str) -> None:
        super().__init__(f"{path} is damaged: {damage}. Copy it again, or use another backup.")


class BackupTooNew(Refused):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} was made by a newer Handrail. Upgrade this one, then restore it.")


def models_by_table(apps: Apps) -> dict[str, type[Model]]:
    models = apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if model._meta.app_label in APPS}


def fields_by_column(model: type[Model]) -> "dict[str, Field[Any, Any]]":
    return {field.attname: field for field in model._meta.fields if field.concrete}


def json_line(value: object) -> bytes:
    return json.dumps(value, cls=NumeralEncoder, default=_as_text, separators=(",", ":")).encode() + b"\n"


def _as_text(value: object) -> str:
    """Writes a value that JSON lacks as text, in the form that a field's `to_python` reads."""
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def read_header(path: Path) -> Header:
    try:
        with gzip.open(path) as packed:
            first = json.loads(packed.readline(MAX_HEADER_BYTES))
    except (gzip.BadGzipFile, ValueError, RecursionError):
        first = None
    except (EOFError, zlib.error):
        raise DamagedBackup(path, "its beginning cannot be read") from None
    except OSError as error:
        raise Refused(f"{path} cannot be read ({error.strerror}).") from None
    if not isinstance(first, dict) or not isinstance(first.get("handrail_backup"), int):
        raise Refused(f"{path} is not a Handrail backup. Give a file that `handrail backup` wrote.")
    if first["handrail_backup"] > FORMAT:
        raise BackupTooNew(path)
    try:
        return Header.model_validate(first)
    except ValidationError:
        raise DamagedBackup(path, "its header is incomplete") from None


def read_body(path: Path) -> Iterator[tuple[Any, int]]:
    """Yields each table's heading and each row, with its size. Only at the end is the file known to be whole."""
    rows, expected_rows = 0, None
    try:
        with gzip.open(path) as packed:
            packed.readline()
            for line in packed:
                value = json.loads(line, parse_float=parse_decimal)
                if isinstance(value, dict) and "rows" in value:
                    expected_rows = value["rows"]
                else:
                    rows += isinstance(value, list)
                    yield value, len(line)
    except (OSError, EOFError, zlib.error, ValueError, RecursionError):
        raise DamagedBackup(path, "it is cut short, or some of its bytes have changed") from None
    if expected_rows != rows:
        raise DamagedBackup(path, "some of its rows are missing")
