from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from workflows.lib.documents.decoding import decode, unless_unicode
from workflows.lib.documents.errors import BadInput, report_as_damaged
from workflows.lib.documents.formats import detect_format
from workflows.lib.documents.page import Page, load_pages, within_length_limit
from workflows.lib.documents.reader_process import run_reader
from workflows.lib.documents.workbook import workbook_grids
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import clean_text

__all__ = ["Page", "read_text"]


def read_text(name: str, content: bytes, region: Region = NO_REGION, encoding: str = "") -> list[Page]:
    """The pages of any kind of file, at least one of which has text or is a scan. Raises BadInput.

    `encoding`, or else `region`, is for plain text that is not Unicode.
    """
    pages, readers = [], _READERS.copy()
    readers["text"] = partial(_read_plain_text, region, encoding)
    with report_as_damaged(name):
        for page in within_length_limit(name, readers[detect_format(name, content)](name, content)):
            if text := clean_text(page.text).strip():
                pages.append(replace(page, text=text))
    if not pages:
        raise BadInput(f"“{name}” has no text. Check that it is the right file.")
    return pages


def _read_workbook(name: str, content: bytes) -> Iterator[Page]:
    for grid in workbook_grids(name, content):
        if lines := [" | ".join(cells).rstrip(" |") for _, cells in grid.lines() if any(cells)]:
            yield Page(None, "\n".join([grid.name, *lines]))


def _read_plain_text(region: Region, encoding: str, name: str, content: bytes) -> Iterator[Page]:
    decoded = decode(name, content, region, unless_unicode(encoding, content))
    yield Page(None, decoded.text, guessed_encoding=decoded.guessed_encoding)


def _read_in_subprocess(module: str, name: str, content: bytes) -> Iterator[Page]:
    return load_pages(run_reader(module, name, content))


_READERS: dict[str, Callable[[str, bytes], Iterator[Page]]] = {
    "pdf": partial(_read_in_subprocess, "workflows.lib.documents.pdf"),
    "word": partial(_read_in_subprocess, "workflows.lib.documents.word"),
    "workbook": _read_workbook,
}
