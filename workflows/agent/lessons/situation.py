"""What an agent was asked and what its tools said, in the words by which a like situation is known."""

import re
from contextlib import suppress
from typing import Any

from workflows.agent.lessons.likeness import READ
from workflows.engine.state import Call, RunState, Visit
from workflows.graph.file import WorkflowFile
from workflows.lib.references import REFERENCE
from workflows.lib.values import BadJson, as_text, gist, in_words, parse_json, shorten

NOTHING = "nothing"
SHORT_REPLY = 200
_FRUITLESS = re.compile(r"\b(?:not found|no such|no match\w*|no results?|unknown|unavailable|error|failed)\b", re.I)


def request_of(file: WorkflowFile, visit: Visit) -> str:
    """The task without the builder's own wording around it, which would make every request look alike."""
    request = visit.task
    for wording in REFERENCE.split(as_text(file.block[visit.block].settings.get("task")))[::2]:
        if wording.strip():
            request = request.replace(wording, " ", 1)
    if request.lstrip().startswith("{"):
        with suppress(BadJson):
            request = gist(parse_json(request))
    return _whole_words(request.strip() or visit.task)


def reply_of(call: Call) -> str:
    assert call.end
    return _whole_words(_in_words(opened(call.end.result)).replace(":, ", ": ", 1)) or NOTHING


def has_answered(call: Call) -> bool:
    return call.end is not None and call.end.outcome in ("ok", "error")


def has_failed(call: Call) -> bool:
    return call.end is not None and call.end.outcome == "error"


def trouble_in(state: RunState) -> Call | None:
    """The call whose reply led to the pause: an error, nothing found, or the same few words again."""
    assert state.pause
    answered = [call for call in state.visits[-1].calls if has_answered(call)]
    held = state.calls.get(state.pause.call)
    if not answered or (held and (held.abandoned or held.plan.effect == "high_stakes") and not _is_stuck(state)):
        return None
    last, reply = answered[-1], reply_of(answered[-1])
    if has_failed(last):
        return last
    is_empty = last.plan.effect == "read" and reply == NOTHING
    is_repeated = _is_stuck(state) and held is not None and held.plan.tool == last.plan.tool
    return last if len(reply) <= SHORT_REPLY and (is_empty or is_repeated or _FRUITLESS.search(reply)) else None


def opened(value: Any) -> Any:
    """Field names say what a value is, so JSON within a text, such as the body of an error, is read as JSON."""
    if isinstance(value, str) and (start := value.find("{")) >= 0:
        with suppress(BadJson):
            return [value[:start].rstrip(), parse_json(value[start:])]
    return value


def _is_stuck(state: RunState) -> bool:
    return state.pause is not None and state.pause.kind in ("repetition", "errors")


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        fields = ((name, _in_words(item)) for name, item in list(value.items())[:40])
        return ", ".join(f"{in_words(name)}: {words}" for name, words in fields if words)
    if isinstance(value, list):
        return ", ".join(filter(None, map(_in_words, value[:5])))
    return as_text(value).strip()


def _whole_words(text: str) -> str:
    """Half a name or a number would not be known for one, so a cut falls between words."""
    line = shorten(text, READ)
    return line.rpartition(" ")[0] or line if line.endswith("…") and len(text) > READ else line
