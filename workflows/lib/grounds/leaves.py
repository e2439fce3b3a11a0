"""The single values inside nested data."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from workflows.lib.values import BadJson, in_words, parse_json

Path = tuple[str, ...]
_WORD = re.compile(r"[^\W_]+")


def nodes(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each value with the keys that lead to it. A list's items share its path, and JSON inside a text is opened."""
    waiting = [(path, value)]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
            value = _opened(value)
        yield path, value
        if isinstance(value, dict):
            waiting += [((*path, key), inner) for key, inner in reversed(value.items())]
        elif isinstance(value, list):
            waiting += [(path, inner) for inner in reversed(value)]


def leaves(value: Any) -> Iterator[tuple[Path, Any]]:
    return (node for node in nodes(value) if not isinstance(node[1], dict | list))


def name_words(name: str) -> Path:
    """Of a tool or an argument: total_amount, totalAmount and "Total amount" have the same."""
    return _name_words(name[-200:])


@lru_cache(maxsize=4096)
def _name_words(name: str) -> Path:
    return tuple(_WORD.findall(in_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).casefold()))


def _opened(text: str) -> Any:
    try:
        return parse_json(text)
    except BadJson:
        return text
