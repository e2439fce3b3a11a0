"""The guard of one run, whether it is live or recorded."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, cast

from monitor.rules.rule import Finding, ModeOrOff, Rule
from monitor.rules.usual import UNKNOWN_USUAL, Usual
from monitor.triggers import RULES
from monitor.triggers.budget import BudgetSettings, find_exceeded_limit
from monitor.triggers.latency import Latency, LatencySettings
from monitor.triggers.own_rule import OwnRule, OwnRuleSettings
from monitor.triggers.risk import Risk, RiskSettings
from monitor.watcher.policy import Policy
from workflows.engine.events import (
    Alarm,
    BlockStarted,
    CallFinished,
    CallPlanned,
    Decided,
    Event,
    Mode,
    ModelReplied,
    RunStarted,
)
from workflows.engine.guard import Answering, Calling, Intent, Question
from workflows.engine.spending import Spending
from workflows.lib.region import Region

_MODES_BY_SEVERITY = ("off", "watch", "nudge", "handoff")
_SEE_BOOKKEEPING = [kind for kind, rule in RULES.items() if rule.sees_bookkeeping]


@dataclass(frozen=True)
class Meter:
    """How near a trigger is to firing. A trigger with several limits has a meter for each."""

    kind: str
    label: str
    mode: ModeOrOff
    value: float
    limit: float
    text: str


@dataclass(frozen=True)
class _Dismissed:
    alarm: Alarm


class Watcher:
    """Asks every trigger about each step. Its state comes from events alone; `policy` is read at every check."""

    def __init__(
        self, policy: Callable[[], Policy], usual: Usual = UNKNOWN_USUAL, region: Callable[[], Region] = Region
    ) -> None:
        """`policy` is a function that gives the current policy, so that it can change during the run."""
        self._policy = policy
        self._rules = {kind: rule() for kind, rule in RULES.items()}
        for rule in self._rules.values():
            rule.usual, rule.region = usual, region
        # A rule is told what has happened only at a step that it judges, so a trigger that is off costs nothing.
        self._pending: dict[str, list[Event | _Dismissed]] = {kind: [] for kind in RULES}
        # The alarms of the current step. If it ends with a person, these are what they decide on.
        self._undecided: list[Alarm] = []
        self._has_answered = False
        self._bookkeeping: set[str] = set()

    def observe(self, event: Event) -> None:
        """Queue the event for the triggers that observe it. A decision also dismisses the step's alarms."""
        match event:
            case Alarm(mode="nudge") if self._has_answered:
                pass  # the answer is dropped, so the next decision is about something else
            case Alarm():
                self._undecided.append(event)
            case CallPlanned() if event.skill:
                self._bookkeeping.add(event.call)
            case RunStarted():
                self._undecided, self._has_answered, self._bookkeeping = [], False, set()
            case Decided(action="cancel"):
                self._undecided = []  # nobody has accepted anything, so the next turn is held for it again
            case Decided():
                for alarm in self._undecided:
                    for kind in self._triggers_observing(alarm):
                        self._pending[kind].append(_Dismissed(alarm))
                self._undecided = []
            case ModelReplied() | CallFinished() | BlockStarted():
                self._undecided = []
                self._has_answered = isinstance(event, ModelReplied) and not event.calls
        for kind in self._triggers_observing(event):
            self._pending[kind].append(event)

    def check(self, intent: Intent, *, can_nudge: bool) -> list[Alarm]:
        """The alarms that the triggers raise about the step that the run is about to take."""
        alarms, policy = [], self._policy()
        for kind in _triggers_checking(intent):
            settings = policy[kind]
            if RULES[kind].has_binding_check and (binding := self._rule(kind).binding_check(intent)):
                may_nudge = can_nudge and settings.effective_mode != "handoff" and "nudge" not in binding.raised
                alarms.append(_alarm_from(kind, "nudge" if may_nudge else "handoff", binding))
                continue
            if settings.effective_mode == "off":
                continue
            found = self._rule(kind).check(intent, settings)
            for finding in [found] if isinstance(found, Finding) else found or ():
                wanted: ModeOrOff = min(
                    settings.effective_mode, finding.mode or "handoff", key=_MODES_BY_SEVERITY.index
                )
                if mode := _escalated_mode(wanted, finding, can_nudge):
                    alarms.append(_alarm_from(kind, mode, finding))
        if isinstance(intent, Calling | Answering) and any(alarm.mode == "handoff" for alarm in alarms):
            # A nudge drops the call or the answer. This one goes to a person, who must see every doubt about it.
            return [replace(alarm, mode="handoff", advice="") if alarm.mode == "nudge" else alarm for alarm in alarms]
        return alarms

    def risk(self, intent: Intent) -> float | None:
        """The risk of failure at this step, from 0 to 1. None while the workflow has no fitted score."""
        return cast(Risk, self._rule("risk")).risk(intent, cast(RiskSettings, self._policy()["risk"]))

    def risk_reasons(self, intent: Intent) -> list[str]:
        return cast(Risk, self._rule("risk")).risk_reasons(intent, cast(RiskSettings, self._policy()["risk"]))

    def timeout(self) -> float | None:
        """The seconds allowed for one call of a tool or model, or None if the latency trigger is off."""
        settings = cast(LatencySettings, self._policy()["latency"])
        return None if settings.mode == "off" else settings.call_seconds

    def expected_seconds(self, call: CallPlanned | None) -> float | None:
        """Seconds after which this call counts as far slower than usual, or None."""
        return cast(Latency, self._rule("latency")).expected_seconds(
            call, cast(LatencySettings, self._policy()["latency"])
        )

    def question_for_judge(self, intent: Intent) -> Question | None:
        """What a model must be asked about this step for the admin's own rule, if anything."""
        if OwnRule.kind not in _triggers_checking(intent):
            return None
        settings = cast(OwnRuleSettings, self._policy()["own_rule"])
        return cast(OwnRule, self._rule("own_rule")).question_for_judge(intent, settings)

    def check_budget(self, spent: Spending, *, is_item: bool) -> Alarm | None:
        found = find_exceeded_limit(spent, cast(BudgetSettings, self._policy()["budget"]), is_item=is_item)
        return Alarm("budget", "handoff", found.reason, evidence=found.evidence) if found else None

    def meters(self, waiting_seconds: float = 0) -> list[Meter]:
        """How near each trigger is to firing. `waiting_seconds` is how long the current call has been going."""
        return [
            Meter(kind, RULES[kind].label, settings.effective_mode, reading.value, reading.limit, reading.text)
            for kind, settings in self._policy().items()
            if RULES[kind].has_meter
            for reading in self._rule(kind).meter_readings(settings, waiting_seconds)
        ]

    def _rule(self, kind: str) -> Rule[Any]:
        """The rule of this kind, brought up to date with its pending events."""
        rule, pending = self._rules[kind], self._pending[kind]
        for entry in pending:
            if isinstance(entry, _Dismissed):
                rule.dismiss_alarm(entry.alarm)
            else:
                rule.observe(entry)
        pending.clear()
        return rule

    def _triggers_observing(self, event: Event) -> Iterable[str]:
        if isinstance(event, Alarm):
            return RULES.keys() & {event.kind}
        is_bookkeeping = isinstance(event, (CallPlanned, CallFinished)) and event.call in self._bookkeeping
        return _SEE_BOOKKEEPING if is_bookkeeping else RULES


def _triggers_checking(intent: Intent) -> list[str]:
    if isinstance(intent, Calling):
        return _triggers_for_step_type(Calling, intent.call.effect == "read", bool(intent.call.skill))
    step: type = type(intent)
    return _triggers_for_step_type(step, False, False)


@cache
def _triggers_for_step_type(step: type[Intent], is_read: bool, is_bookkeeping: bool) -> list[str]:
    return [
        kind
        for kind, rule in RULES.items()
        if step in rule.judges and (rule.judges_reads or not is_read) and (rule.sees_bookkeeping or not is_bookkeeping)
    ]


def _alarm_from(kind: str, mode: Mode, finding: Finding) -> Alarm:
    advice = finding.advice if mode == "nudge" else ""
    return Alarm(kind, mode, finding.reason, advice, finding.call, finding.evidence)


def _escalated_mode(wanted: ModeOrOff, finding: Finding, can_nudge: bool) -> Mode | None:
    """The mode in which to raise a finding: a watch only once, and a second or impossible nudge as a handoff."""
    if wanted == "off":
        return None
    if wanted == "watch":
        return None if "watch" in finding.raised else "watch"
    return "nudge" if wanted == "nudge" and can_nudge and "nudge" not in finding.raised else "handoff"
