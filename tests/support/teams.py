"""Teams, rules and limited runs, made in this process."""

from accounts.models import Team
from handoffs.models import Handoff, Priority
from handoffs.models.route import Route
from tests.support.files import block, chain
from workflows.builder import drafts
from workflows.graph.file import read_workflow
from workflows.models import Run
from workflows.runner.advance import advance
from workflows.runner.runs import start_run


def team_of(name, *clients):
    team = Team.objects.create(name=name)
    team.members.set([client.user for client in clients])
    return team


def rule(team, workflow=None, kind="", *, limited=False, priority=Priority.NORMAL):
    return Route.objects.create(team=team, workflow=workflow, kind=kind, is_limited=limited, priority=priority)


def ask(identifier="ask", question="Is {{start.message}} right?"):
    return block(identifier, "ask", question=question, answer="text")


def published(*blocks, **more):
    blocks = blocks or (ask(), block("end", output="Settled"))
    workflow = drafts.create_workflow(read_workflow(chain(*blocks, **more)), by=None)
    return drafts.publish(workflow.pk, by=None).workflow


def work():
    while run := Run.objects.filter(status="queued").exclude(due_at=None).order_by("pk").first():
        advance(run.pk)


def started(workflow, given=None, by=None, **more):
    run = start_run(workflow, given or {"message": "this"}, by=by, **more)
    work()
    return run


def open_case(run):
    return Handoff.objects.get(run=run, status="open")
