"""A form field for each type of setting. Each cleans to None when it is left empty."""

from typing import Any

from django import forms
from django.db.models.functions import Lower

from monitor.setting_words import DEFAULT_MODEL, MODES, is_share
from workflows.lib.values import Json
from workflows.models import ModelServer

LONGEST_ON_ONE_LINE = 200


class LinesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str] | None:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()] or None


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str | None:
        # A browser sends two characters for a line's end, and counts one towards the limit.
        return super().to_python(value and value.replace("\r\n", "\n"))


class NumberField(forms.FloatField):
    def clean(self, value: Any) -> float | None:
        number = super().clean(value)
        return None if number is None else _plain(number)


class ShareField(forms.FloatField):
    """Typed as a percentage."""

    def clean(self, value: Any) -> float | None:
        percent = super().clean(value)
        return None if percent is None else _plain(round(percent / 100, 10))


def as_typed(schema: Json, value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return _plain(round(value * 100, 8) if is_share(schema) else value)
    return "\n".join(value) if isinstance(value, list) else value


def field_for(name: str, schema: Json, current: Any, inherited: Any, *, may_inherit: bool) -> forms.Field:
    common: Json = {"label": schema["title"], "help_text": schema.get("description", ""), "required": False}
    same = [("", "Same as the default")] * may_inherit
    if name == "model":
        # A model that has since been removed stays on offer, so that other settings can be saved.
        names = dict.fromkeys([*ModelServer.objects.order_by(Lower("name")).values_list("name", flat=True), current])
        choices = (same or [("", DEFAULT_MODEL)]) + [(one, one) for one in names if one]
        return forms.TypedChoiceField(choices=choices, empty_value=None, **common)
    if schema["type"] == "array":
        return LinesField(widget=forms.Textarea({"rows": 3}), **common)
    if schema["type"] == "string" and "enum" not in schema:
        longest = schema["maxLength"]
        widget = forms.Textarea({"rows": 3}) if longest > LONGEST_ON_ONE_LINE else None
        return TextField(max_length=longest, empty_value=None, widget=widget, **common)
    common["required"] = not may_inherit
    if "enum" in schema:
        modes = [(mode, words) for mode, (words, _) in MODES.items() if mode in schema["enum"]]
        return forms.TypedChoiceField(choices=same + modes, empty_value=None, **common)
    if schema["type"] == "boolean":
        answers = [*same, ("yes", "Yes"), ("no", "No")]
        return forms.TypedChoiceField(choices=answers, coerce="yes".__eq__, empty_value=None, **common)
    return _number(schema, {"placeholder": as_typed(schema, inherited)} if may_inherit else {}, common)


def _number(schema: Json, attributes: Json, common: Json) -> forms.Field:
    least, most = as_typed(schema, schema["minimum"]), as_typed(schema, schema["maximum"])
    shape: type[forms.IntegerField]
    if is_share(schema):
        shape, what, common = ShareField, "percentage", common | {"label": f"{schema['title']} (%)"}
    else:
        shape, what = (forms.IntegerField, "whole number") if schema["type"] == "integer" else (NumberField, "number")
    wanted = f"Enter a {what} from {least:,} to {most:,}."
    return shape(
        min_value=least,
        max_value=most,
        widget=forms.NumberInput(attributes),
        error_messages=dict.fromkeys(("required", "invalid", "min_value", "max_value"), wanted),
        **common,
    )


def _plain(number: float) -> float:
    return int(number) if number % 1 == 0 else number
