from collections.abc import Callable, Iterator
from dataclasses import dataclass

Line = tuple[int, list[str]]


class Exact(str):
    """A cell that its file stored as a number or a date, so that its meaning is never in doubt."""

    __slots__ = ()


@dataclass(frozen=True)
class Grid:
    """A sheet's cells as they stand, before anything is known of headings.

    `lines` can be gone through again and again, so that nobody has to hold them all. Each has the number by which
    a person finds it in the file, and `unit` is what that number counts.
    """

    name: str
    lines: Callable[[], Iterator[Line]]
    unit: str = "row"
    separator: str = ""
    starts_with_headings: bool = False
