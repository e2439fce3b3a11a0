"""500 runs against a provider that serves 5 requests a second. It exits with 1 unless all finish with no case.

python -m benchmarks.rate_limit [SECONDS]                          in embedded mode
scripts/with-services python -m benchmarks.rate_limit [SECONDS]    in production mode, with two workers

The provider is a mock on loopback. Its refusals name no wait, or SECONDS in Retry-After.
"""

import sys
import threading
import time
from collections import Counter

from benchmarks.standing import standing, start_many
from tests.support.files import agent_file
from tests.support.mock import Http, say
from tests.support.rate_limits import SlidingWindow
from tests.support.site import SiteRun

RUNS, A_SECOND, MAX_SECONDS = 500, 5, 300


def main(retry_after: str = "") -> int:
    serves, lock, served, refused = SlidingWindow(A_SECOND), threading.Lock(), [], []
    refusal = Http(429, {"error": {"code": "rate_limit_exceeded"}}, {"Retry-After": retry_after} if retry_after else {})

    def model(_request: dict) -> dict | Http:
        with lock:
            is_served = serves(now := time.monotonic())
            (served if is_served else refused).append(now)
        return say("Done.") if is_served else refusal

    with standing() as (site, mock):
        mock.model, workflow = model, site.publish(agent_file(mock))
        began, runs = time.monotonic(), start_many(site, workflow, RUNS)

        def cases() -> int:
            return len(site.api("GET", f"/handoffs?limit={RUNS}")["items"])

        while len(served) + cases() < RUNS and time.monotonic() - began < MAX_SECONDS:
            time.sleep(2)
        time.sleep(2)  # for the last to be stored
        statuses, opened = Counter(SiteRun(site, run).state()["status"] for run in runs), cases()
    sent, seconds = len(served) + len(refused), max(served, default=began) - began
    print(f"Of {RUNS} runs, {statuses['succeeded']} finished, with {opened} cases.")
    print(f"Time: {seconds:.0f} s, where the limit allows {RUNS / A_SECOND:.0f} s.")
    print(f"Refused: {len(refused)} of {sent} requests ({len(refused) / max(sent, 1):.0%}).")
    return int(statuses["succeeded"] < RUNS or opened > 0)


if __name__ == "__main__":
    if len(sys.argv) > 2 or not all(given.isdecimal() for given in sys.argv[1:]):
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
