"""The setting with which a block shows its model pictures and PDF files."""

from collections.abc import Iterator
from typing import Any

from accounts.refusal import Refused
from workflows.agent import media
from workflows.blocks.block import missing_values
from workflows.engine.active import ActiveRun, Failure
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.references import REFERENCE
from workflows.lib.values import Json
from workflows.llm.abilities import abilities_of
from workflows.llm.servers import server_named


def look_at_setting() -> Any:
    description = "Photos and PDF files from a field of the kind “Files” in Start. The model must be able to see."
    return setting("", "Pictures to look at", description, widget="files", most=200)


def media_for(look_at: str, active: ActiveRun) -> list[Json] | None:
    """For AgentBriefed. Raises Failure rather than let a model answer without a file that it was meant to see."""
    if not look_at:
        return None
    filled = active.fill(look_at)
    if filled.missing:
        raise Failure(missing_values(filled.missing, active.file))
    try:
        return media.describe_uploads(filled.value) or None
    except Refused as refusal:
        raise Failure(str(refusal)) from None


def sight_problems(look_at: str, *models: str) -> Iterator[Problem]:
    """`models` are the names of all that may be shown the pictures. The empty name is the default model."""
    if not look_at:
        return
    if not REFERENCE.fullmatch(look_at):
        yield Problem("Choose the pictures from the list. Start needs a field of the kind “Files”.", setting="look_at")
    for server in filter(None, (server_named(name, with_key=False) for name in dict.fromkeys(models))):
        can_see = abilities_of(server)["pictures"]
        if can_see is False:
            message = f"The model “{server.label}” cannot see pictures. Choose another model, or show it none."
            yield Problem(message, setting="look_at")
        elif can_see is None:
            message = f"It is not known whether “{server.label}” can see pictures. An admin can Test it under Models."
            yield Problem(message, setting="look_at", blocking=False)
