"""The earlier turns of a conversation as an agent is shown them, and as the requester saw them.

Nothing here is stored again: a later turn reads the earlier ones' journals.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from workflows.engine.call import Call
from workflows.engine.conversation import result_text, with_speaker
from workflows.engine.events import Event, RunEnded, Said
from workflows.engine.tokens import tokens_of
from workflows.lib.values import Json, as_text, in_words
from workflows.llm.messages import Message, ToolCall, assistant, tool_result, user

REMEMBERED_TURNS = 20
REMEMBERED_CHARACTERS = 40_000
MAX_REPLY_LENGTH = 10_000
ENDING_WORDS = {
    "succeeded": "Done.",
    "failed": "Sorry, this could not be finished.",
    "cancelled": "This request was cancelled.",
}
_OUTCOME_WORDS = {"ok": "done", "supplied": "done", "unknown": "sent, with an unknown outcome"}


@dataclass(frozen=True)
class Reader:
    """The agent that is shown the earlier turns: its block's id, and the names of its tools."""

    block: str
    tools: Collection[str]

    @classmethod
    def of(cls, block: str, definitions: Sequence[Json]) -> "Reader":
        return cls(block, {tool["name"] for tool in definitions})


@dataclass(frozen=True)
class AgentWork:
    """What one agent was asked in a turn, and its messages that made calls."""

    task: str = ""
    rounds: Sequence[Message] = ()


@dataclass(frozen=True)
class Turn:
    """An earlier turn. `work` is by a block's id, and `guidance` by a call's."""

    run: int
    events: Sequence[Event]
    input: Json
    said: Sequence[Said]
    work: dict[str, AgentWork]
    calls: dict[str, Call]
    guidance: dict[str, str]
    ended: RunEnded | None
    cancellation_note: str = ""

    @property
    def request(self) -> str:
        """The turn's message, then as much of the end of what was said with a person as is remembered."""
        return self._with_remarks(request_text(self.input))

    def request_for(self, reader: Reader) -> str:
        """Likewise, but of several fields only what this agent was given: the builder may have kept the rest back."""
        if len(self.input) < 2:
            return self.request
        task = self.work.get(reader.block, AgentWork()).task
        return self._with_remarks(task or as_text(self.input.get("message")) or "(Another step took this request.)")

    def _with_remarks(self, message: str) -> str:
        parts = [message, *map(with_speaker, self.said)]
        while len(parts) > 1 and sum(map(len, parts)) > REMEMBERED_CHARACTERS - MAX_REPLY_LENGTH:
            del parts[1]
        return "\n\n".join(parts)

    @property
    def reply(self) -> str:
        """What the requester was answered."""
        if self.ended is None:
            return "(This has had no reply yet.)"
        if self.ended.status == "succeeded":
            return as_text(self.ended.output)[:MAX_REPLY_LENGTH] or ENDING_WORDS["succeeded"]
        return f"{ENDING_WORDS[self.ended.status]} {self.cancellation_note}".strip()


def request_text(given: Json) -> str:
    """A turn's input as its message: the text of a lone field, or else all of its fields."""
    return as_text(next(iter(given.values())) if len(given) == 1 else given)


def talk_in(turns: Sequence[Turn]) -> list[Json]:
    """The words of the latest whole turns that are remembered, each message with its role."""
    messages: list[Json] = []
    room = REMEMBERED_CHARACTERS
    for turn in reversed(turns[-REMEMBERED_TURNS:]):
        asked, reply = turn.request, turn.reply
        if (room := room - len(asked) - len(reply)) < 0:
            break
        messages[:0] = [{"role": "user", "content": asked}, {"role": "assistant", "content": reply}]
    return messages


def count_recalled(turns: Sequence[Turn], reader: Reader, tokens: int, per_message: int) -> int:
    """The number of messages in the latest whole turns that fit in `tokens`, if each message is cut to `per_message`.

    The last turn is always among them: without it, "yes please" means nothing.
    """
    count = 0
    for turn in reversed(turns):
        messages = recalled_messages([turn], reader)
        tokens -= sum(min(tokens_of([message]), per_message) for message in messages)
        if tokens < 0 and count:
            break
        count += len(messages)
    return count


def last_recalled(turns: Sequence[Turn], reader: Reader, count: int) -> list[Message]:
    """Exactly `count` messages, since events refer to later ones by number. Those of turns not at hand are blank."""
    messages = recalled_messages(turns, reader)[-count:] if count else []
    return [user("")] * (count - len(messages)) + messages


def recalled_messages(turns: Sequence[Turn], reader: Reader) -> list[Message]:
    """Each turn's request, this agent's calls and their results, a note of other steps' calls, and the reply.

    Notes and answers that were never sent are left out: they spoke of that turn alone.
    """
    messages: list[Message] = []
    taken: set[str] = set()
    for turn in turns:
        messages.append(user(turn.request_for(reader)))
        rounds = turn.work.get(reader.block, AgentWork()).rounds
        for asking in rounds:
            # A local server may use one id in every turn, and providers refuse an id that comes twice.
            ids = [f"p{len(taken) + n:08}" if call.id in taken else call.id for n, call in enumerate(asking.calls)]
            taken.update(ids)
            renamed = (replace(call, id=new) for call, new in zip(asking.calls, ids, strict=True))
            messages.append(replace(asking, parts=(*asking.parts[: -len(ids)], *renamed)))
            messages += [tool_result(new, _result_of(call, turn)) for call, new in zip(asking.calls, ids, strict=True)]
        if lines := list(_other_call_lines(turn, rounds, reader.tools)):
            messages.append(user("\n".join(["Note from Handrail: the workflow's other steps, as data:", *lines])))
        messages.append(assistant(turn.reply))
    return messages


def _result_of(asked: ToolCall, turn: Turn) -> str:
    """A call's result, with what a person changed or said, and how any fallback went."""
    call = turn.calls[asked.id]
    parts = [result_text(call.end) if call.end else "It is not known how this call ended."]
    if call.asked_as:
        parts.append(f"An operator first changed its arguments to {as_text(call.open_arguments)}.")
    if guidance := turn.guidance.get(asked.id):
        parts.append(f"The operator wrote: {guidance}")
    parts += [
        f"{inner.plan.tool} was called in its place: {result_text(inner.end)}"
        for inner in call.inner
        if inner.stands_in_for and inner.end
    ]
    return "\n".join(parts)


def _other_call_lines(turn: Turn, rounds: Sequence[Message], tools: Collection[str]) -> Iterator[str]:
    """The calls of blocks and other agents. Only those of its `tools` have values: the rest may be meant for staff."""
    own = {call.id for asking in rounds for call in asking.calls}
    for name, call in turn.calls.items():
        if name in own or call.plan.within in own or call.end is None:
            continue
        if call.plan.tool in tools:
            yield f"- {call.plan.tool} {as_text(call.open_arguments)}: {result_text(call.end)}"
        elif call.plan.effect != "read":
            outcome = "only simulated" if call.end.simulated else _OUTCOME_WORDS.get(call.end.outcome, "not done")
            yield f"- {in_words(call.plan.tool)}: {outcome}"
