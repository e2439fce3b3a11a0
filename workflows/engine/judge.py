"""Putting the guard's question to a model. Whatever goes wrong, the result is an event that says so."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from accounts.secrets import Unreadable
from workflows.engine.guard import Question
from workflows.engine.spending import NOTHING, Charged, Judged, spending_in
from workflows.lib.values import as_text, shorten
from workflows.llm import client
from workflows.llm.failures import ModelError
from workflows.llm.prices import charge_for
from workflows.llm.reply import Reply
from workflows.llm.servers import Server, server_named
from workflows.llm.structured import Misfit, object_with, shape_of

SECONDS = 30.0
ATTEMPTS = 2
PAUSE = 0.5
LONGEST_REASON = 300
_VERDICTS = {"keeps": False, "breaks": True}
_SHAPE = shape_of({"reason": {"type": "string"}, "verdict": {"type": "string", "enum": list(_VERDICTS)}})


def judging(question: Question) -> Coroutine[Any, Any, Judged]:
    """The database is read here and now, so that the work itself needs no connection."""
    try:
        server = server_named(question.model)
    except Unreadable as error:
        return _unasked(question, str(error))
    if server:
        client.load(server)
        return _judge(question, server)
    missing = f"There is no model called “{question.model}”." if question.model else "No model is set up yet."
    return _unasked(question, f"{missing} An admin can add one under Models.")


async def _unasked(question: Question, reason: str) -> Judged:
    return Judged(question.rule, question.step, None, reason)


async def _judge(question: Question, server: Server) -> Judged:
    charges: list[Charged] = []
    try:
        async with asyncio.timeout(SECONDS):
            breaks, reason = await _verdict(question, server, charges)
    except TimeoutError:
        breaks, reason = None, f"No answer came within {SECONDS:g} seconds."
    spent = sum(map(spending_in, charges), NOTHING)
    cost = f"{spent.cost:f}" if server.price else None
    reason = shorten(reason, LONGEST_REASON)
    return Judged(question.rule, question.step, breaks, reason, server.label, spent.tokens, cost, spent.estimated)


async def _verdict(question: Question, server: Server, charges: list[Charged]) -> tuple[bool | None, str]:
    fault, pause = "", PAUSE
    for attempt in range(ATTEMPTS):
        await asyncio.sleep(pause * attempt)
        try:
            reply = await client.ask(server, question.messages, shape=_SHAPE)
            charges.append(Charged(*(reply.charge or charge_for(server.label, None, reply.usage))))
            return _read(reply)
        except Misfit:
            fault = "The model's answer was not a judgement."
        except ModelError as error:
            charges += [Charged(*error.charge)] if error.charge else []
            fault = str(error)
            if error.retry_after is None or error.retry_after > client.SHORT_WAIT:
                break
            pause = max(error.retry_after, PAUSE)
    return None, fault


def _read(reply: Reply) -> tuple[bool, str]:
    answer = object_with(["verdict"], reply.text)
    verdict = as_text(answer["verdict"]).strip().lower()
    if verdict not in _VERDICTS:
        raise Misfit
    return _VERDICTS[verdict], as_text(answer.get("reason"))
