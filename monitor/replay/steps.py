"""A recorded conversation, or a stored run's journal, as the events and intents that the engine gives its guard."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from monitor.replay.recordings import RecordedCall, RecordedMessage
from monitor.rules.tool_calls import tool_words
from workflows.engine import events
from workflows.engine.events import AgentBriefed, CallFinished, CallPlanned, Event, ModelReplied, RunStarted
from workflows.engine.guard import Answering, Calling, Intent, Passing, Proceeding, Thinking, Waiting
from workflows.engine.recall import REMEMBERED_TURNS
from workflows.graph.file import Effect
from workflows.lib.refusals import judge_reply
from workflows.lib.values import BadJson, Json, parse_json

EARLIER = -1  # in place of a step's number, for an event of an earlier turn


def conversation_steps(messages: Sequence[RecordedMessage]) -> Iterator[tuple[int, Event | Intent]]:
    """Yield a conversation's events and intents, each with the index of its message."""
    said: deque[Json] = deque(maxlen=2 * REMEMBERED_TURNS)
    for at, message in enumerate(messages):
        if message.role == "user":
            # As in a live chat, each starts a run, which is told what was said before.
            yield at, RunStarted({"message": message.text}, list(said) or None)
        elif message.role in ("system", "developer"):
            yield at, AgentBriefed(message.text, "")
        elif message.role == "assistant":
            yield from ((at, step) for step in _assistant_turn_steps(at, message, _tool_results_after(at, messages)))
        if message.role in ("user", "assistant") and not message.calls:
            said.append({"role": message.role, "content": message.text})
    if messages and messages[-1].role == "tool":
        # The log was cut off where the model would have been asked again.
        yield len(messages) - 1, Thinking()


def _assistant_turn_steps(
    at: int, message: RecordedMessage, results: list[RecordedMessage]
) -> Iterator[Event | Intent]:
    yield Thinking()
    yield ModelReplied(message.text, calls=len(message.calls))
    if not message.calls:
        yield Answering(message.text)
    # Logs leave ids out and use them twice, so each call gets one of its own.
    planned = [_call_planned_event(f"{at}.{number}", call) for number, call in enumerate(message.calls)]
    yield from planned
    for call, result in zip(planned, _match_results_to_calls(message.calls, results), strict=True):
        if not call.fault:
            yield Calling(call)
        yield _call_finished_event(call, result)


def _call_planned_event(call_id: str, call: RecordedCall) -> CallPlanned:
    fault = "Its arguments are not a JSON object." if call.arguments is None else ""
    return CallPlanned(call_id, call.tool, call.arguments or {}, guess_effect(call.tool), fault)


def _call_finished_event(call: CallPlanned, message: RecordedMessage | None) -> CallFinished:
    """The call's end, with failure guessed from the result. With no `message` it is "unknown", unless faulty."""
    if message is None:
        return CallFinished(call.call, "error" if call.fault else "unknown")
    try:
        result = parse_json(message.text)
    except BadJson:
        result = message.text
    has_failed = call.fault or message.is_error or looks_like_error(result)
    if not has_failed and call.effect != "read":
        judged = judge_reply(result, is_write=True, tool=call.tool, arguments=call.arguments)
        has_failed = judged.outcome != "ok"
    return CallFinished(call.call, "error" if has_failed else "ok", result)


def _tool_results_after(at: int, messages: Sequence[RecordedMessage]) -> list[RecordedMessage]:
    end = next((n for n in range(at + 1, len(messages)) if messages[n].role == "assistant"), len(messages))
    return [message for message in messages[at + 1 : end] if message.role == "tool"]


def _match_results_to_calls(
    calls: Sequence[RecordedCall], results: list[RecordedMessage]
) -> list[RecordedMessage | None]:
    """Each call's result: by id where the log has ids that match, and otherwise in order."""
    ids = {call.id for call in calls}
    waiting: dict[str, list[RecordedMessage]] = {}
    for result in reversed(results):
        waiting.setdefault(result.answers if result.answers in ids else "", []).append(result)
    queues = (waiting.get(call.id) or waiting.get("") for call in calls)
    return [queue.pop() if queue else None for queue in queues]


# A live run knows whether a tool writes, and whether it failed. For a recording both are guessed, in English only.
_READS = (
    "browse calculate can check compute count describe download fetch find get has inspect is list load look lookup "
    "poll preview query read retrieve search select show validate verify view"
)
_WRITES = (
    "activate add append apply approve archive assign book buy cancel change charge clear close commit create "
    "deactivate delete deploy disable edit enable exchange forward grant insert invite make mark merge modify move "
    "notify patch pay place post publish purchase push put refund register reject remove rename reply reserve reset "
    "restart resume return revoke save schedule send set submit suspend toggle transfer update upload upsert write"
)
_VERBS: dict[str, Effect] = {**dict.fromkeys(_READS.split(), "read"), **dict.fromkeys(_WRITES.split(), "write")}
# These are nouns too ("issue details", "stop times"), so they count only as the first word of a name.
_OTHER_WRITES = (
    "abort accept attach block confirm connect copy decline deposit detach disconnect dismiss drop erase escalate "
    "execute import install issue kill launch lock mute pause redeem release renew repair replace restore retry "
    "share start stop subscribe switch terminate turn unassign unblock uninstall unlock unsubscribe upgrade withdraw"
)
_DATA_NOUNS = ("status", "details", "info", "history", "summary", "report", "times", "state", "notes", "stats")
# An unknown verb that does something again, or undoes it: reboot, refuel, unlink. The rest are ordinary words.
_REDO_OR_UNDO = re.compile(
    r"(?:re(?!a[dlcs]|c[eaio]|f[el]|gi|gu|l[ae]|m[aie]|nd|nt|p[oue]|qu|s[eoptu]|ta|tr|v[ei]|wa)|resea(?=t)"
    r"|un(?!i|der|read)|de(?=auth|commis|regis|provis))[a-z]+"
)

_OPENS_AS_AN_ERROR = re.compile(
    r"\W{0,3}(?:[\w.]*(?:error|exception)|traceback|fatal|failed|failure|invalid|missing|unable to|cannot|can't"
    r"|could not|couldn't|no such|unauthori[sz]ed|forbidden|please provide|an error|http[ /\d.]*[45]\d\d)\b",
    re.IGNORECASE,
)
_COMPLAINS = re.compile(
    r"\b(?:not (?:found|allowed|permitted|provided|supported|recogni[sz]ed|(?:a )?valid)|does not exist|is invalid"
    r"|is required|must be|denied|timed out|failed|too many requests|rate limit|bad request|bad gateway"
    r"|service unavailable|server error)\b",
    re.IGNORECASE,
)
_FIRST_SENTENCE = re.compile(r"\n|\.\s")
_OPENING_LENGTH = 100


@lru_cache(maxsize=4096)
def guess_effect(tool: str) -> Effect:
    """Guess read or write from the name's first known verb. No name can reveal high stakes, a builder's choice."""
    words = tool_words(tool)
    if known := next((_VERBS[word] for word in words if word in _VERBS), None):
        return known
    is_about_data = not words or words[-1] in _DATA_NOUNS
    is_write = not is_about_data and (words[0] in _OTHER_WRITES.split() or _REDO_OR_UNDO.fullmatch(words[0]))
    return "write" if is_write else "read"


def looks_like_error(result: Any) -> bool:
    """Whether a result opens as an error. A document may speak of errors later, and finding nothing is no error."""
    if isinstance(result, dict):
        return (
            any(result.get(name) for name in ("error", "errors", "is_error", "isError"))
            or any(result.get(name) is False for name in ("ok", "success"))
            or any(_is_error_or_4xx_5xx(result.get(name)) for name in ("status", "status_code", "statusCode"))
        )
    if not isinstance(result, str) or result.lstrip().startswith(("{", "[{", '["', "['")):
        return False
    opening = _FIRST_SENTENCE.split(result.lstrip()[:_OPENING_LENGTH], maxsplit=1)[0]
    return bool(_OPENS_AS_AN_ERROR.match(opening) or _COMPLAINS.search(opening))


def _is_error_or_4xx_5xx(status: Any) -> bool:
    return status == "error" or (isinstance(status, int) and 400 <= status < 600)


# The engine holds every call of it without asking the guard.
_ASK_PERSON = "ask_person"


def journal_steps(lines: Iterable[tuple[int, events.Event]]) -> Iterator[tuple[int, events.Event | Intent]]:
    """Yield a journal's events, alarms aside, by line number, and its intents by the next line's number."""
    planned: dict[str, events.CallPlanned] = {}
    unasked: set[str] = set()
    is_models_turn = has_model = is_seen = False
    for seq, event in lines:
        is_seen |= isinstance(event, events.AgentBriefed | events.CallPlanned | events.Decided)
        if not is_seen and _shows_run_proceeding(event):
            yield seq, Proceeding()
        name = getattr(event, "within", "") or getattr(event, "call", "")  # an inner call shows the outer one cleared
        is_dropped = isinstance(event, events.CallFinished) and event.outcome == "skipped"
        if name in unasked:
            unasked.remove(name)
            if not is_dropped:
                yield seq, Calling(planned[name])
        is_turn = isinstance(event, events.ModelReplied | events.ModelFailed)
        is_stopped_turn = isinstance(event, events.Paused) and not (name or event.asked_by) and is_models_turn
        if is_turn or is_stopped_turn:
            yield seq, Thinking()
        if seconds := getattr(event, "seconds", 0):
            yield seq, Waiting(planned.get(name), seconds)
        if not isinstance(event, events.Alarm):
            yield seq, event
        match event:
            case events.CallPlanned():
                planned[event.call] = event
                if not event.fault and event.tool != _ASK_PERSON:
                    unasked.add(event.call)
            case events.AgentBriefed() | events.ModelCorrected():
                is_models_turn = has_model = True
            case events.Alarm(mode="nudge") | events.Decided(action="resume") | events.SkillUsed(sends_back=True):
                is_models_turn = has_model  # an answer that is sent back is followed by another turn
            case events.BlockStarted():
                is_models_turn = has_model = False
            case events.CallFinished(outcome="ok") if not has_model:
                yield seq, Passing(planned[name])
            case events.ModelFailed():
                is_models_turn = False
            case events.ModelReplied():
                is_models_turn = bool(event.calls)
                if not event.calls:
                    yield seq, Answering(event.text)


def _shows_run_proceeding(event: events.Event) -> bool:
    match event:
        case events.ChildrenStarted() | events.RunEnded(status="succeeded") | events.Paused(kind="complexity"):
            return True
    return False
