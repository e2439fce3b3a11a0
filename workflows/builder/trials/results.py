"""Where each test case stands against the draft, and publishing only what has passed."""

import time
from dataclasses import dataclass
from typing import Literal

from django.db import connection, transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from workflows.builder import drafts
from workflows.builder.trials import reruns
from workflows.builder.trials.differences import differences
from workflows.graph.file import read_workflow
from workflows.models import SavedCase, Version, Workflow

MOST_TOLD = 8
PATIENCE = 25  # seconds; clients commonly give up after 30


@dataclass(frozen=True)
class Result:
    """A case is "untried" until it has been run on the draft as that now stands."""

    case: SavedCase
    standing: Literal["untried", "running", "passed", "failed"]
    differences: tuple[str, ...] = ()

    @property
    def told(self) -> list[str]:
        more = len(self.differences) - MOST_TOLD
        return [*self.differences[:MOST_TOLD], *([f"And {more:,} more."] if more > 0 else [])]


def results_of(workflow: Workflow) -> list[Result]:
    cases = list(workflow.cases.order_by("pk"))
    draft = read_workflow(workflow.draft).meaning()
    tried_on = Version.objects.filter(pk__in={case.tried_on_id for case in cases})
    current = {version.pk for version in tried_on if version.file.meaning() == draft}
    return [_result(case) if case.tried_on_id in current else Result(case, "untried") for case in cases]


@transaction.atomic
def publish_if_passed(workflow_id: int, *, by: User, revision: int | None = None, anyway: bool = False) -> Version:
    workflow = drafts.locked(workflow_id, revision)
    unpassed = [result for result in results_of(workflow) if result.standing != "passed"]
    if unpassed and not anyway:
        drafts.refuse_problems(read_workflow(workflow.draft), "published")
        raise Refused(_why_not(unpassed))
    version = drafts.publish(workflow_id, by=by)
    if unpassed:
        cases = {result.case.pk: result.standing for result in unpassed}
        audit.record(by, "workflow.published_anyway", workflow, id=workflow.pk, version=version.number, cases=cases)
    return version


def run_and_wait(workflow: Workflow, *, by: User) -> None:
    """Runs the cases that have no result for this draft. One that is under way goes on, so asking again is safe."""
    if untried := [result.case.pk for result in results_of(workflow) if result.standing == "untried"]:
        drafts.refuse_problems(read_workflow(workflow.draft), "published")
        reruns.run_cases(workflow.pk, by=by, only=untried)
    give_up = time.monotonic() + PATIENCE
    while workflow.cases.filter(rerun__isnull=False, outcome__isnull=True).exists() and time.monotonic() < give_up:
        reruns.catch_up(workflow.pk)
        if connection.vendor != "sqlite":
            connection.close()  # back to the pool while this request only waits
        time.sleep(0.25)


def _result(case: SavedCase) -> Result:
    if case.outcome is None and not case.refusal:
        return Result(case, "running" if case.rerun_id else "untried")
    found = tuple(differences(case))
    return Result(case, "failed" if found else "passed", found)


def _why_not(unpassed: list[Result]) -> str:
    if failed := [f"“{one.case.name}” failed: {' '.join(one.told)}" for one in unpassed if one.standing == "failed"]:
        return f"Its test cases stop this draft from being published. {' '.join(failed[:MOST_TOLD])}"
    return f"{len(unpassed)} of its test cases have no result for this draft yet. Publish again in a moment."
