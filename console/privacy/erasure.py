"""Reviewing all that is stored of a person, and erasing it. The review and the erasure find the same data.

What goes with their runs always goes. The rest are findings, which an admin may keep or choose one by one.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from django.db import transaction

from accounts import audit
from accounts.models import User
from console.privacy.findings import Finding
from console.privacy.mentions import find_mentions
from console.privacy.own_data import OwnData, Scope, collect_own_data
from console.privacy.retention import remove_files, remove_lessons, remove_runs
from console.privacy.rows import find_written_rows
from console.privacy.saved_workflows import find_workflows
from console.privacy.subjects import DataSubject, Person, find_claims, identify
from handoffs.cases.signals import INBOX
from workflows.builder.trials.reruns import cancel_rerun
from workflows.engine import broadcast
from workflows.models import Run, SavedCase

MAX_RUNS_IN_AUDIT_ENTRY = 20
Choices = Mapping[str, bool]  # whether to erase, by a finding's key
_COUNTED = {"recording": "recordings", "row": "rows", "workflow": "workflows"}


@dataclass(frozen=True)
class Review:
    person: Person
    data: OwnData
    findings: list[Finding]
    choices: Choices

    @property
    def going(self) -> list[Finding]:
        return _chosen(self.findings, self.choices)

    @property
    def left(self) -> int:
        """How many findings the erasure leaves."""
        return len(self.findings) - len(self.going)

    def unknown_keys(self) -> list[str]:
        """The keys among the choices that name nothing which can be erased."""
        return sorted(self.choices.keys() - {finding.key for finding in self.findings if finding.effect})

    def counts(self) -> dict[str, int]:
        found = Counter(_COUNTED.get(finding.kind, "others") for finding in self.going if finding.erase)
        return self.data.counts() | {name: found[name] for name in (*_COUNTED.values(), "others")}


def review_erasure(subject: DataSubject, choices: Choices | None = None) -> Review:
    """Finds what erasing the subject would remove with these choices, and what it would leave. It changes nothing."""
    choices = choices or {}
    claims = find_claims(subject.address) if subject.is_search and subject.address else []
    scope = subject.scope.joined(*(claim.takes for claim in _chosen(claims, choices)))
    # Before the chosen mentions are added: what those are known by may be someone else.
    person = identify(subject, scope)
    chosen = {key for key, is_chosen in choices.items() if is_chosen}
    scope = scope.joined(Scope(requests=_numbers("run", chosen), test_cases=_numbers("test_case", chosen)))
    runs = Run.objects.families(scope.own_requests())
    workflows = list(find_workflows(runs, person))
    data = collect_own_data(scope.joined(*(workflow.takes for workflow in _chosen(workflows, choices))))
    claimed = Scope().joined(*(claim.takes for claim in claims)).own_requests().values_list("pk", flat=True)
    made = [*claims, *find_written_rows(data.runs, person), *workflows]
    findings: dict[str, Finding] = {}
    for finding in (*made, *find_mentions(person, data, list(claimed), chosen)):
        findings.setdefault(finding.key, finding)
    return Review(person, data, list(findings.values()), choices)


def erase_reviewed(review: Review, *, by: User) -> dict[str, int]:
    """Erases all or nothing, and returns the counts. Unfinished runs are cancelled first, so no worker goes on."""
    data = review.data
    with transaction.atomic():
        list(data.chats.select_for_update().values_list("pk"))  # a message that is on its way waits, or is found
        counts, roots = review.counts(), list(data.requests.order_by("pk").values_list("pk", flat=True))
        unfinished = list(data.unfinished.order_by("pk").values_list("pk", flat=True))
        for run_id in unfinished:
            cancel_rerun(run_id, "Its data was erased.")
        late = _rows_added_since(review) if unfinished else []
        counts["rows"] += len(late)
        for finding in (*review.going, *late):
            if finding.erase:
                finding.erase(by)
        SavedCase.objects.filter(pk__in=data.test_cases).delete()
        remove_lessons(data.lessons)
        data.memories.delete()
        data.chats.delete()
        remove_runs(roots)
        remove_files(data.files)
        if any(counts.values()):
            # Numbers only. By those of the runs, an admin can do it again after restoring an older backup.
            nonzero = {name: count for name, count in counts.items() if count}
            audit.record(by, "requester.erased", "a requester", **nonzero, run_numbers=roots[:MAX_RUNS_IN_AUDIT_ENTRY])
            broadcast.after_commit(INBOX)
    return counts


def erase_subject(subject: DataSubject, *, by: User) -> dict[str, int]:
    """Erases what is theirs, and leaves what only mentions them."""
    return erase_reviewed(review_erasure(subject), by=by)


def _chosen(findings: Iterable[Finding], choices: Choices) -> list[Finding]:
    return [finding for finding in findings if finding.effect and choices.get(finding.key, finding.is_theirs)]


def _numbers(kind: str, keys: Iterable[str]) -> frozenset[int]:
    return frozenset(int(found[1]) for key in keys if (found := re.fullmatch(rf"{kind}-([0-9]{{1,18}})", key)))


def _rows_added_since(review: Review) -> list[Finding]:
    """The rows that their runs added while the review was being made, which takes no lock and may take long."""
    known = {finding.key for finding in review.findings}
    rows = find_written_rows(review.data.runs, review.person)
    return [row for row in rows if row.is_theirs and row.key not in known]
