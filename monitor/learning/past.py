"""A workflow's past runs, as back-tests and fitting read them."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.urls import reverse

from monitor.learning.labels import labels_of
from monitor.models.history import RecordedRun
from monitor.replay.journals import steps_of_journal
from monitor.replay.steps import steps_of
from workflows.engine import journal
from workflows.engine.events import Event
from workflows.engine.guard import Intent
from workflows.models import ENDED, Run, Workflow

Steps = list[tuple[int, Event | Intent]]
# A run's id or a recording's digest, which stays the same if the recording is removed and uploaded again.
Key = int | str
_AT_A_TIME = 25


@dataclass(frozen=True)
class PastRun:
    """`did_well` is None if nobody has said. A step's number is the anchor `step-N` on the page at `address`."""

    name: str
    address: str
    request: str
    did_well: bool | None
    steps: Steps
    task: str = ""


def past_runs(workflow: Workflow, most: int, *, only_labelled: bool = False) -> Iterator[PastRun]:
    """The workflow's own runs and then its uploaded history, each the latest first."""
    labels = {label.run_id: label.did_well for label in labels_of(workflow)}
    runs = Run.objects.filter(workflow=workflow, is_test=False, status__in=ENDED).order_by("-pk")
    wanted = runs.filter(pk__in=list(labels)[-most:]) if only_labelled else runs
    own = list(wanted.values_list("pk", "request")[:most])
    for run_id, request in own:
        address = reverse("run", args=[run_id])
        yield PastRun(f"Run {run_id}", address, request, labels.get(run_id), _steps_of_run(run_id))
    recorded = RecordedRun.objects.filter(workflow=workflow).order_by("-pk")
    chosen = recorded.exclude(did_well=None) if only_labelled else recorded
    ids = list(chosen.values_list("pk", flat=True)[: most - len(own)])
    for start in range(0, len(ids), _AT_A_TIME):
        for one in recorded.filter(pk__in=ids[start : start + _AT_A_TIME]):
            address, recording = reverse("recorded_run", args=[one.pk]), one.recording
            steps = list(steps_of(recording.messages))
            yield PastRun(str(one), address, one.request, one.did_well, steps, recording.task)


def labels_by_key(workflow: Workflow) -> dict[Key, bool]:
    """Whether each labelled run went well, in the order of `past_runs`."""
    recorded = RecordedRun.objects.filter(workflow=workflow, did_well__isnull=False).order_by("-pk")
    labels: dict[Key, bool] = {label.run_id: label.did_well for label in reversed(list(labels_of(workflow)))}
    labels.update((digest, bool(did_well)) for digest, did_well in recorded.values_list("digest", "did_well"))
    return labels


def steps_by_key(workflow: Workflow, key: Key) -> tuple[Steps, str]:
    """With the task, where a recording names one. A run that has just been removed has no steps."""
    if isinstance(key, int):
        return _steps_of_run(key), ""
    if (found := RecordedRun.objects.filter(workflow=workflow, digest=key).first()) is None:
        return [], ""
    recording = found.recording
    return list(steps_of(recording.messages)), recording.task


def _steps_of_run(run_id: int) -> Steps:
    return list(steps_of_journal((line.seq, line.event) for line in journal.read(run_id)))
