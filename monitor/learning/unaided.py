"""What a score may learn from a run: the part that the agent did by itself.

Once a person has corrected a run, its steps give the label away ("sorry, I was told to…"), and a score that learned
them would look good while it only noticed that help had already come.
"""

from collections.abc import Iterable
from dataclasses import replace

from monitor.replay.verdict import judge
from monitor.rules.usual import UNKNOWN, Usual
from monitor.watcher.policy import Policy, changed, without_watching
from workflows.engine import events
from workflows.engine.guard import Calling, Intent
from workflows.lib.values import Json

Step = tuple[int, events.Event | Intent]


def unaided(steps: Iterable[Step]) -> list[Step]:
    """Up to where a person first changed the run's course. The label has no say in where that is.

    A run that was only waved on goes on: the live score will see those steps, so its threshold must allow for them.
    """
    kept: list[Step] = []
    arguments: dict[str, Json] = {}
    pause: tuple[int, events.Paused] | None = None
    has_acted = False
    for at, step in steps:
        match step:
            case events.CallPlanned():
                arguments[step.call], has_acted = step.arguments, True
            case events.ModelReplied():
                has_acted = True
            case events.Paused() if has_acted or step.kind != "asked" or step.asked_by:
                # Any other is a step that the builder gave to a person, whose answer is part of the request.
                pause = len(kept), step
            case events.Said() if pause:
                break
            case events.Decided() if pause:
                is_edited = step.arguments not in (None, arguments.get(pause[1].call))
                if step.action not in ("approve", "resume") or step.guidance.strip() or is_edited:
                    break
                pause = None
        kept.append((at, step))
    return kept[: pause[0]] if pause else kept


def is_stopped_by_others(steps: Iterable[Step], policy: Policy, usual: Usual = UNKNOWN) -> bool:
    """Asking for approval of a high-stakes call is by design, and no false alarm."""
    others = {**without_watching(policy), "risk": changed(policy["risk"], {"mode": "off", "score": None})}
    return judge(((at, _without_stakes(step)) for at, step in steps), others, usual).stop is not None


def _without_stakes(step: events.Event | Intent) -> events.Event | Intent:
    if isinstance(step, Calling) and step.call.effect == "high_stakes":
        return replace(step, call=replace(step.call, effect="write", stakes=""))
    if isinstance(step, events.CallPlanned) and step.effect == "high_stakes":
        return replace(step, effect="write", stakes="")
    return step
