"""Reads recorded conversations in Chat Completions form, one a line, however they were packed or encoded."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from workflows.lib.formulas.coercion import BadValue, to_time
from workflows.lib.values import BadJson, Json, as_text, parse_json, shorten

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_LABELS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}
# Parts by which other formats carry calls. Read as plain text, they would make every run look calm.
_FOREIGN_PARTS = ("tool_use", "tool_result", "tool-call", "tool-result")


class BadRecording(ValueError):
    """A line is not a valid recording. The text completes the sentence "This line …"."""


@dataclass(frozen=True)
class RecordedCall:
    """A recorded tool call. `arguments` is None when they cannot be read."""

    id: str
    tool: str
    arguments: Json | None


@dataclass(frozen=True)
class RecordedMessage:
    """`answers` is the id of the call whose result this is; `is_error` is the log's own mark on that result."""

    role: str
    text: str
    calls: tuple[RecordedCall, ...] = ()
    answers: str = ""
    is_error: bool = False


@dataclass(frozen=True)
class Recording:
    """`source`, `success` and `task` are for keeping score and for fitting. The judge is given only `messages`.

    Business rules also get its `time` and its verified `requester`, where the log has them.
    """

    id: str | int
    messages: tuple[RecordedMessage, ...]
    source: str
    success: bool | None
    task: str = ""
    time: datetime | None = None
    requester: Json | None = None


def read_recording(line: str) -> Recording:
    """Parse one line as a recording, as leniently as real logs need. Raises BadRecording."""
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
    messages = tuple(_parse_message(raw, f"messages[{index}]") for index, raw in enumerate(run["messages"]))
    success = _LABELS.get(as_text(run.get("success")).lower())
    requester = run["requester"] if isinstance(run.get("requester"), dict) else None
    source, task = as_text(run.get("source")).strip(), as_text(run.get("task"))
    return Recording(run["id"], messages, source, success, task, _time_or_none(run.get("time")), requester)


def _time_or_none(given: Any) -> datetime | None:
    """A log may mean something else by "time", such as how long the run took."""
    try:
        return to_time(given)
    except BadValue:
        return None


def _parse_message(message: Any, place: str) -> RecordedMessage:
    if not isinstance(message, dict):
        raise BadRecording(f'has no object at {place}; a message is an object with "role" and "content"')
    role = as_text(message.get("role")).strip().lower()
    if role not in _ROLES:
        raise BadRecording(f"has the role {shorten(role, 40)!r} at {place}; use system, user, assistant or tool")
    text = _content_text(message.get("content"), place)
    if role == "assistant":
        return RecordedMessage(role, text, _parse_tool_calls(message, place))
    if role in ("tool", "function"):
        is_error = message.get("is_error") is True or message.get("status") == "error"
        return RecordedMessage("tool", text, answers=as_text(message.get("tool_call_id")), is_error=is_error)
    return RecordedMessage(role, text)


def _content_text(content: Any, place: str) -> str:
    """The content as text, with text parts joined. Raises BadRecording if it holds calls in another API's form."""
    if not isinstance(content, list):
        return as_text(content)
    parts = [part for part in content if isinstance(part, dict)]
    if any(part.get("type") in _FOREIGN_PARTS for part in parts):
        raise BadRecording(f'has calls inside "content" at {place}; convert it to Chat Completions form')
    if len(parts) == len(content) and parts and all(part.get("type") == "text" for part in parts):
        return "".join(as_text(part.get("text")) for part in parts)
    return as_text(content)


def _parse_tool_calls(message: Json, place: str) -> tuple[RecordedCall, ...]:
    calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
    if not isinstance(calls, list):
        raise BadRecording(f'has "tool_calls" that are not a list at {place}')
    return tuple(_parse_tool_call(call, place) for call in calls)


def _parse_tool_call(call: Any, place: str) -> RecordedCall:
    function = call.get("function", call) if isinstance(call, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        raise BadRecording(f'has a tool call with no function "name" at {place}')
    arguments = _parse_arguments(function.get("arguments", function.get("args")))
    return RecordedCall(as_text(call.get("id")), function["name"], arguments)


def _parse_arguments(given: Any) -> Json | None:
    """A call's arguments from an object or JSON text: {} if none were given, None if they are not a JSON object."""
    if isinstance(given, str):
        try:
            given = parse_json(given) if given.strip() else None
        except BadJson:
            return None
    if given is None:
        return {}
    return given if isinstance(given, dict) else None


MAX_LINE_CHARS = 32_000_000
_GZIP = b"\x1f\x8b"
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Problem:
    """Why a line or a file cannot be read. `what` completes a sentence about the line or, with none, the file."""

    path: Path
    line: int | None
    what: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: this line {self.what}." if self.line else f"{self.path}: {self.what}."


def read_recordings(path: Path) -> Iterator[Recording | Problem]:
    """Yield a recording or a problem for each line. A problem with the file itself comes last."""
    for found in read_lines(path):
        yield found if isinstance(found, Problem) else parse_line(path, *found)


def read_lines(path: Path) -> Iterator[tuple[int, str] | Problem]:
    """Yield the lines that are not blank, each with its number, and any problem in reading them."""
    number, is_empty = 0, True
    try:
        for number, line in enumerate(_decode_lines(path), 1):
            if is_empty and line in ("[", "{"):
                yield Problem(path, None, "the file spreads its JSON over several lines; write each run on one line")
                return
            if line != "":
                is_empty = False
                yield (number, line) if line else Problem(path, number, f"is longer than {MAX_LINE_CHARS:,} characters")
    except (EOFError, zlib.error, gzip.BadGzipFile):
        yield Problem(path, number + 1, "and any after it are lost: the compressed file is cut short or damaged")
    except UnicodeError:
        yield Problem(path, number + 1, "or one soon after it is damaged; save the file again as UTF-8")
    except OSError as error:
        yield Problem(path, None, f"the file cannot be read ({error.strerror})")
    else:
        if is_empty:
            yield Problem(path, None, "the file holds no runs")


def parse_line(path: Path, number: int, line: str) -> Recording | Problem:
    if _UNDECODED.search(line):
        return Problem(path, number, "is not UTF-8 text; save the file again as UTF-8")
    try:
        return read_recording(line)
    except BadRecording as error:
        return Problem(path, number, str(error))


def unzipped_chunks(path: Path) -> Iterator[bytes]:
    """Yield the file's bytes, unzipped, to measure it before it is read. Damage ends it: `read_lines` says where."""
    with ExitStack() as stack, suppress(EOFError, zlib.error, gzip.BadGzipFile):
        stream = _open_maybe_gzipped(path, stack)
        while piece := stream.read1(1 << 20):
            yield piece


def _open_maybe_gzipped(path: Path, stack: ExitStack) -> io.BufferedReader:
    stream = stack.enter_context(path.open("rb"))
    if stream.peek(2).startswith(_GZIP):
        return cast(io.BufferedReader, stack.enter_context(gzip.GzipFile(fileobj=stream)))
    return stream


def _decode_lines(path: Path) -> Iterator[str | None]:
    """Yield each line, decoded and stripped. None stands for a line that is too long to hold in memory."""
    with ExitStack() as stack:
        stream = _open_maybe_gzipped(path, stack)
        encoding = json.detect_encoding(stream.peek(4)[:4])
        # Bytes that are not UTF-8 are let through as marks, so that they spoil only their own line.
        text = stack.enter_context(io.TextIOWrapper(stream, encoding, errors="surrogateescape"))
        while line := text.readline(MAX_LINE_CHARS + 1):
            if len(line) <= MAX_LINE_CHARS or line.endswith("\n"):
                # Files that were joined end to end have byte order marks in the middle.
                yield line.lstrip("\ufeff").strip()
                continue
            while line and not line.endswith("\n"):
                line = text.readline(MAX_LINE_CHARS)
            yield None
