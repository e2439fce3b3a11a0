"""A call's arguments by name. A part of an object is named with dots, unless a key has the dots itself."""

from collections.abc import Iterable
from typing import Any

from workflows.lib.references import MISSING
from workflows.lib.values import Json


def argument_at(arguments: Any, name: str) -> Any:
    """The value of that name, or MISSING."""
    if not isinstance(arguments, dict):
        return MISSING
    key, dot, rest = name.partition(".")
    return argument_at(arguments.get(key), rest) if dot and name not in arguments else arguments.get(name, MISSING)


def with_argument(arguments: Json, path: list[str], value: Any) -> Json:
    """A copy with the value under these keys. Whatever stands in the way is replaced by an object."""
    key, *rest = path
    inner = arguments.get(key)
    return arguments | {key: with_argument(inner if isinstance(inner, dict) else {}, rest, value) if rest else value}


def without_arguments(arguments: Json, names: Iterable[str]) -> Json:
    """A copy without the values of these names."""
    kept = dict(arguments)
    for name in names:
        key, dot, rest = name.partition(".")
        kept.pop(name, None)
        if dot and isinstance(kept.get(key), dict):
            kept[key] = without_arguments(kept[key], [rest])
    return kept


def input_path(name: str, parameters: Json) -> list[str]:
    """The keys that lead to an input in the arguments."""
    return [name] if name in parameters.get("properties", {}) else name.split(".")


def without_inputs(schema: Json, names: Iterable[str]) -> Json:
    """A copy of a JSON schema that neither lists nor requires these inputs, nor an object that had no others."""
    for name in names:
        key, *rest = input_path(name, schema)
        inputs = dict(schema.get("properties", {}))
        if rest and isinstance(inputs.get(key), dict):
            inputs[key] = without_inputs(inputs[key], [".".join(rest)])
            if inputs[key]["properties"]:
                schema = schema | {"properties": inputs}
                continue
        inputs.pop(key, None)
        required = {"required": [other for other in schema["required"] if other != key]} if "required" in schema else {}
        schema = schema | {"properties": inputs} | required
    return schema
