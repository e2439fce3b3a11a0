"""What a policy would have done with a run that is over."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from monitor.replay.repeats import RepeatedWrites
from monitor.rules.usual import UNKNOWN_USUAL, Usual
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
        """The first alarm that hands the run off, with the place of its step, or None."""
        return next(((at, alarm) for at, alarm in self.alarms if alarm.mode == "handoff"), None)


def replay_policy(steps: Steps, policy: Policy, usual: Usual = UNKNOWN_USUAL) -> Verdict:
    """The alarms that a policy raises on a finished run. It goes on after a nudge, like an agent that ignores it."""
    watcher, alarms, highest, is_stopped = Watcher(lambda: policy, usual), list[tuple[int, Alarm]](), None, False
    repeats = RepeatedWrites()
    for at, step in _expand_waits(_judgements_first(steps), watcher):
        if isinstance(step, Event):
            watcher.observe(step)
            repeats.observe(step)
            continue
        if (risk := watcher.risk(step)) is not None:
            highest = max(risk, highest or 0.0)
        for alarm in () if is_stopped else _alarms_at(step, repeats, watcher):
            watcher.observe(alarm)
            repeats.observe(alarm)
            alarms.append((at, alarm))
            is_stopped |= alarm.mode == "handoff"
        if is_stopped and highest is None:
            break
    return Verdict(alarms, highest)


def _alarms_at(intent: Intent, repeats: RepeatedWrites, watcher: Watcher) -> list[Alarm]:
    """As in the engine, a repeated write comes first. Its case says too if the call is of high stakes."""
    if (repeat := repeats.check(intent)) is None:
        return watcher.check(intent, can_nudge=True)
    others = watcher.check(intent, can_nudge=False) if repeat.mode == "handoff" else []
    return [repeat, *(alarm for alarm in others if (alarm.kind, alarm.mode) == ("complexity", "handoff"))]


def _expand_waits(steps: Steps, watcher: Watcher) -> Iterator[tuple[int, Event | Intent]]:
    """Replace each wait with the moments within it at which the engine would have asked the guard."""
    for at, step in steps:
        if not isinstance(step, Waiting):
            yield at, step
            continue
        for mark, is_early in ((watcher.expected_seconds(step.call), True), (watcher.timeout(), False)):
            if mark is not None and step.seconds >= mark:
                yield at, Waiting(step.call, mark if is_early else step.seconds, is_early)


def _judgements_first(steps: Steps) -> Iterator[tuple[int, Event | Intent]]:
    """Move each answer after its judgement. The journal has it before, but the guard had the judgement first."""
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
