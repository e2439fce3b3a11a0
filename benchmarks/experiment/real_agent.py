"""A real model, behind the mock which makes its replies short and the same each time."""

import json

import httpx2

from benchmarks.experiment.tasks import Json
from scripts.tooling.commands import Failed
from tests.support.mock import Http

MAX_REPLY = 64


class RealAgent:
    """A conversation that was seen before gets the same reply, so arms differ only from where they are treated so."""

    def __init__(self, address: str, model: str, seed: int) -> None:
        self._options = {"model": model, "max_tokens": MAX_REPLY, "temperature": 0, "seed": seed}
        self._replies: dict[str, Http] = {}
        self._address = address.rstrip("/")
        self._fault = ""

    def __call__(self, request: Json) -> Http:
        conversation = json.dumps(request["messages"])
        reply = self._replies.get(conversation) or self._ask(request)
        if reply.status == 200:
            self._replies[conversation] = reply
        return reply

    def greet(self) -> None:
        self._ask({"messages": [{"role": "user", "content": "Say OK."}]})
        self.check()

    def check(self) -> None:
        """A server that is gone must stop the experiment, and not pass for a model that fails its tasks."""
        if self._fault:
            raise Failed(f"{self._address} {self._fault}\nCheck --server and --model. It must need no key.")

    def _ask(self, request: Json) -> Http:
        body = request | self._options
        try:
            reply = httpx2.post(f"{self._address}/chat/completions", json=body, timeout=600, trust_env=False)
        except (httpx2.TransportError, httpx2.InvalidURL) as error:
            self._fault = f"gave no answer: {error}"
            return Http(400)
        # Some servers answer 500 to a call that they cannot parse, which is the model's doing.
        if reply.status_code not in (200, 500):
            self._fault = f"answered {reply.status_code}: {reply.text[:200]}"
        return Http(reply.status_code, reply.content, {"Content-Type": "application/json"})
