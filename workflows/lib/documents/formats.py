"""What kind of file this is, and in what encoding its text is. Its content decides, because names are often wrong."""

import codecs
import io
import re
import unicodedata
import zipfile
from contextlib import suppress
from typing import Literal

from workflows.lib.documents.errors import BadInput, password_protected_error, report_as_damaged
from workflows.lib.documents.limits import MAX_UNPACKED_BYTES, MAX_UNPACKED_WORD_BYTES, MAX_WORD_TAGS

FileFormat = Literal["pdf", "word", "workbook", "text"]
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|\x00...ftyp(hei|avif|mif)", re.S)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_MAX_ZIP_ENTRIES = 5000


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
    if _PICTURE.match(content):
        raise BadInput(f"“{name}” is a picture, and the text in pictures cannot be read. Use the original document.")
    if content.startswith(b"{\\rtf"):
        raise BadInput(f"“{name}” is in Rich Text Format. Save it as DOCX or PDF.")
    if content.startswith(b"\x1f\x8b"):
        raise _unreadable_archive_error(name)
    if name.lower().endswith((".pdf", ".docx")):
        raise BadInput(f"“{name}” is damaged, or is not what its name says. Open it, save a new copy and try that.")
    return "text"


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


_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_OTHER_ALPHABETS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "big5"]
_WORD_OF_HIGH_BYTES = re.compile(rb"[\x80-\xff]{4,}|(?:[\x81-\x9f][\x40-\xff]){3,}")
# Read as Western text, Polish and Czech letters come out as signs in the middle of words.
_CENTRAL_EUROPEAN = re.compile(rb"[a-zA-Z][\xb3\xb9\xbe\xbf\x9d][a-z\xb9\xe0-\xfc]")
_CHUNK = re.compile(r".{1,500}(?=[\x00-\x7f\u3000-\u3002]|\Z)|.{1,500}", re.S)
_HIGH_BYTE = re.compile(rb"[\x80-\xff]")


def decode(name: str, content: bytes) -> str:
    """The file's text, in a detected encoding, with NFC accents and plain newlines. Raises BadInput if unreadable."""
    try:
        text = _detect_encoding_and_decode(content)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput(
            f"“{name}” has characters that cannot be read, on line {line:,}. Save it again as UTF-8."
        ) from None
    start = text[:4000].rstrip("\x00")
    if len(_CONTROL.findall(start)) > 1 + len(start) / 50:
        raise BadInput(f"“{name}” is not a kind of file that can be read. Save it as PDF, DOCX, XLSX, CSV or text.")
    text = text.lstrip("\ufeff").rstrip("\x1a\x00").replace("\x00", "\ufffd")
    # A Mac may store é as two characters, which no look-up for the usual one would find.
    return normalize_nfc(text.replace("\r\n", "\n").replace("\r", "\n"))


def normalize_nfc(text: str) -> str:
    """Normalize to NFC a chunk at a time, because sorting one long pile of accents takes quadratic time."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return _CHUNK.sub(lambda found: unicodedata.normalize("NFC", found[0]), text)


def _detect_encoding_and_decode(content: bytes) -> str:
    """Decode by byte order mark, else as UTF-16, UTF-8 or a legacy encoding. Damaged UTF-8 raises an error."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return content.decode(encoding)
    start = content[:2000]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 20:
        return content.decode("utf-16-be" if even > odd else "utf-16-le")
    try:
        return content.decode()
    except UnicodeDecodeError:
        # UTF-8 with a few stray bytes, read as anything else, would have all its other accents garbled.
        mostly = content.decode(errors="replace")
        stray = mostly.count("\ufffd")
        if content.startswith(codecs.BOM_UTF8) or len(mostly) - len(mostly.encode("ascii", "ignore")) > 3 * stray:
            raise
    return content.decode(_guess_legacy_encoding(content))


def _guess_legacy_encoding(content: bytes) -> str:
    """Western Windows unless the bytes speak against it: on a few accents, a statistical guess is often wrong."""
    first = _HIGH_BYTE.search(content)
    start = content.rfind(b"\n", 0, first.start() if first else 0) + 1
    sample = content[start : max(content.find(b"\n", start + 50_000), 0) or None][:200_000]
    high = len(_HIGH_BYTE.findall(sample))
    if sum(map(len, _WORD_OF_HIGH_BYTES.findall(sample))) > high / 2:
        from charset_normalizer import from_bytes

        if best := from_bytes(sample, cp_isolation=_OTHER_ALPHABETS).best():
            return best.encoding
    if _CENTRAL_EUROPEAN.search(sample):
        return "cp1250"
    with suppress(UnicodeDecodeError):
        # Old Macs keep their small accented letters where Windows keeps ‡, Š, Ž and Ÿ.
        if not re.search("[A-Za-z][‡ˆ‰ŠŽŸ][a-z]", sample.decode("cp1252")):
            return "cp1252"
    return "mac_roman"
