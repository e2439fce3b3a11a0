import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from accounts.refusal import Refused
from workflows.lib.documents.decoding import decode
from workflows.lib.documents.errors import BadInput
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import MAX_JSON_DEPTH, BadJson, clean_text, parse_json

MAX_OPENAPI_BYTES = 5_000_000
MAX_YAML_VALUES = 1_000_000
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,18})?")


def parse_json_or_yaml(content: bytes, region: Region = NO_REGION) -> Any:
    """Parse a file, less any code fence. Raises Refused if it is empty, invalid, too large or nested too deeply."""
    if len(content) > MAX_OPENAPI_BYTES:
        raise Refused(f"This file is too large. It may have at most {MAX_OPENAPI_BYTES:,} bytes.")
    try:
        text = decode("", content, region).text
    except BadInput:
        raise Refused("This file is neither JSON nor valid YAML: it is not text, or is damaged.") from None
    # What copying from a web page or a chat leaves behind.
    text = re.sub(r"\A\s*```\w*|```\s*\Z", "", text.replace("\xa0", " "))
    if not text.strip():
        raise Refused("This file is empty.")
    if text.lstrip().startswith(("{", "[")):
        try:
            return parse_json(text)
        except BadJson as error:
            raise Refused(f"This file {error}.") from None
    try:
        events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        return first and _YamlBuilder(events).build_value(first, 0)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" ({getattr(error, 'problem', '')} at line {mark.line + 1})" if mark else ""
        tabs = " YAML is indented with spaces, and this file has tabs." if "\n\t" in text else ""
        raise Refused(f"This file is neither JSON nor valid YAML{where}.{tabs}") from None


class _YamlBuilder:
    """Builds values from PyYAML's events, since its loaders bound nothing, and read NO as false and 0123 as 83."""

    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events, self._count = events, 0
        self._anchored: dict[str | None, tuple[Any, int]] = {}

    def build_value(self, event: yaml.NodeEvent, depth: int) -> Any:
        """Build the value that begins at `event`. Raises Refused for an unknown alias, or past the depth or count."""
        if depth > MAX_JSON_DEPTH:
            raise Refused(f"This file is nested more than {MAX_JSON_DEPTH} levels deep.")
        before = self._count
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchored:
                raise Refused(f"This file repeats “{event.anchor}” before it has said what that is.")
            value, size = self._anchored[event.anchor]
            self._count += size
        else:
            self._count += 1
            value = _parse_scalar(event) if isinstance(event, yaml.ScalarEvent) else self._build_nested(event, depth)
            self._anchored[event.anchor] = value, self._count - before
        if self._count > MAX_YAML_VALUES:
            raise Refused(f"This file unfolds into more than {MAX_YAML_VALUES:,} values, which is too many.")
        return value

    def _build_nested(self, start: yaml.NodeEvent, depth: int) -> Any:
        """Build the list or dict that begins at `start`, with YAML's << merges applied."""
        items = []
        while isinstance(event := next(self._events), yaml.NodeEvent):
            items.append(self.build_value(event, depth + 1))
        if isinstance(start, yaml.SequenceStartEvent):
            return items
        pairs = zip(items[::2], items[1::2], strict=True)
        found = {
            key if isinstance(key, str) else json.dumps(key): item
            for key, item in pairs
            if not isinstance(key, list | dict)
        }
        merged = found.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            for key, item in base.items() if isinstance(base, dict) else ():
                found.setdefault(key, item)
        return found


def _parse_scalar(event: yaml.ScalarEvent) -> Any:
    text = clean_text(event.value)
    if not event.implicit[0]:  # quoted
        return text
    return json.loads(text) if _NUMBER.fullmatch(text) else _WORDS.get(text.lower(), text)
