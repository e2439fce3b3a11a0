"""Asks a model. The library and a provider's SDK take seconds to import, so nothing here imports them unasked."""

import asyncio
import importlib
import logging
import threading
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace

from workflows.lib.values import Json, as_text
from workflows.llm import quirks
from workflows.llm.failures import ModelError, RateLimit, Unavailable, blame_on_media
from workflows.llm.messages import Message, Request, as_json
from workflows.llm.presets import PRESETS
from workflows.llm.prices import Usage, charge_for, estimated_tokens
from workflows.llm.reply import Reply
from workflows.llm.servers import Server
from workflows.models import plain_sql

MAX_SHORT_WAIT_SECONDS = 15
Send = Callable[[Server, Request], Awaitable[Reply]]
_senders: dict[str, Send] = {}
_importing = threading.Lock()
_has_responses_api: set[str] = set()
logger = logging.getLogger(__name__)
_learned_quirks: dict[str, set[quirks.Quirk]] = {}


async def ask(
    server: Server, messages: Sequence[Message], tools: Iterable[Json] = (), shape: Json | None = None
) -> Reply:
    """Ask the model once, on the shared loop only. The deadline and any retries are the caller's.

    `shape` is a JSON schema for the answer. Some servers refuse one and some ignore it, so the messages must
    describe the answer too, and the caller must check it.
    """
    request = Request(list(messages), list(tools), shape, server.effort, PRESETS[server.preset].api)
    try:
        reply = await _send_with_fallbacks(server, request)
    except ModelError as error:
        if error.usage:
            error.charge = charge_for(server.label, server.price, error.usage)
        raise (blame_on_media(error) if any(message.media for message in messages) else error) from None
    return _with_charge(reply, server, request)


async def ask_retrying(
    server: Server,
    messages: Sequence[Message],
    tools: Sequence[Json] = (),
    shape: Json | None = None,
    *,
    is_paced: bool = False,
) -> Reply:
    """Ask, and once more if the server names a short wait. A rate limit is left to a caller that `is_paced`."""
    try:
        return await ask(server, messages, tools, shape)
    except Unavailable as error:
        if is_paced and isinstance(error, RateLimit):
            raise
        if not error.retry_after or error.retry_after > MAX_SHORT_WAIT_SECONDS:
            raise
        await asyncio.sleep(error.retry_after)
    return await ask(server, messages, tools, shape)


def load(server: Server) -> None:
    """Imports what this server needs. Call it before starting a clock, or the first request seems slow."""
    if (api := PRESETS[server.preset].api) not in _senders:
        plain_sql.give_back_connection()  # or the runs that wait here for seconds would hold the whole pool
        _import_sender(api)


def _import_sender(api: str) -> Send:
    if api not in _senders:
        with _importing:
            _senders[api] = importlib.import_module(f"workflows.llm.apis.{api}").send
    return _senders[api]


async def _send_with_fallbacks(server: Server, request: Request) -> Reply:
    """Send, resend around each quirk shown, and remember the sure ones. Each changes a request once, so this ends."""
    learned, found = _learned_quirks.setdefault(server.fingerprint, set()), set()
    for known in tuple(learned):
        request = known.avoid(request)
    while True:
        send = _senders.get(request.api) or await asyncio.to_thread(_import_sender, request.api)
        try:
            reply = await send(server, request)
        except ModelError as error:
            if not (way := quirks.find_workaround(request, error)):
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
    """The reply with its charge, estimating tokens that the server did not count. Counted and unpriced, it has none."""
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
