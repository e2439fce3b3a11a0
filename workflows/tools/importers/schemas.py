"""Another party's description of a tool's inputs, as JSON Schema that is valid, small and refers to nothing."""

from itertools import islice
from typing import Any
from urllib.parse import unquote

from accounts.refusal import Refused
from workflows.lib.values import Json, as_text, shorten

MAX_INPUTS = 200
MAX_SCHEMA_DEPTH = 6
MAX_SCHEMA_LENGTH = 12_000
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")


def as_dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def short_text(value: Any, max_length: int) -> str:
    return shorten(value, max_length) if isinstance(value, str) else ""


def resolve_ref(document: Json, part: Any) -> Json:
    """Return what a `$ref` stands for, or the part itself if it is none. Nothing is ever fetched."""
    found = as_dict(part)
    for _ in range(20):
        if not isinstance(pointer := found.get("$ref"), str):
            return found
        if not pointer.startswith("#"):
            raise Refused(f"It refers to another file ({shorten(pointer, 80)}). Ask for everything in one file.")
        target: Any = document
        for step in pointer[:500].split("/")[1:]:
            key = unquote(step).replace("~1", "/").replace("~0", "~")
            is_index = isinstance(target, list) and key.isdecimal() and int(key) < len(target)
            if (target := target[int(key)] if is_index else as_dict(target).get(key)) is None:
                raise Refused(f"It refers to {shorten(pointer, 80)}, which is not there.")
        found = as_dict(target)
    raise Refused("Its references go round in a circle.")


class Simplifier:
    """Simplifies one tool's schemas. Past `MAX_SCHEMA_LENGTH` or `MAX_SCHEMA_DEPTH`, a value keeps only its type."""

    def __init__(self, document: Json) -> None:
        self._document, self._room = document, MAX_SCHEMA_LENGTH

    def simplify(self, part: Any, within: tuple[int, ...] = ()) -> Json:
        """Return the schema with references resolved and only safe keywords. `within` has the ids of those above it."""
        given = resolve_ref(self._document, part)
        schema = _type_only_schema(given)
        self._room -= 30
        if self._room < 0 or len(within) >= MAX_SCHEMA_DEPTH or id(given) in within:
            return schema
        details = _safe_keywords(given, as_dict(part).get("description") or given.get("description"))
        self._room -= len(as_text(details))
        schema, within = schema | details, (*within, id(given))
        if properties := self._simplify_properties(given, within):
            schema["properties"] = properties
        if required := [name for name in as_list(given.get("required"))[:MAX_INPUTS] if isinstance(name, str)]:
            schema["required"] = required
        if isinstance(given.get("items"), dict):
            schema["items"] = self.simplify(given["items"], within)
        # Not oneOf: with details left out, a value could fit two.
        if 0 < len(choices := as_list(given.get("oneOf") or given.get("anyOf"))) <= 20:
            schema["anyOf"] = [self.simplify(choice, within) for choice in choices]
        for base in as_list(given.get("allOf"))[:20]:
            schema = _merge_schemas(self.simplify(base, within), schema)
        if "required" in schema:
            # A part of an allOf may require what another part describes, so only the whole can be tidied.
            known = schema.get("properties")
            schema["required"] = [name for name in dict.fromkeys(schema["required"]) if not known or name in known]
        return schema

    def _simplify_properties(self, given: Json, within: tuple[int, ...]) -> Json:
        """Simplify the first `MAX_INPUTS` properties, silently dropping read-only ones and those with long names."""
        return {
            name: self.simplify(part, within)
            for name, part in islice(as_dict(given.get("properties")).items(), MAX_INPUTS)
            if len(name) <= 120 and resolve_ref(self._document, part).get("readOnly") is not True
        }


def _type_only_schema(given: Json) -> Json:
    listed = as_list(given.get("type"))[:10] or [given.get("type")]
    types = [kind for kind in _TYPES if kind in listed]
    if types and given.get("nullable") is True and "null" not in types:
        types.append("null")
    return {"type": types if types[1:] else types[0]} if types else {}


def _safe_keywords(given: Json, description: Any) -> Json:
    """Pick a schema's description, format, range, enum and default. Not `pattern`, which could run for ever."""
    details: Json = {}
    for name, text, max_length in (("description", description, 300), ("format", given.get("format"), 30)):
        if words := short_text(text, max_length):
            details[name] = words
    details |= {name: given[name] for name in ("minimum", "maximum") if type(given.get(name)) in (int, float)}
    allowed = [given["const"]] if "const" in given else as_list(given.get("enum"))
    if 0 < len(allowed) <= 100 and all(map(_is_short_scalar, allowed)):
        details["enum"] = [
            as_text(value) if given.get("type") == "string" and value is not None else value for value in allowed
        ]
    if given.get("default") is not None and _is_short_scalar(given["default"]):
        details["default"] = given["default"]
    return details


def _is_short_scalar(value: Any) -> bool:
    return not isinstance(value, list | dict) and len(as_text(value)) <= 100


def _merge_schemas(base: Json, own: Json) -> Json:
    merged = base | own
    if "properties" in merged:
        merged["properties"] = base.get("properties", {}) | own.get("properties", {})
    if "required" in merged:
        merged["required"] = base.get("required", []) + own.get("required", [])
    return merged
