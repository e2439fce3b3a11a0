"""A fitted score, as the plain data that a policy holds, and its value at a step."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from monitor.risk.features import StepFeatures

MAX_MARKS = 8000
MAX_FIT_RUNS = 20_000
# Keeps the first few marks of a run from counting as much as a whole run's.
RARITY_FLOOR = 0.1
Number = Annotated[float, Field(ge=-1e6, le=1e6)]
Pair = Annotated[list[Number], Field(min_length=2, max_length=2)]
Share = Annotated[float, Field(ge=0, le=1)]
Risks = Annotated[list[Share], Field(max_length=MAX_FIT_RUNS)]


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Weights(_StrictModel):
    bias: Number
    signals: dict[str, Pair] = Field(max_length=200)  # the weight of log(1 + count), and the usual value of that
    marks: dict[str, Pair] = Field(max_length=MAX_MARKS)  # the weight, and the square of the mark's rarity
    moments: dict[str, Number] = Field(max_length=MAX_MARKS)
    usual_rarity: float = Field(gt=0, le=1e12)  # of all the marks of a run


class Trial(_StrictModel):
    """The highest risk of each labelled run, under weights that were fitted without that run's task."""

    good: Risks
    failed: Risks
    good_already_stopped: int = Field(ge=0, le=MAX_FIT_RUNS)  # by other triggers; these are not in `good`
    auroc: Share
    auroc_at_least: Share  # with 95% confidence

    @property
    def beats_chance(self) -> bool:
        return self.auroc_at_least > 0.5

    def threshold(self, false_alarms: float) -> float:
        """The risk to fire above, so that at most this share of new good runs is stopped, by it or other triggers."""
        runs = len(self.good) + self.good_already_stopped
        room = math.floor(false_alarms * (runs + 1) + 1e-9) - 1 - self.good_already_stopped
        return sorted(self.good, reverse=True)[min(max(room, 0), len(self.good) - 1)] if self.good else 1.0


class Score(_StrictModel):
    format: Literal[1]
    weights: Weights
    trial: Trial


class Scorer:
    """Scores the steps of one run. It adds up each mark once, so a step costs the same however long the run is."""

    def __init__(self, weights: Weights, marks: Sequence[str]) -> None:
        self.weights, self._marks = weights, marks
        self._added, self._sum, self._rarity = 0, 0.0, RARITY_FLOOR * weights.usual_rarity

    def odds(self, features: StepFeatures) -> float:
        """The logarithm of the odds of failure at a step. Steps must come in the run's order."""
        weights = self.weights
        for mark in self._marks[self._added : features.mark_count]:
            if known := weights.marks.get(mark):
                self._sum += known[0]
                self._rarity += abs(known[1])
        self._added = features.mark_count
        return (
            weights.bias
            + self._sum * self.mark_scale
            + sum(self.signal_contribution(name, features) for name in weights.signals)
            + self.moment_contribution(features)
        )

    @property
    def mark_scale(self) -> float:
        """The factor that normalises the sum of the marks' weights by their total rarity so far."""
        return 1 / math.sqrt(max(self._rarity, 1e-9))

    def moment_contribution(self, features: StepFeatures) -> float:
        """What the kind of step, such as a write or an answer, adds to the log odds."""
        return sum(self.weights.moments.get(name, 0) for name in features.moment)

    def signal_contribution(self, name: str, features: StepFeatures) -> float:
        """What a signal adds to the log odds: its weight times log(1 + count) less the usual, so it can be negative."""
        weight, usual = self.weights.signals[name]
        return weight * (math.log1p(features.signals.get(name, 0)) - usual)


def risk_from_log_odds(odds: float) -> float:
    """Log odds as a risk from 0 to 1, as if good and failed runs were equally common."""
    return round(0.5 * (1 + math.tanh(odds / 2)), 6)
