"""Reading files that may be pictures or have scanned pages."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from workflows.lib.documents import recognition
from workflows.lib.documents.errors import BadInput, over_limit
from workflows.lib.documents.formats import is_picture
from workflows.lib.documents.limits import MAX_SCANNED_PAGES
from workflows.lib.documents.page import Page
from workflows.lib.documents.page_images import count_pages, page_jpeg
from workflows.lib.documents.reader_process import keep_readers
from workflows.lib.documents.remark import Remark
from workflows.lib.documents.scan_marks import ScanMark
from workflows.lib.documents.text import read_text
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import Json, shorten


def read_pages(name: str, content: bytes, region: Region = NO_REGION, encoding: str = "") -> list[Page]:
    """The pages of any file, of which each of a picture's is a scan. Raises BadInput."""
    if not is_picture(content):
        return read_text(name, content, region, encoding)
    return [Page(number, "", is_scan=True) for number in range(1, count_pages(name, content) + 1)]


def read_with_scans(name: str, content: bytes, region: Region = NO_REGION, encoding: str = "") -> list[Page]:
    """The file's pages, of which any or all may be scans. Raises BadInput, also if scans are too many or too large."""
    pages = read_pages(name, content, region, encoding)
    scans = [page.number for page in pages if page.is_scan and page.number]
    if len(scans) > MAX_SCANNED_PAGES:
        raise over_limit(name, MAX_SCANNED_PAGES, "scanned pages")
    if scans:
        count_pages(name, content, check=scans)
    return pages


@keep_readers()
def read_with_recognition(name: str, content: bytes, region: Region = NO_REGION, encoding: str = "") -> list[Page]:
    """The file's pages, with the text of scans recognised where that can be done. Raises BadInput if none has text."""
    pages = read_pages(name, content, region, encoding)
    scans = sum(page.is_scan for page in pages)
    if scans == len(pages) > MAX_SCANNED_PAGES:
        raise over_limit(name, MAX_SCANNED_PAGES, "scanned pages")
    if scans <= MAX_SCANNED_PAGES and recognition.is_installed():
        pages = [_recognised(name, content, page) if page.is_scan else page for page in pages]
        pages = [page for page in pages if page.text != recognition.BLANK]
    if all(page.is_scan for page in pages):
        raise BadInput(why_unread(name))
    # An unread page is still told, and what was typed on it, as the title on a cover, is kept.
    return pages + [Page(page.number, typed) for page in pages if page.is_scan and (typed := _typed_on(page))]


def document_with_marks(name: str, pages: Sequence[Page], ref: str) -> Json:
    """A document as an item. In its text a mark stands for each scanned page, after any words that were typed on it.

    A form feed ends each page, a blank one too, so that a place in the text can be given by its page.
    """
    texts = [
        f"{_typed_on(page)}\n{ScanMark(ref, page.number or 1)}".lstrip() if page.is_scan else page.text
        for page in pages
    ]
    is_scan = any(page.is_scan for page in pages)
    numbers = [1, *(page.number or 1 for page in pages)]
    parts = ("\f" * (number - last) + text for (last, number), text in zip(pairwise(numbers), texts, strict=True))
    return {"name": name, "text": "\n\n".join(parts), "pages": pages[-1].number or 0, "is_scan": is_scan}


def remarks_on_pictures(name: str, pages: list[Page]) -> Iterator[Remark]:
    """A picture behind the text is most often the stationery, so it does not count as an omission."""
    for place in ("beside", "behind"):
        if numbers := [str(page.number) for page in pages if page.large_picture == place]:
            where = f"page{'s' if len(numbers) > 1 else ''} {shorten(', '.join(numbers), 80)}"
            text = f"“{name}”: On {where}, a large picture {place} the text is left out. Any words in it were not read."
            yield Remark(text, is_omission=place == "beside")


def why_unread(name: str, pages: Sequence[int] = ()) -> str:
    """Say why these scanned pages of a file, or the whole file, gave no text."""
    if not pages:
        which = f"“{name}” is a scan or a picture"
    elif len(pages) == 1:
        which = f"In “{name}”, page {pages[0]} is a scan or a picture"
    else:
        which = f"In “{name}”, pages {shorten(', '.join(map(str, pages)), 80)} are scans or pictures"
    if recognition.is_installed():
        return f"{which}, and text recognition found too little that it could read."
    return f"{which}, and {recognition.NOT_INSTALLED}."


def _typed_on(scan: Page) -> str:
    """The text of a scanned page, without the note in brackets that it begins with."""
    return scan.text.partition("]")[2].strip()


def _recognised(name: str, content: bytes, page: Page) -> Page:
    text = recognition.recognise(page_jpeg(name, content, page.number or 1))
    return Page(page.number, text) if text else page
