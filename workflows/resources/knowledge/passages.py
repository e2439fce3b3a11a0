"""Splitting a document into passages that keep their heading and page."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workflows.lib.documents.text import Page
from workflows.lib.values import shorten
from workflows.resources.knowledge.limits import MAX_NAME_LENGTH, MAX_PASSAGE_LENGTH

_MARKDOWN_HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_TITLE = re.compile(r"(?:\d+(?:\.\d+)*\.? +)?([^\W\d_])[^|:]{1,58}[^\s.,;:!|]")
_BREAKS = (re.compile(r"\n\s*\n"), re.compile(r"\n"), re.compile(r"(?<=[.!?؟।])\s+|(?<=[。！？])\s*"))
_JOINS = ("\n\n", "\n", " ")


@dataclass(frozen=True)
class Chunk:
    heading: str
    page: int | None
    text: str


def split_into_chunks(pages: Sequence[Page], *, is_markdown: bool) -> Iterator[Chunk]:
    """Cut pages into passages by heading. A section that runs over to the next page keeps its heading there."""
    headings: dict[int, str] = {}
    page_lines = [list(_levels(page, is_markdown)) for page in pages]
    has_title = sum(level == 1 for lines in page_lines for level, _ in lines) == 1
    for page, lines in zip(pages, page_lines, strict=True):
        body: list[str] = []
        is_marked = is_markdown or page.headings is not None
        if page.number is None:  # a sheet, or a Word file's header or footer, continues no section
            headings = {}
        for level, line in lines:
            if level:
                if not any(map(str.strip, body)) and headings and level <= max(headings) and is_marked:
                    body = [headings[max(headings)]]  # a heading with nothing under it may itself be the statement
                yield from _section_chunks(headings, has_title, page, body)
                headings = {depth: title for depth, title in headings.items() if depth < level} | {level: line}
                body = []
            else:
                body.append(line)
        rest = body if any(map(str.strip, body)) else list(headings.values())[-1:]
        yield from _section_chunks(headings, has_title, page, rest)


def _section_chunks(headings: dict[int, str], has_title: bool, page: Page, body: list[str]) -> Iterator[Chunk]:
    """Cut a section into chunks under its path of headings, less the title, which would lengthen every citation."""
    path = [title for level, title in headings.items() if level > 1 or not has_title] or list(headings.values())
    heading = " › ".join(shorten(title, MAX_NAME_LENGTH) for title in path)
    return (Chunk(heading, page.number, text) for text in _split_to_fit("\n".join(body).strip(), 0))


def _levels(page: Page, is_markdown: bool) -> Iterator[tuple[int, str]]:
    """Yield each line with its level as a heading, or 0."""
    lines = page.text.splitlines()
    if (marked := page.headings) is not None:
        return ((marked.get(at, 0), line) for at, line in enumerate(lines))
    return _markdown_levels(lines) if is_markdown else _guess_levels(lines)


def _markdown_levels(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yield each line of Markdown with its level as a heading, or 0."""
    is_code = is_underline = False
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        if is_underline:
            is_underline = False
        elif is_code or len(line) > MAX_NAME_LENGTH:
            yield 0, line
        elif found := _MARKDOWN_HEADING.fullmatch(line):
            yield len(found[1]), found[2].strip().removesuffix(f" {found[1]}")
        elif line[:1].isalnum() and not before.strip() and _UNDERLINE.fullmatch(after.strip()):
            is_underline = True
            yield 1 if "=" in after else 2, line.strip()
        else:
            yield 0, line


def _guess_levels(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yield each line of plain text with 1 if it seems a heading (a short line between sentences), or else 0."""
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


def _split_to_fit(text: str, level: int) -> Iterator[str]:
    """Cut text to a passage's length: at paragraphs where they fit; failing that lines, then sentences, then words."""
    if len(text) <= MAX_PASSAGE_LENGTH:
        yield from [text] if text else []
    elif level == len(_BREAKS):
        for start in range(0, len(text), 50 * MAX_PASSAGE_LENGTH):  # textwrap is quadratic in a word without end
            yield from textwrap.wrap(text[start : start + 50 * MAX_PASSAGE_LENGTH], MAX_PASSAGE_LENGTH)
    else:
        chunk = ""
        for part in (bit for unit in _BREAKS[level].split(text) for bit in _split_to_fit(unit.strip(), level + 1)):
            if chunk and len(chunk) + len(_JOINS[level]) + len(part) > MAX_PASSAGE_LENGTH:
                yield chunk
                chunk = ""
            chunk = f"{chunk}{_JOINS[level]}{part}" if chunk else part
        yield chunk
