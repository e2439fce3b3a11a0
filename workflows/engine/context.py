"""What the model is sent in its next turn. It is folded from the journal, so any turn's can be shown again."""

from dataclasses import dataclass, field, replace

from workflows.engine.conversation import Conversation
from workflows.engine.events import (
    AgentBriefed,
    ContextCompacted,
    Event,
    FocusChanged,
    MessageShortened,
    ModelReplied,
    ToolsOffered,
)
from workflows.engine.tokens import tokens_of
from workflows.lib.values import Json, as_text
from workflows.llm.messages import Message, Text, ToolCall, user


@dataclass
class Context:
    """In order: instructions, chat history, task, `note`, later messages, `cue`. What changes most comes last.

    Its fields are replaced and never changed in place, so that a copy of it is cheap.
    """

    definitions: dict[str, Json] = field(default_factory=dict)
    offered: list[str] = field(default_factory=list)
    tool_sizes: dict[str, int] = field(default_factory=dict)  # of those offered, in estimated tokens
    history_at: int = 0
    task_at: int = 0
    since: int = 0
    shortened: dict[int, MessageShortened] = field(default_factory=dict)
    note: str = ""
    cue: str = ""
    counted: "tuple[Context, int] | None" = None  # as it was at the last reply, and the tokens that the server counted

    def apply(self, event: Event) -> None:
        match event:
            case AgentBriefed():
                self.definitions = {one["name"]: one for one in event.tools or ()}
                self._offer(list(self.definitions))
                self.since = self.history_at = int(bool(event.guidance or event.instructions))
                self.task_at = self.history_at + len(event.history or ())
            case ToolsOffered():
                self.definitions = self.definitions | {one["name"]: one for one in event.tools or ()}
                self._offer(event.names)
            case MessageShortened():
                self.shortened = self.shortened | {event.message: event}
            case ContextCompacted():
                self.since, self.note = event.since, event.note
                self.shortened = {number: how for number, how in self.shortened.items() if number >= event.since}
            case FocusChanged():
                self.cue = event.cue
            case ModelReplied():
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
        """The other messages that are in view, by their number."""
        whole = conversation.messages
        return {
            number: as_shortened(whole[number], how) if (how := self.shortened.get(number)) else whole[number]
            for number in range(self.since, len(whole) if until is None else until)
            if number != self.task_at
        }

    def sizes(self, conversation: Conversation, until: int | None = None) -> dict[int, int]:
        """Of the messages of the `window`, in estimated tokens."""
        sizes = dict(enumerate(conversation.sizes()[self.since : until], self.since))
        sizes.pop(self.task_at, None)
        for number in sizes.keys() & self.shortened.keys() if self.shortened else ():
            sizes[number] = tokens_of([as_shortened(conversation.messages[number], self.shortened[number])])
        return sizes

    def pinned_size(self, conversation: Conversation) -> int:
        sizes = conversation.sizes()
        return sum(sizes[: self.history_at]) + sizes[self.task_at]

    def size(self, conversation: Conversation, until: int | None = None) -> int:
        """Of the whole request: its `messages` and its `tools`."""
        fixed = self.pinned_size(conversation) + sum(self.tool_sizes.values())
        notes = tokens_of([*as_note(self.note), *as_note(self.cue)])
        return fixed + notes + sum(self.sizes(conversation, until).values())

    def messages(self, conversation: Conversation, until: int | None = None) -> list[Message]:
        *instructions, task = self.pinned(conversation)
        shown = conversation.messages[:until]
        for number, how in self.shortened.items():
            if number < len(shown):
                shown[number] = as_shortened(shown[number], how)
        history, later = shown[self.since : self.task_at], shown[max(self.since, self.task_at + 1) :]
        return [*instructions, *history, task, *as_note(self.note), *later, *as_note(self.cue)]

    def _offer(self, names: list[str]) -> None:
        self.offered, self.tool_sizes = names, {name: tokens_of([], [self.definitions[name]]) for name in names}


def as_note(text: str) -> list[Message]:
    return [user(text)] if text else []


def as_shortened(message: Message, how: MessageShortened) -> Message:
    """What its provider attached to it stays whole."""
    text = Text(f"{message.text[: how.keep]}\n{how.note}".lstrip())
    return replace(message, parts=(text, *(_with_short_arguments(call, how.keep) for call in message.calls)))


def _with_short_arguments(call: ToolCall, keep: int) -> ToolCall:
    """They stay a JSON object, because servers parse them."""
    arguments = {
        name: value if len(text := as_text(value)) <= keep else f"{text[:keep]}…"
        for name, value in call.arguments.items()
    }
    return replace(call, arguments=arguments)
