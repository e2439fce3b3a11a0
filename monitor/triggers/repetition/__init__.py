from pydantic import Field

from monitor.rules.rule import Finding, ModeOrOff, ModeSetting, Reading, Rule, Settings
from monitor.rules.tool_calls import OpenCalls
from monitor.rules.wording import counted
from monitor.triggers.repetition.answers import Answers
from monitor.triggers.repetition.essence import digest, essence
from monitor.triggers.repetition.identical import IdenticalCalls
from monitor.triggers.repetition.similar import Usage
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
        self._begin(None)

    def observe(self, event: Event) -> None:
        made = self.calls.follow(event)
        match event:
            case CallFinished() if made and not made.fault:
                self._count(made, event)
            case ModelReplied(calls=0):
                self.answers.count(event.text)
            case BlockStarted():
                self.answers.begin_block()
            case RunStarted():
                self._begin(event.history)
            case Alarm():
                self._note(event)

    def forgive(self, alarm: Alarm) -> None:
        if (call := self.calls.planned.get(alarm.call)) is None:
            self.answers.forgive()
            return
        if "pattern" not in alarm.evidence:
            for tally in self.identical.seen_with(call):
                tally.start_again()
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

    def readings(self, settings: RepetitionSettings, waiting_seconds: float) -> list[Reading]:
        most = max((tally.count for tally in self.identical.tallies.values()), default=0)
        return [Reading(most, settings.limit, f"{most} of {counted(settings.limit, 'identical call')}")]

    def _begin(self, history: list[Json] | None) -> None:
        """Each message of a chat is a run of its own, which knows only what was said before it."""
        self.identical, self.answers = IdenticalCalls(), Answers(history)
        self.usages: dict[str, Usage] = {}

    def _count(self, call: CallPlanned, finished: CallFinished) -> None:
        has_answered = finished.outcome in ("ok", "supplied")
        if has_answered and call.polling:
            self.identical.tally(call).start_again()
            self.usages.pop(call.tool, None)
            return
        usage = self.usages.setdefault(call.tool, Usage())
        if has_answered:
            result = essence(finished.result) if call.effect == "read" else None
            whole = digest(result)
            usage.count_result(call, result, whole, is_first=self.identical.count(call, whole))
        else:
            usage.count_error(call, finished.result, is_first=self.identical.count(call, None))

    def _note(self, alarm: Alarm) -> None:
        call, pattern = self.calls.planned.get(alarm.call), alarm.evidence.get("pattern")
        if call is None:
            self.answers.raised |= {alarm.mode}
        elif pattern is None:
            for tally in self.identical.seen_with(call):
                tally.raised |= {alarm.mode}
        elif (usage := self.usages.get(call.tool)) and pattern in usage.streaks:
            usage.streaks[pattern].raised |= {alarm.mode}


RULE = Repetition
