import threading
import time

from tests.support.waiting import eventually
from workflows.lib.fair_semaphore import FairSemaphore, give_way_seconds


def order_served(*arrivals, pause=0):
    """Each (name, seconds that it gives way) queues in turn behind one holder, which then lets go."""
    semaphore, served, threads = FairSemaphore(1, 60), [], []

    def use(name, seconds):
        give_way_seconds.set(seconds)
        semaphore.acquire(name)
        served.append(name)
        semaphore.release(name)

    semaphore.acquire("holder")
    for arrival in arrivals:
        threads.append(threading.Thread(target=use, args=arrival))
        threads[-1].start()
        eventually(lambda: len(semaphore._waiting) == len(threads))
        time.sleep(pause)
    assert served == []
    semaphore.release("holder")
    for thread in threads:
        thread.join()
    return served


def test_threads_are_served_in_order_but_for_those_that_give_way():
    served = order_served(("patient", 60), ("first", 0), ("second", 0), ("urgent", float("-inf")))
    assert served == ["urgent", "first", "second", "patient"]


def test_one_that_has_given_way_for_long_enough_is_passed_no_more():
    assert order_served(("patient", 0.01), ("later", 0), pause=0.02) == ["patient", "later"]


def test_a_permit_that_is_never_given_back_lapses():
    semaphore, began = FairSemaphore(1, 0.05), time.monotonic()
    semaphore.acquire("stuck")
    semaphore.acquire("next")
    assert time.monotonic() - began >= 0.05
