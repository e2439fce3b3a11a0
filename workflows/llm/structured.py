"""The JSON object in a model's answer, which may be fenced or have talk around it."""

import json
import re
from collections.abc import Iterable, Iterator

from workflows.lib.values import BadJson, Json, key_of, parse_json

MAX_PARSE_ATTEMPTS = 200
_OPENING = re.compile(r'\{\s*["}]')


class BadAnswer(Exception):
    """An answer does not fit. The text is a sentence for the model, and for a person if correcting it fails."""


def json_objects_in(text: str, *, numbers_as_text: bool = False) -> Iterator[Json]:
    """The outermost JSON objects in the text. With `numbers_as_text`, no digit is lost to floating point."""
    decoder = json.JSONDecoder(strict=False, **({"parse_float": str, "parse_int": str} if numbers_as_text else {}))
    position = 0
    for _ in range(MAX_PARSE_ATTEMPTS):
        if not (opening := _OPENING.search(text, position)):
            return
        try:
            found, position = decoder.raw_decode(text, opening.start())
            yield parse_json(json.dumps(found))
        except (BadJson, ValueError, RecursionError):
            position = max(position, opening.end())


def object_with(keys: Iterable[str], text: str) -> Json:
    """The text's JSON object with any of these keys, with snake_case keys and numbers as text. BadAnswer unless one."""
    wanted, fitting = set(keys), []
    for found in json_objects_in(text, numbers_as_text=True):
        keyed = {key_of(name): value for name, value in found.items()}
        if wanted & keyed.keys() and keyed not in fitting:
            fitting.append(keyed)
    if len(fitting) != 1:
        raise BadAnswer("It holds more than one answer." if fitting else "It is not in the form that was asked for.")
    return fitting[0]


def strict_object_schema(properties: Json) -> Json:
    """An object schema that requires all these properties and allows no others, as OpenAI's strict mode needs."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
