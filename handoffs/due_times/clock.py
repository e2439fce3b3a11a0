"""A case's clock starts, moves and stops in the transaction that changes the case."""

from django.db import transaction
from django.utils import timezone

from handoffs.due_times.policy import deadline_for, working_hours
from handoffs.models import Handoff
from handoffs.models.deadline import Clock
from workflows.engine import broadcast
from workflows.models import Run, WaitsFor


def start_clock(handoff: Handoff, **_: object) -> None:
    if handoff.is_test:
        return
    handoff.due_at = working_hours().after(handoff.created_at, deadline_for(handoff.priority).due_minutes)
    handoff.save(update_fields=["due_at"])
    Clock.objects.create(handoff=handoff, priority=handoff.priority, next_at=handoff.due_at)
    handoff.run.expected_at = handoff.due_at
    handoff.run.save(update_fields=["expected_at"])


def move_clock(handoff: Handoff, **_: object) -> None:
    """Only a new priority moves it. The time is still counted from when the case opened."""
    clock = Clock.objects.filter(pk=handoff.pk).exclude(next_at=None).exclude(priority=handoff.priority).first()
    if clock is None:
        return
    handoff.due_at = working_hours().after(handoff.created_at, deadline_for(handoff.priority).due_minutes)
    handoff.save(update_fields=["due_at"])
    clock.priority = handoff.priority
    if clock.escalated_at and handoff.due_at <= (now := timezone.now()):
        # The new priority's outcome may be harsher, so its whole grace is given.
        clock.next_at = working_hours().after(now, deadline_for(handoff.priority).grace_minutes)
    else:
        clock.next_at, clock.escalated_at, clock.escalated_to = handoff.due_at, None, ""
    clock.save()
    # Afterwards, because a decision locks the run and then the case, and here the case is locked already.
    transaction.on_commit(lambda: _tell_the_requester(handoff), robust=True)


def stop_clock(handoff: Handoff, **_: object) -> None:
    if Clock.objects.filter(pk=handoff.pk).update(next_at=None):
        Run.objects.filter(pk=handoff.run_id).update(expected_at=None)


def _tell_the_requester(handoff: Handoff) -> None:
    due = Handoff.objects.filter(run=handoff.run_id, status=Handoff.Status.OPEN).values("due_at")[:1]
    Run.objects.filter(pk=handoff.run_id, waits_for=WaitsFor.PERSON).update(expected_at=due)
    broadcast.after_commit(broadcast.run_group(handoff.run_id))
