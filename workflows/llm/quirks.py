"""What a server will not take, and the same request without it.

The library knows the rules of each named provider. These are for servers that it knows only by their address.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from workflows.llm.failures import Filtered, ModelError, TooLong
from workflows.llm.messages import Message, Request, assistant

_BRIDGE = assistant("I have the result.")


@dataclass(frozen=True)
class Quirk:
    """`sign` is in the refusal of a server that always refuses this, so a process need learn it only once."""

    avoid: Callable[[Request], Request]
    sign: re.Pattern[str]
    hint: re.Pattern[str] | None = None  # a refusal with only this may be about one request, and is not remembered


def _with_alternating_roles(request: Request) -> Request:
    """The instructions open the first message, neighbours of one side are joined, and the model follows a result.

    An operator's words are not added to the result itself, where they could not be told from what a service sent.
    """
    turns: list[Message] = []
    for message in request.messages:
        turn = replace(message, role="user") if message.role == "system" else message
        previous = turns[-1].role if turns else None
        if turn.role == previous != "tool":
            turn = replace(turn, parts=turns.pop().parts + turn.parts)
        elif (previous, turn.role) == ("tool", "user"):
            turns.append(_BRIDGE)
        turns.append(turn)
    return replace(request, messages=turns)


def _compile_pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.DOTALL)


# The patterns are searched in the status and the body, as in "400 {...}".
NO_RESPONSES_API = Quirk(
    lambda request: replace(request, api="chat_completions") if request.api == "responses" else request,
    _compile_pattern(
        r"\A(404|405|501) |OperationNotSupported|operation is unsupported|model not supported"
        r"|not supported with the Responses API|Responses API is not enabled|scopes: api\.responses\.write"
    ),
)
# The first that fits is tried first.
QUIRKS = (
    Quirk(
        _with_alternating_roles,
        _compile_pattern(
            r"system role (is )?not supported|does not support .{1,2}system|roles must alternate"
            r"|role .{1,2}user.{1,2} after role .{1,2}tool|system message must be at the beginning"
        ),
    ),
    Quirk(
        lambda request: replace(request, effort="none") if request.tools else request,
        _compile_pattern(
            r"\A4.*reasoning.effort.{1,200}\bnone\b.{0,200}tool|\A4.*tool.{1,200}reasoning.effort.{1,200}\bnone\b"
        ),
    ),
    Quirk(
        lambda request: replace(request, signs_calls=True) if request.api == "chat_completions" else request,
        _compile_pattern(r"\A400 .*missing a thought.signature"),
    ),
    Quirk(
        lambda request: replace(request, returns_provider_data=False),
        _compile_pattern(
            r"\A4(?=.*(reasoning_(content|details)|thinking_blocks|extra_content|['\"]reasoning\\?['\"]"
            r"|encrypted content))"
            r".*((un|not )supported|not (permitted|allowed)|extra_forbidden|unrecognized|unknown (field|param))"
        ),
        # What was signed for another account cannot be read after an admin changes the key.
        _compile_pattern(
            r"\A4.*(encrypted.content|item with id"
            r"|(invalid|corrupted).{0,20}signature|signature.{0,20}(invalid|not valid))"
        ),
    ),
    NO_RESPONSES_API,
    Quirk(
        lambda request: replace(request, shape=None),
        _compile_pattern(r"\A(?=.*response_format).*(unavailable|(not |un)supported|enabled only)"),
        # Servers refuse a schema in too many words to list.
        _compile_pattern(r"\A(400|405|422) |response.format|schema|grammar"),
    ),
)


def find_workaround(request: Request, error: ModelError) -> tuple[Quirk, bool] | None:
    """The quirk to try the request without, and whether the server is sure to have it."""
    if isinstance(error, TooLong | Filtered):
        return None
    for quirk in QUIRKS:
        is_sure = bool(quirk.sign.search(error.refusal))
        if (is_sure or (quirk.hint and quirk.hint.search(error.refusal))) and quirk.avoid(request) != request:
            return quirk, is_sure
    return None
