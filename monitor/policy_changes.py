"""What changed between two versions of a policy, in plain words."""

from collections.abc import Iterator
from typing import Any

from monitor.models import StoredPolicy
from monitor.rules.kinds import KINDS
from monitor.rules.policy import BUILT_IN
from monitor.setting_words import schemas, shown
from workflows.lib.values import shorten


def changes(before: StoredPolicy | None, after: StoredPolicy) -> list[str]:
    told = list(_of_settings(before, after))
    if after.score_id != (before.score_id if before else None):
        score = "the risk score removed" if not after.score_id else "a different risk score"
        told.append(f"{KINDS['risk'].label}: {score if before and before.score_id else 'a risk score added'}")
    return told


def _of_settings(before: StoredPolicy | None, after: StoredPolicy) -> Iterator[str]:
    for kind, built_in in BUILT_IN.items():
        old, new = before.content.get(kind, {}) if before else {}, after.content.get(kind, {})
        for name, schema in schemas(kind).items():
            unset = None if after.workflow_id else getattr(built_in, name)
            was, now = old.get(name, unset), new.get(name, unset)
            if was != now:
                title = schema["title"]
                yield f"{KINDS[kind].label}, {title[0].lower()}{title[1:]}: {_change(kind, name, was, now)}"


def _change(kind: str, name: str, was: Any, now: Any) -> str:
    if isinstance(was, list) and isinstance(now, list):
        moved = {"added": [one for one in now if one not in was], "removed": [one for one in was if one not in now]}
        told = (f"{how} {', '.join(f'“{one}”' for one in lines)}" for how, lines in moved.items() if lines)
        return "; ".join(shorten(one, 600) for one in told) or "put in another order"
    return f"from {_value(kind, name, was)} to {_value(kind, name, now)}"


def _value(kind: str, name: str, value: Any) -> str:
    if value is None:
        return "the default"
    if isinstance(value, str) and value and "enum" not in schemas(kind)[name]:
        return f"“{value}”"  # whole, since the change may be in its last words
    words = shown(kind, name, value)
    return words if isinstance(value, int | float) else f"“{words}”"
