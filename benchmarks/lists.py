"""Time of the lists of runs and of the dashboard, with 1,000 runs stored and with 100,000.

python -m benchmarks.lists [RUNS]                          on SQLite
scripts/with-services python -m benchmarks.lists [RUNS]    on PostgreSQL

The runs are generated, and benchmarks/stores.py says how the pages are timed. All of them ended in the last 30 days,
in ten workflows with two versions and two policies each. On top come a fifth as many items of a For each, which
are the newest. The reader is an operator from whom a team keeps some runs. The runs have no journals, which none of
these pages reads: what a journal would say is drawn at random, and added to the totals by the product's own code.
"""

import os
import random
import sys
from contextlib import ExitStack
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from benchmarks.stores import measure, store

FEW, DAYS, TARGET = 1000, 30, 2
KINDS = ("repetition", "complexity", "asked", "errors", "latency", "budget")
TOOLS = ("get_order", "search", "refund")
FILE = {
    "format": 1,
    "name": "Orders",
    "actions": [{"name": name, "url": f"https://shop.example/{name}"} for name in TOOLS],
    "blocks": [
        {"id": "start", "type": "start"},
        {"id": "agent", "type": "agent", "settings": {"tools": list(TOOLS)}},
        {"id": "ask", "type": "ask"},
        {"id": "end", "type": "end"},
    ],
    "links": [{"from": "start", "to": "agent"}, {"from": "agent", "to": "ask"}, {"from": "ask", "to": "end"}],
}
PAGES = {
    "Runs": "/runs/",
    "Runs of a workflow": "/runs/?workflow={workflow}",
    "Runs by a common status": "/runs/?status=succeeded",
    "Runs by a rare status": "/runs/?status=failed",
    "Runs by a status that none has": "/runs/?status=running",
    "Runs of a workflow, common status": "/runs/?workflow={workflow}&status=succeeded",
    "Runs of a workflow, rare status": "/runs/?workflow={workflow}&status=failed",
    "Runs of a workflow, status that only others have": "/runs/?workflow={unfailing}&status=cancelled",
    "Runs, an old page": "/runs/?before={middle}",
    "Parts of a run": "/runs/?parent={parent}",
    "Parts of a run, by status": "/runs/?parent={parent}&status=succeeded",
    "Parts of an old run, by workflow": "/runs/?parent={middle}&workflow={workflow}",
    "Dashboard, 30 days": "/dashboard/",
    "Dashboard, 1 day": "/dashboard/?period=1d",
    "Dashboard, 12 months": "/dashboard/?period=12m",
    "Dashboard of a workflow": "/dashboard/?workflow={workflow}",
    "Dashboard of a version": "/dashboard/?workflow={workflow}&version={version}",
    "Two versions": "/dashboard/compare/?workflow={workflow}",
    "Two policies": "/dashboard/compare/?workflow={workflow}&by=policy",
    "CSV of outcomes": "/dashboard/outcomes.csv",
    "Behind a common figure": "/dashboard/runs/?figure=alone",
    "Behind a rare figure": "/dashboard/runs/?figure=handoff:latency",
    "Behind a figure of a version": "/dashboard/runs/?figure=runs&workflow={workflow}&version={version}",
    "Behind a figure of a policy": "/dashboard/runs/?figure=runs&workflow={workflow}&policy=0-0",
}


def fill(stored: int) -> tuple[Any, dict[str, object]]:
    from django.utils import timezone

    from accounts.models import Team, User
    from console.dashboard.counting import JournalSummary, Measurement, add_to_totals, request_counts
    from handoffs.models import Handoff
    from monitor.models import StoredPolicy
    from workflows.engine.spending import Spending
    from workflows.models import Run, Version, Workflow
    from workflows.models.run import Limit

    reader, team = User.objects.create(name="operator", role="operator"), Team.objects.create(name="Payroll")
    workflows = [Workflow.objects.create(name=f"Orders {n}", draft=FILE) for n in range(10)]
    versions = [[Version.objects.create(workflow=one, number=n, content=FILE) for n in (1, 2)] for one in workflows]
    for workflow, (_, latest) in zip(workflows, versions, strict=True):
        Workflow.objects.filter(pk=workflow.pk).update(published=latest)
    policy = StoredPolicy.objects.create(number=1, content={})
    now, pick = timezone.now(), random.Random(0)

    def new_run(number: int) -> Run:
        version, ended = versions[number % 10][number > stored / 2], now - timedelta(DAYS - 1) * (1 - number / stored)
        status = pick.choices(("succeeded", "cancelled", "failed"), (90, 8 * (number % 10 != 1), 2))[0]
        head = {"workflow_id": version.workflow_id, "version": version, "status": status, "ended_at": ended}
        began = ended - timedelta(seconds=pick.lognormvariate(2, 1))
        return Run(request=f"My kettle arrived broken, order A-{number}.", created_at=began, **head)

    def measured(number: int, run: Run) -> Measurement:
        tokens, kind, cases = pick.randrange(500, 9000), pick.choices(KINDS, (8, 6, 4, 3, 2, 1))[0], []
        course = JournalSummary(
            Spending(tokens=tokens, cost=Decimal(tokens) / 500_000), {kind} if pick.random() < 0.1 else set()
        )
        if run.status == "cancelled" or pick.random() < 0.1:
            times = {"created_at": now - timedelta(seconds=pick.lognormvariate(6, 2)), "closed_at": now}
            cases = [Handoff(kind=kind, decided_by=reader, was_needed=pick.choice((True, True, False, None)), **times)]
        if cases or course.nudges:
            course.stalls = {("ask", "") if kind == "asked" else ("agent", pick.choice(TOOLS))}
        teams = frozenset(
            [team.pk]
            if cases and run.workflow_id in (workflows[0].pk, workflows[5].pk) and kind == "complexity"
            else []
        )
        judge, day = f"{policy.pk * (number > stored * 2 / 3)}-0", (run.ended_at or now).date()
        return Measurement(
            run.pk, run.workflow_id, run.version_id, judge, teams, day, request_counts(run, course, cases)
        )

    for first in range(0, stored, 5000):
        numbers = range(first, min(first + 5000, stored))
        runs = Run.objects.bulk_create(map(new_run, numbers))
        add_to_totals(counted := list(map(measured, numbers, runs)))
        Limit.objects.bulk_create(Limit(run_id=one.run, source_id=one.run, team=team) for one in counted if one.teams)

    each = min(stored // 10, 2000)
    parents = list(Run.objects.unlimited().filter(workflow=workflows[0]).order_by("-pk")[: stored // 5 // each])
    for parent in parents:
        head = {
            "workflow_id": parent.workflow_id,
            "version_id": parent.version_id,
            "status": "succeeded",
            "ended_at": now,
        }
        Run.objects.bulk_create(
            Run(parent=parent, root=parent, is_item=True, place=n, request=f"Item {n}", **head) for n in range(each)
        )
    names = {"workflow": workflows[0], "unfailing": workflows[1], "version": versions[0][0], "parent": parents[0]}
    return reader, {name: row.pk for name, row in names.items()} | {"middle": stored // 2}


def main(many: int) -> None:
    print("PostgreSQL (CPU time leaves out the server's)" if os.environ.get("DATABASE_URL") else "SQLite")
    print(
        f"\n| Page | Queries | Runs listed | {FEW:,} runs | {many:,} runs | Ratio | Of CPU time |\n" + "|---" * 7 + "|"
    )
    missed = []
    with ExitStack() as stack:
        pipes = [stack.enter_context(store(partial(fill, size))) for size in (FEW, many)]
        for name, address in PAGES.items():
            queries, rows, walls, cpus = zip(*measure(pipes, address), strict=True)
            counted = [" / ".join(f"{n:.0f}" for n in numbers) for numbers in (queries, rows)]
            ratios = [f"{larger / smaller:.1f}" for smaller, larger in (walls, cpus)]
            print(f"| {' | '.join([name, *counted, *(f'{one:.1f} ms' for one in walls), *ratios])} |", flush=True)
            missed += [name] if walls[1] > TARGET * walls[0] else []
    print(f"\nOver {TARGET} times as slow: {'; '.join(missed) or 'none'}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
