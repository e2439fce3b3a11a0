"""Which team a case goes to, and taking it back from someone who may no longer decide it."""

from django.db.models import Q

from accounts import audit
from accounts.models import Team, User
from handoffs.cases import signals
from handoffs.cases.access import may_see
from handoffs.models import Handoff
from handoffs.models.route import Route
from workflows.engine import broadcast
from workflows.models import Run
from workflows.runner import team_limits


def route_case(handoff: Handoff) -> None:
    """Give a new case its rule's team, limit and priority. A limit that is already on its run overrides the rule."""
    rule = rule_for(handoff.run, handoff.kind) or Route()
    team, is_limited = rule.team, rule.is_limited
    # The case holds all that its run holds, so no rule may open what an earlier case has limited.
    if limiting := handoff.run.limiting_teams():
        team, is_limited = team if team in limiting else limiting[0], True
    if handoff.priority != rule.priority:
        handoff.priority = rule.priority
        handoff.save(update_fields=["priority"])
    if team:
        move_to_team(handoff, team, is_limited=is_limited)


def rule_for(run: Run, kind: str) -> Route | None:
    """Find the routing rule. The nearest workflow wins, from the run's own upwards; then a named trigger over any."""
    nearest = [*(ancestor.workflow_id for ancestor in team_limits.run_and_ancestors(run)), None]
    fitting = Route.objects.filter(Q(workflow__in=nearest) | Q(workflow=None), kind__in=(kind, ""))
    rules = fitting.select_related("team")
    return min(rules, key=lambda rule: (nearest.index(rule.workflow_id), not rule.kind), default=None)


def move_to_team(handoff: Handoff, team: Team | None, *, is_limited: bool) -> None:
    """Set a case's team and limit, as only this may, dropping a shut-out assignee. The caller audits and broadcasts."""
    handoff.team, handoff.is_limited = team, is_limited and team is not None
    handoff.save(update_fields=["team", "is_limited"])
    team_limits.set_limit(handoff.run, team if handoff.is_limited else None)
    if handoff.assignee and not may_see(handoff.assignee.pk, handoff.pk):
        handoff.assignee = handoff.snoozed_until = None
        handoff.save(update_fields=["assignee", "snoozed_until"])


def limit_decision_files(handoff: Handoff, **_: object) -> None:
    """Keep files that were uploaded with the decision on a limited case to that case's team."""
    if handoff.is_limited:
        team_limits.mark_files_limited(handoff.run)


def release_cases(person: User, by: User, left: Team | None = None, **_: object) -> None:
    """Unassign the cases that the person can no longer decide, and those of the team that they have `left`."""
    held = Handoff.objects.filter(status=Handoff.Status.OPEN, assignee=person, is_test=False)
    if person.operates:
        lost = ~Q(pk__in=held.visible_to(person).values("pk"))
        held = held.filter(lost | Q(team=left) if left else lost)
    for handoff in held.select_for_update(no_key=True).order_by("pk"):
        handoff.assignee = handoff.snoozed_until = None
        handoff.save(update_fields=["assignee", "snoozed_until"])
        audit.record(by, "handoff.taken_back", handoff, person=person.name)
        signals.case_assigned.send(Handoff, handoff=handoff, by=by)
    broadcast.after_commit(signals.INBOX)
