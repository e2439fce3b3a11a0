"""The risk trigger: the workflow's fitted score says that the run is likely to fail."""

from functools import cached_property

from pydantic import Field

from monitor.risk.features import FeatureTracker, StepFeatures, is_scored
from monitor.risk.reasons import top_risk_reasons
from monitor.risk.score import Score, Scorer, risk_from_log_odds
from monitor.rules.rule import Finding, MeterReading, ModeOrOff, ModeSetting, Rule, Settings
from workflows.engine.events import Alarm, Event, Mode
from workflows.engine.guard import Calling, Intent, Thinking

# A run's risk drifts up as it goes on. It is new evidence once the odds of failure have grown about threefold.
MIN_LOG_ODDS_RISE = 1.1


class RiskSettings(Settings):
    mode: ModeSetting = "watch"
    false_alarms: float = Field(0.05, ge=0.001, le=0.5, title="Share of good runs that may be interrupted")
    score: Score | None = None

    @property
    def effective_mode(self) -> ModeOrOff:
        """The mode that was set, but at most "watch" until there is a score that beats chance."""
        may_act = self.mode == "off" or (self.score is not None and self.score.trial.beats_chance)
        return self.mode if may_act else "watch"

    @cached_property
    def threshold(self) -> float:
        return self.score.trial.threshold(self.false_alarms) if self.score else 1.0


class Risk(Rule[RiskSettings]):
    """Events are read only once there is a score, so a workflow without one pays nothing."""

    kind = "risk"
    label = "Likely to fail"
    icon = "trending-up"
    explanation = "The run looks like this workflow's earlier runs that failed. It is learned from labelled runs."
    defaults = RiskSettings()
    rank = 90
    presets = {"relaxed": {"false_alarms": 0.02}, "careful": {"false_alarms": 0.1}}
    left_to_admin = ("mode", "score")

    def __init__(self) -> None:
        self._unread: list[Event] = []
        self._tracker: FeatureTracker | None = None
        self._scorer: Scorer | None = None
        self._scored: tuple[Intent, Score, tuple[float, StepFeatures]] | None = None
        self.odds_acted_on: float | None = None
        self.raised: frozenset[Mode] = frozenset()

    def observe(self, event: Event) -> None:
        if not isinstance(event, Alarm):
            self._unread.append(event)
            return
        self.raised |= {event.mode}
        if event.mode == "nudge":
            self.odds_acted_on = event.evidence["odds"]

    def dismiss_alarm(self, alarm: Alarm) -> None:
        """Stay quiet until the odds far exceed the alarm's. The engine's own, on a retried rejected call, has none."""
        self.odds_acted_on, self.raised = alarm.evidence.get("odds", self.odds_acted_on), frozenset()

    def check(self, intent: Intent, settings: RiskSettings) -> Finding | None:
        """A finding if the risk is over the threshold, unless already recorded or little higher than when acted on."""
        is_noted = settings.effective_mode == "watch" and "watch" in self.raised
        if settings.score is None or is_noted or not is_scored(intent):
            return None
        odds, features = self._score_step(intent, settings.score)
        assert self._scorer
        lasting = odds - self._scorer.moment_contribution(features)  # to reach another kind of step is no new evidence
        is_known = self.odds_acted_on is not None and lasting < self.odds_acted_on + MIN_LOG_ODDS_RISE
        if (risk := risk_from_log_odds(odds)) <= settings.threshold or is_known:
            return None
        why = self._explain_score(features)
        told = f": {'; '.join(why)}" if why else ""
        return Finding(
            reason=f"This run looks like earlier ones that failed{told}.",
            advice=f"This run looks like earlier ones that failed{told}. Check the request against what the tools "
            "have told you before you go on, and ask if you are not sure.",
            call=intent.call.call if isinstance(intent, Calling) else "",
            evidence={"risk": risk, "threshold": settings.threshold, "odds": round(lasting, 4), "reasons": why},
            raised=self.raised,
        )

    def meter_readings(self, settings: RiskSettings, waiting_seconds: float) -> list[MeterReading]:
        if (risk := self.risk(Thinking(), settings)) is None:
            return []
        text = f"Risk {risk * 100:.0f}; it fires above {settings.threshold * 100:.0f}"
        return [MeterReading(risk, settings.threshold, text)]

    def risk(self, intent: Intent, settings: RiskSettings) -> float | None:
        """The risk of failure at this step, from 0 to 1. None with no score, or at a step that is not scored."""
        if settings.score is None or not is_scored(intent):
            return None
        return risk_from_log_odds(self._score_step(intent, settings.score)[0])

    def risk_reasons(self, intent: Intent, settings: RiskSettings) -> list[str]:
        return self._explain_score(self._score_step(intent, settings.score)[1]) if settings.score else []

    def _score_step(self, intent: Intent, score: Score) -> tuple[float, StepFeatures]:
        """The step's log odds and features. Cached, as a replay or the wall asks for risk, reasons and alarm."""
        if self._scored and not self._unread and self._scored[0] is intent and self._scored[1] is score:
            return self._scored[2]
        tracker = self._tracker = self._tracker or FeatureTracker()
        for event in self._unread:
            tracker.observe(event)
        self._unread.clear()
        if self._scorer is None or self._scorer.weights is not score.weights:
            self._scorer = Scorer(score.weights, tracker.marks)
        features = tracker.features_at(intent)
        self._scored = intent, score, (self._scorer.odds(features), features)
        return self._scored[2]

    def _explain_score(self, features: StepFeatures) -> list[str]:
        assert self._scorer and self._tracker
        return top_risk_reasons(self._scorer, self._tracker.marks, features)


RULE = Risk
