"""The thread that renews this process's leases. It waits behind none of the work that it vouches for.

Its own record also says whether a lapsed lease means anything. If this heartbeat could not reach the database just
now, or was not given the processor, then neither perhaps could the one that let the lease lapse.
"""

import logging
import time
from collections.abc import Callable

from django.db import DEFAULT_DB_ALIAS, connection, connections

from workflows.engine import lease
from workflows.lib import storage_errors
from workflows.lib.fair_semaphore import give_way_seconds
from workflows.models import plain_sql

INTERVAL_SECONDS = 2
RETRY_SECONDS = 0.5
MAX_GAP_SECONDS = 5
GRACE_SECONDS = 5  # after a gap: time for every other heartbeat to connect again and renew its leases
# A connection to a server that has vanished must fail while the leases still stand.
_CONNECTION_OPTIONS = {"connect_timeout": 4, "tcp_user_timeout": 4000}
logger = logging.getLogger(__name__)


class Heartbeat:
    """Its clock is the wall's, as that of leases is: a monotonic one does not count a machine's sleep."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._unbroken: tuple[float, float] | None = None  # the first and the latest beat since the last gap

    def beat(self) -> None:
        """Renews the leases, and notes that the database answered, or else that it did not."""
        try:
            lease.renew_all()
            plain_sql.fetch_rows("SELECT 1")  # there may have been nothing to renew
        except Exception:
            self.note_gap()
            raise
        now, unbroken = self._clock(), self._unbroken
        self._unbroken = (unbroken[0] if unbroken and 0 <= now - unbroken[1] <= MAX_GAP_SECONDS else now), now

    def note_gap(self) -> None:
        self._unbroken = None

    def is_steady(self) -> bool:
        """Whether it has been beating without a gap for long enough that any live worker has renewed its leases."""
        if not (unbroken := self._unbroken):
            return False
        (first, latest), now = unbroken, self._clock()
        return now - latest <= MAX_GAP_SECONDS and now - first >= GRACE_SECONDS

    def run_forever(self) -> None:
        jump_the_queues()
        while True:
            try:
                self.beat()
            except Exception as error:
                logger.warning("Leases could not be renewed; trying again: %r %s", error, storage_errors.explain(error))
                connection.close()
                time.sleep(RETRY_SECONDS)
                continue
            if connection.vendor == "sqlite":
                connection.close()  # the last connection to close moves SQLite's log into the file
            time.sleep(INTERVAL_SECONDS)


def jump_the_queues() -> None:
    """Puts this thread first for SQLite's write lock, or gives it a PostgreSQL connection outside the pool."""
    give_way_seconds.set(float("-inf"))
    if connection.vendor == "postgresql":
        own = connection.copy()
        del own.settings_dict["OPTIONS"]["pool"]
        own.settings_dict["OPTIONS"] = _CONNECTION_OPTIONS | own.settings_dict["OPTIONS"]
        connections[DEFAULT_DB_ALIAS] = own  # for this thread only
