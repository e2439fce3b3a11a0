"""Load is not a crash: a burst of starts, and a chat behind a crowd. It exits 1 on a miss.

python -m benchmarks.crowd [burst] [chat]                          in embedded mode
scripts/with-services python -m benchmarks.crowd [burst] [chat]    in production mode, with two workers

The model and the tools are a mock on loopback, and the chat's browser is simulated by requests for its page.
"""

import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.standing import standing, start_many
from tests.support.chatting import SiteChat
from tests.support.files import agent_file, block, chain
from tests.support.mock import Mock, call, say
from tests.support.site import IS_PRODUCTION, Site, SiteRun
from tests.support.waiting import eventually

CLIENTS, STARTS, WRITE_SECONDS = 32, 320, 0.5
SLOW_RUNS, ITEMS, CHATS, MAX_RATIO = 200, 2000, 11, 3
MODEL_SECONDS = (0, 0.5)
REPLY = "Here is your reply."


def burst() -> bool:
    """Every start is accepted, every run makes its one write and succeeds, and none is taken for dead."""

    def model(request: dict) -> dict:
        last = request["messages"][-1]
        return say("Done.") if last["role"] == "tool" else call("add_note", text=last["content"])

    def start(number: int) -> tuple[int, dict]:
        return site.send("POST", f"/workflows/{workflow}/runs", {"input": {"message": f"Order A{number}"}})

    with standing() as (site, mock), ThreadPoolExecutor(CLIENTS) as clients:
        mock.model, mock.tools["add_note"] = model, lambda _: time.sleep(WRITE_SECONDS) or {"saved": True}
        workflow, began = site.publish(agent_file(mock)), time.monotonic()
        answers = list(clients.map(start, range(STARTS)))
        runs = [SiteRun(site, body["id"]) for status, body in answers if status == 201]
        ended = Counter(run.rest(300)["status"] for run in runs)
        seconds = time.monotonic() - began
        recoveries = sum(len(run.events("run_recovered")) for run in runs)
        writes = Counter(given["text"] for given in mock.calls("add_note"))
    statuses = Counter(status for status, _ in answers)
    print(f"{CLIENTS} clients start {STARTS} runs. Answers: {dict(statuses)}. Runs: {dict(ended)}, in {seconds:.0f} s")
    print(f"Recoveries: {recoveries}. Writes: {writes.total()}, of which {len(writes)} differ")
    return ended == {"succeeded": STARTS} and not recoveries and writes.total() == len(writes) == STARTS


def chat() -> bool:
    """The batch keeps the processor busy, and slow runs of the chat's own workflow ask for every place."""

    def model(request: dict) -> dict:
        message = request["messages"][-1]["content"]
        if not message.startswith("Think for "):
            return mock.released.wait() and say("Done.")
        time.sleep(float(message.split()[-1]))
        return say(REPLY)

    places = {"HANDRAIL_CONCURRENCY": str(SLOW_RUNS // 2)} if IS_PRODUCTION else {}
    with standing(**places) as (site, mock):
        mock.model = model
        workflow = site.publish(agent_file(mock), latency={"call_seconds": 3000, "run_seconds": 3000})
        reply_times(site, workflow, 0)  # each process loads its code
        idle = [reply_times(site, workflow, seconds) for seconds in MODEL_SECONDS]
        batch = site.start(site.publish(batch_file(mock)))
        eventually(lambda: mock.calls("item"), "the batch's first item", 120)
        slow = start_many(site, workflow, SLOW_RUNS)
        done_before, began = len(mock.calls("item")), time.monotonic()
        crowded = [reply_times(site, workflow, seconds) for seconds in MODEL_SECONDS]
        done, seconds = len(mock.calls("item")), time.monotonic() - began
        states = Counter(SiteRun(site, run).state()["status"] for run in slow)
        was_crowded = done_before < done and batch.state()["status"] == "waiting" and states["queued"] > 0
    ratios = [median(busy) / median(quiet) for quiet, busy in zip(idle, crowded, strict=True)]
    for thinking, quiet, busy, ratio in zip(MODEL_SECONDS, idle, crowded, ratios, strict=True):
        print(
            f"A chat's reply from a model that takes {thinking} s, median of {CHATS}: {1000 * median(quiet):.0f} ms "
            f"idle, {1000 * median(busy):.0f} in the crowd (slowest {1000 * max(busy):.0f}). Ratio {ratio:.2f}"
        )
    print(f"Meanwhile: slow runs {dict(states)}; items {done_before} to {done} of {ITEMS}, in {seconds:.0f} s")
    if not was_crowded:
        print("The crowd was not there throughout, so these times show nothing.")
    return was_crowded and max(ratios) <= MAX_RATIO


def reply_times(site: Site, workflow: str, model_seconds: float) -> list[float]:
    """For each of some new chats, the seconds from sending a message to the reply standing in its page."""
    taken = []
    for _ in range(CHATS):
        talk, began = SiteChat(site, workflow), time.monotonic()
        talk.send(f"Think for {model_seconds}")
        eventually(lambda talk=talk: REPLY in talk.page(), "the chat's reply", 120)
        taken.append(time.monotonic() - began)
    return taken


def batch_file(mock: Mock) -> dict:
    """Looks up each of the items, as many at a time as a For each may."""
    mock.tools["items"] = lambda _: list(range(ITEMS))
    return chain(
        block("all", "http", url=f"{mock.url}/tools/items", effect="read"),
        block("each", "for_each", items="{{all.result}}", at_once=50),
        block("item", "http", url=f"{mock.url}/tools/item", effect="read"),
        block("end", output="Looked up."),
        name="Batch",
        links=[("each", "done", "done")],
        beside=[block("done", "end", output="All looked up.")],
    )


PARTS = {part.__name__: part for part in (burst, chat)}

if __name__ == "__main__":
    if set(sys.argv[1:]) - PARTS.keys():
        sys.exit(__doc__)
    missed = [name for name in sys.argv[1:] or PARTS if not PARTS[name]()]
    sys.exit(f"Missed: {', '.join(missed)}." if missed else None)
