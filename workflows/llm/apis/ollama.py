"""Whether Ollama read the whole of a request.

It drops the oldest messages until the rest fit its window, answers all the same, and says nothing of it. Its Chat
Completions endpoint has no switch for that, and the window is 4,096 tokens on most machines.
"""

from collections.abc import Sequence

import httpx2

from workflows.lib.values import BadJson, Json, as_text, parse_json
from workflows.llm.estimate import tokens_in
from workflows.llm.failures import ModelError, TooLong
from workflows.llm.prices import Usage
from workflows.llm.reply import MIN_WINDOW_TOKENS
from workflows.llm.servers import Server
from workflows.llm.transport import http_client

FINGERPRINT = "fp_ollama"
_TOKENS_PER_PICTURE = 768  # as Ollama counts one when it decides what to drop


async def check_request_fitted(server: Server, sent: Json, usage: Usage) -> None:
    """Raise TooLong if the request that was just answered, by our estimate, is larger than the model's window."""
    needed = _estimate(sent["messages"], sent.get("tools", ()))
    if needed > MIN_WINDOW_TOKENS and (window := await _window_of(server)) and needed > window:
        error = TooLong(
            f"The request is too long for the model: it has about {needed:,} tokens, and Ollama reads only "
            f"{window:,}. Give it less to read, or raise the context length in Ollama.",
            window / needed,
        )
        error.usage = usage
        raise error


def _estimate(messages: Sequence[Json], tools: Sequence[Json]) -> int:
    total = sum(tokens_in(as_text(tool)) for tool in tools)
    for message in messages:
        parts = message["content"] if isinstance(message.get("content"), list) else [{"text": message.get("content")}]
        total += sum(tokens_in(as_text(part["text"])) if "text" in part else _TOKENS_PER_PICTURE for part in parts)
        total += tokens_in(as_text({name: value for name, value in message.items() if name != "content"}))
    return total


async def _window_of(server: Server) -> int:
    """The context length with which the model is loaded, or 0 where a proxy or an old version does not tell."""
    url = f"{server.base_url.rstrip('/').removesuffix('/v1')}/api/ps"
    names = (server.model.lower(), f"{server.model.lower()}:latest")
    try:
        loaded = parse_json((await http_client(server).send(httpx2.Request("GET", url))).content)["models"]
        window = next(model["context_length"] for model in loaded if model["name"].lower() in names)
    except (ModelError, BadJson, LookupError, TypeError, AttributeError, StopIteration):
        return 0
    return window if type(window) is int and window > 0 else 0
