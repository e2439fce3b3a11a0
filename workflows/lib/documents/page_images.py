"""The pages of a PDF or a picture file, as JPEGs. A file is opened only in a reader's process, with its limits."""

from collections.abc import Sequence

from workflows.lib.documents.limits import PAGE_DRAWING_SECONDS
from workflows.lib.documents.reader_process import run_reader

_PROGRAM = "workflows.lib.documents.page_drawing"


def count_pages(name: str, content: bytes, *, check: Sequence[int] = ()) -> int:
    """How many pages the file has. Raises BadInput if a picture's page, or a PDF's page to `check`, is too large."""
    return int(run_reader(_PROGRAM, name, content, check=list(check)))


def page_jpeg(name: str, content: bytes, number: int) -> bytes:
    """The page with this number, counted from 1. Raises BadInput."""
    return run_reader(_PROGRAM, name, content, seconds=PAGE_DRAWING_SECONDS, draw=number)
