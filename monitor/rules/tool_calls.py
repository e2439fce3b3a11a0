"""What triggers can tell about a tool call: which result is its own, whether that is empty, and what its name says."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from workflows.engine.events import CallFinished, CallPlanned, Decided, Event, Paused


class OpenCalls:
    def __init__(self) -> None:
        self.planned: dict[str, CallPlanned] = {}
        self._held_call = ""

    def track(self, event: Event) -> CallPlanned | None:
        """Update the open calls. Returns the one that `event` ends, with an operator's edits, unless it was dropped."""
        match event:
            case CallPlanned():
                self.planned[event.call] = event
            case Paused():
                self._held_call = event.call
            case Decided(action="approve", arguments=dict(edited)) if self._held_call in self.planned:
                self.planned[self._held_call] = replace(self.planned[self._held_call], arguments=edited)
            case CallFinished():
                call = self.planned.pop(event.call, None)
                return None if event.outcome in ("skipped", "rejected") else call
        return None


def is_code_call(call: CallPlanned, result: Any) -> bool:
    """Whether the call ran code that the agent wrote. Told by form, since a recording has no kinds of tool."""
    is_code = "code" in call.arguments and call.arguments.keys() <= {"code", "inputs"}
    return is_code and isinstance(result, dict) and result.keys() <= {"value", "printed", "note"}


_NAMESPACE = re.compile(r"[./:]|__")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SILENT_VERBS = ("think", "reflect", "plan", "wait", "sleep", "pause", "ping")


@lru_cache(maxsize=4096)
def tool_words(tool: str) -> tuple[str, ...]:
    """The lower-case words of a tool's name, without the server or module that it belongs to."""
    return tuple(word.lower() for word in _WORD.findall(_NAMESPACE.split(tool)[-1]))


def is_silent_tool(tool: str) -> bool:
    """Whether the tool is for thinking aloud or waiting. It looks nothing up, so an empty result is right."""
    return any(word in _SILENT_VERBS for word in tool_words(tool)[:1])


_SAYS_NOTHING = re.compile(
    r"\W{0,3}(?:(?:no|0|zero) (?:[\w'-]+ ){0,4}(?:found|match\w*|results?|rows?|records?|hits|exists?)\b"
    r"|no (?:[\w'-]+ ){0,3}available|nothing (?:was )?(?:found|match)|(?:[\w'#-]+ ){0,4}not found"
    r"|(?:none|null|\w*\(?\[\][^\[]{0,30}|\{\})$)",
    re.IGNORECASE,
)
_COUNT_FIELDS = ("count", "total", "total_count", "totalCount", "found", "exists", "matches")
_ROWS = frozenset(("data", "documents", "entries", "hits", "items", "matches", "records", "result", "results", "rows"))
_IDENTITY_FIELDS = frozenset(("id", "name", "title"))
MAX_ENVELOPE_FIELDS = 8


def is_empty_result(result: Any) -> bool:
    """Whether a result says that nothing was found. Sentences are understood only in English."""
    if isinstance(result, str):
        opening = result[:120].strip()
        return not opening or bool(_SAYS_NOTHING.match(opening))
    if not isinstance(result, dict) or not result:
        return result is None or result in ([], {})
    if isinstance(error := result.get("error"), str) and error:
        return is_empty_result(error)
    # A record that has an empty list among its fields was found all the same.
    if len(result) > MAX_ENVELOPE_FIELDS or any(result.get(name) for name in _IDENTITY_FIELDS):
        return False
    parts = {name: part for name, part in result.items() if name in _ROWS or isinstance(part, list)}
    has_zero_count = any(result.get(name) == 0 for name in _COUNT_FIELDS)
    if not parts:
        return result.get("found") is False or result.get("exists") is False
    is_envelope = len(result) == 1 or has_zero_count or not _ROWS.isdisjoint(parts)
    return is_envelope and all(is_empty_result(part) for part in parts.values())
