import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from monitor.risk.features import FeatureTracker, StepFeatures, is_scored
from monitor.risk.score import Scorer, Weights, risk_from_log_odds
from workflows.engine.events import Event, RunStarted
from workflows.engine.guard import Calling, Intent, Thinking
from workflows.lib.values import gist

MIN_RUNS_PER_LABEL = 10
MIN_TASKS_PER_LABEL = 3


@dataclass(frozen=True)
class TrainingExample:
    """Runs of one `task` are near copies, so they are held out together."""

    task: str
    failed: bool
    is_already_stopped: bool  # by another trigger
    marks: list[str]
    step_features: list[StepFeatures]
    last_write: int | None  # the index in `step_features` of the step that makes it

    def risks(self, weights: Weights) -> list[float]:
        """The risk at each step of the run, under these weights."""
        scorer = Scorer(weights, self.marks)
        return [risk_from_log_odds(scorer.odds(step)) for step in self.step_features]


def build_example(
    steps: Iterable[Event | Intent], *, failed: bool, task: str = "", is_already_stopped: bool = False
) -> TrainingExample:
    """A run's steps as a training example. With no `task`, requests that differ only in numbers count as one."""
    tracker, features, last_write = FeatureTracker(), list[StepFeatures](), None
    for step in steps:
        if isinstance(step, Event):
            tracker.observe(step)
            if isinstance(step, RunStarted) and not task:
                task = re.sub(r"[\W\d]+", " ", gist(step.input).lower())
            continue
        if not is_scored(step):
            continue
        if isinstance(step, Calling) and step.call.effect != "read":
            last_write = len(features)
        features.append(tracker.features_at(step))
    features = features or [tracker.features_at(Thinking())]
    return TrainingExample(task, failed, is_already_stopped, tracker.marks, features, last_write)


def missing_labels(good: int, failed: int) -> str:
    """What must be added before a score can be fitted, or nothing."""
    wanted = {"went well": MIN_RUNS_PER_LABEL - good, "failed": MIN_RUNS_PER_LABEL - failed}
    return " and ".join(f"{n} more run{'s' * (n > 1)} that {which}" for which, n in wanted.items() if n > 0)


def explain_too_few_examples(examples: Sequence[TrainingExample]) -> str:
    """Why there are too few examples to fit a score, or ""."""
    failed = sum(run.failed for run in examples)
    if missing := missing_labels(len(examples) - failed, failed):
        return (
            f"Of the labelled runs, {len(examples) - failed} went well and {failed} failed. A score needs at least "
            f"{MIN_RUNS_PER_LABEL} of each: add {missing}."
        )
    for did_fail, which in ((False, "went well"), (True, "failed")):
        if (tasks := len({run.task for run in examples if run.failed == did_fail})) < MIN_TASKS_PER_LABEL:
            return (
                f"The runs that {which} are all of {tasks} task{'s' * (tasks > 1)}, so a score could not be tried on "
                f"one that it has not seen. Add runs that {which} on other requests: {MIN_TASKS_PER_LABEL} at least."
            )
    return ""
