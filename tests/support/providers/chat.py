"""Providers that speak Chat Completions."""

import json
import re
from dataclasses import replace
from itertools import pairwise

from .base import CREATED, Reply, StandIn, Turn, decode, parts_of, token, words

MISSING_SIGNATURE = "Function call is missing a thought_signature in functionCall parts."
ALTERNATE = (
    "After the optional system message, conversation roles must alternate user and assistant roles "
    "except for tool calls and results."
)


def pairs_up(messages):
    """Whether the results of each turn's calls come next, one for each call."""
    owed = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in owed:
                return False
            owed.remove(message["tool_call_id"])
        elif owed:
            return False
        else:
            owed = [call["id"] for call in message.get("tool_calls") or []]
    return not owed


def alternates(messages):
    """The rule of Mistral's chat templates (https://github.com/ggml-org/llama.cpp/issues/19851).

    Calls and results do not count as turns, so a user message straight after a result is a second user turn.
    """
    messages = messages[messages[0]["role"] == "system" :]
    roles = [message["role"] for message in messages if message["role"] != "tool" and not message.get("tool_calls")]
    return all(role == ("user", "assistant")[index % 2] for index, role in enumerate(roles))


def format_of(seen):
    return (seen.body.get("response_format") or {}).get("type")


class ChatCompletions(StandIn):
    owner = "system"
    reasoning_field = None
    part_types = ("text", "image_url", "file")

    def replies_at(self, path):
        return path == f"{self.prefix}/chat/completions"

    def models(self):
        entry = {"id": self.model, "object": "model", "created": CREATED, "owned_by": self.owner}
        return {"object": "list", "data": [entry | self.model_details()]}

    def model_details(self):
        return {}

    def read(self, seen):
        body = seen.body
        seen.text = words(body["messages"])
        seen.tools = {tool["function"]["name"]: tool["function"].get("parameters") for tool in body.get("tools") or []}
        seen.effort = body.get("reasoning_effort") or (body.get("reasoning") or {}).get("effort")
        if format_of(seen) == "json_schema":
            seen.shape = body["response_format"]["json_schema"]["schema"]
        for index, message in enumerate(body["messages"]):
            if message["role"] == "tool":
                seen.results.append(words(message["content"]))
            for part in parts_of(message.get("content")):
                self.read_part(part, index, seen)

    def read_part(self, part, index, seen):
        if part["type"] not in self.part_types:
            self.refuse_part(part["type"], index)
        elif part["type"] == "image_url":
            if not self.sees:
                self.refuse_picture(index)
            picture = part["image_url"]
            seen.pictures.append(decode(picture if isinstance(picture, str) else picture["url"]))
        elif part["type"] == "file":
            seen.files.append(decode(part["file"]["file_data"]))
        elif part["type"] == "document_url":
            seen.files.append(decode(part["document_url"]))

    def check(self, seen):
        if seen.body["model"] != self.model:
            self.refuse_model(seen.body["model"])
        if self.efforts and seen.effort and seen.effort not in self.efforts:
            self.refuse_effort(seen.effort)

    def check_pairs(self, seen):
        if not pairs_up(seen.body["messages"]):
            self.refuse(
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
                "'tool_call_id'."
            )

    # OpenAI's words, from the recordings in https://github.com/pydantic/pydantic-ai/tree/main/tests, or reported.

    def refuse_model(self, name):
        self.refuse(f"The model `{name}` does not exist or you do not have access to it.", 404, code="model_not_found")

    def refuse_part(self, kind, index):
        message = f"Invalid 'messages[{index}]'. Content blocks are expected to be either text or image_url type."
        self.refuse(message, param=f"messages[{index}]", code="invalid_value")

    def refuse_picture(self, index):
        self.refuse("Invalid content type. image_url is only supported by certain models.")

    def refuse_effort(self, effort):
        supported = ", ".join(map(repr, self.efforts))
        message = f"Unsupported value: '{effort}' is not supported with this model. Supported values are: {supported}."
        self.refuse(message, code="unsupported_value")

    def thinks(self, seen):
        return seen.effort != "none"

    def call_id(self):
        return f"call_{token()}"

    def reply(self, turn, seen):
        message = {"role": "assistant", "content": turn.text or None}
        if turn.calls:
            functions = [{"name": call.name, "arguments": json.dumps(call.arguments)} for call in turn.calls]
            message["tool_calls"] = [{"id": self.call_id(), "type": "function", "function": one} for one in functions]
        if self.thinks(seen):
            self.attach_reasoning(message, turn)
        else:
            turn = replace(turn, thinking=0)
        return self.completion(message, "tool_calls" if turn.calls else "stop", turn)

    def completion(self, message, finish_reason, turn):
        choice = {"index": 0, "message": message, "finish_reason": finish_reason}
        body = {"id": f"chatcmpl-{token()}", "object": "chat.completion", "created": CREATED, "model": self.model}
        return Reply(200, body | {"choices": [choice], "usage": self.usage(turn)})

    def attach_reasoning(self, message, turn):
        if self.reasoning_field:
            message[self.reasoning_field] = self.issue(turn.reasoning)

    def usage(self, turn):
        return {
            "prompt_tokens": turn.tokens_in,
            "completion_tokens": turn.tokens_out + turn.thinking,
            "total_tokens": turn.tokens_in + turn.tokens_out + turn.thinking,
            "prompt_tokens_details": {"cached_tokens": turn.cached},
            "completion_tokens_details": {"reasoning_tokens": turn.thinking},
        }

    def usage_without(self, turn, *names):
        return {name: value for name, value in ChatCompletions.usage(self, turn).items() if name not in names}

    def error(self, status, message, headers=None, **details):
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
        return Reply(status, {"error": error | details}, headers or {})

    def failure(self, kind, wait, seen):
        """OpenAI's errors, with the codes in `pydantic_ai._model_errors`."""
        match kind:
            case "rate_limit":
                message = f"Rate limit reached for {self.model} on tokens per min (TPM). Please try again in {wait}s."
                return self.error(429, message, {"Retry-After": wait}, type="tokens", code="rate_limit_exceeded")
            case "too_long":
                message = "Your input exceeds the context window of this model. Please adjust your input and try again."
                return self.error(400, message, code="context_length_exceeded")
            case "no_credit":
                message = "You exceeded your current quota, please check your plan and billing details."
                return self.error(429, message, type="insufficient_quota", code="insufficient_quota")
            case "bad_key":
                return self.error(401, "Incorrect API key provided.", code="invalid_api_key")
            case "overloaded":
                message = "Our servers are currently overloaded. Please try again later."
                return self.error(503, message, type="service_unavailable_error", code="server_is_overloaded")
            case "filtered":
                return self.completion({"role": "assistant", "content": None}, "content_filter", Turn())


class Other(ChatCompletions):
    """A plain server that copies OpenAI's format. It shows no reasoning, and thinking tokens only in the total."""

    FAILURES = ("rate_limit", "too_long", "no_credit", "bad_key", "overloaded", "filtered")
    key = "sk-other-7c1d09e4b2aa"
    model = "house-model"
    names_wait = True

    def check(self, seen):
        super().check(seen)
        self.check_pairs(seen)

    def usage(self, turn):
        return self.usage_without(turn, "completion_tokens_details") | {"completion_tokens": turn.tokens_out}


class OpenRouter(ChatCompletions):
    """OpenRouter in front of a Gemini model, which needs its `reasoning_details` back."""

    FAILURES = ("rate_limit", "too_long", "no_credit", "bad_key", "overloaded", "bad_call", "filtered")
    key = "sk-or-v1-4be1c07d92f3"
    model = "google/gemini-3.8-flash"
    prefix = "/api/v1"
    public_list = True
    upstream = "Google AI Studio"

    def models(self):
        inputs = ["text", "image", "file"] if self.sees else ["text"]
        entry = {
            "id": self.model,
            "name": "Google: Gemini 3.8 Flash",
            "created": CREATED,
            "context_length": 1_048_576,
            "architecture": {"input_modalities": inputs, "output_modalities": ["text"]},
            "pricing": {"prompt": "0.0000005", "completion": "0.000003", "input_cache_read": "0.00000005"},
            "supported_parameters": ["max_tokens", "reasoning", "response_format", "structured_outputs", "tools"],
        }
        return {"data": [entry]}

    def check(self, seen):
        super().check(seen)
        if seen.effort == "none":  # pydantic_ai.providers.openrouter
            self.refuse("Reasoning is mandatory for this endpoint and cannot be disabled.")
        messages = seen.body["messages"]
        if not pairs_up(messages):
            self.refuse_upstream("The number of function response parts must equal the number of function call parts.")
        last_user = max((index for index, message in enumerate(messages) if message["role"] == "user"), default=0)
        for index, message in enumerate(messages):
            details = message.get("reasoning_details") or []
            signatures = [detail["data"] for detail in details if detail["type"] == "reasoning.encrypted"]
            # https://github.com/anomalyco/opencode/issues/4832
            # Gemini's dummy passes here too: https://github.com/RooCodeInc/Roo-Code/pull/10759
            if any(signature not in (*self.issued, "skip_thought_signature_validator") for signature in signatures):
                self.refuse_upstream("Corrupted thought signature.")
            # https://github.com/microsoft/agent-framework/issues/2947
            if index > last_user and message.get("tool_calls") and not signatures:
                preserve = "Gemini models require OpenRouter reasoning details to be preserved in each request."
                self.refuse_upstream(f"{preserve} Upstream error: {MISSING_SIGNATURE}")

    def refuse_upstream(self, raw):
        self.refuse(raw, upstream=True)

    def refuse_model(self, name):
        self.refuse(f"{name} is not a valid model ID")

    def refuse_picture(self, index):
        self.refuse("No endpoints found that support image input", 404)  # reported

    def attach_reasoning(self, message, turn):
        shared = {"format": "google-gemini-v1", "index": 0}
        signature = {"type": "reasoning.encrypted", "data": self.issue(token(64)), **shared}
        if turn.calls:
            signature["id"] = message["tool_calls"][0]["id"]
        message["reasoning"] = self.issue(turn.reasoning)
        message["reasoning_details"] = [{"type": "reasoning.text", "text": turn.reasoning, **shared}, signature]

    def completion(self, message, finish_reason, turn, native="STOP"):
        reply = super().completion(message, finish_reason, turn)
        reply.body.update(id=f"gen-{token()}", provider=self.upstream)
        reply.body["choices"][0]["native_finish_reason"] = native
        return reply

    def error(self, status, message, upstream=False, **details):
        if upstream:
            details["metadata"] = {"raw": message, "provider_name": self.upstream}
            message = "Provider returned error"
        return Reply(status, {"error": {"code": status, "message": message, **details}})

    def failure(self, kind, wait, seen):
        """https://openrouter.ai/docs/api/reference/errors-and-debugging: once the model has begun, the status is 200"""
        match kind:
            case "rate_limit":
                raw = f"{self.model} is temporarily rate-limited upstream. Please retry shortly."
                return self.error(429, raw, upstream=True)
            case "too_long":
                limit = "This endpoint's maximum context length is 1048576 tokens."
                return self.error(400, f"{limit} However, you requested about 1196265 tokens.")
            case "no_credit":
                return self.error(402, "Insufficient credits. Add more using https://openrouter.ai/settings/credits")
            case "bad_key":
                return self.error(401, "User not found.")
            case "overloaded":
                return replace(self.error(502, "The model is overloaded.", upstream=True), status=200)
            case "bad_call":  # https://github.com/OpenRouterTeam/openrouter-examples/issues/67
                message = {"role": "assistant", "content": None}
                return self.completion(message, "error", Turn(), "MALFORMED_FUNCTION_CALL")
            case "filtered":
                message = f"{self.model} requires moderation. Your input was flagged."
                return self.error(403, message, metadata={"reasons": ["violence"], "flagged_input": "..."})


class DeepSeek(ChatCompletions):
    FAILURES = ("rate_limit", "too_long", "no_credit", "bad_key", "overloaded")
    key = "sk-deepseek-90af31c6d7e2"
    model = "deepseek-flash"
    blind_model = "deepseek-v4-pro"
    reasoning_field = "reasoning_content"
    part_types = ("text", "image_url")

    def replies_at(self, path):
        return path.removeprefix("/v1") == "/chat/completions"

    def lists_models_at(self, path):
        return path.removeprefix("/v1") == "/models"

    def models(self):
        entry = {
            "id": self.model,
            "object": "model",
            "owned_by": "deepseek",
            "name": "DeepSeek-V4.1-Flash" if self.sees else "DeepSeek-V4-Pro",
            "context_window": 1_048_576,
            "max_output_tokens": 393_216,
            "input_modalities": ["text", "image"] if self.sees else ["text"],
            "output_modalities": ["text"],
            "effort": {"supported_levels": ["low", "high", "max"], "default_level": "high"},
        }
        return {"object": "list", "data": [entry]}

    def thinks(self, seen):
        return super().thinks(seen) and (seen.body.get("thinking") or {}).get("type") != "disabled"

    def check(self, seen):
        super().check(seen)
        self.check_pairs(seen)
        if format_of(seen) == "json_schema":  # pydantic_ai.providers.deepseek
            self.refuse("This response_format type is unavailable now")
        if format_of(seen) == "json_object" and "json" not in seen.text.lower():  # reported
            self.refuse(
                "Prompt must contain the word 'json' in some form to use 'response_format' of type 'json_object'."
            )
        if not self.thinks(seen):
            return
        if seen.body.get("tool_choice") not in (None, "auto", "none"):  # pydantic_ai.providers.deepseek
            self.refuse("Thinking mode does not support this tool_choice")
        for message in seen.body["messages"]:  # https://api-docs.deepseek.com/guides/thinking_mode
            if seen.tools and message.get("tool_calls") and message.get("reasoning_content") is None:
                self.refuse("The `reasoning_content` in the thinking mode must be passed back to the API.")

    def refuse_model(self, name):
        self.refuse("Model Not Exist")

    def refuse_part(self, kind, index):  # reported
        problem = f"messages[{index}]: unknown variant `{kind}`, expected `text`"
        self.refuse(f"Failed to deserialize the JSON body into the target type: {problem}")

    def refuse_picture(self, index):
        self.refuse_part("image_url", index)

    def usage(self, turn):
        cache = {"prompt_cache_hit_tokens": turn.cached, "prompt_cache_miss_tokens": turn.tokens_in - turn.cached}
        return super().usage(turn) | cache

    def error(self, status, message, **details):
        return super().error(status, message, code="invalid_request_error", **details)

    def failure(self, kind, wait, seen):
        """https://platform.deepseek.com/api-docs/quick_start/error_codes"""
        match kind:
            case "rate_limit":
                return self.error(429, "Rate Limit Reached")
            case "too_long":
                limit = "This model's maximum context length is 1048576 tokens."
                return self.error(400, f"{limit} However, you requested 1196265 tokens.")
            case "no_credit":
                return self.error(402, "Insufficient Balance")
            case "bad_key":
                message = "Authentication Fails, Your api key: ****abcd is invalid"
                return self.error(401, message, type="authentication_error")
            case "overloaded":
                return self.error(503, "Server Overloaded")


class Mistral(ChatCompletions):
    FAILURES = ("rate_limit", "too_long", "bad_key", "overloaded")
    key = "mistral5d20c8f1a97b"
    model = "mistral-large-latest"
    efforts = ("low", "medium", "high")  # pydantic_ai.providers.mistral
    owner = "mistralai"
    # The fields of the request types in https://github.com/mistralai/client-python.
    part_types = ("text", "image_url", "document_url", "thinking", "reference")
    fields = {
        *("model", "messages", "temperature", "top_p", "max_tokens", "stream", "stop", "random_seed", "metadata"),
        *("response_format", "tools", "tool_choice", "presence_penalty", "frequency_penalty", "n", "prediction"),
        *("parallel_tool_calls", "reasoning_effort", "prompt_mode", "guardrails", "prompt_cache_key", "safe_prompt"),
    }
    message_fields = {
        "system": {"role", "content"},
        "user": {"role", "content"},
        "assistant": {"role", "content", "tool_calls", "prefix"},
        "tool": {"role", "content", "tool_call_id", "name"},
    }

    def model_details(self):
        capabilities = {"completion_chat": True, "function_calling": True, "reasoning": True, "vision": self.sees}
        return {"capabilities": capabilities, "max_context_length": 262_144, "aliases": [], "type": "base"}

    def check(self, seen):
        super().check(seen)
        messages = seen.body["messages"]
        for name in seen.body.keys() - self.fields:  # https://github.com/zed-industries/zed/issues/57122
            self.refuse_field(name)
        for index, message in enumerate(messages):
            role = message["role"]
            # https://github.com/charmbracelet/crush/issues/1590
            for name in message.keys() - self.message_fields[role]:
                self.refuse_field("messages", index, role, name)
            if role == "assistant" and not message.get("content") and not message.get("tool_calls"):
                # pydantic_ai.models.mistral
                self.refuse("Assistant message must have either content or tool_calls, but not none.")
            for call in message.get("tool_calls") or []:  # https://github.com/nearai/ironclaw/issues/1241
                if not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]):
                    problem = f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9."
                    self.refuse(problem, type="invalid_function_call", code="3280")
        for before, after in pairwise(message["role"] for message in messages):
            # https://github.com/datapizza-labs/datapizza-ai/issues/98
            if (before, after) == ("tool", "user"):
                self.refuse_order("Unexpected role 'user' after role 'tool'")
        if not pairs_up(messages):  # reported
            self.refuse_order("Not the same number of function calls and responses")
        if (last := messages[-1]["role"]) not in ("user", "tool") and not messages[-1].get("prefix"):
            # https://github.com/0xPlaygrounds/rig/pull/1130
            self.refuse_order(
                f"Expected last role User or Tool (or Assistant with prefix True) for serving but got {last}"
            )

    def refuse_order(self, message):
        self.refuse(message, type="invalid_request_message_order", code="3230")

    def refuse_field(self, *place):
        detail = {"type": "extra_forbidden", "loc": ["body", *place], "msg": "Extra inputs are not permitted"}
        self.refuse(f"{detail['msg']}: {place}", 422, detail=[detail])

    def refuse_model(self, name):
        self.refuse(f"Invalid model: {name}", type="invalid_model", code="1500")

    def refuse_part(self, kind, index):
        self.refuse_field("messages", index, "content", kind)

    def refuse_picture(self, index):  # reported
        self.refuse("Image input is not enabled for this model", type="invalid_request_invalid_args", code="3051")

    def call_id(self):
        return token(9)

    def attach_reasoning(self, message, turn):
        thought = {"type": "thinking", "thinking": parts_of(self.issue(turn.reasoning)), "closed": True}
        message["content"] = [thought, *parts_of(turn.text or None)]

    def usage(self, turn):
        return self.usage_without(turn, "completion_tokens_details")

    def error(self, status, message, detail=None, **details):
        """The error is the whole body, and the message of a 422 is an object."""
        error = super().error(status, {"detail": detail} if detail else message, **details).body["error"]
        return Reply(status, {"object": "error", **error, "raw_status_code": status})

    def failure(self, kind, wait, seen):
        """With the codes in `pydantic_ai.models.mistral`. A lack of capacity is reported as a 429 too."""
        match kind:
            case "rate_limit":
                return self.error(429, "Rate limit exceeded", type="rate_limited", code="1300")
            case "too_long":
                message = "Prompt contains 300000 tokens, too large for model with 262144 maximum context length"
                return self.error(400, message, type="invalid_request_prompt_too_long", code="3059")
            case "bad_key":
                return Reply(401, {"detail": "Unauthorized"})
            case "overloaded":
                message = "Service tier capacity exceeded for this model."
                return self.error(429, message, type="service_tier_capacity_exceeded", code="3505")


class Groq(ChatCompletions):
    FAILURES = ("rate_limit", "too_long", "bad_key", "overloaded", "bad_call")
    key = "gsk_3e8b5a10c4f7"
    model = "qwen/qwen3.8-27b"
    blind_model = "openai/gpt-oss-120b"
    prefix = "/openai/v1"
    owner = "Groq"
    names_wait = True
    reasoning_field = "reasoning"
    # The fields of the request types in https://github.com/groq/groq-python.
    part_types = ("text", "image_url")
    fields = {
        *("messages", "model", "citation_options", "compound_custom", "disable_tool_validation", "documents"),
        *("exclude_domains", "frequency_penalty", "function_call", "functions", "include_domains", "include_reasoning"),
        *("logit_bias", "logprobs", "max_completion_tokens", "max_tokens", "metadata", "n", "parallel_tool_calls"),
        *("presence_penalty", "reasoning_effort", "reasoning_format", "response_format", "search_settings", "seed"),
        *("service_tier", "stop", "store", "stream", "temperature", "tool_choice", "tools", "top_logprobs", "top_p"),
        "user",
    }
    message_fields = {"assistant": {"function_call", "reasoning", "tool_calls"}, "tool": {"tool_call_id"}}

    @property
    def efforts(self):
        return ("low", "medium", "high") if "gpt-oss" in self.model else ("none", "default", "low", "medium", "high")

    def model_details(self):
        return {"active": True, "context_window": 131_072}

    def check(self, seen):
        super().check(seen)
        for name in seen.body.keys() - self.fields:  # https://github.com/fanenr/chatbot/issues/21
            self.refuse(f"property '{name}' is unsupported")
        for index, message in enumerate(seen.body["messages"]):  # https://github.com/janhq/jan/issues/8136
            place, role = f"'messages.{index}'", message["role"]
            for name in message.keys() - {"role", "content", "name"} - self.message_fields.get(role, set()):
                problem = f"({place} : property '{name}' is unsupported)"
                self.refuse(f"{place} : for 'role:{role}' the following must be satisfied[{problem}]")
        if seen.tools and format_of(seen) in ("json_object", "json_schema"):  # pydantic_ai.models.groq
            self.refuse("json mode cannot be combined with tool/function calling", param="response_format")

    def refuse_picture(self, index):  # reported
        self.refuse(f"messages[{index}].content must be a string", param=f"messages[{index}].content")

    def completion(self, message, finish_reason, turn):
        reply = super().completion(message, finish_reason, turn)
        reply.body.update(service_tier="on_demand", x_groq={"id": f"req_{token()}"})
        return reply

    def failure(self, kind, wait, seen):
        """As reported, and as recorded in https://github.com/pydantic/pydantic-ai/tree/main/tests."""
        match kind:
            case "rate_limit":
                limit = f"Rate limit reached for model `{self.model}` on tokens per minute (TPM): Limit 8000."
                message = f"{limit} Please try again in {wait}s."
                return self.error(429, message, {"Retry-After": wait}, type="tokens", code="rate_limit_exceeded")
            case "too_long":
                message = "Please reduce the length of the messages or completion."
                return self.error(400, message, param="messages", code="context_length_exceeded")
            case "bad_key":
                return self.error(401, "Invalid API Key", code="invalid_api_key")
            case "overloaded":
                message = f"{self.model} is currently over capacity. Please try again and back off exponentially."
                return self.error(503, message, type="internal_server_error")
            case "bad_call":
                written = '{"name": "look_up", "arguments": {"order": "A17}'
                message = "Failed to parse tool call arguments as JSON"
                return self.error(400, message, code="tool_use_failed", failed_generation=written)


class Ollama(ChatCompletions):
    """After openai/openai.go and server/ in https://github.com/ollama/ollama. Roles may come in any order."""

    FAILURES = ("too_long", "overloaded", "bad_call")
    model = "qwen3-vl:8b"
    blind_model = "qwen3:8b"
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "ultra", "max")
    owner = "library"
    reasoning_field = "reasoning"
    part_types = ("text", "image_url")

    def check(self, seen):
        super().check(seen)
        for message in seen.body["messages"]:
            if message.get("content") is None and message.get("tool_calls") is None:
                self.refuse("invalid message content type: <nil>")

    def refuse_model(self, name):
        self.refuse(f"model '{name}' not found", 404, type="not_found_error")

    def refuse_part(self, kind, index):
        self.refuse("invalid message format")

    def refuse_picture(self, index):  # reported
        self.refuse("Multimodal data provided, but model does not support multimodal requests.")

    def refuse_effort(self, effort):
        self.refuse(f'invalid reasoning value: "{effort}"')

    def completion(self, message, finish_reason, turn):
        return super().completion(message | {"content": turn.text}, finish_reason, turn)

    def usage(self, turn):
        return self.usage_without(turn, "prompt_tokens_details", "completion_tokens_details")

    def failure(self, kind, wait, seen):
        match kind:
            case "too_long":
                return self.error(400, "the prompt is longer than the context length currently available to the model")
            case "overloaded":
                message = "server busy, please try again.  maximum pending requests exceeded"
                return self.error(503, message, type="api_error")
            case "bad_call":
                message = "error parsing tool call: raw='{\"order\": ', err=unexpected end of JSON input"
                return self.error(500, message, type="api_error")


class LlamaCpp(ChatCompletions):
    """After tools/server/server-common.cpp in https://github.com/ggml-org/llama.cpp, with a strict chat template."""

    FAILURES = ("too_long", "bad_call")
    model = "Qwen3.8-27B-Q4_K_M"
    owner = "llamacpp"
    reasoning_field = "reasoning_content"
    part_types = ("text", "image_url")

    def models(self):
        capabilities = ["completion", "multimodal"] if self.sees else ["completion"]
        return super().models() | {"models": [{"name": self.model, "model": self.model, "capabilities": capabilities}]}

    def model_details(self):
        return {"meta": {"n_ctx": 8192, "n_ctx_train": 262_144}}

    def check(self, seen):
        """A server with one model answers whichever model is named."""
        for message in seen.body["messages"]:
            if message["role"] != "assistant" and "content" not in message:
                self.refuse("All non-assistant messages must contain 'content'")
            if "content" not in message and "tool_calls" not in message:
                self.refuse("Assistant message must contain either 'content' or 'tool_calls'!")
        if not alternates(seen.body["messages"]):
            self.refuse(f"Error: Jinja Exception: {ALTERNATE}", 500)

    def refuse_part(self, kind, index):
        self.refuse("unsupported content[].type")

    def refuse_picture(self, index):
        hint = "hint: if this is unexpected, you may need to provide the mmproj"
        self.refuse(f"image input is not supported - {hint}", 500)

    def call_id(self):
        return token(32)

    def usage(self, turn):
        return self.usage_without(turn, "completion_tokens_details")

    def error(self, status, message, **details):
        kind = "server_error" if status == 500 else "invalid_request_error"
        return Reply(status, {"error": {"code": status, "message": message, "type": kind} | details})

    def failure(self, kind, wait, seen):
        match kind:
            case "too_long":  # https://github.com/ggml-org/llama.cpp/pull/15780
                message = "the request exceeds the available context size, try increasing it"
                return self.error(400, message, type="exceed_context_size_error", n_prompt_tokens=9000, n_ctx=8192)
            case "bad_call":  # reported
                return self.error(500, "Failed to parse tool call arguments as JSON: [json.exception.parse_error.101]")


class Vllm(ChatCompletions):
    """vLLM with a reasoning parser, a strict chat template, and cached tokens shown in its usage."""

    FAILURES = ("too_long",)
    model = "Qwen/Qwen3.8-27B"
    owner = "vllm"
    reasoning_field = "reasoning"  # pydantic_ai.providers.vllm
    part_types = ("text", "image_url")

    def model_details(self):
        return {"root": self.model, "parent": None, "max_model_len": 16_384, "permission": []}

    def check(self, seen):
        super().check(seen)
        if not alternates(seen.body["messages"]):  # https://github.com/microsoft/autogen/issues/1037
            self.refuse(ALTERNATE)

    def refuse_model(self, name):
        self.refuse(f"The model `{name}` does not exist.", 404, type="NotFoundError")

    def refuse_part(self, kind, index):  # reported
        self.refuse(f"Unknown part type: {kind}", 501, type="NotImplementedError")

    def refuse_picture(self, index):  # reported
        self.refuse(f"{self.model} is not a multimodal model")

    def call_id(self):
        return f"chatcmpl-tool-{token(16)}"

    def usage(self, turn):
        return self.usage_without(turn, "completion_tokens_details")

    def error(self, status, message, **details):
        return super().error(status, message, **{"type": "BadRequestError", "code": status} | details)

    def failure(self, kind, wait, seen):  # https://github.com/vllm-project/vllm/issues/20409
        limit = "This model's maximum context length is 16384 tokens. However, you requested 122946 tokens."
        return self.error(400, f"{limit} Please reduce the length of the messages or completion.")
