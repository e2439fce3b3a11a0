"""How alarms read on screen: the name of each kind, and their evidence."""

from dataclasses import dataclass
from typing import Any

from monitor.triggers import RULES
from workflows.engine.events import Alarm
from workflows.lib.values import Json, in_words, shorten


@dataclass(frozen=True)
class Kind:
    label: str
    icon: str
    explanation: str


# The engine raises these by itself, whatever the policy says.
_OF_THE_ENGINE = {
    "asked": Kind("Asked for a person", "hand", "A block or the agent asks for a person."),
    "unknown_outcome": Kind(
        "Unknown outcome", "circle-question-mark", "A change was sent, and no answer says whether it took effect."
    ),
}
KINDS = {kind: Kind(rule.label, rule.icon, rule.explanation) for kind, rule in RULES.items()} | _OF_THE_ENGINE
# The last two are filed under a trigger's kind, but its mode does not govern them.
ALWAYS_ON = (
    *_OF_THE_ENGINE.values(),
    Kind("Model not working", "cpu", "The model still cannot be used after several tries."),
    Kind("Rejected call tried again", "ban", "The agent tries a call that a person has already rejected."),
)


MOST_PARTS = 6
DEEPEST = 3
_NAMES_OF_TOOLS = ("tool", "look_up")
WHAT_CAME_OF_IT = {"watch": "noted only", "nudge": "the agent was told", "handoff": "needs a person"}


def kind_of(name: str) -> Kind:
    """A journal may hold the alarm of a trigger that no longer exists."""
    return KINDS.get(name) or Kind(in_words(name).capitalize(), "bell", "")


def evidence_of(alarm: Alarm) -> Json:
    """Its filled-in fields, without what a trigger keeps there only for itself."""
    fields = {name: item for name, item in alarm.evidence.items() if item not in (None, "", [], {})}
    if alarm.kind == "risk" and {"risk", "threshold"} <= fields.keys():
        return {"risk": out_of_100(fields["risk"]), "fires_above": out_of_100(fields["threshold"])}
    fields.pop("scope", None)  # which of a trigger's limits it was; the sentence says that
    fields |= {name: in_words(fields[name]) for name in _NAMES_OF_TOOLS if isinstance(fields.get(name), str)}
    fields |= {name: int(item) for name, item in fields.items() if isinstance(item, float) and item.is_integer()}
    labels = RULES[alarm.kind].evidence_labels if alarm.kind in RULES else {}
    fields = {labels.get(name, name): item for name, item in fields.items()}
    return {name: item[0] if isinstance(item, list) and len(item) == 1 else item for name, item in fields.items()}


def out_of_100(risk: float) -> str:
    return f"{risk * 100:.0f} of 100"


def in_a_line(data: Any, length: int, depth: int = 0) -> str:
    """Fields by their names and lists by their items, with no JSON. Each value gets `length` characters."""
    if data in (None, "", [], {}):
        return "nothing"
    if isinstance(data, bool):
        return "yes" if data else "no"
    if not isinstance(data, dict | list):
        return shorten(str(data), length)
    if depth > DEEPEST:
        return "…"
    if isinstance(data, dict):
        named = list(data.items())[:MOST_PARTS]
        parts = [f"{in_words(name[:80])}: {in_a_line(item, length, depth + 1)}" for name, item in named]
    else:
        parts = [in_a_line(item, length, depth + isinstance(item, list)) for item in data[:MOST_PARTS]]
    words = ", ".join(parts) + (f" and {len(data) - len(parts):,} more" if len(data) > len(parts) else "")
    return f"({words})" if depth and isinstance(data, dict) else words
