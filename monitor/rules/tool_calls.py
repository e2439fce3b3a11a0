"""What triggers can tell about a tool call: which result is its own, and what its name and form give away."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from workflows.engine.events import CallFinished, CallPlanned, Decided, Event, Paused


class OpenCalls:
    def __init__(self) -> None:
        self.planned: dict[str, CallPlanned] = {}
        self._held = ""

    def follow(self, event: Event) -> CallPlanned | None:
        """The call that `event` ends, with an operator's edits. None for any other event, and for a dropped call."""
        match event:
            case CallPlanned():
                self.planned[event.call] = event
            case Paused():
                self._held = event.call
            case Decided(action="approve", arguments=dict(edited)) if self._held in self.planned:
                self.planned[self._held] = replace(self.planned[self._held], arguments=edited)
            case CallFinished():
                call = self.planned.pop(event.call, None)
                return None if event.outcome in ("skipped", "rejected") else call
        return None


def is_of_own_code(call: CallPlanned, result: Any) -> bool:
    """Told by the form of the call and its result, since a recording does not say what kind a tool is."""
    is_code = "code" in call.arguments and call.arguments.keys() <= {"code", "inputs"}
    return is_code and isinstance(result, dict) and result.keys() <= {"value", "printed", "note"}


_NAMESPACE = re.compile(r"[./:]|__")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SILENT = ("think", "reflect", "plan", "wait", "sleep", "pause", "ping")


@lru_cache(maxsize=4096)
def tool_words(tool: str) -> tuple[str, ...]:
    """Without the name of the server or module that it belongs to."""
    return tuple(word.lower() for word in _WORD.findall(_NAMESPACE.split(tool)[-1]))


def is_silent(tool: str) -> bool:
    """A tool for thinking aloud or for waiting looks nothing up, so nothing is what it should give."""
    return any(word in _SILENT for word in tool_words(tool)[:1])
