"""A trigger's settings in the admin's words: their titles, their values, and what changed between two versions."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from monitor.models import StoredPolicy
from monitor.watcher.kinds import KINDS
from monitor.watcher.policy import BUILT_IN_POLICY
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.lib.values import Json, shorten

MODES = {
    "handoff": ("Hand to a person", "The run waits in the inbox until someone decides."),
    "nudge": ("Nudge the agent first", "The agent is told once. If it happens again, a person takes over."),
    "watch": ("Only record it", "It is noted on the run, which goes on."),
    "off": ("Off", "Nothing is noted and nothing is stopped."),
}
DEFAULT_MODEL = "The default model"


@cache
def schemas(kind: str) -> dict[str, Json]:
    """The JSON schema of each of a trigger's settings that a person sets, by name.

    A score is fitted, not set, and business rules have pages of their own.
    """
    properties = type(BUILT_IN_POLICY[kind]).model_json_schema()["properties"]
    return {name: schema for name, schema in properties.items() if name != "score" and kind != BUSINESS_RULES}


def is_share(schema: Json) -> bool:
    return bool(schema["type"] == "number" and schema["maximum"] <= 1)


def format_setting(kind: str, name: str, value: Any) -> str:
    schema = schemas(kind)[name]
    if "enum" in schema:
        return MODES[value][0]
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, int | float):
        return f"{value * 100:g}%" if is_share(schema) else f"{value:,.10g}"
    if not value:
        return DEFAULT_MODEL if name == "model" else "None"
    return shorten(value if isinstance(value, str) else "; ".join(value), 200)


def describe_changes(before: StoredPolicy | None, after: StoredPolicy) -> list[str]:
    lines = list(_describe_changed_settings(before, after))
    if after.score_id != (before.score_id if before else None):
        score = "the risk score removed" if not after.score_id else "a different risk score"
        lines.append(f"{KINDS['risk'].label}: {score if before and before.score_id else 'a risk score added'}")
    return lines


def _describe_changed_settings(before: StoredPolicy | None, after: StoredPolicy) -> Iterator[str]:
    for kind, built_in in BUILT_IN_POLICY.items():
        old, new = before.content.get(kind, {}) if before else {}, after.content.get(kind, {})
        for name, schema in schemas(kind).items():
            unset = None if after.workflow_id else getattr(built_in, name)
            was, now = old.get(name, unset), new.get(name, unset)
            if was != now:
                title = schema["title"]
                yield f"{KINDS[kind].label}, {title[0].lower()}{title[1:]}: {_describe_change(kind, name, was, now)}"


def _describe_change(kind: str, name: str, was: Any, now: Any) -> str:
    if isinstance(was, list) and isinstance(now, list):
        moved = {
            "added": [line for line in now if line not in was],
            "removed": [line for line in was if line not in now],
        }
        phrases = (f"{how} {', '.join(f'“{line}”' for line in lines)}" for how, lines in moved.items() if lines)
        return "; ".join(shorten(phrase, 600) for phrase in phrases) or "put in another order"
    return f"from {_quote_value(kind, name, was)} to {_quote_value(kind, name, now)}"


def _quote_value(kind: str, name: str, value: Any) -> str:
    if value is None:
        return "the default"
    if isinstance(value, str) and value and "enum" not in schemas(kind)[name]:
        return f"“{value}”"  # whole, since the change may be in its last words
    words = format_setting(kind, name, value)
    return words if isinstance(value, int | float) else f"“{words}”"
