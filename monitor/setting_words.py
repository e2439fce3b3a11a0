"""A trigger's settings as the admin knows them: their titles, and their values in words."""

from functools import cache
from typing import Any

from monitor.rules.policy import BUILT_IN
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
    """The settings that a person sets, by name. A score is fitted, not set."""
    properties = type(BUILT_IN[kind]).model_json_schema()["properties"]
    return {name: schema for name, schema in properties.items() if name != "score"}


def is_share(schema: Json) -> bool:
    return bool(schema["type"] == "number" and schema["maximum"] <= 1)


def shown(kind: str, name: str, value: Any) -> str:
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
