"""What happens when a case's clock runs out: first it is escalated, then it takes the admin's outcome."""

import logging
from copy import copy
from datetime import datetime, timedelta

from django.db import DatabaseError
from django.utils import timezone

from accounts import audit
from accounts.models import Role, Team
from handoffs.cases.case import Case, case_of
from handoffs.cases.signals import INBOX
from handoffs.decisions.decide import Decision, decide
from handoffs.due_times.policy import deadline_for, working_hours
from handoffs.models import Handoff
from handoffs.models.deadline import Clock, Deadline, Outcome
from handoffs.notices.telling import tell_of_lateness
from handoffs.teams.routing import move_to_team
from workflows.engine import broadcast, journal
from workflows.models.starts import Remark

BATCH = 200
logger = logging.getLogger(__name__)


def chase_overdue_cases() -> None:
    now = timezone.now()
    due = Clock.objects.filter(next_at__lte=now)
    for handoff_id, run_id in due.order_by("next_at").values_list("pk", "handoff__run")[:BATCH]:
        try:
            _take_next_step(handoff_id, run_id, now)
        except DatabaseError:
            raise
        except Exception:
            logger.exception("Case %s is overdue and could not be dealt with; the others go first", handoff_id)
            due.filter(pk=handoff_id).update(next_at=now + timedelta(minutes=1))


def _take_next_step(handoff_id: int, run_id: int, now: datetime) -> None:
    """Locks as a decision does, the run and then the case. A second worker finds that the clock has moved on."""
    with journal.locked(run_id):
        handoff = Handoff.objects.select_for_update(no_key=True).get(pk=handoff_id)
        if (clock := Clock.objects.filter(pk=handoff_id, next_at__lte=now).first()) is None:
            return
        deadline, before, is_reminder = deadline_for(handoff.priority), copy(handoff), bool(clock.escalated_at)
        if not is_reminder:
            _escalate(handoff, clock, deadline.team, now)
        elif (outcome := _outcome(handoff, deadline, now)) != Outcome.WAIT:
            audit.record(None, "handoff.timed_out", handoff, outcome=outcome.value, due=handoff.due_at)
            decide(
                handoff,
                Decision(action="reject" if outcome == Outcome.REJECT else "cancel", guidance=deadline.words),
                None,
            )
            return
        # From now, not from the due time: after an outage, people still get their chance.
        clock.next_at = working_hours().after(now, deadline.grace_minutes)
        clock.save()
        handoff.snoozed_until = None
        handoff.save(update_fields=["snoozed_until", "assignee"])
        tell_of_lateness(handoff, clock, is_reminder=is_reminder, before=before)
        broadcast.after_commit(INBOX)


def _outcome(handoff: Handoff, deadline: Deadline, now: datetime) -> Outcome:
    """An operator who is talking with the requester has the case in hand, though they have not decided it."""
    since = max(handoff.created_at, now - timedelta(minutes=deadline.grace_minutes))
    replies = Remark.objects.filter(run=handoff.run.family_id, created_at__gte=since).exclude(by="")
    return Outcome.WAIT if replies.exists() else outcome_for(case_of(handoff), deadline.outcome)


def _escalate(handoff: Handoff, clock: Clock, team: Team | None, now: datetime) -> None:
    """A limited case is shown to no other team, and no case goes to a team with nobody in it. The admins get those."""
    members = list(team.members.filter(is_active=True).exclude(role=Role.BUILDER)) if team else []
    if team and members and (not handoff.is_limited or team == handoff.team):
        move_to_team(handoff, team, is_limited=handoff.is_limited)
        clock.escalated_to = team.name
        if handoff.assignee not in members:
            handoff.assignee = None
    clock.escalated_at = now
    audit.record(None, "handoff.escalated", handoff, to=clock.escalated_to or "the admins", due=handoff.due_at)


def outcome_for(case: Case, chosen: str) -> Outcome:
    """The admin's choice if it fits the case. Otherwise the case keeps waiting."""
    if case.pause.kind == "unknown_outcome" or (case.held and case.held.is_in_doubt):
        return Outcome.WAIT  # only a person can find out whether the change was made
    # A Condition offers "reject" too, but it means "go to No", which may be the way that pays out.
    can_refuse = "reject" in case.pause.choices and (case.held is not None or case.block_kind.asks_a_person)
    return Outcome.WAIT if chosen == Outcome.REJECT and not can_refuse else Outcome(chosen)
