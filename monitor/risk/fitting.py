"""Fitting a score, and trying it on runs that the fit did not see. It is slow to import."""

import random
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from monitor.risk.examples import TrainingExample, explain_too_few_examples
from monitor.risk.metrics import auroc, bootstrap_by_task
from monitor.risk.regression import fit_weights
from monitor.risk.score import MAX_FIT_RUNS, Score, Trial

FOLDS = 5
RESAMPLES = 400


class CannotFit(ValueError):
    """A score cannot be fitted. The text says what is wrong, and the fix."""


def fit(examples: Sequence[TrainingExample]) -> Score:
    """Fit a risk score to labelled runs and cross-validate it. Raises CannotFit with too few or too many."""
    if len(examples) > MAX_FIT_RUNS:
        raise CannotFit(f"A score is fitted on at most {MAX_FIT_RUNS:,} runs. Give it the latest ones.")
    if problem := explain_too_few_examples(examples):
        raise CannotFit(problem)
    return Score(format=1, weights=fit_weights(examples), trial=_cross_validate(examples))


def assign_folds(examples: Sequence[TrainingExample], seed: int = 0) -> list[int]:
    """Each run's cross-validation fold. A task is in one fold only, and each fold gets hard and easy tasks."""
    labels: dict[str, list[bool]] = {}
    for example in examples:
        labels.setdefault(example.task, []).append(example.failed)
    shuffler, tasks = random.Random(seed), sorted(labels)
    shuffler.shuffle(tasks)
    tasks.sort(key=lambda task: fmean(labels[task]))
    dealt = [fold for _ in range(0, len(tasks), FOLDS) for fold in shuffler.sample(range(FOLDS), FOLDS)]
    fold_of = dict(zip(tasks, dealt, strict=False))
    return [fold_of[example.task] for example in examples]


def _cross_validate(examples: Sequence[TrainingExample]) -> Trial:
    """Score each run by a fit that left its fold out. Returns those risks, their AUROC and its lower bound."""
    folds, risks = assign_folds(examples), np.zeros(len(examples))
    for fold in set(folds):
        weights = fit_weights([example for position, example in enumerate(examples) if folds[position] != fold])
        for position, example in enumerate(examples):
            if folds[position] == fold:
                risks[position] = max(example.risks(weights))
    failed = np.array([example.failed for example in examples])
    stopped = np.array([example.is_already_stopped for example in examples])
    spread = [
        auroc(risks[drawn][~failed[drawn]], risks[drawn][failed[drawn]])
        for drawn in bootstrap_by_task([example.task for example in examples], failed.tolist(), RESAMPLES)
    ]
    return Trial(
        good=sorted(risks[~failed & ~stopped].tolist()),
        failed=sorted(risks[failed].tolist()),
        good_already_stopped=int((~failed & stopped).sum()),
        auroc=round(auroc(risks[~failed], risks[failed]), 4),
        auroc_at_least=round(float(np.quantile(spread, 0.05)), 4),
    )
