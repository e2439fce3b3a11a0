"""A workflow's own policy goes with it: into an export, and from a file, a template or the original of a copy."""

from typing import Any

from accounts.models import User
from accounts.refusal import Refused
from monitor.policies.store import policy_for, set_policy, versions_of, with_rules_renamed
from monitor.policies.wording import schemas
from monitor.watcher.kinds import KINDS
from monitor.watcher.policy import BadPolicy, validate_layer
from workflows.builder.renames import naming_of_draft
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.graph.file import read_workflow
from workflows.lib.values import Json
from workflows.models import Workflow

_MODES_BY_STRICTNESS = ("off", "watch", "nudge", "handoff")
_STRICTER_WHEN_HIGHER = {("risk", "false_alarms")}  # every other number is a limit, and 0 is none


def export_policy(workflow: Workflow, file: Json, **_: object) -> None:
    """Add the workflow's own settings to its file. A risk score stays behind, as it was learned from its runs."""
    if own := _policy_for_draft(workflow, workflow.draft):
        file["policy"] = own


def copy_policy(original: Workflow, copy: Workflow, by: User, **_: object) -> None:
    """A rule that the original's draft has orphaned is copied too, so the copy cannot be published without it."""
    if own := _policy_for_draft(original, copy.draft):
        set_policy(copy, own, by=by, check_rules=False)


def _policy_for_draft(workflow: Workflow, draft: Json) -> dict[str, Json]:
    """The workflow's own settings, with its rules under the names that this draft has."""
    if (latest := versions_of(workflow).first()) is None:
        return {}
    naming = naming_of_draft(workflow, read_workflow(draft))
    return with_rules_renamed(latest.content, latest.naming, naming)


def import_policy(workflow: Workflow, policy: object, by: User | None, **_: object) -> list[str]:
    """Give a new workflow the settings from its file, and name those left out. Only an admin's loosen the default."""
    try:
        layer = validate_layer(policy)
        layer, left_out = (layer, []) if by is None or by.is_admin else _only_stricter(layer)
        set_policy(workflow, layer, by=by)
    except BadPolicy as error:
        raise Refused(f"The trigger settings in this file cannot be used. {error}") from None
    return left_out


def _only_stricter(layer: dict[str, Json]) -> tuple[dict[str, Json], list[str]]:
    """The settings that tighten the default, and the titles of those that differ from it in any other way.

    One that equals the default is dropped, or the workflow would not follow when an admin tightens that.
    """
    default, kept, left_out = policy_for(None), dict[str, Json](), []
    for kind, changes in layer.items():
        for name, value in changes.items():
            if _is_stricter(kind, name, value, usual := getattr(default[kind], name)):
                kept.setdefault(kind, {})[name] = value
            elif value != usual:
                title = schemas(kind).get(name, {}).get("title") or type(default[kind]).model_fields[name].title or name
                left_out.append(f"{KINDS[kind].label}, {title[0].lower()}{title[1:]}")
    return kept, left_out


def _is_stricter(kind: str, name: str, value: Any, usual: Any) -> bool:
    if kind == BUSINESS_RULES:
        return True
    if (schema := schemas(kind).get(name)) is None or name == "model":
        return False
    if "enum" in schema:
        return _MODES_BY_STRICTNESS.index(value) > _MODES_BY_STRICTNESS.index(usual)
    if isinstance(value, list):
        return bool(value)  # it adds to the default's, but an empty one would leave those out
    if isinstance(value, bool | str):
        return bool(value) and not usual
    return bool(value > usual if (kind, name) in _STRICTER_WHEN_HIGHER else value and (not usual or value < usual))
