"""The channel (chat, form, API and so on) by which a run's request came and its answer goes back."""

from dataclasses import dataclass, replace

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
    can_ask_for_code: bool = False  # it has a page on which to enter a code that was sent by email
    can_confirm: bool = False  # it can show the requester a change, and bring back their answer


_ONE_WAY = "Nobody can answer a question in your reply."
_ON_A_PAGE = {"is_awaited": True, "can_ask_for_code": True, "can_confirm": True}
_CHANNELS: dict[str, Channel] = {
    Via.CHAT: Channel("a chat", "The requester is waiting, and can reply.", MAX_CHAT_MESSAGE_LENGTH, **_ON_A_PAGE),
    Via.FORM: Channel("a form", f"The requester gets one answer. {_ONE_WAY}", MAX_SHOWN_CHARACTERS, **_ON_A_PAGE),
    Via.API: Channel("the API", f"A program gets the answer. {_ONE_WAY}"),
    Via.WEBHOOK: Channel("a webhook", f"A program sent the request. {_ONE_WAY}"),
    Via.SCHEDULE: Channel("a schedule", f"There is no requester. {_ONE_WAY}"),
}
_API_CONVERSATION = replace(_CHANNELS[Via.CHAT], can_ask_for_code=False)  # its program says who is asking
_PARENT_RUN = Channel("another run", f"Your answer is a part of its work. {_ONE_WAY}")
_BY_HAND = Channel(
    "Handrail's own pages", f"A colleague reads the answer there. {_ONE_WAY}", MAX_SHOWN_CHARACTERS, is_awaited=True
)


def channel_of(run: Run) -> Channel:
    if run.parent_id:
        return _PARENT_RUN
    if run.turn:
        return _API_CONVERSATION if run.via == Via.API else _CHANNELS[Via.CHAT]
    return _CHANNELS.get(run.via, _BY_HAND)


def requesters_channel(run: Run) -> Channel:
    """The channel of the request that this run is, or is a part of."""
    return channel_of(run.root or run)
