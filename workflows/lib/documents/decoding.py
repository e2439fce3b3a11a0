"""Bytes to text. Whatever is not Unicode is a guess, which is named so that a person can change it."""

import codecs
import re
from dataclasses import dataclass

from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.formats import normalize_nfc
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import clean_text, normalize_newlines, shorten

# What a person can choose from, by Python's names.
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European (Windows-1252)",
    "mac-roman": "Western European (old Mac)",
    "cp850": "Western European (DOS)",
    "cp1250": "Central European (Windows-1250)",
    "iso8859-2": "Central European (ISO 8859-2)",
    "cp1257": "Baltic (Windows-1257)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1258": "Vietnamese (Windows-1258)",
    "cp1251": "Cyrillic (Windows-1251)",
    "koi8-r": "Cyrillic (KOI8-R)",
    "cp1253": "Greek (Windows-1253)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "euc_jp": "Japanese (EUC)",
    "gb18030": "Simplified Chinese (GB 18030)",
    "big5hkscs": "Traditional Chinese (Big5)",
    "cp949": "Korean (Windows-949)",
}
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_OTHER_SCRIPTS = ("cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "big5hkscs", "cp949")
_END_OF_FILE = b"\x1a"  # DOS programs end a text with it
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")


@dataclass(frozen=True)
class DecodedText:
    """`guessed_encoding` is a key of ENCODINGS, or "" if the bytes were Unicode or their encoding was given."""

    text: str
    guessed_encoding: str = ""

    @property
    def notes(self) -> list[str]:
        if not self.guessed_encoding:
            return []
        return [
            f"The file is not Unicode, so its encoding is a guess: {ENCODINGS[self.guessed_encoding]}. "
            "If letters look wrong, choose another encoding."
        ]


def decode(name: str, content: bytes, region: Region = NO_REGION, encoding: str = "") -> DecodedText:
    """The text in `encoding`, or in a detected one, with NFC accents and plain newlines. Raises BadInput."""
    used = encoding or _detect_encoding(content, region)
    if not used:
        raise _not_text_error(name)
    try:
        text = content.decode(used)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput(
            f"“{name}” has characters that cannot be read, on line {line:,}. Save it again as UTF-8"
            + (", or choose another encoding." if encoding else ".")
        ) from None
    except (LookupError, ValueError):
        raise BadInput(f"“{shorten(used, 40)}” is not an encoding. Use one of {', '.join(ENCODINGS)}.") from None
    start = text[:4000].rstrip("\x00")
    if len(_CONTROL.findall(start)) > 1 + len(start) / 50:
        raise _not_text_error(name)
    text = clean_text(text.lstrip("\ufeff").rstrip("\x1a\x00").replace("\x00", ""))  # exports pad fields with NUL
    # A Mac may store é as two characters, which no look-up for the usual one would find.
    return DecodedText(normalize_nfc(normalize_newlines(text)), "" if encoding or used in _UNICODE else used)


def unless_unicode(encoding: str, content: bytes) -> str:
    """`encoding`, or "" for Unicode. One that is chosen for several files would garble those that need none."""
    try:
        return "" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or content.decode() else encoding
    except UnicodeDecodeError:
        return encoding


def _detect_encoding(content: bytes, region: Region) -> str | None:
    """The likeliest encoding, or None for bytes that are no text."""
    import chardet

    # On a few accents no detector tells the Latin code pages apart, or them from Thai, so the region must.
    local = [region.latin_code_page]
    local += ["mac-roman"] if region.latin_code_page == "cp1252" else []
    local += ["cp874"] if region.locale.language == "th" else []
    return chardet.detect(
        content.removesuffix(_END_OF_FILE),
        include_encodings=[*_UNICODE, *local, *_OTHER_SCRIPTS],
        no_match_encoding=region.latin_code_page,
        max_bytes=len(content) + 1,
        compat_names=False,
    )["encoding"]


def _not_text_error(name: str) -> BadInput:
    return BadInput(f"“{name}” is not a kind of file that can be read. Save it as PDF, DOCX, XLSX, CSV or text.")
