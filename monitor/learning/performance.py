"""How well a score does: its curve on the runs that it had not seen, and whether it has drifted since, beyond luck."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from monitor.risk.score import Trial

# The plot's place in the picture of `curve.html`.
LEFT, BOTTOM, WIDTH, HEIGHT = 52, 190, 268, 180
MAX_POINTS = 200
MAX_LABELS_SUGGESTED = 2500


@dataclass(frozen=True)
class CurvePoint:
    """What the score did at one threshold. `interrupted` includes good runs that others stop, as `share` does."""

    share: float
    caught: int
    failed: int
    interrupted: int
    by_others: int
    good: int

    @property
    def x(self) -> str:
        return f"{LEFT + WIDTH * self.interrupted / self.good:.1f}"

    @property
    def y(self) -> str:
        return f"{BOTTOM - HEIGHT * self.caught / self.failed:.1f}"

    @property
    def by_chance(self) -> int:
        """The failures caught by stopping as many runs at random."""
        return round(self.failed * (self.interrupted - self.by_others) / max(self.good - self.by_others, 1))

    @property
    def is_used_up(self) -> bool:
        """Whether other triggers already stop the whole allowed share of good runs."""
        return self.by_others > 0 and self.by_others >= self.share * self.good

    @property
    def is_too_fine(self) -> bool:
        """Whether the share is below one in all the good runs, which no threshold can promise."""
        return self.share * (self.good + 1) < 1


@dataclass(frozen=True)
class Curve:
    line: str
    start: CurvePoint
    chosen: CurvePoint
    table: list[CurvePoint]


def build_curve(trial: Trial, share: float) -> Curve | None:
    """Plot failures caught against good runs interrupted. None for a score that came by API without its trial."""
    good, failed, others = sorted(trial.good), sorted(trial.failed), trial.good_already_stopped
    if not failed or not len(good) + others:
        return None

    def point_at(threshold: float, share: float = 0) -> CurvePoint:
        caught, stopped = (len(risks) - bisect_right(risks, threshold) for risks in (failed, good))
        return CurvePoint(share, caught, len(failed), stopped + others, others, len(good) + others)

    risks = sorted({*good, *failed}, reverse=True)
    points = [point_at(risk) for risk in (*risks[:: math.ceil(len(risks) / MAX_POINTS)], -1)]
    chosen = point_at(trial.threshold(share), share)
    ordered = sorted([*points, chosen], key=lambda point: (point.interrupted, point.caught))
    table = [point_at(trial.threshold(level), level) for level in (0.02, 0.05, 0.1, 0.2, 0.3, 0.5)]
    return Curve(" ".join(f"{point.x},{point.y}" for point in ordered), points[0], chosen, table)


def labels_needed(trial: Trial) -> int | None:
    """About how many more labels it takes to beat chance, if the score is as good as it seems. None if hopeless."""
    runs = len(trial.good) + trial.good_already_stopped + len(trial.failed)
    if (lead := trial.auroc - 0.5) <= 0.02:
        return None
    # The margin of doubt shrinks with the square root of the number of runs. Half as many again allows for bad luck.
    more = runs * (1.5 * ((trial.auroc - trial.auroc_at_least) / lead) ** 2 - 1)
    unit = 10 if more < 200 else 100
    return max(math.ceil(more / unit) * unit, 10) if more <= MAX_LABELS_SUGGESTED else None


MIN_RUNS_PER_LABEL = 10
MIN_GOOD_RUNS = 20
MIN_AUROC_FALL = 0.05
# The page is looked at again and again, so each look may cry wolf only about once in 200.
SIGNIFICANCE, DEVIATIONS = 0.005, 2.58


@dataclass(frozen=True)
class ScoredRun:
    task: str
    risk: float
    did_well: bool


@dataclass(frozen=True)
class Drift:
    """How a score does on new runs. `accuracy` is the AUROC, or None while there are too few runs for one."""

    good: int
    failed: int
    interrupted: int
    accuracy: float | None
    has_fallen: bool
    interrupts_too_many: bool


def measure_drift(runs: Sequence[ScoredRun], trial: Trial, false_alarms: float) -> Drift:
    """Compare a score's results on new runs with its trial: has accuracy fallen, or does it interrupt too many?"""
    good, failed = [run for run in runs if run.did_well], [run for run in runs if not run.did_well]
    threshold, accuracy, has_fallen = trial.threshold(false_alarms), None, False
    interrupted = sum(run.risk > threshold for run in good)
    if min(len(good), len(failed)) >= MIN_RUNS_PER_LABEL:
        from monitor.risk.metrics import auroc  # NumPy is slow to import

        accuracy = auroc([run.risk for run in good], [run.risk for run in failed])
        error_now = _auroc_standard_error((accuracy + trial.auroc) / 2, _count_tasks(good), _count_tasks(failed))
        error_then = (trial.auroc - trial.auroc_at_least) / 1.645
        has_fallen = trial.auroc - accuracy > max(MIN_AUROC_FALL, DEVIATIONS * math.hypot(error_now, error_then))
    is_too_many = len(good) >= MIN_GOOD_RUNS and _is_far_above_beyond_luck(
        interrupted / len(good), false_alarms, _count_tasks(good)
    )
    return Drift(len(good), len(failed), interrupted, accuracy, has_fallen, is_too_many)


def _count_tasks(runs: Sequence[ScoredRun]) -> int:
    """Count the tasks. Runs of one task are near copies, so together they are one piece of evidence."""
    return len({run.task for run in runs})


def _auroc_standard_error(auroc: float, good: int, failed: int) -> float:
    """The standard error of an AUROC, after Hanley and McNeil."""
    of_failed, of_good = auroc / (2 - auroc) - auroc**2, 2 * auroc**2 / (1 + auroc) - auroc**2
    return math.sqrt(max(auroc * (1 - auroc) + (failed - 1) * of_failed + (good - 1) * of_good, 0) / (good * failed))


def _is_far_above_beyond_luck(share: float, chosen: float, count: int) -> bool:
    at_least = range(math.floor(share * count + 1e-9), count + 1)
    by_luck = sum(math.comb(count, n) * chosen**n * (1 - chosen) ** (count - n) for n in at_least)
    return share >= min(2 * chosen, chosen + 0.15) and by_luck < SIGNIFICANCE
