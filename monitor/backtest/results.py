"""A back-test's totals, and the runs behind each."""

from collections import defaultdict
from dataclasses import dataclass, field

from monitor.backtest.trial import Raised, Tried, place_of
from monitor.learning.past import PastRun
from monitor.rules.rule import Settings
from monitor.triggers.risk import RiskSettings
from monitor.watcher.kinds import KINDS


@dataclass(frozen=True)
class Hit:
    name: str
    address: str
    request: str
    did_well: bool | None
    trigger: str
    reason: str


@dataclass
class Count:
    failed: int = 0
    good: int = 0
    unlabelled: int = 0
    hits: list[Hit] = field(default_factory=list)

    @property
    def total(self) -> int:
        return self.failed + self.good + self.unlabelled

    @property
    def split(self) -> str:
        parts = {"that failed": self.failed, "that went well": self.good, "with no label": self.unlabelled}
        return ", ".join(f"{count:,} {which}" for which, count in parts.items() if count)

    def add(self, run: PastRun, raised: Raised | None = None) -> None:
        self.failed += run.did_well is False
        self.good += run.did_well is True
        self.unlabelled += run.did_well is None
        if raised:
            address, alarm = f"{run.address}#step-{place_of(raised, run.steps)}", raised[1]
            self.hits.append(Hit(run.name, address, run.request, run.did_well, KINDS[alarm.kind].label, alarm.reason))


@dataclass
class Side:
    """What one policy did. `of_score` is what risk scores did with the `held_out` runs of their own trials."""

    stopped: Count = field(default_factory=Count)
    approvals: Count = field(default_factory=Count)
    stops: defaultdict[str, Count] = field(default_factory=lambda: defaultdict(Count))
    notes: defaultdict[str, Count] = field(default_factory=lambda: defaultdict(Count))
    held_out: Count = field(default_factory=Count)
    of_score: Count = field(default_factory=Count)
    score_acts: bool = False

    def add(self, run: PastRun, tried: Tried) -> None:
        if tried.stop:
            self.stopped.add(run, tried.stop)
        if tried.approval:
            self.approvals.add(run, tried.approval)
        for kind, raised in (tried.notes | tried.stops).items():
            (self.stops if kind in tried.stops else self.notes)[kind].add(run, raised)

    def add_score(self, risk: Settings) -> None:
        if not isinstance(risk, RiskSettings) or risk.score is None or risk.mode == "off":
            return
        trial = risk.score.trial
        self.held_out.failed += len(trial.failed)
        self.held_out.good += len(trial.good) + trial.good_already_stopped
        self.of_score.failed += sum(one > risk.threshold for one in trial.failed)
        self.of_score.good += sum(one > risk.threshold for one in trial.good)
        self.score_acts |= risk.acts_by != "watch"


@dataclass
class Results:
    """`spared` are the runs that only the saved policy stops."""

    runs: Count = field(default_factory=Count)
    draft: Side = field(default_factory=Side)
    saved: Side = field(default_factory=Side)
    spared: Count = field(default_factory=Count)
    ran_out_of_time: bool = False

    def add(self, run: PastRun, draft: Tried, saved: Tried) -> None:
        self.runs.add(run)
        self.draft.add(run, draft)
        self.saved.add(run, saved)
        if saved.stop and not draft.stop:
            self.spared.add(run, saved.stop)
