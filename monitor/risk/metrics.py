"""How well scores tell failed runs from good ones."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray


def auroc(good: ArrayLike, failed: ArrayLike) -> float:
    """How often a failed run scores above a good one. Chance is 0.5."""
    ranked, scores = np.sort(good), np.asarray(failed)
    below = np.searchsorted(ranked, scores, "left") + np.searchsorted(ranked, scores, "right")
    return float(below.mean() / 2 / len(ranked))


def bootstrap_by_task(tasks: Sequence[str], failed: Sequence[bool], count: int) -> Iterator[NDArray[np.int64]]:
    """A seeded bootstrap of whole tasks, as the positions of their runs. Each has good and failed runs."""
    runs: dict[str, list[int]] = {}
    for position, task in enumerate(tasks):
        runs.setdefault(task, []).append(position)
    groups = [np.array(positions) for positions in runs.values()]
    labels, rng = np.array(failed), np.random.default_rng(0)
    while count:
        drawn = np.concatenate([groups[n] for n in rng.integers(len(groups), size=len(groups))])
        if 0 < labels[drawn].sum() < len(drawn):
            count -= 1
            yield drawn
