"""500 runs wait on a slow model while 10,000 wait for a person and 100 browsers watch.

scripts/with-services python -m benchmarks.load [--waiting 10000] [--thinking 500] [--browsers 100]

Without `scripts/with-services` it runs in embedded mode. It needs Linux, whose /proc gives each process's memory.
Every run is started through the API. The model is a mock that answers only when the measuring is over, and a
browser is simulated by the sockets that its page holds open.
"""

import argparse
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from statistics import median

import httpx2
import psycopg

from benchmarks.standing import megabytes_of, standing, start_many
from benchmarks.watching import Watcher, watching
from tests.support.files import agent_file, block, chain
from tests.support.mock import Mock, say
from tests.support.site import IS_PRODUCTION, Site, SiteRun
from tests.support.waiting import eventually

WORKERS, OPERATORS, TRIALS = 2, 5, 20
ANSWER = "The slow answer."


class Peaks:
    """Samples each process's memory, and the database's connections, until it is closed."""

    def __init__(self, site: Site) -> None:
        self.megabytes, self.connections = [0] * len(site.processes), 0
        self._site, self._is_over = site, threading.Event()
        self._thread = threading.Thread(target=self._sample)
        self._thread.start()

    def close(self) -> None:
        self._is_over.set()
        self._thread.join()

    def _sample(self) -> None:
        while not self._is_over.wait(1):
            self.megabytes = list(map(max, self.megabytes, megabytes_of(self._site)))
            if IS_PRODUCTION:
                with psycopg.connect(self._site.environment["DATABASE_URL"]) as database:
                    others = "datname = current_database() AND pid <> pg_backend_pid() AND usename IS NOT NULL"
                    (count,) = database.execute(f"SELECT count(*) FROM pg_stat_activity WHERE {others}").fetchone()
                self.connections = max(self.connections, count)


def open_cases(site: Site) -> list[dict]:
    found: list[dict] = []
    while page := site.api("GET", f"/handoffs?status=open&limit=1000&offset={len(found)}")["items"]:
        found += page
    return found


def open_pages(site: Site, stack: ExitStack, count: int, cases: list[dict], runs: list[int]) -> list[Watcher]:
    """Half show the inbox, a quarter a case and a quarter a run. Returns the sockets of the runs."""
    of_runs = []
    for number in range(count):
        role = f"operator{number % OPERATORS + 1}"
        if number % 4 == 0:
            of_runs.append(stack.enter_context(watching(site, role, f"/ws/runs/{runs[number]}/")))
            stack.enter_context(watching(site, role, "/ws/inbox/"))
        elif number % 4 == 1:
            stack.enter_context(watching(site, role, f"/ws/inbox/{cases[number]['id']}/"))
            stack.enter_context(watching(site, role, f"/ws/inbox/?case={cases[number]['id']}"))
        else:
            stack.enter_context(watching(site, role, "/ws/inbox/?&list"))
    return of_runs


def work_the_inbox(site: Site, cases: list[dict]) -> dict[str, list[float]]:
    """An operator opens the inbox and a case, and decides it. Milliseconds."""
    times: dict[str, list[float]] = {"The inbox": [], "A case": [], "A decision": []}
    with httpx2.Client(base_url=site.url, cookies=site.cookies("operator1"), timeout=120) as browser:
        for case in cases:
            moments = [time.monotonic()]
            for path in ("/inbox/", f"/inbox/{case['id']}/"):
                browser.get(path).raise_for_status()
                moments.append(time.monotonic())
            site.api("POST", f"/handoffs/{case['id']}/decision", {"action": "finish", "output": "Yes"}, "operator1")
            moments.append(time.monotonic())
            for taken, began, ended in zip(times.values(), moments, moments[1:], strict=False):
                taken.append(1000 * (ended - began))
            time.sleep(1)
    return times


def measure(site: Site, mock: Mock, given: argparse.Namespace) -> bool:
    for number in range(OPERATORS):
        site.cookies(f"operator{number + 1}")
    idle = megabytes_of(site)
    mock.script(lambda _request: mock.released.wait() and say(ANSWER))
    asking = site.publish(
        chain(block("ask", question="May I?", answer="text"), block("end", output="Decided."), name="Asking")
    )
    thinking = site.publish(agent_file(mock), latency={"call_seconds": 3000, "run_seconds": 3000})
    with ExitStack() as stack:
        peaks = stack.enter_context(closing(Peaks(site)))
        waiting = start_many(site, asking, given.waiting)
        last = f"/handoffs?status=open&limit=1&offset={given.waiting - 1}"
        eventually(lambda: site.api("GET", last)["items"], "every case", 1800)
        cases, runs = open_cases(site), start_many(site, thinking, given.thinking)
        eventually(lambda: len(mock.requests) >= given.thinking, "every request to the model", 600)
        of_runs = open_pages(site, stack, given.browsers, cases, runs)
        times = work_the_inbox(site, cases[-TRIALS:])
        mock.released.set()
        eventually(lambda: all(one.when_told(ANSWER) for one in of_runs), "the answer on each run's page", 600)
    ended = Counter(SiteRun(site, run).rest(600)["status"] for run in runs)
    decided = Counter(SiteRun(site, case["run"]).rest(600)["status"] for case in cases[-TRIALS:])
    still_open = {case["run"] for case in open_cases(site)}

    print(f"Runs on the slow model: {dict(ended)}, in {len(mock.requests)} requests")
    print(f"Runs that were decided: {dict(decided)}. Cases still open: {len(still_open)}")
    for what, taken in times.items():
        print(f"{what}: median {median(taken):.0f} ms, slowest of {TRIALS} {max(taken):.0f} ms")
    for number, (before, most) in enumerate(zip(idle, peaks.megabytes, strict=True)):
        print(f"Memory of {f'worker {number}' if number else 'the web process'}: {before} MB idle, at most {most} MB")
    if IS_PRODUCTION:
        print(f"Database connections: at most {peaks.connections}")
    all_ended = ended + decided == {"succeeded": given.thinking + TRIALS}
    return all_ended and still_open == set(waiting) - {case["run"] for case in cases[-TRIALS:]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("waiting", 10_000), ("thinking", 500), ("browsers", 100)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    places = given.thinking * 9 // 8 // (WORKERS if IS_PRODUCTION else 1) + 20  # one workflow gets nine tenths
    with standing(WORKERS, HANDRAIL_CONCURRENCY=str(places)) as (site, mock):
        is_whole = measure(site, mock, given)
    sys.exit(None if is_whole else "A run or a case was lost.")


if __name__ == "__main__":
    main()
