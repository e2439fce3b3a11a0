"""Adding to a workflow's history, and taking from it."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from monitor.learning.files import MOST_RUNS
from monitor.models.history import HistoryFile, HistoryLine, RecordedRun
from workflows.models import Workflow
from workflows.resources.uploads import plain_name


@dataclass(frozen=True)
class Added:
    new: int
    unlabelled: int  # of the new ones
    known: int
    relabelled: int  # of the known ones


@transaction.atomic
def add_history(workflow: Workflow, name: str, runs: list[RecordedRun], *, by: User) -> Added:
    """A file that brings neither a run nor a label is not kept."""
    _lock(workflow.pk)
    stored = RecordedRun.objects.filter(workflow=workflow)
    labels = dict(stored.values_list("digest", "did_well"))
    distinct: dict[str, RecordedRun] = {}
    for run in runs:
        if run.digest not in distinct or run.did_well is not None:
            distinct[run.digest], run.workflow = run, workflow
    new = [run for digest, run in distinct.items() if digest not in labels]
    if len(labels) + len(new) > MOST_RUNS:
        raise Refused(f"The history would have more than {MOST_RUNS:,} conversations. Remove an older upload first.")
    relabelled = sum(run.did_well not in (None, labels.get(digest, run.did_well)) for digest, run in distinct.items())
    if new or relabelled:
        file = HistoryFile.objects.create(workflow=workflow, name=plain_name(name))
        RecordedRun.objects.bulk_create(new, batch_size=150)
        ids = dict(stored.values_list("digest", "pk"))
        HistoryLine.objects.bulk_create(
            HistoryLine(file=file, run_id=ids[digest], did_well=run.did_well) for digest, run in distinct.items()
        )
        if relabelled:
            _relabel(stored)
        audit.record(by, "history.uploaded", file, workflow=workflow.name, conversations=len(distinct))
    return Added(len(new), sum(run.did_well is None for run in new), len(runs) - len(new), relabelled)


@transaction.atomic
def remove_history(file: HistoryFile, *, by: User) -> None:
    """A run that another file holds too stays, with that file's label."""
    _lock(file.workflow_id)
    if HistoryFile.objects.filter(pk=file.pk).delete()[0]:
        stored = RecordedRun.objects.filter(workflow=file.workflow_id)
        stored.filter(lines=None).only("pk").delete()
        _relabel(stored)
        audit.record(by, "history.removed", file, workflow=file.workflow.name)


def _lock(workflow_id: int) -> None:
    """Until the transaction ends. Runs can still start meanwhile."""
    Workflow.objects.select_for_update(no_key=True).only("pk").get(pk=workflow_id)


def _relabel(runs: QuerySet[RecordedRun]) -> None:
    given = HistoryLine.objects.filter(run=OuterRef("pk"), did_well__isnull=False).order_by("-file_id")
    runs.update(did_well=Subquery(given.values("did_well")[:1]))
