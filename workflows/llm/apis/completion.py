"""A well-formed chat completion, from whatever an OpenAI-compatible server sent."""

import re
from collections.abc import Sequence
from typing import Any

from workflows.lib.values import BadJson, Json, as_text, parse_json
from workflows.llm.apis import ollama
from workflows.llm.apis.history import ECHOED
from workflows.llm.failures import TooLong, UnreadableCall, UnreadableReply, error_for
from workflows.llm.prices import Usage
from workflows.llm.reply import MIN_WINDOW_TOKENS, check_call_count
from workflows.llm.servers import Server

_THINKING = ("thinking", "reasoning")
# Where gateways put signed reasoning. The library returns `reasoning_content`, `reasoning` and a call's signature.
_ECHOED_FIELDS = ("reasoning_details", "thinking_blocks", "extra_content")
# Any other word for why the model stopped, such as "eos", means that it had finished.
_ENDINGS = {
    **{ending: ending for ending in ("length", "tool_calls", "content_filter", "error", "repetition")},
    **dict.fromkeys(("abort", "insufficient_system_resource"), "error"),
    **dict.fromkeys(("max_tokens", "model_length"), "length"),
}


async def read_completion(content: bytes, sent: Json, server: Server) -> Json:
    """The body as a well-formed completion, or the failure that it stands for. `sent` is the request's body."""
    try:
        data = parse_json(content)
        choice = (data.get("choices") or [{}])[0]
        if error := choice.get("error") or (not data.get("choices") and data.get("error")):
            status = error.get("code") if isinstance(error, dict) else None
            raise error_for(status if isinstance(status, int) and 400 <= status < 600 else 500, error, {}, server.key)
        ending = _ENDINGS.get(as_text(choice.get("finish_reason")).lower(), "stop")
        if ending == "error" and "CALL" in as_text(choice.get("native_finish_reason")):  # Gemini, through OpenRouter
            raise UnreadableCall
        # A filtered reply may come with no message at all.
        message = _normalize_assistant_message(
            choice.get("message") or {} if ending == "content_filter" else choice["message"], server
        )
    except (BadJson, LookupError, TypeError, AttributeError):
        raise UnreadableReply from None
    usage = _parse_usage(data.get("usage"))
    if data.get("system_fingerprint") == ollama.FINGERPRINT:
        await ollama.check_request_fitted(server, sent, usage)
        _check_prompt_not_truncated(usage, sent["messages"])
    return {
        "id": as_text(data.get("id")),
        "object": "chat.completion",
        "created": 0,
        "model": server.model,
        "provider": as_text(data.get("provider")),
        "choices": [{"index": 0, "finish_reason": ending, "native_finish_reason": None, "message": message}],
        "usage": {
            "prompt_tokens": usage.tokens_in,
            "completion_tokens": usage.tokens_out,
            "total_tokens": usage.tokens_in + usage.tokens_out,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_written},
        },
    }


def _normalize_assistant_message(given: Json, server: Server) -> Json:
    content, calls = given.get("content"), given.get("tool_calls") or ()
    check_call_count(calls)  # before the library spends seconds on reading them
    reasoning = {name: text for name in ("reasoning", "reasoning_content") if (text := _text_of(given.get(name)))}
    echoed = {name: given[name] for name in _ECHOED_FIELDS if given.get(name)}
    elsewhere = (
        _text_of(given.get("thinking")) or _parts_text(content, _THINKING) or _text_of(given.get("reasoning_details"))
    )
    return (reasoning or {"reasoning_content": elsewhere}) | {
        "role": "assistant",
        "content": _text_of(content),
        "refusal": _text_of(given.get("refusal")) or _parts_text(content, ("refusal",)) or None,
        "tool_calls": [_clean_tool_call(call) for call in calls],
        # To OpenRouter the library would return no reasoning at all.
        ECHOED: echoed or (reasoning if server.preset == "openrouter" else {}),
    }


def _clean_tool_call(given: Json) -> Json:
    """The call with an id, a type and its arguments as text. Local servers omit the first two, or send an object."""
    function = {part: as_text(given["function"].get(part)) for part in ("name", "arguments")}
    identifier = given["id"] if isinstance(given.get("id"), str) else ""
    return given | {"id": identifier, "type": "function", "function": function}


def _parse_usage(given: Any) -> Usage:
    counts = given if isinstance(given, dict) else {}
    details = found if isinstance(found := counts.get("prompt_tokens_details"), dict) else {}
    tokens_in, tokens_out, total = (counts.get(f"{name}_tokens") for name in ("prompt", "completion", "total"))
    if type(tokens_in) is type(tokens_out) is type(total) is int and tokens_in:
        tokens_out = max(tokens_out, total - tokens_in)  # Gemini counts its thinking only in the total
    cached = details.get("cached_tokens") or counts.get("prompt_cache_hit_tokens")
    return Usage.claimed(tokens_in, tokens_out, cached, details.get("cache_write_tokens"))


def _check_prompt_not_truncated(usage: Usage, sent: Sequence[Json]) -> None:
    """Raise TooLong if Ollama read fewer tokens than words were sent, which shows even if its window is not known."""
    words = sum(len(re.findall(r"\w+", _text_of(message.get("content")))) for message in sent)
    if MIN_WINDOW_TOKENS <= usage.tokens_in < words * 0.9:
        error = TooLong(
            f"The request is too long for the model: Ollama read only {usage.tokens_in:,} tokens of it. "
            "Give it less to read, or raise the context length in Ollama.",
            usage.tokens_in / words,
        )
        error.usage = usage
        raise error


def _text_of(content: Any) -> str:
    """A content's text, whether it is a string or a list of parts. Thinking parts are left out."""
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict) and part.get("type") not in _THINKING)
        return "".join(_text_of(part.get("text")) for part in parts)
    return content if isinstance(content, str) else ""


def _parts_text(content: Any, kinds: tuple[str, ...]) -> str:
    parts = (part for part in content if isinstance(part, dict)) if isinstance(content, list) else ()
    return "".join(_text_of(part.get(part["type"]) or part.get("text")) for part in parts if part.get("type") in kinds)
