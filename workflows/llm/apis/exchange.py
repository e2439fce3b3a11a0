"""One request and its reply through the library, with its failures in plain words."""

import json
import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import httpx2
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolCallPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from workflows.lib.values import Json, as_text, clean_text
from workflows.llm.apis.history import is_aside, join_texts, library_messages, provider_data_of
from workflows.llm.failures import CannotSee, ModelError, UnreadableReply, UnsendableDetails, error_for
from workflows.llm.messages import Request
from workflows.llm.prices import Usage
from workflows.llm.reply import EXACT_ENDINGS, Reply, check_reply, parse_tool_call, split_reasoning
from workflows.llm.schemas import Toolbox
from workflows.llm.servers import Server

DEFAULT_NAME_PATTERN = re.compile(r"[A-Za-z0-9_.-]{1,64}")  # Anthropic's rule, which gateways pass on
_GENERATED_ID = "pyd_ai_"
_KNOWN_AS = {
    exceptions.ModelQuotaExceededError: "insufficient_quota",
    exceptions.ModelContextWindowExceededError: "context_length_exceeded",
    exceptions.ModelAuthenticationError: "invalid_api_key",
}
logger = logging.getLogger(__name__)


async def exchange(
    server: Server,
    request: Request,
    get_model: Callable[[], Model],
    settings: ModelSettings,
    tool_name: re.Pattern[str] = DEFAULT_NAME_PATTERN,
    input_name: re.Pattern[str] = DEFAULT_NAME_PATTERN,
) -> Reply:
    """Send the request and read the reply. The patterns match the tool and input names that this provider takes."""
    toolbox, tools = _prepared_tools(json.dumps(list(request.tools)), tool_name, input_name)
    origin = {"model": server.fingerprint, "api": request.api}
    try:
        model = get_model()
        parameters = ModelRequestParameters(function_tools=list(tools))
        if request.shape and model.profile.get("supports_json_schema_output"):
            answer = OutputObjectDefinition(request.shape, name="answer", strict=True)
            parameters = replace(parameters, output_mode="native", output_object=answer)
        messages = library_messages(request, origin, model, toolbox)
        if model.profile.get("tool_call_id_length") or model.profile.get("restricts_tool_call_id_characters"):
            messages = model.prepare_messages(messages, parameters)  # fits the ids that another provider made
        response = await model_request(
            model, messages, model_settings=settings, model_request_parameters=parameters, instrument=False
        )
    except Exception as error:  # an SDK may raise anything at all on a reply that is not what it expects
        raise _as_model_error(error, server) from None
    return _reply_from_response(response, origin, toolbox)


@lru_cache(maxsize=64)  # an agent offers the same tools in every turn of every run
def _prepared_tools(
    tools_json: str, tool_name: re.Pattern[str], input_name: re.Pattern[str]
) -> tuple[Toolbox, tuple[ToolDefinition, ...]]:
    """The tools under names that the provider takes, and as the library's. Requests share both, and change neither."""
    toolbox = Toolbox(json.loads(tools_json), tool_name, input_name)
    # Strict mode would make optional inputs required. Handrail checks the arguments itself.
    return toolbox, tuple(
        ToolDefinition(
            name=tool["name"], description=tool["description"], parameters_json_schema=tool["parameters"], strict=False
        )
        for tool in toolbox.offered
    )


def thinking_settings(effort: str) -> ModelSettings:
    """The library's settings for a reasoning effort, which it turns into whatever the model takes."""
    match effort:
        case "low" | "medium" | "high":
            return ModelSettings(thinking=effort)
        case "none":
            return ModelSettings(thinking=False)
    return ModelSettings()


def _reply_from_response(response: ModelResponse, origin: Json, toolbox: Toolbox) -> Reply:
    """The checked reply, with reasoning set apart and real tool names. A bad one raises ModelError with its usage."""
    parts, counts, details = response.parts, response.usage, response.provider_details or {}
    texts = [part for part in parts if isinstance(part, TextPart)]
    asides = [part for part in texts if is_aside(part, response)]
    text, inline = split_reasoning(clean_text(join_texts([(p.id, p.content) for p in texts if p not in asides])))
    thoughts = [part.content for part in parts if isinstance(part, ThinkingPart)] + [part.content for part in asides]
    reasoning = "\n\n".join(dict.fromkeys(clean_text(thought) for thought in [*thoughts, inline] if thought.strip()))
    calls = []
    for part in (part for part in parts if isinstance(part, ToolCallPart)):
        identifier = "" if part.tool_call_id.startswith(_GENERATED_ID) else part.tool_call_id
        calls.append(toolbox.from_model(parse_tool_call(identifier, part.tool_name, part.args)))
    usage = Usage.claimed(
        counts.input_tokens, counts.output_tokens, counts.cache_read_tokens, counts.cache_write_tokens
    )
    reply = Reply(text, tuple(calls), reasoning, usage, provider_data_of(response, origin, reasoning))
    # The library's endings are coarse, so the provider's own is kept where it says more. A cut stream has none.
    exact = as_text(details.get("finish_reason")).lower()
    ending = exact if exact in EXACT_ENDINGS else response.finish_reason or "error"
    try:
        return check_reply(reply, ending, clean_text(as_text(details.get("refusal"))))
    except ModelError as error:
        error.usage = usage
        raise


def _as_model_error(error: Exception, server: Server) -> ModelError:
    cause: BaseException | None = error
    while cause:  # the SDKs wrap what the transport raises
        if isinstance(cause, ModelError):
            return cause
        cause = cause.__cause__
    known_as = next((code for kind, code in _KNOWN_AS.items() if isinstance(error, kind)), "")
    match error:
        case exceptions.ModelHTTPError():
            return error_for(error.status_code, error.body, error.headers or {}, server.key, known_as)
        case exceptions.ModelFeatureUnsupportedError() if "input" in error.feature:
            return CannotSee()
        case exceptions.UserError():  # the library knows that the server would refuse it
            return error_for(400, str(error), {}, server.key)
        case exceptions.ModelAPIError() if not isinstance(error, exceptions.UnexpectedModelBehavior):
            status = 400 if isinstance(error, exceptions.ModelRequestRejectedError) else 500
            return error_for(status, error.message, {}, server.key, known_as)
        case httpx2.InvalidURL() | UnicodeEncodeError():
            return UnsendableDetails()
    logger.warning("A reply of %s could not be read: %s", server.label, type(error).__name__)
    return UnreadableReply()
