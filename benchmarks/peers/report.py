"""The table, and each target beside what was measured."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import median, quantiles

from benchmarks.peers.contestants import FLOOR, HANDRAIL, PEERS, UNWATCHED

SHORT, LONG = 20, 100


@dataclass(frozen=True)
class Trial:
    milliseconds: float  # a round
    stored: int


Trials = Mapping[tuple[str, int], list[Trial]]


def table(trials: Trials) -> Iterator[str]:
    yield (
        f"| | ms a round, of {SHORT} | × floor | ms a round, of {LONG} | × floor | kB after {SHORT} | kB after {LONG} |"
    )
    yield "|---" * 7 + "|"
    for name in dict.fromkeys(name for name, _ in trials):
        cells = [name]
        for rounds in (SHORT, LONG):
            low, middle, high = quantiles((one.milliseconds for one in trials[name, rounds]), method="inclusive")
            cells += [f"{middle:.2f} ({low:.2f}–{high:.2f})", f"{_times(trials, name, FLOOR, rounds):.2f}"]
        cells += (f"{_stored(trials, name, rounds) / 1000:,.0f}" for rounds in (SHORT, LONG))
        yield f"| {' | '.join(cells)} |"


def targets(trials: Trials) -> Iterator[str]:
    yield f"| Handrail's round against | at most | at {SHORT} rounds | at {LONG} rounds |"
    yield "|---" * 4 + "|"
    limits = dict.fromkeys(PEERS, 1.0) | {FLOOR: 1.25, UNWATCHED: 1.1}
    for other, most in limits.items():
        judged = (_judged(_times(trials, HANDRAIL, other, rounds), most) for rounds in (SHORT, LONG))
        yield f"| {other} | {most:.2f} | {' | '.join(judged)} |"
    short, long = (_stored(trials, HANDRAIL, rounds) for rounds in (SHORT, LONG))
    share = long / _stored(trials, FLOOR, LONG)
    yield f"\nStored after {LONG} rounds, against the floor (at most 2): {_judged(share, 2)}"
    yield f"Stored for each round, of {LONG} against of {SHORT} (1 is linear): {long / LONG / (short / SHORT):.2f}"


def _times(trials: Trials, name: str, other: str, rounds: int) -> float:
    """The median of the ratios within each pass, which cancels a machine that slows down or speeds up."""
    pairs = zip(trials[name, rounds], trials[other, rounds], strict=True)
    return median(one.milliseconds / theirs.milliseconds for one, theirs in pairs)


def _stored(trials: Trials, name: str, rounds: int) -> float:
    return median(one.stored for one in trials[name, rounds])


def _judged(ratio: float, most: float) -> str:
    return f"{ratio:.2f}, {'met' if ratio <= most else 'missed'}"
