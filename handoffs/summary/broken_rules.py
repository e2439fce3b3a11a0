"""A business rule that stopped a case's call, with the values that broke it."""

from handoffs.summary.text import Point
from monitor.watcher.kinds import format_inline, rule_values
from workflows.engine.events import Alarm
from workflows.lib.values import shorten
from workflows.lib.writing import with_values_written
from workflows.models.workspace import current_region

MAX_VALUES = 12


def describe_rule(seq: int, alarm: Alarm) -> list[Point]:
    """The rule's name, why it could not be worked out if so, and its values."""
    values = list(rule_values(alarm).items())
    texts = ((name, format_inline(with_values_written(value, current_region), 160)) for name, value in values)
    lines = [f"{name}: {shorten(text, 240)}" for name, text in texts]
    if len(lines) > MAX_VALUES:
        lines[MAX_VALUES:] = [f"and {len(lines) - MAX_VALUES} more"]
    why = [shorten(alarm.evidence["why"], 300)] if "why" in alarm.evidence else []
    return [Point(text, seq) for text in (f"“{alarm.evidence['rule']}”", *why, *lines)]
