"""Words with their places on a page, as text in the order in which a person reads them.

What stands apart on a line is separated by " | ", with an empty cell where a table has a gap. Columns of running text
are read one after the other. Distances are in points, and thresholds in multiples of the size of the text.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, groupby, pairwise

from workflows.lib.documents.layout_tables import MAX_COLUMNS, Cell, written_blocks

_SPACE = 0.12
_CELL_GAP = 0.8
_FIGURE_GAP = 0.4  # two figures are kept apart sooner, or "1" and "250" would read as one
_MAX_STRETCHED_SPACE = 2.0
_PARAGRAPH_STEP = 1.75
_MIN_PROSE_LINES = 3
_NEAR_ROWS = 3
_MAX_PROSE_COLUMNS = 6
_TICKS = ("☐", "☒")
_LIST_MARK = re.compile(r"[•◦▪■●○·*–\ue000-\uf8ff]|\d{1,2}(\.\d{1,2})*\.|\(?\w{1,3}\)")
_OTHER_BRACKET = str.maketrans("()", ")(")
_RULE = re.compile(r"_{3,}|\.{5,}|…{2,}")
_WIDE = re.compile("[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")  # scripts without spaces


@dataclass
class Word:
    """Characters that touch. `baseline` grows down the page. One that `is_entered` was filled into a form."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    has_space_after: bool = False
    is_entered: bool = False
    ends_here: bool = False  # a gap follows, though no space was typed
    last_left: float = 0.0  # where its last character starts
    is_drawn_apart: bool = False  # by another command than the word before it
    is_struck: bool = False
    rise: float = 0.0  # how far above the baseline it really stands


@dataclass(frozen=True)
class Line:
    cells: list[Cell]
    baseline: float
    size: float


def lay_out(words: list[Word]) -> str:
    words = list(_with_raised_words_in_line(words))
    letters = Counter(is_right_to_left(letter) for word in words for letter in word.text if letter.isalpha())
    if is_mirrored := letters[True] > letters[False]:
        words = _mirrored(words)
    rows = [groups for row in _rows(words) if (groups := _groups(row))]
    lines = [_line(groups, is_mirrored) for groups in _split_by_neighbours(rows)]
    regions = (
        [[line.cells for line in block] for block in _blocks(part)] for part in _regions(lines, _MAX_PROSE_COLUMNS)
    )
    return "\n\n".join(text for blocks in regions for text in written_blocks(blocks))


def is_right_to_left(character: str) -> bool:
    return character >= "\u0590" and unicodedata.bidirectional(character) in ("R", "AL")


def _with_raised_words_in_line(words: list[Word]) -> Iterator[Word]:
    """Give a note's number the baseline of the word that it follows, or it may fall into a row of its own."""
    yield from words[:1]
    for before, word in pairwise(words):
        rise, gap = before.baseline - word.baseline, word.left - before.right
        is_raised = word.size < before.size * 0.9 and 0 < rise < before.size * 0.6 and abs(gap) < before.size / 2
        yield replace(word, baseline=before.baseline, rise=rise) if is_raised else word


def _rows(words: list[Word]) -> Iterator[list[Word]]:
    row: list[Word] = []
    for word in sorted(words, key=lambda word: word.baseline):
        if row:
            smaller, larger = sorted((word.size, row[0].size))
            if word.baseline - row[0].baseline > min(larger * 0.5, smaller * 0.75):
                yield row
                row = []
        row.append(word)
    if row:
        yield row


def _groups(row: list[Word]) -> list[list[Word]]:
    """A row's words, in the groups that stand apart."""
    words: list[Word] = []
    for word in sorted(row, key=lambda word: word.left):
        # Bold is sometimes made by printing a word twice.
        is_copy = words and word.text == words[-1].text and word.left - words[-1].left < (word.right - word.left) / 3
        if not is_copy and not _RULE.fullmatch(word.text):
            words.append(word)
    reached = accumulate((word.right for word in words), max)
    gaps = [
        (after.left - right) / min(before.size, after.size)
        for (before, after), right in zip(pairwise(words), reached, strict=False)
    ]
    groups = [words[:1]] if words else []
    for at, (before, word) in enumerate(pairwise(words)):
        if _stand_apart(before, word, gaps[at], gaps[max(at - 1, 0) : at] + gaps[at + 1 : at + 2]):
            groups.append([])
        groups[-1].append(word)
    return groups


def _split_by_neighbours(rows: list[list[list[Word]]]) -> Iterator[list[list[Word]]]:
    """In a tight table, cells are only a space apart. A fuller row nearby shows where one ends."""
    split_rows = [groups for groups in rows if len(groups) > 1]
    at = 0
    for groups in rows:
        if not 2 < len(groups) <= MAX_COLUMNS:
            at += len(groups) > 1
            yield groups
            continue
        near = split_rows[max(at - _NEAR_ROWS, 0) : at + _NEAR_ROWS + 1]
        pairs = [pair for other in near if len(groups) < len(other) <= MAX_COLUMNS for pair in pairwise(other)]
        parts: list[list[Word]] = []
        for group in groups:
            parts.append(group[:1])
            for before, word in pairwise(group):
                if _may_be_apart(before, word) and any(
                    parts[-1][0].left < left[-1].right < word.left + word.size
                    and left[0].left < before.right < right[0].left + word.size
                    and right[0].left < group[-1].right
                    and word.left < right[-1].right
                    for left, right in pairs
                ):
                    parts.append([])
                parts[-1].append(word)
        at += 1
        yield parts


def _may_be_apart(before: Word, after: Word) -> bool:
    is_figure = all(word.text[0].isdigit() or _is_currency_sign(word.text) for word in (before, after))
    least = _FIGURE_GAP if before.has_space_after or is_figure else _SPACE
    is_tick = before.text in _TICKS or after.text in _TICKS
    return after.is_drawn_apart and not is_tick and after.left - before.right > least * after.size


def _line(groups: list[list[Word]], is_mirrored: bool) -> Line:
    cells: list[Cell] = []
    for group in groups:
        cell = Cell(_joined(group, is_mirrored), group[0].left, max(word.right for word in group))
        is_item = len(cells) == 1 and _LIST_MARK.fullmatch(cells[0].text) and cell.text[0].isalpha()
        is_amount = cells and _is_currency_sign(cells[-1].text) and cell.text.lstrip("-(")[:1].isdigit()
        if is_item or is_amount:
            mark = cells.pop()
            cell = Cell(f"{mark.text} {cell.text}", mark.left, cell.right)
        cells.append(cell)
    longest = max((word for group in groups for word in group), key=lambda word: len(word.text))
    return Line(cells, longest.baseline, longest.size)


def _is_currency_sign(text: str) -> bool:
    return len(text) == 1 and unicodedata.category(text) == "Sc"


def _stand_apart(before: Word, after: Word, gap: float, gaps_beside: list[float]) -> bool:
    if before.text in _TICKS or after.text in _TICKS:
        return gap > _MAX_STRETCHED_SPACE
    if before.is_entered or after.is_entered:
        return True
    if before.text[-1].isdigit() and after.text[0].isdigit():
        is_typed_space = before.has_space_after and gap <= _CELL_GAP
        return gap < -_FIGURE_GAP or (gap > _FIGURE_GAP and not is_typed_space)
    if before.text[-1] in ".!?" and after.text[0].isalpha() and not after.is_drawn_apart:  # a wide space may follow
        return gap > _MAX_STRETCHED_SPACE
    # A justified line stretches all its spaces alike.
    is_stretched = gap < _MAX_STRETCHED_SPACE and any(abs(gap - other) < 0.04 for other in gaps_beside)
    is_figure = before.text[-1].isdigit() or after.text[0].isdigit()
    are_headings = before.text[0].isupper() and after.text[0].isupper()
    return gap > _CELL_GAP and not (is_stretched and not are_headings and (before.has_space_after or not is_figure))


def _joined(words: list[Word], is_mirrored: bool) -> str:
    """A cell's text. A stretch that is written against the page's direction is turned round."""
    has_right_to_left = any(is_right_to_left(word.text[0]) for word in words)
    if is_mirrored and not has_right_to_left and any(letter.isalpha() for word in words for letter in word.text):
        return _joined(sorted(_mirrored(words), key=lambda word: word.left), is_mirrored=False)
    pieces = [_marked(words[0])]
    for before, word in pairwise(words):
        pieces += [_separator(before, word), _marked(word)]
    if not has_right_to_left:
        return "".join(pieces).replace("~~ ~~", " ")
    text = "".join(_in_reading_order(pieces, is_mirrored))
    # A file may hold a bracket as it is meant, or as it looks.
    return (
        text.translate(_OTHER_BRACKET)
        if 0 <= text.find(")") < text.find("(") and text.rfind("(") > text.rfind(")")
        else text
    )


def _marked(word: Word) -> str:
    return f"~~{word.text}~~" if word.is_struck else word.text


def _mirrored(words: list[Word]) -> list[Word]:
    return [replace(word, left=-word.right, right=-word.left) for word in words]


def _separator(before: Word, after: Word) -> str:
    size = max(before.size, after.size)
    gap, rise = (after.left - before.right) / size, (before.baseline - before.rise - after.baseline + after.rise) / size
    if abs(gap) <= _SPACE * 2 and rise > 0.15 and after.size < before.size * 0.9 and after.text[0].isdigit():
        return "^"
    are_figures = before.text[-1].isdigit() and after.text[0].isdigit()
    if before.is_entered or after.is_entered or (are_figures and (abs(rise) > 0.15 or gap < -_SPACE)):
        return " "
    if _WIDE.match(before.text[-1]) and _WIDE.match(after.text[0]) and not before.has_space_after:
        return ""
    is_new = before.has_space_after or (after.is_drawn_apart and before.text[-1].isdigit() and after.text[0].isalpha())
    return " " if gap > _SPACE or gap < -0.5 or (is_new and gap > _SPACE / 3) else ""


def _in_reading_order(pieces: list[str], is_mirrored: bool) -> list[str]:
    """Reverse each stretch that starts and ends with a word of the other direction, and has none of the page's."""

    def is_native(piece: str) -> bool:
        return any(letter.isalpha() and is_right_to_left(letter) == is_mirrored for letter in piece)

    ordered: list[str] = []
    for _, group in groupby(pieces, is_native):
        stretch = list(group)
        foreign = [at for at, piece in enumerate(stretch) if any(map(str.isalpha, piece)) and not is_native(piece)]
        if foreign:
            stretch[foreign[0] : foreign[-1] + 1] = reversed(stretch[foreign[0] : foreign[-1] + 1])
        ordered += stretch
    return ordered


def _regions(lines: list[Line], depth: int) -> Iterator[list[Line]]:
    """Split lines where running text stands in columns, and give the parts in reading order."""
    for gutter in _possible_gutters(lines) if depth else ():
        at = 0
        for is_crossed, group in groupby(lines, partial(_crosses, gutter)):
            run = list(group)
            first, last = (0, 0) if is_crossed else _extent_of_prose(run, gutter)
            left, right = _split(run[first:last], gutter)
            if _flows([line.cells[-1] for line in left]) and _flows(_widest_cells(right)):
                yield from _regions(lines[: at + first], depth - 1)
                yield from _regions(left, depth - 1)
                yield from _regions(right, depth - 1)
                yield from _regions(lines[at + last :], depth - 1)
                return
            at += len(run)
    yield lines


def _possible_gutters(lines: list[Line]) -> list[float]:
    """Places just before several lines of running text start, and then those just after several end."""
    prose = [cell for line in lines for cell in line.cells if _is_prose(cell)]
    starts, ends = Counter(round(cell.left) - 2 for cell in prose), Counter(round(cell.right) + 3 for cell in prose)
    return [at for edges in (starts, ends) for at in sorted(edges) if edges[at] + edges[at + 1] >= _MIN_PROSE_LINES]


def _crosses(gutter: float, line: Line) -> bool:
    return any(cell.left < gutter < cell.right for cell in line.cells)


def _widest_cells(lines: list[Line]) -> list[Cell]:
    """Each line's text, without a label that hangs before it."""
    return [max(line.cells, key=lambda cell: cell.right - cell.left) for line in lines]


def _extent_of_prose(lines: list[Line], gutter: float) -> tuple[int, int]:
    """Where columns start and end among lines, which leaves out a table or a page's footer that only lines up."""
    found, at = [], 0
    for block in _blocks(lines):
        beside = [cell for line in block for cell in line.cells]
        if sum(map(_is_prose, beside)) * 2 > len(beside) and (len(block) > 1 or beside[0].left > gutter):
            found += [at, at + len(block)]
        at += len(block)
    return (found[0], found[-1]) if found else (0, 0)


def _split(lines: list[Line], gutter: float) -> tuple[list[Line], list[Line]]:
    left = [replace(line, cells=[cell for cell in line.cells if cell.left < gutter]) for line in lines]
    right = [replace(line, cells=[cell for cell in line.cells if cell.left >= gutter]) for line in lines]
    return [line for line in left if line.cells], [line for line in right if line.cells]


def _is_prose(cell: Cell) -> bool:
    words = cell.text.count(" ") + 1 + len(_WIDE.findall(cell.text)) / 3
    return words >= 4 and sum(map(str.isalpha, cell.text)) > len(cell.text) / 2


def _flows(cells: list[Cell]) -> bool:
    """Whether cells, one below the other, are lines of running text: full lines whose sentences go on in the next."""
    widths = sorted(cell.right - cell.left for cell in cells if _is_prose(cell))
    if len(widths) < max(_MIN_PROSE_LINES, len(cells) / 2):
        return False
    full = widths[len(widths) * 3 // 4] * 0.75
    continued = sum(
        cell.right - cell.left >= full and cell.text[-1] not in ".!?。" and _may_continue(after.text[0])
        for cell, after in pairwise(cells)
    )
    return continued >= max(_MIN_PROSE_LINES - 1, len(cells) / 4)


def _may_continue(character: str) -> bool:
    return character.isalpha() and not character.isupper()


def _blocks(lines: list[Line]) -> Iterator[list[Line]]:
    """Split lines at the wider gaps between them. In a double-spaced text, those are wider still."""
    steps = [(after.baseline - line.baseline) / min(line.size, after.size) for line, after in pairwise(lines)]
    usual = sorted(steps)[len(steps) // 4] if len(steps) > 3 else 0
    start = 0
    for at, step in enumerate(steps, 1):
        if step > max(_PARAGRAPH_STEP, min(usual, 2.5) * 1.2):
            yield lines[start:at]
            start = at
    if lines:
        yield lines[start:]
