"""What a model was sent in one turn of a run, rebuilt from the journal."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from workflows.blocks import label_of, settings_of
from workflows.engine import journal
from workflows.engine.conversation import Context, Conversation
from workflows.engine.events import Alarm, ModelFailed, ModelReplied
from workflows.engine.journal import JournalLine
from workflows.engine.tokens import tokens_of
from workflows.engine.turns import earlier_turns
from workflows.lib.values import BadJson, Json, in_words, parse_json
from workflows.llm.messages import Message, as_json
from workflows.models import Entry, Run


@dataclass(frozen=True)
class DisplayMessage:
    """One message, for people. Each of `calls` is a tool's name and its arguments."""

    title: str
    icon: str
    content: Any
    calls: list[tuple[str, Any]]
    tokens: int
    is_shortened: bool = False


@dataclass(frozen=True)
class PromptSnapshot:
    """What a model was sent in one turn. Turns count from 1 through the whole run; a failed request is one too."""

    number: int
    turns: int
    block: str
    is_agent: bool
    outcome: JournalLine
    messages: list[Message]
    tools: list[Json]
    shape: Json | None
    budget: int | None
    shown: list[DisplayMessage]

    @property
    def tokens(self) -> int:
        return tokens_of(self.messages, self.tools)

    def request(self) -> Json:
        """The request in Chat Completions form, without the model's name."""
        request: Json = {"messages": as_json(self.messages)}
        if self.tools:
            request["tools"] = [{"type": "function", "function": definition} for definition in self.tools]
        return request


def rebuild_prompt(run: Run, number: int) -> PromptSnapshot | None:
    """Rebuild what the model was sent in the run's turn of this number. None if there is no such turn."""
    entries = Entry.objects.filter(run=run, type__in=(ModelReplied.type, ModelFailed.type))
    turns = list(entries.order_by("seq").values_list("seq", flat=True))
    if not 1 <= number <= len(turns):
        return None
    *before, outcome = journal.read(run.pk, until=turns[number - 1])
    if _is_nudge_after_request(before[-1], outcome):
        before.pop()
    visit = journal.fold(before, earlier_turns(run)).visits[-1]
    block, context = run.version.file.block[visit.block], visit.context
    settings, messages = settings_of(block), context.messages(visit.conversation)
    return PromptSnapshot(
        number=number,
        turns=len(turns),
        block=label_of(block),
        is_agent=settings.is_agent,
        outcome=outcome,
        messages=messages,
        tools=context.tools,
        shape=settings.shape(),
        budget=settings.context_budget(),
        shown=list(_titled_messages(messages, context, visit.conversation)),
    )


def _is_nudge_after_request(line: JournalLine, outcome: JournalLine) -> bool:
    """Whether the line is the nudge that ended a slow model's wait: before the failure, but after the request."""
    is_overdue = isinstance(outcome.event, ModelFailed) and outcome.event.reason.startswith("No answer came")
    return is_overdue and isinstance(line.event, Alarm)


def _titled_messages(messages: list[Message], context: Context, conversation: Conversation) -> Iterator[DisplayMessage]:
    task, tools = conversation.messages[context.task_at], dict[str, str]()
    shortened = [message for number, message in context.window(conversation).items() if number in context.shortened]
    is_history = True
    for message in messages:
        role, content = message.role, message.as_json()["content"]
        tools |= {call.id: in_words(call.tool) for call in message.calls}
        if role == "system":
            title, icon = "Instructions", "clipboard-list"
        elif message is task:
            title, icon, is_history = "Task", "inbox", False
        elif is_history and role != "tool":
            whose = "the requester" if role == "user" else "its calls" if message.calls else "the reply"
            title, icon = f"Earlier in the chat: {whose}", "message-circle"
        elif role == "assistant":
            title, icon = "Its own earlier turn", "bot"
        elif role == "tool":
            title, icon, content = f"Result of {tools[message.call_id]}", "corner-down-right", _parse_if_json(content)
        elif content == context.note:
            title, icon = "Note in place of the earlier turns", "layers"
        elif content == context.cue:
            title, icon = "Kept in view", "focus"
        else:
            title, icon = "Note", "message-circle"
        calls = [(tools[call.id], call.arguments) for call in message.calls]
        yield DisplayMessage(title, icon, content, calls, tokens_of([message]), message in shortened)


def _parse_if_json(text: str) -> Any:
    """The object or list that the text holds as JSON. Any other text, a JSON scalar too, is returned as it is."""
    with suppress(BadJson):
        if isinstance(found := parse_json(text), dict | list):
            return found
    return text
