"""Trying a layer of settings, and the saved one, on the same past runs."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from time import monotonic

from django.db.models import F, OuterRef, Subquery

from monitor.backtest.results import Results
from monitor.backtest.trial import Tried, try_policy
from monitor.learning.past import PastRun, past_runs
from monitor.policies.store import policy_file, policy_for, policy_with
from monitor.replay.verdict import Steps, Verdict, judge
from monitor.usual import usual_of
from monitor.watcher.policy import Policy, layered
from workflows.lib.values import Json
from workflows.models import Run, Workflow

MOST_RUNS = 200
MOST_SECONDS = 15.0
Judged = tuple[PastRun, Tried, Tried]


class _OutOfTime(Exception):
    pass


def backtest(workflow: Workflow | None, layer: dict[str, Json], results: Results) -> Iterator[int]:
    """Fills `results`, and yields the number of runs so far. With no workflow, `layer` is tried as the default."""
    deadline = monotonic() + MOST_SECONDS
    if workflow:
        found = _judged(workflow, policy_with(workflow, layer), results, deadline)
    else:
        found = _in_turn([_under_default(one, layer, results, deadline) for one in _lately_used()])
    try:
        for run, drafted, saved in islice(found, MOST_RUNS):
            results.add(run, drafted, saved)
            yield results.runs.total
    except _OutOfTime:
        results.ran_out_of_time = True


def _lately_used() -> list[Workflow]:
    latest = Subquery(Run.objects.filter(workflow=OuterRef("pk")).order_by("-pk").values("pk")[:1])
    workflows = Workflow.objects.only("name").alias(latest=latest)
    return list(workflows.order_by(F("latest").desc(nulls_last=True), "-pk")[:MOST_RUNS])


def _in_turn(sources: list[Iterator[Judged]]) -> Iterator[Judged]:
    """One of each, again and again, so that a busy workflow does not crowd out the rest."""
    waiting = deque(sources)
    while waiting:
        if found := next(source := waiting.popleft(), None):
            yield found
            waiting.append(source)


def _under_default(workflow: Workflow, default: dict[str, Json], results: Results, deadline: float) -> Iterator[Judged]:
    for run, draft, saved in _judged(workflow, layered(default, policy_file(workflow)), results, deadline):
        yield replace(run, name=f"{workflow.name}, {run.name}"), draft, saved


def _judged(workflow: Workflow, draft: Policy, results: Results, deadline: float) -> Iterator[Judged]:
    saved, usual = policy_for(workflow.pk), usual_of(workflow.pk)
    results.draft.add_score(draft["risk"])
    results.saved.add_score(saved["risk"])
    is_same = all(draft[kind] == saved[kind] for kind in saved if kind != "risk")

    def in_time(steps: Steps) -> Steps:
        for step in steps:
            if monotonic() > deadline:
                raise _OutOfTime
            yield step

    def verdict(steps: Steps, policy: Policy) -> Verdict:
        return judge(in_time(steps), policy, usual=usual)

    for run in past_runs(workflow, MOST_RUNS):
        tried = try_policy(run.steps, draft, verdict)
        yield run, tried, tried if is_same else try_policy(run.steps, saved, verdict)
