"""Uploaded pictures and PDF files as parts of a message. The journal names them, and never holds their bytes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from accounts.refusal import Refused
from workflows.graph.fields import uploaded_files
from workflows.lib.documents.formats import is_pdf
from workflows.lib.documents.pictures import as_jpeg
from workflows.lib.values import Json, as_text, shorten
from workflows.llm.messages import Media, Message
from workflows.resources.uploads import get_upload

MAX_FILES = 20
MAX_BYTES = 14_000_000  # in Base64, that is within the 20 MB of a request to Gemini


def describe_uploads(given: Any) -> list[Json]:
    """The journal's entries for the value of a “Files” field. Raises Refused if a model cannot be sent them."""
    if (files := uploaded_files(given)) is None:
        raise Refused(f"A model can look only at uploaded files, and got “{shorten(as_text(given), 80)}”.")
    if len(files) > MAX_FILES:
        raise Refused(f"There are {len(files):,} files, and a model can look at {MAX_FILES} at a time.")
    found, size = [], 0
    for part in map(_pdf_or_jpeg, files):
        if (size := size + len(part.data)) > MAX_BYTES:
            raise Refused(f"The files come to more than the {MAX_BYTES // 10**6} MB that a model can be sent at once.")
        found.append({"name": part.name, "media_type": part.media_type, "upload": part.upload})
    return found


def with_file_contents(messages: Sequence[Message]) -> list[Message]:
    """The messages with the bytes of their files loaded. Raises Refused if a file has been removed."""
    return [_with_file_bytes(message) if message.media else message for message in messages]


def _with_file_bytes(message: Message) -> Message:
    return replace(message, parts=tuple(_load(part) if isinstance(part, Media) else part for part in message.parts))


def _load(part: Media) -> Media:
    """The part with its bytes. A picture's are cached, so its upload is only checked to be still there."""
    upload = get_upload({"file": part.upload, "name": part.name}, with_content=not part.is_picture)
    return replace(part, data=_scaled_jpeg(part.upload, upload.name) if part.is_picture else bytes(upload.content))


def _pdf_or_jpeg(file: Json) -> Media:
    """The upload that `file` refers to: a PDF as it is, and anything else scaled and converted to a JPEG."""
    upload = get_upload(file)
    content = bytes(upload.content)
    if is_pdf(upload.name, content):
        return Media(upload.name, "application/pdf", upload.key.hex, content)
    return Media(upload.name, "image/jpeg", upload.key.hex, _scaled_jpeg(upload.key.hex, upload.name))


@lru_cache(maxsize=2 * MAX_FILES)
def _scaled_jpeg(key: str, name: str) -> bytes:
    """An uploaded picture as a JPEG. It is cached, because every turn sends it and scaling it is slow."""
    return as_jpeg(name, bytes(get_upload({"file": key, "name": name}).content))
