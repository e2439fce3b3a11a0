"""Asks a model. The library and a provider's SDK take seconds to import, so nothing here imports them unasked."""

import asyncio
import importlib
import logging
import threading
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace

from workflows.lib.values import Json, as_text
from workflows.llm import quirks
from workflows.llm.failures import ModelError, Unavailable, blamed_on_media
from workflows.llm.messages import Message, Request, as_json
from workflows.llm.presets import PRESETS
from workflows.llm.prices import Usage, charge_for, estimated_tokens
from workflows.llm.reply import Reply
from workflows.llm.servers import Server

SHORT_WAIT = 15
Send = Callable[[Server, Request], Awaitable[Reply]]
_senders: dict[str, Send] = {}
_importing = threading.Lock()
_has_responses_api: set[str] = set()
logger = logging.getLogger(__name__)
_learned: dict[str, set[quirks.Quirk]] = {}


async def ask(
    server: Server, messages: Sequence[Message], tools: Iterable[Json] = (), shape: Json | None = None
) -> Reply:
    """For the shared loop only. It has no deadline and no retries of its own: those are the caller's.

    `shape` is a JSON schema for the answer. Some servers refuse one and some ignore it, so the messages must
    describe the answer too, and the caller must check it.
    """
    request = Request(list(messages), list(tools), shape, server.effort, PRESETS[server.preset].api)
    try:
        reply = await _send_with_fallbacks(server, request)
    except ModelError as error:
        if error.usage:
            error.charge = charge_for(server.label, server.price, error.usage)
        raise (blamed_on_media(error) if any(message.media for message in messages) else error) from None
    return _with_charge(reply, server, request)


async def ask_patiently(
    server: Server, messages: Sequence[Message], tools: Sequence[Json] = (), shape: Json | None = None
) -> Reply:
    """For a caller that does not retry. If the server names a short wait, it is asked once more after that."""
    try:
        return await ask(server, messages, tools, shape)
    except Unavailable as error:
        if not error.retry_after or error.retry_after > SHORT_WAIT:
            raise
        await asyncio.sleep(error.retry_after)
    return await ask(server, messages, tools, shape)


def load(server: Server) -> None:
    """Imports what this server needs. Call it before starting a clock, or the first request seems slow."""
    _sender(PRESETS[server.preset].api)


def _sender(api: str) -> Send:
    if api not in _senders:
        with _importing:
            _senders[api] = importlib.import_module(f"workflows.llm.apis.{api}").send
    return _senders[api]


async def _send_with_fallbacks(server: Server, request: Request) -> Reply:
    """Each quirk changes a request only once, so there are at most as many more passes as there are quirks."""
    learned, found = _learned.setdefault(server.fingerprint, set()), set()
    for known in tuple(learned):
        request = known.avoid(request)
    while True:
        send = _senders.get(request.api) or await asyncio.to_thread(_sender, request.api)
        try:
            reply = await send(server, request)
        except ModelError as error:
            if not (way := quirks.way_around(request, error)):
                raise
            quirk, is_sure = way
            if quirk is quirks.NO_RESPONSES_API and server.fingerprint in _has_responses_api:
                raise
            request = quirk.avoid(request)
            found |= {quirk} if is_sure else set()
        else:
            if request.api == "responses":
                _has_responses_api.add(server.fingerprint)
            if found - learned:
                logger.info("Requests to %s are changed from now on, because it refused one.", server.label)
            learned |= found  # only now, because a change that did not help says nothing of the server
            return reply


def _with_charge(reply: Reply, server: Server, request: Request) -> Reply:
    """None is needed where the server counted the tokens and they have no price: the reply says it all."""
    usage = reply.usage
    is_counted = bool(usage.tokens_in and usage.tokens_out)
    if is_counted and server.price is None:
        return reply
    if not is_counted:
        written = [reply.text, reply.reasoning, *(call.tool + call.arguments_json for call in reply.calls)]
        usage = Usage(
            usage.tokens_in or estimated_tokens(as_text([*as_json(request.messages), *request.tools])),
            usage.tokens_out or estimated_tokens("".join(written)),
        )
    return replace(reply, charge=charge_for(server.label, server.price, usage, estimated=not is_counted))
