"""Finds where each value of a call came from. The journal does not say, so this goes by what is equal."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from workflows.lib.references import REFERENCE
from workflows.lib.values import Json, as_text, in_words, key_of

MAX_VALUES, MAX_WANTED, MAX_NAME_LENGTH = 2000, 50, 80


def leaf_values(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for name, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaf_values(part, f"{path}.{name}" if path else str(name))
    else:
        yield path, value


@dataclass
class Wiring:
    """`wanted` are the values that the block `reader` must take out of the words of the `request`."""

    request: str
    reader: str
    known: dict[str, list[str]] = field(default_factory=dict)  # a value's text → the paths that hold it
    wanted: dict[str, Json] = field(default_factory=dict)

    def learn(self, path: str, value: Any) -> None:
        """Record the path of each value inside `value`, so that later inputs can refer to it."""
        for place, leaf in islice(leaf_values(value, path), MAX_VALUES):
            if (text := _comparable_text(leaf)) and REFERENCE.fullmatch(_as_reference(place)):
                self.known.setdefault(text, []).append(place)

    def template_for(self, step: str, name: str, value: Any) -> str:
        """An input as a reference (maybe a new `wanted` field) or text. A digit or yes is common: names must match."""
        text = _comparable_text(value)
        label = next((part for part in reversed(name.split(".")) if not part.isdecimal()), name)
        paths, is_rare = self.known.get(text, []), not isinstance(value, bool) and len(text) > 1
        if like := [path for path in paths if key_of(path.rpartition(".")[2]) == key_of(label)]:
            return _as_reference(like[0])
        if paths and is_rare:
            return _as_reference(paths[0])
        if is_rare and len(self.wanted) < MAX_WANTED and re.search(_whole_word(re.escape(text)), self.request):
            return _as_reference(self._add_field_to_extract(step, label, value))
        return self._insert_references(text.replace("{{", "{ {")) if isinstance(value, str) else text

    def _add_field_to_extract(self, step: str, label: str, value: Any) -> str:
        """Add a field to `wanted` for the reader block to take `value` out of the request, and return its path."""
        words = in_words(key_of(in_words(label)))[:60].capitalize() or "Value"
        name = words if key_of(words) not in self.wanted else f"{words} {len(self.wanted) + 1}"
        kind = "text" if isinstance(value, str) else "number"
        hint = f"For “{step}”."  # with no example, which would put one requester's detail into everyone's runs
        self.wanted[key_of(name)] = {"name": name, "kind": kind, "hint": hint}
        self.learn(path := f"{self.reader}.{key_of(name)}", value)
        return path

    def _insert_references(self, text: str) -> str:
        """Replace the known names, numbers and addresses in a sentence with references."""
        found = (word for word in self.known if 1 < len(word) <= MAX_NAME_LENGTH and word in text)
        names = sorted(
            (word for word in found if word[0].isupper() or re.search(r"[0-9@]", word)), key=len, reverse=True
        )
        if not names:
            return text
        pattern = _whole_word("|".join(map(re.escape, names)))
        return re.sub(pattern, lambda match: _as_reference(self.known[match[0]][0]), text)


def _comparable_text(value: Any) -> str:
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _as_reference(path: str) -> str:
    return "{{" + path + "}}"


def _whole_word(pattern: str) -> str:
    return rf"(?<!\w)(?<!\w[.-])(?:{pattern})(?![.-]?\w)"
