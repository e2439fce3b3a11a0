"""One turn: ask the model, and journal what it said and which calls it wants."""

import time
from collections.abc import Callable, Mapping, Sequence
from itertools import count

from accounts.refusal import Refused
from accounts.secrets import Unreadable
from workflows.agent import media, outages, practice
from workflows.engine.active import ActiveRun, Failure, Overdue
from workflows.engine.events import CallPlanned, Choice, ModelFailed, ModelReplied
from workflows.engine.guard import Thinking
from workflows.engine.tool import Tool
from workflows.lib.values import Json
from workflows.llm import client
from workflows.llm.failures import MAX_WAIT_SECONDS, ModelError, TooLong, Unavailable
from workflows.llm.messages import ToolCall
from workflows.llm.reply import Reply
from workflows.llm.servers import Server, server_named
from workflows.tools.approval import why_approval_is_needed

ATTEMPTS = 4
FIRST_PAUSE = 0.5


class Overflow(Failure):
    """The request was too long for the model. `share` is how much of it would have fitted, if that is known."""

    def __init__(self, error: TooLong) -> None:
        super().__init__(str(error))
        self.share = error.share


def take_turn(
    active: ActiveRun,
    model: str,
    tools: Mapping[str, Tool],
    choices: Sequence[Choice],
    shape: Json | None = None,
    prepare: Callable[[], None] = lambda: None,
    tidy: Callable[[str], str] = lambda text: text,
    answered: Callable[[str], None] = lambda _as_written: None,
) -> None:
    """A request that fails returns with no reply journalled, and the loop comes round to it again.

    `prepare` is called once it is certain that the model will be asked.
    """
    active.stop_if_asked()
    if (alarm := active.consult(Thinking(), can_nudge=True)) and alarm.mode == "handoff":
        active.pause(alarm, choices)
    prepare()
    began, is_retry = time.monotonic(), active.visit.failures > 0
    server: Server | None = None
    try:
        server = _server(active, model)
        began = time.monotonic()
        reply = _ask(active, server, shape)
    except Overdue as overdue:
        outages.stand_down(active)
        active.add(ModelFailed(f"No answer came within {overdue.seconds:.0f} s.", round(overdue.seconds, 3)))
        if overdue.alarm.mode == "handoff":
            active.pause(overdue.alarm, choices)
        return
    except ModelError as error:
        active.add(ModelFailed(str(error), round(time.monotonic() - began, 3)))
        _wait_to_retry(active, server, error)
        return

    if is_retry:
        outages.stand_down(active)
    active.add(
        ModelReplied(
            text=tidy(reply.text),
            calls=len(reply.calls),
            reasoning=reply.reasoning,
            model=server.label if server else practice.LABEL,
            practice=server is None,
            tokens_in=reply.usage.tokens_in,
            tokens_out=reply.usage.tokens_out,
            seconds=round(time.monotonic() - began, 3),
            provider_data=reply.provider_data,
        )
    )
    for request in reply.calls:
        active.add(planned(active, request, tools))
    if not reply.calls:
        answered(reply.text)


def _server(active: ActiveRun, model: str) -> Server | None:
    """None is the practice model. It is looked up each turn, so that an admin's repair reaches a run that waits."""
    try:
        server = server_named(model)
    except Unreadable as error:
        raise ModelError(str(error)) from None
    if model and not server:
        raise ModelError(f"The model “{model}” no longer exists. An admin can add it again under Models.")
    if server:
        client.load(server)
    elif not active.file.practice:
        raise ModelError("No model is set up yet. An admin can add one under Models.")
    return server


def _ask(active: ActiveRun, server: Server | None, shape: Json | None) -> Reply:
    visit = active.visit
    if server is None:
        return practice.play(active.file, visit)
    try:
        messages = media.with_data(visit.context.messages(visit.conversation))
    except Refused as refusal:
        raise ModelError(str(refusal)) from None
    work = client.ask(server, messages, visit.context.tools, shape)
    return active.wait(work, None, can_nudge=True)


def _wait_to_retry(active: ActiveRun, server: Server | None, error: ModelError) -> None:
    """Raises Failure if the request is not to be made again."""
    failures = active.visit.failures
    if not isinstance(error, Unavailable):
        outages.stand_down(active)
    if error.retry_after is None or error.retry_after > MAX_WAIT_SECONDS or failures >= ATTEMPTS:
        outages.give_up(active, ATTEMPTS - 1)
        raise Overflow(error) if isinstance(error, TooLong) else Failure(str(error)) from None
    pause = max(error.retry_after, FIRST_PAUSE * 2 ** (failures - 1))
    if not (server and isinstance(error, Unavailable)):
        active.sleep(pause)
    elif not outages.wait_to_retry(active, server.label, pause):
        raise Failure(str(error)) from None


def planned(active: ActiveRun, request: ToolCall, tools: Mapping[str, Tool]) -> CallPlanned:
    taken, identifier = active.state.calls, request.id
    if not identifier or identifier in taken:  # local servers leave ids out, or use the same one every turn
        identifier = next(made for n in count(len(taken) + 1) if (made := f"call{n:05}") not in taken)
    tool = tools.get(request.tool)
    if tool is None:
        offered = ", ".join(active.visit.context.offered) or "none"
        fault = f"There is no tool called {request.tool}. The tools are: {offered}."
        return CallPlanned(identifier, request.tool, request.arguments, fault=fault)
    fault = request.fault
    if not fault and (mismatch := tool.fault_in(request.arguments)):
        fault = f"The arguments do not fit the tool: {mismatch}"
    action = active.file.action.get(tool.name)
    why = why_approval_is_needed(action, tool, request.arguments)
    effect = "high_stakes" if why else tool.effect
    polling = action is not None and action.polling and effect == "read"
    return CallPlanned(identifier, tool.name, request.arguments, effect, fault, why, polling, tool.skill)
