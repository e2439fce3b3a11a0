"""Anthropic's Messages API."""

import json
import re
from dataclasses import dataclass

from .base import Reply, StandIn, Turn, decode, has_type, parts_of, subschemas, token, words

BINDING_BETA = "thinking-binding-controls-2026-08-01"
ERROR_TYPES = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"}


@dataclass(frozen=True)
class Binding:
    """What a thinking block's signature vouches for."""

    thinking: str
    prefix: list
    previous_signature: str | None


def blocks_of(body):
    """Each block of the conversation, with its role and its place as errors name it."""
    for index, message in enumerate(body["messages"]):
        for position, block in enumerate(parts_of(message["content"])):
            yield f"messages.{index}.content.{position}", message["role"], block


def essence(block):
    """A block or a tool without the parts that the model does not read."""
    return {key: value for key, value in block.items() if value and key != "cache_control"}


def turns_of(messages):
    """The index, role and blocks of each turn. Neighbouring messages of one role are one turn."""
    turns = []
    for index, message in enumerate(messages):
        if not turns or turns[-1][1] != message["role"]:
            turns.append((index, message["role"], []))
        turns[-1][2].extend(parts_of(message["content"]))
    return turns


def events(message):
    """A finished message as server-sent events (anthropic.types.RawMessageStreamEvent)."""
    opening = message | {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            empty = {name: "" for name in block if name != "type"}
            deltas = [{"type": f"{name}_delta", name: block[name]} for name in empty if block[name]]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": message["usage"]}
    yield {"type": "message_stop"}


class Anthropic(StandIn):
    """A Claude model that always thinks, and binds each thinking block to everything that came before it.

    Messages with no source named are as reported. `dropped` lists the places of the blocks that `drop_block` removed.
    """

    FAILURES = ("rate_limit", "too_long", "no_credit", "bad_key", "overloaded", "filtered")
    key = "sk-ant-api03-62d9f0b7a1c5"
    model = "claude-sonnet-5-6"
    efforts = ("low", "medium", "high", "xhigh", "max")  # anthropic.types.OutputConfigParam
    prefix = ""
    streams = True  # the SDK insists when max_tokens is large
    names_wait = True
    max_tokens = 128_000

    def __init__(self, sees=True):
        self.bindings, self.dropped = {}, []
        super().__init__(sees)

    def keys_in(self, headers):
        """The SDK sends its key as a bearer token; older clients use `x-api-key`."""
        return [headers.get("x-api-key"), *super().keys_in(headers)]

    def lists_models_at(self, path):
        return path == "/v1/models"

    def replies_at(self, path):
        return path == "/v1/messages"

    def models(self):
        """anthropic.types.ModelInfo"""
        yes, no = {"supported": True}, {"supported": False}
        capabilities = {
            **dict.fromkeys(("batch", "citations", "code_execution", "context_management", "structured_outputs"), yes),
            "image_input": yes if self.sees else no,
            "pdf_input": yes,
            "async_tools": no,
            "effort": yes | dict.fromkeys(self.efforts, yes),
            "server_tools": yes | {"code_execution": yes, "web_search": yes},
            "thinking": yes | {"types": {"adaptive": yes, "between_tools": no, "disabled": no, "enabled": no}},
        }
        entry = {
            "type": "model",
            "id": self.model,
            "display_name": "Claude Sonnet 5.6",
            "created_at": "1970-01-01T00:00:00Z",
            "lifecycle": "active",
            "max_input_tokens": 1_000_000,
            "max_tokens": self.max_tokens,
            "capabilities": capabilities,
        }
        return {"data": [entry], "has_more": False, "first_id": self.model, "last_id": self.model}

    def read(self, seen):
        body = seen.body
        config = body.get("output_config") or {}
        seen.text = words([body.get("system"), body["messages"]])
        seen.tools = {tool["name"]: tool["input_schema"] for tool in body.get("tools") or []}
        seen.effort, seen.shape = config.get("effort"), (config.get("format") or {}).get("schema")
        for _, _, block in blocks_of(body):
            if block["type"] == "tool_result":
                seen.results.append(words(block.get("content")))
            for part in (block, *parts_of(block.get("content"))):
                if part["type"] == "image":
                    seen.pictures.append(decode(part["source"]["data"]))
                elif part["type"] == "document":
                    data = part["source"]["data"]
                    seen.files.append(data.encode() if part["source"]["type"] == "text" else decode(data))

    def check(self, seen):
        self.check_settings(seen)
        self.check_tools(seen)
        self.check_blocks(seen.body)
        self.check_turns(turns_of(seen.body["messages"]))
        self.check_thinking(seen.body)
        if seen.pictures and not self.sees:  # our wording: every current model sees
            self.refuse(f"'{self.model}' does not support image input.")

    def check_settings(self, seen):
        """The model's limits are those in `pydantic_ai.profiles.anthropic`."""
        body = seen.body
        thinking = body.get("thinking") or {"type": "adaptive"}
        if not seen.headers.get("anthropic-version"):
            self.refuse("anthropic-version: header is required")
        if body["model"] != self.model:
            self.refuse(f"model: {body['model']}", 404)
        if "max_tokens" not in body:  # anthropic.types.MessageCreateParams
            self.refuse("max_tokens: Field required")
        if body["max_tokens"] > self.max_tokens:
            self.refuse(f"max_tokens: {body['max_tokens']} > {self.max_tokens}, which is the maximum allowed")
        for name in body.keys() & {"temperature", "top_p", "top_k"}:
            self.refuse(f"`{name}` is deprecated for this model.")
        if thinking["type"] != "adaptive":
            self.refuse(f'"thinking.type.{thinking["type"]}" is not supported for this model.')
        if "block_binding" in thinking and BINDING_BETA not in seen.headers.get("anthropic-beta", ""):
            self.refuse("thinking.adaptive.block_binding: Extra inputs are not permitted")
        if seen.effort and seen.effort not in self.efforts:
            levels = ", ".join(sorted(self.efforts))
            self.refuse(f"This model does not support effort level '{seen.effort}'. Supported levels: {levels}.")
        if (body.get("tool_choice") or {}).get("type") in ("tool", "any"):
            self.refuse('tool_choice: type "tool" and "any" are not supported for this model.')

    def check_tools(self, seen):
        tools = seen.body.get("tools") or []
        if len(tools) != len(seen.tools):
            self.refuse("tools: Tool names must be unique.")
        for index, tool in enumerate(tools):
            place, schema = f"tools.{index}.custom", tool["input_schema"]
            if not re.fullmatch("[a-zA-Z0-9_-]{1,128}", tool["name"]):
                self.refuse(f"{place}.name: String should match pattern '^[a-zA-Z0-9_-]{{1,128}}$'")
            if schema.keys() & {"oneOf", "allOf", "anyOf"}:  # https://github.com/anthropics/claude-code/issues/27337
                problem = "input_schema does not support oneOf, allOf, or anyOf at the top level"
                self.refuse(f"{place}.input_schema: {problem}")
            if schema.get("type") != "object":  # anthropic.types.tool_param.InputSchemaTyped
                self.refuse(f"{place}.input_schema.type: Input should be 'object'")
            pattern = "^[a-zA-Z0-9_.-]{1,64}$"  # https://github.com/n8n-io/n8n/issues/30590
            if not all(re.fullmatch(pattern, name) for name in schema.get("properties", {})):
                self.refuse(f"{place}.input_schema.properties: Property keys should match pattern '{pattern}'")
            if tool.get("strict"):
                self.check_strict(schema, place)
        self.check_strict(seen.shape, "output_config.format.schema")

    def check_strict(self, schema, place):
        """Two of the things that `anthropic.transform_schema` changes."""
        for _, inner in subschemas(schema):
            if has_type(inner, "object") and inner.get("additionalProperties") is not False:
                self.refuse(f"{place}: For 'object' type, 'additionalProperties' must be explicitly set to false")
            if bounds := ", ".join(sorted(inner.keys() & {"maximum", "minimum"})):
                self.refuse(f"{place}: For '{inner.get('type')}' type, properties {bounds} are not supported")

    def check_blocks(self, body):
        ids = set()
        for index, message in enumerate(body["messages"]):
            if not message["content"]:
                self.refuse(f"messages.{index}: {message['role']} messages must have non-empty content")
        for place, _, block in blocks_of(body):
            if block["type"] == "text" and not block["text"]:
                self.refuse("messages: text content blocks must be non-empty")
            if block["type"] == "tool_result" and block.get("is_error") and not block.get("content"):
                self.refuse(f"{place}.tool_result: content cannot be empty if `is_error` is true")
            if block["type"] == "tool_use":
                if not re.fullmatch("[a-zA-Z0-9_-]+", block["id"]):
                    self.refuse(f"{place}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")
                if block["id"] in ids:
                    self.refuse(f"{place}: `tool_use` ids must be unique")
                ids.add(block["id"])

    def check_turns(self, turns):
        """The results of a turn's calls open the next turn, before any text."""
        if not turns:
            self.refuse("messages: at least one message is required")
        owed = []
        for index, _, blocks in turns:
            answered = [block.get("tool_use_id") for block in blocks[: len(owed)]]
            if missing := ", ".join(name for name in owed if name not in answered):
                problem = "`tool_use` ids were found without `tool_result` blocks immediately after"
                self.refuse(f"messages.{index - 1}: {problem}: {missing}.")
            for block in blocks[len(owed) :]:
                if block["type"] == "tool_result":
                    problem = "unexpected `tool_use_id` found in `tool_result` blocks"
                    self.refuse(f"messages.{index}: {problem}: {block['tool_use_id']}.")
            owed = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if turns[-1][1] == "assistant":
            self.refuse("This model does not support assistant message prefill.")

    def check_thinking(self, body):
        """Check each thinking block against its signature and against what came before it.

        Returns the conversation's prefix, its last valid signature, and the places of the blocks to drop. The rules are
        in https://platform.claude.com/docs/build-with-claude/preserved-thinking/prefix-checks, and the words in
        https://github.com/anomalyco/opencode/issues/48637.
        """
        binding_settings = (body.get("thinking") or {}).get("block_binding") or {}
        prefix = [[essence(part) for part in parts_of(body.get(name) or None)] for name in ("system", "tools")]
        last_signature, dropped = None, []
        for place, role, block in blocks_of(body):
            if block["type"] != "thinking":
                prefix.append((role, essence(block)))
                continue
            invalid = f"{place}: Invalid `signature` in `thinking` block"
            binding = self.bindings.get(block.get("signature"))
            # https://github.com/anthropics/anthropic-sdk-python/issues/1598
            if not binding or binding.thinking != block["thinking"]:
                self.refuse(invalid)
            if not dropped and binding.prefix == prefix and last_signature in (None, binding.previous_signature):
                last_signature = block["signature"]
            elif binding_settings.get("prefix_mismatch_behavior") == "drop_block":
                dropped.append(place)
            else:
                self.refuse(
                    f"{invalid}. The block is bound to a different conversation. Remove the block, or set "
                    '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block". That setting requires the '
                    f"`{BINDING_BETA}` value in the `anthropic-beta` header."
                )
        return prefix, last_signature, dropped

    def reply(self, turn, seen):
        prefix, last_signature, dropped = self.check_thinking(seen.body)
        self.dropped += dropped
        shown = (seen.body.get("thinking") or {}).get("display") == "summarized"  # the default is "omitted"
        thinking, signature = self.issue(turn.reasoning) if shown else "", self.issue(token(64))
        self.bindings[signature] = Binding(thinking, prefix, last_signature)
        content = [{"type": "thinking", "thinking": thinking, "signature": signature}, *parts_of(turn.text or None)]
        for call in turn.calls:
            content.append({"type": "tool_use", "id": f"toolu_{token()}", "name": call.name, "input": call.arguments})
        changes = [{"type": "thinking_dropped", "path": path, "reason": "prefix_binding_mismatch"} for path in dropped]
        more = {"input_transformations": changes} if changes else {}
        return self.message(content, "tool_use" if turn.calls else "end_turn", turn, seen, **more)

    def message(self, content, stop_reason, turn, seen, **more):
        usage = {
            "input_tokens": turn.tokens_in - turn.cached,
            "cache_read_input_tokens": turn.cached,
            "cache_creation_input_tokens": 0,
            "output_tokens": turn.tokens_out + turn.thinking,
            "output_tokens_details": {"thinking_tokens": turn.thinking},
        }
        message = {"id": f"msg_{token()}", "type": "message", "role": "assistant", "model": self.model, **more}
        message |= {"content": content, "stop_reason": stop_reason, "stop_sequence": None, "usage": usage}
        if seen.body.get("stream"):
            return Reply(200, "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events(message)))
        return Reply(200, message)

    def error(self, status, message, headers=None):
        error = {"type": ERROR_TYPES.get(status, "invalid_request_error"), "message": message}
        return Reply(status, {"type": "error", "error": error, "request_id": f"req_{token()}"}, headers or {})

    def failure(self, kind, wait, seen):
        """https://platform.claude.com/docs/api/errors, and the words that `pydantic_ai.models.anthropic` looks for."""
        match kind:
            case "rate_limit":
                return self.error(429, "This request would exceed your rate limit.", {"Retry-After": wait})
            case "too_long":
                return self.error(400, "prompt is too long: 1013462 tokens > 1000000 maximum")
            case "no_credit":
                return self.error(400, "Your credit balance is too low to access the Anthropic API.")
            case "bad_key":
                return self.error(401, "invalid x-api-key")
            case "overloaded":
                return self.error(529, "Overloaded")
            case "filtered":  # anthropic.types.StopReason
                return self.message([], "refusal", Turn(), seen)
