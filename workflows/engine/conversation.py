"""An agent's conversation, folded from the journal."""

import json
from dataclasses import dataclass, field, replace
from typing import Literal

from workflows.engine.events import (
    AgentBriefed,
    Alarm,
    CallFinished,
    CallPlanned,
    Decided,
    Event,
    LessonGiven,
    ModelCorrected,
    ModelReplied,
    PassagesRead,
    Said,
    SkillUsed,
)
from workflows.engine.tokens import tokens_of
from workflows.lib.values import as_text
from workflows.llm.messages import Media, Message, Text, ToolCall, from_history, system, tool_result, user

_OPENINGS = {
    "ok": "",
    "supplied": "A person gave this result: ",
    "error": "Error: ",
    "skipped": "This call was not made. ",
    "rejected": "A person refused this call, and it was not made. Do not try it again. ",
    "unknown": "This call was sent, but it is not known whether it took effect. Do not send it again. ",
}
_HANDED_BACK = (
    "A human operator has had this request, and now hands it back to you. The requester has seen no reply of yours "
    "to it yet. Go on from what was said, and do not ask for a person again unless something new calls for one."
)


def with_speaker(said: Said) -> str:
    """The words are quoted, so that nobody can pass theirs off as the other's."""
    speaker = "The operator said to the requester" if said.by else "The requester said"
    return f"{speaker}: {json.dumps(said.text, ensure_ascii=False)}"


def text_of(message: Message) -> str:
    calls = (f"{call.tool} {call.arguments_json}" for call in message.calls)
    return "\n".join(filter(None, (message.text, *calls)))


@dataclass(frozen=True)
class Heard:
    """Words of a person. `at` is how many messages there were by then."""

    kind: Literal["guidance", "requester", "operator", "lesson"]
    text: str
    at: int


@dataclass
class Conversation:
    """Providers need each call's reply straight after it, so notes wait until no call is unanswered."""

    messages: list[Message] = field(default_factory=list)
    heard: list[Heard] = field(default_factory=list)
    results: dict[str, int] = field(default_factory=dict)  # a call → the message with its result
    last_reply: int | None = None
    last_words: str = ""
    is_resumed: bool = False  # a person has decided something since the last reply
    _passages: str = ""
    _unanswered: int = 0
    _notes: list[str] = field(default_factory=list)
    _inner: set[str] = field(default_factory=set)
    _sizes: list[int] = field(default_factory=list, compare=False)

    def sizes(self) -> list[int]:
        """Of each message, in estimated tokens. Each is measured once, however many turns it is sent in."""
        self._sizes += (tokens_of([message]) for message in self.messages[len(self._sizes) :])
        return self._sizes

    def apply(self, event: Event) -> None:
        match event:
            case AgentBriefed():
                # Instructions may hold values that differ from run to run, so they come second.
                if standing := "\n\n".join(filter(None, (event.guidance, event.instructions))):
                    self.messages.append(system(standing))
                media = (Media(**part) for part in event.media or ())
                self.messages += [*from_history(event.history or ()), user(event.task, *media)]
            case ModelCorrected():
                self._notes.append(event.note)
            case SkillUsed() if event.told:
                self._notes.append(f"{event.told}\n{as_text(event.loaded)}" if event.loaded else event.told)
            case CallPlanned() if event.within:
                self._inner.add(event.call)
            case CallFinished() if event.call in self._inner:
                self._inner.remove(event.call)
            case PassagesRead():
                self._passages = "".join(
                    f"\n\n[Text {number}, from character {start}]\n{text_of(self.messages[number])[start:end]}"
                    for number, start, end in event.passages
                )
            case LessonGiven():
                self.heard.append(Heard("lesson", event.text, len(self.messages)))
                self._notes.append(f"A lesson from a like case, to follow where it fits: {event.text}")
            case ModelReplied():
                self.last_reply, self.is_resumed = len(self.messages), False
                self.last_words = event.text or self.last_words
                self.messages.append(
                    Message("assistant", (Text(event.text),), "", event.reasoning, event.provider_data)
                )
                self._unanswered = event.calls
            case CallPlanned() if self.messages:
                turn, call = self.messages[-1], ToolCall(event.call, event.tool, event.arguments)
                self.messages[-1] = replace(turn, parts=(*turn.parts, call))
                del self._sizes[len(self.messages) - 1 :]
            case CallFinished() if self.messages:
                content = (_OPENINGS[event.outcome] + as_text(event.result)).strip() or "(The reply was empty.)"
                content, self._passages = content + self._passages, ""
                self.results[event.call] = len(self.messages)
                self.messages.append(tool_result(event.call, content))
                self._unanswered -= 1
            case Alarm(mode="nudge", call=""):
                self._notes.append(f"Note from the monitor: {event.advice}")
            case Said():
                self.heard.append(Heard("operator" if event.by else "requester", event.text, len(self.messages)))
                self._notes.append(with_speaker(event))
            case Decided():
                self.is_resumed = True
                if event.arguments is not None:
                    edited = as_text(event.arguments)
                    self._notes.append(f"Note from the operator: I changed the held call's arguments to {edited}.")
                if event.guidance:
                    self.heard.append(Heard("guidance", event.guidance, len(self.messages)))
                    self._notes.append(f"Guidance from the operator: {event.guidance}")
        if self.messages and not self._unanswered:
            self.tell_notes()

    def hand_back(self, decision: Decided) -> None:
        self._notes.append(_HANDED_BACK)
        self.apply(decision)

    def tell_notes(self) -> None:
        if self._notes:
            self.messages.append(user("\n\n".join(self._notes)))
            self._notes.clear()
