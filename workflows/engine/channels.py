"""The channel (chat, form, API and so on) by which a run's request came and its answer goes back."""

from dataclasses import dataclass

from workflows.lib.values import MAX_SHOWN_CHARACTERS
from workflows.models import Run, Via

MAX_CHAT_MESSAGE_LENGTH = 10_000


@dataclass(frozen=True)
class Channel:
    """`nature` describes it to the agent. An answer over `longest` characters would be cut; 0 is no limit."""

    name: str
    nature: str
    longest: int = 0
    is_awaited: bool = False  # a person is looking at the page on which the answer will come


_ONE_WAY = "Nobody can answer a question in your reply."
_CHANNELS: dict[str, Channel] = {
    Via.CHAT: Channel("a chat", "The requester is waiting, and can reply.", MAX_CHAT_MESSAGE_LENGTH, is_awaited=True),
    Via.FORM: Channel("a form", f"The requester gets one answer. {_ONE_WAY}", MAX_SHOWN_CHARACTERS, is_awaited=True),
    Via.API: Channel("the API", f"A program gets the answer. {_ONE_WAY}"),
    Via.WEBHOOK: Channel("a webhook", f"A program sent the request. {_ONE_WAY}"),
    Via.SCHEDULE: Channel("a schedule", f"There is no requester. {_ONE_WAY}"),
}
_PARENT_RUN = Channel("another run", f"Your answer is a part of its work. {_ONE_WAY}")
_BY_HAND = Channel(
    "Handrail's own pages", f"A colleague reads the answer there. {_ONE_WAY}", MAX_SHOWN_CHARACTERS, is_awaited=True
)


def channel_of(run: Run) -> Channel:
    if run.parent_id:
        return _PARENT_RUN
    return _CHANNELS.get(Via.CHAT if run.turn else run.via, _BY_HAND)
