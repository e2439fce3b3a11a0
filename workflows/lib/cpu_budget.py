"""A bound on work that no limit of size can bound, as when one part of a file is referred to a million times."""

import time


class CpuBudget:
    """A limit on this thread's CPU time, so that a busy machine refuses nothing that a quiet one accepts."""

    def __init__(self, seconds: float, error: Exception) -> None:
        self._until, self._error = time.thread_time() + seconds, error

    def check(self) -> None:
        if time.thread_time() > self._until:
            raise self._error
