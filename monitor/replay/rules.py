"""What business rules would have said of each call of a run that is over. Nothing is looked up anew."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, cast

from monitor.replay.recordings import Recording
from monitor.replay.steps import EARLIER
from monitor.replay.verdict import Steps
from monitor.triggers.business_rules import BusinessRulesSettings
from monitor.watcher.policy import Policy
from workflows.engine import events
from workflows.engine.events import Alarm, CallFinished, CallPlanned, LookedUp
from workflows.graph.business_rules import KIND, BusinessRule
from workflows.graph.rule_check import LookupFailed, NotRecorded, RuleVerdict, check_rule
from workflows.graph.rule_tallies import Tally
from workflows.lib.arguments import without_arguments
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import Json, as_text, canonical, in_words, shorten


@dataclass(frozen=True)
class Circumstances:
    """What a run's steps do not say. `knows_requester` is whether a run with no requester really had none.

    `time_of` gives the time of a step. `fixed_inputs` are by tool, since a rule's look-up leaves them out.
    `calls_of_others` is `Facts.counted_calls` for the workflow's other runs, up to a time.
    """

    requester: Json | None = None
    knows_requester: bool = False
    time_of: Callable[[int], datetime | None] = lambda _at: None
    region: Region = NO_REGION
    fixed_inputs: Mapping[str, Collection[str]] = field(default_factory=dict)
    calls_of_others: Callable[[Tally, str, datetime], Sequence[Json]] | None = None

    @classmethod
    def of_recording(cls, recording: Recording) -> "Circumstances":
        return cls(recording.requester, time_of=lambda _at: recording.time)


@dataclass(frozen=True)
class CheckedCall:
    """A call, which was planned at step `at`, with the verdict of each rule on its tool. `outcome` is what it had."""

    at: int
    call: CallPlanned
    outcome: events.Outcome
    verdicts: list[RuleVerdict]

    @property
    def breaches(self) -> list[RuleVerdict]:
        return [verdict for verdict in self.verdicts if verdict.is_breach]

    @property
    def alarm(self) -> Alarm | None:
        """The alarm that settles the call. As in the engine, a refusal comes first, and then fetches no person."""
        order = ("refuse", "handoff", "watch")
        verdict = min(self.breaches, key=lambda breach: order.index(breach.rule.otherwise), default=None)
        if verdict is None:
            return None
        rule, tool = verdict.rule, self.call.tool
        evidence = {"rule": rule.name, "tool": tool, "values": verdict.values}
        mode = "nudge" if rule.otherwise == "refuse" else rule.otherwise
        return Alarm(KIND, mode, verdict.sentence(tool), call=self.call.call, evidence=evidence)


def rules_of(policy: Policy) -> list[BusinessRule]:
    return cast(BusinessRulesSettings, policy[KIND]).rules


def broken_names(checked: Sequence[CheckedCall]) -> list[str]:
    """The names of the rules that these calls broke, each once, in the order in which they first did."""
    return list(dict.fromkeys(verdict.rule.name for call in checked for verdict in call.breaches))


def check_calls(steps: Steps, rules: Sequence[BusinessRule], circumstances: Circumstances) -> Iterator[CheckedCall]:
    """Yield each call of a tool that has rules. It is judged by what had really happened before it."""
    facts = _RecordedFacts(circumstances)
    for at, ended_at, call, outcome in _ended_calls(steps, facts) if rules else ():
        if at != EARLIER and not call.fault and (own := [rule for rule in rules if rule.tool == call.tool]):
            facts.at = ended_at
            yield CheckedCall(at, call, outcome, [check_rule(rule, call.arguments, facts) for rule in own])
        if outcome in ("ok", "supplied", "unknown"):
            facts.note_made(call, is_certain=outcome != "unknown", is_of_this_run=at != EARLIER)


def _ended_calls(steps: Steps, facts: "_RecordedFacts") -> Iterator[tuple[int, int, CallPlanned, events.Outcome]]:
    """Yield each call, with any edit, and the steps at which it was planned and ended. `facts` has seen up to there."""
    open_calls: dict[str, tuple[int, CallPlanned]] = {}
    held, at = "", 0
    for at, step in steps:
        match step:
            case events.RunStarted() | events.RequesterVerified() if step.requester:
                facts.verified = step.requester
            case CallPlanned():
                open_calls[step.call] = at, step
            case events.Paused():
                held = step.call
            case events.Decided(arguments=dict(edited)) if held in open_calls:
                open_calls[held] = open_calls[held][0], replace(open_calls[held][1], arguments=edited)
            case LookedUp():
                facts.note_result(step.tool, step.arguments, step.result, step.failure)
            case CallFinished() if step.call in open_calls:
                planned_at, call = open_calls.pop(step.call)
                # Before its own check, since a rule on a read may look up that very read.
                if step.outcome in ("ok", "supplied", "error") and not call.fault:
                    failure = (as_text(step.result) or "It gave no reason.") if step.outcome == "error" else ""
                    facts.note_result(call.tool, call.arguments, step.result, failure)
                yield planned_at, at, call, step.outcome
    yield from ((planned_at, at, call, "skipped") for planned_at, call in open_calls.values())


class _RecordedFacts:
    """The `Facts` at step `at` of a finished run."""

    def __init__(self, circumstances: Circumstances) -> None:
        self.at, self.verified, self.region = 0, circumstances.requester, circumstances.region
        self._circumstances = circumstances
        self._results: dict[str, tuple[Any, str]] = {}
        self._successful: dict[str, list[Json]] = {}
        self._counted: dict[str, list[tuple[Json, Json | None]]] = {}  # each with its requester
        self._tallied: dict[Tally, tuple[int, dict[str, list[Json]]]] = {}  # how many of those, by subject

    def note_result(self, tool: str, arguments: Json, result: Any, failure: str) -> None:
        self._results[self._key_of(tool, arguments)] = result, failure

    def note_made(self, call: CallPlanned, *, is_certain: bool, is_of_this_run: bool) -> None:
        if is_certain:
            self._successful.setdefault(call.tool, []).append(call.arguments)
        if is_of_this_run:  # an earlier turn is among the workflow's other runs
            self._counted.setdefault(call.tool, []).append((call.arguments, self.verified))

    @property
    def requester(self) -> Json | None:
        if self.verified is None and not self._circumstances.knows_requester:
            raise NotRecorded("The recording does not say who the requester was.")
        return self.verified

    @property
    def now(self) -> datetime:
        if (time := self._circumstances.time_of(self.at)) is None:
            raise NotRecorded("The recording does not say when it was made.")
        return time

    def look_up(self, tool: str, arguments: Json) -> Any:
        if (found := self._results.get(self._key_of(tool, arguments))) is None:
            raise NotRecorded(f"The run had not used “{in_words(tool)}” with these values.")
        if failure := found[1]:
            raise LookupFailed(f"The look-up “{in_words(tool)}” failed: {shorten(failure, 500)}")
        return found[0]

    def counted_calls(self, tally: Tally, subject: str) -> Sequence[Json]:
        calls, (done, by_subject) = self._counted.get(tally.tool, []), self._tallied.get(tally, (0, {}))
        for call, requester in calls[done:]:
            by_subject.setdefault(tally.subject(call, requester), []).append(tally.amounts(call))
        self._tallied[tally] = len(calls), by_subject
        others = self._circumstances.calls_of_others
        return [*(others(tally, subject, self.now) if others else ()), *by_subject.get(subject, ())]

    def calls_of_conversation(self, tool: str) -> Sequence[Json]:
        return self._successful.get(tool, ())

    def _key_of(self, tool: str, arguments: Json) -> str:
        """The same for 17 and "17", and for an input that is null or left out."""
        given = without_arguments(arguments, self._circumstances.fixed_inputs.get(tool, ()))
        texts = {name: canonical(value).strip('"') for name, value in given.items() if value is not None}
        return canonical([tool, texts])
