"""Uploaded pictures and PDF files as parts of a message. The journal names them, and never holds their bytes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from accounts.refusal import Refused
from workflows.lib.documents.formats import is_pdf
from workflows.lib.documents.pictures import as_jpeg
from workflows.lib.values import Json, as_text, shorten
from workflows.llm.messages import Media, Message
from workflows.resources.uploads import upload_named

MAX_FILES = 20
MAX_BYTES = 14_000_000  # in Base64, that is within the 20 MB of a request to Gemini


def described(given: Any) -> list[Json]:
    """For AgentBriefed, from the value of a field of the kind “Files”. Raises Refused if they cannot be sent."""
    files = [given] if isinstance(given, dict) else given or []
    if not isinstance(files, list) or not all(isinstance(file, dict) and "file" in file for file in files):
        raise Refused(f"A model can look only at uploaded files, and got “{shorten(as_text(given), 80)}”.")
    if len(files) > MAX_FILES:
        raise Refused(f"There are {len(files):,} files, and a model can look at {MAX_FILES} at a time.")
    found, size = [], 0
    for part in map(_load, files):
        if (size := size + len(part.data)) > MAX_BYTES:
            raise Refused(f"The files come to more than the {MAX_BYTES // 10**6} MB that a model can be sent at once.")
        found.append({"name": part.name, "media_type": part.media_type, "upload": part.upload})
    return found


def with_data(messages: Sequence[Message]) -> list[Message]:
    """Raises Refused if a file has been removed."""
    return [_with_data(message) if message.media else message for message in messages]


def _with_data(message: Message) -> Message:
    parts = (_load({"file": p.upload, "name": p.name}) if isinstance(p, Media) else p for p in message.parts)
    return replace(message, parts=tuple(parts))


def _load(file: Json) -> Media:
    upload = upload_named(file)
    content = bytes(upload.content)
    if is_pdf(upload.name, content):
        return Media(upload.name, "application/pdf", upload.key.hex, content)
    return Media(upload.name, "image/jpeg", upload.key.hex, _picture(upload.key.hex, upload.name))


@lru_cache(maxsize=2 * MAX_FILES)
def _picture(key: str, name: str) -> bytes:
    """Every turn sends it again, and scaling a photo takes a good part of a second. An upload never changes."""
    return as_jpeg(name, bytes(upload_named({"file": key, "name": name}).content))
