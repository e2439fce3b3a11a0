from collections.abc import Collection

from django.db import IntegrityError, transaction

from accounts import audit
from accounts.models import MAX_NAME_LENGTH, Team, User
from accounts.names import clean_name
from accounts.refusal import Conflict, Refused
from handoffs.cases import signals
from handoffs.models import Handoff
from handoffs.models.route import Route
from handoffs.teams.routing import release_cases
from workflows.engine import broadcast
from workflows.models import Workflow
from workflows.models.run import Limit


@transaction.atomic
def create_team(name: str, *, by: User) -> Team:
    team = Team()
    _save_with_unique_name(team, name)
    audit.record(by, "team.created", team)
    return team


@transaction.atomic
def change_team(team: Team, name: str, members: Collection[User], *, by: User) -> None:
    """Rename a team and replace its members. Whoever leaves is unassigned from its open cases."""
    team = _lock_team(team)
    before, present = team.name, set(team.members.all())
    _save_with_unique_name(team, name)
    if team.name != before:
        audit.record(by, "team.renamed", team, before=before, after=team.name)
    team.members.set(members)
    for person in sorted(present ^ set(members), key=lambda user: user.pk):
        audit.record(by, "team.left" if person in present else "team.joined", team, person=person.name)
        if person in present:
            release_cases(person, by, left=team)
    broadcast.after_commit(signals.INBOX)


@transaction.atomic
def remove_team(team: Team, heir: Team | None, *, by: User) -> None:
    """Delete a team. `heir` takes its cases, rules and limits; with none, the rules go and the limits are lifted."""
    if heir == team:
        raise Refused("Choose another team to take over its cases.")
    team, heir = _lock_team(team), heir and _lock_team(heir)
    signals.team_being_removed.send(Team, team=team, heir=heir)
    cases, limits = Handoff.objects.filter(team=team), Limit.objects.filter(team=team)
    still_open = list(cases.filter(status=Handoff.Status.OPEN).values_list("pk", flat=True))
    if heir:
        moved = cases.update(team=heir)
        limits.update(team=heir)
        team.routes.update(team=heir)
    else:
        moved = cases.update(team=None, is_limited=False)
        limits.delete()
    audit.record(by, "team.removed", team, cases=moved, taken_over_by=heir.name if heir else "no team")
    team.delete()
    assignees = set()
    for handoff in Handoff.objects.filter(pk__in=still_open).select_related("assignee"):
        assignees.add(handoff.assignee)
        signals.case_assigned.send(Handoff, handoff=handoff, by=by)
    for person in filter(None, assignees):
        release_cases(person, by)
    broadcast.after_commit(signals.INBOX)


@transaction.atomic
def set_rule(
    workflow: Workflow | None, kind: str, team: Team | None, priority: int, is_limited: bool, *, by: User
) -> bool:
    """Save a routing rule, and return whether it replaced one for the same workflow and trigger."""
    if is_limited and team is None:
        raise Refused("Choose the team that alone may see these cases.")
    earlier = Route.objects.filter(workflow=workflow, kind=kind).first()
    effect = {"team": team, "priority": priority, "is_limited": is_limited}
    rule, _ = Route.objects.update_or_create(workflow=workflow, kind=kind, defaults=effect)
    audit.record(by, "route.set", rule, before=_describe_rule(earlier), after=_describe_rule(rule))
    return earlier is not None


@transaction.atomic
def remove_rule(rule: Route, *, by: User) -> None:
    audit.record(by, "route.removed", rule, before=_describe_rule(rule), after=_describe_rule(None))
    rule.delete()


def _describe_rule(rule: Route | None) -> str:
    if rule is None:
        return "no rule"
    return f"{rule.team or 'no team'}{' only' * rule.is_limited}, {rule.get_priority_display().lower()} priority"


def _save_with_unique_name(team: Team, name: str) -> None:
    """Clean the name and save the team under it. Raise Refused if the name is invalid or taken."""
    team.name = clean_name(name, "A team's name", MAX_NAME_LENGTH)
    try:
        with transaction.atomic():
            team.save()
    except IntegrityError:
        raise Refused(f"A team is already called “{team.name}”. Choose another name.") from None


def _lock_team(team: Team) -> Team:
    if found := Team.objects.select_for_update(no_key=True).filter(pk=team.pk).first():
        return found
    raise Conflict(f"The team “{team}” has just been removed.")
