"""A trigger's settings in the admin's words: their titles, their values, and what changed between two versions."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from monitor.models import StoredPolicy
from monitor.policies.rules import describe_rule_changes, rules_in
from monitor.watcher.kinds import KINDS
from monitor.watcher.policy import BUILT_IN_POLICY
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.lib.values import Json, shorten
from workflows.models import Workflow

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

    A score is fitted, not set, `replaces` is a tick box beside each list, and business rules have pages of their own.
    """
    properties = type(BUILT_IN_POLICY[kind]).model_json_schema()["properties"]
    shown = {} if kind == BUSINESS_RULES else properties
    return {name: schema for name, schema in shown.items() if name not in ("score", "replaces")}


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
    was, now = (rules_in(version.content if version else {}) for version in (before, after))
    lines = [*describe_rule_changes(was, now), *_describe_changed_settings(before, after)]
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
            if schema["type"] == "array":
                change = _describe_list_change(name, old, new, may_inherit=bool(after.workflow_id))
            else:
                change = f"from {_quote_value(kind, name, was)} to {_quote_value(kind, name, now)}" * (was != now)
            if change:
                title = schema["title"]
                yield f"{KINDS[kind].label}, {title[0].lower()}{title[1:]}: {change}"


def _describe_list_change(name: str, old: Json, new: Json, *, may_inherit: bool) -> str:
    """Names every entry, since it is what an admin reads before they are lost."""
    was, now = old.get(name, []), new.get(name, [])
    moved = {"added": [line for line in now if line not in was], "removed": [line for line in was if line not in now]}
    phrases = [f"{how} {', '.join(f'“{line}”' for line in lines)}" for how, lines in moved.items() if lines]
    was_alone, is_alone = (layer.get(name) == [] or name in layer.get("replaces", ()) for layer in (old, new))
    if may_inherit and was_alone != is_alone:
        phrases.append("the default's are left out" if is_alone else "the default's apply again")
    return "; ".join(phrases) or "put in another order" * (was != now)


def describe_reset(latest: StoredPolicy) -> list[str]:
    """What a reset would change. It keeps business rules and the risk score."""
    return list(_describe_changed_settings(latest, StoredPolicy(workflow_id=latest.workflow_id, content={})))


def describe_unsaved(workflow: Workflow | None, latest: StoredPolicy | None, layer: dict[str, Json]) -> list[str]:
    """What saving the form's settings would change."""
    return list(_describe_changed_settings(latest, StoredPolicy(workflow=workflow, content=layer)))


def _quote_value(kind: str, name: str, value: Any) -> str:
    if value is None:
        return "the default"
    if isinstance(value, str) and value and "enum" not in schemas(kind)[name]:
        return f"“{value}”"  # whole, since the change may be in its last words
    words = format_setting(kind, name, value)
    return words if isinstance(value, int | float) else f"“{words}”"
