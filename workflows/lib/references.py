"""`{{block.field}}`: a path look-up, done once. Nothing is evaluated, and values are never expanded again."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from workflows.lib.values import as_text

REFERENCE = re.compile(r"\{\{ *([A-Za-z][\w-]*(?:\.[\w-]+)+) *\}\}")
MISSING: Any = object()
MAX_INSERTED = 20_000_000  # characters; a short template can name a long value thousands of times


class TooMuchInserted(Exception):
    def __init__(self) -> None:
        super().__init__(f"The values inserted here come to more than {MAX_INSERTED:,} characters. Insert fewer.")


@dataclass(frozen=True)
class Filled:
    """`value` keeps its type when the template is one reference and nothing else."""

    value: Any
    missing: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return as_text(self.value)


def references_in(template: str) -> list[str]:
    return REFERENCE.findall(template)


def look_up(path: str, values: Mapping[str, Any]) -> Any:
    """The value at a dotted path, in which a number indexes a list, or MISSING."""
    found: Any = values
    for part in path.split("."):
        if isinstance(found, Mapping) and part in found:
            found = found[part]
        elif isinstance(found, list) and part.isdecimal() and len(part) < 10 and int(part) < len(found):
            found = found[int(part)]
        else:
            return MISSING
    return found


def with_value(values: Any, path: str, value: Any) -> Any:
    """A copy of `values` with another value at a path that has one. What is not on that path is shared."""
    part, _, rest = path.partition(".")
    copy = values.copy()
    key = int(part) if isinstance(values, list) else part
    copy[key] = with_value(values[key], rest, value) if rest else value
    return copy


def fill(template: str, values: Mapping[str, Any]) -> Filled:
    """Replace each reference with its value. One with none is left blank, and in `missing`. Raises TooMuchInserted."""
    missing: list[str] = []
    room = MAX_INSERTED

    def value_of(path: str) -> Any:
        if (found := look_up(path, values)) is MISSING:
            missing.append(path)
            return ""
        return found

    def text_of(found: re.Match[str]) -> str:
        nonlocal room
        text = as_text(value_of(found[1]))
        if (room := room - len(text)) < 0:
            raise TooMuchInserted
        return text

    if whole := REFERENCE.fullmatch(template):
        return Filled(value_of(whole[1]), tuple(missing))
    return Filled(REFERENCE.sub(text_of, template), tuple(missing))


def only_paths(values: Mapping[str, Any], paths: Iterable[str]) -> dict[str, Any]:
    """As little of `values` as gives the same answer for each of these paths."""
    kept: dict[str, Any] = {}
    rests: dict[str, list[str]] = {}
    for path in paths:
        name, _, rest = path.partition(".")
        rests.setdefault(name, []).append(rest)
    for name, inner in rests.items():
        if name in values:
            is_whole = "" in inner or not isinstance(values[name], Mapping)
            kept[name] = values[name] if is_whole else only_paths(values[name], inner)
    return kept
