"""Where each value of a call came from. The journal does not say, so this goes by what is equal."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from workflows.lib.references import REFERENCE
from workflows.lib.values import Json, as_text, in_words, key_of

MOST_VALUES, MOST_WANTED, LONGEST_NAME = 2000, 50, 80


def leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for name, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, f"{path}.{name}" if path else str(name))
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
        for place, leaf in islice(leaves(value, path), MOST_VALUES):
            if (text := _text(leaf)) and REFERENCE.fullmatch(_braced(place)):
                self.known.setdefault(text, []).append(place)

    def template_for(self, step: str, name: str, value: Any) -> str:
        """A small number or a yes is everywhere, so only a like name shows that it is the same thing."""
        text, label = _text(value), next((part for part in reversed(name.split(".")) if not part.isdecimal()), name)
        paths, is_telling = self.known.get(text, []), not isinstance(value, bool) and len(text) > 1
        if like := [path for path in paths if key_of(path.rpartition(".")[2]) == key_of(label)]:
            return _braced(like[0])
        if paths and is_telling:
            return _braced(paths[0])
        if is_telling and len(self.wanted) < MOST_WANTED and re.search(_alone(re.escape(text)), self.request):
            return _braced(self._want(step, label, value))
        return self._within(text.replace("{{", "{ {")) if isinstance(value, str) else text

    def _want(self, step: str, label: str, value: Any) -> str:
        words = in_words(key_of(in_words(label)))[:60].capitalize() or "Value"
        name = words if key_of(words) not in self.wanted else f"{words} {len(self.wanted) + 1}"
        kind = "text" if isinstance(value, str) else "number"
        hint = f"For “{step}”."  # with no example, which would put one requester's detail into everyone's runs
        self.wanted[key_of(name)] = {"name": name, "kind": kind, "hint": hint}
        self.learn(path := f"{self.reader}.{key_of(name)}", value)
        return path

    def _within(self, text: str) -> str:
        """Names, numbers and addresses in a sentence."""
        found = (one for one in self.known if 1 < len(one) <= LONGEST_NAME and one in text)
        names = sorted((one for one in found if one[0].isupper() or re.search(r"[0-9@]", one)), key=len, reverse=True)
        if not names:
            return text
        return re.sub(_alone("|".join(map(re.escape, names))), lambda one: _braced(self.known[one[0]][0]), text)


def _text(value: Any) -> str:
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _braced(path: str) -> str:
    return "{{" + path + "}}"


def _alone(pattern: str) -> str:
    return rf"(?<!\w)(?<!\w[.-])(?:{pattern})(?![.-]?\w)"
