"""A case's clock. It changes in the case's transaction; run out, it escalates and then takes the admin's outcome."""

import logging
from copy import copy
from datetime import datetime, timedelta

from django.db import DatabaseError, transaction
from django.utils import timezone

from accounts import audit
from accounts.models import Role, Team
from handoffs.cases.case import Case, load_case
from handoffs.cases.signals import INBOX
from handoffs.decisions.decide import Decision, decide
from handoffs.due_times.policy import deadline_for, working_hours
from handoffs.models import Handoff
from handoffs.models.deadline import Clock, Deadline, Outcome
from handoffs.notices.notify import notify_of_overdue
from handoffs.teams.routing import move_to_team
from workflows.engine import broadcast, journal
from workflows.models import Run, WaitsFor
from workflows.models.starts import Remark


def start_clock(handoff: Handoff, **_: object) -> None:
    """Give a new case its due time and its clock, and tell its run when to expect a decision. Not for test runs."""
    if handoff.is_test:
        return
    handoff.due_at = working_hours().after(handoff.created_at, deadline_for(handoff.priority).due_minutes)
    handoff.save(update_fields=["due_at"])
    Clock.objects.create(handoff=handoff, priority=handoff.priority, next_at=handoff.due_at)
    handoff.run.expected_at = handoff.due_at
    handoff.run.save(update_fields=["expected_at"])


def move_clock(handoff: Handoff, **_: object) -> None:
    """Recompute the due time if the case's priority has changed. It is still counted from when the case opened."""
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
    transaction.on_commit(lambda: _copy_due_time_to_run_and_broadcast(handoff), robust=True)


def stop_clock(handoff: Handoff, **_: object) -> None:
    if Clock.objects.filter(pk=handoff.pk).update(next_at=None):
        Run.objects.filter(pk=handoff.run_id).update(expected_at=None)


def _copy_due_time_to_run_and_broadcast(handoff: Handoff) -> None:
    due = Handoff.objects.filter(run=handoff.run_id, status=Handoff.Status.OPEN).values("due_at")[:1]
    Run.objects.filter(pk=handoff.run_id, waits_for=WaitsFor.PERSON).update(expected_at=due)
    broadcast.after_commit(broadcast.run_group(handoff.run_id))


BATCH_SIZE = 200
logger = logging.getLogger(__name__)


def chase_overdue_cases() -> None:
    """Escalate, remind or time out one batch of overdue cases. One that fails is logged and put off for a minute."""
    now = timezone.now()
    due = Clock.objects.filter(next_at__lte=now)
    for handoff_id, run_id in due.order_by("next_at").values_list("pk", "handoff__run")[:BATCH_SIZE]:
        try:
            _handle_overdue_case(handoff_id, run_id, now)
        except DatabaseError:
            raise
        except Exception:
            logger.exception("Case %s is overdue and could not be dealt with; the others go first", handoff_id)
            due.filter(pk=handoff_id).update(next_at=now + timedelta(minutes=1))


def _handle_overdue_case(handoff_id: int, run_id: int, now: datetime) -> None:
    """Escalate, remind or time out. It locks as a decision does, run then case; a second worker finds it moved on."""
    with journal.locked(run_id):
        handoff = Handoff.objects.select_for_update(no_key=True).get(pk=handoff_id)
        if (clock := Clock.objects.filter(pk=handoff_id, next_at__lte=now).first()) is None:
            return
        deadline, before, is_reminder = deadline_for(handoff.priority), copy(handoff), bool(clock.escalated_at)
        if not is_reminder:
            _escalate(handoff, clock, deadline.team, now)
        elif (outcome := _outcome_now(handoff, deadline, now)) != Outcome.WAIT:
            audit.record(None, "handoff.timed_out", handoff, outcome=outcome.value, due=handoff.due_at)
            decision = Decision(action="reject" if outcome == Outcome.REJECT else "cancel", guidance=deadline.words)
            decide(handoff, decision, None)
            return
        # From now, not from the due time: after an outage, people still get their chance.
        clock.next_at = working_hours().after(now, deadline.grace_minutes)
        clock.save()
        handoff.snoozed_until = None
        handoff.save(update_fields=["snoozed_until", "assignee"])
        notify_of_overdue(handoff, clock, is_reminder=is_reminder, before=before)
        broadcast.after_commit(INBOX)


def _outcome_now(handoff: Handoff, deadline: Deadline, now: datetime) -> Outcome:
    """Choose an overdue case's outcome: wait if an operator wrote to the requester within the grace, and so has it."""
    since = max(handoff.created_at, now - timedelta(minutes=deadline.grace_minutes))
    replies = Remark.objects.filter(run=handoff.run.family_id, created_at__gte=since).exclude(by="")
    return Outcome.WAIT if replies.exists() else applicable_outcome(load_case(handoff), deadline.outcome)


def _escalate(handoff: Handoff, clock: Clock, team: Team | None, now: datetime) -> None:
    """Move the case to `team`, or leave it to the admins if that team is empty or the case is limited to another."""
    members = list(team.members.filter(is_active=True).exclude(role=Role.BUILDER)) if team else []
    if team and members and (not handoff.is_limited or team == handoff.team):
        move_to_team(handoff, team, is_limited=handoff.is_limited)
        clock.escalated_to = team.name
        if handoff.assignee not in members:
            handoff.assignee = None
    clock.escalated_at = now
    audit.record(None, "handoff.escalated", handoff, to=clock.escalated_to or "the admins", due=handoff.due_at)


def applicable_outcome(case: Case, chosen: str) -> Outcome:
    """Return the admin's chosen outcome if it fits the case. Otherwise the case keeps waiting."""
    if case.pause.kind == "unknown_outcome" or (case.held and case.held.is_in_doubt):
        return Outcome.WAIT  # only a person can find out whether the change was made
    # A Condition offers "reject" too, but it means "go to No", which may be the way that pays out.
    can_refuse = "reject" in case.pause.choices and (case.held is not None or case.block_kind.asks_a_person)
    return Outcome.WAIT if chosen == Outcome.REJECT and not can_refuse else Outcome(chosen)
