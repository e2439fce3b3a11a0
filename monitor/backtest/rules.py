"""Business rules, saved or not, tried on a workflow's past runs or on one past call."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from time import monotonic

from monitor.learning.past import PastRun, Step, past_run, past_runs
from monitor.replay.rules import CheckedCall, Circumstances, check_calls
from workflows.engine.events import CallPlanned, Decided, LookedUp, Paused
from workflows.engine.rules.counted_calls import MadeCall, calls_in_journals
from workflows.graph.business_rules import BusinessRule
from workflows.graph.naming import FIRST, Naming
from workflows.graph.rule_check import RuleVerdict
from workflows.graph.rule_tallies import Tally
from workflows.lib.values import Json
from workflows.models import Run, Version, Workflow
from workflows.models.workspace import current_region

MAX_BACKTEST_RUNS = 200
MAX_BACKTEST_SECONDS = 15.0
MAX_RUNS_COUNTED = 2000  # the latest that called a tool, whose calls a back-test's totals take in


class PastChecker:
    """Checks the calls of one workflow's past runs. What their totals need of other runs is read once."""

    def __init__(self, workflow: Workflow) -> None:
        self._runs = Run.objects.filter(workflow=workflow)
        actions = workflow.published.file.actions if workflow.published else ()
        self._fixed_inputs = {action.name: list(action.fixed_inputs) for action in actions}
        self._region, self._naming = current_region(), workflow.published.naming if workflow.published else FIRST
        self._made: dict[str, list[MadeCall]] = {}
        self._by_subject: dict[Tally, dict[str, list[MadeCall]]] = {}

    def check(self, run: PastRun, rules: Sequence[BusinessRule]) -> Iterator[CheckedCall]:
        return check_calls(self.steps(run), rules, self.circumstances(run))

    def steps(self, run: PastRun) -> Iterator[Step]:
        """The run's steps, with its tools and inputs under the names that they have today."""
        version = Version.objects.filter(pk__in=self._runs.filter(pk=run.run_id).values("version"))
        first_names = version.values_list("first_names", flat=True).first() if run.run_id else None
        if first_names is None or (was := Naming(**first_names)) == self._naming:
            yield from run.steps
            return
        tools, held = dict[str, str](), ""
        for at, step in run.steps:
            match step:
                case CallPlanned() | LookedUp():
                    tools |= {step.call: step.tool} if isinstance(step, CallPlanned) else {}
                    arguments = was.arguments(step.tool, step.arguments, self._naming)
                    step = replace(step, tool=was.tool(step.tool, self._naming), arguments=arguments)
                case Paused():
                    held = step.call
                case Decided(arguments=dict(edited)):
                    step = replace(step, arguments=was.arguments(tools.get(held, ""), edited, self._naming))
            yield at, step

    def circumstances(self, run: PastRun) -> Circumstances:
        shared = replace(run.circumstances, region=self._region, fixed_inputs=self._fixed_inputs)
        return replace(shared, calls_of_others=partial(self._calls_of_others, run.run_id)) if run.run_id else shared

    def _calls_of_others(self, run_id: int, tally: Tally, subject: str, now: datetime) -> list[Json]:
        if tally.tool not in self._made:
            self._made[tally.tool] = list(calls_in_journals(self._runs, tally.tool, self._naming, MAX_RUNS_COUNTED))
        if tally not in self._by_subject:
            self._by_subject[tally] = defaultdict(list)
            for call in self._made[tally.tool]:
                self._by_subject[tally][tally.subject(call.arguments, call.requester)].append(call)
        today = now.astimezone(UTC).date()
        earlier = (call for call in self._by_subject[tally][subject] if call.run_id != run_id and call.at <= now)
        return [
            tally.amounts(call.arguments)
            for call in earlier
            if not tally.is_daily or call.at.astimezone(UTC).date() == today
        ]


@dataclass(frozen=True)
class TriedCall:
    """One rule's verdict on a past call. `key` names that call for `try_rule`."""

    run_name: str
    request: str
    did_well: bool | None
    address: str  # of its step on the run's page
    key: str
    arguments: Json
    verdict: RuleVerdict

    @classmethod
    def of(cls, run: PastRun, checked: CheckedCall, verdict: RuleVerdict) -> "TriedCall":
        address, key = f"{run.address}#step-{checked.at}", f"{run.key}:{checked.call.call}"
        return cls(run.name, run.request, run.did_well, address, key, checked.call.arguments, verdict)


@dataclass
class RuleResults:
    """`runs` has the calls of each past run that called the rule's tool, the latest run first."""

    rule: BusinessRule
    runs: list[list[TriedCall]] = field(default_factory=list)

    @property
    def calls(self) -> list[TriedCall]:
        return [call for calls in self.runs for call in calls]

    @property
    def stopped(self) -> list[list[TriedCall]]:
        """For each run in which the rule would have stopped a call, those calls."""
        return [found for calls in self.runs if (found := [call for call in calls if call.verdict.is_breach])]

    @property
    def not_recorded(self) -> int:
        """How many other runs lack something that the rule needs, so that nobody can say."""
        outcomes = ({call.verdict.outcome for call in calls} - {"kept"} for calls in self.runs)
        return sum(found == {"not_recorded"} for found in outcomes)


@dataclass
class RulesBacktest:
    """`results` are in the order of the rules. `run_count` is of all the runs tried, whatever they called."""

    results: list[RuleResults]
    run_count: int = 0
    ran_out_of_time: bool = False


def backtest_rules(workflow: Workflow, rules: Sequence[BusinessRule], limit: int = MAX_BACKTEST_RUNS) -> RulesBacktest:
    """What each rule would have said of the calls of the workflow's latest runs and uploaded history."""
    backtest, checker = RulesBacktest([RuleResults(rule) for rule in rules]), PastChecker(workflow)
    deadline = monotonic() + MAX_BACKTEST_SECONDS
    for run in past_runs(workflow, limit):
        by_rule: dict[int, list[TriedCall]] = defaultdict(list)
        for checked in checker.check(run, rules):
            for verdict in checked.verdicts:
                by_rule[id(verdict.rule)].append(TriedCall.of(run, checked, verdict))
            if monotonic() > deadline:
                break
        if monotonic() > deadline:
            backtest.ran_out_of_time = True
            break
        backtest.run_count += 1
        for results in backtest.results:
            if calls := by_rule.get(id(results.rule)):
                results.runs.append(calls)
    return backtest


def try_rule(workflow: Workflow, rule: BusinessRule, key: str) -> TriedCall | None:
    """The rule's verdict on the past call with this `TriedCall.key`. None if the workflow has no such call."""
    run_key, _, call = key.partition(":")
    if run := past_run(workflow, run_key):
        for checked in PastChecker(workflow).check(run, [rule]):
            if checked.call.call == call:
                return TriedCall.of(run, checked, checked.verdicts[0])
    return None
