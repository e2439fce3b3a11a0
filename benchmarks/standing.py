"""A Handrail of a benchmark's own, with a mock for its model and tools."""

import re
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support.mock import Mock
from tests.support.site import CHECKOUT, Site


@contextmanager
def standing(workers: int = 2, checkout: Path = CHECKOUT, **environment: str) -> Iterator[tuple[Site, Mock]]:
    """In production mode if the environment says so. What it logs as an error is printed at the end."""
    with tempfile.TemporaryDirectory() as folder, closing(Mock()) as mock:
        site = Site(
            Path(folder),
            workers=workers,
            checkout=checkout,
            PYTHONPATH=str(checkout),
            **mock.environment,
            **environment,
        )
        try:
            yield site.up(), mock
        finally:
            site.remove()
            sys.stderr.writelines(line for line in site.log.read_text().splitlines(True) if "ERROR" in line)


def start_many(site: Site, workflow: str, count: int) -> list[int]:
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(lambda number: site.start(workflow, f"Order A{number}?").id, range(count)))


def megabytes_of(site: Site) -> list[int]:
    """Resident memory of the web process, then of each worker. It needs Linux."""
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in site.processes)
    return [int(re.search(r"VmRSS:\s+(\d+)", status)[1]) // 1024 for status in statuses]
