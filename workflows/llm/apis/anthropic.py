from functools import lru_cache

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from workflows.llm.apis.exchange import exchange, thinking_settings
from workflows.llm.messages import Request
from workflows.llm.reply import Reply
from workflows.llm.servers import Server
from workflows.llm.transport import PLACEHOLDER_KEY, http_client


async def send(server: Server, request: Request) -> Reply:
    settings = thinking_settings(request.effort)
    settings["thinking_summary"] = True  # for operators to read
    # Writing to the cache costs extra, which pays only where the next turn sends the same again.
    settings["cache"] = bool(request.tools)
    return await exchange(server, request, lambda: _library_model(server), settings)


@lru_cache(maxsize=32)
def _library_model(server: Server) -> AnthropicModel:
    sdk = AsyncAnthropic(
        base_url=server.root_url, api_key=PLACEHOLDER_KEY, max_retries=0, http_client=http_client(server)
    )
    return AnthropicModel(server.model, provider=AnthropicProvider(anthropic_client=sdk))
