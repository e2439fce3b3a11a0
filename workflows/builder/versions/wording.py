"""Settings and tools as labelled values, in the words of the builder's own forms."""

from collections.abc import Callable
from typing import Any

from workflows.blocks.block import path_label
from workflows.graph.file import Action, WorkflowFile
from workflows.graph.settings import REFERENCE_WIDGETS, Settings
from workflows.lib.references import REFERENCE
from workflows.lib.values import Json, as_text, in_words
from workflows.tools.http import SUCCESS_LABELS
from workflows.tools.kinds import tool_kind_of

_EFFECTS = {"read": "Only reads", "write": "Makes a change", "high_stakes": "Needs approval"}
_TOOL_LABELS = {
    "url": "Address",
    "parameters": "Inputs",
    "input_kinds": "Money and dates",
    "reply_money": "Money in the reply",
    "as_file": "Keep the reply as a file",
    "fixed": "Fixed inputs",
    "owner": "Only own rows",
    "owners": "Only own rows",
    "match": "Finds rows by",
    "change": "Columns it changes",
    "receipt": "Words on the receipt",
    "confirm": "Confirmed by the requester",
    "no_receipt": "Left off the receipt",
}
_SUCCESS_PARTS = {
    "field": "Part of the reply",
    "values": "Values that mean it worked",
    "refusals": "Values that mean nothing was done",
}


def settings_in_words(settings: Settings, template: Callable[[str], Any], holder: Settings | None = None) -> Json:
    """The settings that apply, by label. `template` says how to show one that may hold references."""
    shown: Json = {}
    for name, hints, held in settings.applying(holder):
        value = held
        if isinstance(value, list):
            value = [settings_in_words(row, template, settings) if isinstance(row, Settings) else row for row in value]
            value = list(map(in_words, value)) if hints.get("x-widget") == "tools" else value
        elif isinstance(value, Settings):
            value = settings_in_words(value, template)
        elif hints.get("x-widget") in REFERENCE_WIDGETS:
            value = template(value)
        elif isinstance(value, str):
            value = hints.get("x-labels", {}).get(value, value)
        shown[type(settings).model_fields[name].title or in_words(name)] = value
    return shown


def tool_in_words(action: Action) -> Json:
    shown = action.model_dump(mode="json", exclude={"name"})
    shown |= {"effect": _EFFECTS[action.effect], "kind": in_words(action.kind)} | tool_kind_of(action).reworded(action)
    if isinstance(inputs := shown.get("parameters"), dict) and isinstance(inputs.get("properties"), dict):
        rest = {name: value for name, value in inputs.items() if name not in ("type", "properties")}
        shown["parameters"] = inputs["properties"] | rest
    success = shown.pop("success", None)
    labelled = {_TOOL_LABELS.get(name, in_words(name).capitalize()): value for name, value in shown.items()}
    if success:
        labelled["It worked when"] = SUCCESS_LABELS[success["when"]]
        labelled |= {label: success[name] for name, label in _SUCCESS_PARTS.items()}
    return labelled


def label_references(text: str, file: WorkflowFile) -> str:
    return REFERENCE.sub(lambda found: f"[{path_label(found[1], file)}]", text)


def flatten_labels(values: Json, within: str = "") -> dict[str, str]:
    """One text for each label, with the rows of a list numbered: "Rules 2 › Test"."""
    flat: dict[str, str] = {}
    for name, value in values.items():
        label = f"{within} › {in_words(name)}" if within else name
        if isinstance(value, dict):
            flat |= flatten_labels(value, label)
        elif isinstance(value, list) and any(isinstance(row, dict | list) for row in value):
            flat |= flatten_labels({f"{label} {number}": row for number, row in enumerate(value, 1)})
        else:
            flat[label] = ", ".join(map(_display_text, value)) if isinstance(value, list) else _display_text(value)
    return flat


def _display_text(value: Any) -> str:
    return ("Yes" if value else "No") if isinstance(value, bool) else as_text(value)
