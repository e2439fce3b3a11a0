"""Handrail's messages as the library's, with what a provider attached to each turn put back in its place.

The journal keeps those attachments as `provider_data`, so this format is read by every later release:

    {"origin": {"model": a server's fingerprint, "api": ...}, "details": {...}, "parts": [{"kind": ..., ...}]}

A part is a "thinking", "text", "aside" or "call", with the `id`, `signature` and `details` that it came with. Its
`content` is kept only where the turn's text or reasoning does not already give it. Calls are matched by their order.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model

from workflows.lib.values import BadJson, Json, parse_json
from workflows.llm.messages import Message, Request, ToolCall
from workflows.llm.schemas import Toolbox

ECHOED = "echoed"  # in a response's details: fields of a Chat Completions message that go back as they came
_RETURNED_DETAILS = (ECHOED, "input_transformations")


def is_aside(part: TextPart, response: ModelResponse) -> bool:
    """Whether the text is OpenAI's commentary on the way to an answer, so no part of it. Never if there are calls."""
    return (part.provider_details or {}).get("phase") == "commentary" and not response.tool_calls


def join_texts(texts: Iterable[tuple[str | None, str]]) -> str:
    """Join texts into a paragraph for each message. Each text comes with the id of its message, if it has one."""
    return "\n\n".join("".join(text for _, text in message) for _, message in groupby(texts, itemgetter(0)))


def provider_data_of(response: ModelResponse, origin: Json, reasoning: str) -> Json | None:
    """What the provider attached to this response, in the form that the journal stores, or None if nothing."""
    has_several_texts = sum(isinstance(part, TextPart) for part in response.parts) > 1
    parts: list[Json] = []
    for part in response.parts:
        match part:
            case ThinkingPart():
                saved: Json = {"kind": "thinking", "signature": part.signature}
                saved["content"] = None if part.content == reasoning else part.content
            case TextPart() if is_aside(part, response):
                saved = {"kind": "aside", "content": part.content}
            case TextPart():
                saved = {"kind": "text", "content": part.content if has_several_texts else None}
            case ToolCallPart():
                saved = {"kind": "call"}
            case _:
                continue
        saved |= {"id": part.id, "details": part.provider_details}
        parts.append({name: value for name, value in saved.items() if value is not None})
    details = {name: value for name, value in (response.provider_details or {}).items() if name in _RETURNED_DETAILS}
    if not details and not any(part["kind"] == "thinking" or part.keys() & {"id", "details"} for part in parts):
        return None
    data = {"origin": origin, "parts": parts} | ({"details": details} if details else {})
    try:
        storable: Json = parse_json(json.dumps(data, default=str))
    except BadJson:
        return None
    return storable


def library_messages(request: Request, origin: Json, model: Model, toolbox: Toolbox) -> list[ModelMessage]:
    """Convert the messages. Provider data goes only to its own model: others would refuse it, and should not see it."""
    messages: list[ModelMessage] = []
    unanswered: list[ModelRequestPart] = []
    tool_of: dict[str, str] = {}
    for message in request.messages:
        if message.role != "assistant":
            unanswered.append(_request_part(message, tool_of))
            continue
        if unanswered:
            messages.append(ModelRequest(unanswered))
            unanswered = []
        tool_of |= {call.id: toolbox.to_model(call).tool for call in message.calls}
        data = message.provider_data
        if data and data["origin"] == origin and request.returns_provider_data:
            response = ModelResponse(
                list(_restored_parts(message, data, model.system, toolbox)),
                model_name=model.model_name,
                provider_name=model.system,
                provider_url=model.base_url,
                provider_details=data.get("details"),
            )
        else:
            texts = [TextPart(message.text)] if message.text else []
            response = ModelResponse([*texts, *(_call_part(call, toolbox) for call in message.calls)])
        messages.append(response)
    return [*messages, ModelRequest(unanswered)] if unanswered else messages


def _request_part(message: Message, tool_of: Mapping[str, str]) -> ModelRequestPart:
    if message.role == "system":
        return SystemPromptPart(message.text)
    if message.role == "tool":
        return ToolReturnPart(tool_of[message.call_id], message.text, message.call_id)
    if not message.media:
        return UserPromptPart(message.text)
    media = [BinaryContent(part.data, media_type=part.media_type) for part in message.media]
    return UserPromptPart([*filter(None, [message.text]), *media])


def _restored_parts(message: Message, data: Json, provider: str, toolbox: Toolbox) -> Iterator[ModelResponsePart]:
    """A turn's parts with their provider data. Text and calls are the message's, which may have been edited since."""
    calls, text = list(message.calls), message.text
    texts = [(part.get("id"), part.get("content", "")) for part in data["parts"] if part["kind"] == "text"]
    is_text_unchanged = text == join_texts(texts)
    for saved in data["parts"]:
        fields: Json = {"id": saved.get("id"), "provider_name": provider, "provider_details": saved.get("details")}
        if saved["kind"] == "thinking":
            yield ThinkingPart(saved.get("content", message.reasoning), signature=saved.get("signature"), **fields)
        elif saved["kind"] == "aside":
            yield TextPart(saved["content"], **fields)
        elif saved["kind"] == "text":
            content, text = saved.get("content", "") if is_text_unchanged else text, ""
            if content or saved.get("details"):
                yield TextPart(content, **fields)
        elif calls:
            yield _call_part(calls.pop(0), toolbox, fields)
    if text:
        yield TextPart(text)
    yield from (_call_part(call, toolbox) for call in calls)


def _call_part(call: ToolCall, toolbox: Toolbox, fields: Json | None = None) -> ToolCallPart:
    call = toolbox.to_model(call)
    return ToolCallPart(call.tool, call.arguments_json, call.id, **fields or {})
