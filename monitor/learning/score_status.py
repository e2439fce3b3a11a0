from datetime import datetime
from functools import cached_property, lru_cache

from monitor.learning.fits import ACTING_MODES, INTERRUPTED, is_heartbeat_stale, risk_settings, stored_score
from monitor.learning.past import RunKey, labels_by_key, steps_by_key, unaided_steps
from monitor.learning.performance import Curve, Drift, ScoredRun, build_curve, labels_needed, measure_drift
from monitor.models import Fit
from monitor.risk.examples import build_example, missing_labels
from workflows.models import Run, Workflow

MAX_DRIFT_RUNS = 200


class ScoreStatus:
    """The state of a workflow's score. `share` is one that the admin tries out; warnings use the one in force."""

    def __init__(self, workflow: Workflow, share: float | None = None) -> None:
        self.workflow, self.settings = workflow, risk_settings(workflow)
        self.share = share or self.settings.false_alarms
        self.score, self.stored = self.settings.score, stored_score(workflow)
        self.is_proven = bool(self.score and self.score.trial.beats_chance)
        self.is_acting = self.settings.effective_mode in ACTING_MODES
        self.fit = Fit.objects.filter(workflow=workflow).defer("labelled").first()
        self.is_fitting = bool(self.fit and self.fit.alive_at and not is_heartbeat_stale(self.fit))

    @property
    def failure(self) -> str:
        return "" if self.fit is None else INTERRUPTED if is_heartbeat_stale(self.fit) else self.fit.failure

    @cached_property
    def labels(self) -> dict[RunKey, bool]:
        return labels_by_key(self.workflow)

    @property
    def good(self) -> int:
        """How many labelled runs went well."""
        return sum(self.labels.values())

    @property
    def failed(self) -> int:
        return len(self.labels) - self.good

    @property
    def missing(self) -> str:
        """The labels still needed for a fit, in words, or ""."""
        return missing_labels(self.good, self.failed)

    @property
    def more_labels(self) -> int | None:
        """About how many more labels it takes to beat chance, beyond those that have come since the fit."""
        needed = labels_needed(self.score.trial) if self.score else None
        return needed and max(needed - len(self.unseen), 0)

    @property
    def as_many_again(self) -> int:
        """How many more labels it takes to have twice as many as the fit had."""
        return max(len(self.labels) - 2 * len(self.unseen), 0)

    @cached_property
    def curve(self) -> Curve | None:
        return build_curve(self.score.trial, self.share) if self.score else None

    @cached_property
    def unseen(self) -> list[RunKey]:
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
        """How a proven score does on the runs labelled since its fit. None without such a score."""
        if not (self.score and self.stored and self.is_proven):
            return None
        known, runs = _risk_cache_for_score(self.stored.pk, self.stored.fitted_at), []
        for key in self.unseen[:MAX_DRIFT_RUNS]:
            if key not in known:
                steps, task = steps_by_key(self.workflow, key)
                example = build_example((step for _, step in unaided_steps(steps)), failed=False, task=task)
                known[key] = example.task, max(example.risks(self.score.weights))
            runs.append(ScoredRun(*known[key], self.labels[key]))
        return measure_drift(runs, self.score.trial, self.settings.false_alarms)


@lru_cache(maxsize=32)
def _risk_cache_for_score(score: int, fitted_at: datetime) -> dict[RunKey, tuple[str, float]]:
    """Each run's task and highest risk, filled as they are needed. Neither a score nor a finished run changes."""
    return {}
