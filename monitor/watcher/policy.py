"""Policies and their presets. A policy gives every trigger its settings, in layers that name only what they change."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from monitor.rules.rule import Settings
from monitor.triggers import RULES
from workflows.graph.problems import describe_mistake
from workflows.lib.values import Json, clean_text, shorten

Policy = Mapping[str, Settings]
BUILT_IN_POLICY: Policy = MappingProxyType({kind: rule.defaults for kind, rule in RULES.items()})


class BadPolicy(ValueError):
    """A policy is invalid. The text is a sentence that names the setting and the fix."""


def validate_layer(data: object) -> dict[str, Json]:
    """Validate one layer of a policy, and return it without the triggers for which it sets nothing."""
    if not isinstance(data, dict):
        raise BadPolicy('A policy should be an object, such as {"repetition": {"limit": 5}}.')
    data = {kind: _with_whole_numbers(changes) for kind, changes in data.items()}
    for kind, changes in data.items():
        if kind not in RULES:
            raise BadPolicy(f"{_quote_name(kind)} is not a trigger that can be set; choose from {', '.join(RULES)}.")
        _validate_settings(kind, changes)
    return {kind: dict(changes) for kind, changes in data.items() if changes}


def build_policy(*layers: object) -> Policy:
    """The built-in policy, overridden setting by setting by each layer in turn."""
    policy = dict(BUILT_IN_POLICY)
    for layer in layers:
        for kind, changes in validate_layer(layer).items():
            policy[kind] = override_settings(policy[kind], changes).over(policy[kind], changes)
    return policy


def override_settings(settings: Settings, changes: Json) -> Settings:
    kept = {name: getattr(settings, name) for name in type(settings).model_fields}
    # A list that two layers made together may be longer than one layer's may be.
    lists = {name: kept.pop(name) for name, value in settings if isinstance(value, list) and name not in changes}
    return type(settings).model_validate(kept | changes).model_copy(update=lists)


def without_watching(policy: Policy) -> Policy:
    """The policy with watch-only triggers off. It hands off the same runs at the same steps, and is quicker."""
    watching = [kind for kind, settings in policy.items() if settings.effective_mode == "watch"]
    return {**policy, **{kind: override_settings(policy[kind], {"mode": "off"}) for kind in watching}}


def _with_whole_numbers(changes: Any) -> Any:
    """Turn each 5.0 into 5. Some programs write it so, and in JSON they are one number."""
    if not isinstance(changes, dict):
        return changes
    return {name: int(raw) if isinstance(raw, float) and raw.is_integer() else raw for name, raw in changes.items()}


def _validate_settings(kind: str, changes: object) -> None:
    """Raise BadPolicy unless `changes` is an object of this trigger's own settings, with valid values."""
    schema = type(BUILT_IN_POLICY[kind])
    known = ", ".join(schema.model_fields)
    if not isinstance(changes, dict):
        raise BadPolicy(f"{kind} should be an object that holds its settings: {known}.")
    for name in changes:
        if name not in schema.model_fields:
            raise BadPolicy(f"{kind} has no setting {_quote_name(name)}; it has {known}.")
    try:
        schema.model_validate(changes)
    except ValidationError as error:
        raise BadPolicy("; ".join(_describe_error(kind, detail) for detail in error.errors()[:5]) + ".") from None


def _describe_error(kind: str, error: ErrorDetails) -> str:
    return f"{shorten(clean_text('.'.join(map(str, (kind, *error['loc'])))), 80)} {describe_mistake(error)}"


def _quote_name(name: object) -> str:
    return f'"{shorten(clean_text(str(name)), 60)}"'


@dataclass(frozen=True)
class Preset:
    """A starting point for a policy. Each sets the same settings, and leaves those that only an admin can know."""

    label: str
    sentence: str
    values: dict[str, Json]

    def matches(self, policy: Policy) -> bool:
        wanted = ((kind, name, value) for kind, settings in self.values.items() for name, value in settings.items())
        return all(getattr(policy[kind], name) == value for kind, name, value in wanted)


def _preset_values(preset: str) -> dict[str, Json]:
    """Each trigger's numbers, switches and modes, as it declares them for `preset`. Texts and lists are the admin's."""
    values = {}
    for kind, rule in RULES.items():
        governed = {
            name: value
            for name, value in rule.defaults
            if name not in rule.left_to_admin and (isinstance(value, int | float) or name.endswith("mode"))
        }
        if settings := governed | rule.presets.get(preset, {}):
            values[kind] = settings
    return values


_SENTENCES = {
    "relaxed": "Gives the agent more room, and calls a person only for high stakes or a run that is plainly stuck.",
    "balanced": "Stops loops, repeated errors and long waits, and only records weaker signs of trouble.",
    "careful": "Acts on weaker signs too, so it catches more failures and interrupts more good runs.",
}
PRESETS = {name: Preset(name.capitalize(), sentence, _preset_values(name)) for name, sentence in _SENTENCES.items()}
