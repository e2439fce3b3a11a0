"""The line that stands for a scanned page in a document's text.

Text is copied into items, other texts and other workflows. The mark goes with it, so whichever block puts the text to
a model can find the page, and whoever reads it can tell what was recognised by machine.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

_RECOGNISED = " Its text, below, was recognised by machine and may have mistakes."
_MARK = re.compile(rf"\[Page ([1-9][0-9]{{0,3}}) is a scan \(ref\. ([a-p]{{10}})\)\.({re.escape(_RECOGNISED)})?\]")
_LETTERS = str.maketrans("0123456789abcdef", "abcdefghijklmnop")


@dataclass(frozen=True)
class ScanMark:
    """`ref` tells the file from the others of its run."""

    ref: str
    page: int
    is_recognised: bool = False

    def __str__(self) -> str:
        return f"[Page {self.page} is a scan (ref. {self.ref}).{_RECOGNISED if self.is_recognised else ''}]"


def ref_of(key: str) -> str:
    """The start of an upload's key, which is too little to open it. It has no digit to be taken for a figure."""
    return key[:10].translate(_LETTERS)


def marks_in(text: str) -> list[ScanMark]:
    return list(dict.fromkeys(map(_mark, _MARK.finditer(text))))


def with_page_texts(text: str, text_of: Callable[[ScanMark], str]) -> str:
    """The text with each page's recognised text below its mark. A page that `text_of` gives none for stays as it is."""

    def filled(found: re.Match[str]) -> str:
        mark = _mark(found)
        page_text = "" if mark.is_recognised else text_of(mark)
        return f"{ScanMark(mark.ref, mark.page, is_recognised=True)}\n{page_text}" if page_text else found[0]

    return _MARK.sub(filled, text)


def _mark(found: re.Match[str]) -> ScanMark:
    return ScanMark(found[2], int(found[1]), bool(found[3]))
