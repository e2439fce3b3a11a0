"""The admin's form for a policy, made from the settings that each trigger declares."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django import forms
from django.db.models.functions import Lower
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from monitor.policies.stakes_check import CHECKED_LISTS, Scope, faults_of_new_lines
from monitor.policies.stakes_picker import RulesField, ToolsField
from monitor.policies.store import own_policy, policy_for
from monitor.policies.wording import DEFAULT_MODEL, MODES, format_setting, is_share, schemas
from monitor.triggers.complexity.topics import split_list
from monitor.watcher.kinds import KINDS, AlarmKind
from monitor.watcher.policy import BUILT_IN_POLICY, Policy, override_settings
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.graph.problems import describe_mistake
from workflows.lib.values import Json
from workflows.models import ModelServer, Workflow

MAX_SINGLE_LINE_LENGTH = 200


class LinesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str] | None:
        return [*dict.fromkeys(one for line in super().clean(value).splitlines() for one in split_list(line))] or None


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str | None:
        """Turn CRLF into LF: a browser sends two characters for a line's end, and counts one towards the limit."""
        return super().to_python(value and value.replace("\r\n", "\n"))


class NumberField(forms.FloatField):
    def clean(self, value: Any) -> float | None:
        number = super().clean(value)
        return None if number is None else _int_if_whole(number)


class ShareField(forms.FloatField):
    """A share from 0 to 1, typed as a percentage."""

    def clean(self, value: Any) -> float | None:
        percent = super().clean(value)
        return None if percent is None else _int_if_whole(round(percent / 100, 10))


def to_form_value(schema: Json, value: Any) -> Any:
    """A setting's value as it is typed in the form: yes or no, or a percentage."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return _int_if_whole(round(value * 100, 8) if is_share(schema) else value)
    return value


def build_form_field(name: str, schema: Json, current: Any, inherited: Any, *, may_inherit: bool) -> forms.Field:
    common: Json = {"label": schema["title"], "help_text": schema.get("description", ""), "required": False}
    inherit_choice = [("", "Same as the default")] * may_inherit
    if name == "model":
        # A model that has since been removed stays on offer, so that other settings can be saved.
        names = dict.fromkeys([*ModelServer.objects.order_by(Lower("name")).values_list("name", flat=True), current])
        choices = (inherit_choice or [("", DEFAULT_MODEL)]) + [(model, model) for model in names if model]
        return forms.TypedChoiceField(choices=choices, empty_value=None, **common)
    if name == "tools":
        return ToolsField(**common)
    if name == "rules":
        return RulesField(current or [], **common)
    if schema["type"] == "array":
        return LinesField(widget=forms.Textarea({"rows": 3}), **common)
    if schema["type"] == "string" and "enum" not in schema:
        max_length = schema["maxLength"]
        widget = forms.Textarea({"rows": 3}) if max_length > MAX_SINGLE_LINE_LENGTH else None
        return TextField(max_length=max_length, empty_value=None, widget=widget, **common)
    common["required"] = not may_inherit
    if "enum" in schema:
        modes = [(mode, words) for mode, (words, _) in MODES.items() if mode in schema["enum"]]
        return forms.TypedChoiceField(choices=inherit_choice + modes, empty_value=None, **common)
    if schema["type"] == "boolean":
        answers = [*inherit_choice, ("yes", "Yes"), ("no", "No")]
        return forms.TypedChoiceField(choices=answers, coerce="yes".__eq__, empty_value=None, **common)
    return _number_field(schema, {"placeholder": to_form_value(schema, inherited)} if may_inherit else {}, common)


def _number_field(schema: Json, attributes: Json, common: Json) -> forms.Field:
    minimum, maximum = to_form_value(schema, schema["minimum"]), to_form_value(schema, schema["maximum"])
    shape: type[forms.IntegerField]
    if is_share(schema):
        shape, what, common = ShareField, "percentage", common | {"label": f"{schema['title']} (%)"}
    else:
        shape, what = (forms.IntegerField, "whole number") if schema["type"] == "integer" else (NumberField, "number")
    wanted = f"Enter a {what} from {minimum:,} to {maximum:,}."
    return shape(
        min_value=minimum,
        max_value=maximum,
        widget=forms.NumberInput(attributes),
        error_messages=dict.fromkeys(("required", "invalid", "min_value", "max_value"), wanted),
        **common,
    )


def _int_if_whole(number: float) -> float:
    return int(number) if number % 1 == 0 else number


@dataclass(frozen=True)
class SettingRow:
    """One row of the form. `emptied` is the tick box with which a workflow drops an inherited text or list."""

    field: forms.BoundField
    emptied: forms.BoundField | None
    inherited: str
    is_own: bool
    # Of a list: the default's entries, which apply besides its own, and whether each fits any tool here.
    added: list[tuple[str, bool]] | None = None


@dataclass(frozen=True)
class TriggerSection:
    name: str
    kind: AlarmKind
    settings: list[SettingRow]
    has_mode: bool

    @property
    def has_own(self) -> bool:
        """Whether any of the trigger's settings is set here rather than inherited."""
        return any(setting.is_own for setting in self.settings)

    @property
    def has_errors(self) -> bool:
        return any(setting.field.errors for setting in self.settings)


class PolicyForm(forms.Form):
    """One layer of a policy, over `inherited`. In a workflow's, a field that is left empty inherits."""

    def __init__(
        self, data: Mapping[str, Any] | None, own: dict[str, Json], inherited: Policy, workflow: Workflow | None
    ) -> None:
        super().__init__(data, label_suffix="")
        self.workflow, self.scope, may_inherit = workflow, Scope(workflow), workflow is not None
        self.own, self.inherited, self.may_inherit = own, inherited, may_inherit
        for kind, settings in inherited.items():
            for name, schema in schemas(kind).items():
                key, above = _form_key(kind, name), getattr(settings, name)
                value = own.get(kind, {}).get(name, None if may_inherit else above)
                self.fields[key] = build_form_field(name, schema, value, above, may_inherit=may_inherit)
                self.initial[key] = to_form_value(schema, value)
                is_emptied = value in ("", []) or name in own.get(kind, {}).get("replaces", ())
                if may_inherit and _is_free_text_or_list(schema) and (above or is_emptied):
                    label = f"{DEFAULT_MODEL if name == 'model' else 'None'} for this workflow"
                    label = "Leave out the default's" if schema["type"] == "array" else label
                    self.fields[f"{key}-none"] = forms.BooleanField(label=label, required=False)
                    self.initial[f"{key}-none"] = is_emptied

    def full_clean(self) -> None:
        """Validate, and give the focus to the first field with a mistake, which may be below the fold."""
        super().full_clean()
        if self.errors:
            self.fields[next(key for key in self.fields if key in self.errors)].widget.attrs["autofocus"] = True

    def clean(self) -> None:
        """Check each trigger's changes on top of its inherited settings, and put up to five errors each on fields."""
        for kind, changes in self.layer().items():
            try:
                override_settings(self.inherited[kind], changes)
            except ValidationError as error:
                for mistake in error.errors():
                    key = _form_key(kind, str((*mistake["loc"], *changes)[0]))
                    if len(self.errors.get(key, ())) < 5:
                        self.add_error(key, _error_sentence(mistake))
        # A field with an error has left the layer, so what remains is well formed.
        for name, fault in list(islice(faults_of_new_lines(self.workflow, self.layer()), 5)):
            self.add_error(_form_key("complexity", name), fault)

    def layer(self) -> dict[str, Json]:
        """The settings to store. The default holds only what differs from the built-in, to gain from better ones."""
        layer = {BUSINESS_RULES: self.own[BUSINESS_RULES]} if BUSINESS_RULES in self.own else {}
        for kind, settings in self.inherited.items():
            for name, schema in schemas(kind).items():
                value = self.cleaned_data.get(key := _form_key(kind, name))
                is_emptied = self.cleaned_data.get(f"{key}-none", not self.may_inherit)
                if value is None and is_emptied and _is_free_text_or_list(schema):
                    value = [] if schema["type"] == "array" else ""
                if value is not None and (self.may_inherit or value != getattr(settings, name)):
                    layer.setdefault(kind, {})[name] = value
                if self.may_inherit and is_emptied and value and isinstance(value, list):
                    layer[kind].setdefault("replaces", []).append(name)
        return layer

    def typed_with(self, values: Mapping[str, Json]) -> dict[str, Any]:
        """What is in the form, with these values typed over it. Those that a workflow would inherit are left empty."""
        typed = {key: self[key].value() for key in self.fields}
        for kind, changes in values.items():
            for name, value in changes.items():
                is_inherited = self.may_inherit and value == getattr(self.inherited[kind], name)
                typed[_form_key(kind, name)] = "" if is_inherited else to_form_value(schemas(kind)[name], value)
        return typed

    def sections(self) -> list[TriggerSection]:
        """The form's fields, grouped by trigger."""
        rows = {kind: [self._setting_row(kind, name) for name in schemas(kind)] for kind in self.inherited}
        return [TriggerSection(kind, KINDS[kind], rows[kind], "mode" in schemas(kind)) for kind in rows]

    def _setting_row(self, kind: str, name: str) -> SettingRow:
        key = _form_key(kind, name)
        emptied = self[f"{key}-none"] if f"{key}-none" in self.fields else None
        above = getattr(self.inherited[kind], name)
        added = self._inherited_entries(name, above) if isinstance(above, list) else None
        return SettingRow(self[key], emptied, format_setting(kind, name, above), name in self.own.get(kind, {}), added)

    def _inherited_entries(self, name: str, lines: list[str]) -> list[tuple[str, bool]]:
        if name in CHECKED_LISTS:
            return [(line, not self.scope.fault(name, line)) for line in lines]
        return [(entry, True) for line in lines for entry in split_list(line)]


def build_policy_form(workflow: Workflow | None, typed: Mapping[str, Any] | None) -> PolicyForm:
    inherited = policy_for(None) if workflow else BUILT_IN_POLICY
    return PolicyForm(typed, own_policy(workflow), inherited, workflow)


def _form_key(kind: str, name: str) -> str:
    return f"{kind}-{name}"


def _is_free_text_or_list(schema: Json) -> bool:
    return schema["type"] in ("array", "string") and "enum" not in schema


def _error_sentence(mistake: ErrorDetails) -> str:
    line = next((part + 1 for part in mistake["loc"] if isinstance(part, int)), None)
    if mistake["type"] == "value_error":
        words = f"Line {line}: " * bool(line) + describe_mistake(mistake)
    elif mistake["type"] == "too_long":
        words = f"Enter at most {mistake['ctx']['max_length']} lines"
    else:
        words = f"{f'Line {line}' if line else 'This'} {describe_mistake(mistake)}"
    return f"{words[:1].upper()}{words[1:].removesuffix('.')}."
