"""Which team a case goes to."""

from django.db.models import Q
from django.dispatch import receiver

from accounts.models import Team
from accounts.signals import access_narrowed
from handoffs import signals
from handoffs.finding import may_see
from handoffs.models import Handoff
from handoffs.models.route import Route
from handoffs.teams.stranded import release_cases
from workflows.models import Run
from workflows.runner import limits

access_narrowed.connect(release_cases)


def route(handoff: Handoff) -> None:
    """Gives a new case its team and its priority."""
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
    """The nearest workflow wins, from the run's own upwards; then a named trigger over any."""
    nearest = [*(one.workflow_id for one in limits.with_those_above(run)), None]
    fitting = Route.objects.filter(Q(workflow__in=nearest) | Q(workflow=None), kind__in=(kind, ""))
    rules = fitting.select_related("team")
    return min(rules, key=lambda rule: (nearest.index(rule.workflow_id), not rule.kind), default=None)


def move_to_team(handoff: Handoff, team: Team | None, *, is_limited: bool) -> None:
    """The one way in which an open case's team changes. The caller audits and broadcasts."""
    handoff.team, handoff.is_limited = team, is_limited and team is not None
    handoff.save(update_fields=["team", "is_limited"])
    limits.set_limit(handoff.run, team if handoff.is_limited else None)
    if handoff.assignee and not may_see(handoff.assignee.pk, handoff.pk):
        handoff.assignee = handoff.snoozed_until = None
        handoff.save(update_fields=["assignee", "snoozed_until"])


@receiver(signals.case_closed)
def _limit_files_of_the_decision(handoff: Handoff, **_: object) -> None:
    if handoff.is_limited:
        limits.note_files(handoff.run)
