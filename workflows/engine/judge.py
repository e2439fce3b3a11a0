"""Putting the guard's question to a model. Whatever goes wrong ends in an event that says so."""

import asyncio

from accounts.secrets import UnreadableSecret
from workflows.engine.guard import Question
from workflows.engine.spending import NOTHING, Charged, Judged, spending_in
from workflows.lib.values import as_text, shorten
from workflows.llm import client
from workflows.llm.failures import ModelError, RateLimit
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


class Judgement:
    """One question for the judge, and what asking it has cost so far."""

    def __init__(self, question: Question) -> None:
        self.charges: list[Charged] = []
        self._question = question
        self._server: Server | None = None
        self._failures = 0

    def load_server(self) -> Server:
        """The model that is to judge. Raises ModelError if there is none that can be used."""
        name = self._question.model
        try:
            self._server = server_named(name)
        except UnreadableSecret as error:
            raise ModelError(str(error)) from None
        if self._server is None:
            missing = f"There is no model called “{name}”." if name else "No model is set up yet."
            raise ModelError(f"{missing} An admin can add one under Models.")
        client.load(self._server)
        return self._server

    async def ask(self, server: Server) -> Judged:
        """Has the model judge, within a deadline. It raises only RateLimit, and can then be called again."""
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                return await self._ask_with_retries(server)
        except TimeoutError:
            return self.without_verdict(f"No answer came within {TIMEOUT_SECONDS:g} seconds.")

    def without_verdict(self, reason: str) -> Judged:
        return self._judged(None, reason)

    async def _ask_with_retries(self, server: Server) -> Judged:
        while True:
            try:
                reply = await client.ask(server, self._question.messages, shape=_SHAPE)
                self.charges.append(Charged(*(reply.charge or charge_for(server.label, None, reply.usage))))
                return self._judged(*_parse_verdict(reply))
            except BadAnswer:
                fault, pause = "The model's answer was not a judgement.", RETRY_SECONDS
            except RateLimit:
                raise
            except ModelError as error:
                self.charges += [Charged(*error.charge)] if error.charge else []
                if error.retry_after is None or error.retry_after > client.MAX_SHORT_WAIT_SECONDS:
                    return self.without_verdict(str(error))
                fault, pause = str(error), max(error.retry_after, RETRY_SECONDS)
            self._failures += 1
            if self._failures >= MAX_ATTEMPTS:
                return self.without_verdict(fault)
            await asyncio.sleep(pause)

    def _judged(self, breaks: bool | None, reason: str) -> Judged:
        rule, step, server = self._question.rule, self._question.step, self._server
        if server is None:
            return Judged(rule, step, breaks, reason)
        spent = sum(map(spending_in, self.charges), NOTHING)
        cost = f"{spent.cost:f}" if server.price else None
        reason = shorten(reason, MAX_REASON_LENGTH)
        return Judged(rule, step, breaks, reason, server.label, spent.tokens, cost, spent.estimated)


def _parse_verdict(reply: Reply) -> tuple[bool, str]:
    """Whether the reply says that the rule is broken, and its reason. Raises BadAnswer if it is not a verdict."""
    answer = object_with(["verdict"], reply.text)
    verdict = as_text(answer["verdict"]).strip().lower()
    if verdict not in _VERDICTS:
        raise BadAnswer
    return _VERDICTS[verdict], as_text(answer.get("reason"))
