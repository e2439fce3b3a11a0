"""Reads from a tool's JSON Schema what a form needs. Whether a value is valid is left to the validator."""

from dataclasses import dataclass
from typing import Any, Final, TypeVar

from workflows.lib.values import Json, in_words

ABSENT: Final[Any] = object()  # a value that was left out, which is not the same as null
T = TypeVar("T")
MOST_HOPS = 8
MOST_BRANCHES = 200
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}


def type_of(value: Any) -> str:
    return "null" if value is None else _TYPES.get(type(value), "")


@dataclass(frozen=True)
class Shape:
    """One part of the schema `root`, with its references followed and its alternatives settled."""

    root: Json
    schema: Json

    @classmethod
    def of(cls, root: Json, value: Any) -> "Shape":
        return cls(root, {})._settled(root, value)

    @property
    def types(self) -> list[str]:
        return _types(self.schema)

    @property
    def properties(self) -> Json:
        return _part(self.schema, "properties", {})

    @property
    def required(self) -> list[str]:
        return _part(self.schema, "required", [])

    @property
    def choices(self) -> list[Any]:
        return _choices(self.schema)

    @property
    def description(self) -> str:
        return _part(self.schema, "description", "")

    def label(self, key: str) -> str:
        return _part(self.schema, "title", "").strip() or in_words(key) or "(no name)"

    def member(self, key: str, value: Any) -> "Shape":
        return self._settled(self.properties.get(key, self.schema.get("additionalProperties")), value)

    def item(self, place: int, value: Any) -> "Shape":
        fixed: list[Any] = _part(self.schema, "prefixItems", []) or _part(self.schema, "items", [])
        return self._settled(fixed[place] if place < len(fixed) else self.schema.get("items"), value)

    def _settled(self, schema: Any, value: Any) -> "Shape":
        return Shape(self.root, self._flat(schema, value, MOST_HOPS, [MOST_BRANCHES]))

    def _flat(self, schema: Any, value: Any, hops: int, room: list[int]) -> Json:
        room[0] -= 1
        if not isinstance(schema, dict) or hops < 0 or room[0] < 0:
            return {}
        named = [self._target(schema["$ref"])] if "$ref" in schema else []
        parts = [self._flat(one, value, hops - 1, room) for one in (*named, *_part(schema, "allOf", []))]
        # A title belongs to the field that has it, not to a type that many fields share.
        parts = [{key: one for key, one in part.items() if key != "title"} for part in parts]
        listed: list[Any] = _part(schema, "anyOf", []) or _part(schema, "oneOf", [])
        if listed:
            parts.append(_likeliest([self._flat(one, value, hops - 1, room) for one in listed], value))
        flat: Json = {}
        for part in (*parts, schema):
            properties: Json = _part(flat, "properties", {}) | _part(part, "properties", {})
            required: list[str] = _part(flat, "required", []) + _part(part, "required", [])
            flat |= part | {"properties": properties, "required": required}
        return flat

    def _target(self, reference: Any) -> Any:
        if not isinstance(reference, str) or not reference.startswith("#"):
            return None
        found: Any = self.root
        for key in reference.split("/")[1:]:
            found = found.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
        return found


def _likeliest(branches: list[Json], value: Any) -> Json:
    types = [name for one in branches for name in _types(one)]
    real = [one for one in branches if _types(one) != ["null"]] or branches
    if all(map(_choices, real)):
        return {"enum": [choice for one in real for choice in _choices(one)], "type": types}
    fitting = [one for one in real if type_of(value) in _types(one)] or real
    keys = value.keys() if isinstance(value, dict) else set()
    best = max(fitting, key=lambda one: len(keys & _part(one, "properties", {}).keys()))
    chosen = {key: one for key, one in best.items() if key != "title" and (len(real) == 1 or key != "enum")}
    return chosen | ({"type": [*_types(best), *types]} if all(map(_types, real)) else {})


def _part(schema: Json, key: str, otherwise: T) -> T:
    found = schema.get(key)
    return found if isinstance(found, type(otherwise)) else otherwise


def _types(schema: Json) -> list[str]:
    named = schema.get("type")
    if isinstance(named, str | list):
        return [named] if isinstance(named, str) else named
    return ["object"] if schema.get("properties") else ["array"] if "items" in schema else []


def _choices(schema: Json) -> list[Any]:
    return [schema["const"]] if "const" in schema else _part(schema, "enum", [])
