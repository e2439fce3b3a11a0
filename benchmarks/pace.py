"""Many runs at once, how soon a step or a decision arrives, and what an install takes.

python -m benchmarks.pace [PART...]                          in embedded mode
scripts/with-services python -m benchmarks.pace [PART...]    in production mode

The parts are together, steps, decisions and footprint. The model and the tool are a mock on loopback.
"""

import sys
import time
from importlib.metadata import distribution
from statistics import median, quantiles

from packaging.requirements import Requirement
from playwright.sync_api import sync_playwright

from benchmarks.standing import megabytes_of, standing, start_many
from tests.support.browser import launch
from tests.support.files import agent_file
from tests.support.mock import Mock, call, say
from tests.support.site import IS_PRODUCTION, Site, SiteRun
from tests.support.waiting import eventually

AT_ONCE, TURNS, SAMPLES = 200, 10, 100
NOTE_ARRIVALS = """() => {
    window.arrivals = {};
    new MutationObserver((changes) => {
        for (const node of changes.flatMap((change) => [...change.addedNodes]))
            for (const mark of node.textContent.match(/STEP\\d+X/g) ?? []) arrivals[mark] ??= Date.now() / 1000;
    }).observe(document.body, { childList: true, subtree: true });
}"""


def play(mock: Mock, turns: int, seconds: float = 0) -> list[float]:
    """An agent that looks up a new order in each turn but its last. Returns when each run got its answer."""
    answered = []

    def model(request: dict) -> dict:
        time.sleep(seconds)
        turn = 1 + sum(message["role"] == "assistant" for message in request["messages"])
        if turn < turns:
            return call("get_order", id=f"A{turn}")
        answered.append(time.monotonic())
        return say("Done.")

    mock.model, mock.tools["get_order"] = model, lambda given: {"id": given["id"], "status": "shipped"}
    return answered


def finish(site: Site, runs: list[int], answered: list[float]) -> float:
    """When the last had ended. They are asked only once the mock is done, so that asking does not slow them."""
    eventually(lambda: len(answered) >= len(runs), "every answer", 600)
    answered.clear()
    for run in runs[-3:]:
        SiteRun(site, run).output()
    ended = time.monotonic()
    assert all(SiteRun(site, run).output() == "Done." for run in runs)
    return ended


def together() -> None:
    places = AT_ONCE * 9 // 8 // (2 if IS_PRODUCTION else 1)  # one workflow gets nine tenths
    with standing(HANDRAIL_CONCURRENCY=str(places)) as (site, mock):
        workflow = site.publish(agent_file(mock))
        answered = play(mock, 2, 1)
        finish(site, start_many(site, workflow, 20), answered)  # each process loads its code
        answered, taken = play(mock, TURNS, 1), []
        for count in (1, AT_ONCE):
            began = time.monotonic()
            taken.append(finish(site, start_many(site, workflow, count), answered) - began)
    alone, many = taken
    print(f"{TURNS} turns of 1 s: one run {alone:.1f} s, {AT_ONCE} at once {many:.1f} s, ratio {many / alone:.2f}")


def steps() -> None:
    """From the model's reply to its step standing in the page."""
    replied: dict[str, float] = {}

    def model(_request: dict) -> dict:
        mock.released.wait()
        time.sleep(0.3)
        if len(replied) == SAMPLES:
            return say("Done.")
        replied[mark := f"STEP{len(replied)}X"] = time.time()
        return call("get_order", id=mark)

    with standing() as (site, mock), sync_playwright() as playwright:
        mock.model, mock.tools["get_order"] = model, lambda given: given
        run = site.start(site.publish(agent_file(mock), budget={"turns": 2 * SAMPLES}, repetition={"mode": "watch"}))
        page = launch(playwright).new_page()
        page.context.add_cookies([{"name": n, "value": v, "url": site.url} for n, v in site.cookies("admin").items()])
        with page.expect_websocket(lambda socket: "/ws/runs/" in socket.url):
            page.goto(f"{site.url}/runs/{run.id}/")
        page.evaluate(NOTE_ARRIVALS)
        mock.released.set()
        while len(mock.requests) <= SAMPLES:
            page.wait_for_timeout(1000)
        eventually(lambda: len(page.evaluate("() => arrivals")) == SAMPLES, "every step in the page", 10)
        arrivals = page.evaluate("() => arrivals")
    report("A step reaches Chromium", [arrivals[mark] - moment for mark, moment in replied.items()])


def decisions() -> None:
    """From sending a decision to the run's next request reaching the model."""
    woke, taken = [], []

    def model(request: dict) -> dict:
        if all(message["role"] != "tool" for message in request["messages"]):
            return call("ask_person", question="May I?")
        woke.append(time.monotonic())
        return say("Done.")

    with standing() as (site, mock):
        mock.model, workflow = model, site.publish(agent_file(mock))
        for _ in range(SAMPLES):
            case = site.start(workflow).case()["id"]
            began = time.monotonic()
            site.api("POST", f"/handoffs/{case}/decision", {"action": "supply", "result": "Yes."})
            taken.append(eventually(lambda: woke, "the run's next request").pop() - began)
    report("A decision wakes its run", taken)


def footprint() -> None:
    with standing(workers=1) as (site, _mock):
        taken = []
        for _ in range(5):
            site.down()
            began = time.monotonic()
            site.up()
            taken.append(time.monotonic() - began)
        time.sleep(10)
        print(f"Start, to the first answer: median {median(taken):.1f} s. Idle, in MB a process: {megabytes_of(site)}")
    print(f"Its dependencies, installed: {bytes_installed() / 1e6:.0f} MB")


def bytes_installed() -> int:
    seen, waiting = set(), [("handrail", "")]
    while waiting:
        name, extra = waiting.pop()
        for needed in map(Requirement, distribution(name).requires or ()):
            if not needed.marker or needed.marker.evaluate({"extra": extra}):
                new = {(needed.name.lower(), one) for one in ("", *needed.extras)} - seen
                seen |= new
                waiting += new
    files = {file.locate() for name, _ in seen for file in distribution(name).files or ()}
    return sum(file.stat().st_size for file in files if file.exists())


def report(what: str, seconds: list[float]) -> None:
    print(f"{what}: median {1000 * median(seconds):.0f} ms, 95th percentile {1000 * quantiles(seconds, n=20)[-1]:.0f}")


PARTS = {part.__name__: part for part in (together, steps, decisions, footprint)}

if __name__ == "__main__":
    if set(sys.argv[1:]) - PARTS.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
