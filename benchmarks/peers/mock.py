"""An instant model and tool in a process of their own, which also holds the stopwatch.

It has an HTTP loop of its own because `http.server` would add about as much to a round as some players cost.
"""

import json
import multiprocessing
import random
import socket
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

PRODUCTS = ("Electric kettle", "Desk lamp", "Wool blanket", "Cast iron pan", "Garden hose", "Travel backpack")
STREETS = ("Harbour Road", "Mill Lane", "Station Street", "Orchard Avenue")


class Mock:
    def __init__(self) -> None:
        self._line, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        self.address = f"127.0.0.1:{self._line.recv()}"
        self.url = f"http://{self.address}"

    def expect(self, rounds: int, seed: int) -> None:
        self._line.send((rounds, seed))
        self._line.recv()

    def wait_for_the_answer(self) -> bool:
        return self._line.poll(30)

    def seconds(self) -> float:
        """From a run's first request to the model until its answer arrived."""
        if not self.wait_for_the_answer():
            raise SystemExit("A run did not deliver its answer.")
        if isinstance(timed := self._line.recv(), str):
            raise SystemExit(timed)
        return timed

    def close(self) -> None:
        self._process.kill()
        self._process.join()


class Script:
    """The replies of one run, made beforehand. Each run has orders of its own, so that no cache has seen them."""

    def __init__(self, rounds: int, seed: int) -> None:
        chance = random.Random(seed)
        orders = [_order(chance) for _ in range(rounds)]
        self.answer = f"Your last order, {orders[-1]['id']}, came to ${orders[-1]['total']:.2f}."
        turns = [*(_look_up(order["id"], chance) for order in orders), {"role": "assistant", "content": self.answer}]
        self.replies = [_http(_completion(message, number)) for number, message in enumerate(turns)]
        self.results = [_http(order) for order in orders]
        self.asked = self.called = 0
        self.began, self._last_request = 0.0, b""

    def reply(self, request: bytes) -> bytes:
        self.began = self.began or time.perf_counter()
        self.asked += 1
        if self.asked == len(self.replies):
            self._last_request = request
        return self.replies[self.asked - 1]

    def result(self) -> bytes:
        self.called += 1
        return self.results[self.called - 1]

    def outcome(self, delivered: bytes) -> float | str:
        """The seconds, or else how the player cut a corner."""
        seconds = time.perf_counter() - self.began
        if (self.asked, self.called) != (len(self.replies), len(self.results)):
            return f"A run of {len(self.results)} rounds made {self.asked} requests and {self.called} calls."
        sent = [json.loads(one["content"]) for one in json.loads(self._last_request)["messages"][3::2]]
        if [_http(one) for one in sent] != self.results:
            return "A run did not send the model its whole conversation."
        return seconds if json.loads(delivered) == {"answer": self.answer} else "A run delivered the wrong answer."


def _serve(line: Connection) -> None:
    listener, scripts = socket.create_server(("127.0.0.1", 0)), []

    def answer(path: bytes, body: bytes) -> bytes:
        if path == b"/answer":
            line.send(scripts[-1].outcome(body))
            return _http({"ok": True})
        return scripts[-1].result() if path.startswith(b"/tools/") else scripts[-1].reply(body)

    def talk(caller: socket.socket) -> None:
        caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with caller, caller.makefile("rb") as heard, suppress(ConnectionError):
            while opening := heard.readline():
                length = 0
                while header := heard.readline().strip().lower():
                    length = int(header[15:]) if header.startswith(b"content-length:") else length
                caller.sendall(answer(opening.split()[1], heard.read(length)))

    def accept() -> None:
        while True:
            threading.Thread(target=talk, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    line.send(listener.getsockname()[1])
    while True:
        scripts[:] = [Script(*line.recv())]
        line.send("ready")


def _order(chance: random.Random) -> dict:
    items = [
        {
            "sku": f"SK-{chance.randrange(10**5, 10**6)}",
            "name": name,
            "quantity": chance.randint(1, 3),
            "price": chance.randrange(500, 20_000) / 100,
        }
        for name in chance.sample(PRODUCTS, 3)
    ]
    return {
        "id": f"A-{chance.randrange(10**6, 10**7)}",
        "status": chance.choice(("pending", "shipped", "delivered")),
        "placed": f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
        "email": f"customer{chance.randrange(10**4)}@example.com",
        "address": {"street": f"{chance.randint(1, 200)} {chance.choice(STREETS)}", "city": "Springfield"},
        "items": items,
        "total": round(sum(item["quantity"] * item["price"] for item in items), 2),
        "note": "Leave the parcel with a neighbour if nobody is at home, and ring the bell twice.",
    }


def _look_up(order: str, chance: random.Random) -> dict:
    function = {"name": "get_order", "arguments": json.dumps({"id": order})}
    call = {"id": f"call_{chance.randbytes(12).hex()}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def _completion(message: dict, number: int) -> dict:
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    usage = {"prompt_tokens": 100 + 220 * number, "completion_tokens": 20, "total_tokens": 120 + 220 * number}
    about = {"id": f"chatcmpl-{number}", "object": "chat.completion", "created": 1_790_000_000, "model": "mock"}
    return about | {"choices": [choice], "usage": usage}


def _http(value: dict) -> bytes:
    body = json.dumps(value).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
