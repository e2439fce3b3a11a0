"""A model's reply, the checks that it is a whole one, and how stray reasoning is kept out of its answer."""

import re
from collections.abc import Sized
from dataclasses import dataclass, field, replace
from typing import Any

from workflows.lib.values import BadJson, Json, as_text, parse_json, shorten
from workflows.llm.failures import Filtered, ModelError, TooLong, Unavailable, UnreadableCall
from workflows.llm.messages import Message, Text, ToolCall
from workflows.llm.prices import Billed, Charge, Usage

MAX_CALLS = 100
MIN_WINDOW_TOKENS = 1000  # a smaller count is of what the server had not cached
EXACT_ENDINGS = ("malformed_function_call", "unexpected_tool_call", "repetition")
_CUT_OFF = "The reply was cut off at its length limit during this call. Send it again, whole."
_RAW_CALL = re.compile(r"^(<tool_call>|\[TOOL_CALLS\])", re.MULTILINE)


@dataclass(frozen=True)
class Reply(Billed):
    """`provider_data` is what the provider attached to this turn, and wants back with it."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    usage: Usage = field(default_factory=Usage)
    provider_data: Json | None = None
    charge: Charge | None = None

    def as_message(self) -> Message:
        """The reply as a message, for use outside a run. A run gives calls their missing ids as it journals them."""
        calls = (replace(call, id=call.id or f"call{number:05}") for number, call in enumerate(self.calls, 1))
        return Message("assistant", (Text(self.text), *calls), "", self.reasoning, self.provider_data)


def check_reply(reply: Reply, ending: str, refusal: str = "") -> Reply:
    """The reply, or a ModelError if `ending` or its content shows it unusable. A cut-off call only gets a fault."""
    if refusal:
        raise ModelError(f"The model refused: {shorten(refusal, 300)}")
    match ending:
        case "content_filter":
            raise Filtered("The provider's content filter stopped the model's reply.")
        case "malformed_function_call" | "unexpected_tool_call":
            raise UnreadableCall
        case "error":
            raise Unavailable("The model's server broke off the reply before its end.", 0)
        case "repetition":
            raise ModelError("The model kept repeating itself, so its server cut the reply off.", 0)
        case "length":
            reply = _mark_last_call_cut_off_or_raise(reply)
    if not reply.calls and (ending == "tool_call" or _RAW_CALL.search(reply.text)):
        raise ModelError("The model wrote a call that its server did not read as one. Check the server's settings.", 0)
    if not reply.calls and not reply.text.strip():
        raise ModelError("The model's reply was empty.", 0)
    check_call_count(reply.calls)
    return reply


def check_call_count(calls: Sized) -> None:
    if len(calls) > MAX_CALLS:
        raise ModelError(f"The model asked for more than {MAX_CALLS} calls in one turn.")


def parse_tool_call(identifier: str, name: str, arguments: Any) -> ToolCall:
    """A call from what the model wrote, with a safe name. `arguments`, JSON text or parsed, give a `fault` if bad."""
    identifier = identifier if re.fullmatch(r"[!-~]{1,200}", identifier) else ""
    # The name goes back to the provider in the history, where only these characters are accepted.
    tool = re.sub(r"[^A-Za-z0-9_-]", "_", name or "unnamed")[:64]
    try:
        parsed = parse_json(as_text(arguments).strip() or "{}")
    except BadJson as error:
        return ToolCall(identifier, tool, {}, f"The text of the arguments {error}. Send them again, whole.")
    if parsed is not None and not isinstance(parsed, dict):
        return ToolCall(identifier, tool, {}, "The arguments must be a JSON object.")
    return ToolCall(identifier, tool, parsed or {})


def _mark_last_call_cut_off_or_raise(reply: Reply) -> Reply:
    """For a reply that hit its length limit. With no call, raises ModelError (TooLong if it had no room)."""
    if reply.calls:  # some servers close the arguments of the last call, which then only looks whole
        return replace(reply, calls=(*reply.calls[:-1], replace(reply.calls[-1], fault=_CUT_OFF)))
    message = "The model's reply was cut off at its length limit."
    # A local server lets the reply have only what the request leaves of its window.
    is_crowded_out = reply.usage.tokens_in >= max(MIN_WINDOW_TOKENS, 4 * reply.usage.tokens_out)
    raise TooLong(message, 1) if is_crowded_out else ModelError(message)


_TAGS = "think|thinking|thought|reasoning|seed:think"
_OPENS = rf"<(?:{_TAGS})>|\[THINK\]|<\|channel\|>analysis<\|message\|>|<\|channel>thought"
_CLOSES = (
    rf"</(?:{_TAGS})>|\[/THINK\]|<channel\|>"
    r"|(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>"
)
_MARK = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}")


def split_reasoning(text: str) -> tuple[str, str]:
    """Split a reply's text into its answer and any reasoning left in it. A passage that is unclear is reasoning."""
    marks = [mark for mark in _MARK.finditer(text) if not _is_in_backticks(mark)]
    if not marks or _is_json_object(text):
        return text, ""
    last_close = max((mark.start() for mark in marks if not mark["opens"]), default=-1)
    answer: list[str] = []
    thought: list[str] = []
    position, is_thinking = 0, False
    for mark in marks:
        before = text[position : mark.start()]
        if mark["opens"]:
            begins_line = not before.strip() or before.rstrip(" \t").endswith("\n")
            if mark.start() > last_close and not begins_line:
                break  # it is only talking about the tag
            (thought if is_thinking else answer).append(before)
        elif is_thinking:
            thought.append(before)
        else:  # many chat templates put the opening tag in the prompt, so the reply has only the closing one
            thought += [*answer, before]
            answer = []
        position, is_thinking = mark.end(), bool(mark["opens"])
    (thought if is_thinking else answer).append(text[position:])
    return "".join(answer).strip(), "\n\n".join(filter(None, map(str.strip, thought)))


def _is_in_backticks(mark: re.Match[str]) -> bool:
    return mark.string[mark.start() - 1 : mark.start()] == "`" == mark.string[mark.end() : mark.end() + 1]


def _is_json_object(text: str) -> bool:
    """Whether the whole text is one JSON object, in which a tag is part of a value that the model has copied."""
    try:
        return isinstance(parse_json(text), dict)
    except BadJson:
        return False
