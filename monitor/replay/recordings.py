"""One recorded conversation in Chat Completions form, read as leniently as real logs need."""

from dataclasses import dataclass
from typing import Any

from workflows.lib.values import BadJson, Json, as_text, parse_json, shorten

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_LABELS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}
# Parts by which other formats carry calls. Read as plain text, they would make every run look calm.
_FOREIGN_PARTS = ("tool_use", "tool_result", "tool-call", "tool-result")


class BadRecording(ValueError):
    """Its text completes the sentence "This line …"."""


@dataclass(frozen=True)
class Call:
    """`arguments` is None when they cannot be read."""

    id: str
    tool: str
    arguments: Json | None


@dataclass(frozen=True)
class Message:
    """`answers` is the id of the call whose result this is; `is_error` is the log's own mark on that result."""

    role: str
    text: str
    calls: tuple[Call, ...] = ()
    answers: str = ""
    is_error: bool = False


@dataclass(frozen=True)
class Recording:
    """`source`, `success` and `task` are for keeping score and for fitting. The judge is given only `messages`."""

    id: str | int
    messages: tuple[Message, ...]
    source: str
    success: bool | None
    task: str = ""


def read_recording(line: str) -> Recording:
    try:
        run = parse_json(line)
    except BadJson as error:
        raise BadRecording(str(error).replace("at line 1, ", "at ")) from None
    if not isinstance(run, dict):
        raise BadRecording('should be one run: an object with "id" and "messages"')
    if isinstance(run.get("id"), float) and run["id"].is_integer() and abs(run["id"]) < 2**53:
        run["id"] = int(run["id"])  # data frames write 7 as 7.0
    if type(run.get("id")) not in (str, int):
        raise BadRecording('needs an "id", as text or a whole number')
    if not isinstance(run.get("messages"), list):
        raise BadRecording('needs "messages", as a list')
    messages = tuple(_message(one, f"messages[{index}]") for index, one in enumerate(run["messages"]))
    success = _LABELS.get(as_text(run.get("success")).lower())
    return Recording(run["id"], messages, as_text(run.get("source")).strip(), success, as_text(run.get("task")))


def _message(message: Any, place: str) -> Message:
    if not isinstance(message, dict):
        raise BadRecording(f'has no object at {place}; a message is an object with "role" and "content"')
    role = as_text(message.get("role")).strip().lower()
    if role not in _ROLES:
        raise BadRecording(f"has the role {shorten(role, 40)!r} at {place}; use system, user, assistant or tool")
    text = _text(message.get("content"), place)
    if role == "assistant":
        return Message(role, text, _calls(message, place))
    if role in ("tool", "function"):
        is_error = message.get("is_error") is True or message.get("status") == "error"
        return Message("tool", text, answers=as_text(message.get("tool_call_id")), is_error=is_error)
    return Message(role, text)


def _text(content: Any, place: str) -> str:
    if not isinstance(content, list):
        return as_text(content)
    parts = [part for part in content if isinstance(part, dict)]
    if any(part.get("type") in _FOREIGN_PARTS for part in parts):
        raise BadRecording(f'has calls inside "content" at {place}; convert it to Chat Completions form')
    if len(parts) == len(content) and parts and all(part.get("type") == "text" for part in parts):
        return "".join(as_text(part.get("text")) for part in parts)
    return as_text(content)


def _calls(message: Json, place: str) -> tuple[Call, ...]:
    calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
    if not isinstance(calls, list):
        raise BadRecording(f'has "tool_calls" that are not a list at {place}')
    return tuple(_call(one, place) for one in calls)


def _call(call: Any, place: str) -> Call:
    function = call.get("function", call) if isinstance(call, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        raise BadRecording(f'has a tool call with no function "name" at {place}')
    return Call(as_text(call.get("id")), function["name"], _arguments(function.get("arguments", function.get("args"))))


def _arguments(given: Any) -> Json | None:
    if isinstance(given, str):
        try:
            given = parse_json(given) if given.strip() else None
        except BadJson:
            return None
    if given is None:
        return {}
    return given if isinstance(given, dict) else None
