"""Running test cases on the draft. Changes are always simulated, and people's decisions are played back."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from workflows.builder import drafts
from workflows.builder.trials.draft_runs import version_of_draft
from workflows.builder.trials.family import FamilyRun, load_family
from workflows.builder.trials.outcome import Outcome, Played, decisions_in, outcome_of
from workflows.engine import journal
from workflows.engine.events import Decided, RunStarted
from workflows.models import Run, SavedCase, Status, WaitsFor
from workflows.runner import runs
from workflows.runner.decisions import apply_decision

_AT_WORK = Q(status__in=[Status.QUEUED, Status.RUNNING]) | Q(waits_for__in=[WaitsFor.TIME, WaitsFor.LIMIT])


@transaction.atomic
def run_cases(workflow_id: int, *, by: User, only: list[int] | None = None, revision: int | None = None) -> None:
    """Start a simulated run of the draft for each case (or `only` those), cancelling its last. It does not wait."""
    workflow = drafts.lock_workflow(workflow_id, revision)
    version = version_of_draft(workflow)
    cases = workflow.cases.all() if only is None else workflow.cases.filter(pk__in=only)
    for case in cases.order_by("pk"):
        cancel_rerun(case.rerun_id, "Its test case was started again.")
        _mark_from_source(case)
        case.tried_on, case.rerun, case.outcome, case.refusal = version, None, None, ""
        try:
            started = RunStarted(
                case.input, case.history, simulate=True, requester=case.verified, earlier_writes=case.earlier_writes
            )
            case.rerun = runs.create_run(version, replace(started, verified_by="test"), is_test=True)
        except Refused as refusal:
            case.refusal = f"{refusal} The fields of Start have changed since this case was saved."
        case.save(update_fields=["tried_on", "rerun", "outcome", "refusal"])
    audit.record(by, "test_cases.run", workflow, id=workflow.pk)


def advance_rerun_on_commit(run: Run, **_: object) -> None:
    if run.is_test and run.started_by_id is None:
        transaction.on_commit(partial(_advance_rerun, run.family_id), robust=True)


def advance_stalled_reruns(workflow_id: int) -> None:
    """Advance idle re-runs, in case a worker stopped between a commit and what should follow it."""
    for rerun in _running_cases().filter(workflow=workflow_id).values_list("rerun", flat=True):
        if not _family_runs(rerun).filter(_AT_WORK).exists():
            _advance_rerun(rerun)


def is_at_work(run: Run) -> bool:
    """Whether the run goes on by itself: it is queued, running or waiting for a set time."""
    return run.status in (Status.QUEUED, Status.RUNNING) or run.waits_for in (WaitsFor.TIME, WaitsFor.LIMIT)


def cancel_rerun(run_id: int | None, reason: str) -> None:
    if run_id:
        with journal.locked(run_id) as opened:
            if not opened.state.ended:
                runs.cancel_locked_run(opened, reason)


def _mark_from_source(case: SavedCase) -> None:
    """Give marks to a case that was saved before they were kept, if the run that it expects is still there."""
    if "marks" not in case.expected["tracks"][""] and case.source:
        marked = outcome_of(load_family(case.source))
        if marked.without_marks() == Outcome.model_validate(case.expected).without_marks():
            case.expected = marked.model_dump()
            case.save(update_fields=["expected"])


def _advance_rerun(root_id: int) -> None:
    """Once nothing is at work, play back the decisions that fit. If none does, store the outcome and end the re-run."""
    if not _running_cases().filter(rerun=root_id).exists() or _family_runs(root_id).filter(_AT_WORK).exists():
        return
    with journal.locked(root_id) as root:
        case = _running_cases().filter(rerun=root_id).first()
        if case is None or _family_runs(root_id).filter(_AT_WORK).exists():
            return
        family = load_family(root.run)
        saved = [Played.model_validate(decision) for decision in case.decisions]
        if not sum(_replay_decision(member, saved) for member in family if member.state.pause):
            _running_cases().filter(rerun=root_id).update(outcome=outcome_of(family).model_dump())
            cancel_rerun(root_id, "This test case holds no decision for this stop, so its run ends here.")


def _replay_decision(member: FamilyRun, saved: list[Played]) -> bool:
    """Apply a saved decision, if any: the nth stop at a block for one kind of reason gets the nth taken there."""
    assert member.state.pause
    here = (member.address, member.state.visits[-1].block, member.state.pause.kind)
    before = sum((past.address, past.block, past.kind) == here for past in decisions_in(member))
    for played in [past for past in saved if (past.address, past.block, past.kind) == here][before:][:1]:
        with suppress(Refused), journal.locked(member.run.pk) as opened:
            apply_decision(opened, Decided(**played.decided), played.result)
            return True
    return False


def _running_cases() -> QuerySet[SavedCase]:
    return SavedCase.objects.filter(rerun__isnull=False, outcome__isnull=True)


def _family_runs(root_id: int) -> QuerySet[Run]:
    return Run.objects.filter(Q(pk=root_id) | Q(root=root_id), pk__gte=root_id)
