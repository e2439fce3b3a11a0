"""The agents' tools in a drafted workflow."""

import re
from collections.abc import Container
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from workflows.builder.describe.existing import Existing
from workflows.builder.describe.fitting import Fitting
from workflows.builder.describe.near import nearest, plain, with_known_keys
from workflows.graph.file import Action
from workflows.lib.values import Json
from workflows.tools.kinds import TOOL_KINDS

KINDS = {
    kind: action
    for action in get_args(Action)
    for kind in get_args(action.model_fields["kind"].annotation)
    if TOOL_KINDS[kind].can_be_drafted
}


def repaired_action(given: Json, name: str, existing: Existing) -> tuple[Json, list[str]]:
    """With what could not be kept."""
    kind = nearest(with_known_keys(given, ["kind"]).get("kind"), KINDS) or "http"
    fitting = Fitting(KINDS[kind].model_json_schema(), existing)
    action = fitting.of({key: value for key, value in given.items() if plain(key) not in ("kind", "type", "name")})
    action |= {"kind": kind, "name": name}
    action["effect"] = "read" if TOOL_KINDS[kind].only_reads else cautious_effect(action)
    return without_mistakes(KINDS[kind], action, fitting.lost), fitting.lost


def cautious_effect(settings: Json) -> str:
    """A model's word that a request only reads is not enough."""
    effect = settings.get("effect")
    return str(effect) if effect == "high_stakes" or (effect, settings.get("method")) == ("read", "GET") else "write"


def without_mistakes(shape: type[BaseModel], settings: Json, lost: list[str]) -> Json:
    try:
        shape.model_validate(settings)
    except ValidationError as error:
        wrong = {str(one["loc"][0]) for one in error.errors() if one["loc"]} or set(settings) - {"kind", "name"}
        lost += [f"“{name}” did not fit, so it was left unset." for name in sorted(wrong)]
        return {name: value for name, value in settings.items() if name not in wrong}
    return settings


def free_name(wanted: Any, usual: str, taken: Container[str]) -> str:
    """A name that is fit for a block's id and for a tool."""
    base = re.sub(r"[^a-z0-9]+", "_", plain(wanted)).strip("_")[:50]
    name = base = base if base[:1].isalpha() else f"{usual}_{base}".rstrip("_")[:58]
    number = 1
    while name in taken:
        number += 1
        name = f"{base}_{number}"
    return name
