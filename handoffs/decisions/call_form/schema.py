"""Reads from a tool's JSON Schema what a form needs. Whether a value is valid is left to the validator."""

from dataclasses import dataclass
from typing import Any, Final, TypeVar

from workflows.lib.numerals import Numeral
from workflows.lib.values import Json, in_words

ABSENT: Final[Any] = object()  # a value that was left out, which is not the same as null
T = TypeVar("T")
MAX_DEPTH = 8
MAX_BRANCHES = 200
_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    Numeral: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def json_type_of(value: Any) -> str:
    return "null" if value is None else _TYPES.get(type(value), "")


@dataclass(frozen=True)
class SchemaNode:
    """One part of the schema `root`, with its references followed and its alternatives settled."""

    root: Json
    schema: Json

    @classmethod
    def from_schema(cls, root: Json, value: Any) -> "SchemaNode":
        return cls(root, {})._resolve(root, value)

    @property
    def types(self) -> list[str]:
        return _allowed_types(self.schema)

    @property
    def properties(self) -> Json:
        return _get_typed(self.schema, "properties", {})

    @property
    def required(self) -> list[str]:
        return _get_typed(self.schema, "required", [])

    @property
    def choices(self) -> list[Any]:
        return _enum_values(self.schema)

    @property
    def description(self) -> str:
        return _get_typed(self.schema, "description", "")

    def label(self, key: str) -> str:
        return _get_typed(self.schema, "title", "").strip() or in_words(key) or "(no name)"

    def member(self, key: str, value: Any) -> "SchemaNode":
        """Return the schema of one of this object's properties. `value` picks among alternatives."""
        return self._resolve(self.properties.get(key, self.schema.get("additionalProperties")), value)

    def item(self, index: int, value: Any) -> "SchemaNode":
        """Return the schema of one of this list's items. `value` picks among alternatives."""
        fixed: list[Any] = _get_typed(self.schema, "prefixItems", []) or _get_typed(self.schema, "items", [])
        return self._resolve(fixed[index] if index < len(fixed) else self.schema.get("items"), value)

    def _resolve(self, schema: Any, value: Any) -> "SchemaNode":
        return SchemaNode(self.root, self._flatten(schema, value, MAX_DEPTH, [MAX_BRANCHES]))

    def _flatten(self, schema: Any, value: Any, hops: int, budget: list[int]) -> Json:
        """Merge $ref, allOf and the likeliest alternative into one schema, within a depth and a shared budget."""
        budget[0] -= 1
        if not isinstance(schema, dict) or hops < 0 or budget[0] < 0:
            return {}
        named = [self._follow_local_ref(schema["$ref"])] if "$ref" in schema else []
        parts = [self._flatten(sub, value, hops - 1, budget) for sub in (*named, *_get_typed(schema, "allOf", []))]
        # A title belongs to the field that has it, not to a type that many fields share.
        parts = [{key: item for key, item in part.items() if key != "title"} for part in parts]
        listed: list[Any] = _get_typed(schema, "anyOf", []) or _get_typed(schema, "oneOf", [])
        if listed:
            parts.append(_likeliest_branch([self._flatten(sub, value, hops - 1, budget) for sub in listed], value))
        flat: Json = {}
        for part in (*parts, schema):
            properties: Json = _get_typed(flat, "properties", {}) | _get_typed(part, "properties", {})
            required: list[str] = _get_typed(flat, "required", []) + _get_typed(part, "required", [])
            flat |= part | {"properties": properties, "required": required}
        return flat

    def _follow_local_ref(self, reference: Any) -> Any:
        if not isinstance(reference, str) or not reference.startswith("#"):
            return None
        found: Any = self.root
        for key in reference.split("/")[1:]:
            found = found.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
        return found


def _likeliest_branch(branches: list[Json], value: Any) -> Json:
    """Pick the alternative that best fits `value`, widened to the others' types. If all are enums, merge them."""
    types = [name for branch in branches for name in _allowed_types(branch)]
    real = [branch for branch in branches if _allowed_types(branch) != ["null"]] or branches
    if all(map(_enum_values, real)):
        return {"enum": [choice for branch in real for choice in _enum_values(branch)], "type": types}
    fitting = [branch for branch in real if json_type_of(value) in _allowed_types(branch)] or real
    keys = value.keys() if isinstance(value, dict) else set()
    best = max(fitting, key=lambda branch: len(keys & _get_typed(branch, "properties", {}).keys()))
    chosen = {key: item for key, item in best.items() if key != "title" and (len(real) == 1 or key != "enum")}
    return chosen | ({"type": [*_allowed_types(best), *types]} if all(map(_allowed_types, real)) else {})


def _get_typed(schema: Json, key: str, default: T) -> T:
    """Return `schema[key]` if it has the default's type, or else the default."""
    found = schema.get(key)
    return found if isinstance(found, type(default)) else default


def _allowed_types(schema: Json) -> list[str]:
    named = schema.get("type")
    if isinstance(named, str | list):
        return [named] if isinstance(named, str) else named
    return ["object"] if schema.get("properties") else ["array"] if "items" in schema else []


def _enum_values(schema: Json) -> list[Any]:
    return [schema["const"]] if "const" in schema else _get_typed(schema, "enum", [])
