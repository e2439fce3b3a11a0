"""A recorded conversation as the events and intents that the engine would have given its guard."""

from collections import deque
from collections.abc import Iterator, Sequence

from monitor.replay.guesses import effect_of, is_error
from monitor.replay.recordings import Call, Message
from workflows.engine.events import AgentBriefed, CallFinished, CallPlanned, Event, ModelReplied, RunStarted
from workflows.engine.guard import Answering, Calling, Intent, Thinking
from workflows.lib.values import BadJson, Json, parse_json

REMEMBERED_TURNS = 20  # as many as a live chat remembers


def steps_of(messages: Sequence[Message]) -> Iterator[tuple[int, Event | Intent]]:
    """Each with the index of its message."""
    said: deque[Json] = deque(maxlen=2 * REMEMBERED_TURNS)
    for at, message in enumerate(messages):
        if message.role == "user":
            # As in a live chat, each starts a run, which is told what was said before.
            yield at, RunStarted({"message": message.text}, list(said) or None)
        elif message.role in ("system", "developer"):
            yield at, AgentBriefed(message.text, "")
        elif message.role == "assistant":
            yield from ((at, step) for step in _turn(at, message, _results_after(at, messages)))
        if message.role in ("user", "assistant") and not message.calls:
            said.append({"role": message.role, "content": message.text})
    if messages and messages[-1].role == "tool":
        # The log was cut off where the model would have been asked again.
        yield len(messages) - 1, Thinking()


def _turn(at: int, message: Message, results: list[Message]) -> Iterator[Event | Intent]:
    yield Thinking()
    yield ModelReplied(message.text, calls=len(message.calls))
    if not message.calls:
        yield Answering(message.text)
    # Logs leave ids out and use them twice, so each call gets one of its own.
    planned = [_planned(f"{at}.{number}", call) for number, call in enumerate(message.calls)]
    yield from planned
    for call, result in zip(planned, _paired(message.calls, results), strict=True):
        if not call.fault:
            yield Calling(call)
        yield _finished(call, result)


def _planned(call_id: str, call: Call) -> CallPlanned:
    fault = "Its arguments are not a JSON object." if call.arguments is None else ""
    return CallPlanned(call_id, call.tool, call.arguments or {}, effect_of(call.tool), fault)


def _finished(call: CallPlanned, message: Message | None) -> CallFinished:
    if message is None:
        return CallFinished(call.call, "error" if call.fault else "unknown")
    try:
        result = parse_json(message.text)
    except BadJson:
        result = message.text
    return CallFinished(call.call, "error" if call.fault or message.is_error or is_error(result) else "ok", result)


def _results_after(at: int, messages: Sequence[Message]) -> list[Message]:
    end = next((n for n in range(at + 1, len(messages)) if messages[n].role == "assistant"), len(messages))
    return [message for message in messages[at + 1 : end] if message.role == "tool"]


def _paired(calls: Sequence[Call], results: list[Message]) -> list[Message | None]:
    """Each call's result: by id where the log has ids that match, and otherwise in order."""
    ids = {call.id for call in calls}
    waiting: dict[str, list[Message]] = {}
    for result in reversed(results):
        waiting.setdefault(result.answers if result.answers in ids else "", []).append(result)
    queues = (waiting.get(call.id) or waiting.get("") for call in calls)
    return [queue.pop() if queue else None for queue in queues]
