"""Putting the pieces of text that were recognised in a picture into lines, so that a value stands beside its label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Piece:
    """A run of text, and its box: the corners from top left, clockwise."""

    text: str
    corners: Sequence[Sequence[float]]

    @property
    def width(self) -> float:
        return math.dist(self.corners[0], self.corners[1])

    @property
    def height(self) -> float:
        return math.dist(self.corners[0], self.corners[3])

    @property
    def x(self) -> float:
        return sum(corner[0] for corner in self.corners) / 4

    @property
    def y(self) -> float:
        return sum(corner[1] for corner in self.corners) / 4

    @property
    def slope(self) -> float:
        (left, top), (right, bottom) = self.corners[:2]
        return (bottom - top) / max(right - left, 1)


def as_lines(pieces: Sequence[Piece]) -> str:
    """The pieces from top to bottom and left to right, along the page's tilt. A bar stands for a gap in a line."""
    if not pieces:
        return ""
    lines: list[list[Piece]] = []
    line_level = 0.0
    for level, piece in sorted(zip(_levels(pieces), pieces, strict=True), key=lambda pair: pair[0]):
        line = lines[-1] if lines else []
        if line and level - line_level < 0.55 * min(piece.height, line[-1].height) and not _is_under(piece, line):
            line.append(piece)
            line_level += (level - line_level) / len(line)
        else:
            lines.append([piece])
            line_level = level
    return "\n".join(_joined(sorted(line, key=lambda piece: piece.x)) for line in lines)


def _levels(pieces: Sequence[Piece]) -> list[float]:
    """How far down each piece's line crosses the middle of the page. In a photo, the tilt changes down the page."""
    x, y, slopes, widths = np.array([(piece.x, piece.y, piece.slope, piece.width) for piece in pieces]).T
    down = (y - y.mean()) / max(np.ptp(y), 1)
    weights = widths / max(widths.max(), 1)  # a short piece says little about the tilt
    # The last row leans towards one tilt for the whole page, so that a few pieces cannot make it change wildly.
    terms = np.vstack([np.column_stack([weights, weights * down]), [0, 0.1]])
    tilt, change = np.linalg.lstsq(terms, np.append(weights * slopes, 0))[0]
    return [float(level) for level in y - (tilt + change * down) * (x - (x.min() + x.max()) / 2)]


def _is_under(piece: Piece, line: Sequence[Piece]) -> bool:
    return any(_gap(piece, other) < -min(piece.width, other.width) / 2 for other in line)


def _gap(one: Piece, other: Piece) -> float:
    return abs(one.x - other.x) - (one.width + other.width) / 2


def _joined(line: Sequence[Piece]) -> str:
    text = line[0].text
    for before, piece in pairwise(line):
        # A space between two figures could be read as part of one number.
        is_apart = _gap(before, piece) > piece.height / 2 or (before.text[-1].isdigit() and piece.text[0].isdigit())
        text += (" | " if is_apart else " ") + piece.text
    return text
