"""Mistral's own API, which differs from Chat Completions in its thinking, its call ids and its order of roles."""

from functools import lru_cache

from pydantic_ai.models.mistral import MistralModel
from pydantic_ai.providers.mistral import MistralProvider

from workflows.llm.apis.exchange import exchange, thinking_settings
from workflows.llm.messages import Request
from workflows.llm.reply import Reply
from workflows.llm.servers import Server
from workflows.llm.transport import PLACEHOLDER_KEY, http_client


async def send(server: Server, request: Request) -> Reply:
    settings = thinking_settings(request.effort)
    settings["max_retries"] = 0
    return await exchange(server, request, lambda: _library_model(server), settings)


@lru_cache(maxsize=32)
def _library_model(server: Server) -> MistralModel:
    provider = MistralProvider(api_key=PLACEHOLDER_KEY, base_url=server.root_url, http_client=http_client(server))
    return MistralModel(server.model, provider=provider)
