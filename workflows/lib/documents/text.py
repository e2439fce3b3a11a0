"""The text of a file of any kind."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workflows.lib.documents.decoding import decode
from workflows.lib.documents.errors import Unreadable, locked, unless_damaged
from workflows.lib.documents.formats import format_of
from workflows.lib.documents.limits import LONGEST_TEXT, MOST_PAGES, PDF_SECONDS
from workflows.lib.documents.workbook import workbook_grids
from workflows.lib.effort import Effort
from workflows.lib.values import clean_text

_STAMP = 25  # a scanner adds a page number or its own name to a page, which does not make the page text


@dataclass(frozen=True)
class Page:
    """Only a PDF's pages have numbers. The text of a page that `is_scan` is a note that says so."""

    number: int | None
    text: str
    is_scan: bool = False


def read_text(name: str, content: bytes) -> list[Page]:
    """At least one page with some text, or Unreadable."""
    pages, length = [], 0
    with unless_damaged(name):
        for page in _READERS[format_of(name, content)](name, content):
            if (length := length + len(page.text)) > LONGEST_TEXT:
                raise Unreadable(f"“{name}” has more than {LONGEST_TEXT:,} characters. Split it into smaller files.")
            if text := clean_text(page.text).strip():
                pages.append(Page(page.number, text, page.is_scan))
    if not pages:
        raise Unreadable(f"“{name}” has no text. If it is a scan or a picture, use the original document instead.")
    if all(page.is_scan for page in pages):
        raise Unreadable(
            f"“{name}” is a scan: it has pictures of pages and no text. "
            "Ask for the original PDF, or run it through text recognition (OCR) first."
        )
    return pages


def _pdf(name: str, content: bytes) -> Iterator[Page]:
    from pypdf import PdfReader

    too_slow = Unreadable(f"“{name}” takes more than {PDF_SECONDS} seconds to read. Split it into smaller files.")
    effort = Effort(PDF_SECONDS, too_slow)
    reader = PdfReader(io.BytesIO(content))
    # Many PDFs are encrypted only against editing, and open with no password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise locked(name)
    if len(reader.pages) > MOST_PAGES:
        raise Unreadable(f"“{name}” has more than {MOST_PAGES:,} pages. Split it into smaller files.")
    for number, page in enumerate(reader.pages, 1):
        text = page.extract_text(visitor_operand_before=lambda *_: effort.check()).strip()
        effort.check()  # pypdf swallows what is raised inside a form
        if len(text) < _STAMP and len(page.images):
            yield Page(number, f"[Page {number} is a scan or a picture, and could not be read.] {text}", is_scan=True)
        else:
            yield Page(number, text)


def _word(_name: str, content: bytes) -> Iterator[Page]:
    from docx import Document

    document = Document(io.BytesIO(content))

    def margins(kind: str) -> list[str]:
        parts = [link.target_part for link in document.part.rels.values() if link.reltype.endswith(f"/{kind}")]
        return list(dict.fromkeys(line for part in parts for line in _lines(part.element)))

    yield Page(None, "\n\n".join([*margins("header"), *_lines(document.element), *margins("footer")]))


def _lines(element: Any) -> Iterator[str]:
    """Walks the XML, because python-docx's own text leaves out form fields, text boxes and tracked insertions."""
    for child in element:
        match _tag(child):
            case "p":
                if text := "".join(_words(child)).strip():
                    yield text
            case "tbl":
                rows = (_parts(row, "tc") for row in _parts(child, "tr"))
                yield "\n".join(" | ".join(" ".join(_lines(cell)) for cell in row) for row in rows).strip(" |\n")
            case _:
                yield from _lines(child)


def _parts(element: Any, tag: str) -> Iterator[Any]:
    for child in element:
        yield from [child] if _tag(child) == tag else _parts(child, tag)


def _words(element: Any) -> Iterator[str]:
    for child in element:
        tag = _tag(child)
        if tag == "t":
            yield child.text or ""
        elif tag not in ("pPr", "del", "moveFrom", "Fallback"):
            yield {"tab": "\t", "br": "\n", "cr": "\n", "p": "\n", "noBreakHyphen": "-"}.get(tag, "")
            yield from _words(child)


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _workbook(name: str, content: bytes) -> Iterator[Page]:
    for grid in workbook_grids(name, content):
        if lines := [" | ".join(cells).rstrip(" |") for _, cells in grid.lines() if any(cells)]:
            yield Page(None, "\n".join([grid.name, *lines]))


def _plain(name: str, content: bytes) -> Iterator[Page]:
    yield Page(None, decode(name, content))


_READERS = {"pdf": _pdf, "word": _word, "workbook": _workbook, "text": _plain}
