from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict
from workflows.blocks.start import start_of
from workflows.builder import drafts
from workflows.builder.renames import snapshot_of_draft
from workflows.builder.signals import version_chosen
from workflows.engine.events import RunStarted
from workflows.graph.file import read_workflow
from workflows.lib.values import Json
from workflows.models import ENDED, Entry, Run, Version, Workflow
from workflows.runner import runs


def version_of_draft(workflow: Workflow) -> Version:
    """Get or make the test version of a locked workflow, reusing one that does the same. Refuses a faulty draft."""
    drafts.refuse_if_problems(read_workflow(workflow.draft), "tested")
    version = snapshot_of_draft(workflow)
    version_chosen.send(Version, version=version)
    return version


@transaction.atomic
def start_test(workflow_id: int, given: Json, *, by: User, simulate: bool, requester: Json | None = None) -> Run:
    """Start a test run of the draft. It cancels this builder's earlier one, so that none is left waiting for ever."""
    workflow = drafts.lock_workflow(workflow_id)
    if workflow.is_archived:
        raise Conflict(f"“{workflow.name}” is archived. Restore it, then test it.")
    version = version_of_draft(workflow)
    for earlier in draft_runs_by(workflow, by).exclude(status__in=ENDED):
        with suppress(Conflict):
            runs.cancel_run(earlier, by)
    requester = requester or start_of(version.file).trial_requester
    started = RunStarted(given, simulate=simulate, requester=requester, verified_by="test" if requester else "")
    run = runs.create_run(version, started, is_test=True, started_by=by)
    audit.record(by, "workflow.tested", workflow, id=workflow.pk, run=run.pk, real_changes=not simulate)
    return run


def draft_runs_by(workflow: Workflow, builder: User) -> QuerySet[Run]:
    return workflow.runs.filter(is_test=True, parent=None, started_by=builder).order_by("pk")


def run_input(run: Run | None) -> Json:
    return dict(Entry.objects.get(run=run, seq=1).data["input"]) if run else {}
