"""How alarms read on screen: the name of each kind, and their evidence."""

from dataclasses import dataclass
from typing import Any

from monitor.triggers import RULES
from workflows.engine.events import OUTDATED_VALUE, UNCONFIRMED, Alarm
from workflows.engine.writes import REPEATED_WRITE
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.graph.rule_sentence import part_words
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION
from workflows.lib.values import Json, in_words, shorten


@dataclass(frozen=True)
class AlarmKind:
    label: str
    icon: str
    explanation: str


# The engine raises these by itself, whatever the policy says.
_ENGINE_KINDS = {
    "asked": AlarmKind("Asked for a person", "hand", "A block or the agent asks for a person."),
    "unknown_outcome": AlarmKind(
        "Unknown outcome", "circle-question-mark", "A change was sent, and no answer says whether it took effect."
    ),
    UNCONFIRMED: AlarmKind("Not confirmed", "clipboard-check", "The requester cannot be asked to confirm a change."),
    OUTDATED_VALUE: AlarmKind("Old value", "pen-line", "A text still uses a value from before an operator changed it."),
}
KINDS = {kind: AlarmKind(rule.label, rule.icon, rule.explanation) for kind, rule in RULES.items()} | _ENGINE_KINDS
# The last four are filed under a trigger's kind, but its mode does not govern them.
ALWAYS_ON = (
    *_ENGINE_KINDS.values(),
    AlarmKind("Model not working", "cpu", "The model still cannot be used after several tries."),
    AlarmKind("Rejected call tried again", "ban", "The agent tries a call that a person has already rejected."),
    AlarmKind("Same change again", "copy", "The agent insists on a change that it has already made."),
    AlarmKind("Untrue answer", "message-square-x", "The agent insists that something was done, and it was not."),
)


MAX_PARTS_SHOWN = 6
MAX_DEPTH_SHOWN = 3
_TOOL_NAME_FIELDS = ("tool", "look_up")
_RULE_SOURCES = {"call": "this call", "total": "all calls together", "earlier": "earlier calls"}
ALARM_OUTCOMES = {"watch": "noted only", "nudge": "the agent was told", "handoff": "needs a person"}


def get_alarm_kind(name: str) -> AlarmKind:
    """The label, icon and explanation of a kind of alarm, even of a journalled trigger that no longer exists."""
    return KINDS.get(name) or AlarmKind(in_words(name).capitalize(), "bell", "")


def readable_evidence(alarm: Alarm) -> Json:
    """An alarm's filled-in evidence as it is shown, without what a trigger keeps there only for itself."""
    fields = {name: item for name, item in alarm.evidence.items() if item not in (None, "", [], {})}
    if alarm.kind == BUSINESS_RULES:
        return ({"why": fields["why"]} if "why" in fields else {}) | rule_values(alarm)
    if alarm.kind == "risk" and {"risk", "threshold"} <= fields.keys():
        return {"risk": _format_risk(fields["risk"]), "fires_above": _format_risk(fields["threshold"])}
    if fields.get("pattern") == REPEATED_WRITE:
        del fields["pattern"]
    fields.pop("scope", None)  # which of a trigger's limits it was; the sentence says that
    fields |= {name: in_words(fields[name]) for name in _TOOL_NAME_FIELDS if isinstance(fields.get(name), str)}
    fields |= {name: int(item) for name, item in fields.items() if isinstance(item, float) and item.is_integer()}
    labels = RULES[alarm.kind].evidence_labels if alarm.kind in RULES else {}
    fields = {labels.get(name, name): item for name, item in fields.items()}
    return {name: item[0] if isinstance(item, list) and len(item) == 1 else item for name, item in fields.items()}


def rule_values(alarm: Alarm) -> Json:
    """The values from which a business rule was worked out, each named in words, as "order › status"."""
    values: Json = alarm.evidence.get("values", {})
    return {_value_name(path): value for path, value in values.items()}


def _value_name(path: str) -> str:
    source, _, below = path.partition(".")
    return " › ".join(filter(None, [_RULE_SOURCES.get(source) or in_words(source), part_words(below)]))


def _format_risk(risk: float) -> str:
    return f"{risk * 100:.0f} of 100"


def format_inline(data: Any, length: int, depth: int = 0) -> str:
    """Data as one line of plain words, with no JSON. Each value gets `length` characters."""
    if data in (None, "", [], {}):
        return "nothing"
    if isinstance(data, bool):
        return "yes" if data else "no"
    if depth and (money := Money.from_json(data)):
        return money.written(NO_REGION)
    if not isinstance(data, dict | list):
        return shorten(str(data), length)
    if depth > MAX_DEPTH_SHOWN:
        return "…"
    if isinstance(data, dict):
        named = list(data.items())[:MAX_PARTS_SHOWN]
        parts = [f"{in_words(name[:80])}: {format_inline(item, length, depth + 1)}" for name, item in named]
    else:
        parts = [format_inline(item, length, depth + isinstance(item, list)) for item in data[:MAX_PARTS_SHOWN]]
    words = ", ".join(parts) + (f" and {len(data) - len(parts):,} more" if len(data) > len(parts) else "")
    return f"({words})" if depth and isinstance(data, dict) else words
