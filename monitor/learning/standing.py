"""How a workflow's learned risk stands, for its page and its card."""

from datetime import datetime
from functools import cached_property, lru_cache

from monitor.learning.curve import Curve, curve_of, more_labels
from monitor.learning.drift import Drift, Scored, drift_of
from monitor.learning.fits import INTERRUPTED, is_lost
from monitor.learning.past import Key, labels_by_key, steps_by_key
from monitor.learning.settings import ACTING, risk_settings, stored_score
from monitor.learning.unaided import unaided
from monitor.models.history import Fit
from monitor.risk.examples import example_of, missing_labels
from workflows.models import Run, Workflow

RECENT = 200


class Standing:
    """`share` is one that the admin is trying out. Warnings are always about the one in force."""

    def __init__(self, workflow: Workflow, share: float | None = None) -> None:
        self.workflow, self.settings = workflow, risk_settings(workflow)
        self.share = share or self.settings.false_alarms
        self.score, self.stored = self.settings.score, stored_score(workflow)
        self.is_proven = bool(self.score and self.score.trial.beats_chance)
        self.is_acting = self.settings.acts_by in ACTING
        self.fit = Fit.objects.filter(workflow=workflow).defer("labelled").first()
        self.is_fitting = bool(self.fit and self.fit.alive_at and not is_lost(self.fit))

    @property
    def failure(self) -> str:
        return "" if self.fit is None else INTERRUPTED if is_lost(self.fit) else self.fit.failure

    @cached_property
    def labels(self) -> dict[Key, bool]:
        return labels_by_key(self.workflow)

    @property
    def good(self) -> int:
        return sum(self.labels.values())

    @property
    def failed(self) -> int:
        return len(self.labels) - self.good

    @property
    def missing(self) -> str:
        return missing_labels(self.good, self.failed)

    @property
    def more_labels(self) -> int | None:
        """Beyond those that have come since the fit."""
        needed = more_labels(self.score.trial) if self.score else None
        return needed and max(needed - len(self.unseen), 0)

    @property
    def as_many_again(self) -> int:
        return max(len(self.labels) - 2 * len(self.unseen), 0)

    @cached_property
    def curve(self) -> Curve | None:
        return curve_of(self.score.trial, self.share) if self.score else None

    @cached_property
    def unseen(self) -> list[Key]:
        """The labelled runs that the fit cannot have known."""
        if self.stored is None:
            return []
        if self.fit and self.fit.score_id == self.stored.pk:
            seen = set(self.fit.labelled)
            return [key for key in self.labels if key not in seen]
        # It was fitted elsewhere, on who knows which recordings or earlier runs.
        later = Run.objects.filter(workflow=self.workflow, created_at__gt=self.stored.fitted_at)
        first = later.order_by("pk").values_list("pk", flat=True).first()
        return [key for key in self.labels if first and isinstance(key, int) and key >= first]

    @cached_property
    def drift(self) -> Drift | None:
        if not (self.score and self.stored and self.is_proven):
            return None
        known, runs = _risks_under(self.stored.pk, self.stored.fitted_at), []
        for key in self.unseen[:RECENT]:
            if key not in known:
                steps, task = steps_by_key(self.workflow, key)
                example = example_of((step for _, step in unaided(steps)), failed=False, task=task)
                known[key] = example.task, max(example.risks(self.score.weights))
            runs.append(Scored(*known[key], self.labels[key]))
        return drift_of(runs, self.score.trial, self.settings.false_alarms)


@lru_cache(maxsize=32)
def _risks_under(score: int, fitted_at: datetime) -> dict[Key, tuple[str, float]]:
    """Each run's task and highest risk, filled as they are needed. Neither a score nor a finished run changes."""
    return {}
