"""Fills a worker's places from the queue, each run in a thread of its own."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

from django.conf import settings
from django.db import DatabaseError, connection

from workflows.engine import cpu, lease, log, queue
from workflows.lib import storage_errors
from workflows.runner import advance
from workflows.runner.places import Places

POLL_SECONDS = 0.5
REST_AFTER_FAILURE_SECONDS = 2
logger = logging.getLogger(__name__)


class Dispatcher:
    """It only reads the queue, so it waits for no lock. Workers may pick the same run: one gets its lease."""

    def __init__(self, places: int, submit: Callable[[Callable[[], None]], object]) -> None:
        self._places, self._submit = Places(places), submit
        self._places_lock, self._looking, self._closed = threading.Lock(), threading.Lock(), threading.Event()
        self._should_look = False

    def dispatch(self) -> None:
        """Starts every queued run for which there is a place. If another thread is at it, that one looks again."""
        self._should_look = True
        while self._should_look and self._looking.acquire(blocking=False):
            try:
                self._should_look = False
                if self._places.free and not (lease.stopping.done() or self._closed.is_set()):
                    self._start_runs()
            finally:
                self._looking.release()

    def dispatch_or_leave_to_poll(self) -> None:
        """As `dispatch`, but an outage of the database is left for the next poll to report."""
        try:
            self.dispatch()
        except DatabaseError as error:
            if not storage_errors.explain(error):
                raise

    def close(self) -> None:
        """Starts no more runs."""
        with self._looking:
            self._closed.set()

    def _start_runs(self) -> None:
        queued = {lane: self._queued_in(lane) for lane in queue.occupied_lanes()}
        while lane := self._next_lane(queued):
            if (run_id := next(queued[lane], None)) is None:
                del queued[lane]
                continue
            with self._places_lock:
                self._places.take(run_id, lane)
            self._submit(partial(self._advance_in_place, run_id, lane))

    def _next_lane(self, lanes: Iterable[queue.Lane]) -> queue.Lane | None:
        with self._places_lock:
            return self._places.next_lane(lanes)

    def _queued_in(self, lane: queue.Lane) -> Iterator[int]:
        """The lane's runs that have no place here yet, read at first use. One that has stays queued until its claim."""
        yield from (run_id for run_id in queue.first_in(lane, self._places.total) if run_id not in self._places)

    def _advance_in_place(self, run_id: int, lane: queue.Lane) -> None:
        try:
            with cpu.shared(lane.priority):
                went_well = advance_and_log(run_id)
            if not went_well:  # it may still be queued, and would be tried again at once
                connection.close()
                self._closed.wait(REST_AFTER_FAILURE_SECONDS)
        finally:
            with self._places_lock:
                self._places.give_back(run_id)
        try:
            self.dispatch_or_leave_to_poll()
        finally:
            connection.close()


def advance_and_log(run_id: int) -> bool:
    """Advances the run, with its id on every line that is logged. Returns False, and logs why, if that raised."""
    with log.about_run(run_id):
        try:
            advance.advance(run_id)
        except Exception as error:
            if isinstance(error, DatabaseError) and (cause := storage_errors.explain(error)):
                logger.error("Run %s will carry on later from its last saved step. %s (%s)", run_id, cause, error)
            else:
                logger.exception("The run was interrupted; the sweep will take it up again")
            return False
    return True


@cache
def of_this_worker() -> Dispatcher:
    # One thread more, for the one that has given its place back and is starting the next runs.
    threads = ThreadPoolExecutor(settings.HANDRAIL_CONCURRENCY + 1, thread_name_prefix="run")
    return Dispatcher(settings.HANDRAIL_CONCURRENCY, threads.submit)
