"""Uploaded pictures and PDF files as parts of a message. The journal names them, and never holds their bytes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from accounts.refusal import Refused
from workflows.graph.fields import uploaded_files
from workflows.lib.documents.formats import is_pdf
from workflows.lib.documents.page_images import count_pages
from workflows.lib.documents.scans import read_pages
from workflows.lib.values import Json, as_text, shorten
from workflows.llm.messages import Media, Message
from workflows.resources.upload_pages import upload_page
from workflows.resources.uploads import get_upload

MAX_FILES = 20
MAX_BYTES = 14_000_000  # in Base64, that is within the 20 MB of a request to Gemini


class TooMuchToShow(Refused):
    """The pictures and files are more than one request can carry."""


def describe_uploads(given: Any) -> list[Json]:
    """The journal's entries for the value of a “Files” field. Raises Refused if it has anything a model cannot see."""
    if (files := uploaded_files(given)) is None:
        raise Refused(f"A model can look only at uploaded files, and got “{shorten(as_text(given), 80)}”.")
    if len(files) > MAX_FILES:
        raise TooMuchToShow(f"There are {len(files):,} files, and a model can look at {MAX_FILES} at a time.")
    entries: list[Json] = []
    for index, upload in enumerate(map(get_upload, files), 1):
        room = MAX_FILES - len(entries) - (len(files) - index)
        if pages := _pages_to_draw(upload.name, bytes(upload.content), room):
            entries += (describe_page(upload.as_value, page) for page in pages)
        else:
            entries.append({"name": upload.name, "media_type": "application/pdf", "upload": upload.key.hex})
    return entries


def describe_page(file: Json, page: int) -> Json:
    """The journal's entry for one page of an upload, shown as a picture."""
    entry = {"name": file["name"], "media_type": "image/jpeg", "upload": file["file"]}
    return entry if page == 1 else entry | {"name": f"{file['name']}, page {page}", "page": page}


def check_sendable(entries: Sequence[Json]) -> None:
    """Raises TooMuchToShow unless these fit into one request, and Refused if one of them cannot be opened."""
    if len(entries) > MAX_FILES:
        raise TooMuchToShow(f"There are {len(entries):,} pictures, and a model can look at {MAX_FILES} at a time.")
    size = 0
    for entry in entries:
        if (size := size + len(_load(Media(**entry)).data)) > MAX_BYTES:
            raise TooMuchToShow(f"The files come to more than the {MAX_BYTES // 10**6} MB that a model can be sent.")


def with_file_contents(messages: Sequence[Message]) -> list[Message]:
    """The messages with the bytes of their files loaded. Raises Refused if a file has been removed."""
    return [_with_file_bytes(message) if message.media else message for message in messages]


def without_recognised_pages(messages: Sequence[Message]) -> list[Message]:
    """The messages without the pictures whose text they have, for a model that cannot see."""
    return [
        replace(message, parts=tuple(part for part in message.parts if not (isinstance(part, Media) and part.has_text)))
        for message in messages
    ]


def _pages_to_draw(name: str, content: bytes, room: int) -> Sequence[int]:
    """The pages to show as pictures. None for a PDF that is sent as it is: one with no scan, or no `room` for them.

    Many servers that can see take no PDF, or only its text.
    """
    if not is_pdf(name, content):
        return range(1, count_pages(name, content) + 1)
    pages = read_pages(name, content)
    return [page.number or 1 for page in pages] if any(page.is_scan for page in pages) and len(pages) <= room else ()


def _with_file_bytes(message: Message) -> Message:
    return replace(message, parts=tuple(_load(part) if isinstance(part, Media) else part for part in message.parts))


def _load(part: Media) -> Media:
    file = {"file": part.upload, "name": part.name}
    return replace(part, data=upload_page(file, part.page) if part.is_picture else bytes(get_upload(file).content))
