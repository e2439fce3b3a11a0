"""The guard of one run, whether it is live or recorded."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, cast

from monitor.rules.rule import Finding, ModeOrOff, Rule
from monitor.rules.usual import UNKNOWN, Usual
from monitor.triggers import RULES
from monitor.triggers.budget import BudgetSettings, overdrawn
from monitor.triggers.latency import Latency, LatencySettings
from monitor.triggers.own_rule import OwnRule, OwnRuleSettings
from monitor.triggers.risk import Risk, RiskSettings
from monitor.watcher.policy import Policy
from workflows.engine.events import Alarm, BlockStarted, CallFinished, CallPlanned, Decided, Event, Mode, ModelReplied
from workflows.engine.guard import Answering, Calling, Intent, Question
from workflows.engine.spending import Spending

_GRAVITY = ("off", "watch", "nudge", "handoff")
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
class _Forgiven:
    alarm: Alarm


class Watcher:
    """Its state comes from the events alone; `policy` is asked afresh at every check.

    A rule is told what has happened only when a step comes that it judges, so a trigger that is off costs nothing.
    """

    def __init__(self, policy: Callable[[], Policy], usual: Usual = UNKNOWN) -> None:
        self._policy = policy
        self._rules = {kind: rule() for kind, rule in RULES.items()}
        for rule in self._rules.values():
            rule.usual = usual
        self._untold: dict[str, list[Event | _Forgiven]] = {kind: [] for kind in RULES}
        # The alarms of the current step. If it ends with a person, these are what they decide on.
        self._undecided: list[Alarm] = []
        self._has_answered = False
        self._bookkeeping: set[str] = set()

    def observe(self, event: Event) -> None:
        match event:
            case Alarm(mode="nudge") if self._has_answered:
                pass  # the answer is dropped, so the next decision is about something else
            case Alarm():
                self._undecided.append(event)
            case CallPlanned() if event.skill:
                self._bookkeeping.add(event.call)
            case Decided():
                for alarm in self._undecided:
                    for kind in self._hearers_of(alarm):
                        self._untold[kind].append(_Forgiven(alarm))
                self._undecided = []
            case ModelReplied() | CallFinished() | BlockStarted():
                self._undecided = []
                self._has_answered = isinstance(event, ModelReplied) and not event.calls
        for kind in self._hearers_of(event):
            self._untold[kind].append(event)

    def check(self, intent: Intent, *, can_nudge: bool) -> list[Alarm]:
        alarms, policy = [], self._policy()
        for kind in _judges_of(intent):
            if (settings := policy[kind]).acts_by == "off":
                continue
            found = self._rule(kind).check(intent, settings)
            for one in [found] if isinstance(found, Finding) else found or ():
                if mode := _mode(min(settings.acts_by, one.mode or "handoff", key=_GRAVITY.index), one, can_nudge):
                    advice = one.advice if mode == "nudge" else ""
                    alarms.append(Alarm(kind, mode, one.reason, advice, one.call, one.evidence))
        if isinstance(intent, Calling | Answering) and any(alarm.mode == "handoff" for alarm in alarms):
            # A nudge drops the call or the answer. This one goes to a person, who must see every doubt about it.
            return [replace(one, mode="handoff", advice="") if one.mode == "nudge" else one for one in alarms]
        return alarms

    def risk(self, intent: Intent) -> float | None:
        """Of taking this step, from 0 to 1. None while the workflow has no fitted score."""
        return cast(Risk, self._rule("risk")).risk(intent, cast(RiskSettings, self._policy()["risk"]))

    def risk_reasons(self, intent: Intent) -> list[str]:
        return cast(Risk, self._rule("risk")).reasons(intent, cast(RiskSettings, self._policy()["risk"]))

    def patience(self) -> float | None:
        settings = cast(LatencySettings, self._policy()["latency"])
        return None if settings.mode == "off" else settings.call_seconds

    def expectation(self, call: CallPlanned | None) -> float | None:
        return cast(Latency, self._rule("latency")).expectation(call, cast(LatencySettings, self._policy()["latency"]))

    def question(self, intent: Intent) -> Question | None:
        if OwnRule.kind not in _judges_of(intent):
            return None
        settings = cast(OwnRuleSettings, self._policy()["own_rule"])
        return cast(OwnRule, self._rule("own_rule")).question(intent, settings)

    def overdrawn(self, spent: Spending, *, is_item: bool) -> Alarm | None:
        found = overdrawn(spent, cast(BudgetSettings, self._policy()["budget"]), is_item=is_item)
        return Alarm("budget", "handoff", found.reason, evidence=found.evidence) if found else None

    def meters(self, waiting_seconds: float = 0) -> list[Meter]:
        """`waiting_seconds` is how long the current call has been going."""
        return [
            Meter(kind, RULES[kind].label, settings.acts_by, reading.value, reading.limit, reading.text)
            for kind, settings in self._policy().items()
            if RULES[kind].has_meter
            for reading in self._rule(kind).readings(settings, waiting_seconds)
        ]

    def _rule(self, kind: str) -> Rule[Any]:
        rule, untold = self._rules[kind], self._untold[kind]
        for one in untold:
            if isinstance(one, _Forgiven):
                rule.forgive(one.alarm)
            else:
                rule.observe(one)
        untold.clear()
        return rule

    def _hearers_of(self, event: Event) -> Iterable[str]:
        if isinstance(event, Alarm):
            return RULES.keys() & {event.kind}
        is_bookkeeping = isinstance(event, (CallPlanned, CallFinished)) and event.call in self._bookkeeping
        return _SEE_BOOKKEEPING if is_bookkeeping else RULES


def _judges_of(intent: Intent) -> list[str]:
    if isinstance(intent, Calling):
        return _judges(Calling, intent.call.effect == "read", bool(intent.call.skill))
    step: type = type(intent)
    return _judges(step, False, False)


@cache
def _judges(step: type[Intent], is_read: bool, is_bookkeeping: bool) -> list[str]:
    return [
        kind
        for kind, rule in RULES.items()
        if step in rule.judges and (rule.judges_reads or not is_read) and (rule.sees_bookkeeping or not is_bookkeeping)
    ]


def _mode(wanted: ModeOrOff, found: Finding, can_nudge: bool) -> Mode | None:
    if wanted == "off":
        return None
    if wanted == "watch":
        return None if "watch" in found.raised else "watch"
    return "nudge" if wanted == "nudge" and can_nudge and "nudge" not in found.raised else "handoff"
