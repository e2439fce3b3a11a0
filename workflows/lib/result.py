"""What a call to the outside came to: an HTTP request, an email or any tool."""

import uuid
from dataclasses import dataclass, field
from typing import Any, Literal

from workflows.lib.values import BadJson, Json, clean_text, parse_json


@dataclass(frozen=True)
class ReplyFile:
    """A file that a service sent. Whoever made the call stores it as an upload with this key."""

    name: str
    content: bytes = field(repr=False)
    key: uuid.UUID = field(default_factory=uuid.uuid4)

    @property
    def as_value(self) -> Json:
        return {"file": self.key.hex, "name": self.name, "size": len(self.content)}


@dataclass(frozen=True)
class Result:
    """`error` promises that nothing changed; where that is not certain, the outcome is `unknown`.

    A write that was not made because its record had changed gives the record as `current`. It is `skipped`, and no
    failure, if its block can work it out again.
    """

    outcome: Literal["ok", "error", "unknown", "skipped"]
    value: Any
    retry_after: float | None = None  # the seconds for which a service that failed asked to be left alone
    current: dict[str, Any] | None = None
    is_rate_limit: bool = False
    files: tuple[ReplyFile, ...] = ()  # those that `value` names


class Throttled(Exception):
    """A request was refused only because too many are being sent. `retry_after` is the wait that was asked for."""

    retry_after: float | None = None


def read_result(text: str) -> Any:
    """Parse a JSON object or list. Anything else stays text, so 00123 keeps its zeros."""
    try:
        return parse_json(text, keeps_digits=True) if text.lstrip().startswith(("{", "[")) else clean_text(text)
    except BadJson:
        return clean_text(text)
