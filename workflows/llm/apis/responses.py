"""OpenAI's and Azure's Responses API. Nothing is stored there, so reasoning comes encrypted and is sent back."""

import re
from functools import lru_cache
from typing import Any, cast

from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.azure import AzureProvider
from pydantic_ai.providers.openai import OpenAIProvider

from workflows.llm.apis.exchange import exchange, thinking_settings
from workflows.llm.messages import Request
from workflows.llm.reply import Reply
from workflows.llm.servers import Server
from workflows.llm.transport import PLACEHOLDER_KEY, http_client

_OPENAI_MODEL_NAME = re.compile(r"gpt-\d|o\d", re.IGNORECASE)


async def send(server: Server, request: Request) -> Reply:
    settings = thinking_settings(request.effort) | OpenAIResponsesModelSettings(openai_store=False)
    return await exchange(server, request, lambda: _library_model(server, request.returns_provider_data), settings)


@lru_cache(maxsize=32)
def _library_model(server: Server, returns_reasoning: bool) -> OpenAIResponsesModel:
    """The library's model for OpenAI or Azure. One whose name is not like OpenAI's is taken to reason."""
    sdk = AsyncOpenAI(base_url=server.base_url, api_key=PLACEHOLDER_KEY, max_retries=0, http_client=http_client(server))
    # Azure's /openai/v1 is made for OpenAI's own client.
    is_azure = server.preset == "azure"
    provider = AzureProvider(openai_client=cast(Any, sdk)) if is_azure else OpenAIProvider(openai_client=sdk)
    profile = OpenAIModelProfile()
    if not _OPENAI_MODEL_NAME.match(server.model):
        # The library goes by the name, and a deployment's name says nothing. Most current models reason.
        profile = OpenAIModelProfile(
            supports_thinking=True, openai_supports_encrypted_reasoning_content=returns_reasoning
        )
    return OpenAIResponsesModel(server.model, provider=provider, profile=profile)
