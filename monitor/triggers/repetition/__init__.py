"""The repetition trigger: the agent repeats calls or answers, and learns nothing new."""

from pydantic import Field

from monitor.rules.rule import Finding, MeterReading, ModeOrOff, ModeSetting, Rule, Settings
from monitor.rules.tool_calls import OpenCalls
from monitor.rules.wording import pluralize
from monitor.triggers.repetition.identical import IdenticalCalls, RepeatedAnswers
from monitor.triggers.repetition.normalize import digest, strip_volatile_fields
from monitor.triggers.repetition.similar import ToolUsage
from workflows.engine.events import Alarm, BlockStarted, CallFinished, CallPlanned, Event, ModelReplied, RunStarted
from workflows.engine.guard import Answering, Calling, Intent
from workflows.lib.values import Json


class RepetitionSettings(Settings):
    mode: ModeSetting = "handoff"
    limit: int = Field(3, ge=1, le=1000, title="Identical calls allowed")
    similar_mode: ModeOrOff = Field(
        "watch",
        title="When it repeats itself in other ways",
        description="The same error, result or answer again and again, reworded searches, or overuse of one tool.",
    )
    tool_limit: int = Field(
        15, ge=0, le=10_000, title="Calls of one tool allowed", description="Paging is not counted. 0 means no limit."
    )


class Repetition(Rule[RepetitionSettings]):
    kind = "repetition"
    label = "Repetition"
    icon = "repeat"
    explanation = "The agent keeps making the same calls or giving the same answer, and learns nothing new."
    defaults = RepetitionSettings()
    rank = 20
    presets = {"relaxed": {"mode": "nudge", "limit": 5}, "careful": {"limit": 2, "similar_mode": "nudge"}}
    headline = "is stuck"
    judges = (Calling, Answering)
    sees_bookkeeping = True

    def __init__(self) -> None:
        self.calls = OpenCalls()
        self._reset(None)

    def observe(self, event: Event) -> None:
        call_made = self.calls.track(event)
        match event:
            case CallFinished() if call_made and not call_made.fault:
                self._record_finished_call(call_made, event)
            case ModelReplied(calls=0):
                self.answers.record_answer(event.text)
            case BlockStarted():
                self.answers.begin_block()
            case RunStarted():
                self._reset(event.history)
            case Alarm():
                self._record_alarm(event)

    def dismiss_alarm(self, alarm: Alarm) -> None:
        if (call := self.calls.planned.get(alarm.call)) is None:
            self.answers.reset_latest()
            return
        if "pattern" not in alarm.evidence:
            for counter in self.identical.counters_in_cycle(call):
                counter.reset()
        # The person saw what this tool has done, so no other check may bring that back to them.
        if usage := self.usages.get(call.tool):
            usage.streaks.clear()

    def check(self, intent: Intent, settings: RepetitionSettings) -> Finding | list[Finding] | None:
        if isinstance(intent, Answering):
            return self.answers.check(intent.text, settings.limit, settings.similar_mode)
        if not isinstance(intent, Calling):
            return None
        call = intent.call
        if (found := self.identical.check(call, settings.limit)) or call.tool not in self.usages:
            return found
        return list(self.usages[call.tool].check(call, settings.limit, settings.tool_limit, settings.similar_mode))

    def meter_readings(self, settings: RepetitionSettings, waiting_seconds: float) -> list[MeterReading]:
        highest = max((counter.count for counter in self.identical.counters.values()), default=0)
        return [MeterReading(highest, settings.limit, f"{highest} of {pluralize(settings.limit, 'identical call')}")]

    def _reset(self, history: list[Json] | None) -> None:
        """Start counting afresh. Each message of a chat is a run, which knows only what was said before it."""
        self.identical, self.answers = IdenticalCalls(), RepeatedAnswers(history)
        self.usages: dict[str, ToolUsage] = {}

    def _record_finished_call(self, call: CallPlanned, finished: CallFinished) -> None:
        """Count the call towards identical and similar repeats. A polling call that answers resets them instead."""
        has_answered = finished.outcome in ("ok", "supplied")
        if has_answered and call.polling:
            self.identical.counter_for(call).reset()
            self.usages.pop(call.tool, None)
            return
        usage = self.usages.setdefault(call.tool, ToolUsage())
        if has_answered:
            result = strip_volatile_fields(finished.result) if call.effect == "read" else None
            result_digest = digest(result)
            usage.record_result(call, result, result_digest, is_first=self.identical.record_call(call, result_digest))
        else:
            usage.record_error(call, finished.result, is_first=self.identical.record_call(call, None))

    def _record_alarm(self, alarm: Alarm) -> None:
        call, pattern = self.calls.planned.get(alarm.call), alarm.evidence.get("pattern")
        if call is None:
            self.answers.raised |= {alarm.mode}
        elif pattern is None:
            for counter in self.identical.counters_in_cycle(call):
                counter.raised |= {alarm.mode}
        elif (usage := self.usages.get(call.tool)) and pattern in usage.streaks:
            usage.streaks[pattern].raised |= {alarm.mode}


RULE = Repetition
