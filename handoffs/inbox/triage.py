"""Who has a case, how urgent it is, and whether it is snoozed. Each change returns what to tell the person."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypedDict, Unpack

from django.utils import timezone

from accounts import audit
from accounts.models import Team, User
from accounts.refusal import Conflict, Refused
from handoffs.cases import signals
from handoffs.cases.access import may_see
from handoffs.cases.signals import INBOX
from handoffs.decisions.decide import describe_outcome
from handoffs.inbox.filters import is_overdue
from handoffs.inbox.lists import describe_duration
from handoffs.models import Handoff, Priority
from handoffs.teams.routing import move_to_team
from workflows.engine import broadcast, journal

SNOOZES = {15: "15 minutes", 60: "1 hour", 240: "4 hours", 1440: "1 day"}


class AssignmentChanges(TypedDict, total=False):
    assignee: User | None
    team: Team | None
    is_limited: bool
    priority: int


def claim(handoff: Handoff, by: User) -> str:
    """Assign an open case to `by` and return the message to show. Raise Conflict if someone else has it."""
    with _lock_open_case(handoff, by) as case:
        if case.assignee not in (None, by):
            raise Conflict(f"{case.assignee} claimed case {case.pk} first. To take it over, assign it to yourself.")
        if case.assignee is None:
            case.assignee = by
            case.save(update_fields=["assignee"])
            audit.record(by, "handoff.claimed", case)
            signals.case_assigned.send(Handoff, handoff=case, by=by)
    return f"Case {case.pk} is yours."


def release(handoff: Handoff, by: User) -> str:
    with _lock_open_case(handoff, by) as case:
        if case.assignee not in (None, by):
            raise Conflict(f"Case {case.pk} is with {case.assignee} now, so it was not released.")
        if case.assignee:
            case.assignee = None
            case.save(update_fields=["assignee"])
            audit.record(by, "handoff.released", case)
            signals.case_assigned.send(Handoff, handoff=case, by=by)
    return f"Case {case.pk} is unassigned again."


def reassign(handoff: Handoff, by: User, **changes: Unpack[AssignmentChanges]) -> str:
    """Change a case's assignee, team, limit or priority. One that goes to another team leaves its assignee behind."""
    with _lock_open_case(handoff, by) as case:
        before, had = _assignment_for_audit(case), (case.assignee, case.team)
        _check_and_change_team(case, changes.get("team", case.team), changes.get("is_limited", case.is_limited), by)
        case.assignee = changes.get("assignee", case.assignee)
        if (person := case.assignee) and "assignee" not in changes:
            is_left_behind = case.team not in (None, had[1]) and case.team not in person.teams.all()
            case.assignee = None if is_left_behind or not may_see(person.pk, case.pk) else person
        elif person and not may_see(person.pk, case.pk):
            why = f"it is limited to {case.team}" if person.operates else "they are not an operator"
            raise Refused(f"{person} cannot see this case, because {why}. Choose someone else.")
        case.priority = changes.get("priority", case.priority)
        if (case.assignee, case.team) != had:
            case.snoozed_until = None  # or it would arrive out of sight
        changed = {name: value for name, value in _assignment_for_audit(case).items() if value != before[name]}
        if not changed:
            return f"Case {case.pk} is as it was."
        case.save(update_fields=["assignee", "priority", "snoozed_until"])
        audit.record(by, "handoff.reassigned", case, **changed)
        signals.case_assigned.send(Handoff, handoff=case, by=by)
    holder = f"with {case.assignee or case.team}" if case.assignee or case.team else "unassigned"
    return f"Case {case.pk} is {holder}, at {case.get_priority_display().lower()} priority."


def snooze(handoff: Handoff, by: User, minutes: int) -> str:
    """Snooze a case and return the message to show. Raise Refused if it is overdue, Conflict if it is another's."""
    with _lock_open_case(handoff, by) as case:
        now = timezone.now()
        if is_overdue(case, now):
            raise Refused(f"Case {case.pk} is overdue, so it cannot be snoozed. Decide it, or assign it to someone.")
        if case.assignee not in (None, by):
            raise Conflict(f"Case {case.pk} is with {case.assignee}, so only they can snooze it.")
        case.snoozed_until = until = now + timedelta(minutes=minutes)
        case.save(update_fields=["snoozed_until"])
        audit.record(by, "handoff.snoozed", case, until=until.isoformat(timespec="minutes"))
    if case.due_at and case.due_at < until:
        return f"Case {case.pk} is snoozed until it is due, in {describe_duration(now, case.due_at)}."
    return f"Case {case.pk} is snoozed for {describe_duration(now, until)}."


def unsnooze(handoff: Handoff, by: User) -> str:
    with _lock_open_case(handoff, by) as case:
        if case.snoozed_until:
            case.snoozed_until = None
            case.save(update_fields=["snoozed_until"])
            audit.record(by, "handoff.unsnoozed", case)
    return f"Case {case.pk} is back in the queue."


@contextmanager
def _lock_open_case(handoff: Handoff, by: User) -> Iterator[Handoff]:
    """Yield the open case under a decision's lock, so that changes take turns, then refresh the inbox. Or refuse."""
    with journal.locked(handoff.run_id):
        case = Handoff.objects.visible_to(by).select_for_update(no_key=True).filter(pk=handoff.pk).first()
        if case is None:
            raise Conflict(f"Case {handoff.pk} has gone to another team.")
        if case.is_test:
            raise Refused("The case of a test run is not in the queue. Decide it on its own page.")
        if not case.is_open:
            raise Conflict(f"Case {case.pk} is already closed: {describe_outcome(case)}.")
        yield case
        broadcast.after_commit(INBOX)


def _check_and_change_team(case: Handoff, team: Team | None, is_limited: bool, by: User) -> None:
    if (team, is_limited) == (case.team, case.is_limited):
        return
    if is_limited and team is None:
        raise Refused("A limited case needs a team. Choose one.")
    if is_limited != case.is_limited and not by.is_admin:
        raise Refused("Only an admin can limit a case to its team, or lift the limit.")
    move_to_team(case, team, is_limited=is_limited)


def _assignment_for_audit(case: Handoff) -> dict[str, object]:
    return {
        "assignee": case.assignee.name if case.assignee else "nobody",
        "team": case.team.name if case.team else "none",
        "limited": case.is_limited,
        "priority": Priority(case.priority).label,
    }
