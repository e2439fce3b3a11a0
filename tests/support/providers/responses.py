"""OpenAI and Azure: the Responses API, and the limits of their reasoning models on Chat Completions."""

import json
import re

from .base import CREATED, Reply, Turn, decode, has_type, parts_of, subschemas, token, words
from .chat import ChatCompletions, format_of


def is_chat(seen):
    return seen.path.endswith("/chat/completions")


def kind_of(item):
    return item.get("type", "message")


def items_of(seen):
    given = seen.body["input"]
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


class OpenAI(ChatCompletions):
    """`stored` lists the accepted requests that the provider would have kept."""

    FAILURES = ("rate_limit", "too_long", "no_credit", "bad_key", "overloaded", "filtered")
    key = "sk-proj-1f6a84d0c3b9"
    model = "gpt-6-luna"
    efforts = ("none", "low", "medium", "high", "xhigh", "max")  # pydantic_ai.profiles.openai
    names_wait = True

    def __init__(self, sees=True):
        self.stored = []
        self.stored_ids = set()
        self.encrypted = {}  # a reasoning item's id -> its encrypted content
        self.reasoning_for = {}  # a call's or a message's id -> the id of the reasoning item that led to it
        super().__init__(sees)

    def replies_at(self, path):
        return path == f"{self.prefix}/responses" or super().replies_at(path)

    def read(self, seen):
        if is_chat(seen):
            super().read(seen)
            return
        body = seen.body
        seen.text = words([body.get("instructions"), body["input"]])
        seen.tools = {tool["name"]: tool.get("parameters") for tool in body.get("tools") or []}
        seen.effort = (body.get("reasoning") or {}).get("effort")
        seen.shape = (body.get("text") or {}).get("format", {}).get("schema")
        for index, item in enumerate(items_of(seen)):
            if kind_of(item) == "function_call_output":
                seen.results.append(words(item["output"]))
            for part in parts_of(item.get("content") or item.get("output")):
                if part["type"] == "input_image":
                    if not self.sees:
                        self.refuse_picture(index)
                    seen.pictures.append(decode(part["image_url"]))
                elif part["type"] == "input_file":
                    seen.files.append(decode(part["file_data"]))

    def refuse_picture(self, index):
        """Reported of Chat Completions; no report shows the words of the Responses API."""
        message = f"Invalid model: {self.model} does not support image message content types."
        self.refuse(message, param="model", code="invalid_type")

    def check(self, seen):
        super().check(seen)
        body = seen.body
        for name in ("temperature", "top_p"):  # pydantic_ai.profiles.openai
            if body.get(name) not in (None, 1) and self.thinks(seen):
                self.refuse(f"Unsupported parameter: '{name}' is not supported with this model.", param=name)
        for index, tool in enumerate(body.get("tools") or []):
            self.check_tool(tool.get("function", tool), f"tools[{index}]")
        if is_chat(seen):
            asked = body["response_format"]["json_schema"] if format_of(seen) == "json_schema" else {}
            self.check_pairs(seen)
            if seen.tools and self.thinks(seen):  # https://github.com/openai/openai-openapi/issues/541
                self.refuse(
                    f"Function tools with reasoning_effort are not supported for {self.model} in /v1/chat/completions. "
                    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
                    param="reasoning_effort",
                )
        else:
            asked = (body.get("text") or {}).get("format", {})
            self.check_reasoning(items_of(seen))
            self.check_outputs(items_of(seen))
        if "schema" in asked:
            label = f"response_format '{asked['name']}'"
            self.check_schema(asked["schema"], asked.get("strict"), label, code="invalid_json_schema")

    def check_tool(self, tool, place):
        # openai.types.shared_params.FunctionDefinition
        if not re.fullmatch("[a-zA-Z0-9_-]{1,64}", tool["name"]):
            expected = "Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'."
            problem = f"Invalid '{place}.name': string does not match pattern. {expected}"
            self.refuse(problem, param=f"{place}.name", code="invalid_value")
        details = {"param": f"{place}.parameters", "code": "invalid_function_parameters"}
        self.check_schema(tool.get("parameters") or {}, tool.get("strict"), f"function '{tool['name']}'", **details)

    def check_schema(self, schema, strict, label, **details):
        """All as reported. `openai.lib._pydantic` makes the two changes that a strict schema needs."""

        def refuse(problem):
            self.refuse(f"Invalid schema for {label}: {problem}", **details)

        if schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "const", "not"}:
            keywords = "'oneOf'/'anyOf'/'allOf'/'enum'/'const'/'not'"
            refuse(f"schema must have type 'object' and not have {keywords} at the top level.")
        for path, inner in subschemas(schema):
            if has_type(inner, "array") and "items" not in inner:
                refuse(f"In context={path}, array schema missing items.")
            if not strict:
                continue
            if path[-1:] != ("additionalProperties",) and not inner.keys() & {"type", "anyOf", "$ref", "enum", "const"}:
                refuse(f"In context={path}, schema must have a 'type' key.")
            if has_type(inner, "object") and inner.get("additionalProperties") is not False:
                refuse(f"In context={path}, 'additionalProperties' is required to be supplied and to be false.")
            for name in inner.get("properties", {}).keys() - set(inner.get("required", [])):
                rule = "'required' is required to be supplied and to be an array including every key in properties."
                refuse(f"In context={path}, {rule} Missing '{name}'.")

    def check_reasoning(self, items):
        earlier = set()
        for item, following in zip(items, [*items[1:], {}], strict=True):
            name, kind = item.get("id"), kind_of(item)
            encrypted = item.get("encrypted_content")
            if encrypted and encrypted != self.encrypted.get(name):  # reported
                reason = "Reason: Encrypted content could not be decrypted or parsed."
                problem = f"The encrypted content for item {name} could not be verified. {reason}"
                self.refuse(problem, code="invalid_encrypted_content")
            # https://github.com/openai/openai-agents-python/issues/919
            if kind in ("reasoning", "item_reference") and not encrypted and name not in self.stored_ids:
                problem = f"Item with id '{name}' not found. Items are not persisted when `store` is set to false."
                self.refuse(problem, 404, param="input")
            # Recorded in https://github.com/pydantic/pydantic-ai/tree/main/tests.
            if kind == "reasoning" and kind_of(following) != "function_call" and following.get("role") != "assistant":
                problem = f"Item '{name}' of type 'reasoning' was provided without its required following item."
                self.refuse(problem, param="input")
            # https://github.com/mastra-ai/mastra/issues/8738
            if (needed := self.reasoning_for.get(name)) and needed not in earlier:
                problem = f"Item '{name}' of type '{kind}' was provided without its required 'reasoning' item"
                self.refuse(f"{problem}: '{needed}'.", param="input")
            earlier.add(name)

    def check_outputs(self, items):
        """Both as reported."""
        called, answered = set(), set()
        for item in items:
            if kind_of(item) == "function_call":
                called.add(item["call_id"])
            elif kind_of(item) == "function_call_output":
                if item["call_id"] not in called:
                    problem = f"No tool call found for function call output with call_id {item['call_id']}."
                    self.refuse(problem, param="input")
                answered.add(item["call_id"])
        for call_id in called - answered:
            self.refuse(f"No tool output found for function call {call_id}.", param="input")

    def reply(self, turn, seen):
        stores = seen.body.get("store")
        if stores is None:  # only the Responses API stores by default
            stores = not is_chat(seen)
        if stores:
            self.stored.append(seen)
        if is_chat(seen):
            return super().reply(turn, seen)
        output = []
        if turn.text or not turn.calls:
            content = [{"type": "output_text", "text": turn.text, "annotations": []}]
            output.append({"type": "message", "id": f"msg_{token()}", "role": "assistant", "content": content})
        for call in turn.calls:
            function = {"call_id": self.call_id(), "name": call.name, "arguments": json.dumps(call.arguments)}
            output.append({"type": "function_call", "id": f"fc_{token()}", **function})
        output = [item | {"status": "completed"} for item in output]
        if self.thinks(seen):
            reasoning = self.reasoning_item(turn, seen)
            self.reasoning_for[output[0]["id"]] = reasoning["id"]
            output.insert(0, reasoning)
        if stores:
            self.stored_ids.update(item["id"] for item in output)
        return self.response(output, turn, seen)

    def reasoning_item(self, turn, seen):
        """It is encrypted whether or not `include` asks (openai.types.responses.ResponseReasoningItem)."""
        name = f"rs_{token()}"
        self.encrypted[name] = self.issue(f"gAAAAAB{token(57)}")
        summarised = (seen.body.get("reasoning") or {}).get("summary")
        summary = [{"type": "summary_text", "text": self.issue(turn.reasoning)}] if summarised else []
        return {"type": "reasoning", "id": name, "summary": summary, "encrypted_content": self.encrypted[name]}

    def response(self, output, turn, seen, **changes):
        thinking = turn.thinking if self.thinks(seen) else 0
        usage = {
            "input_tokens": turn.tokens_in,
            "input_tokens_details": {"cached_tokens": turn.cached, "cache_write_tokens": 0},
            "output_tokens": turn.tokens_out + thinking,
            "output_tokens_details": {"reasoning_tokens": thinking},
            "total_tokens": turn.tokens_in + turn.tokens_out + thinking,
        }
        body = {
            "id": f"resp_{token()}",
            "object": "response",
            "created_at": CREATED,
            "status": "completed",
            "model": self.model,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": seen.body.get("tool_choice", "auto"),
            "tools": seen.body.get("tools") or [],
            "usage": usage,
        }
        return Reply(200, body | changes)

    def failure(self, kind, wait, seen):
        if kind == "filtered" and not is_chat(seen):  # openai.types.responses.response.IncompleteDetails
            return self.response([], Turn(), seen, status="incomplete", incomplete_details={"reason": "content_filter"})
        return super().failure(kind, wait, seen)


class Azure(OpenAI):
    """The v1 API. `model` is the name of a deployment. Azure's own errors are as reported."""

    FAILURES = ("rate_limit", "too_long", "bad_key", "filtered")
    key = "azure8c47e02b6d15"
    prefix = "/openai/v1"
    part_types = ("text", "image_url")  # no files on Chat Completions (pydantic_ai.providers.azure)

    def keys_in(self, headers):
        return [headers.get("api-key"), *super().keys_in(headers)]

    def refuse_model(self, name):
        self.refuse("The API deployment for this resource does not exist.", 404, code="DeploymentNotFound")

    def failure(self, kind, wait, seen):
        match kind:
            case "rate_limit":  # https://github.com/jasonacox/TinyLLM/issues/17
                limit = "Requests have exceeded token rate limit of your current AIServices S0 pricing tier."
                error = {"code": "429", "message": f"{limit} Please retry after {wait} seconds."}
                return Reply(429, {"error": error}, {"Retry-After": wait})
            case "bad_key":
                message = "Access denied due to invalid subscription key or wrong API endpoint."
                return Reply(401, {"error": {"code": "401", "message": message}})
            case "filtered":
                cause = "the prompt triggering Azure OpenAI's content management policy"
                result = {"hate": {"filtered": True, "severity": "high"}}
                inner = {"code": "ResponsibleAIPolicyViolation", "content_filter_result": result}
                details = {"type": None, "param": "prompt", "code": "content_filter", "innererror": inner}
                return self.error(400, f"The response was filtered due to {cause}.", **details)
        return super().failure(kind, wait, seen)
