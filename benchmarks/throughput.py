"""How many turns a second the workers do against a model and a tool that answer at once.

scripts/with-services python -m benchmarks.throughput [--workers 1] [--places 10] [--against CHECKOUT [--at-least 1.5]]

CHECKOUT is a folder with another version of Handrail, which runs in this Python environment. Both then stand side by
side and take turns, and the ratio is the median of those within each round. Under `--at-least`, it exits 1.
"""

import argparse
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.pace import TURNS, finish, play
from benchmarks.standing import standing, start_many
from tests.support.files import agent_file
from tests.support.mock import Mock
from tests.support.site import CHECKOUT, IS_PRODUCTION, Site

WARM_UP_RUNS = 12


def turns_a_second(site: Site, mock: Mock, workflow: str, runs: int) -> float:
    """The model holds its answers until all runs are queued. The first and last tenth of the turns are not timed."""
    answered, queued, turns = play(mock, TURNS), threading.Event(), []
    answer = mock.model

    def model(request: dict) -> dict:
        queued.wait()
        turns.append(time.monotonic())
        return answer(request)

    mock.model = model
    started = start_many(site, workflow, runs)
    queued.set()
    finish(site, started, answered)
    timed = turns[len(turns) // 10 : -len(turns) // 10]
    return (len(timed) - 1) / (timed[-1] - timed[0])


def measure(checkouts: list[Path], workers: int, places: int, rounds: int, runs: int) -> list[list[float]]:
    """Each checkout's rate in each round. Who goes first changes from round to round."""
    with ExitStack() as stack:
        players = []
        for checkout in checkouts:
            site, mock = stack.enter_context(standing(workers, checkout, HANDRAIL_CONCURRENCY=str(places)))
            players.append((site, mock, site.publish(agent_file(mock))))
            turns_a_second(*players[-1], WARM_UP_RUNS * workers)
        rates: list[list[float]] = [[] for _ in players]
        for number in range(rounds):
            for player, measured in list(zip(players, rates, strict=True))[:: -1 if number % 2 else 1]:
                measured.append(turns_a_second(*player, runs))
    return rates


def spread(figures: list[float], digits: int) -> str:
    return f"{median(figures):.{digits}f} ({min(figures):.{digits}f} to {max(figures):.{digits}f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("workers", 1), ("places", 10), ("rounds", 5), ("runs", 50)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--at-least", type=float, default=0, metavar="RATIO")
    given = parser.parse_args()
    if not IS_PRODUCTION:
        parser.error("it needs PostgreSQL and Redis: put scripts/with-services before the command")
    if given.against and not (given.against / "manage.py").exists():
        parser.error(f"{given.against} is no checkout of Handrail")
    checkouts = [CHECKOUT, *([given.against.resolve()] if given.against else [])]
    ours, *others = measure(checkouts, given.workers, given.places, given.rounds, given.runs)
    print(f"Workers: {given.workers}. Turns a second: {spread(ours, 0)}")
    for theirs in others:
        ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
        print(f"The other checkout: {spread(theirs, 0)}. Ratio: {spread(ratios, 2)}")
        if median(ratios) < given.at_least:
            sys.exit(f"Missed: the ratio is under {given.at_least}.")


if __name__ == "__main__":
    main()
