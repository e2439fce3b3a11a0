"""The business rules that stopped a case's call, each with the values that broke it."""

from handoffs.cases.case import Case
from handoffs.summary.text import Point
from monitor.watcher.kinds import format_inline, rule_values
from workflows.engine.events import Alarm, BlockStarted, Decided, ModelReplied, RequesterAsked
from workflows.graph.business_rules import KIND
from workflows.lib.values import shorten
from workflows.lib.writing import with_values_written
from workflows.models.workspace import current_region

MAX_VALUES = 12


def stopping_rules(case: Case) -> list[tuple[int, Alarm]]:
    """The latest alarm of each rule that holds the call, or that has refused it and so failed its block."""
    found: dict[str, tuple[int, Alarm]] = {}
    modes = ("handoff",) if case.block_kind.is_agent else ("handoff", "nudge")
    for line in case.lines:
        if isinstance(line.event, Decided | BlockStarted | ModelReplied | RequesterAsked):
            found = {}
        elif isinstance(alarm := line.event, Alarm) and alarm.kind == KIND and alarm.mode in modes:
            found[alarm.evidence["rule"]] = line.seq, alarm
    return list(found.values())


def describe_rule(seq: int, alarm: Alarm) -> list[Point]:
    """The rule's name, why it could not be worked out if so, and its values."""
    values = list(rule_values(alarm).items())
    texts = ((name, format_inline(with_values_written(value, current_region), 160)) for name, value in values)
    lines = [f"{name}: {shorten(text, 240)}" for name, text in texts]
    if len(lines) > MAX_VALUES:
        lines[MAX_VALUES:] = [f"and {len(lines) - MAX_VALUES} more"]
    why = [shorten(alarm.evidence["why"], 300)] if "why" in alarm.evidence else []
    return [Point(text, seq) for text in (f"“{alarm.evidence['rule']}”", *why, *lines)]
