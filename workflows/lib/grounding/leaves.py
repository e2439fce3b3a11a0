import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from workflows.lib.values import BadJson, in_words, parse_json

KeyPath = tuple[str, ...]
_WORD = re.compile(r"[^\W_]+")


def nodes(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each value with the keys that lead to it. A list's items share its path, and JSON inside a text is opened."""
    stack = [(path, value)]
    while stack:
        path, value = stack.pop()
        if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
            value = _parse_json_or_keep_text(value)
        yield path, value
        if isinstance(value, dict):
            stack += [((*path, key), inner) for key, inner in reversed(value.items())]
        elif isinstance(value, list):
            stack += [(path, inner) for inner in reversed(value)]


def leaves(value: Any) -> Iterator[tuple[KeyPath, Any]]:
    return (node for node in nodes(value) if not isinstance(node[1], dict | list))


def name_words(name: str) -> KeyPath:
    """The lower-case words of a name: total_amount, totalAmount and "Total amount" have the same."""
    return _split_name_into_words(name[-200:])


@lru_cache(maxsize=4096)
def _split_name_into_words(name: str) -> KeyPath:
    return tuple(_WORD.findall(in_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).casefold()))


def _parse_json_or_keep_text(text: str) -> Any:
    try:
        return parse_json(text)
    except BadJson:
        return text
