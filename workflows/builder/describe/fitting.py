"""Makes what a model wrote for a block's settings, or for a tool, fit its JSON schema."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from workflows.builder.describe.fuzzy_names import closest_name, normalise_name, with_known_keys
from workflows.builder.describe.known_resources import KnownResources
from workflows.graph.file import Action
from workflows.lib.values import Json, as_text, shorten
from workflows.tools.kinds import TOOL_KINDS

# A model cannot know these: it would make up a model's name, or a header with a key in it.
HIDDEN_SETTINGS = ("model", "headers")
_UNFIT: Any = object()


def resolve_schema(schema: Json, root: Json) -> Json:
    """Merge into a schema its first `anyOf` option that is not null, and then what its `$ref` points to in `root`."""
    inner: Json = next((option for option in schema.get("anyOf", ()) if option.get("type") != "null"), {})
    schema = inner | schema
    return root["$defs"][schema["$ref"].rpartition("/")[2]] | schema if "$ref" in schema else schema


def choice_source(name: str, schema: Json, existing: KnownResources) -> str:
    """The kind of resource that a setting names, or "". An action has no hints, and names the field after it."""
    name = "table" if name == "tables" else name
    return str(schema.get("x-source") or (name if name in existing.sources and "enum" not in schema else ""))


@dataclass
class SchemaFitter:
    root: Json
    existing: KnownResources
    lost: list[str] = field(default_factory=list)  # what was meant as a setting, and could not be kept
    emptied: set[str] = field(default_factory=set)  # the top settings in which something was made up
    _table: str = ""

    def fit(self, given: Any) -> Json:
        """Return the model's settings, keys and values fitted to the schema. Losses go in `lost` and `emptied`."""
        settings = self._match_keys(given, self.root)
        self._table = self.existing.find_choice("table", as_text(settings.get("table")))
        return self._fit_object(settings, self.root, "")

    def _match_keys(self, given: Any, schema: Json) -> Json:
        titles = {name: setting.get("title", "") for name, setting in schema["properties"].items()}
        return with_known_keys(given, titles, titles)

    def _fit_object(self, given: Any, schema: Json, top: str) -> Json:
        """Fit each known, unhidden property, noting misfits in `lost`. A bare value is taken as the first property."""
        properties = schema["properties"]
        known = self._match_keys(given, schema) if isinstance(given, dict) else {next(iter(properties)): given}
        fitted = {}
        for name, value in known.items():
            if name not in HIDDEN_SETTINGS:
                fitted[name] = self._fit_value(value, resolve_schema(properties[name], self.root), name, top or name)
                if fitted[name] is _UNFIT:
                    del fitted[name]
                    title = properties[name].get("title", name)
                    self.lost.append(f"“{title}” cannot be “{shorten(as_text(value), 60)}”, so it was left unset.")
        return fitted

    def _fit_value(self, given: Any, schema: Json, name: str, top: str) -> Any:
        """Convert a value to its schema's type or closest choice, or return `_UNFIT`. `top` is the setting it is in."""
        if "enum" in schema:
            return closest_name(given, schema["enum"], schema.get("x-labels")) or _UNFIT
        match schema.get("type"):
            case "object" if "properties" in schema:
                return self._fit_object(given, schema, top)
            case "object":
                return given if isinstance(given, dict) else _UNFIT
            case "array":
                return self._fit_list(given, schema, name, top)
            case "boolean":
                return {"yes": True, "no": False}.get(closest_name(given, ("yes", "no")) or "", _UNFIT)
            case "integer" | "number":
                return _number_in_range_or_unfit(given, schema)
        return self._fit_text_dropping_made_up_names(given, schema, name, top)

    def _fit_list(self, given: Any, schema: Json, name: str, top: str) -> list[Any]:
        """Make a list of a list, one value or a dict of rows. Blank, unfit and surplus entries are silently dropped."""
        item = resolve_schema(schema.get("items", {}), self.root)
        parts = list(item.get("properties", ()))
        if isinstance(given, dict) and len(parts) > 1 and parts[0] not in given:  # rows written as {name: value}
            given = [
                {parts[0]: key} | (row if isinstance(row, dict) else {parts[1]: row}) for key, row in given.items()
            ]
        listed = [entry for entry in (given if isinstance(given, list) else [given]) if entry not in (None, "")]
        hints = {"x-source": schema["x-source"]} if "x-source" in schema else {}
        fitted = [self._fit_value(entry, item | hints, name, top) for entry in listed[: schema.get("maxItems", 100)]]
        return [entry for entry in fitted if entry is not _UNFIT and (entry or name != "tables")]

    def _fit_text_dropping_made_up_names(self, given: Any, schema: Json, name: str, top: str) -> str:
        """Keep only known names and given addresses, brace a bare reference and cut to length. Updates `emptied`."""
        text, widget = as_text(given)[: schema.get("maxLength", 10_000)], schema.get("x-widget")
        source = choice_source(name, schema, self.existing)
        if source == "column" or (self._table and name in ("match", "change")):
            return self.existing.find_column(self._table, text)
        if source:
            kept = self.existing.find_choice(source, text)
        elif name == "url":
            kept = text if self.existing.was_given(text) else ""
        elif widget in ("list", "value", "files") and re.fullmatch(r"[\w-]+(\.[\w-]+)+", text):
            kept = f"{{{{{text}}}}}"
        else:
            is_prose = widget in ("text", "template") or name == "description"
            kept = self.existing.without_invented_addresses(text, is_prose=is_prose)
        if text and not kept:
            self.emptied.add(top)
        return kept[: schema.get("maxLength", 10_000)]


def _number_in_range_or_unfit(given: Any, schema: Json) -> Any:
    if not re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]{1,6})?", text := as_text(given).strip()):
        return _UNFIT
    number = int(float(text)) if float(text).is_integer() else float(text)
    return number if schema.get("minimum", number) <= number <= schema.get("maximum", number) else _UNFIT


DRAFTABLE_TOOLS = {
    kind: action
    for action in get_args(Action)
    for kind in get_args(action.model_fields["kind"].annotation)
    if TOOL_KINDS[kind].can_be_drafted
}


def repair_action(given: Json, name: str, existing: KnownResources) -> tuple[Json, list[str]]:
    """Turn what the model wrote for a tool into a valid action. Also return notes on what could not be kept."""
    kind = closest_name(with_known_keys(given, ["kind"]).get("kind"), DRAFTABLE_TOOLS) or "http"
    fitting = SchemaFitter(DRAFTABLE_TOOLS[kind].model_json_schema(), existing)
    action = fitting.fit(
        {key: value for key, value in given.items() if normalise_name(key) not in ("kind", "type", "name")}
    )
    action |= {"kind": kind, "name": name}
    action["effect"] = "read" if TOOL_KINDS[kind].only_reads else cautious_effect(action)
    return drop_invalid_settings(DRAFTABLE_TOOLS[kind], action, fitting.lost), fitting.lost


def cautious_effect(settings: Json) -> str:
    """A tool's effect: "write" unless high stakes or a GET that reads. A model's word that it reads is not enough."""
    effect = settings.get("effect")
    return str(effect) if effect == "high_stakes" or (effect, settings.get("method")) == ("read", "GET") else "write"


def drop_invalid_settings(model: type[BaseModel], settings: Json, lost: list[str]) -> Json:
    """Return the settings that validate, noting the others in `lost`. If none is blamed, keep only kind and name."""
    try:
        model.model_validate(settings)
    except ValidationError as error:
        named = {str(detail["loc"][0]) for detail in error.errors() if detail["loc"]}
        wrong = named or set(settings) - {"kind", "name"}
        lost += [f"“{name}” did not fit, so it was left unset." for name in sorted(wrong)]
        return {name: value for name, value in settings.items() if name not in wrong}
    return settings


def unique_identifier(wanted: Any, prefix: str, taken: Container[str]) -> str:
    """Make a name that is not `taken`, and is fit for a block's id and for a tool."""
    base = re.sub(r"[^a-z0-9]+", "_", normalise_name(wanted)).strip("_")[:50]
    name = base = base if base[:1].isalpha() else f"{prefix}_{base}".rstrip("_")[:58]
    number = 1
    while name in taken:
        number += 1
        name = f"{base}_{number}"
    return name
