"""The arithmetic of a token budget: how much room there is, and which messages must give way."""

from collections.abc import Mapping
from dataclasses import dataclass

from workflows.agent.skills.reading import READ
from workflows.engine.context import Context, as_note
from workflows.engine.conversation import Conversation
from workflows.engine.tokens import FOR_A_MESSAGE, tokens_of
from workflows.llm.messages import Message

LEAST_ROOM = 1500
MOST_MISCOUNT = 4
_READ_SIZE = tokens_of([], [READ.definition()])


@dataclass(frozen=True)
class Room:
    """In estimated tokens. `free` is for all but the instructions, the task and the tools, which take `fixed`."""

    fixed: int
    free: int
    is_over: bool

    @property
    def share(self) -> int:
        """The most that one result may take."""
        return self.free // 4

    @property
    def opening(self) -> int:
        return max(self.free // 12, 200)

    @property
    def note(self) -> int:
        return min(self.free // 4, 2500)


def room_in(context: Context, conversation: Conversation, budget: int) -> Room:
    """What cannot be dropped is never cut. If it leaves no room to work in, the rest gets half a budget on top."""
    tools = (size for name, size in context.tool_sizes.items() if name != READ.name)
    fixed = context.pinned_size(conversation) + sum(tools) + _READ_SIZE
    budget = int(budget / _miscount(context, conversation, budget))
    if budget - fixed >= max(LEAST_ROOM, budget // 8):
        return Room(fixed, budget - fixed, is_over=False)
    return Room(fixed, max(LEAST_ROOM, budget // 2), is_over=True)


def fits(context: Context, sizes: Mapping[int, int], room: Room) -> bool:
    return sum(sizes.values()) + tokens_of([*as_note(context.note), *as_note(context.cue)]) <= room.free


def spare_in(context: Context, room: Room) -> int:
    """What messages may take beside the cue and a note of full length."""
    return room.free - room.note - FOR_A_MESSAGE - tokens_of(as_note(context.cue))


def place_to_cut(messages: list[Message], sizes: Mapping[int, int], task_at: int, latest: int, spare: int) -> int:
    """The first message to keep. Half the room is left empty, so that the next turns only add to the request.

    The `latest` turn is kept if it fits at all. No cut falls between a call and its result, nor inside a turn of chat.
    """
    place, kept = len(messages), 0
    for number in reversed([*sizes]):
        kept += sizes[number]
        if kept > (spare if number >= latest else spare // 2):
            break
        role = messages[number].role
        if role == "user" or (role == "assistant" and number > task_at):
            place = number
    return place


def _miscount(context: Context, conversation: Conversation, budget: int) -> float:
    """By how much the server's count of the last request exceeded the estimate.

    In a short request the excess is mostly the server's own preamble, which will not grow with the rest.
    """
    if context.counted is None:
        return 1
    then, counted = context.counted
    estimated = then.size(conversation, conversation.last_reply)
    return min(1 + max(counted - estimated, 0) / max(estimated, budget // 8), MOST_MISCOUNT)
