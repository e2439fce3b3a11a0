import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Literal

from workflows.lib.documents.errors import over_limit
from workflows.lib.documents.limits import MAX_DOCUMENT_LENGTH

PicturePlace = Literal["", "beside", "behind"]


@dataclass(frozen=True)
class Page:
    """Only a PDF's pages have numbers. The text of a page that `is_scan` is a note that says so.

    `headings` maps the index of a line to its level, from 1. It is None if the file does not mark its headings.
    `large_picture` says where one stands on a page of text, which does not have the picture's words.
    """

    number: int | None
    text: str
    is_scan: bool = False
    headings: dict[int, int] | None = None
    guessed_encoding: str = ""
    large_picture: PicturePlace = ""


def within_length_limit(name: str, pages: Iterable[Page]) -> Iterator[Page]:
    """Pass pages on, and raise BadInput as soon as they are too long together."""
    length = 0
    for page in pages:
        if (length := length + len(page.text)) > MAX_DOCUMENT_LENGTH:
            raise over_limit(name, MAX_DOCUMENT_LENGTH, "characters")
        yield page


def dump_pages(name: str, pages: Iterable[Page]) -> bytes:
    return json.dumps([asdict(page) for page in within_length_limit(name, pages)]).encode()


def load_pages(dumped: bytes) -> Iterator[Page]:
    for fields in json.loads(dumped):
        if fields["headings"]:
            fields["headings"] = {int(line): level for line, level in fields["headings"].items()}
        yield Page(**fields)
