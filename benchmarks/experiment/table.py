"""The paper's Table 1, and what lies behind it, as Markdown."""

from collections.abc import Callable, Iterable, Sequence
from math import sqrt
from statistics import mean, stdev

from benchmarks.experiment.arms import ARMS
from benchmarks.experiment.rows import Row, of_arm
from benchmarks.experiment.tasks import TROUBLES
from workflows.lib.intervals import Z, share

Runs = Sequence[Row]
FINISHERS = {
    "agent": "the agent, alone",
    "agent_after_nudge": "the agent, after a nudge",
    "agent_after_person": "the agent, after a person's decision",
    "person": "a person",
}


def table_one(rows: Runs) -> str:
    arms = [of_arm(rows, arm) for arm in ARMS]

    def line(title: str, cell: Callable[[Runs], object]) -> list[object]:
        return [title, *map(cell, arms)]

    def counted(title: str, fits: Callable[[Row], object]) -> list[object]:
        return line(title, lambda runs: sum(1 for row in runs if fits(row)))

    def finished_by(who: str) -> list[object]:
        return counted(f"… finished by {FINISHERS[who]}", lambda row: row.success and row.ended_by == who)

    return _markdown(
        "Metric",
        [
            line("Total runs", len),
            counted("Total successes", lambda row: row.success),
            *map(finished_by, FINISHERS),
            counted("Total failures", lambda row: not row.success),
            counted("… with a wrong answer, or an apology", lambda row: not row.success and row.ended_by != "nobody"),
            counted("… stopped, with nobody to help", lambda row: row.ended_by == "nobody"),
            line("Overall success rate", lambda runs: _rate([row.success for row in runs])),
            line("Success with no person", lambda runs: _rate([row.success and not row.handoffs for row in runs])),
            line("Points over no monitor", lambda runs: "" if runs is arms[0] else _gain(arms[0], runs)),
            line(
                "Points over retries", lambda runs: "" if runs is arms[0] or runs is arms[1] else _gain(arms[1], runs)
            ),
            line("Points over handoffs", lambda runs: _gain(arms[3], runs) if runs is arms[4] else ""),
            counted("Runs that paid a wrong refund", lambda row: row.wrong_refund),
            counted("Runs with a call refused by a rule", lambda row: row.refusals),
            line("Total duration, modelled", lambda runs: f"{sum(row.duration for row in runs):,.0f} s"),
            line("Average duration, modelled", lambda runs: _average([row.duration for row in runs])),
            line("Model turns", lambda runs: sum(row.turns for row in runs)),
            line("Total nudges", lambda runs: sum(row.nudges for row in runs)),
            line("Total handoffs", lambda runs: sum(row.handoffs for row in runs)),
            counted("Runs handed off", lambda row: row.handoffs),
            counted("… that failed", lambda row: row.handoffs and not row.success),
            line("… that succeed with retries alone", lambda runs: _needless(arms[1], runs)),
        ],
    )


def by_trouble(rows: Runs) -> str:
    lines: list[list[object]] = []
    for trouble in TROUBLES:
        arms = [[row.success for row in of_arm(rows, arm) if row.trouble == trouble] for arm in ARMS]
        if arms[0]:
            lines.append([f"{trouble}, of {len(arms[0])}", *map(sum, arms)])
    return _markdown("Successes by trouble", lines)


def paired_interval(won: int, lost: int, pairs: int) -> tuple[float, float]:
    """Of the difference of two paired shares, at 95%: Wald's, with half a pair added to each of the four cells."""
    count = pairs + 2
    middle, spread = (won - lost) / count, Z * sqrt(won + lost + 1 - (won - lost) ** 2 / count) / count
    return max(middle - spread, -1), min(middle + spread, 1)


def _gain(before: Runs, after: Runs) -> str:
    changes = [new.success - old.success for old, new in zip(before, after, strict=True)]
    won, lost = changes.count(1), changes.count(-1)
    low, high = paired_interval(won, lost, len(changes))
    return f"{100 * mean(changes):+.1f} ({100 * low:+.1f} to {100 * high:+.1f}); won {won}, lost {lost}"


def _needless(with_retries: Runs, runs: Runs) -> int:
    return sum(old.success for old, new in zip(with_retries, runs, strict=True) if new.handoffs)


def _rate(outcomes: Sequence[int]) -> str:
    rate = share(sum(outcomes), len(outcomes))
    return f"{rate.value:.1%} ({100 * rate.low:.1f} to {100 * rate.high:.1f})"


def _average(seconds: Sequence[float]) -> str:
    return f"{mean(seconds):.1f} s ± {Z * stdev(seconds) / sqrt(len(seconds)):.1f}"


def _markdown(corner: str, lines: Iterable[Sequence[object]]) -> str:
    head = [corner, *(arm.title for arm in ARMS)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in (head, ["---"] * len(head), *lines))
