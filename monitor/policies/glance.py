"""What the Triggers page says of a policy, saved or not. The parts named here are redrawn as settings move."""

from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from monitor.rules.rule import Settings
from monitor.triggers.risk import RiskSettings
from monitor.watcher.policy import Policy
from monitor.watcher.presets import PRESETS

_UNGUARDED = "High-stakes actions are carried out without anyone approving them."
_WARNINGS = {
    "off": _UNGUARDED,
    "watch": _UNGUARDED,
    "nudge": "The first high-stakes action of a run is dropped without a person seeing it. "
    "Only if the agent tries again is someone asked to approve.",
}


@dataclass(frozen=True)
class State:
    word: str
    icon: str
    tone: str = ""


_STATES = {
    "handoff": State("Asks a person", "hand", "accent"),
    "nudge": State("Nudges first", "message-circle", "accent"),
    "watch": State("Records", "eye"),
    "off": State("Off", "circle-off"),
}


def warning_of(policy: Policy) -> str:
    return _WARNINGS.get(policy["complexity"].acts_by, "")


def glance(policy: Policy, saved: Policy, *, is_default: bool) -> dict[str, SafeString]:
    """By the id of the element that holds each part."""
    presets = [(name, preset, preset.matches(policy)) for name, preset in PRESETS.items()]
    parts = {
        "presets": _part("presets", presets=presets, is_custom=not any(chosen for *_, chosen in presets)),
        "warning": _part("warning", warning=warning_of(policy)),
    }
    for kind, settings in policy.items():
        parts[f"state-{kind}"] = _part("state", state=_state(settings, is_default), is_unsaved=settings != saved[kind])
    return parts


def _state(settings: Settings, is_default: bool) -> State:
    if not isinstance(settings, RiskSettings) or settings.mode == "off":
        return _STATES[settings.acts_by]
    if is_default:  # each workflow brings its own score
        return _STATES[settings.mode]
    return _STATES[settings.acts_by] if settings.score else State("Not fitted", "circle-dashed")


def _part(name: str, **context: object) -> SafeString:
    return render_to_string(f"monitor/policies/{name}.html", context)
