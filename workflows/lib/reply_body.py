"""What a reply's body is: text in the encoding that it declares, or a file."""

import mimetypes
import re
from contextlib import suppress
from email.message import Message

import httpx2
from w3lib.encoding import html_to_unicode, resolve_encoding

SNIFFED_BYTES = 8192
_TEXT_TYPE = re.compile(r"text/.*|.*[/+-](json|ndjson|xml|yaml|javascript|urlencoded)")
_FILE_TYPE = re.compile(r"(image|audio|video|font)/.*|application/(pdf|rtf|zip)")
_MEDIA_TYPES = mimetypes.MimeTypes()  # Python's own list, which is the same on every machine
for _extension, _kind in ((".docx", "wordprocessingml.document"), (".xlsx", "spreadsheetml.sheet")):
    _MEDIA_TYPES.add_type(f"application/vnd.openxmlformats-officedocument.{_kind}", _extension)


def decode_body(reply: httpx2.Response, body: bytes) -> str:
    """The body as text, by its byte order mark, its header, or its XML or HTML declaration. Otherwise it is UTF-8."""
    charset = reply.charset_encoding or ""
    if charset and resolve_encoding(charset) in (None, "replacement"):  # no browser reads it, but Python may
        with suppress(LookupError, ValueError):
            return body.decode(charset, "replace").removeprefix("\ufeff")
        charset = ""
    # Only markup declares its own encoding: JSON may well quote a page that has a <meta charset>.
    is_markup = body[:SNIFFED_BYTES].lstrip(b"\0 \t\r\n").startswith(b"<")
    return html_to_unicode(f"charset={charset or ('' if is_markup else 'utf-8')}", body)[1]


def is_file(reply: httpx2.Response, body: bytes) -> bool:
    """Whether a body, of which the start is enough, would be garbled as text. Labels alone are often wrong."""
    start = decode_body(reply, body[:SNIFFED_BYTES])
    kind = media_type(reply)
    if start.lstrip().startswith("%PDF-") or _FILE_TYPE.fullmatch(kind):
        return True
    # The cut may have halved the last character.
    has_nul, has_bad_bytes = "\0" in start, "\ufffd" in (start[:-1] if len(body) > SNIFFED_BYTES else start)
    if _TEXT_TYPE.fullmatch(kind) and _disposition(reply).get_content_disposition() != "attachment":
        return has_nul and has_bad_bytes
    return has_nul or has_bad_bytes


def media_type(reply: httpx2.Response) -> str:
    return str(reply.headers.get("Content-Type", "")).partition(";")[0].strip().lower()


def given_name(reply: httpx2.Response) -> str:
    """The file's name in the reply's header, or else the end of its address if that looks like one. May be empty."""
    # Where both are given, filename* has the real name, and filename an ASCII stand-in.
    header = re.sub(r'(?i);\s*filename=("[^"]*"|[^;]*)(?=.*;\s*filename\*=)', "", _header(reply))
    last = reply.request.url.path.rpartition("/")[2]
    return _disposition(reply, header).get_filename() or (last if _MEDIA_TYPES.guess_type(last)[0] else "")


def name_for(kind: str) -> str:
    """A name for a file of this media type that came with none."""
    return f"reply{_MEDIA_TYPES.guess_extension(kind) or ''}"


def _header(reply: httpx2.Response) -> str:
    return str(reply.headers.get("Content-Disposition", ""))[:2000]


def _disposition(reply: httpx2.Response, header: str = "") -> Message:
    message = Message()
    message["Content-Disposition"] = header or _header(reply)
    return message
