"""Chat Completions, as OpenRouter, DeepSeek, Groq, local servers and gateways speak it."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, cast

import httpx2
import openai
from openai.types.chat import ChatCompletion, ChatCompletionMessageParam
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIChatModelSettings
from pydantic_ai.models.openrouter import OpenRouterModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider
from pydantic_ai.providers.deepseek import DeepSeekProvider
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.providers.openrouter import OpenRouterProvider
from pydantic_ai.providers.vllm import VLLMProvider
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage
from pydantic_core import to_json

from workflows.lib.values import Json
from workflows.llm.apis.completion import read_completion
from workflows.llm.apis.exchange import exchange, thinking_settings
from workflows.llm.apis.history import ECHOED
from workflows.llm.messages import Request
from workflows.llm.reply import Reply
from workflows.llm.servers import Server
from workflows.llm.transport import PLACEHOLDER_KEY, decoded_headers, http_client, model_transport

# What Gemini documents for a call that it did not make, or whose signature was never kept.
_NO_SIGNATURE = "skip_thought_signature_validator"
_JSON = {"Accept": "application/json", "Accept-Encoding": "gzip", "Content-Type": "application/json"}
_MAX_REMEMBERED_TOOLS = 1000
_PROFILE = OpenAIModelProfile(
    # Reasoning in the text is left for `split_reasoning`, which knows more marks and when one is only quoted.
    thinking_tags=("\0", "\0"),
    native_output_requires_schema_in_instructions=False,
    # A gateway may have its own way to the model, so it is asked, and its refusal is a quirk.
    openai_chat_function_tools_require_reasoning_off=False,
)
# Where a model's name does not tell what its server can do: reasoning goes back in the field that it came in, and a
# schema for the answer is tried.
_ANY_SERVER = _PROFILE | OpenAIModelProfile(
    openai_chat_thinking_field=None, openai_chat_send_back_thinking_parts="auto", supports_json_schema_output=True
)


async def send(server: Server, request: Request) -> Reply:
    settings = OpenAIChatModelSettings()
    if server.preset == "openrouter":
        settings = cast(OpenAIChatModelSettings, thinking_settings(request.effort))
        settings["cache"] = bool(request.tools)
    elif server.preset == "deepseek" and request.effort == "none":
        settings["extra_body"] = {"thinking": {"type": "disabled"}}
    elif request.effort:
        settings["openai_reasoning_effort"] = cast(Any, request.effort)
    if server.preset in ("openai", "azure"):
        settings["openai_store"] = False
    return await exchange(server, request, lambda: _model_for_preset(server, request.signs_calls), settings)


@lru_cache(maxsize=32)
def _model_for_preset(server: Server, signs_calls: bool) -> OpenAIChatModel:
    sdk = _sdk_client(server, signs_calls)
    provider: Provider[openai.AsyncOpenAI]
    match server.preset:
        case "openrouter" if "/" in server.model:  # the library knows its models by their maker
            return _OpenRouterModel(server.model, provider=OpenRouterProvider(openai_client=sdk), profile=_ANY_SERVER)
        case "deepseek":
            return _EchoingModel(server.model, provider=DeepSeekProvider(openai_client=sdk), profile=_PROFILE)
        case "ollama":
            provider = OllamaProvider(openai_client=sdk)
        case "vllm":
            provider = VLLMProvider(openai_client=sdk)
        case _:
            provider = OpenAICompatibleProvider("compatible", openai_client=sdk)
    return _EchoingModel(server.model, provider=provider, profile=_ANY_SERVER)


def _sdk_client(server: Server, signs_calls: bool) -> openai.AsyncOpenAI:
    """The SDK's client, with a `create` that posts directly, signs calls if `signs_calls`, and repairs the reply.

    The SDK's walks the whole history on every turn to check its types, which takes longer than all the rest of a
    round. And the library accepts only a well-formed completion, which many servers do not send.
    """
    transport, url = model_transport(server), httpx2.URL(f"{server.base_url.rstrip('/')}/chat/completions")
    sdk = openai.AsyncOpenAI(base_url=server.base_url, api_key=PLACEHOLDER_KEY, http_client=http_client(server))

    async def create(*, extra_body: Json | None, extra_headers: object, timeout: object, **fields: Any) -> Any:
        body = {name: value for name, value in fields.items() if not isinstance(value, openai.Omit | openai.NotGiven)}
        if signs_calls:
            _add_placeholder_signatures(body["messages"], server)
        request = httpx2.Request("POST", url, content=to_json(body | (extra_body or {})), headers=_JSON)
        reply, content = await transport.exchange(request)
        if reply.is_error:
            httpx2.Response(
                reply.status_code, headers=decoded_headers(reply), content=content, request=request
            ).raise_for_status()
        return _as_sdk_completion(await read_completion(content, body, server))

    vars(sdk.chat.completions)["create"] = create
    return sdk


def _as_sdk_completion(fields: Json) -> ChatCompletion:
    """Validating is several times quicker than the SDK's `construct`, but takes only the endings that OpenAI gives."""
    (choice,) = fields["choices"]
    completion = ChatCompletion.model_validate(fields | {"choices": [choice | {"finish_reason": "stop"}]})
    completion.choices[0].finish_reason = choice["finish_reason"]
    return completion


def _add_placeholder_signatures(messages: list[Json], server: Server) -> None:
    for message in messages:
        for first in message.get("tool_calls", ())[:1]:
            if server.preset == "openrouter":
                detail = {"type": "reasoning.encrypted", "format": "google-gemini-v1", "data": _NO_SIGNATURE}
                message.setdefault("reasoning_details", [detail | {"id": first["id"], "index": 0}])
            else:
                first.setdefault("extra_content", {"google": {"thought_signature": _NO_SIGNATURE}})


class _EchoingModel(OpenAIChatModel):
    """Returns what `read_completion` set aside exactly as it came, since any server may be a gateway to any model."""

    @cached_property
    def _adapted_tools(self) -> dict[int, tuple[ToolDefinition, ToolDefinition]]:
        """Each tool as given and as adapted, by the id of the first, which is held so that its id is not reused."""
        return {}

    def customize_request_parameters(self, parameters: ModelRequestParameters) -> ModelRequestParameters:
        """As the library's, but a tool's schema is adapted to the provider once, and not again in every turn."""
        known = self._adapted_tools
        if len(known) > _MAX_REMEMBERED_TOOLS:
            known.clear()
        new = [tool for tool in parameters.function_tools if id(tool) not in known]
        if new or parameters.output_object:
            adapted = super().customize_request_parameters(replace(parameters, function_tools=new))
            known |= {id(pair[0]): pair for pair in zip(new, adapted.function_tools, strict=True)}
        else:
            adapted = parameters
        return replace(adapted, function_tools=[known[id(tool)][1] for tool in parameters.function_tools])

    def _map_usage(self, response: ChatCompletion) -> RequestUsage:
        """The counts as `read_completion` found them. The library would search its price list for their meaning."""
        assert response.usage and response.usage.prompt_tokens_details
        usage, cache = response.usage, response.usage.prompt_tokens_details
        return RequestUsage(
            input_tokens=usage.prompt_tokens,
            output_tokens=usage.completion_tokens,
            cache_read_tokens=cache.cached_tokens or 0,
            cache_write_tokens=cache.cache_write_tokens or 0,
        )

    def _process_provider_details(self, response: ChatCompletion) -> Json | None:
        """The library's details of the response, with the fields that are to be echoed to the server."""
        echoed = (response.choices[0].message.model_extra or {}).get(ECHOED)
        return (super()._process_provider_details(response) or {}) | ({ECHOED: echoed} if echoed else {})

    def _map_model_response(self, message: ModelResponse) -> ChatCompletionMessageParam | None:
        """An earlier reply as a message to send, with its echoed fields put back."""
        mapped = super()._map_model_response(message)
        if mapped and message.provider_details:
            cast(Json, mapped).update(message.provider_details.get(ECHOED, {}))
        return mapped


class _OpenRouterModel(_EchoingModel, OpenRouterModel):
    """The library's knowledge of OpenRouter's caching and reasoning efforts, with `reasoning_details` echoed."""
