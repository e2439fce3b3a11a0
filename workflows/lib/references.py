"""`{{block.field}}`: a path look-up, done once. Nothing is evaluated, and values are never expanded again."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from workflows.lib.values import exact_name, reference_names
from workflows.lib.writing import exact_text

REFERENCE = re.compile(r"\{\{ *([A-Za-z][\w-]*(?:\.[\w-]+)+) *\}\}")
MISSING: Any = object()
MAX_PARTS_OF_KEY = 8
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
        return exact_text(self.value)


def references_in(template: str) -> list[str]:
    return REFERENCE.findall(template)


def look_up(path: str, values: Mapping[str, Any]) -> Any:
    """The value at a dotted path, in which a number indexes a list, or MISSING."""
    found: Any = values
    while path:
        part, _, rest = path.partition(".")
        if type(found) is dict and part in found:  # the usual step, taken without a call
            found, path = found[part], rest
            continue
        key, path = _first_step(path, found)
        if key is None:
            return MISSING
        found = found[key]
    return MISSING if found is values else found


def _first_step(path: str, holder: Any) -> tuple[Any, str]:
    """The key or index that the path's start names in `holder`, or None, and the rest of the path."""
    part, _, rest = path.partition(".")
    if isinstance(holder, list):
        return int(part) if part.isdecimal() and len(part) < 10 and int(part) < len(holder) else None, rest
    if not isinstance(holder, Mapping):
        return None, rest
    if part in holder:
        return part, rest
    keys = _keys_by_name(tuple(holder))
    if part in keys:
        return keys[part], rest
    # A key may have dots of its own, as "@odata.count" does.
    parts = path.split(".")
    for count in range(2, min(len(parts), MAX_PARTS_OF_KEY) + 1):
        whole = ".".join(parts[:count])
        if "." in (key := whole if whole in holder else keys.get("_".join(parts[:count]).lower(), "")):
            return key, ".".join(parts[count:])
    return None, rest


@lru_cache(maxsize=8)  # a template may name many values of one large object
def _keys_by_name(keys: tuple[str, ...]) -> dict[str, str]:
    """The keys that cannot stand in a reference as they are, by each name that picks them."""
    renamed = {name: key for key, name in reference_names(keys).items() if name != key}
    return {exact_name(key): key for key in renamed.values()} | renamed


def with_value(values: Any, path: str, value: Any) -> Any:
    """A copy of `values` with another value at a path that has one. What is not on that path is shared."""
    key, rest = _first_step(path, values)
    key = path.partition(".")[0] if key is None else key
    copy = values.copy()
    copy[key] = with_value(values[key], rest, value) if rest else value
    return copy


def fill(template: str, values: Mapping[str, Any]) -> Filled:
    """Replace each reference with its value. One with none is left blank, and in `missing`. Raises TooMuchInserted."""
    if whole := REFERENCE.fullmatch(template):
        found = look_up(whole[1], values)
        return Filled("", (whole[1],)) if found is MISSING else Filled(found)
    return fill_as_text(template, values, lambda _, value: exact_text(value))


def fill_as_text(template: str, values: Mapping[str, Any], write: Callable[[str, Any], str]) -> Filled:
    """As `fill`, but always text. `write` is given each reference's path and value."""
    missing: list[str] = []
    room = MAX_INSERTED

    def text_of(found: re.Match[str]) -> str:
        nonlocal room
        if (value := look_up(found[1], values)) is MISSING:
            missing.append(found[1])
            return ""
        text = write(found[1], value)
        if (room := room - len(text)) < 0:
            raise TooMuchInserted
        return text

    return Filled(REFERENCE.sub(text_of, template), tuple(missing))


def only_paths(values: Mapping[str, Any], paths: Iterable[str]) -> dict[str, Any]:
    """As little of `values` as gives the same answer for each of these paths."""
    kept: dict[str, Any] = {}
    rests: dict[str, list[str]] = {}
    unanswered = []
    for path in paths:
        key, rest = _first_step(path, values)
        if key is None:
            unanswered.append(path)
        else:
            rests.setdefault(key, []).append(rest)
    for key, inner in rests.items():
        is_whole = "" in inner or not isinstance(values[key], Mapping)
        kept[key] = values[key] if is_whole else only_paths(values[key], inner)
    # A name that two keys share picks neither, and must not pick one because the other was left out.
    return dict(values) if any(_first_step(path, kept)[0] is not None for path in unanswered) else kept
