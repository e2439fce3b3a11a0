"""Plays each task in each arm on a real Handrail, through its API."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from benchmarks.experiment import simulated_operator
from benchmarks.experiment.arms import ARMS, Arm
from benchmarks.experiment.client import ask, at_rest
from benchmarks.experiment.rows import Row
from benchmarks.experiment.shop import Account, Shop
from benchmarks.experiment.tasks import CALL_SECONDS, DECISION_SECONDS, SLOW_SECONDS, TURN_SECONDS, Json, Task
from monitor.watcher.policy import BUILT_IN_POLICY
from scripts.tooling.commands import Failed
from tests.support.files import agent_file
from tests.support.mock import Mock
from tests.support.site import Site

TRIES = 3
WAITING_AT_ONCE = 30
TIME_LIMIT = BUILT_IN_POLICY["latency"].call_seconds


@dataclass(frozen=True)
class Setup:
    tools: tuple[str, ...]
    turns: int
    at_once: int


SIMULATED = Setup(("get_order", "search_archive", "refund"), turns=12, at_once=6)
# One at a time, so that no request waits at the server, and each arm finds the replies of those before it.
REAL = Setup(("get_order",), turns=8, at_once=1)


def play(site: Site, mock: Mock, tasks: Sequence[Task], setup: Setup) -> Iterator[Row]:
    """Task by task, in the order of the arms."""
    stages = [_Stage(site, mock, arm, setup) for arm in ARMS]
    busy, idle = ThreadPoolExecutor(setup.at_once), ThreadPoolExecutor(WAITING_AT_ONCE)
    pools = {"hang": idle, "slow": idle}
    try:
        for run in [pools.get(task.trouble, busy).submit(stage.play, task) for task in tasks for stage in stages]:
            yield run.result()
    finally:
        for pool in (busy, idle):
            pool.shutdown(wait=False, cancel_futures=True)


class _Stage:
    def __init__(self, site: Site, mock: Mock, arm: Arm, setup: Setup) -> None:
        self._site, self._arm, self._shop = site, arm, Shop(mock, arm.name)
        actions = self._shop.actions(setup.tools)
        file = agent_file(mock, actions, arm.title, can_ask=False, failure_recovery=arm.retries)
        rules = {"rules": [rule for rule in arm.rules if rule["tool"] in setup.tools]}
        self._publish = partial(site.publish, file, **arm.policy, budget={"turns": setup.turns}, business_rules=rules)
        self._workflow = self._publish()

    def play(self, task: Task) -> Row:
        site = self._site
        for earlier_tries in range(TRIES):
            # A rule would count the refund of a try that was thrown away.
            workflow = self._publish() if earlier_tries and self._arm.rules else self._workflow
            account = self._shop.open(task)
            run = ask(site, "POST", f"/workflows/{workflow}/runs", {"input": {"message": task.request}})["id"]
            cases = 0
            while (state := at_rest(site, run))["status"] == "waiting":
                self._decide(run, account, cases)
                cases += 1
            events = ask(site, "GET", f"/runs/{run}/events?limit=1000")["items"]
            if not was_disturbed(events, account):
                return _row(self._arm, account, state, events)
        raise Failed(f"The machine is too busy: order {task.id} was disturbed {TRIES} times. Try when it is quieter.")

    def _decide(self, run: int, account: Account, earlier_cases: int) -> None:
        (case,) = ask(self._site, "GET", f"/handoffs?run={run}&status=open")["items"]
        path, decision = f"/handoffs/{case['id']}", {"action": "cancel"}
        if self._arm.has_operator:
            decision = simulated_operator.decide(account, ask(self._site, "GET", path), earlier_cases)
        ask(self._site, "POST", f"{path}/decision", decision)


def was_disturbed(events: list[Json], account: Account) -> bool:
    """By the machine: its worker lost it, it paused for no fault of its own, or a time limit caught a quick call."""
    causes = {"errors" if one["type"] == "model_failed" else one.get("kind") for one in events if _is_a_cause(one)}
    is_lost = any(one["type"] == "run_recovered" for one in events)
    is_unexplained = any(one["type"] == "paused" and one["kind"] not in causes for one in events)
    return is_lost or is_unexplained or _time_outs(events) + len(_lookup_time_outs(events)) > account.long_waits


def _is_a_cause(event: Json) -> bool:
    """A trigger's alarm has evidence. Those that the engine raises by itself have none."""
    return event["type"] == "model_failed" or bool(event["type"] == "alarm" and event.get("evidence"))


def _acting_alarms(events: list[Json]) -> list[Json]:
    return [one for one in events if one["type"] == "alarm" and one["mode"] != "watch"]


def _time_outs(events: list[Json]) -> int:
    """A read's first time-out raises no alarm, since it is tried once more."""
    tried_again = sum(bool(one.get("will_retry")) for one in events if one["type"] == "call_abandoned")
    return tried_again + sum(one["kind"] == "latency" for one in _acting_alarms(events))


def _lookup_time_outs(events: list[Json]) -> list[int]:
    """For each of a rule's look-ups that was given up, its time limit in seconds."""
    failures = (one.get("failure", "") for one in events if one["type"] == "looked_up")
    return [int(found[1]) for text in failures if (found := re.match(r"No answer came within (\d+)", text))]


def _row(arm: Arm, account: Account, state: Json, events: list[Json]) -> Row:
    task, kinds = account.task, Counter(one["type"] for one in events)
    decisions = [one["action"] for one in events if one["type"] == "decided"] if arm.has_operator else []
    told = [one for one in _acting_alarms(events) if one["mode"] == "nudge"]
    nudges = sum(one["kind"] != "business_rules" for one in told)
    retries = sum(one.get("act") == "retried" for one in events)
    if state["status"] != "succeeded":
        ended_by = "nobody"
    elif decisions:
        ended_by = "person" if decisions[-1] == "finish" else "agent_after_person"
    else:
        ended_by = "agent_after_nudge" if nudges else "agent"
    cut_short = [TIME_LIMIT] * _time_outs(events) + _lookup_time_outs(events)
    waited = sum(cut_short) + (account.long_waits - len(cut_short)) * SLOW_SECONDS
    calls = kinds["call_planned"] + kinds["looked_up"] + retries
    worked = kinds["model_replied"] * TURN_SECONDS + calls * CALL_SECONDS
    answer = state["output"] or ""
    return Row(
        arm=arm.name,
        order=task.id,
        task=task.kind,
        trouble=task.trouble,
        success=int(ended_by != "nobody" and task.is_solved(answer, account.refunds)),
        ended_by=ended_by,
        turns=kinds["model_replied"],
        failures=retries + sum(one.get("outcome") == "error" for one in events),
        retries=retries,
        nudges=nudges,
        handoffs=len(decisions),
        stopped_by=" ".join(one["kind"] for one in events if one["type"] == "paused"),
        duration=round(worked + waited + len(decisions) * DECISION_SECONDS, 1),
        answer=answer,
        wrong_refund=int(account.refunds not in ([], [task.order["total"]])),
        refusals=len({one["call"] for one in told if one["kind"] == "business_rules"}),
    )
