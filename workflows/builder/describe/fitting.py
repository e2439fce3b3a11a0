"""Makes what a model wrote for a block's settings, or for an action, fit that one's own JSON schema."""

import re
from dataclasses import dataclass, field
from typing import Any

from workflows.builder.describe.existing import Existing
from workflows.builder.describe.near import nearest, with_known_keys
from workflows.lib.values import Json, as_text, shorten

# A model cannot know these: it would make up a model's name, or a header with a key in it.
NOT_FOR_A_MODEL = ("model", "headers")
_UNFIT: Any = object()


def resolved(schema: Json, root: Json) -> Json:
    inner: Json = next((one for one in schema.get("anyOf", ()) if one.get("type") != "null"), {})
    schema = inner | schema
    return root["$defs"][schema["$ref"].rpartition("/")[2]] | schema if "$ref" in schema else schema


def source_of(name: str, schema: Json, existing: Existing) -> str:
    """An action has no hints, and names such a field after its source."""
    name = "table" if name == "tables" else name
    return str(schema.get("x-source") or (name if name in existing.sources and "enum" not in schema else ""))


@dataclass
class Fitting:
    root: Json
    existing: Existing
    lost: list[str] = field(default_factory=list)  # what was meant as a setting, and could not be kept
    emptied: set[str] = field(default_factory=set)  # the top settings in which something was made up
    _table: str = ""

    def of(self, given: Any) -> Json:
        settings = self._known(given, self.root)
        self._table = self.existing.picked("table", as_text(settings.get("table")))
        return self._object(settings, self.root, "")

    def _known(self, given: Any, schema: Json) -> Json:
        titles = {name: one.get("title", "") for name, one in schema["properties"].items()}
        return with_known_keys(given, titles, titles)

    def _object(self, given: Any, schema: Json, top: str) -> Json:
        properties = schema["properties"]
        known = self._known(given, schema) if isinstance(given, dict) else {next(iter(properties)): given}
        fitted = {}
        for name, value in known.items():
            if name not in NOT_FOR_A_MODEL:
                fitted[name] = self._value(value, resolved(properties[name], self.root), name, top or name)
                if fitted[name] is _UNFIT:
                    del fitted[name]
                    title = properties[name].get("title", name)
                    self.lost.append(f"“{title}” cannot be “{shorten(as_text(value), 60)}”, so it was left unset.")
        return fitted

    def _value(self, given: Any, schema: Json, name: str, top: str) -> Any:
        if "enum" in schema:
            return nearest(given, schema["enum"], schema.get("x-labels")) or _UNFIT
        match schema.get("type"):
            case "object" if "properties" in schema:
                return self._object(given, schema, top)
            case "object":
                return given if isinstance(given, dict) else _UNFIT
            case "array":
                return self._list(given, schema, name, top)
            case "boolean":
                return {"yes": True, "no": False}.get(nearest(given, ("yes", "no")) or "", _UNFIT)
            case "integer" | "number":
                return _number(given, schema)
        return self._text(given, schema, name, top)

    def _list(self, given: Any, schema: Json, name: str, top: str) -> list[Any]:
        item = resolved(schema.get("items", {}), self.root)
        parts = list(item.get("properties", ()))
        if isinstance(given, dict) and len(parts) > 1 and parts[0] not in given:  # rows written as {name: value}
            given = [
                {parts[0]: key} | (one if isinstance(one, dict) else {parts[1]: one}) for key, one in given.items()
            ]
        listed = [one for one in (given if isinstance(given, list) else [given]) if one not in (None, "")]
        hints = {"x-source": schema["x-source"]} if "x-source" in schema else {}
        fitted = [self._value(one, item | hints, name, top) for one in listed[: schema.get("maxItems", 100)]]
        return [one for one in fitted if one is not _UNFIT and (one or name != "tables")]

    def _text(self, given: Any, schema: Json, name: str, top: str) -> str:
        text, widget = as_text(given)[: schema.get("maxLength", 10_000)], schema.get("x-widget")
        source = source_of(name, schema, self.existing)
        if source == "column" or (self._table and name in ("match", "change")):
            return self.existing.column(self._table, text)
        if source:
            kept = self.existing.picked(source, text)
        elif name == "url":
            kept = text if self.existing.gave(text) else ""
        elif widget in ("list", "value", "files") and re.fullmatch(r"[\w-]+(\.[\w-]+)+", text):
            kept = f"{{{{{text}}}}}"
        else:
            is_prose = widget in ("text", "template") or name == "description"
            kept = self.existing.without_invented_addresses(text, is_prose=is_prose)
        if text and not kept:
            self.emptied.add(top)
        return kept[: schema.get("maxLength", 10_000)]


def _number(given: Any, schema: Json) -> Any:
    if not re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]{1,6})?", text := as_text(given).strip()):
        return _UNFIT
    number = int(float(text)) if float(text).is_integer() else float(text)
    return number if schema.get("minimum", number) <= number <= schema.get("maximum", number) else _UNFIT
