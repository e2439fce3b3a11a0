"""Who is told of what. Notices are only rows here: nothing is sent inside a case's transaction."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.models import Role, User
from handoffs.decisions.decide import Decision
from handoffs.models import Handoff
from handoffs.models.deadline import Clock
from handoffs.models.notice import Holder, Kind, Mailer, Notice, Subscription

WEBHOOK_KINDS = (Kind.OPENED, Kind.REQUESTER_WROTE, Kind.OVERDUE, Kind.TIMED_OUT)
# These ask someone to decide the case, which is pointless once it is closed.
CALLS_TO_ACT = (Kind.OPENED, Kind.ASSIGNED, Kind.OVERDUE)


def active_admins() -> list[User]:
    return list(_active_operators_and_admins().filter(role=Role.ADMIN))


def team_members(handoff: Handoff) -> list[User]:
    """Return the case's team's operators: all operators if it has no team, and the admins if its team has nobody."""
    operators = _active_operators_and_admins()
    return list(operators.filter(teams=handoff.team_id) if handoff.team_id else operators) or active_admins()


def assignee_or_team(handoff: Handoff) -> list[User]:
    return [handoff.assignee] if handoff.assignee and handoff.assignee.operates else team_members(handoff)


def notify(handoff: Handoff, kind: Kind, words: str, people: Iterable[User], teams: Iterable[int | None] = ()) -> None:
    """Store a notice for people, and for the webhooks of `teams`, of the case's own team and of no team."""
    readers = _active_operators_and_admins().filter(pk__in=[person.pk for person in people])
    wanted = Q(team=None) | Q(team__in=[team for team in (handoff.team_id, *teams) if team])
    if handoff.is_limited:
        readers = readers.filter(Q(role=Role.ADMIN) | Q(teams=handoff.team_id))
        wanted = Q(team=handoff.team_id)
    reader_ids = set(readers.values_list("pk", flat=True))
    by_email = Q(person__in=reader_ids) & Q(Exists(Mailer.objects.all()))
    outside = Subscription.objects.filter(by_email | (Q(person=None) & wanted))
    about = {"handoff": handoff, "kind": kind, "words": words}
    Notice.objects.bulk_create(
        [Notice(person_id=pk, **about) for pk in reader_ids]
        + [Notice(subscription=target, **about) for target in outside if kind in target.kinds]
    )


def notices_of(person: User) -> QuerySet[Notice]:
    """Return the person's notices, newest first, only of the cases that they may read now."""
    visible = Handoff.objects.visible_to(person).filter(pk=OuterRef("handoff"))
    return Notice.objects.filter(Exists(visible), person=person).order_by("-pk")


def _active_operators_and_admins() -> QuerySet[User]:
    return User.objects.filter(is_active=True, role__in=(Role.OPERATOR, Role.ADMIN))


MESSAGE_NOTICE_INTERVAL = timedelta(minutes=2)


def notify_of_new_case(handoff: Handoff, **_: object) -> None:
    if not handoff.is_test:
        Holder.objects.create(handoff=handoff, team_number=handoff.team_id, assignee_number=handoff.assignee_id)
        notify(handoff, Kind.OPENED, "New case", assignee_or_team(handoff))


def notify_of_assignment(handoff: Handoff, by: User | None, **_: object) -> None:
    """Tell a case's new assignee or new team, if either has changed since people were last told."""
    if (was := Holder.objects.filter(pk=handoff.pk).first()) is None:
        return
    _update_holder_record(handoff)
    who = by.name if by else "Handrail"
    if handoff.assignee and handoff.assignee != by and handoff.assignee_id != was.assignee_number:
        notify(handoff, Kind.ASSIGNED, f"Assigned to you by {who}", [handoff.assignee])
    if handoff.team_id != was.team_number:
        people = [] if handoff.assignee else [person for person in team_members(handoff) if person != by]
        notify(handoff, Kind.OPENED, f"Passed to {handoff.team or 'everyone'} by {who}", people)


def notify_of_mention(handoff: Handoff, person: User, by: User, **_: object) -> None:
    if not handoff.is_test and person != by:
        notify(handoff, Kind.MENTIONED, f"{by.name} mentioned you in a note", [person])


def notify_of_requester_message(handoff: Handoff, **_: object) -> None:
    """Tell whoever has the case that the requester wrote, at most once in MESSAGE_NOTICE_INTERVAL."""
    lately = Notice.objects.filter(handoff=handoff, created_at__gt=timezone.now() - MESSAGE_NOTICE_INTERVAL)
    if not handoff.is_test and not lately.filter(kind=Kind.REQUESTER_WROTE).exists():
        notify(handoff, Kind.REQUESTER_WROTE, "The requester wrote", assignee_or_team(handoff))


def notify_of_overdue(handoff: Handoff, clock: Clock, *, is_reminder: bool, before: Handoff) -> None:
    """Tell who has an overdue case, and who had it. `before` is a copy of the case from before it was escalated."""
    _update_holder_record(handoff)
    words = "Still overdue" if is_reminder else f"Overdue, escalated to {clock.escalated_to or 'the admins'}"
    escalated_to = team_members(handoff) if clock.escalated_to else active_admins()
    people = [*assignee_or_team(before), *assignee_or_team(handoff), *escalated_to]
    notify(handoff, Kind.OVERDUE, words, people, [before.team_id])


def notify_of_closing(handoff: Handoff, decision: Decision | None, by: User | None, **_: object) -> None:
    """Mark a closed case's calls to act as read and drop its Holder. People are notified only if it timed out."""
    Holder.objects.filter(pk=handoff.pk).delete()
    Notice.objects.filter(handoff=handoff, kind__in=CALLS_TO_ACT, subscription=None).update(is_read=True)
    if decision and by is None and not handoff.is_test:
        words = f"Timed out and {'rejected' if decision.action == 'reject' else 'cancelled'}"
        notify(handoff, Kind.TIMED_OUT, words, [*assignee_or_team(handoff), *active_admins()])


def _update_holder_record(handoff: Handoff) -> None:
    Holder.objects.filter(pk=handoff.pk).update(team_number=handoff.team_id, assignee_number=handoff.assignee_id)
