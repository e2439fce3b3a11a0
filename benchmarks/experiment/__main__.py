"""The paper's experiment in five arms, through the real engine. docs/figures.md gives the method.

With no --server it is a simulation: the agent, the shop and the operator are all simulated.
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.experiment import tasks as assumed
from benchmarks.experiment.arms import ARMS
from benchmarks.experiment.playing import REAL, SIMULATED, play
from benchmarks.experiment.real_agent import RealAgent
from benchmarks.experiment.rows import Row, write_files
from benchmarks.experiment.simulated_agent import SimulatedAgent
from benchmarks.experiment.table import by_trouble, table_one
from scripts.tooling.commands import Failed, say, script
from tests.support.mock import Mock
from tests.support.site import Site

SIMULATED_RUNS, REAL_RUNS = 512, 20
MAX_RUNS = 100_000


def main(arguments: list[str]) -> int:
    given = _parse(arguments)
    try:
        given.folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=given.folder).close()
    except OSError as error:
        raise Failed(f"Files cannot be written in {given.folder}: {error.strerror}. Name another folder.") from None
    real = RealAgent(given.server, given.model, given.seed) if given.server else None
    if real:
        real.greet()
    rows: list[Row] = []
    for row in _played(given, real):
        if real:
            real.check()
        rows.append(row)
        if len(rows) % (len(ARMS) * max(given.runs // 16, 1)) == 0:
            say(f"{len(rows) // len(ARMS)} of {given.runs} tasks")
    write_files(rows, given.folder)
    what = f"The model {given.model}, with a simulated shop and operator" if real else "A simulation"
    print(f"{what}. Seed {given.seed}; intervals at 95%.", table_one(rows), by_trouble(rows), sep="\n\n")
    print("\nAssumed (the rest is in docs/figures.md):", *_assumptions(is_real=bool(real)), sep="\n- ")
    return 0


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.experiment", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the five CSV files are written, over any earlier ones")
    parser.add_argument("--runs", type=int, help=f"in each arm: {SIMULATED_RUNS}, or {REAL_RUNS} with --server")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--server", help="a Chat Completions server that needs no key: http://127.0.0.1:8080/v1")
    parser.add_argument("--model", help="the model's name on that server")
    given = parser.parse_args(arguments)
    if given.runs is None:
        given.runs = REAL_RUNS if given.server else SIMULATED_RUNS
    if not 2 <= given.runs <= MAX_RUNS:
        parser.error(f"--runs must be from 2 to {MAX_RUNS:,}")
    if bool(given.server) != bool(given.model):
        parser.error("give --server and --model together")
    return given


def _played(given: argparse.Namespace, real: RealAgent | None) -> Iterator[Row]:
    tasks = assumed.draw(given.seed, given.runs, *_mix(is_real=bool(real)))
    with tempfile.TemporaryDirectory() as folder, closing(Mock()) as mock:
        mock.script(real or SimulatedAgent(tasks))
        site = Site(Path(folder), **mock.environment)
        try:
            yield from play(site.up(), mock, tasks, REAL if real else SIMULATED)
        finally:
            site.remove()


def _mix(*, is_real: bool) -> tuple[dict[str, int], dict[str, int]]:
    return (assumed.REAL_KINDS, assumed.REAL_TROUBLES) if is_real else (assumed.KINDS, assumed.TROUBLES)


def _assumptions(*, is_real: bool) -> Iterator[str]:
    for title, shares in zip(("Tasks", "Trouble"), _mix(is_real=is_real), strict=True):
        yield f"{title}: " + ", ".join(f"{name} {share}%" for name, share in shares.items())
    if not is_real:
        yield f"Nudges are heeded in {assumed.HEEDS_A_NUDGE:.0%} of tasks, guidance in {assumed.HEEDS_GUIDANCE:.0%}"
    yield f"The operator is right in {assumed.OPERATOR_IS_RIGHT:.0%} of decisions"
    yield (
        f"A turn takes {assumed.TURN_SECONDS:g} s, a call {assumed.CALL_SECONDS:g} s, "
        f"and a decision {assumed.DECISION_SECONDS:g} s"
    )
    yield f"Every arm stops a run after {(REAL if is_real else SIMULATED).turns} turns: that cannot be switched off"


if __name__ == "__main__":
    script(main)
