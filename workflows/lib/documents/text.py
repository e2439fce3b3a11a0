from collections.abc import Iterator

from workflows.lib.documents.decoding import decode
from workflows.lib.documents.errors import BadInput, over_limit, report_as_damaged
from workflows.lib.documents.formats import detect_format
from workflows.lib.documents.limits import MAX_DOCUMENT_LENGTH
from workflows.lib.documents.page import Page
from workflows.lib.documents.pdf import read_pdf
from workflows.lib.documents.word import read_word
from workflows.lib.documents.workbook import workbook_grids
from workflows.lib.values import clean_text

__all__ = ["Page", "read_text"]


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


def _read_workbook(name: str, content: bytes) -> Iterator[Page]:
    for grid in workbook_grids(name, content):
        if lines := [" | ".join(cells).rstrip(" |") for _, cells in grid.lines() if any(cells)]:
            yield Page(None, "\n".join([grid.name, *lines]))


def _read_plain_text(name: str, content: bytes) -> Iterator[Page]:
    yield Page(None, decode(name, content).text)


_READERS = {"pdf": read_pdf, "word": read_word, "workbook": _read_workbook, "text": _read_plain_text}
