"""One round: a batch of runs, a fault, and so on, and then quiet until every run is at rest."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from benchmarks.faults.breaking import FAULTS, Stage, roll_call
from benchmarks.faults.install import PATIENCE, installed
from benchmarks.faults.jobs import PROBE, SHARES, Order
from benchmarks.faults.outside import Outside
from benchmarks.faults.people import People
from benchmarks.faults.record import Record, take_record
from scripts.tooling.commands import say

CANCELLED = 0.1
MAX_UNDER_WAY = 300
# A turn that waits behind one with a person is at rest.
_PROGRESS = """
    SELECT count(*) FILTER (WHERE (status IN ('queued', 'running') OR waits_for = 'time') AND id NOT IN (
        SELECT later.run_id FROM workflows_receipt later JOIN workflows_receipt turn ON turn.chat_id = later.chat_id
        JOIN workflows_run held ON held.id = turn.run_id WHERE held.waits_for = 'person'
    )), sum(last_seq)
    FROM workflows_run
"""


@dataclass(frozen=True)
class Step:
    orders: list[Order]
    fault: str
    seed: float


@dataclass(frozen=True)
class Outcome:
    record: Record
    messages: Counter[str]
    most_under_way: int


def schedule(seed: int, runs: int, faults: int, kinds: Sequence[str]) -> list[Step]:
    """Every kind of fault comes equally often. The seed fixes the schedule; timing is the machine's."""
    dice, orders = random.Random(seed), []
    for number in range(runs):
        (job,) = dice.choices(list(SHARES), list(SHARES.values()))
        orders.append(Order(f"T-{number}", job, dice.uniform(0, 2) if dice.random() < CANCELLED else None))
    struck = [kinds[number % len(kinds)] for number in range(faults)]
    dice.shuffle(struck)
    return [Step(orders[number::faults], fault, dice.random()) for number, fault in enumerate(struck)]


def play(steps: list[Step], seed: int, code: Path, folder: Path, workers: int) -> Outcome:
    with (
        closing(Outside(seed)) as outside,
        installed(code, folder, outside, workers) as install,
        closing(People(install, outside, seed)) as people,
        ThreadPoolExecutor(len(steps) + 1) as pool,
    ):
        probes = count()
        stage = Stage(install, outside, lambda: people.order(Order(f"P-{next(probes)}", PROBE)))
        watch = _Watch(stage, people)
        try:
            for number, step in enumerate(steps, 1):
                watch.until(lambda: not install.web.in_use.locked() and watch.has_room())
                for order in step.orders:
                    people.order(order)
                say(f"{time.strftime('%X')} Fault {number} of {len(steps)}: {step.fault}, {watch.under_way} under way")
                struck = threading.Event()
                fault = pool.submit(FAULTS[step.fault], stage, random.Random(step.seed), struck.set)
                fault.add_done_callback(lambda _, struck=struck: struck.set())
                watch.faults.append(fault)
                watch.until(struck.is_set)
            watch.until(lambda: not watch.faults)
            watch.faults.append(pool.submit(roll_call, stage))
            watch.until(lambda: not watch.faults)
            watch.until(watch.is_at_rest)
        finally:
            stage.over.set()
        return Outcome(take_record(install, people, outside.ledger), stage.messages, watch.most_under_way)


class _Watch:
    """Keeps the operator at work and an eye on everything, while the round waits for something."""

    def __init__(self, stage: Stage, people: People) -> None:
        self.faults: list[Future[None]] = []
        self.under_way = self.most_under_way = 0
        self._install, self._people = stage.install, people
        self._events, self._moved_at, self._was_idle = 0, time.monotonic(), False

    def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            time.sleep(0.5)
            self._look()

    def has_room(self) -> bool:
        return self.under_way + self._people.busy_with() < MAX_UNDER_WAY or self._has_stalled()

    def is_at_rest(self) -> bool:
        """Or will never be, which the invariants then report."""
        self._look()
        return self._was_idle or self._has_stalled()

    def _has_stalled(self) -> bool:
        return time.monotonic() > self._moved_at + PATIENCE / 2

    def _look(self) -> None:
        self._install.must_be_alive()
        for fault in [one for one in self.faults if one.done()]:
            self.faults.remove(fault)
            fault.result()
        # In this order: with no request out and no run under way, nothing can open a case that the operator misses.
        was_busy = self._people.busy_with()
        ((self.under_way, events),) = self._install.read(_PROGRESS)[0]
        self._people.work_the_inbox()
        self._was_idle = not (was_busy or self.under_way or self._people.busy_with())
        self.most_under_way = max(self.most_under_way, self.under_way)
        if events != self._events:
            self._events, self._moved_at = events, time.monotonic()
