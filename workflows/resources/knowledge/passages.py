"""Splitting a document into passages that keep their heading and page."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workflows.lib.documents.text import Page
from workflows.lib.values import shorten
from workflows.resources.knowledge.limits import LONGEST_NAME, LONGEST_PASSAGE

_MARKED = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_TITLE = re.compile(r"(?:\d+(?:\.\d+)*\.? +)?([^\W\d_])[^|:]{1,58}[^\s.,;:!|]")
_BREAKS = (re.compile(r"\n\s*\n"), re.compile(r"\n"), re.compile(r"(?<=[.!?。])\s+"))
_JOINS = ("\n\n", "\n", " ")


@dataclass(frozen=True)
class Piece:
    heading: str
    page: int | None
    text: str


def split(pages: Sequence[Page], *, is_markdown: bool) -> Iterator[Piece]:
    """A section that runs over to the next page keeps its heading there."""
    headings: dict[int, str] = {}
    read = [list((_marked if is_markdown else _guessed)(page.text.splitlines())) for page in pages]
    has_title = sum(level == 1 for lines in read for level, _ in lines) == 1
    for page, lines in zip(pages, read, strict=True):
        body: list[str] = []
        for level, line in lines:
            if level:
                if not any(map(str.strip, body)) and headings and level <= max(headings) and is_markdown:
                    body = [headings[max(headings)]]  # a heading with nothing under it may itself be the statement
                yield from _pieces(headings, has_title, page, body)
                headings = {at: one for at, one in headings.items() if at < level} | {level: line}
                body = []
            else:
                body.append(line)
        rest = body if any(map(str.strip, body)) else list(headings.values())[-1:]
        yield from _pieces(headings, has_title, page, rest)


def _pieces(headings: dict[int, str], has_title: bool, page: Page, body: list[str]) -> Iterator[Piece]:
    # The document's title would only lengthen every citation.
    path = [one for level, one in headings.items() if level > 1 or not has_title] or list(headings.values())
    heading = " › ".join(shorten(one, LONGEST_NAME) for one in path)
    return (Piece(heading, page.number, text) for text in _packed("\n".join(body).strip(), 0))


def _marked(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Each line with its level as a heading, or 0."""
    is_code = is_underline = False
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        if is_underline:
            is_underline = False
        elif is_code or len(line) > LONGEST_NAME:
            yield 0, line
        elif found := _MARKED.fullmatch(line):
            yield len(found[1]), found[2].strip().removesuffix(f" {found[1]}")
        elif line[:1].isalnum() and not before.strip() and _UNDERLINE.fullmatch(after.strip()):
            is_underline = True
            yield 1 if "=" in after else 2, line.strip()
        else:
            yield 0, line


def _guessed(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Bare text has no marks. A heading is taken to be a short line that stands between sentences."""
    filled = [at for at, line in enumerate(lines) if line.strip()]
    titles: set[int] = set()
    for before, at, after in zip([None, *filled], filled, filled[1:], strict=False):
        line, following = lines[at].strip(), lines[after].strip()
        stands_apart = before != at - 1 or lines[at - 1].rstrip().endswith((".", "!", "?")) or _is_title(lines[at - 1])
        leads_on = not following[0].islower() and (len(following) > len(line) + 20 or following.endswith("."))
        if stands_apart and leads_on and _is_title(line) and not _is_title(following) and before not in titles:
            titles.add(at)
    return ((1, line.strip()) if at in titles else (0, line) for at, line in enumerate(lines))


def _is_title(line: str) -> bool:
    found = _TITLE.fullmatch(line.strip())
    return bool(found and found[1].isupper() and len(line.split()) <= 8)


def _packed(text: str, level: int) -> Iterator[str]:
    """Whole paragraphs where they fit; failing that whole lines, then sentences, then words."""
    if len(text) <= LONGEST_PASSAGE:
        yield from [text] if text else []
    elif level == len(_BREAKS):
        for start in range(0, len(text), 50 * LONGEST_PASSAGE):  # textwrap is quadratic in a word without end
            yield from textwrap.wrap(text[start : start + 50 * LONGEST_PASSAGE], LONGEST_PASSAGE)
    else:
        held = ""
        for part in (one for whole in _BREAKS[level].split(text) for one in _packed(whole.strip(), level + 1)):
            if held and len(held) + len(_JOINS[level]) + len(part) > LONGEST_PASSAGE:
                yield held
                held = ""
            held = f"{held}{_JOINS[level]}{part}" if held else part
        yield held
