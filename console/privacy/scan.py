"""Searching every column of every table. It goes by the models' fields, so a new table is searched with no change here.

The database narrows the rows down and Python has the last word, so both databases find the same ones.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.apps import apps
from django.db import models
from django.db.models import Field, Model, Q, QuerySet
from django.db.models.functions import Cast

from console.backups.file import APPS
from console.privacy.terms import Term, find_excerpt, searchable_text
from monitor.models import RecordedRun
from workflows.lib.documents.decoding import decode
from workflows.lib.documents.errors import BadInput
from workflows.lib.values import parse_json
from workflows.models.workspace import current_region
from workflows.resources.uploads import MAX_UPLOAD_BYTES

M = TypeVar("M", bound=Model)
_TEXT_TYPES = ("CharField", "TextField", "JSONField")
# Random or encrypted, and an excerpt would give a secret away.
_NOT_WORDS = re.compile(r"password|key|lease|claim|vector|(\w+_)?digest|encrypted_\w+")
_PARAGRAPH_END = re.compile(rb"</(?:w:p|si|c|text:p)>|<w:(?:br|tab)/>")
_TAG = re.compile(rb"<[^<>]*>")


@dataclass(frozen=True)
class Hit(Generic[M]):
    row: M
    text: str  # of all its columns
    excerpt: str


def searched_models() -> list[type[Model]]:
    return [model for model in apps.get_models() if model._meta.app_label in APPS and _searched_fields(model)]


def is_stored(term: Term) -> bool:
    """Whether any table holds the term."""
    return any(next(scan(model._base_manager.all(), [term]), None) for model in searched_models())


def scan(rows: QuerySet[M], terms: Sequence[Term]) -> Iterator[Hit[M]]:
    """Yields those of the rows that hold any of the terms, in any column."""
    if not terms:
        return
    fields = _searched_fields(rows.model)
    has_files = any(isinstance(field, models.BinaryField) for field in fields)
    if not has_files and all(term.needles for term in terms):
        columns = {f"{field.name}_as_text": Cast(field.name, models.TextField()) for field in fields}
        options = (
            Q(*((f"{column}__icontains", needle) for needle in term.needles)) for column in columns for term in terms
        )
        rows = rows.alias(**columns).filter(Q(*options, _connector=Q.OR))
    for row in rows.iterator(1 if has_files else 100):
        text = searchable_text([_readable(row, getattr(row, field.name)) for field in fields])
        if _may_hold(text, terms) and (excerpt := find_excerpt(terms, text)):
            yield Hit(row, text, excerpt)


def _searched_fields(model: type[Model]) -> "list[Field[Any, Any]]":
    fields = (field for field in model._meta.concrete_fields if not (field.choices or field.is_relation))
    texts = (field for field in fields if field.get_internal_type() in (*_TEXT_TYPES, "BinaryField"))
    return [field for field in texts if not _NOT_WORDS.fullmatch(field.name)]


def _may_hold(text: str, terms: Sequence[Term]) -> bool:
    """A test that is far quicker than the patterns on a large file."""
    lower = text.lower()
    return any(all(needle.lower() in lower for needle in term.needles) for term in terms)


def _readable(row: Model, value: Any) -> Any:
    if not isinstance(value, bytes | memoryview):
        return value
    return parse_json(zlib.decompress(value)) if isinstance(row, RecordedRun) else _text_of_file(bytes(value))


def _text_of_file(content: bytes) -> str:
    """The text in a file's bytes, or in the XML of a Word or spreadsheet file. PDFs and pictures are not rendered."""
    if content.startswith(b"PK\x03\x04"):
        content = _unpacked_xml(content) or content
    region = current_region()
    try:
        decoded = decode("", content, region)
    except BadInput:  # it is not text, but may have some in it
        return content.replace(b"\0", b"").decode(errors="replace")
    # Nobody is there to correct a wrong guess, which would hide a name from an erasure.
    is_doubtful = decoded.guessed_encoding not in ("", region.latin_code_page)
    return f"{decoded.text}\n{content.decode(region.latin_code_page, 'replace')}" if is_doubtful else decoded.text


def _unpacked_xml(content: bytes) -> bytes:
    """Each XML part twice: as it is, for links, and without tags, which may split a word. Damaged parts end it."""
    parts, room = list[bytes](), MAX_UPLOAD_BYTES
    damage = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)
    with suppress(*damage), zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.infolist():
            if room > 0 and member.filename.endswith((".xml", ".rels")):
                with archive.open(member) as file:
                    xml = file.read(room)
                room -= len(xml)
                parts += [_TAG.sub(b"", _PARAGRAPH_END.sub(b"\n", xml)), xml]
    return b"\n".join(parts)
