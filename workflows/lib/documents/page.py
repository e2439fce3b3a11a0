from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    """Only a PDF's pages have numbers. The text of a page that `is_scan` is a note that says so."""

    number: int | None
    text: str
    is_scan: bool = False
