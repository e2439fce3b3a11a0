"""How each test case's re-run differs from what it expects, and publishing only what has passed."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from django.db import connection, transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from workflows.builder import drafts
from workflows.builder.trials import reruns
from workflows.builder.trials.comparing import Comparison, Marked, flatten_to_text, short_text
from workflows.builder.trials.outcome import Change, Outcome, Track
from workflows.builder.trials.varying import comparison_for
from workflows.graph.file import read_workflow
from workflows.lib.values import in_words, shorten
from workflows.models import SavedCase, Version, Workflow

MAX_SHOWN = 8
MAX_WAIT_SECONDS = 25  # seconds; clients commonly give up after 30


@dataclass(frozen=True)
class CaseResult:
    """A case is "untried" until it has been run on the draft as that now stands."""

    case: SavedCase
    status: Literal["untried", "running", "passed", "failed"]
    differences: tuple[str, ...] = ()

    @property
    def shown_differences(self) -> list[str]:
        more = len(self.differences) - MAX_SHOWN
        return [*self.differences[:MAX_SHOWN], *([f"And {more:,} more."] if more > 0 else [])]


def case_results(workflow: Workflow) -> list[CaseResult]:
    """Judge each case by its last re-run, starting none. One that was tried on a different draft is "untried"."""
    cases = list(workflow.cases.order_by("pk"))
    draft = read_workflow(workflow.draft).meaning()
    tried_on = Version.objects.filter(pk__in={case.tried_on_id for case in cases})
    current = {version.pk for version in tried_on if version.file.meaning() == draft}
    return [_judge_case(case) if case.tried_on_id in current else CaseResult(case, "untried") for case in cases]


@transaction.atomic
def publish_if_passed(
    workflow_id: int, *, by: User, revision: int | None = None, anyway: bool = False, open_to_anyone: bool = False
) -> Version:
    """Publish if every test case has passed on this draft, else refuse. `anyway` overrides that, and is audited."""
    workflow = drafts.lock_workflow(workflow_id, revision)
    unpassed = [result for result in case_results(workflow) if result.status != "passed"]
    if unpassed and not anyway:
        drafts.refuse_if_problems(read_workflow(workflow.draft), "published")
        raise Refused(_refusal_message(unpassed))
    version = drafts.publish(workflow_id, by=by, open_to_anyone=open_to_anyone)
    if unpassed:
        cases = {result.case.pk: result.status for result in unpassed}
        audit.record(by, "workflow.published_anyway", workflow, id=workflow.pk, version=version.number, cases=cases)
    return version


def run_cases_and_wait(workflow: Workflow, *, by: User) -> None:
    """Start the cases untried on this draft, and wait up to MAX_WAIT_SECONDS. They go on, so asking again is safe."""
    if untried := [result.case.pk for result in case_results(workflow) if result.status == "untried"]:
        drafts.refuse_if_problems(read_workflow(workflow.draft), "published")
        reruns.run_cases(workflow.pk, by=by, only=untried)
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    while workflow.cases.filter(rerun__isnull=False, outcome__isnull=True).exists() and time.monotonic() < deadline:
        reruns.advance_stalled_reruns(workflow.pk)
        if connection.vendor != "sqlite":
            connection.close()  # back to the pool while this request only waits
        time.sleep(0.25)


def _judge_case(case: SavedCase) -> CaseResult:
    if case.outcome is None and not case.refusal:
        return CaseResult(case, "running" if case.rerun_id else "untried")
    found = tuple(list_differences(case))
    return CaseResult(case, "failed" if found else "passed", found)


def _refusal_message(unpassed: list[CaseResult]) -> str:
    failures = [result for result in unpassed if result.status == "failed"]
    if failed := [f"“{result.case.name}” failed: {' '.join(result.shown_differences)}" for result in failures]:
        return f"Its test cases stop this draft from being published. {' '.join(failed[:MAX_SHOWN])}"
    return f"{len(unpassed)} of its test cases have no result for this draft yet. Publish again in a moment."


def list_differences(case: SavedCase) -> list[str]:
    """Say in sentences how a case's last re-run differs from what it expects, or why it could not start."""
    if case.refusal:
        return [f"It could not start. {case.refusal}"]
    expected, got = Outcome.model_validate(case.expected), Outcome.model_validate(case.outcome)
    found, changes = [], comparison_for(case, case.changes)
    for address, track in (expected.tracks | got.tracks).items():
        lines = _diff_tracks(case, changes, expected.tracks.get(address), got.tracks.get(address))
        found += [_place_of(track) + line for line in lines]
    return [*found, *_diff_results(case, expected, got)]


def required_phrases(case: SavedCase) -> list[str]:
    return [line.strip() for line in case.phrases.splitlines() if line.strip()]


def has_phrase(result: Any, phrase: str) -> bool:
    """Whether the result has these words. A number must be there whole: 120 is in 120.00, and not in 12000."""
    words = " ".join(phrase.casefold().split())
    before = r"(?<!\d)(?<!\d[.,])" if words[:1].isdecimal() else ""
    after = r"(?!\d|[.,]\d{3}|[.,]0?[1-9])" if words[-1:].isdecimal() else ""
    return bool(re.search(before + re.escape(words) + after, " ".join(flatten_to_text(result).casefold().split())))


def change_in_words(change: Change) -> str:
    values = ", ".join(f"{in_words(name)}: {short_text(value)}" for name, value in change.arguments.items())
    return f"“{in_words(change.tool)}”" + (f" ({shorten(values, 200)})" if values else "")


def _place_of(track: Track) -> str:
    return f"{track.where[0].upper()}{track.where[1:]}: " if track.where else ""


def _diff_tracks(case: SavedCase, changes: Comparison, expected: Track | None, got: Track | None) -> Iterator[str]:
    if expected and got:
        if case.same_path and list(expected.path) != list(got.path):
            yield f"It went {_path_in_words(got)}, not {_path_in_words(expected)}."
        if case.same_ending and expected.ending != got.ending:
            yield f"It {got.ending_in_words}. Expected: it {expected.ending_in_words}."
    elif case.same_path:
        yield "It did not run this time." if expected else "It ran, which was not expected."
    if case.changes != "any":
        comparison = None if case.changes == "tools" else changes
        yield from _diff_changes(comparison, expected.changes if expected else [], got.changes if got else [])


def _diff_changes(comparison: Comparison | None, expected: list[Change], got: list[Change]) -> Iterator[str]:
    """Yield how the attempted changes differ, in any order: a model may well make two the other way round."""

    def differences(wanted: Change, actual: Change) -> Iterator[str]:
        values = Marked(wanted.arguments, wanted.marks), Marked(actual.arguments, actual.marks)
        return map(str, comparison.differences(*values) if comparison else ())

    missing, extra = [], list(got)
    for change in expected:
        equal = (attempt for attempt in extra if attempt.tool == change.tool and not any(differences(change, attempt)))
        if match := next(equal, None):
            extra.remove(match)
        else:
            missing.append(change)
    for change in missing:
        if other := next((attempt for attempt in extra if attempt.tool == change.tool), None):
            extra.remove(other)
            values = "; ".join(islice(differences(change, other), MAX_SHOWN))
            yield f"The change “{in_words(change.tool)}” had other values: {values}."
        else:
            yield f"It did not attempt the change {change_in_words(change)}."
    yield from (f"It also attempted the change {change_in_words(change)}." for change in extra)


def _diff_results(case: SavedCase, expected: Outcome, got: Outcome) -> Iterator[str]:
    """Yield how the result differs, and then each child's, unless the run's own result has already shown that."""
    if case.result == "contains":
        missing = (phrase for phrase in required_phrases(case) if not has_phrase(got.result, phrase))
        yield from (f"The result does not contain “{phrase}”." for phrase in missing)
    elif case.result != "any":
        compare = comparison_for(case, case.result).differences
        own = list(compare(Marked(expected.result, expected.marks), Marked(got.result, got.marks)))
        yield from (f"The result differs: {difference}." for difference in own)
        said = {difference.what for difference in own}
        for address, wanted in expected.tracks.items():
            if wanted.marks is not None and (actual := got.tracks.get(address)) and actual.ending == wanted.ending:
                found = compare(Marked(wanted.result, wanted.marks), Marked(actual.result, actual.marks))
                yield from (f"{_place_of(wanted)}Its result differs: {one}." for one in found if one.what not in said)


def _path_in_words(track: Track) -> str:
    return " → ".join(track.path.values()) or "nowhere"
