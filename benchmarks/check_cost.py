"""What the monitor costs at step 5 and at step 500: python -m benchmarks.check_cost FILE

A step is all that the guard does for one turn: it is asked before the model and before the call, and observes the
reply, the call and its result. Every trigger is on, with a risk score fitted on the first source in FILE. The run is
made up: every step has new words and new IDs, so that whatever the monitor keeps goes on growing.
"""

import random
import string
import sys
import time
from pathlib import Path
from statistics import median, quantiles

from monitor.replay.fit_command import example_from_recording
from monitor.replay.recordings import read_recordings
from monitor.risk.fitting import fit
from monitor.watcher.policy import BUILT_IN_POLICY, build_policy, without_watching
from monitor.watcher.watcher import Watcher
from workflows.engine.events import AgentBriefed, CallFinished, CallPlanned, ModelReplied, RunStarted
from workflows.engine.guard import Answering, Calling, Thinking

RUNS, EARLY, LATE = 60, 5, 500
KINDS = ("search", "read", "write", "answer")


def step(watcher, kind, chance):
    """Nanoseconds."""
    words = " ".join("".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(12))
    order = f"OR-{chance.randrange(10**8)}"
    arguments = {"query": words[:27]} if kind == "search" else {"order": order}
    call = CallPlanned(order, f"{kind}_orders", arguments, "write" if kind == "write" else "read")
    result = {"order": order, "note": words, "total": chance.randrange(10**5) / 100}
    answer = f"I have refunded {result['total']} for {order}. {words}"
    if kind == "answer":
        steps = [Thinking(), ModelReplied(answer), Answering(answer)]
    else:
        steps = [Thinking(), ModelReplied(words, 1), call, Calling(call), CallFinished(order, "ok", result, 0.1)]
    began = time.thread_time_ns()
    for one in steps:
        if isinstance(one, Thinking | Calling | Answering):
            watcher.risk(one)
            for alarm in watcher.check(one, can_nudge=True):
                watcher.observe(alarm)
        else:
            watcher.observe(one)
    return time.thread_time_ns() - began


def run_up_to(number, policy, chance):
    watcher = Watcher(lambda: policy)
    watcher.observe(RunStarted({"message": "Please refund my orders."}))
    watcher.observe(AgentBriefed("Help with orders.", "Please refund my orders."))
    for earlier in range(number - 1):
        step(watcher, KINDS[earlier % len(KINDS)], chance)
    return watcher


def main(path):
    recordings = list(read_recordings(path))
    others = without_watching(BUILT_IN_POLICY)
    score = fit([example_from_recording(one, others) for one in recordings if one.source == recordings[0].source])
    watching = {kind: {"mode": "watch"} for kind, one in BUILT_IN_POLICY.items() if hasattr(one, "mode")}
    policy = build_policy(watching, {"risk": {"score": score.model_dump()}, "budget": {"turns": 10_000}})
    chance, times = random.Random(0), {(kind, number): [] for kind in KINDS for number in (EARLY, LATE)}
    for _ in range(RUNS):
        for number in (EARLY, LATE):
            watcher = run_up_to(number, policy, chance)
            for kind in KINDS:
                times[kind, number].append(step(watcher, kind, chance) / 1000)
    print(f"| step | at {EARLY}, µs | at {LATE}, µs | ratio |\n|---|---|---|---|")
    for kind in KINDS:
        early, late = times[kind, EARLY], times[kind, LATE]
        spreads = ("{1:.0f} ({0:.0f}–{2:.0f})".format(*quantiles(one)) for one in (early, late))
        print(f"| {kind} | {' | '.join(spreads)} | {median(late) / median(early):.2f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
