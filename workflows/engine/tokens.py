"""How many tokens a request takes. No model's tokenizer is at hand, so this errs on the high side."""

from collections.abc import Iterable, Sequence

from workflows.lib.values import Json, as_text
from workflows.llm.estimate import tokens_in
from workflows.llm.messages import Message

TOKENS_PER_MESSAGE = 12  # its role, and the marks that a server puts around it
TOKENS_PER_PICTURE = 1600  # and for a file, whose pages only the server counts


def tokens_of(messages: Iterable[Message], tools: Iterable[Json] = ()) -> int:
    total = sum(TOKENS_PER_MESSAGE + tokens_in(as_text(tool)) for tool in tools)
    for message in messages:
        said = [as_text(value) for name, value in message.as_json().items() if name != "role"]
        total += TOKENS_PER_MESSAGE + sum(map(tokens_in, said)) + TOKENS_PER_PICTURE * len(message.media)
    return total


def characters_in(text: str, tokens: int) -> int:
    """How many of the text's first characters fit in so many tokens."""
    length = min(len(text), max(tokens, 0) * 4)
    while length and (needed := tokens_in(text[:length])) > tokens:
        length = length * tokens // needed
    return length


def cut_to_tokens(text: str, tokens: int) -> str:
    return text if tokens_in(text) <= tokens else text[: characters_in(text, tokens - 2)] + "…"


def fair_share(sizes: Sequence[int], room: int) -> int:
    """The cap on each size that makes all fit in `room`. What the small ones leave goes to the large."""
    for place, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - place)):
            return share
        room -= size
    return max(sizes, default=0)
