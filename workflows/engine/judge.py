"""Putting the guard's question to a model. Whatever goes wrong, the result is an event that says so."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from accounts.secrets import UnreadableSecret
from workflows.engine.guard import Question
from workflows.engine.spending import NOTHING, Charged, Judged, spending_in
from workflows.lib.values import as_text, shorten
from workflows.llm import client
from workflows.llm.failures import ModelError
from workflows.llm.prices import charge_for
from workflows.llm.reply import Reply
from workflows.llm.servers import Server, server_named
from workflows.llm.structured import BadAnswer, object_with, strict_object_schema

TIMEOUT_SECONDS = 30.0
MAX_ATTEMPTS = 2
RETRY_SECONDS = 0.5
MAX_REASON_LENGTH = 300
_VERDICTS = {"keeps": False, "breaks": True}
_SHAPE = strict_object_schema({"reason": {"type": "string"}, "verdict": {"type": "string", "enum": list(_VERDICTS)}})


def prepare_judgement(question: Question) -> Coroutine[Any, Any, Judged]:
    """A coroutine that has a model judge the question. The database is read now, so it needs no connection."""
    try:
        server = server_named(question.model)
    except UnreadableSecret as error:
        return _no_verdict(question, str(error))
    if server:
        client.load(server)
        return _judge_within_deadline(question, server)
    missing = f"There is no model called “{question.model}”." if question.model else "No model is set up yet."
    return _no_verdict(question, f"{missing} An admin can add one under Models.")


async def _no_verdict(question: Question, reason: str) -> Judged:
    return Judged(question.rule, question.step, None, reason)


async def _judge_within_deadline(question: Question, server: Server) -> Judged:
    charges: list[Charged] = []
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            breaks, reason = await _ask_with_retries(question, server, charges)
    except TimeoutError:
        breaks, reason = None, f"No answer came within {TIMEOUT_SECONDS:g} seconds."
    spent = sum(map(spending_in, charges), NOTHING)
    cost = f"{spent.cost:f}" if server.price else None
    reason = shorten(reason, MAX_REASON_LENGTH)
    return Judged(question.rule, question.step, breaks, reason, server.label, spent.tokens, cost, spent.estimated)


async def _ask_with_retries(question: Question, server: Server, charges: list[Charged]) -> tuple[bool | None, str]:
    """Whether the rule is broken and why, or None and the fault if no try works. Adds each cost to `charges`."""
    fault, pause = "", RETRY_SECONDS
    for attempt in range(MAX_ATTEMPTS):
        await asyncio.sleep(pause * attempt)
        try:
            reply = await client.ask(server, question.messages, shape=_SHAPE)
            charges.append(Charged(*(reply.charge or charge_for(server.label, None, reply.usage))))
            return _parse_verdict(reply)
        except BadAnswer:
            fault = "The model's answer was not a judgement."
        except ModelError as error:
            charges += [Charged(*error.charge)] if error.charge else []
            fault = str(error)
            if error.retry_after is None or error.retry_after > client.MAX_SHORT_WAIT_SECONDS:
                break
            pause = max(error.retry_after, RETRY_SECONDS)
    return None, fault


def _parse_verdict(reply: Reply) -> tuple[bool, str]:
    """Whether the reply says that the rule is broken, and its reason. Raises BadAnswer if it is not a verdict."""
    answer = object_with(["verdict"], reply.text)
    verdict = as_text(answer["verdict"]).strip().lower()
    if verdict not in _VERDICTS:
        raise BadAnswer
    return _VERDICTS[verdict], as_text(answer.get("reason"))
