"""A simulated requester and operator. They use only the API, and note each thing that it acknowledged."""

import json
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import httpx2

from benchmarks.faults.install import PATIENCE, Install
from benchmarks.faults.jobs import DELIVERIES, Json, Order, workflow_files
from benchmarks.faults.outside import Outside
from scripts.tooling.commands import Failed

LEFT_IN_THE_INBOX = 0.1
PAGE = 1000
_OPEN_CASES = """
    SELECT h.id, h.kind, r.request, e.data, (
        SELECT data FROM workflows_entry p WHERE p.run_id = h.run_id AND type = 'call_planned' ORDER BY seq DESC LIMIT 1
    )
    FROM handoffs_handoff h JOIN workflows_run r ON r.id = h.run_id
    JOIN workflows_entry e ON e.run_id = h.run_id AND e.seq = h.seq WHERE h.status = 'open'
"""


class People:
    def __init__(self, install: Install, outside: Outside, seed: int) -> None:
        self.accepted: dict[int, Order] = {}
        self.messages: dict[str, int] = {}  # the run that took each later message of a conversation
        self.cancelled: dict[int, datetime] = {}
        self.decided: dict[int, str] = {}  # the action, by case
        self._install, self._outside, self._seed = install, outside, seed
        self._http = httpx2.Client(
            base_url=f"{install.url}/api/v1",
            headers={"Authorization": f"Bearer {install.token}"},
            timeout=60,
            trust_env=False,
        )
        self._gone = threading.Event()
        self._requesters, self._operators = ThreadPoolExecutor(8), ThreadPoolExecutor(4)
        self._errands: list[Future[None]] = []
        self._seen: set[int] = set()
        self._workflows = {job: self._publish(file) for job, file in workflow_files(outside).items()}
        hook = self._ask("POST", f"/workflows/{self._workflows['webhook']}/webhook")
        self._hook = f"{hook['url'].partition('/api/v1')[2]}?secret={hook['secret']}"

    def order(self, order: Order) -> None:
        for _ in range(DELIVERIES if order.job == "webhook" else 1):  # side by side, so that they race
            self._begin(self._requesters, self._start, order)

    def work_the_inbox(self) -> None:
        """Cases are found in the database, which costs the server nothing, and decided through the API."""
        for case, kind, request, pause, planned in self._install.read(_OPEN_CASES)[0]:
            if case not in self._seen:
                self._seen.add(case)
                dice = random.Random(f"{self._seed} {request} {kind}")
                if decision := self._decision(kind, json.loads(pause), json.loads(planned or "{}"), dice):
                    self._begin(self._operators, self._decide, case, decision)

    def busy_with(self) -> int:
        """How many requests are still to be answered. Raises what went wrong with any other."""
        for errand in [one for one in self._errands if one.done()]:
            self._errands.remove(errand)
            errand.result()
        return len(self._errands)

    def inbox(self) -> set[int]:
        """The runs whose cases an operator is shown."""
        cases: list[Json] = []
        while page := self._ask("GET", f"/handoffs?status=open&limit={PAGE}&offset={len(cases)}")["items"]:
            cases += page
        return {case["run"] for case in cases}

    def close(self) -> None:
        self._gone.set()
        for pool in (self._requesters, self._operators):
            pool.shutdown(wait=False, cancel_futures=True)

    def _decision(self, kind: str, pause: Json, planned: Json, dice: random.Random) -> Json | None:
        if dice.random() < LEFT_IN_THE_INBOX:
            return None
        if kind == "asked":
            return {"action": "finish", "output": "Yes"}
        if kind == "complexity":
            return {"action": "approve"}
        if kind == "repetition":
            return {"action": "reject"}
        if kind == "unknown_outcome" and pause.get("call") == planned.get("call"):
            # They look in the ledger. They never have a write sent again, so no double in it can be excused.
            arrived = (planned["arguments"]["ticket"], planned["arguments"]["step"]) in self._outside.ledger
            return {"action": "supply", "result": "It went through."} if arrived else {"action": "cancel"}
        return None

    def _begin(self, pool: ThreadPoolExecutor, errand: Callable[..., None], *arguments: Any) -> None:
        self._errands.append(pool.submit(errand, *arguments))

    def _start(self, order: Order) -> None:
        if order.job == "webhook":
            run = self._ask("POST", self._hook, json=order.input, headers={"X-GitHub-Delivery": order.ticket})["id"]
        else:
            run = self._send(order, order.input)
        self.accepted[run] = order
        for message in order.later_messages:
            self.messages[message] = self._send(order, {"message": message})
        if order.cancel_after is not None:
            time.sleep(order.cancel_after)
            if self._ask("POST", f"/runs/{run}/cancel", may_be_late=True):
                self.cancelled[run] = datetime.now(UTC)

    def _send(self, order: Order, given: Json) -> int:
        body = {"input": given, "conversation": order.ticket if order.later_messages else None}
        path, key = f"/workflows/{self._workflows[order.job]}/runs", {"Idempotency-Key": given["message"]}
        return int(self._ask("POST", path, json=body, headers=key)["id"])

    def _decide(self, case: int, decision: Json) -> None:
        if self._ask("POST", f"/handoffs/{case}/decision", json=decision, may_be_late=True):
            self.decided[case] = decision["action"]

    def _publish(self, file: Json) -> int:
        workflow: int = self._ask("POST", "/workflows", json=file)["id"]
        self._ask("POST", f"/workflows/{workflow}/publish")
        return workflow

    def _ask(self, method: str, path: str, may_be_late: bool = False, **options: Any) -> Json:
        """Asks until it is answered, as a careful client does. Empty if it came too late, which promises nothing."""
        give_up = time.monotonic() + PATIENCE
        while time.monotonic() < give_up and not self._gone.is_set():
            with suppress(httpx2.TransportError):
                reply = self._http.request(method, path, **options)
                if reply.is_success:
                    return dict(reply.json())
                if reply.status_code == 409 and may_be_late:
                    return {}
                if reply.status_code < 500 and reply.status_code != 429:
                    raise Failed(f"{method} {path} was refused: {reply.text}")
            time.sleep(0.3)
        raise Failed(f"{method} {path} got no answer in {PATIENCE} seconds.")
