import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workflows.lib.cpu_budget import CpuBudget
from workflows.lib.documents.errors import BadInput, over_limit, password_protected_error, report_as_damaged
from workflows.lib.documents.formats import decode, detect_format
from workflows.lib.documents.limits import MAX_DOCUMENT_LENGTH, MAX_PDF_PAGES, PDF_SECONDS
from workflows.lib.documents.workbook import workbook_grids
from workflows.lib.values import clean_text

_MIN_PAGE_TEXT = 25  # a scanner adds a page number or its own name to a page, which does not make the page text


@dataclass(frozen=True)
class Page:
    """Only a PDF's pages have numbers. The text of a page that `is_scan` is a note that says so."""

    number: int | None
    text: str
    is_scan: bool = False


def read_text(name: str, content: bytes) -> list[Page]:
    """The pages of any kind of file, at least one of which has text. Raises BadInput."""
    pages, length = [], 0
    with report_as_damaged(name):
        for page in _READERS[detect_format(name, content)](name, content):
            if (length := length + len(page.text)) > MAX_DOCUMENT_LENGTH:
                raise over_limit(name, MAX_DOCUMENT_LENGTH, "characters")
            if text := clean_text(page.text).strip():
                pages.append(Page(page.number, text, page.is_scan))
    if not pages:
        raise BadInput(f"“{name}” has no text. If it is a scan or a picture, use the original document instead.")
    if all(page.is_scan for page in pages):
        raise BadInput(
            f"“{name}” is a scan: it has pictures of pages and no text. "
            "Ask for the original PDF, or run it through text recognition (OCR) first."
        )
    return pages


def _read_pdf(name: str, content: bytes) -> Iterator[Page]:
    """Each page's text, with a notice for a scan. Raises BadInput if the file is locked, too long or too slow."""
    from pypdf import PdfReader

    too_slow = BadInput(f"“{name}” takes more than {PDF_SECONDS} seconds to read. Split it into smaller files.")
    budget = CpuBudget(PDF_SECONDS, too_slow)
    reader = PdfReader(io.BytesIO(content))
    # Many PDFs are encrypted only against editing, and open with no password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise password_protected_error(name)
    if len(reader.pages) > MAX_PDF_PAGES:
        raise over_limit(name, MAX_PDF_PAGES, "pages")
    for number, page in enumerate(reader.pages, 1):
        text = page.extract_text(visitor_operand_before=lambda *_: budget.check()).strip()
        budget.check()  # pypdf swallows what is raised inside a form
        if len(text) < _MIN_PAGE_TEXT and len(page.images):
            yield Page(number, f"[Page {number} is a scan or a picture, and could not be read.] {text}", is_scan=True)
        else:
            yield Page(number, text)


def _read_docx(_name: str, content: bytes) -> Iterator[Page]:
    from docx import Document

    document = Document(io.BytesIO(content))

    def margin_lines(kind: str) -> list[str]:
        parts = [link.target_part for link in document.part.rels.values() if link.reltype.endswith(f"/{kind}")]
        return list(dict.fromkeys(line for part in parts for line in _docx_lines(part.element)))

    yield Page(None, "\n\n".join([*margin_lines("header"), *_docx_lines(document.element), *margin_lines("footer")]))


def _docx_lines(element: Any) -> Iterator[str]:
    """Paragraphs and tables from the XML: python-docx leaves out form fields, text boxes and tracked insertions."""
    for child in element:
        match _local_tag_name(child):
            case "p":
                if text := "".join(_paragraph_text_pieces(child)).strip():
                    yield text
            case "tbl":
                rows = (_descendants_with_tag(row, "tc") for row in _descendants_with_tag(child, "tr"))
                yield "\n".join(" | ".join(" ".join(_docx_lines(cell)) for cell in row) for row in rows).strip(" |\n")
            case _:
                yield from _docx_lines(child)


def _descendants_with_tag(element: Any, tag: str) -> Iterator[Any]:
    for child in element:
        yield from [child] if _local_tag_name(child) == tag else _descendants_with_tag(child, tag)


def _paragraph_text_pieces(element: Any) -> Iterator[str]:
    for child in element:
        tag = _local_tag_name(child)
        if tag == "t":
            yield child.text or ""
        elif tag not in ("pPr", "del", "moveFrom", "Fallback"):
            yield {"tab": "\t", "br": "\n", "cr": "\n", "p": "\n", "noBreakHyphen": "-"}.get(tag, "")
            yield from _paragraph_text_pieces(child)


def _local_tag_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _read_workbook(name: str, content: bytes) -> Iterator[Page]:
    for grid in workbook_grids(name, content):
        if lines := [" | ".join(cells).rstrip(" |") for _, cells in grid.lines() if any(cells)]:
            yield Page(None, "\n".join([grid.name, *lines]))


def _read_plain_text(name: str, content: bytes) -> Iterator[Page]:
    yield Page(None, decode(name, content))


_READERS = {"pdf": _read_pdf, "word": _read_docx, "workbook": _read_workbook, "text": _read_plain_text}
