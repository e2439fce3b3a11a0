"""PostgreSQL, with a cheaper check of a pooled connection.

A run borrows a connection twice a turn, and Django's own health check costs a round trip each time.
"""

from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from django.db.backends.postgresql import base

# After this long, something between here and the server may have dropped the connection without a word.
ROUND_TRIP_AFTER_SECONDS = 10
_last_lent: WeakKeyDictionary[psycopg.Connection[Any], float] = WeakKeyDictionary()


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """A connection that works. The pool replaces those that are given back broken."""
        while True:
            lent = super().get_new_connection(conn_params)
            if not self.pool or _is_alive(lent):
                return lent
            lent.close()
            self.pool.putconn(lent)


def _is_alive(lent: psycopg.Connection[Any]) -> bool:
    now = monotonic()
    try:
        if lent in _last_lent and now - _last_lent[lent] < ROUND_TRIP_AFTER_SECONDS:
            # Neither read waits. A server that has hung up left its last message, and then the end of the stream.
            lent.pgconn.consume_input()
            lent.pgconn.consume_input()
        else:
            lent.execute("")
    except psycopg.Error:
        return False
    _last_lent[lent] = now
    return True
