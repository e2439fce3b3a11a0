"""The ways in which a request to a model fails, told apart by what each kind of server sends: see docs/models.md."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from workflows.lib.redaction import make_redactor
from workflows.lib.result import Throttled
from workflows.lib.values import BadJson, as_text, clean_text, parse_json, shorten
from workflows.llm.pace import MAX_UNSERVED_SECONDS
from workflows.llm.prices import Billed, Usage
from workflows.llm.waits import requested_wait_seconds, seconds_to_reset

MAX_WAIT_SECONDS = 60
TOO_MANY_REQUESTS = "The provider says that there are too many requests."
_CAUSES = {
    401: "The server did not accept the key. An admin can enter it again under Models.",
    403: "The key is not allowed to use this model.",
    404: "The server knows no such model or address. Check the model's name, and the address: most end in /v1.",
    429: TOO_MANY_REQUESTS,
}
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|maximum model length|request too large"
    r"|exceeds? (the )?(available )?context (size|window|length)|prompt is too long"
    r"|exceeds the maximum number of tokens|longer than the context length",
    re.IGNORECASE,
)
_LIMIT = re.compile(r"(?:context length is|model length of|context window of|: Limit|tokens >|allowed) \(?(\d{3,9})\b")
_SENT = re.compile(r"(?:resulted in|requested|request has|\(length|too long:|token count) \(?(\d{3,9})\b", re.I)
_NO_CREDIT = re.compile(r"insufficient_quota|billing_hard_limit_reached|credit balance is too low|credits are depleted")
# Gemini's and OpenRouter's. Gemini names a wait of seconds even for a day's quota.
_NO_QUOTA = re.compile(r'"quotaId": ?"\w*PerDay|free-models-per-day|, limit: 0\b')
_NO_TOOLS = re.compile(r"does not support tools|--enable-auto-tool-choice|--jinja|found that support tool")
_GARBLED = re.compile(r"error parsing tool call|failed to parse (input|tool call)|tool_use_failed", re.IGNORECASE)
_NO_VISION = re.compile(
    r"\b(image|vision|multimodal|file input).{0,60}(not |un)supported|not support.{0,40}\b(image|vision|multimodal)"
    r"|not a multimodal|no endpoints found that support (image|file)|unknown variant .(image_url|file)"
    r"|image_url is only supported|required for image input|image input is not enabled",
    re.IGNORECASE,
)


class ModelError(Exception, Billed):
    """The text is for people and holds no key. With `retry_after`, asking again may help."""

    refusal = ""  # the server's status and body, for `quirks` alone
    usage = Usage()  # of a reply that must still be paid for

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after

    @property
    def is_bad_request(self) -> bool:
        """Whether the server answered 400, 415 or 422, and Handrail could not tell what in the request it refused."""
        return type(self) is ModelError and self.refusal.startswith(("400 ", "415 ", "422 "))


class Unavailable(ModelError):
    """The server is down or busy, so every other request to it is likely to fail too."""


class RateLimit(Unavailable, Throttled):
    """The provider works, and takes requests only more slowly. A run waits for that, and counts no failure."""


class Filtered(ModelError):
    """The provider will not take this request in any form."""


class TooLong(ModelError):
    """`share` is how much of the request would have fitted, if the server's figures say."""

    def __init__(self, message: str, share: float | None = None) -> None:
        super().__init__(message)
        self.share = share


class NoTools(ModelError):
    """The request offers tools, and the model or its server takes none."""


class CannotSee(ModelError):
    """The request has a picture or a file of a kind that the model does not take."""

    def __init__(self) -> None:
        super().__init__("This model cannot look at such pictures or files. Choose one that can.")


class UnreadableCall(ModelError):
    """What the server said of it is not quoted, since it may hold the model's reasoning."""

    def __init__(self) -> None:
        super().__init__("The model wrote a call that its server could not read.", 0)


class UnreadableReply(Unavailable):
    def __init__(self) -> None:
        super().__init__("The server's reply is not a chat completion. Check the model's address.", 0)


class UnsendableDetails(ModelError):
    def __init__(self) -> None:
        super().__init__("The model's address or key holds characters that cannot be sent. Enter it again.")


def error_for(status: int, body: Any, headers: Mapping[str, str], key: str = "", known_as: str = "") -> ModelError:
    """The failure that a refusal stands for. `known_as` is OpenAI's code for it, if the library recognised it."""
    whole = as_text(body)[:4000]
    error = _classify(status, _innermost_error(body), whole, headers, key, known_as)
    error.refusal = f"{status} {whole}"
    return error


def blame_on_media(error: ModelError) -> ModelError:
    """The error to raise for a failed request that had pictures or files, which may be its cause."""
    if _NO_VISION.search(error.refusal):
        return CannotSee()
    if error.is_bad_request:
        error.args = (f"The request has pictures or files, which this model may not take. {error}",)
    return error


def _innermost_error(body: Any) -> Any:
    """Unwrap an error body. Gemini puts it in a list, and OpenRouter has the provider's own inside its metadata."""
    match body:
        case [first, *_]:
            return _innermost_error(first)
        case {"error": dict(inner)} | {"metadata": {"raw": str(inner)}}:
            return _innermost_error(inner)
        case {"error": str(inner)} if not body.get("message"):
            return inner
        case str() if body.startswith("{"):
            with suppress(BadJson):
                return _innermost_error(parse_json(body))
    return body


def _classify(status: int, error: Any, whole: str, headers: Mapping[str, str], key: str, known_as: str) -> ModelError:
    """Choose the kind of error, and its message, from a refusal's status, body and headers."""
    fields = error if isinstance(error, dict) else {}
    said = as_text(fields.get("message") or error or "")
    said = make_redactor(key)(said.replace(key, "[the key]") if key else said)[:4000]
    signs = f"{known_as} {fields.get('code')} {fields.get('type')} {said}"
    if status == 400 and (known_as == "invalid_api_key" or "API_KEY_INVALID" in whole):  # as Gemini answers
        status = 401
    # A refusal of the key often quotes part of it, and a web page says nothing that helps.
    quote = "" if status == 401 or said.lstrip()[:1] in ("", "<") else f" It said: {shorten(clean_text(said), 300)}"
    if _GARBLED.search(signs):
        return UnreadableCall()
    if status == 402 or _NO_CREDIT.search(signs):
        return ModelError("The account with the model's provider has run out of credit.")
    if status == 429 and _NO_QUOTA.search(whole):
        return ModelError(f"The account with the model's provider has used up its quota.{quote}")
    if fields.get("code") == "content_filter" or '"flagged_input"' in whole:
        return Filtered("The provider's content filter refused the request.")
    if status == 413 or _TOO_LONG.search(signs):
        return _too_long_error(
            _token_count(fields.get("n_ctx"), _LIMIT, said), _token_count(fields.get("n_prompt_tokens"), _SENT, said)
        )
    if _NO_TOOLS.search(said):
        return NoTools(f"This model cannot call tools, or its server was started without them.{quote}")
    cause = _CAUSES.get(
        status, f"The model's server {'failed' if status >= 500 else 'refused the request'} ({status})."
    )
    if status not in (408, 409, 429) and status < 500:
        return ModelError(cause + quote)
    if (wait := requested_wait_seconds(headers, said, whole)) > MAX_WAIT_SECONDS:
        cause += f" It asks for a wait of about {_format_duration(wait)}."
    if status == 429 and wait <= MAX_UNSERVED_SECONDS:
        return RateLimit(cause + quote, wait or seconds_to_reset(headers, whole))
    return Unavailable(cause + quote, wait)


def _too_long_error(limit: int, sent: int) -> TooLong:
    has_both = 0 < limit < sent
    figures = f": it has {sent:,} tokens, and the limit is {limit:,}" if has_both else ""
    message = f"The request is too long for the model{figures}. Give it less to read, or use a model that takes more."
    return TooLong(message, limit / sent if has_both else None)


def _token_count(reported: Any, pattern: re.Pattern[str], said: str) -> int:
    """The `reported` count if it is plausible, else the one that `pattern` finds in the server's words, else 0."""
    if isinstance(reported, int) and 0 < reported < 10**9:
        return reported
    return int(found[1]) if (found := pattern.search(said)) else 0


def _format_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"
