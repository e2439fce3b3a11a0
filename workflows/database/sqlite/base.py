"""SQLite, with a queue for its one write lock.

SQLite keeps none: whoever finds the lock taken sleeps and tries again, ever more rarely, so under load the writer
that has waited longest is the least likely to get it. Here a process's writers go in order, and SQLite's own lock
and timeout still stand behind that, for other processes and for a transaction that outlasts its permit.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.backends.sqlite3 import base

from workflows.lib.fair_semaphore import FairSemaphore

_TAKES_WRITE_LOCK = re.compile(r"\s*(BEGIN IMMEDIATE|INSERT|UPDATE|DELETE|REPLACE)\b", re.IGNORECASE)
_writers = FairSemaphore(1, max_hold_seconds=2)


class _QueueingCursor(base.SQLiteCursorWrapper):
    def execute(self, query: str, params: Any = None) -> Any:
        if self.connection.in_transaction or not _TAKES_WRITE_LOCK.match(query):
            return super().execute(query, params)
        _writers.acquire(self.connection)
        try:
            return super().execute(query, params)
        finally:
            if not self.connection.in_transaction:
                _writers.release(self.connection)


class DatabaseWrapper(base.DatabaseWrapper):
    def create_cursor(self, name: str | None = None) -> Any:
        return self.connection.cursor(factory=_QueueingCursor)

    def _commit(self) -> None:
        with self._leaving_queue():
            super()._commit()  # type: ignore[misc]

    def _rollback(self) -> None:
        with self._leaving_queue():
            super()._rollback()  # type: ignore[misc]

    def _close(self) -> None:
        with self._leaving_queue():
            super()._close()  # type: ignore[misc]

    @contextmanager
    def _leaving_queue(self) -> Iterator[None]:
        try:
            yield
        finally:
            _writers.release(self.connection)
