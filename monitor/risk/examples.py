"""Labelled runs, as fitting needs them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from monitor.risk.score import Scorer, Weights, risk_of
from monitor.risk.trail import Look, Trail, is_scored
from workflows.engine.events import Event, RunStarted
from workflows.engine.guard import Calling, Intent, Thinking
from workflows.lib.values import gist

FEWEST_OF_EACH = 10
FEWEST_TASKS_OF_EACH = 3


@dataclass(frozen=True)
class Example:
    """Runs of one `task` are near copies, so they are held out together."""

    task: str
    failed: bool
    is_already_stopped: bool  # by another trigger
    marks: list[str]
    looks: list[Look]
    last_write: int | None  # which of the looks is the one before it

    def risks(self, weights: Weights) -> list[float]:
        scorer = Scorer(weights, self.marks)
        return [risk_of(scorer.odds(look)) for look in self.looks]


def example_of(
    steps: Iterable[Event | Intent], *, failed: bool, task: str = "", is_already_stopped: bool = False
) -> Example:
    """With no `task`, requests that differ only in their numbers count as one."""
    trail, looks, last_write = Trail(), list[Look](), None
    for step in steps:
        if isinstance(step, Event):
            trail.observe(step)
            if isinstance(step, RunStarted) and not task:
                task = re.sub(r"[\W\d]+", " ", gist(step.input).lower())
            continue
        if not is_scored(step):
            continue
        if isinstance(step, Calling) and step.call.effect != "read":
            last_write = len(looks)
        looks.append(trail.look(step))
    return Example(task, failed, is_already_stopped, trail.marks, looks or [trail.look(Thinking())], last_write)


def missing_labels(good: int, failed: int) -> str:
    """What must be added before a score can be fitted, or nothing."""
    wanted = {"went well": FEWEST_OF_EACH - good, "failed": FEWEST_OF_EACH - failed}
    return " and ".join(f"{n} more run{'s' * (n > 1)} that {which}" for which, n in wanted.items() if n > 0)


def shortfall(examples: Sequence[Example]) -> str:
    """Why these cannot be fitted, or nothing."""
    failed = sum(one.failed for one in examples)
    if missing := missing_labels(len(examples) - failed, failed):
        return (
            f"Of the labelled runs, {len(examples) - failed} went well and {failed} failed. A score needs at least "
            f"{FEWEST_OF_EACH} of each: add {missing}."
        )
    for did_fail, which in ((False, "went well"), (True, "failed")):
        if (tasks := len({one.task for one in examples if one.failed == did_fail})) < FEWEST_TASKS_OF_EACH:
            return (
                f"The runs that {which} are all of {tasks} task{'s' * (tasks > 1)}, so a score could not be tried on "
                f"one that it has not seen. Add runs that {which} on other requests: {FEWEST_TASKS_OF_EACH} at least."
            )
    return ""
