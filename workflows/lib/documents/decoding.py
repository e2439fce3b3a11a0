"""Bytes to text, in whatever encoding they were saved."""

import codecs
import re
import unicodedata
from contextlib import suppress

from workflows.lib.documents.errors import Unreadable

_MARKS = (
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
_STRETCH = re.compile(r".{1,500}(?=[\x00-\x7f\u3000-\u3002]|\Z)|.{1,500}", re.S)
_HIGH_BYTE = re.compile(rb"[\x80-\xff]")


def decode(name: str, content: bytes) -> str:
    try:
        text = _decoded(content)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Unreadable(
            f"“{name}” has characters that cannot be read, on line {line:,}. Save it again as UTF-8."
        ) from None
    start = text[:4000].rstrip("\x00")
    if len(_CONTROL.findall(start)) > 1 + len(start) / 50:
        raise Unreadable(f"“{name}” is not a kind of file that can be read. Save it as PDF, DOCX, XLSX, CSV or text.")
    text = text.lstrip("\ufeff").rstrip("\x1a\x00").replace("\x00", "\ufffd")
    # A Mac may store é as two characters, which no look-up for the usual one would find.
    return composed(text.replace("\r\n", "\n").replace("\r", "\n"))


def composed(text: str) -> str:
    """NFC, a stretch at a time: sorting one long pile of accents takes quadratic time."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return _STRETCH.sub(lambda found: unicodedata.normalize("NFC", found[0]), text)


def _decoded(content: bytes) -> str:
    for mark, encoding in _MARKS:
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
    return content.decode(_legacy_encoding(content))


def _legacy_encoding(content: bytes) -> str:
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
