"""What an agent was asked and what its tools said, as the texts by which similar situations are matched."""

import re
from contextlib import suppress
from typing import Any

from workflows.agent.lessons.similarity import MAX_MATCH_LENGTH
from workflows.engine.call import Call
from workflows.engine.state import RunState, Visit
from workflows.graph.file import WorkflowFile
from workflows.lib.references import REFERENCE
from workflows.lib.values import BadJson, as_text, gist, in_words, parse_json, shorten

NOTHING = "nothing"
MAX_SHORT_REPLY_LENGTH = 200
_FRUITLESS = re.compile(r"\b(?:not found|no such|no match\w*|no results?|unknown|unavailable|error|failed)\b", re.I)


def request_text(file: WorkflowFile, visit: Visit) -> str:
    """The agent's task without the builder's wording around it, which would make every request look alike."""
    request = visit.task
    for wording in REFERENCE.split(as_text(file.block[visit.block].settings.get("task")))[::2]:
        if wording.strip():
            request = request.replace(wording, " ", 1)
    if request.lstrip().startswith("{"):
        with suppress(BadJson):
            request = gist(parse_json(request))
    return _truncate_at_word(request.strip() or visit.task)


def reply_text(call: Call) -> str:
    """The result of a finished call as one line of words, or "nothing" if it was empty."""
    assert call.end
    return _truncate_at_word(_flatten_to_text(parse_embedded_json(call.end.result)).replace(":, ", ": ", 1)) or NOTHING


def has_answered(call: Call) -> bool:
    """Whether the tool itself gave the call a result or an error."""
    return call.end is not None and call.end.outcome in ("ok", "error")


def has_failed(call: Call) -> bool:
    return call.end is not None and call.end.outcome == "error"


def call_behind_pause(state: RunState) -> Call | None:
    """The call whose reply led to the pause, if any: an error, nothing found, or the same few words again."""
    assert state.pause
    answered = [call for call in state.visits[-1].calls if has_answered(call)]
    held = state.calls.get(state.pause.call)
    if not answered or (held and (held.abandoned or held.plan.effect == "high_stakes") and not _is_stuck(state)):
        return None
    last, reply = answered[-1], reply_text(answered[-1])
    if has_failed(last):
        return last
    is_empty = last.plan.effect == "read" and reply == NOTHING
    is_repeated = _is_stuck(state) and held is not None and held.plan.tool == last.plan.tool
    is_trouble = is_empty or is_repeated or _FRUITLESS.search(reply)
    return last if len(reply) <= MAX_SHORT_REPLY_LENGTH and is_trouble else None


def parse_embedded_json(value: Any) -> Any:
    """A text that ends in JSON, such as an error with its body, as [its start, the JSON]. Other values as they are."""
    if isinstance(value, str) and (start := value.find("{")) >= 0:
        with suppress(BadJson):
            return [value[:start].rstrip(), parse_json(value[start:])]
    return value


def _is_stuck(state: RunState) -> bool:
    """Whether the run paused for repeating itself or for errors."""
    return state.pause is not None and state.pause.kind in ("repetition", "errors")


def _flatten_to_text(value: Any) -> str:
    """A JSON value as "name: value, …", from the first 40 fields and first 5 items, without empty ones."""
    if isinstance(value, dict):
        fields = ((name, _flatten_to_text(item)) for name, item in list(value.items())[:40])
        return ", ".join(f"{in_words(name)}: {words}" for name, words in fields if words)
    if isinstance(value, list):
        return ", ".join(filter(None, map(_flatten_to_text, value[:5])))
    return as_text(value).strip()


def _truncate_at_word(text: str) -> str:
    """Cut the text to the compared length between words, since half a name would not be redacted."""
    line = shorten(text, MAX_MATCH_LENGTH)
    return line.rpartition(" ")[0] or line if line.endswith("…") and len(text) > MAX_MATCH_LENGTH else line
