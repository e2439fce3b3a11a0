"""The Gemini API's generateContent."""

import base64
import json
import re

from .base import Reply, StandIn, decode, has_type, subschemas, token, words
from .chat import MISSING_SIGNATURE

# https://ai.google.dev/gemini-api/docs/thought-signatures, as `pydantic_ai.models.google` cites it. The SDK encodes it.
DUMMY = "skip_thought_signature_validator"
DUMMIES = (DUMMY, base64.b64encode(DUMMY.encode()).decode())
STATUSES = {404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
SCHEMA_FIELDS = {  # google.genai.types.Schema, without additionalProperties, defs and ref
    *("anyOf", "default", "description", "enum", "example", "format", "items", "maxItems", "maxLength"),
    *("maxProperties", "maximum", "minItems", "minLength", "minProperties", "minimum", "nullable", "pattern"),
    *("properties", "propertyOrdering", "required", "title", "type"),
}


def camel(name):
    return re.sub("_([a-z])", lambda match: match[1].upper(), name)


def get(message, name):
    """A field by its camel-case name. The API takes snake case too, and the SDK sends both."""
    return next((value for key, value in (message or {}).items() if camel(key) == name), None)


def having(content, name):
    return [part for part in content["parts"] if get(part, name)]


def declarations_of(body):
    return [declaration for tool in body.get("tools") or [] for declaration in get(tool, "functionDeclarations") or []]


def thinking_of(body):
    return get(get(body, "generationConfig"), "thinkingConfig")


class Gemini(StandIn):
    FAILURES = ("rate_limit", "too_long", "no_credit", "bad_key", "overloaded", "bad_call", "filtered")
    key = "AIzaStandIn0b73e9d41c"
    model = "gemini-3.8-flash"
    efforts = ("low", "medium", "high")  # pydantic_ai.profiles.google
    prefix = ""
    names_wait = True

    def keys_in(self, headers):
        return [headers.get("x-goog-api-key")]

    def lists_models_at(self, path):
        return path in ("/v1/models", "/v1beta/models")  # the SDK defaults to v1, and pydantic-ai to v1beta

    def replies_at(self, path):
        return re.fullmatch("/v1(beta)?/models/.+:generateContent", path)

    def models(self):
        """The list says nothing about pictures, and holds models that cannot chat."""
        chat = {
            "name": f"models/{self.model}",
            "displayName": "Gemini 3.8 Flash",
            "inputTokenLimit": 1_048_576,
            "outputTokenLimit": 65_536,
            "supportedGenerationMethods": ["generateContent", "countTokens"],
            "thinking": True,
        }
        embedding = {"name": "models/gemini-embedding-001", "supportedGenerationMethods": ["embedContent"]}
        return {"models": [chat, embedding]}

    def read(self, seen):
        body = seen.body
        config = get(body, "generationConfig")
        seen.text = words([get(body, "systemInstruction"), body["contents"]])
        for declaration in declarations_of(body):
            seen.tools[declaration["name"]] = get(declaration, "parametersJsonSchema") or declaration.get("parameters")
        seen.shape = get(config, "responseJsonSchema") or get(config, "responseSchema")
        seen.effort = (get(thinking_of(body), "thinkingLevel") or "").lower() or None
        for part in (part for content in body["contents"] for part in content["parts"]):
            if result := get(part, "functionResponse"):
                value, *others = result["response"].values() or [""]
                seen.results.append(value if isinstance(value, str) and not others else json.dumps(result["response"]))
            for inner in (part, *(get(result, "parts") or [])):
                if blob := get(inner, "inlineData"):
                    kept = seen.pictures if get(blob, "mimeType").startswith("image/") else seen.files
                    kept.append(decode(blob["data"]))

    def check(self, seen):
        _, version, name = seen.path.removesuffix(":generateContent").split("/", 2)
        if name != f"models/{self.model}":
            self.refuse(f"{name} is not found for API version {version}, or is not supported for generateContent.", 404)
        if seen.pictures and not self.sees:  # reported
            self.refuse(f"Image input modality is not enabled for {name}")
        if seen.effort and seen.effort not in self.efforts:
            self.refuse(f"Thinking level {seen.effort.upper()} is not supported for this model.")
        for index, declaration in enumerate(declarations_of(seen.body)):
            self.check_declaration(declaration, f"* GenerateContentRequest.tools[0].function_declarations[{index}]")
        self.check_order(seen.body["contents"])
        self.check_signatures(seen.body["contents"])

    def check_declaration(self, declaration, place):
        """google.genai.types.FunctionDeclaration, which limits `parameters` far more than `parametersJsonSchema`."""
        if not re.fullmatch("[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", declaration["name"]):
            self.refuse(f"{place}.name: Invalid function name. Must start with a letter or an underscore.")
        if schema := get(declaration, "parametersJsonSchema"):  # our wording
            if declaration.get("parameters"):
                self.refuse(f"{place}: parameters and parameters_json_schema are mutually exclusive.")
            if not has_type(schema, "object"):
                self.refuse(f"{place}.parameters_json_schema: the schema must describe an object.")
        for path, inner in subschemas(declaration.get("parameters")):
            for name in set(map(camel, inner)) - SCHEMA_FIELDS:
                self.refuse(f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.')
            if has_type(inner, "array") and "items" not in inner:  # reported
                self.refuse(f"{place}.parameters.{'.'.join(path)}.items: missing field.")
        for name in (declaration.get("parameters") or {}).get("properties", {}):
            if not re.fullmatch("[a-zA-Z_][a-zA-Z0-9_]{0,63}", name):  # our wording
                self.refuse(f"{place}.parameters.properties[{name}]: Invalid parameter name.")

    def check_order(self, contents):
        """https://github.com/google-gemini/gemini-cli/issues/16543, and as reported."""
        before = {"role": "model", "parts": []}
        for index, content in enumerate(contents):
            if not content["parts"] or not all(content["parts"]):  # https://github.com/boldsoftware/sketch/issues/68
                problem = "required oneof field 'data' must have one initialized field"
                self.refuse(f"* GenerateContentRequest.contents[{index}].parts[0].data: {problem}")
            calls, results = having(before, "functionCall"), having(content, "functionResponse")
            if results and not calls:
                self.refuse("Please ensure that function response turn comes immediately after a function call turn.")
            if len(results) != len(calls):
                self.refuse(
                    "Please ensure that the number of function response parts is equal to the number of function call "
                    "parts of the function call turn."
                )
            if having(content, "functionCall") and before.get("role") == "model":
                self.refuse(
                    "Please ensure that function call turn comes immediately after a user turn or after a function "
                    "response turn."
                )
            before = content

    def check_signatures(self, contents):
        """https://docs.cloud.google.com/vertex-ai/generative-ai/docs/thought-signatures

        The first call of each step needs one, but only since the last user message that was not a tool's result.
        """
        unsigned = None
        for content in contents:
            for part in having(content, "thoughtSignature"):
                if get(part, "thoughtSignature") not in (*self.issued, *DUMMIES):
                    self.refuse("Corrupted thought signature.")
            if content.get("role") != "model" and not having(content, "functionResponse"):
                unsigned = None
            elif (calls := having(content, "functionCall")) and not get(calls[0], "thoughtSignature"):
                unsigned = get(calls[0], "functionCall")["name"]
        if unsigned:
            self.refuse(f"{MISSING_SIGNATURE} Additional data, function call `default_api:{unsigned}`.")

    def reply(self, turn, seen):
        calls = [{"functionCall": {"id": token(8), "name": call.name, "args": call.arguments}} for call in turn.calls]
        parts = ([{"text": turn.text}] if turn.text or not calls else []) + calls
        (calls or parts)[0]["thoughtSignature"] = self.issue(token(64))
        if get(thinking_of(seen.body), "includeThoughts"):
            parts.insert(0, {"text": self.issue(turn.reasoning), "thought": True})
        usage = {
            "promptTokenCount": turn.tokens_in,
            "cachedContentTokenCount": turn.cached,
            "candidatesTokenCount": turn.tokens_out,
            "thoughtsTokenCount": turn.thinking,
            "totalTokenCount": turn.tokens_in + turn.tokens_out + turn.thinking,
        }
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
        return self.response(candidates=[candidate], usageMetadata=usage)

    def response(self, **fields):
        usage = {"promptTokenCount": 120, "totalTokenCount": 120}
        return Reply(200, {"usageMetadata": usage, "modelVersion": self.model, "responseId": token()} | fields)

    def error(self, status, message, **details):
        error = {"code": status, "message": message, "status": STATUSES.get(status, "INVALID_ARGUMENT")}
        return Reply(status, {"error": error | details})

    def failure(self, kind, wait, seen):
        """As reported, and from `FinishReason` and `BlockedReason` in google.genai.types."""
        match kind:
            case "rate_limit":
                detail = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{wait}s"}
                quota = "You exceeded your current quota, please check your plan and billing details."
                return self.error(429, f"{quota} Please retry in {wait}s.", details=[detail])
            case "too_long":
                message = "The input token count (1196265) exceeds the maximum number of tokens allowed (1048576)."
                return self.error(400, message)
            case "no_credit":
                return self.error(429, "Your prepayment credits are depleted.")
            case "bad_key":
                detail = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
                return self.error(400, "API key not valid. Please pass a valid API key.", details=[detail])
            case "overloaded":
                return self.error(503, "The model is overloaded. Please try again later.")
            case "bad_call":
                return self.response(candidates=[{"content": {}, "finishReason": "MALFORMED_FUNCTION_CALL"}])
            case "filtered":
                return self.response(promptFeedback={"blockReason": "PROHIBITED_CONTENT"})
