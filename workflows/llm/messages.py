"""What a model is sent, in a form that belongs to no provider."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from workflows.lib.values import Json, as_text

Role = Literal["system", "user", "assistant", "tool"]


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Media:
    """A picture or a PDF file. A conversation holds only the key of its `upload`; `data` is loaded to send it.

    A picture is one `page` of its upload. One that `has_text` is a scan whose recognised text the model has too.
    """

    name: str
    media_type: str
    upload: str = ""
    data: bytes = field(default=b"", repr=False)
    page: int = 1
    has_text: bool = False

    @property
    def is_picture(self) -> bool:
        return self.media_type.startswith("image/")


@dataclass(frozen=True)
class ToolCall:
    """A call that a model asked for. `fault` says why it cannot be made as it was written."""

    id: str
    tool: str
    arguments: Json
    fault: str = ""

    @cached_property
    def arguments_json(self) -> str:
        return json.dumps(self.arguments, ensure_ascii=False)


Part = Text | Media | ToolCall


@dataclass(frozen=True)
class Message:
    """A tool's message answers `call_id`. A model's has `reasoning`, and `provider_data` its provider wants back."""

    role: Role
    parts: tuple[Part, ...]
    call_id: str = ""
    reasoning: str = ""
    provider_data: Json | None = None

    @cached_property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Text))

    @cached_property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(part for part in self.parts if isinstance(part, ToolCall))

    @cached_property
    def media(self) -> tuple[Media, ...]:
        return tuple(part for part in self.parts if isinstance(part, Media))

    def as_json(self) -> Json:
        """In Chat Completions form, for people and the API. It only names media, and has no provider data."""
        names = (f"[{'Picture' if part.is_picture else 'File'}: {part.name}]" for part in self.media)
        content = "\n".join(filter(None, (self.text, *names)))
        if self.role == "tool":
            return {"role": self.role, "tool_call_id": self.call_id, "content": content}
        message: Json = {"role": self.role, "content": content or (None if self.role == "assistant" else "")}
        if self.calls:
            message["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.tool, "arguments": call.arguments_json}}
                for call in self.calls
            ]
        return message


@dataclass(frozen=True)
class Request:
    """`tools` are definitions with a name, a description and parameters. `shape` is a JSON schema for the answer.

    The other fields are changed only to suit a server that refused the request: see `quirks`.
    """

    messages: Sequence[Message]
    tools: Sequence[Json] = ()
    shape: Json | None = None
    effort: str = ""
    api: str = ""
    returns_provider_data: bool = True
    signs_calls: bool = False


def system(text: str) -> Message:
    return Message("system", (Text(text),))


def user(text: str, *media: Media) -> Message:
    return Message("user", (Text(text), *media))


def assistant(text: str) -> Message:
    return Message("assistant", (Text(text),))


def tool_result(call_id: str, text: str) -> Message:
    return Message("tool", (Text(text),), call_id)


def from_history(history: Iterable[Json]) -> list[Message]:
    """Messages for the earlier turns of a chat, which the journal stores as a role and a content each."""
    return [Message(turn["role"], (Text(as_text(turn["content"])),)) for turn in history]


def as_json(messages: Iterable[Message]) -> list[Json]:
    return [message.as_json() for message in messages]
