from django.db import transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from workflows.builder import drafts
from workflows.builder.trials import reruns
from workflows.builder.trials.family import load_family
from workflows.builder.trials.outcome import decisions_in, outcome_of
from workflows.builder.trials.results import has_phrase, required_phrases
from workflows.builder.trials.varying import varying_figures_in_last_try
from workflows.engine import recall, turns
from workflows.lib.values import Json, shorten
from workflows.models import Run, SavedCase

MAX_CASES = 50
SETTINGS = ["name", "same_path", "same_ending", "changes", "result", "phrases", "varying_figures", "varying_fields"]
EXPECTATIONS = [*SETTINGS, "expected"]


@transaction.atomic
def save_case(run: Run, *, by: User) -> SavedCase:
    """Save a run as a test case, once only. An item of a For each cannot run alone, so its whole run is saved."""
    while run.parent and " " not in run.step:
        run = run.parent
    if run.limiting_teams():
        raise Refused("This run is limited to a team, and every builder can read a test case. Save another run.")
    workflow = drafts.lock_workflow(run.workflow_id)
    if earlier := workflow.cases.filter(source=run).first():
        return earlier
    if workflow.cases.count() >= MAX_CASES:
        raise Refused(f"A workflow may have at most {MAX_CASES} test cases. Delete one first.")
    family = load_family(run)
    if any(reruns.is_at_work(member.run) for member in family):
        raise Conflict("This run is still going. Save it once it has ended or stopped for a person.")
    started, outcome = family[0].state.started, outcome_of(family)
    case = SavedCase.objects.create(
        workflow=workflow,
        name=shorten(run.request, 120) or f"Run {run.pk}",
        source=run,
        requester=run.requester,
        verified=family[0].state.requester,
        input=started.input,
        history=started.history or recall.talk_in(turns.earlier_turns(run)) or None,
        earlier_writes=started.earlier_writes or _earlier_writes(run) or None,
        decisions=[played.model_dump() for member in family for played in decisions_in(member)],
        expected=outcome.model_dump(),
    )
    audit.record(by, "test_case.saved", case.as_audited, id=case.pk, workflow=workflow.pk, run=run.pk)
    return case


def _earlier_writes(run: Run) -> list[Json]:
    """The writes of the turns before this one. A workflow that was run as a tool has no turns of its own."""
    return [] if run.parent_id else [write.as_json() for write in turns.other_writes(run)]


@transaction.atomic
def change_case(case: SavedCase, *, by: User) -> None:
    case.save(update_fields=EXPECTATIONS)
    audit.record(by, "test_case.changed", case.as_audited, id=case.pk, workflow=case.workflow_id)


@transaction.atomic
def accept_rerun(case_id: int, rerun_id: int, *, by: User) -> None:
    """Make this re-run's outcome the one that the case expects, and drop the required phrases that its result lacks."""
    case = SavedCase.objects.select_for_update().get(pk=case_id)
    if case.outcome is None or case.rerun_id != rerun_id:
        raise Conflict(f"“{case.name}” has been run again since. Look at its newest result first.")
    case.varying_figures, case.expected = varying_figures_in_last_try(case), case.outcome
    if case.result == "contains":
        case.phrases = "\n".join(line for line in required_phrases(case) if has_phrase(case.outcome["result"], line))
        case.result = case.result if case.phrases else SavedCase.Result.VALUES
    case.save(update_fields=EXPECTATIONS)
    audit.record(by, "test_case.accepted", case.as_audited, id=case.pk, workflow=case.workflow_id, run=rerun_id)


@transaction.atomic
def delete_case(case: SavedCase, *, by: User) -> None:
    reruns.cancel_rerun(case.rerun_id, "Its test case was deleted.")
    audit.record(by, "test_case.deleted", case.as_audited, id=case.pk, workflow=case.workflow_id)
    case.delete()
