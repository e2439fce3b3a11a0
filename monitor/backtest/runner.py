"""Running a back-test: a draft of settings and the saved ones are tried on the same past runs, and totalled."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from time import monotonic

from django.db.models import F, OuterRef, Subquery

from monitor.backtest.rules import MAX_BACKTEST_RUNS, MAX_BACKTEST_SECONDS, PastChecker
from monitor.learning.past import PastRun, past_runs
from monitor.policies.store import policy_file, policy_for, preview_policy
from monitor.replay.rules import check_calls, rules_of
from monitor.replay.verdict import Steps, Verdict, replay_policy
from monitor.rules.rule import Settings
from monitor.triggers import RULES
from monitor.triggers.risk import RiskSettings
from monitor.usual import usual_of
from monitor.watcher.kinds import KINDS
from monitor.watcher.policy import BUILT_IN_POLICY, Policy, build_policy, override_settings
from workflows.engine import events
from workflows.engine.events import Alarm, Event
from workflows.engine.guard import Calling, Intent
from workflows.lib.values import Json
from workflows.models import Run, Workflow

NumberedAlarm = tuple[int, Alarm]
NumberedSteps = Sequence[tuple[int, Event | Intent]]
# A score may have been fitted on these very runs, so it is judged by its own held-out trial instead.
_NO_SCORE = {"risk": BUILT_IN_POLICY["risk"]}


@dataclass
class PolicyOutcome:
    """By trigger: its first handoff, and its first alarm that let the run go on."""

    stops: dict[str, NumberedAlarm] = field(default_factory=dict)
    notes: dict[str, NumberedAlarm] = field(default_factory=dict)
    approval: NumberedAlarm | None = None

    @property
    def stop(self) -> NumberedAlarm | None:
        """The handoff that would have come first, if any."""
        return min(self.stops.values(), key=lambda raised: (raised[0], RULES[raised[1].kind].rank), default=None)


def is_by_design(alarm: Alarm) -> bool:
    """Whether the admin or builder wants a person to see this call or topic, however well the run is going."""
    return alarm.kind == "complexity" and ("tool" in alarm.evidence or "topics" in alarm.evidence)


def try_policy(steps: NumberedSteps, policy: Policy, judge: Callable[[Steps, Policy], Verdict]) -> PolicyOutcome:
    """Find what each trigger would do with a run. A verdict ends at a handoff, so judge again without its trigger."""
    tried, remaining = PolicyOutcome(), {**policy, **_NO_SCORE}
    while stoppers := _record_alarms(judge(steps, remaining), tried):
        remaining |= {kind: _switched_off(remaining[kind]) for kind in stoppers}
    if tried.approval:  # the trigger's other checks may have more to say once a person has approved
        complexity = policy["complexity"]
        rest = override_settings(complexity, {name: [] for name, value in complexity if isinstance(value, list)})
        alone = {kind: _switched_off(settings) for kind, settings in remaining.items()} | {"complexity": rest}
        _record_alarms(judge(((at, _high_stakes_as_plain_write(step)) for at, step in steps), alone), tried)
    return tried


def step_number_of_alarm(raised: NumberedAlarm, steps: NumberedSteps) -> int:
    """The number of the step that a run's page shows for this alarm: not every line of a journal is one."""
    at, alarm = raised
    planned = (n for n, step in steps if isinstance(step, events.CallPlanned) and step.call == alarm.call and n <= at)
    return max(planned, default=0) or next((n for n, step in steps if n >= at and _is_shown_on_run_page(step)), at)


def _record_alarms(verdict: Verdict, tried: PolicyOutcome) -> set[str]:
    """Add each trigger's first stop and note, and the first approval, to `tried`. Returns those that handed off."""
    for raised in verdict.alarms:
        alarm = raised[1]
        if alarm.mode != "handoff":
            if not is_by_design(alarm):
                tried.notes.setdefault(alarm.kind, raised)
        elif is_by_design(alarm):
            tried.approval = tried.approval or raised
        else:
            tried.stops.setdefault(alarm.kind, raised)
    return {alarm.kind for _, alarm in verdict.alarms if alarm.mode == "handoff"}


def _switched_off(settings: Settings) -> Settings:
    """A copy with the mode "off". It works for the budget too, which has no mode that an admin could set."""
    return settings.model_copy(update={"mode": "off"})


def _high_stakes_as_plain_write(step: Event | Intent) -> Event | Intent:
    if isinstance(step, Calling) and step.call.effect == "high_stakes":
        return Calling(replace(step.call, effect="write"))
    return step


def _is_shown_on_run_page(step: Event | Intent) -> bool:
    if isinstance(step, events.ModelReplied):
        return bool(step.text.strip() or not step.calls)
    return isinstance(step, events.CallPlanned | events.ModelFailed | events.Paused | events.RunEnded)


@dataclass(frozen=True)
class AlarmHit:
    name: str
    address: str
    request: str
    did_well: bool | None
    trigger: str
    reason: str


@dataclass
class LabelCounts:
    failed: int = 0
    good: int = 0
    unlabelled: int = 0
    hits: list[AlarmHit] = field(default_factory=list)

    @property
    def total(self) -> int:
        return self.failed + self.good + self.unlabelled

    @property
    def split(self) -> str:
        """The counts in words, such as "2 that failed, 5 that went well"."""
        parts = {"that failed": self.failed, "that went well": self.good, "with no label": self.unlabelled}
        return ", ".join(f"{count:,} {which}" for which, count in parts.items() if count)

    def add(self, run: PastRun, raised: NumberedAlarm | None = None) -> None:
        """Count the run by its label. With an alarm, also list it with a link to that step."""
        self.failed += run.did_well is False
        self.good += run.did_well is True
        self.unlabelled += run.did_well is None
        if raised:
            address, alarm = f"{run.address}#step-{step_number_of_alarm(raised, run.steps)}", raised[1]
            self.hits.append(
                AlarmHit(run.name, address, run.request, run.did_well, KINDS[alarm.kind].label, alarm.reason)
            )


@dataclass
class PolicyTotals:
    """What one policy did. `of_score` is what risk scores did with the `held_out` runs of their own trials."""

    stopped: LabelCounts = field(default_factory=LabelCounts)
    approvals: LabelCounts = field(default_factory=LabelCounts)
    stops: defaultdict[str, LabelCounts] = field(default_factory=lambda: defaultdict(LabelCounts))
    notes: defaultdict[str, LabelCounts] = field(default_factory=lambda: defaultdict(LabelCounts))
    held_out: LabelCounts = field(default_factory=LabelCounts)
    of_score: LabelCounts = field(default_factory=LabelCounts)
    score_acts: bool = False

    def add(self, run: PastRun, tried: PolicyOutcome) -> None:
        """Count what the policy did with one run: its stop, its approval and each trigger's alarm."""
        if tried.stop:
            self.stopped.add(run, tried.stop)
        if tried.approval:
            self.approvals.add(run, tried.approval)
        for kind, raised in (tried.notes | tried.stops).items():
            (self.stops if kind in tried.stops else self.notes)[kind].add(run, raised)

    def add_score(self, risk: Settings) -> None:
        """Count what the risk score would stop among the held-out runs of its own trial."""
        if not isinstance(risk, RiskSettings) or risk.score is None or risk.mode == "off":
            return
        trial = risk.score.trial
        self.held_out.failed += len(trial.failed)
        self.held_out.good += len(trial.good) + trial.good_already_stopped
        self.of_score.failed += sum(score > risk.threshold for score in trial.failed)
        self.of_score.good += sum(score > risk.threshold for score in trial.good)
        self.score_acts |= risk.effective_mode != "watch"


@dataclass
class Results:
    """The totals for the draft and the saved policy. `spared` are the runs that only the saved one stops."""

    runs: LabelCounts = field(default_factory=LabelCounts)
    draft: PolicyTotals = field(default_factory=PolicyTotals)
    saved: PolicyTotals = field(default_factory=PolicyTotals)
    spared: LabelCounts = field(default_factory=LabelCounts)
    ran_out_of_time: bool = False

    def add(self, run: PastRun, draft: PolicyOutcome, saved: PolicyOutcome) -> None:
        """Count what the draft and the saved policy each did with one run."""
        self.runs.add(run)
        self.draft.add(run, draft)
        self.saved.add(run, saved)
        if saved.stop and not draft.stop:
            self.spared.add(run, saved.stop)


Compared = tuple[PastRun, PolicyOutcome, PolicyOutcome]


class _OutOfTime(Exception):
    pass


def run_backtest(workflow: Workflow | None, layer: dict[str, Json], results: Results) -> Iterator[int]:
    """Try `layer` on past runs, filling `results` and yielding the count so far. With no workflow, as the default."""
    deadline = monotonic() + MAX_BACKTEST_SECONDS
    if workflow:
        replays = _replay_past_runs(workflow, preview_policy(workflow, layer), results, deadline)
    else:
        replays = _round_robin([_replay_as_default(flow, layer, results, deadline) for flow in _recent_workflows()])
    try:
        for run, drafted, saved in islice(replays, MAX_BACKTEST_RUNS):
            results.add(run, drafted, saved)
            yield results.runs.total
    except _OutOfTime:
        results.ran_out_of_time = True


def _recent_workflows() -> list[Workflow]:
    latest = Subquery(Run.objects.filter(workflow=OuterRef("pk")).order_by("-pk").values("pk")[:1])
    workflows = Workflow.objects.only("name", "published").alias(latest=latest)
    return list(workflows.order_by(F("latest").desc(nulls_last=True), "-pk")[:MAX_BACKTEST_RUNS])


def _round_robin(sources: list[Iterator[Compared]]) -> Iterator[Compared]:
    """Yield from each source in turn, so that a busy workflow does not crowd out the rest."""
    waiting = deque(sources)
    while waiting:
        if found := next(source := waiting.popleft(), None):
            yield found
            waiting.append(source)


def _replay_as_default(
    workflow: Workflow, layer: dict[str, Json], results: Results, deadline: float
) -> Iterator[Compared]:
    """Replay the workflow's runs with `layer` as the default under its own settings, naming it in each run's name."""
    for run, draft, saved in _replay_past_runs(workflow, build_policy(layer, policy_file(workflow)), results, deadline):
        yield replace(run, name=f"{workflow.name}, {run.name}"), draft, saved


def _replay_past_runs(workflow: Workflow, draft: Policy, results: Results, deadline: float) -> Iterator[Compared]:
    """Yield each past run with what the draft and saved policy do with it. Adds their scores' trials to `results`."""
    saved, usual = policy_for(workflow.pk), usual_of(workflow.pk)
    results.draft.add_score(draft["risk"])
    results.saved.add_score(saved["risk"])
    is_same = all(draft[kind] == saved[kind] for kind in saved if kind != "risk")

    def until_deadline(steps: Steps) -> Steps:
        for step in steps:
            if monotonic() > deadline:
                raise _OutOfTime
            yield step

    def judge_in_time(steps: Steps, policy: Policy) -> Verdict:
        return replay_policy(until_deadline(steps), policy, usual=usual)

    def outcome_of(run: PastRun, policy: Policy) -> PolicyOutcome:
        checked = check_calls(until_deadline(checker.steps(run)), rules_of(policy), checker.circumstances(run))
        broken = [(call.at, alarm) for call in checked if (alarm := call.alarm)]
        # As in the engine, a call that a rule refuses is never put to the other triggers.
        refused = {alarm.call for _, alarm in broken if alarm.mode == "nudge"}
        steps = [(at, step) for at, step in run.steps if not (isinstance(step, Calling) and step.call.call in refused)]
        tried = try_policy(steps, policy, judge_in_time)
        _record_alarms(Verdict(broken, None), tried)
        return tried

    checker = PastChecker(workflow)
    for run in past_runs(workflow, MAX_BACKTEST_RUNS):
        tried = outcome_of(run, draft)
        yield run, tried, tried if is_same else outcome_of(run, saved)
