"""The admin's form for a policy, made from the settings that each trigger declares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django import forms
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from monitor.policies import own_policy, policy_for
from monitor.policy_fields import as_typed, field_for
from monitor.rules.kinds import KINDS, Kind
from monitor.rules.policy import BUILT_IN, Policy, changed
from monitor.setting_words import DEFAULT_MODEL, schemas, shown
from workflows.graph.mistakes import complaint
from workflows.lib.values import Json
from workflows.models import Workflow


@dataclass(frozen=True)
class Setting:
    """`emptied` is the tick box with which a workflow does without a text or list that it would inherit."""

    field: forms.BoundField
    emptied: forms.BoundField | None
    inherited: str
    is_own: bool


@dataclass(frozen=True)
class Section:
    name: str
    kind: Kind
    settings: list[Setting]
    has_mode: bool

    @property
    def has_own(self) -> bool:
        return any(one.is_own for one in self.settings)

    @property
    def has_errors(self) -> bool:
        return any(one.field.errors for one in self.settings)


class PolicyForm(forms.Form):
    """One layer of a policy, over `inherited`. With `may_inherit`, a field that is left empty inherits."""

    def __init__(
        self, data: Mapping[str, Any] | None, own: dict[str, Json], inherited: Policy, *, may_inherit: bool
    ) -> None:
        super().__init__(data, label_suffix="")
        self.own, self.inherited, self.may_inherit = own, inherited, may_inherit
        for kind, settings in inherited.items():
            for name, schema in schemas(kind).items():
                key, above = _key(kind, name), getattr(settings, name)
                value = own.get(kind, {}).get(name, None if may_inherit else above)
                self.fields[key] = field_for(name, schema, value, above, may_inherit=may_inherit)
                self.initial[key] = as_typed(schema, value)
                is_emptied = value in ("", [])
                if may_inherit and _may_be_empty(schema) and (above or is_emptied):
                    label = f"{DEFAULT_MODEL if name == 'model' else 'None'} for this workflow"
                    self.fields[f"{key}-none"] = forms.BooleanField(label=label, required=False)
                    self.initial[f"{key}-none"] = is_emptied

    def full_clean(self) -> None:
        super().full_clean()
        if self.errors:
            # The first mistake may be below the fold.
            self.fields[next(key for key in self.fields if key in self.errors)].widget.attrs["autofocus"] = True

    def clean(self) -> None:
        for kind, changes in self.layer().items():
            try:
                changed(self.inherited[kind], changes)
            except ValidationError as error:
                for mistake in error.errors()[:5]:
                    self.add_error(_key(kind, str((*mistake["loc"], *changes)[0])), _sentence(mistake))

    def layer(self) -> dict[str, Json]:
        """The default holds only what differs from the built-in policy, so that it gains from better defaults."""
        layer: dict[str, Json] = {}
        for kind, settings in self.inherited.items():
            for name, schema in schemas(kind).items():
                value = self.cleaned_data.get(key := _key(kind, name))
                is_emptied = self.cleaned_data.get(f"{key}-none", not self.may_inherit)
                if value is None and is_emptied and _may_be_empty(schema):
                    value = [] if schema["type"] == "array" else ""
                if value is not None and (self.may_inherit or value != getattr(settings, name)):
                    layer.setdefault(kind, {})[name] = value
        return layer

    def typed_with(self, values: Mapping[str, Json]) -> dict[str, Any]:
        """What is in the form, with these values typed over it. Those that a workflow would inherit are left empty."""
        typed = {key: self[key].value() for key in self.fields}
        for kind, changes in values.items():
            for name, value in changes.items():
                is_inherited = self.may_inherit and value == getattr(self.inherited[kind], name)
                typed[_key(kind, name)] = "" if is_inherited else as_typed(schemas(kind)[name], value)
        return typed

    def sections(self) -> list[Section]:
        return [
            Section(kind, KINDS[kind], [self._setting(kind, name) for name in schemas(kind)], "mode" in schemas(kind))
            for kind in self.inherited
        ]

    def _setting(self, kind: str, name: str) -> Setting:
        key = _key(kind, name)
        emptied = self[f"{key}-none"] if f"{key}-none" in self.fields else None
        inherited = shown(kind, name, getattr(self.inherited[kind], name))
        return Setting(self[key], emptied, inherited, name in self.own.get(kind, {}))


def form_for(workflow: Workflow | None, typed: Mapping[str, Any] | None) -> PolicyForm:
    inherited = policy_for(None) if workflow else BUILT_IN
    return PolicyForm(typed, own_policy(workflow), inherited, may_inherit=workflow is not None)


def _key(kind: str, name: str) -> str:
    return f"{kind}-{name}"


def _may_be_empty(schema: Json) -> bool:
    return schema["type"] in ("array", "string") and "enum" not in schema


def _sentence(mistake: ErrorDetails) -> str:
    line = next((part + 1 for part in mistake["loc"] if isinstance(part, int)), None)
    if mistake["type"] == "value_error":
        words = f"Line {line}: " * bool(line) + complaint(mistake)
    elif mistake["type"] == "too_long":
        words = f"Enter at most {mistake['ctx']['max_length']} lines"
    else:
        words = f"{f'Line {line}' if line else 'This'} {complaint(mistake)}"
    return f"{words[:1].upper()}{words[1:].removesuffix('.')}."
