"""Logistic regression on the riskiest step of each run.

A label says that a run failed, not where. So the loss is taken at a soft maximum over the run's steps: every step of a
good run must score low, and some step of a failed one high. That is also how the score is used, and scikit-learn has
no such loss.
"""

import json
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from monitor.risk.examples import TrainingExample
from monitor.risk.reasons import SIGNALS
from monitor.risk.score import MAX_MARKS, RARITY_FLOOR, Weights

Floats = NDArray[np.float64]
PENALTY = 0.3
# How freely a signal or a moment may move under that penalty, where a run's marks together have 1.
SIGNAL_SCALE, MOMENT_SCALE = 0.1, 0.3
SOFTNESS = 0.2
MAX_ITERATIONS = 40
# Bytes for the names of the marks, and as many for the moments, so that a policy stays under 2 MB in any script.
MAX_NAMES_BYTES = 700_000


def fit_weights(examples: Sequence[TrainingExample]) -> Weights:
    steps = _StepMatrix(examples)
    failed = np.array([example.failed for example in examples])
    balance = np.where(failed, 0.5 / failed.mean(), 0.5 / (1 - failed.mean()))

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = steps.odds(weights)
        highest = np.maximum.reduceat(odds, steps.first)
        pull = np.exp((odds - highest[steps.run]) / SOFTNESS)
        total = np.add.reduceat(pull, steps.first)
        of_run = highest + SOFTNESS * np.log(total)
        slope = (balance * (expit(of_run) - failed) / total)[steps.run] * pull
        penalised = np.r_[0, weights[1:]]
        misfit = balance @ np.logaddexp(0, np.where(failed, -of_run, of_run))
        return float(misfit + PENALTY / 2 * penalised @ penalised), steps.gradient(slope) + PENALTY * penalised

    # With a few dozen tasks, a signal would as often learn the wrong sign as the right one.
    lowest = np.full(steps.ends[-1], -np.inf)
    lowest[1 : steps.ends[1]] = 0
    bounds = [(low, np.inf) for low in lowest]
    found = minimize(
        loss, np.zeros(len(lowest)), jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": MAX_ITERATIONS}
    )
    return steps.as_weights(found.x)


class _StepMatrix:
    """A row for each step. It holds only the step's new marks, which are summed along the run when needed."""

    def __init__(self, examples: Sequence[TrainingExample]) -> None:
        steps = [step for run in examples for step in run.step_features]
        lengths = np.array([len(run.step_features) for run in examples])
        self.run = np.repeat(np.arange(len(examples)), lengths)
        self.last = np.cumsum(lengths) - 1
        self.first = self.last - lengths + 1

        counts = np.log1p(np.array([[step.signals.get(name, 0) for name in SIGNALS] for step in steps], dtype=float))
        self.usual = counts[self.last].mean(axis=0)
        self.signal_scale = SIGNAL_SCALE / np.maximum(counts[self.last].std(axis=0), 0.25)
        self.signals = (counts - self.usual) * self.signal_scale

        moments = [[name for step in run.step_features for name in step.moment] for run in examples]
        self.moment_names = _common_marks(examples, moments)
        self.moments = _indicator_matrix((step.moment for step in steps), self.moment_names) * MOMENT_SCALE

        self.mark_names = _common_marks(examples, [run.marks[: run.step_features[-1].mark_count] for run in examples])
        new = (
            run.marks[before.mark_count if before else 0 : step.mark_count]
            for run in examples
            for before, step in zip([None, *run.step_features], run.step_features, strict=False)
        )
        marks = _indicator_matrix(new, self.mark_names)
        self.rarity = np.log((1 + len(examples)) / (1 + marks.sum(axis=0))) + 1
        self.marks = marks @ sparse.diags_array(self.rarity) if self.mark_names else marks
        so_far = self._cumsum_within_runs(self.marks @ self.rarity)
        self.usual_rarity = max(float(so_far[self.last].mean()), 1.0)
        self.mark_scale = 1 / np.sqrt(so_far + RARITY_FLOOR * self.usual_rarity)
        self.ends = np.cumsum([1, len(SIGNALS), len(self.moment_names), len(self.mark_names)])

    def odds(self, weights: Floats) -> Floats:
        """The log odds of failure at every step, under a flat vector of weights."""
        bias, signals, moments, marks = np.split(weights, self.ends[:-1])
        of_marks = self._cumsum_within_runs(self.marks @ marks) * self.mark_scale
        return np.asarray(bias + self.signals @ signals + self.moments @ moments + of_marks)

    def gradient(self, slope: Floats) -> Floats:
        """The loss's gradient by weight, given its `slope` by each step's log odds."""
        scaled = slope * self.mark_scale
        so_far = self._cumsum_within_runs(scaled)
        from_here = so_far[self.last][self.run] - so_far + scaled
        return np.concatenate([[slope.sum()], slope @ self.signals, self.moments.T @ slope, self.marks.T @ from_here])

    def as_weights(self, weights: Floats) -> Weights:
        bias, signals, moments, marks = np.split(weights, self.ends[:-1])
        return Weights(
            bias=_rounded(bias)[0],
            signals=_rounded_pairs_by_name(SIGNALS, signals * self.signal_scale, self.usual),
            marks=_rounded_pairs_by_name(self.mark_names, marks * self.rarity, self.rarity**2),
            moments=dict(zip(self.moment_names, _rounded(moments * MOMENT_SCALE), strict=True)),
            usual_rarity=round(self.usual_rarity, 4),
        )

    def _cumsum_within_runs(self, values: Floats) -> Floats:
        sums = np.cumsum(values)
        return np.asarray(sums - (sums - values)[self.first][self.run])


def _common_marks(examples: Sequence[TrainingExample], marks: Sequence[Sequence[str]]) -> list[str]:
    """The marks that at least two tasks have, commonest first and capped. One task's would teach only that task."""
    by_task: dict[str, set[str]] = {}
    for example, run_marks in zip(examples, marks, strict=True):
        by_task.setdefault(example.task, set()).update(run_marks)
    tasks = Counter(mark for task_marks in by_task.values() for mark in task_marks)
    names = sorted((mark for mark, count in tasks.items() if count > 1), key=lambda m: (-tasks[m], m))[:MAX_MARKS]
    return names[: bisect_right(list(accumulate(len(json.dumps(name)) for name in names)), MAX_NAMES_BYTES)]


def _indicator_matrix(rows: Iterable[Sequence[str]], names: Sequence[str]) -> sparse.csr_array:
    column = {name: number for number, name in enumerate(names)}
    columns: list[int] = []
    ends = [0]
    for row in rows:
        columns += [column[name] for name in row if name in column]
        ends.append(len(columns))
    return sparse.csr_array((np.ones(len(columns)), np.array(columns, dtype=int), ends), (len(ends) - 1, len(names)))


def _rounded_pairs_by_name(names: Iterable[str], firsts: Floats, seconds: Floats) -> dict[str, list[float]]:
    return {name: pair for name, *pair in zip(names, _rounded(firsts), _rounded(seconds), strict=True)}


def _rounded(values: Floats) -> list[float]:
    return [float(value) for value in values.round(4)]
