"""Tool schemas as every provider takes them. Handrail still checks each call against the real schema.

The library adapts a valid schema to each provider. Imported tools also bring what providers refuse outright: a list
with no `items`, alternatives at the top level, and input names such as `statuses[]`.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any

from workflows.lib.values import Json
from workflows.llm.messages import ToolCall

MAX_NAME_LENGTH = 64
_ALTERNATIVES = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_THE_TOP = (*_ALTERNATIVES, "enum", "const", "not")
_HOLDS_ONE = ("items", "additionalProperties", "not", "if", "then", "else", "contains")
_HOLDS_A_LIST = (*_ALTERNATIVES, "prefixItems")
_HOLDS_A_MAP = ("properties", "patternProperties", "$defs", "definitions")


@dataclass
class Aliases:
    """The names that a model is given for the inputs of one object, and for those inside them."""

    names: dict[str, str] = field(default_factory=dict)  # real name → alias
    inner: dict[str, "Aliases"] = field(default_factory=dict)  # by real name

    def __bool__(self) -> bool:
        return bool(self.names or self.inner)

    def apply(self, value: Any) -> Any:
        """Arguments with their real names replaced by the aliases that the model knows."""
        if isinstance(value, list) and self:
            return [self.apply(item) for item in value]
        if isinstance(value, dict) and self:
            return {self.names.get(name, name): self._aliases_inside(name).apply(held) for name, held in value.items()}
        return value

    def undo(self, value: Any) -> Any:
        """Arguments as the model wrote them, with the aliases replaced by the real names."""
        if isinstance(value, list) and self:
            return [self.undo(item) for item in value]
        if isinstance(value, dict) and self:
            real = {alias: name for name, alias in self.names.items()}
            renamed = ((real.get(str(name), str(name)), held) for name, held in value.items())
            return {name: self._aliases_inside(name).undo(held) for name, held in renamed}
        return value

    def _aliases_inside(self, name: str) -> "Aliases":
        return self.inner.get(name, _NO_ALIASES)


_NO_ALIASES = Aliases()


class Toolbox:
    """The tools of one request as its model is `offered` them, and the way between its names and the real ones."""

    def __init__(self, tools: Sequence[Json], tool_name: re.Pattern[str], input_name: re.Pattern[str]) -> None:
        self.offered: list[Json] = []
        self._names: dict[str, str] = {}
        self._inputs: dict[str, Aliases] = {}
        taken = {tool["name"] for tool in tools}
        for tool in tools:
            name = tool["name"]
            self._names[name] = name if tool_name.fullmatch(name) else _make_unique_alias(name, taken, "tool")
            taken.add(self._names[name])
            parameters, self._inputs[name] = portable_schema(tool["parameters"], input_name)
            self.offered.append(tool | {"name": self._names[name], "parameters": parameters})

    def to_model(self, call: ToolCall) -> ToolCall:
        """The call with its tool and inputs renamed to the aliases that the model was offered."""
        name, inputs = self._names.get(call.tool, call.tool), self._inputs.get(call.tool) or _NO_ALIASES
        if name == call.tool and not inputs:
            return call
        return replace(call, tool=name, arguments=inputs.apply(call.arguments))

    def from_model(self, call: ToolCall) -> ToolCall:
        name = next((real for real, alias in self._names.items() if alias == call.tool), call.tool)
        return replace(call, tool=name, arguments=self._inputs.get(name, _NO_ALIASES).undo(call.arguments))


def portable_schema(parameters: Json, allowed_name: re.Pattern[str]) -> tuple[Json, Aliases]:
    """The schema to offer, and the way from its names back to the real ones."""
    schema = _with_items(_as_one_object(parameters))
    return schema, _alias_input_names(schema, allowed_name)


def _as_one_object(schema: Json) -> Json:
    """Merge a schema's alternatives, with their inputs side by side. Only what `allOf` requires stays required."""
    properties, required = dict(_as_dict(schema.get("properties"))), _as_list(schema.get("required"))
    for keyword in _ALTERNATIVES:
        for branch in (_as_one_object(part) for part in _as_list(schema.get(keyword)) if isinstance(part, dict)):
            for name, declared in branch["properties"].items():
                known = properties.setdefault(name, declared)
                if known != declared and name not in _as_dict(schema.get("properties")):
                    properties[name] = {"allOf" if keyword == "allOf" else "anyOf": [known, declared]}
            required = required + branch.get("required", []) if keyword == "allOf" else required
    rest = {keyword: value for keyword, value in schema.items() if keyword not in _REFUSED_AT_THE_TOP}
    names = {"required": list(dict.fromkeys(required))} if required else {}
    return rest | {"type": "object", "properties": properties} | names


def _with_items(schema: Any) -> Any:
    """A copy in which every list says what it holds, if only that this may be anything."""
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for keyword, held in schema.items():
        if keyword in _HOLDS_ONE:
            copy[keyword] = _with_items(held)
        elif keyword in _HOLDS_A_LIST and isinstance(held, list):
            copy[keyword] = [_with_items(part) for part in held]
        elif keyword in _HOLDS_A_MAP and isinstance(held, dict):
            copy[keyword] = {name: _with_items(part) for name, part in held.items()}
    kind = copy.get("type")
    if (kind == "array" or "array" in _as_list(kind)) and not isinstance(copy.get("items"), dict):
        copy["items"] = {}
    return copy


def _alias_input_names(schema: Any, allowed_name: re.Pattern[str]) -> Aliases:
    """Alias refused names in place. It follows `properties` and `items`, where a value's schema is certain."""
    if not isinstance(schema, dict):
        return Aliases()
    if not (properties := _as_dict(schema.get("properties"))):
        return _alias_input_names(schema.get("items"), allowed_name)
    aliases, taken = Aliases(), set(properties)
    for name, declared in properties.items():
        if not allowed_name.fullmatch(name):
            aliases.names[name] = _make_unique_alias(name, taken, "input")
            taken.add(aliases.names[name])
        if inner := _alias_input_names(declared, allowed_name):
            aliases.inner[name] = inner
    if aliases.names:
        schema["properties"] = {
            aliases.names.get(name, name): _with_real_name(name, declared) if name in aliases.names else declared
            for name, declared in properties.items()
        }
        if required := _as_list(schema.get("required")):
            schema["required"] = [aliases.names.get(name, name) for name in required]
    return aliases


def _make_unique_alias(name: str, taken: set[str], kind: str) -> str:
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    plain = re.sub(r"[^A-Za-z0-9]+", "_", unaccented).strip("_")
    stem = (plain if plain[:1].isalpha() else f"{kind}_{plain}".rstrip("_"))[: MAX_NAME_LENGTH - 6]
    return next(alias for alias in chain([stem], (f"{stem}_{n}" for n in count(2))) if alias not in taken)


def _with_real_name(name: str, declared: Any) -> Json:
    """Put the real name in the description, since instructions use it and an alias may lose its meaning."""
    schema = _as_dict(declared)
    return schema | {"description": f"“{name}”. {schema.get('description', '')}".strip()}


def _as_dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
