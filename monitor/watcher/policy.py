"""A policy gives every trigger its settings. It is made of layers, each naming only what it changes."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from monitor.rules.rule import Settings
from monitor.triggers import RULES
from workflows.graph.mistakes import complaint
from workflows.lib.values import Json, clean_text, shorten

Policy = Mapping[str, Settings]
BUILT_IN: Policy = MappingProxyType({kind: rule.defaults for kind, rule in RULES.items()})


class BadPolicy(ValueError):
    """Its text is a sentence that names the setting and the fix."""


def read_layer(data: object) -> dict[str, Json]:
    """`data` once it is known to be a valid layer, without the triggers for which it sets nothing."""
    if not isinstance(data, dict):
        raise BadPolicy('A policy should be an object, such as {"repetition": {"limit": 5}}.')
    data = {kind: _with_whole_numbers(changes) for kind, changes in data.items()}
    for kind, changes in data.items():
        if kind not in RULES:
            raise BadPolicy(f"{_quoted(kind)} is not a trigger that can be set; choose from {', '.join(RULES)}.")
        _check_settings(kind, changes)
    return {kind: dict(changes) for kind, changes in data.items() if changes}


def layered(*layers: object) -> Policy:
    """The built-in policy, overridden setting by setting by each layer in turn."""
    policy = dict(BUILT_IN)
    for layer in layers:
        for kind, changes in read_layer(layer).items():
            policy[kind] = changed(policy[kind], changes)
    return policy


def changed(settings: Settings, changes: Json) -> Settings:
    kept = {name: getattr(settings, name) for name in type(settings).model_fields}
    return type(settings).model_validate(kept | changes)


def without_watching(policy: Policy) -> Policy:
    """It hands off the same runs at the same steps, and is quicker to judge by."""
    return {kind: changed(one, {"mode": "off"}) if one.acts_by == "watch" else one for kind, one in policy.items()}


def _with_whole_numbers(changes: Any) -> Any:
    """Some programs write 5 as 5.0, and in JSON they are one number."""
    if not isinstance(changes, dict):
        return changes
    return {name: int(one) if isinstance(one, float) and one.is_integer() else one for name, one in changes.items()}


def _check_settings(kind: str, changes: object) -> None:
    shape = type(BUILT_IN[kind])
    known = ", ".join(shape.model_fields)
    if not isinstance(changes, dict):
        raise BadPolicy(f"{kind} should be an object that holds its settings: {known}.")
    for name in changes:
        if name not in shape.model_fields:
            raise BadPolicy(f"{kind} has no setting {_quoted(name)}; it has {known}.")
    try:
        shape.model_validate(changes)
    except ValidationError as error:
        raise BadPolicy("; ".join(_fault(kind, one) for one in error.errors()[:5]) + ".") from None


def _fault(kind: str, error: ErrorDetails) -> str:
    return f"{shorten(clean_text('.'.join(map(str, (kind, *error['loc'])))), 80)} {complaint(error)}"


def _quoted(name: object) -> str:
    return f'"{shorten(clean_text(str(name)), 60)}"'
