"""A semaphore that serves threads in order, lets some go ahead of others, and cannot be kept for ever."""

import heapq
import threading
from collections.abc import Hashable
from contextvars import ContextVar
from itertools import count
from time import monotonic

# A thread queues as if it had come this much later, or earlier if negative. So it gives way, but is never starved.
give_way_seconds: ContextVar[float] = ContextVar("give_way_seconds", default=0.0)


class FairSemaphore:
    """It orders work and protects no data: a permit lapses after `max_hold_seconds`, so it cannot cause a deadlock."""

    def __init__(self, permits: int, max_hold_seconds: float) -> None:
        self._permits, self._max_hold_seconds = permits, max_hold_seconds
        self._lock, self._arrivals = threading.Lock(), count()
        self._held_since: dict[Hashable, float] = {}
        self._waiting: list[tuple[float, int, Hashable, threading.Lock]] = []

    def acquire(self, owner: Hashable) -> None:
        """Waits for a permit, unless the owner has one."""
        with self._lock:
            if owner in self._held_since:
                return
            admitted = threading.Lock()
            admitted.acquire()
            heapq.heappush(self._waiting, (monotonic() + give_way_seconds.get(), next(self._arrivals), owner, admitted))
            self._admit()
        while not admitted.acquire(timeout=self._max_hold_seconds):
            with self._lock:
                self._admit()

    def is_held_by(self, owner: Hashable) -> bool:
        with self._lock:
            return owner in self._held_since

    def release(self, owner: Hashable) -> None:
        """Gives back the owner's permit, if it has one."""
        with self._lock:
            self._held_since.pop(owner, None)
            self._admit()

    def _admit(self) -> None:
        now = monotonic()
        for owner, since in list(self._held_since.items()):
            if now - since >= self._max_hold_seconds:
                del self._held_since[owner]
        while self._waiting and len(self._held_since) < self._permits:
            *_, owner, admitted = heapq.heappop(self._waiting)
            self._held_since[owner] = now
            admitted.release()
