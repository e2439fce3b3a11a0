"""A workflow's past runs as back-tests and fitting read them, and the part of each that a score may learn from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache

from django.urls import reverse

from monitor.learning.labels import label_of, labels_of
from monitor.models import RecordedRun
from monitor.replay.rules import Circumstances
from monitor.replay.steps import EARLIER, conversation_steps, journal_steps
from monitor.replay.verdict import replay_policy
from monitor.rules.usual import UNKNOWN_USUAL, Usual
from monitor.watcher.policy import Policy, override_settings, without_watching
from workflows.engine import events, journal, turns
from workflows.engine.events import Event
from workflows.engine.guard import Calling, Intent
from workflows.lib.values import Json
from workflows.models import ENDED, Entry, Run, Workflow

Steps = list[tuple[int, Event | Intent]]
# A run's id or a recording's digest, which stays the same if the recording is removed and uploaded again.
RunKey = int | str
_BATCH_SIZE = 25


@dataclass(frozen=True)
class PastRun:
    """An ended or recorded run. `did_well` is None if nobody has said. Step N is at `address`, anchor `step-N`."""

    name: str
    address: str
    request: str
    did_well: bool | None
    steps: Steps
    task: str = ""
    run_id: int = 0  # a recording has none
    key: str = ""  # by which `past_run` finds it
    circumstances: Circumstances = field(default_factory=Circumstances)


def past_runs(workflow: Workflow, limit: int, *, only_labelled: bool = False) -> Iterator[PastRun]:
    """Yield the workflow's own ended runs and then its uploaded history, each the latest first."""
    labels = {label.run_id: label.did_well for label in labels_of(workflow)}
    runs = Run.objects.filter(workflow=workflow, is_test=False, status__in=ENDED).order_by("-pk")
    wanted = runs.filter(pk__in=list(labels)[-limit:]) if only_labelled else runs
    own = list(wanted.values_list("pk", "request")[:limit])
    for run_id, request in own:
        yield _own_run(run_id, request, labels.get(run_id))
    recorded = RecordedRun.objects.filter(workflow=workflow).order_by("-pk")
    chosen = recorded.exclude(did_well=None) if only_labelled else recorded
    ids = list(chosen.values_list("pk", flat=True)[: limit - len(own)])
    for start in range(0, len(ids), _BATCH_SIZE):
        yield from map(_recorded_run, recorded.filter(pk__in=ids[start : start + _BATCH_SIZE]))


def past_run(workflow: Workflow, key: str) -> PastRun | None:
    """The one of the workflow's `past_runs` that has this key, if it is still there."""
    if not (found := re.fullmatch(r"(run|recording)-([0-9]{1,18})", key)):
        return None
    if found[1] == "recording":
        return next(map(_recorded_run, RecordedRun.objects.filter(workflow=workflow, pk=found[2])), None)
    if run := Run.objects.filter(workflow=workflow, is_test=False, status__in=ENDED, pk=found[2]).first():
        label = label_of(run)
        return _own_run(run.pk, run.request, label.did_well if label else None)
    return None


def _own_run(run_id: int, request: str, did_well: bool | None) -> PastRun:
    @cache
    def times() -> dict[int, datetime]:
        return dict(Entry.objects.filter(run=run_id).values_list("seq", "at"))

    known = Circumstances(knows_requester=True, time_of=lambda at: times().get(at))
    address, steps = reverse("run", args=[run_id]), _steps_of_run(run_id)
    return PastRun(f"Run {run_id}", address, request, did_well, steps, "", run_id, f"run-{run_id}", known)


def _recorded_run(row: RecordedRun) -> PastRun:
    address, recording = reverse("recorded_run", args=[row.pk]), row.recording
    steps, known = list(conversation_steps(recording.messages)), Circumstances.of_recording(recording)
    return PastRun(str(row), address, row.request, row.did_well, steps, recording.task, 0, f"recording-{row.pk}", known)


def labels_by_key(workflow: Workflow) -> dict[RunKey, bool]:
    """Whether each labelled run went well, in the order of `past_runs`."""
    recorded = RecordedRun.objects.filter(workflow=workflow, did_well__isnull=False).order_by("-pk")
    labels: dict[RunKey, bool] = {label.run_id: label.did_well for label in reversed(list(labels_of(workflow)))}
    labels.update((digest, bool(did_well)) for digest, did_well in recorded.values_list("digest", "did_well"))
    return labels


def steps_by_key(workflow: Workflow, key: RunKey) -> tuple[Steps, str]:
    """A past run's steps, and its task where a recording names one. A run that was just removed has no steps."""
    if isinstance(key, int):
        return _steps_of_run(key), ""
    if (found := RecordedRun.objects.filter(workflow=workflow, digest=key).first()) is None:
        return [], ""
    recording = found.recording
    return list(conversation_steps(recording.messages)), recording.task


def _steps_of_run(run_id: int) -> Steps:
    """The run's steps, after the events of its earlier turns. Nothing is asked about those."""
    run = Run.objects.filter(pk=run_id).only("turn", "parent", "root").first()
    earlier = turns.earlier_turns(run) if run else []
    steps = list(journal_steps((line.seq, line.event) for line in journal.read(run_id)))
    if not (earlier and steps and isinstance(started := steps[0][1], Event)):
        return steps
    *before, started = turns.events_for_guard(started, earlier)
    return [*((EARLIER, event) for event in before if not isinstance(event, events.Alarm)), (1, started), *steps[1:]]


Step = tuple[int, events.Event | Intent]


def unaided_steps(steps: Iterable[Step]) -> list[Step]:
    """The steps up to where a person first changed the run's course. The label has no say in where that is.

    Once a person has corrected a run, its steps give the label away ("sorry, I was told to…"), and a score that
    learned them would look good while it only noticed that help had already come.
    A run that was only waved on goes on: the live score will see those steps, so its threshold must allow for them.
    """
    kept: list[Step] = []
    arguments: dict[str, Json] = {}
    pause: tuple[int, events.Paused] | None = None
    has_acted = False
    for at, step in steps:
        match step:
            case _ if at == EARLIER:
                pass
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


def is_stopped_by_others(steps: Iterable[Step], policy: Policy, usual: Usual = UNKNOWN_USUAL) -> bool:
    """Whether a trigger other than risk stops the run. Approval of a high-stakes call is by design, so not counted."""
    others = {**without_watching(policy), "risk": override_settings(policy["risk"], {"mode": "off", "score": None})}
    return replay_policy(((at, _without_stakes(step)) for at, step in steps), others, usual).stop is not None


def _without_stakes(step: events.Event | Intent) -> events.Event | Intent:
    """The step with a high-stakes call turned into a plain write. Any other step is returned as it is."""
    if isinstance(step, Calling) and step.call.effect == "high_stakes":
        return replace(step, call=replace(step.call, effect="write", stakes=""))
    if isinstance(step, events.CallPlanned) and step.effect == "high_stakes":
        return replace(step, effect="write", stakes="")
    return step
