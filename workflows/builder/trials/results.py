"""How each test case's re-run differs from what it expects, and publishing only what has passed."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from django.db import connection, transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from workflows.builder import drafts
from workflows.builder.trials import reruns
from workflows.builder.trials.outcome import Change, Outcome, Track
from workflows.graph.file import read_workflow
from workflows.lib.values import as_text, canonical, in_words, shorten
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
def publish_if_passed(workflow_id: int, *, by: User, revision: int | None = None, anyway: bool = False) -> Version:
    """Publish if every test case has passed on this draft, else refuse. `anyway` overrides that, and is audited."""
    workflow = drafts.lock_workflow(workflow_id, revision)
    unpassed = [result for result in case_results(workflow) if result.status != "passed"]
    if unpassed and not anyway:
        drafts.refuse_if_problems(read_workflow(workflow.draft), "published")
        raise Refused(_refusal_message(unpassed))
    version = drafts.publish(workflow_id, by=by)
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


MIN_SENTENCE_WORDS = 4  # words; shorter texts are names, codes and verdicts, which should not vary
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_ABSENT: Any = object()


def list_differences(case: SavedCase) -> list[str]:
    """Say in sentences how a case's last re-run differs from what it expects, or why it could not start."""
    if case.refusal:
        return [f"It could not start. {case.refusal}"]
    expected, got = Outcome.model_validate(case.expected), Outcome.model_validate(case.outcome)
    found = []
    for address, track in (expected.tracks | got.tracks).items():
        place = f"{track.where[0].upper()}{track.where[1:]}: " if track.where else ""
        found += [place + line for line in _diff_tracks(case, expected.tracks.get(address), got.tracks.get(address))]
    return [*found, *_diff_results(case, expected.result, got.result)]


def required_phrases(case: SavedCase) -> list[str]:
    return [line.strip() for line in case.phrases.splitlines() if line.strip()]


def has_phrase(result: Any, phrase: str) -> bool:
    return " ".join(phrase.casefold().split()) in " ".join(_flatten_to_text(result).casefold().split())


def change_in_words(change: Change) -> str:
    values = ", ".join(f"{in_words(name)}: {_short_text(value)}" for name, value in change.arguments.items())
    return f"“{in_words(change.tool)}”" + (f" ({shorten(values, 200)})" if values else "")


def _diff_tracks(case: SavedCase, expected: Track | None, got: Track | None) -> Iterator[str]:
    if expected and got:
        if case.same_path and list(expected.path) != list(got.path):
            yield f"It went {_path_in_words(got)}, not {_path_in_words(expected)}."
        if case.same_ending and expected.ending != got.ending:
            yield f"It {got.ending_in_words}. Expected: it {expected.ending_in_words}."
    elif case.same_path:
        yield "It did not run this time." if expected else "It ran, which was not expected."
    if case.changes != "any":
        yield from _diff_changes(case.changes, expected.changes if expected else [], got.changes if got else [])


def _diff_changes(how: str, expected: list[Change], got: list[Change]) -> Iterator[str]:
    """Yield how the attempted changes differ, in any order: a model may well make two the other way round."""
    missing, extra = [], list(got)
    for change in expected:
        alike = (attempt for attempt in extra if attempt.tool == change.tool)
        equal = (c for c in alike if how == "tools" or not any(_diff_values(change.arguments, c.arguments, how)))
        if match := next(equal, None):
            extra.remove(match)
        else:
            missing.append(change)
    for change in missing:
        if other := next((attempt for attempt in extra if attempt.tool == change.tool), None):
            extra.remove(other)
            values = "; ".join(_diff_values(change.arguments, other.arguments, how))
            yield f"The change “{in_words(change.tool)}” had other values: {values}."
        else:
            yield f"It did not attempt the change {change_in_words(change)}."
    yield from (f"It also attempted the change {change_in_words(change)}." for change in extra)


def _diff_results(case: SavedCase, expected: Any, got: Any) -> Iterator[str]:
    if case.result == "contains":
        missing = (phrase for phrase in required_phrases(case) if not has_phrase(got, phrase))
        yield from (f"The result does not contain “{phrase}”." for phrase in missing)
    elif case.result != "any":
        yield from (f"The result differs: {text}." for text in _diff_values(expected, got, case.result))


def _diff_values(expected: Any, got: Any, how: str, name: str = "") -> Iterator[str]:
    """Describe each nested value that does not match by the rule `how`. Lists of unequal length report only that."""

    def within(part: str) -> str:
        return f"{name} › {part}" if name else part

    if isinstance(expected, dict) and isinstance(got, dict):
        for key in expected | got:
            yield from _diff_values(expected.get(key, _ABSENT), got.get(key, _ABSENT), how, within(in_words(key)))
    elif isinstance(expected, list) and isinstance(got, list):
        if len(expected) != len(got):
            yield f"{name or 'it'} has {len(got):,} in its list, not {len(expected):,}"
        else:
            for number, (wanted, actual) in enumerate(zip(expected, got, strict=True), 1):
                yield from _diff_values(wanted, actual, how, within(f"row {number}"))
    elif not _values_match(expected, got, how):
        yield f"{name or 'it'} is {_quote_value(got, expected)}, not {_quote_value(expected, got)}"


def _values_match(expected: Any, got: Any, how: str) -> bool:
    """Compare exactly if `how` is "equals". Else ignore case and number format, and let any text match a sentence."""
    if expected is _ABSENT or got is _ABSENT:
        return False
    if how == "equals":
        return canonical(expected) == canonical(got) or as_text(expected) == as_text(got)
    wanted, actual = as_text(expected).strip().casefold(), as_text(got).strip().casefold()
    if _NUMBER.fullmatch(wanted) and _NUMBER.fullmatch(actual):
        return Decimal(wanted) == Decimal(actual)
    is_sentence = isinstance(expected, str) and len(wanted.split()) >= MIN_SENTENCE_WORDS
    return wanted == actual or (is_sentence and isinstance(got, str) and bool(actual))


def _path_in_words(track: Track) -> str:
    return " → ".join(track.path.values()) or "nowhere"


def _quote_value(value: Any, other: Any) -> str:
    """Quote a value. A long text begins just before it parts from the other, or both quotes could read the same."""
    if value is _ABSENT:
        return "left out"
    if isinstance(value, str) and isinstance(other, str):
        shared = next((n for n, (a, b) in enumerate(zip(value, other, strict=False)) if a != b), None)
        shared = min(len(value), len(other)) if shared is None else shared
        value = f"…{value[shared - 30 :]}" if shared > 80 else value
    return f"“{text}”" if (text := _short_text(value)) else "empty"


def _short_text(value: Any) -> str:
    return shorten(_flatten_to_text(value), 120)


def _flatten_to_text(value: Any) -> str:
    if isinstance(value, dict | list):
        return " · ".join(map(_flatten_to_text, value.values() if isinstance(value, dict) else value))
    return ("Yes" if value else "No") if isinstance(value, bool) else as_text(value)
