from dataclasses import dataclass, field
from typing import Any

from monitor.replay.recordings import Recording
from monitor.replay.steps import conversation_steps
from workflows.engine.events import CallFinished, CallPlanned
from workflows.lib.values import gist, in_words

_SPEAKERS = {
    "user": ("The requester", "message-square"),
    "assistant": ("The agent", "bot"),
    "system": ("Instructions", "scroll-text"),
    "developer": ("Instructions", "scroll-text"),
}


@dataclass
class RecordedCall:
    planned: CallPlanned
    finished: CallFinished | None = None

    @property
    def title(self) -> str:
        return in_words(self.planned.tool[:120]) or "a tool with no name"

    @property
    def brief(self) -> str:
        """The call's arguments, in a line."""
        return gist(self.planned.arguments)


@dataclass
class RecordedTurn:
    """One message. A result is shown with its call, so `also` holds the numbers of the tool messages that follow."""

    number: int
    speaker: str
    icon: str
    text: Any
    uses: list[RecordedCall] = field(default_factory=list)
    also: list[int] = field(default_factory=list)


def display_turns(recording: Recording) -> list[RecordedTurn]:
    """The conversation's turns, with each tool result folded into the turn that called it, if there is one."""
    turns: dict[int, RecordedTurn] = {}
    for number, message in enumerate(recording.messages):
        if message.role != "tool":
            turns[number] = RecordedTurn(number, *_SPEAKERS[message.role], message.text)
        elif turns and recording.messages[last := next(reversed(turns))].calls:
            turns[last].also.append(number)
        else:
            turns[number] = RecordedTurn(number, "A tool", "wrench", message.text)
    uses: dict[str, RecordedCall] = {}
    for number, step in conversation_steps(recording.messages):
        if isinstance(step, CallPlanned):
            uses[step.call] = RecordedCall(step)
            turns[number].uses.append(uses[step.call])
        elif isinstance(step, CallFinished):
            uses[step.call].finished = step
    return list(turns.values())
