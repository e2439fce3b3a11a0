"""What kind of file this is. Its content decides, because names are often wrong."""

import io
import re
import unicodedata
import zipfile
from typing import Literal

from workflows.lib.documents.errors import BadInput, password_protected_error, report_as_damaged
from workflows.lib.documents.limits import MAX_UNPACKED_BYTES, MAX_UNPACKED_WORD_BYTES, MAX_WORD_TAGS

FileFormat = Literal["pdf", "word", "workbook", "text"]
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|\x00...ftyp(hei|avif|mif)|BM....\x00{4}", re.S
)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_MAX_ZIP_ENTRIES = 5000
_CHUNK = re.compile(r".{1,500}(?=[\x00-\x7f\u3000-\u3002]|\Z)|.{1,500}", re.S)


def detect_format(name: str, content: bytes) -> FileFormat:
    """Whether a file is PDF, Word, workbook or text. Raises BadInput if it is empty, locked or of another kind."""
    if not content.strip():
        raise BadInput(f"“{name}” is empty. Check that you chose the right file.")
    if is_pdf(name, content):
        return "pdf"
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _check_zip_and_detect_format(name, content)
    if content.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise password_protected_error(name)
        if "WordDocument".encode("utf-16-le") in content:
            raise BadInput(f"“{name}” is in Word's old format. Save it as DOCX or PDF.")
        return "workbook"
    if is_picture(content):
        raise BadInput(f"“{name}” is a picture, which cannot be used here. Use the original document.")
    if content.startswith(b"{\\rtf"):
        raise BadInput(f"“{name}” is in Rich Text Format. Save it as DOCX or PDF.")
    if content.startswith(b"\x1f\x8b"):
        raise _unreadable_archive_error(name)
    if name.lower().endswith((".pdf", ".docx")):
        raise BadInput(f"“{name}” is damaged, or is not what its name says. Open it, save a new copy and try that.")
    return "text"


def is_picture(content: bytes) -> bool:
    return bool(_PICTURE.match(content))


def is_pdf(name: str, content: bytes) -> bool:
    is_named_so = name.lower().endswith(".pdf")
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*%PDF-", content)) or (is_named_so and b"%PDF-" in content[:1024])


def _check_zip_and_detect_format(name: str, content: bytes) -> FileFormat:
    with report_as_damaged(name), zipfile.ZipFile(io.BytesIO(content)) as packed:
        parts = packed.infolist()
        names = {part.filename.lower().replace("\\", "/") for part in parts}
        is_word = any(path.startswith("word/document") for path in names)
        max_bytes = MAX_UNPACKED_WORD_BYTES if is_word else MAX_UNPACKED_BYTES
        if len(parts) > _MAX_ZIP_ENTRIES or sum(part.file_size for part in parts) > max_bytes:
            raise BadInput(f"“{name}” unpacks to more than {max_bytes // 10**6} MB. Split it into smaller files.")
        if any(part.flag_bits & 1 for part in parts):
            raise password_protected_error(name)
        # Office uses no other method, and zipfile unpacks the others with no bound.
        if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
            raise _unreadable_archive_error(name)
        is_sheet = "mimetype" in names and b"opendocument.spreadsheet" in packed.open("mimetype").read(200)
        if not (is_word or is_sheet or "xl/workbook.xml" in names):
            raise _unreadable_archive_error(name)
        # The sizes above are only claims. A part that is longer than it claims fails its checksum as it is read.
        tags = sum(_count_xml_tags(packed, part) for part in parts)
        if is_word and tags > MAX_WORD_TAGS:
            raise BadInput(f"“{name}” has over {MAX_WORD_TAGS:,} pieces of markup. Split it into smaller files.")
    return "word" if is_word else "workbook"


def _count_xml_tags(packed: zipfile.ZipFile, part: zipfile.ZipInfo) -> int:
    with packed.open(part) as file:
        return sum(piece.count(b"<") for piece in iter(lambda: file.read(1_000_000), b""))


def _unreadable_archive_error(name: str) -> BadInput:
    return BadInput(
        f"“{name}” is an archive, or another kind of file that cannot be read. "
        "Unpack it, or save it as PDF, DOCX, XLSX, CSV or text."
    )


def normalize_nfc(text: str) -> str:
    """Normalize to NFC a chunk at a time, because sorting one long pile of accents takes quadratic time."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return _CHUNK.sub(lambda found: unicodedata.normalize("NFC", found[0]), text)
