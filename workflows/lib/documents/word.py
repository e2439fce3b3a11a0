"""A Word file's text, as mammoth reads it. It runs as a program: see reader_process.py."""

import io
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from mammoth import documents, docx  # type: ignore[import-untyped]

from workflows.lib.documents.page import Page, dump_pages
from workflows.lib.documents.reader_process import serve
from workflows.lib.documents.word_markup import TITLE_LEVEL, WordFile
from workflows.lib.documents.word_numbering import write_number

_MAX_BOLD_HEADING = 80
_MAX_REPEATED_CELL = 60
_PLAIN = str.maketrans({"\u2011": "-", "\u00ad": None})
_NOTE_FORMATS = {"footnote": "decimal", "endnote": "lowerRoman"}


@dataclass(frozen=True)
class Block:
    """A paragraph, a table or a note. `level` is 0 unless its style is a heading's."""

    text: str
    level: int = 0
    is_bold: bool = False


@dataclass(frozen=True)
class Piece:
    text: str
    look: str = "baseline"  # or "struck", "superscript", "subscript"
    is_bold: bool = False


def read_word(_name: str, content: bytes) -> Iterator[Page]:
    """The headers, the text and the footers, as a page each, so that a footer is not taken for part of a section."""
    file = WordFile(content)

    def margin(kind: str) -> Page:
        texts = (block.text for part in file.margins(kind) for block in _read_blocks(part))
        return Page(None, "\n\n".join(dict.fromkeys(texts)), headings={})

    yield margin("header")
    yield _page(_read_blocks(file.body()))
    yield margin("footer")


def _read_blocks(file: io.BytesIO) -> list[Block]:
    document = docx.read(file).value
    return list(_Writer(document.notes).blocks(document.children))


def _page(blocks: list[Block]) -> Page:
    """Join blocks. Where no heading has a heading's style, short paragraphs in bold are taken for them."""
    has_styles = any(block.level > TITLE_LEVEL for block in blocks)
    headings, line = {}, 0
    for block in blocks:
        lines = len(block.text.splitlines())
        is_short = lines == 1 and len(block.text) <= _MAX_BOLD_HEADING and not block.text.endswith((".", ",", "!"))
        if level := block.level or (TITLE_LEVEL + 1 if block.is_bold and is_short and not has_styles else 0):
            headings[line] = level
        line += lines + 1
    is_marked = any(level > TITLE_LEVEL for level in headings.values())
    return Page(None, "\n\n".join(block.text for block in blocks), headings=headings if is_marked else None)


class _Writer:
    """Writes mammoth's elements as text. A note follows the paragraph or table that refers to it."""

    def __init__(self, notes: Any) -> None:
        self._notes = notes
        self._marks: dict[tuple[str, str], str] = {}
        self._counts = Counter[str]()
        self._unwritten: list[tuple[str, str]] = []

    def blocks(self, elements: Iterable[Any]) -> Iterator[Block]:
        for element in elements:
            yield from self._blocks_without_notes([element])
            while self._unwritten:
                key = self._unwritten.pop(0)
                try:
                    body = self._notes.find_note(*key).body
                except KeyError:
                    continue
                yield Block(" ".join([self._marks[key], *(block.text for block in self._blocks_without_notes(body))]))

    def _blocks_without_notes(self, elements: Iterable[Any]) -> Iterator[Block]:
        for element in elements:
            if isinstance(element, documents.Table):
                yield from self._table(element)
                continue
            pieces = list(self._pieces(element, Piece("")))
            if text := _joined(pieces).strip():
                is_paragraph = isinstance(element, documents.Paragraph)
                level = int(element.style_id or 0) if is_paragraph else 0
                words = [piece for piece in pieces if any(map(str.isalpha, piece.text))]
                is_bold = bool(words) and all(piece.is_bold for piece in words)
                yield Block(" ".join(text.split()) if level else text, level, is_bold)

    def _pieces(self, element: Any, outer: Piece) -> Iterator[Piece]:
        match element:
            case documents.Text():
                yield Piece(element.value.translate(_PLAIN), outer.look, outer.is_bold)
            case documents.Tab():
                yield Piece("\t")
            case documents.Break():
                yield Piece("\n")
            case documents.Checkbox():
                yield Piece("☒" if element.checked else "☐")
            case documents.NoteReference():
                yield Piece(self._mark(element.note_type, element.note_id), is_bold=True)
            case documents.Run():
                look = "struck" if element.is_strikethrough else element.vertical_alignment
                for child in element.children:
                    yield from self._pieces(child, Piece("", look, element.is_bold))
            case documents.HasChildren():
                # A link that is a field comes as one link for each run.
                for address, children in groupby(element.children, _address):
                    pieces = [piece for child in children for piece in self._pieces(child, outer)]
                    yield from pieces
                    if address and address.removeprefix("mailto:").rstrip("/") not in _joined(pieces):
                        yield Piece(f" ({address})", pieces[-1].look if pieces else "baseline", is_bold=True)

    def _mark(self, kind: str, note_id: str) -> str:
        if (key := (kind, note_id)) not in self._marks:
            self._counts[kind] += 1
            self._marks[key] = f"[{write_number(self._counts[kind], _NOTE_FORMATS[kind])}]"
            self._unwritten.append(key)
        return self._marks[key]

    def _table(self, table: Any) -> Iterator[Block]:
        rows = [
            [cell for cell in row.children if isinstance(cell, documents.TableCell)]
            for row in table.children
            if isinstance(row, documents.TableRow)
        ]
        is_frame = all(len(cells) <= 1 for cells in rows)

        def only_frames(cells: list[Any]) -> bool:
            return is_frame or any(isinstance(part, documents.Table) for cell in cells for part in cell.children)

        for are_frames, group in groupby(rows, only_frames):
            if are_frames:
                parts = (part for cells in group for cell in cells for part in cell.children)
                yield from self._blocks_without_notes(parts)
            elif text := "\n".join(self._lines(list(group))):
                yield Block(text)

    def _lines(self, rows: list[list[Any]]) -> Iterator[str]:
        """A line for each row. A merged cell's text is in each row that it covers, and in a grid in each column."""
        placed: list[dict[int, tuple[int, str]]] = [{} for _ in rows]  # each cell's end and text, by its start
        for number, cells in enumerate(rows):
            start = 0
            for cell in cells:
                while start in placed[number]:
                    start = placed[number][start][0]
                text = self._cell_text(cell)
                placed[number][start] = start + cell.colspan, text
                for below in placed[number + 1 : number + cell.rowspan]:
                    below[start] = start + cell.colspan, text if len(text) <= _MAX_REPEATED_CELL else "↑"
        starts = sorted({start for row in placed for start in row})
        is_grid = any(len(row) == len(starts) for row in placed)  # a form's rows are each divided in their own way
        for row in placed:
            texts = []
            for start, (end, text) in sorted(row.items()):
                more = bisect_left(starts, end) - bisect_left(starts, start) - 1 if is_grid and len(row) > 1 else 0
                texts += [text, *[text if len(text) <= _MAX_REPEATED_CELL else "←"] * more]
            if any(texts):
                yield " | ".join(texts).replace("|  ", "| ").strip()

    def _cell_text(self, cell: Any) -> str:
        """One line, in which figures from two lines do not run together."""
        text = "\n".join(block.text for block in self._blocks_without_notes(cell.children)).replace("|", "¦")
        return " ".join(re.sub(r"(?<=[^\s.,;:!?])[ \t]*\n\s*", "; ", text).split())


def _address(element: Any) -> str | None:
    """Where a link leads, if it leads out of the document."""
    if isinstance(element, documents.Run) and len(element.children) == 1:
        element = element.children[0]
    return element.href if isinstance(element, documents.Hyperlink) else None


def _joined(pieces: list[Piece]) -> str:
    """Text in which what is struck out is ~~marked~~, and a raised or lowered digit never joins a number."""
    written: list[str] = []
    needs_gap = False
    for look, group in groupby((piece for piece in pieces if piece.text), lambda piece: piece.look):
        text, before = "".join(piece.text for piece in group), written[-1][-1] if written else " "
        if look == "struck" and text.strip():
            text = text.replace(text.strip(), f"~~{text.strip()}~~")
            text = f" {text}" if before.isalnum() and text[0] == "~" else text
        elif look == "superscript" and text[0] in "0123456789-−+" and not before.isspace():
            text = f"^{text}"
        elif look == "subscript" and text[0].isdigit() and before.isdigit():
            text = f"_{text}"
        elif needs_gap and (text[0].isdigit() or (before == "~" and text[0].isalpha())):
            text = f" {text}"
        needs_gap = look in ("struck", "superscript", "subscript") and (text[-1].isdigit() or text[-1] == "~")
        written.append(text)
    return "".join(written)


if __name__ == "__main__":
    serve(lambda name, content: dump_pages(name, read_word(name, content)))
