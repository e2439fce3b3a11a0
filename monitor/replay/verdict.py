"""What a policy would have done with a run that is over."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from monitor.rules.usual import UNKNOWN, Usual
from monitor.watcher.policy import Policy
from monitor.watcher.watcher import Watcher
from workflows.engine.events import Alarm, Event
from workflows.engine.guard import Answering, Intent, Waiting
from workflows.engine.spending import Judged

Steps = Iterable[tuple[int, Event | Intent]]


@dataclass(frozen=True)
class Verdict:
    """`alarms` go up to the first handoff, each with the place of its step. `risk` is the highest of the whole run."""

    alarms: list[tuple[int, Alarm]]
    risk: float | None

    @property
    def stop(self) -> tuple[int, Alarm] | None:
        return next((one for one in self.alarms if one[1].mode == "handoff"), None)


def judge(steps: Steps, policy: Policy, usual: Usual = UNKNOWN) -> Verdict:
    """A recording cannot react to a nudge, so it goes on as recorded, like an agent that ignores the advice."""
    watcher, alarms, highest, is_stopped = Watcher(lambda: policy, usual), list[tuple[int, Alarm]](), None, False
    for at, step in _as_asked(_judgements_first(steps), watcher):
        if isinstance(step, Event):
            watcher.observe(step)
            continue
        if (risk := watcher.risk(step)) is not None:
            highest = max(risk, highest or 0.0)
        for alarm in () if is_stopped else watcher.check(step, can_nudge=True):
            watcher.observe(alarm)
            alarms.append((at, alarm))
            is_stopped |= alarm.mode == "handoff"
        if is_stopped and highest is None:
            break
    return Verdict(alarms, highest)


def _as_asked(steps: Steps, watcher: Watcher) -> Iterator[tuple[int, Event | Intent]]:
    """A wait becomes the moments within it at which the engine would have asked."""
    for at, step in steps:
        if not isinstance(step, Waiting):
            yield at, step
            continue
        for mark, is_early in ((watcher.expectation(step.call), True), (watcher.patience(), False)):
            if mark is not None and step.seconds >= mark:
                yield at, Waiting(step.call, mark if is_early else step.seconds, is_early)


def _judgements_first(steps: Steps) -> Iterator[tuple[int, Event | Intent]]:
    """An answer's judgement follows it in the journal, but the guard had it before it checked the answer."""
    answer: list[tuple[int, Event | Intent]] = []
    for at, step in steps:
        if not isinstance(step, Judged):
            yield from answer
            answer = []
        if isinstance(step, Answering):
            answer = [(at, step)]
        else:
            yield at, step
    yield from answer
