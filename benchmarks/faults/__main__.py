"""python -m benchmarks.faults [--embedded] [--runs N] [--faults N] [--seed N] [--only KIND...] [--mutant NAME]"""

import argparse
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.faults.breaking import EMBEDDED, FAULTS, GENTLE
from benchmarks.faults.jobs import PROBE
from benchmarks.faults.mutants import MUTANTS, mutated
from benchmarks.faults.promises import PROMISES, WHEN_GENTLE, journaled_writes
from benchmarks.faults.round import Outcome, Step, play, schedule
from scripts.tooling.commands import ROOT, Failed, script

WORKERS = 2
BREACHES_SHOWN = 3


def main(arguments: list[str]) -> int:
    given = _parse(arguments)
    steps = schedule(given.seed, given.runs, given.faults, given.only)
    folder, began = Path(tempfile.mkdtemp(prefix="handrail-faults-")), time.monotonic()
    code = mutated(given.mutant, folder / "code") if given.mutant else ROOT
    try:
        outcome = play(steps, given.seed, code, folder, 0 if given.embedded else WORKERS)
    except Failed as failure:
        raise Failed(f"BREACH: {failure}\nThe logs are in {folder}.") from None
    print(
        f"\n{'Embedded' if given.embedded else 'Production'} mode, seed {given.seed}, {time.monotonic() - began:.0f} s"
    )
    _describe(steps, outcome)
    is_breached = False
    for title, promise in (PROMISES | (WHEN_GENTLE if set(given.only) <= set(GENTLE) else {})).items():
        breaches = list(promise(outcome.record))
        is_breached |= bool(breaches)
        print(f"BREACH  {title}: {len(breaches)}" if breaches else f"held    {title}")
        for breach in breaches[:BREACHES_SHOWN]:
            print(f"          {breach}")
    if is_breached:
        print(f"The logs are in {folder}.")
    else:
        shutil.rmtree(folder)
    return int(is_breached)


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.faults", description="Exits 1 if a promise is breached.")
    parser.add_argument("--embedded", action="store_true", help="one process on SQLite, not production mode")
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=FAULTS, metavar="KIND", help=f"of: {', '.join(FAULTS)}")
    parser.add_argument("--mutant", choices=MUTANTS, help="run a copy with this safeguard taken out")
    given = parser.parse_args(arguments)
    possible = EMBEDDED if given.embedded else tuple(FAULTS)
    given.only = given.only or possible
    if not set(given.only) <= set(possible):
        parser.error(f"embedded mode has only these faults: {', '.join(EMBEDDED)}")
    if not 1 <= given.faults <= given.runs:
        parser.error("give at least one fault, and at least as many runs as faults")
    return given


def _describe(steps: list[Step], outcome: Outcome) -> None:
    record = outcome.record
    runs, orders = record.runs.values(), Counter(order.job for order in record.accepted.values())
    events = Counter(event["type"] for run in runs for event in run.events)
    probes = orders.pop(PROBE, 0)
    rows = {
        "Faults": _counted(Counter(step.fault for step in steps)),
        "Messages": _counted(outcome.messages),
        "Runs": f"{_counted(orders)}; at most {outcome.most_under_way} under way at once",
        "Beside them": f"{sum(1 for run in runs if run.parent)} items of a For each, {probes} probes",
        "Later turns": f"{sum(1 for run in runs if record.turns_before(run))} of {len(record.messages)} later messages",
        "Not repeated": sum(event.get("kind") == "repetition" for run in runs for event in run.of_type("alarm")),
        "Ended as": _counted(Counter(run.status for run in runs)),
        "Writes": len(record.ledger),
        "Not sent": sum(outcomes == {"error"} for outcomes in journaled_writes(record).values()),
        "Cases": _counted(Counter(case.kind for case in record.cases.values())),
        "Decisions": len(record.decided),
        "Cancels": len(record.cancelled),
        "Timers": events["timer_set"],
        "Recoveries": events["run_recovered"],
    }
    for name, value in rows.items():
        print(f"{name:<13}{value}")
    print()


def _counted(counts: Counter[str]) -> str:
    parts = ", ".join(f"{number} {name}" for name, number in sorted(counts.items()))
    return f"{counts.total()} ({parts})" if counts else "0"


if __name__ == "__main__":
    script(main)
