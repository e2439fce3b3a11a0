"""What each trigger of a policy would have done with one run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from monitor.replay.verdict import Steps, Verdict
from monitor.rules.rule import Settings
from monitor.triggers import RULES
from monitor.watcher.policy import BUILT_IN, Policy, changed
from workflows.engine import events
from workflows.engine.events import Alarm, Event
from workflows.engine.guard import Calling, Intent

Raised = tuple[int, Alarm]
Numbered = Sequence[tuple[int, Event | Intent]]
# A score may have been fitted on these very runs, so it is judged by its own held-out trial instead.
_NO_SCORE = {"risk": BUILT_IN["risk"]}


@dataclass
class Tried:
    """By trigger: its first handoff, and its first alarm that let the run go on."""

    stops: dict[str, Raised] = field(default_factory=dict)
    notes: dict[str, Raised] = field(default_factory=dict)
    approval: Raised | None = None

    @property
    def stop(self) -> Raised | None:
        return min(self.stops.values(), key=lambda one: (one[0], RULES[one[1].kind].rank), default=None)


def is_by_design(alarm: Alarm) -> bool:
    """The admin or the builder wants a person to see this call or topic, however well the run is going."""
    return alarm.kind == "complexity" and ("tool" in alarm.evidence or "topics" in alarm.evidence)


def try_policy(steps: Numbered, policy: Policy, judge: Callable[[Steps, Policy], Verdict]) -> Tried:
    """A verdict ends at its first handoff, so the run is judged again without each trigger that stopped it."""
    tried, left = Tried(), {**policy, **_NO_SCORE}
    while stoppers := _take(judge(steps, left), tried):
        left |= {kind: _off(left[kind]) for kind in stoppers}
    if tried.approval:  # the trigger's other checks may have more to say once a person has approved
        rest = changed(policy["complexity"], {name: [] for name, one in policy["complexity"] if isinstance(one, list)})
        alone = {kind: _off(settings) for kind, settings in left.items()} | {"complexity": rest}
        _take(judge(((at, _approved(step)) for at, step in steps), alone), tried)
    return tried


def place_of(raised: Raised, steps: Numbered) -> int:
    """The number of the step that a run's page shows for this alarm: not every line of a journal is one."""
    at, alarm = raised
    planned = (n for n, step in steps if isinstance(step, events.CallPlanned) and step.call == alarm.call and n <= at)
    return max(planned, default=0) or next((n for n, step in steps if n >= at and _is_shown(step)), at)


def _take(verdict: Verdict, tried: Tried) -> set[str]:
    for raised in verdict.alarms:
        alarm = raised[1]
        if alarm.mode != "handoff":
            if not is_by_design(alarm):
                tried.notes.setdefault(alarm.kind, raised)
        elif is_by_design(alarm):
            tried.approval = tried.approval or raised
        else:
            tried.stops.setdefault(alarm.kind, raised)
    return {alarm.kind for _, alarm in verdict.alarms if alarm.mode == "handoff"}


def _off(settings: Settings) -> Settings:
    """Also for the budget, which has no mode that an admin could set."""
    return settings.model_copy(update={"mode": "off"})


def _approved(step: Event | Intent) -> Event | Intent:
    if isinstance(step, Calling) and step.call.effect == "high_stakes":
        return Calling(replace(step.call, effect="write"))
    return step


def _is_shown(step: Event | Intent) -> bool:
    if isinstance(step, events.ModelReplied):
        return bool(step.text.strip() or not step.calls)
    return isinstance(step, events.CallPlanned | events.ModelFailed | events.Paused | events.RunEnded)
