"""What a PDF says with lines and not with letters: the boxes of a printed form, and strokes through words."""

import ctypes
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from pypdfium2 import raw

from workflows.lib.documents.layout import Word

_MIN_SIDE, _MAX_SIDE = 6, 16  # of a box, in points
_MAX_STROKE_WIDTH = 2.5
_MAX_MARKS = 500  # a page with more is a map or a chart


class Shape(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def with_drawn_marks(page: Any, words: list[Word]) -> list[Word]:
    """An upright page's words, with those that are struck out flagged, and with a ☐ or ☒ for each box."""
    squares, marks, strokes = set(), set(), set()
    for part in page.get_objects([raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE], max_depth=1):
        left, bottom, right, top = part.get_bounds()
        shape = Shape(left, -top, right, -bottom)
        short, long = sorted((right - left, top - bottom))
        if short > _MIN_SIDE and long < min(_MAX_SIDE, short * 1.1) and _is_rectangle(part) and _is_outline(part):
            squares.add(shape)
        elif short > _MIN_SIDE / 2 and long < _MAX_SIDE * 1.5 and _is_ink(part):
            marks.add(shape)
        elif top - bottom < _MAX_STROKE_WIDTH < right - left:
            strokes.add(shape)
    downwards = sorted(words, key=lambda word: word.baseline)

    def words_between(top: float, bottom: float) -> list[Word]:
        start, end = (bisect_left(downwards, edge, key=lambda word: word.baseline) for edge in (top, bottom))
        return downwards[start:end]

    for stroke in strokes:
        for word in _struck_words(stroke, words_between(stroke.top, stroke.bottom + _MAX_SIDE)):
            word.is_struck = True
    if len(squares) + len(marks) > _MAX_MARKS:
        return words
    near = ((square, words_between(square.top + _MIN_SIDE / 2, square.bottom + _MIN_SIDE / 2)) for square in squares)
    return words + [box for square, level in near for box in _box_among(square, level, marks)]


def _struck_words(stroke: Shape, words: list[Word]) -> list[Word]:
    """The words that a stroke runs through, if it starts and ends with them. A table's rule goes further."""
    middle = (stroke.top + stroke.bottom) / 2
    crossed = [
        word
        for word in words
        if 0.18 < (word.baseline - middle) / word.size < 0.5
        and min(word.right, stroke.right) - max(word.left, stroke.left) > (word.right - word.left) * 0.7
    ]
    crossed.sort(key=lambda word: word.left)
    if not crossed or any(after.left - word.right > word.size for word, after in pairwise(crossed)):
        return []
    overhang = max(crossed[0].left - stroke.left, stroke.right - crossed[-1].right)
    return crossed if overhang < crossed[0].size * 0.6 else []


def _box_among(square: Shape, words: list[Word], marks: set[Shape]) -> Iterator[Word]:
    """A square is a box to tick if a word stands beside it and none inside it."""
    left, top, right, bottom = square
    side = right - left
    beside = [word for word in words if word.left - 2 * side < right and left < word.right + 2 * side]
    if beside and not any(word.left < left + side / 2 < word.right for word in beside):
        is_ticked = any(
            left < (mark.left + mark.right) / 2 < right and top < (mark.top + mark.bottom) / 2 < bottom
            for mark in marks
        )
        yield Word("☒" if is_ticked else "☐", left, right, beside[0].baseline, beside[0].size, is_entered=True)


def _is_rectangle(part: Any) -> bool:
    if raw.FPDFPath_CountSegments(part) != 5:
        return False
    corners, x, y = [], ctypes.c_float(), ctypes.c_float()
    for index in range(5):
        raw.FPDFPathSegment_GetPoint(raw.FPDFPath_GetPathSegment(part, index), x, y)
        corners.append((x.value, y.value))
    return all(one[0] == other[0] or one[1] == other[1] for one, other in pairwise(corners))


def _is_outline(part: Any) -> bool:
    """Whether a shape has a line round it, and is empty or pale inside."""
    is_stroked = ctypes.c_int()
    raw.FPDFPath_GetDrawMode(part, ctypes.c_int(), is_stroked)
    return bool(is_stroked.value) and not _has_dark_fill(part)


def _is_ink(part: Any) -> bool:
    """Whether a shape could be a tick. A box's background could not."""
    return not _is_rectangle(part) or _has_dark_fill(part)


def _has_dark_fill(part: Any) -> bool:
    fill, colour = ctypes.c_int(), [ctypes.c_uint() for _ in "rgba"]
    raw.FPDFPath_GetDrawMode(part, fill, ctypes.c_int())
    raw.FPDFPageObj_GetFillColor(part, *colour)
    return bool(fill.value) and min(channel.value for channel in colour[:3]) < 128
