"""Asking a model, for the Agent block and for AI step, Extract and Classify: check, request, record."""

import time
from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

from accounts.refusal import Refused
from accounts.secrets import UnreadableSecret
from workflows.agent import media, outages, practice
from workflows.engine.active import ActiveRun, BlockFailure, CallTimeout
from workflows.engine.events import CallPlanned, Choice, ModelFailed, ModelReplied
from workflows.engine.fixed_inputs import fill_fixed
from workflows.engine.guard import Thinking
from workflows.engine.pacing import Target
from workflows.engine.tool import Tool
from workflows.lib.documents import recognition
from workflows.lib.documents.scan_marks import marks_in
from workflows.lib.values import Json
from workflows.llm import client
from workflows.llm.abilities import abilities_of
from workflows.llm.failures import MAX_WAIT_SECONDS, CannotSee, ModelError, TooLong, Unavailable
from workflows.llm.messages import Message, ToolCall
from workflows.llm.reply import Reply
from workflows.llm.servers import Server, server_named
from workflows.tools.approval import why_approval_is_needed

MAX_ATTEMPTS = 4
FIRST_PAUSE_SECONDS = 0.5


class ContextOverflow(BlockFailure):
    """The request was too long for the model. `share` is how much of it would have fitted, if that is known."""

    def __init__(self, error: TooLong) -> None:
        super().__init__(str(error))
        self.share = error.share


@dataclass(frozen=True)
class PendingReply:
    """A model's reply that is yet to be journalled."""

    event: ModelReplied
    calls: Sequence[ToolCall]


def check_before_request(active: ActiveRun, choices: Sequence[Choice]) -> None:
    """Stop here if the run was asked to pause, or if the guard hands it off before the model's turn."""
    active.stop_if_asked()
    if (alarm := active.consult(Thinking(), can_nudge=True)) and alarm.mode == "handoff":
        active.pause(alarm, choices)


def request_reply(
    active: ActiveRun, model: str, choices: Sequence[Choice], shape: Json | None = None
) -> PendingReply | None:
    """Ask the model. A failure is journalled and waited out, giving None, or raises BlockFailure if it is final."""
    began, is_retry = time.monotonic(), active.visit.failures > 0
    server: Server | None = None
    # If a skill has asked something for this turn, it would ask again each time that the run came back.
    can_park = not active.has_called_outside

    def send() -> Reply:
        nonlocal began
        began = time.monotonic()  # the wait for a rate limit is no part of the model's time
        return _send(active, server, shape)

    try:
        server = _load_server(active, model)
        reply = active.paced(Target.for_model(server), send, can_park=lambda: can_park) if server else send()
    except CallTimeout as overdue:
        outages.release(active)
        active.add(ModelFailed(f"No answer came within {overdue.seconds:.0f} s.", round(overdue.seconds, 3)))
        if overdue.alarm.mode == "handoff":
            active.pause(overdue.alarm, choices)
        return None
    except ModelError as error:
        active.add(ModelFailed(str(error), round(time.monotonic() - began, 3)))
        _wait_to_retry(active, server, error)
        return None

    if is_retry:
        outages.release(active)
    event = ModelReplied(
        text=reply.text,
        calls=len(reply.calls),
        reasoning=reply.reasoning,
        model=server.label if server else practice.LABEL,
        practice=server is None,
        tokens_in=reply.usage.tokens_in,
        tokens_out=reply.usage.tokens_out,
        seconds=round(time.monotonic() - began, 3),
        provider_data=reply.provider_data,
    )
    return PendingReply(event, reply.calls)


def record_reply(active: ActiveRun, reply: PendingReply, tools: Mapping[str, Tool], text: str | None = None) -> None:
    """Journal a reply, with `text` in place of its own if that is given, and plan each call that it asks for."""
    active.add(reply.event if text is None else replace(reply.event, text=text))
    for request in reply.calls:
        active.add(plan_call(active, request, tools))


def _load_server(active: ActiveRun, model: str) -> Server | None:
    """The model's server, read anew so a repair reaches a waiting run. None for practice; ModelError if missing."""
    try:
        server = server_named(model)
    except UnreadableSecret as error:
        raise ModelError(str(error)) from None
    if model and not server:
        raise ModelError(f"The model “{model}” no longer exists. An admin can add it again under Models.")
    if server:
        client.load(server)
    elif not active.file.practice:
        raise ModelError("No model is set up yet. An admin can add one under Models.")
    return server


def _send(active: ActiveRun, server: Server | None, shape: Json | None) -> Reply:
    """Send the conversation to the server and wait, or play the practice script if there is no server."""
    visit = active.visit
    if server is None:
        return practice.scripted_reply(active.file, visit)
    messages = visit.context.messages(visit.conversation)
    if any(part.has_text for message in messages for part in message.media):
        with suppress(CannotSee):
            return _ask(active, server, messages, shape)
        active.get_ready()
        messages = media.without_recognised_pages(messages)
    try:
        return _ask(active, server, messages, shape)
    except CannotSee as error:
        if not recognition.is_installed() and any(marks_in(message.text) for message in messages):
            error.args = (f"{error} The text has scans, and {recognition.NOT_INSTALLED}.",)
        raise


def _ask(active: ActiveRun, server: Server, messages: Sequence[Message], shape: Json | None) -> Reply:
    has_pictures = any(part.is_picture for message in messages for part in message.media)
    if has_pictures and abilities_of(server)["pictures"] is False:
        raise CannotSee  # its server may drop the pictures and answer all the same
    try:
        loaded = media.with_file_contents(messages)
    except Refused as refusal:
        raise ModelError(str(refusal)) from None
    work = client.ask(server, loaded, active.visit.context.tools, shape)
    return active.wait(work, None, can_nudge=True)


def _wait_to_retry(active: ActiveRun, server: Server | None, error: ModelError) -> None:
    """Back off before a failed request is repeated, sharing an outage with other runs. BlockFailure if final."""
    failures = active.visit.failures
    if not isinstance(error, Unavailable):
        outages.release(active)
    if error.retry_after is None or error.retry_after > MAX_WAIT_SECONDS or failures >= MAX_ATTEMPTS:
        outages.give_up(active, MAX_ATTEMPTS - 1)
        raise ContextOverflow(error) if isinstance(error, TooLong) else BlockFailure(str(error)) from None
    pause = max(error.retry_after, FIRST_PAUSE_SECONDS * 2 ** (failures - 1))
    if not (server and isinstance(error, Unavailable)):
        active.sleep(pause)
    elif not outages.wait_to_retry(active, server.label, pause):
        raise BlockFailure(str(error)) from None


def plan_call(active: ActiveRun, request: ToolCall, tools: Mapping[str, Tool]) -> CallPlanned:
    """The event that plans a requested call: with a unique id, any fault in it, and whether it needs approval."""
    identifier = request.id
    taken = ChainMap(active.state.calls, *(turn.calls for turn in active.state.earlier))
    if not identifier or identifier in taken:  # local servers leave ids out, or use the same one every turn
        identifier = next(made for n in count(len(active.state.calls) + 1) if (made := f"call{n:05}") not in taken)
    tool = tools.get(request.tool)
    if tool is None:
        offered = ", ".join(active.visit.context.offered) or "none"
        fault = f"There is no tool called {request.tool}. The tools are: {offered}."
        return CallPlanned(identifier, request.tool, request.arguments, fault=fault)
    filled = fill_fixed(tool, request.arguments, active.values)
    fault, arguments = request.fault or filled.fault, filled.arguments
    if not fault and (mismatch := tool.argument_error(arguments)):
        fault = f"The arguments do not fit the tool: {mismatch}"
    action = active.file.action.get(tool.name)
    why = why_approval_is_needed(action, tool, arguments, lambda: active.writes)
    effect = "high_stakes" if why else tool.effect
    polling = action is not None and action.polling and effect == "read"
    plan = CallPlanned(
        identifier, tool.name, arguments, effect, fault, why, polling, tool.skill, fixed=[*tool.fixed] or None
    )
    plan = replace(plan, is_unfilled=True) if filled.missing and not request.fault else plan
    return replace(plan, safe_to_repeat=True) if action and action.safe_to_repeat else plan
