"""An agent's conversation, and the part of it that its model is sent. Both are folded from the journal."""

import json
from dataclasses import dataclass, field, replace
from typing import Literal

from workflows.engine import events
from workflows.engine.tokens import tokens_of
from workflows.lib.arguments import without_arguments
from workflows.lib.values import Json, as_text, is_file_value
from workflows.llm.messages import Media, Message, Text, ToolCall, from_history, system, tool_result, user

_RESULT_PREFIXES = {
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


def with_speaker(said: events.Said) -> str:
    """A remark with who said it. The words are quoted, so that nobody can pass theirs off as the other's."""
    speaker = "The operator said to the requester" if said.by else "The requester said"
    return f"{speaker}: {json.dumps(said.text, ensure_ascii=False)}"


def result_text(end: events.CallFinished) -> str:
    """How a call ended, as the model is told."""
    text = as_text(end.result)
    if is_file_value(end.result):
        text = f"The reply is a file, which has been kept. You cannot see what is in it. Its size is in bytes: {text}"
    return (_RESULT_PREFIXES[end.outcome] + text).strip() or "(The reply was empty.)"


def text_of(message: Message) -> str:
    calls = (f"{call.tool} {call.arguments_json}" for call in message.calls)
    return "\n".join(filter(None, (message.text, *calls)))


@dataclass(frozen=True)
class HumanInput:
    """Words of a person. `at` is how many messages there were by then."""

    kind: Literal["guidance", "requester", "operator", "lesson"]
    text: str
    at: int


@dataclass
class Conversation:
    """An agent's messages. Providers need each call's reply straight after it, so notes wait until all have one."""

    messages: list[Message] = field(default_factory=list)
    recalled: list[Message] = field(default_factory=list)  # of earlier turns; set before the briefing
    heard: list[HumanInput] = field(default_factory=list)
    results: dict[str, int] = field(default_factory=dict)  # a call → the message with its result
    last_reply: int | None = None
    last_words: str = ""
    is_resumed: bool = False  # a person has decided something since the last reply
    _passages: str = ""
    _unanswered: int = 0
    _notes: list[str] = field(default_factory=list)
    _inner: set[str] = field(default_factory=set)
    _unfilled: set[str] = field(default_factory=set)
    _sizes: list[int] = field(default_factory=list, compare=False)

    def sizes(self) -> list[int]:
        """The estimated tokens of each message. Each is measured once, however many turns it is sent in."""
        self._sizes += (tokens_of([message]) for message in self.messages[len(self._sizes) :])
        return self._sizes

    def apply(self, event: events.Event) -> None:
        """Folds an event into the messages. Notes for the agent are held back until every call has its result."""
        match event:
            case events.AgentBriefed():
                # Instructions may hold values that differ from run to run, so they come second.
                if prompt := "\n\n".join(filter(None, (event.guidance, event.instructions))):
                    self.messages.append(system(prompt))
                media = (Media(**part) for part in event.media or ())
                self.messages += [*from_history(event.history or ()), *self.recalled, user(event.task, *media)]
            case events.ModelCorrected():
                self._notes.append(event.note)
            case events.SkillUsed() if event.told:
                self._notes.append(f"{event.told}\n{as_text(event.loaded)}" if event.loaded else event.told)
            case events.CallPlanned() if event.within:
                self._inner.add(event.call)
            case events.CallFinished() if event.call in self._inner:
                self._inner.remove(event.call)
            case events.PassagesRead():
                self._passages = "".join(
                    f"\n\n[Text {number}, from character {start}]\n{text_of(self.messages[number])[start:end]}"
                    for number, start, end in event.passages
                )
            case events.LessonGiven():
                self.heard.append(HumanInput("lesson", event.text, len(self.messages)))
                self._notes.append(f"A lesson from a like case, to follow where it fits: {event.text}")
            case events.ModelReplied():
                self.last_reply, self.is_resumed = len(self.messages), False
                self.last_words = event.text or self.last_words
                self.messages.append(
                    Message("assistant", (Text(event.text),), "", event.reasoning, event.provider_data)
                )
                self._unanswered = event.calls
            case events.CallPlanned() if event.call in self._unfilled:
                pass  # it is only planned again, with its fixed inputs
            case events.CallPlanned() if self.messages:
                self._unfilled.update([event.call] if event.is_unfilled else ())
                asked = without_arguments(event.arguments, event.fixed or ())
                turn, call = self.messages[-1], ToolCall(event.call, event.tool, asked)
                self.messages[-1] = replace(turn, parts=(*turn.parts, call))
                del self._sizes[len(self.messages) - 1 :]
            case events.CallFinished() if self.messages:
                content, self._passages = result_text(event) + self._passages, ""
                self.results[event.call] = len(self.messages)
                self.messages.append(tool_result(event.call, content))
                self._unanswered -= 1
            case events.Alarm(mode="nudge", call=""):
                self._notes.append(f"Note from the monitor: {event.advice}")
            case events.Said():
                self.heard.append(HumanInput("operator" if event.by else "requester", event.text, len(self.messages)))
                self._notes.append(with_speaker(event))
            case events.Decided():
                self.is_resumed = True
                if event.arguments is not None:
                    edited = as_text(event.arguments)
                    self._notes.append(f"Note from the operator: I changed the held call's arguments to {edited}.")
                if event.guidance:
                    self.heard.append(HumanInput("guidance", event.guidance, len(self.messages)))
                    self._notes.append(f"Guidance from the operator: {event.guidance}")
        if self.messages and not self._unanswered:
            self.flush_notes()

    def hand_back(self, decision: events.Decided) -> None:
        """Tells the agent that an operator has handed the request back to it."""
        self._notes.append(_HANDED_BACK)
        self.apply(decision)

    def flush_notes(self) -> None:
        if self._notes:
            self.messages.append(user("\n\n".join(self._notes)))
            self._notes.clear()


@dataclass
class Context:
    """What the model is sent in its next turn. It is folded from the journal, so any turn's can be shown again.

    In order: instructions, chat history, task, `note`, later messages, `cue`. What changes most comes last.
    Its fields are replaced and never changed in place, so that a copy of it is cheap.
    """

    definitions: dict[str, Json] = field(default_factory=dict)
    offered: list[str] = field(default_factory=list)
    tool_sizes: dict[str, int] = field(default_factory=dict)  # of those offered, in estimated tokens
    history_at: int = 0
    task_at: int = 0
    since: int = 0
    shortened: dict[int, events.MessageShortened] = field(default_factory=dict)
    note: str = ""
    cue: str = ""
    counted: "tuple[Context, int] | None" = None  # as it was at the last reply, and the tokens that the server counted

    def apply(self, event: events.Event) -> None:
        match event:
            case events.AgentBriefed():
                self.definitions = {tool["name"]: tool for tool in event.tools or ()}
                self._offer_tools(list(self.definitions))
                self.since = self.history_at = int(bool(event.guidance or event.instructions))
                self.task_at = self.history_at + len(event.history or ()) + event.recalled
            case events.ToolsOffered():
                self.definitions = self.definitions | {tool["name"]: tool for tool in event.tools or ()}
                self._offer_tools(event.names)
            case events.MessageShortened():
                self.shortened = self.shortened | {event.message: event}
            case events.ContextCompacted():
                self.since, self.note = event.since, event.note
                self.shortened = {number: cut for number, cut in self.shortened.items() if number >= event.since}
            case events.FocusChanged():
                self.cue = event.cue
            case events.ModelReplied():
                self.counted = (replace(self, counted=None), event.tokens_in) if event.tokens_in else None

    @property
    def tools(self) -> list[Json]:
        return [self.definitions[name] for name in self.offered]

    @property
    def is_abridged(self) -> bool:
        return bool(self.note or self.shortened)

    def pinned(self, conversation: Conversation) -> list[Message]:
        """The instructions and the task, which are always sent whole."""
        return [*conversation.messages[: self.history_at], conversation.messages[self.task_at]]

    def window(self, conversation: Conversation, until: int | None = None) -> dict[int, Message]:
        """The messages that the model still sees, other than the pinned ones, by their number."""
        whole = conversation.messages
        return {
            number: as_shortened(whole[number], cut) if (cut := self.shortened.get(number)) else whole[number]
            for number in range(self.since, len(whole) if until is None else until)
            if number != self.task_at
        }

    def sizes(self, conversation: Conversation, until: int | None = None) -> dict[int, int]:
        """The estimated tokens of each message in the `window`, by its number."""
        sizes = dict(enumerate(conversation.sizes()[self.since : until], self.since))
        sizes.pop(self.task_at, None)
        for number in sizes.keys() & self.shortened.keys() if self.shortened else ():
            sizes[number] = tokens_of([as_shortened(conversation.messages[number], self.shortened[number])])
        return sizes

    def pinned_size(self, conversation: Conversation) -> int:
        sizes = conversation.sizes()
        return sum(sizes[: self.history_at]) + sizes[self.task_at]

    def size(self, conversation: Conversation, until: int | None = None) -> int:
        """The estimated tokens of the whole request: its `messages` and its `tools`."""
        fixed = self.pinned_size(conversation) + sum(self.tool_sizes.values())
        notes = tokens_of([*as_note(self.note), *as_note(self.cue)])
        return fixed + notes + sum(self.sizes(conversation, until).values())

    def messages(self, conversation: Conversation, until: int | None = None) -> list[Message]:
        """What the model is sent: instructions, kept history, task, note, later messages and cue, with cuts applied."""
        *instructions, task = self.pinned(conversation)
        shown = conversation.messages[:until]
        for number, cut in self.shortened.items():
            if number < len(shown):
                shown[number] = as_shortened(shown[number], cut)
        history, later = shown[self.since : self.task_at], shown[max(self.since, self.task_at + 1) :]
        return [*instructions, *history, task, *as_note(self.note), *later, *as_note(self.cue)]

    def _offer_tools(self, names: list[str]) -> None:
        self.offered, self.tool_sizes = names, {name: tokens_of([], [self.definitions[name]]) for name in names}


def as_note(text: str) -> list[Message]:
    return [user(text)] if text else []


def as_shortened(message: Message, cut: events.MessageShortened) -> Message:
    """The message with its text and arguments cut short. What its provider attached to it stays whole."""
    text = Text(f"{message.text[: cut.keep]}\n{cut.note}".lstrip())
    return replace(message, parts=(text, *(_with_short_arguments(call, cut.keep) for call in message.calls)))


def _with_short_arguments(call: ToolCall, keep: int) -> ToolCall:
    """The call with each argument cut to `keep` characters. They stay a JSON object, because servers parse them."""
    arguments = {
        name: value if len(text := as_text(value)) <= keep else f"{text[:keep]}…"
        for name, value in call.arguments.items()
    }
    return replace(call, arguments=arguments)
