"""Who may take a run over. The wall and the run page offer it; `handoffs.takeover` does it."""

from collections.abc import Collection

from accounts.models import User
from workflows.models import Run, SavedCase

TAKEN_OVER = "The run was paused so that a person could take it over."


def may_take_over(user: User, run: Run) -> bool:
    return user.operates or (run.is_test and run.started_by_id == user.pk)


def saved_case_rerun_ids(runs: Collection[Run]) -> set[int]:
    """The ids of the runs that rerun a test case. They follow its saved decisions, so a pause would open no case."""
    roots = {run.pk: run.family_id for run in runs if run.is_test}
    reruns = set(SavedCase.objects.filter(rerun__in=roots.values()).values_list("rerun", flat=True)) if roots else ()
    return {pk for pk, root in roots.items() if root in reruns}
