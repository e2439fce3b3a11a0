"""Cases made by the engine in this process, and ways to bring their times forward."""

from unittest.mock import patch

from django.db import transaction
from django.utils import timezone

from accounts.models import Team
from handoffs.cases import signals
from handoffs.due_times.clock import chase_overdue_cases
from handoffs.models import Handoff
from handoffs.models.deadline import Clock
from handoffs.teams.routing import move_to_team
from tests.support.files import block, chain
from workflows.builder import drafts
from workflows.graph.file import read_workflow
from workflows.runner.advance import advance
from workflows.runner.runs import start_run

APPROVAL = chain(
    block("ask", question="Pay {{start.message}}?"),
    block("end", output="Paid"),
    beside=[block("no", "end", output="Not paid")],
    links=[("ask", "rejected", "no")],
)


def open_case(file=APPROVAL, message="Ada", team=None, is_limited=False):
    workflow = drafts.publish(drafts.create_workflow(read_workflow(file), by=None).pk, by=None).workflow
    run = start_run(workflow, {"message": message}, by=None)
    with patch("handoffs.lifecycle.route_case", lambda case: move_to_team(case, team, is_limited=is_limited)):
        advance(run.pk)
    return Handoff.objects.get(run=run)


def team_of(name, *clients):
    team = Team.objects.create(name=name)
    team.members.set([client.user for client in clients])
    return team


@transaction.atomic
def assign(case, by, **changes):
    case.refresh_from_db()
    for name, value in changes.items():
        setattr(case, name, value)
    case.save()
    signals.case_assigned.send(Handoff, handoff=case, by=by)


def run_out(case):
    """Its clock reaches its next step."""
    Clock.objects.filter(pk=case.pk).exclude(next_at=None).update(next_at=timezone.now())
    chase_overdue_cases()
    case.refresh_from_db()


def due_times_form(**changes):
    form = {"zone": "UTC", "days": list("0123456"), "opens": "00:00", "closes": "00:00", "holidays": ""}
    usual = {
        "due": 8,
        "due_unit": 60,
        "team": "",
        "grace": 24,
        "grace_unit": 60,
        "outcome": "wait",
        "words": "Too late.",
    }
    for priority in ("urgent", "high", "normal", "low"):
        form |= {f"{priority}-{name}": value for name, value in usual.items()}
    return form | {name.replace("normal_", "normal-"): value for name, value in changes.items()}
