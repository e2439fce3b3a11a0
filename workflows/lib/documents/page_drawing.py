"""Drawing a page of a PDF or a picture. It runs as a program: see page_images.py."""

from collections.abc import Sequence
from typing import Any

from pypdfium2 import raw

from workflows.lib.documents.formats import is_pdf
from workflows.lib.documents.limits import MAX_PIXELS
from workflows.lib.documents.pdf import open_pdf
from workflows.lib.documents.pictures import as_jpeg, count_picture_pages, longest_side, saved_as_jpeg, too_large_error
from workflows.lib.documents.reader_process import serve


def draw_or_count(name: str, content: bytes, *, draw: int = 0, check: Sequence[int] = ()) -> bytes:
    """The page to `draw` as a JPEG. Without one, the number of pages, if a PDF's to `check` can be drawn."""
    if not is_pdf(name, content):
        return as_jpeg(name, content, draw) if draw else str(count_picture_pages(name, content)).encode()
    document = open_pdf(name, content)
    if draw:
        page = _checked_page(name, document, draw)
        size = page.get_size()
        return saved_as_jpeg(page.render(scale=longest_side(*size) / max(size)).to_pil())
    for number in check:
        _checked_page(name, document, number).close()
    return str(len(document)).encode()


def _checked_page(name: str, document: Any, number: int) -> Any:
    """PDFium leaves out a picture that it has no memory for, and would draw its page blank."""
    page = document[number - 1]
    sizes = (picture.get_px_size() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    if any(width * height > MAX_PIXELS for width, height in (page.get_size(), *sizes)):
        raise too_large_error(name)
    return page


if __name__ == "__main__":
    serve(draw_or_count)
