"""The world outside: a scripted model, and a service that keeps its own ledger of the writes that reached it."""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks.faults.jobs import FORGETFUL, Json, Write
from tests.support.mock import Http, Mock, Received, call, completion, say

SLOWEST_ANSWER = 0.4
MAX_HOLD = 30  # well within the monitor's patience with a call


@dataclass
class Hold:
    """Answers that are kept back, so that a fault falls while calls are under way."""

    writes: list[Write]
    over: threading.Event


class Outside(Mock):
    """It ignores Idempotency-Key, as most services do: a write that arrives twice is in the ledger twice."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.ledger: list[Write] = []
        # Each process has its own name as its model key, which shows who is at work, and on what.
        self.last_heard: dict[str, float] = {}
        self.held_by: dict[str, str] = {}
        self._hold: Hold | None = None
        super().__init__()

    @contextmanager
    def holding(self) -> Iterator[Hold]:
        hold = self._hold = Hold([], threading.Event())
        try:
            yield hold
        finally:
            if self._hold is hold:
                self._hold = None
            hold.over.set()

    def answer(self, received: Received) -> Json | Http:
        given, hold = received.arguments, self._hold
        if not given:  # its sender was killed between the headers and the body
            return Http(0)
        if received.path == "/tools/write":
            self.ledger.append(write := (given["ticket"], given["step"]))
            if hold and not hold.over.is_set():
                hold.writes.append(write)
                hold.over.wait(MAX_HOLD)
            reply = {"receipt": "/".join(write)}
        elif received.path == "/tools/look_up":
            reply = {"ticket": given["ticket"], "status": "open"}
        else:
            ticket = next(one["content"] for one in given["messages"] if one["role"] == "user").split()[0]
            name = received.headers["Authorization"].removeprefix("Bearer ")
            self.last_heard[name], self.held_by[ticket] = time.monotonic(), name
            is_forgetful = FORGETFUL in given["messages"][0]["content"]
            reply = completion(_forgetful_turn(given, ticket) if is_forgetful else _next_turn(given, ticket))
        time.sleep(random.Random(f"{self.seed} {given}").uniform(0, SLOWEST_ANSWER))
        return reply


def _next_turn(request: Json, ticket: str) -> Json:
    """Calls each of its tools once. It keeps no memory, so a write that the run forgets is asked for again."""
    offered = {tool["function"]["name"] for tool in request.get("tools", [])}
    made = {one["function"]["name"] for message in request["messages"] for one in message.get("tool_calls", [])}
    if "look_up" in offered - made:
        return call("look_up", ticket=ticket)
    if "write" in offered - made:
        return call("write", ticket=ticket, step="book")
    return say("Done")


def _forgetful_turn(request: Json, ticket: str) -> Json:
    """Asks for the same write after each message of the requester. For some it insists, whatever it is told."""
    messages = request["messages"]
    last = max(at for at, one in enumerate(messages) if one["role"] == "user" and one["content"].startswith(ticket))
    asked = sum(len(one.get("tool_calls", [])) for one in messages[last:])
    wanted = random.Random(messages[last]["content"]).choice((1, 1, 2))
    return call("write", ticket=ticket, step="book") if asked < wanted else say("Done")
