"""Whether the agent did well by itself, for each finished run of which someone has said so.

The first of these that applies decides:

1. An operator marked the run right or wrong.
2. An operator said that a handoff was needed: it did not.
3. The requester rated the answer. Praise counts only if no person changed the run's course.
4. An operator said that the handoff was not needed, and the run finished: it did.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict
from monitor.models import Opinions
from workflows.models import ENDED, Run, Status, Workflow


@dataclass(frozen=True)
class Label:
    run_id: int
    did_well: bool
    source: Literal["mark", "handoff", "rating"]
    by: str = ""  # who marked it


def labels_of(workflow: Workflow) -> Iterator[Label]:
    """The labels of the workflow's finished runs, oldest first, in one query."""
    return _derive_labels(Run.objects.filter(workflow=workflow).order_by("pk"))


def label_of(run: Run) -> Label | None:
    return next(_derive_labels(Run.objects.filter(pk=run.pk)), None)


@transaction.atomic
def mark_run(run: Run, is_right: bool | None, by: User) -> None:
    """Store and audit a mark of right or wrong; None removes it. Raises Conflict for a test or an unfinished run."""
    if run.is_test:
        raise Conflict("A test run cannot be marked: the monitor learns only from real ones.")
    if not run.has_ended:
        raise Conflict("This run has not ended yet. Mark it once it has.")
    Opinions.objects.update_or_create(
        run=run, defaults={"is_right": is_right, "marked_by": None if is_right is None else by}
    )
    audit.record(by, "run.marked", run, mark={True: "right", False: "wrong", None: "none"}[is_right])


def record_handoff_opinion(run: Run, *, needed: bool | None, helped: bool) -> None:
    """Store whether a handoff was needed, and helped. One needed outweighs all others. Lock the journal first."""
    opinions, _ = Opinions.objects.get_or_create(run=run)
    opinions.was_helped |= helped
    if needed is not None:
        opinions.needed_a_person = opinions.needed_a_person or needed
    opinions.save(update_fields=["was_helped", "needed_a_person"])
    if helped and run.root_id:  # the requester rates the whole, of which this run is a part
        Opinions.objects.update_or_create(run_id=run.root_id, defaults={"was_helped": True})


def _derive_labels(runs: QuerySet[Run]) -> Iterator[Label]:
    has_opinion = Q(opinions__isnull=False) | Q(receipt__was_helpful__isnull=False)
    rows = runs.filter(has_opinion, is_test=False, status__in=ENDED).values_list(
        "pk",
        "status",
        "opinions__is_right",
        "opinions__marked_by__name",
        "opinions__needed_a_person",
        "opinions__was_helped",
        "receipt__was_helpful",
    )
    for run_id, status, is_right, by, needed, was_helped, was_helpful in rows:
        if is_right is not None:
            yield Label(run_id, is_right, "mark", by)
        elif needed:
            yield Label(run_id, False, "handoff")
        elif was_helpful is False or (was_helpful and not was_helped):
            yield Label(run_id, was_helpful, "rating")
        elif needed is False and status == Status.SUCCEEDED:
            yield Label(run_id, True, "handoff")
