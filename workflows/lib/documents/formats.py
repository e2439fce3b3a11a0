"""What kind of file this is. Its content decides, because names are often wrong."""

import io
import re
import zipfile
from typing import Literal

from workflows.lib.documents.errors import Unreadable, locked, unless_damaged
from workflows.lib.documents.limits import LARGEST_UNPACKED, LARGEST_UNPACKED_WORD, MOST_WORD_TAGS

Format = Literal["pdf", "word", "workbook", "text"]
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|\x00...ftyp(hei|avif|mif)", re.S)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_MOST_PARTS = 5000


def format_of(name: str, content: bytes) -> Format:
    if not content.strip():
        raise Unreadable(f"“{name}” is empty. Check that you chose the right file.")
    if is_pdf(name, content):
        return "pdf"
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _packed_format(name, content)
    if content.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise locked(name)
        if "WordDocument".encode("utf-16-le") in content:
            raise Unreadable(f"“{name}” is in Word's old format. Save it as DOCX or PDF.")
        return "workbook"
    if _PICTURE.match(content):
        raise Unreadable(f"“{name}” is a picture, and the text in pictures cannot be read. Use the original document.")
    if content.startswith(b"{\\rtf"):
        raise Unreadable(f"“{name}” is in Rich Text Format. Save it as DOCX or PDF.")
    if content.startswith(b"\x1f\x8b"):
        raise _archive(name)
    if name.lower().endswith((".pdf", ".docx")):
        raise Unreadable(f"“{name}” is damaged, or is not what its name says. Open it, save a new copy and try that.")
    return "text"


def is_pdf(name: str, content: bytes) -> bool:
    is_named_so = name.lower().endswith(".pdf")
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*%PDF-", content)) or (is_named_so and b"%PDF-" in content[:1024])


def _packed_format(name: str, content: bytes) -> Format:
    with unless_damaged(name), zipfile.ZipFile(io.BytesIO(content)) as packed:
        parts = packed.infolist()
        names = {part.filename.lower().replace("\\", "/") for part in parts}
        is_word = any(one.startswith("word/document") for one in names)
        most = LARGEST_UNPACKED_WORD if is_word else LARGEST_UNPACKED
        if len(parts) > _MOST_PARTS or sum(part.file_size for part in parts) > most:
            raise Unreadable(f"“{name}” unpacks to more than {most // 10**6} MB. Split it into smaller files.")
        if any(part.flag_bits & 1 for part in parts):
            raise locked(name)
        # Office uses no other method, and zipfile unpacks the others with no bound.
        if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
            raise _archive(name)
        is_sheet = "mimetype" in names and b"opendocument.spreadsheet" in packed.open("mimetype").read(200)
        if not (is_word or is_sheet or "xl/workbook.xml" in names):
            raise _archive(name)
        # The sizes above are only claims. A part that is longer than it claims fails its checksum as it is read.
        tags = sum(_tags_in(packed, part) for part in parts)
        if is_word and tags > MOST_WORD_TAGS:
            raise Unreadable(f"“{name}” has over {MOST_WORD_TAGS:,} pieces of markup. Split it into smaller files.")
    return "word" if is_word else "workbook"


def _tags_in(packed: zipfile.ZipFile, part: zipfile.ZipInfo) -> int:
    with packed.open(part) as file:
        return sum(piece.count(b"<") for piece in iter(lambda: file.read(1_000_000), b""))


def _archive(name: str) -> Unreadable:
    return Unreadable(
        f"“{name}” is an archive, or another kind of file that cannot be read. "
        "Unpack it, or save it as PDF, DOCX, XLSX, CSV or text."
    )
