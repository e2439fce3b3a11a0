"""The latency trigger: one call, or the whole run, takes too long."""

from pydantic import Field

from monitor.rules.rule import Finding, MeterReading, ModeSetting, Rule, Settings
from monitor.rules.wording import duration
from workflows.engine import events
from workflows.engine.events import Alarm, CallFinished, CallPlanned, Event, Mode, ModelReplied
from workflows.engine.guard import Calling, Intent, Thinking, Waiting
from workflows.lib.values import in_words

# However quick a tool usually is, a shorter wait than this troubles nobody.
MIN_SLOW_SECONDS = 5.0


class LatencySettings(Settings):
    mode: ModeSetting = "handoff"
    call_seconds: float = Field(60, ge=0.1, le=3600, title="Seconds for one call")
    run_seconds: float = Field(900, ge=0.1, le=86_400, title="Seconds for a whole run")
    usual_mode: ModeSetting = Field(
        "watch",
        title="When a call is far slower than usual",
        description="A change is only recorded, since to give up on it would leave its outcome unknown.",
    )
    usual_times: float = Field(5, ge=1.5, le=1000, title="Times slower than usual")


class Latency(Rule[LatencySettings]):
    """A run's time is the sum of its steps, so time in the queue or with a person never counts."""

    kind = "latency"
    label = "Taking too long"
    icon = "timer"
    explanation = "A tool or the model keeps the run waiting, or the run as a whole has worked for too long."
    defaults = LatencySettings()
    rank = 30
    presets = {
        "relaxed": {"call_seconds": 180, "run_seconds": 3600},
        "careful": {"call_seconds": 30, "run_seconds": 600},
    }

    def __init__(self) -> None:
        self.spent_seconds = 0.0
        self.raised_on_run: frozenset[Mode] = frozenset()
        self.raised_on_call: frozenset[Mode] = frozenset()
        self.raised_on_usual: frozenset[Mode] = frozenset()
        self.nudge_is_unheard = False
        self.known_to_be_slow: set[str] = set()

    def observe(self, event: Event) -> None:
        match event:
            case ModelReplied() | events.ModelFailed() | CallFinished() | events.CallAbandoned():
                self.spent_seconds += event.seconds
                # The next slow call is new evidence, but the agent is told of slow calls only once.
                self.raised_on_call &= {"nudge"}
                self.raised_on_usual &= {"nudge"}
                if isinstance(event, ModelReplied):
                    self.nudge_is_unheard = False
            case events.RunStarted():  # each turn of a conversation has the whole time limit
                self._restart_clock()
                self.raised_on_call = self.raised_on_usual = frozenset()
            case Alarm(evidence={"scope": "run"}):
                self.raised_on_run |= {event.mode}
                self.nudge_is_unheard = event.mode == "nudge"
            case Alarm(evidence={"scope": "usual"}):
                self.raised_on_usual |= {event.mode}
            case Alarm():
                self.raised_on_call |= {event.mode}

    def dismiss_alarm(self, alarm: Alarm) -> None:
        """Restart the run's clock, accept the tool as slow, or clear the call's alarms, by the alarm's scope."""
        if alarm.evidence.get("scope") == "run":
            self._restart_clock()
        elif alarm.evidence.get("scope") == "usual":
            self.known_to_be_slow.add(alarm.evidence.get("tool", ""))
            self.raised_on_usual = frozenset()
        else:
            self.raised_on_call = frozenset()

    def check(self, intent: Intent, settings: LatencySettings) -> Finding | None:
        """Report any wait as too slow. Before a turn or call, report a run that is over its time limit."""
        if isinstance(intent, Waiting) and intent.is_early:
            return self._slower_than_usual_finding(intent, settings)
        if isinstance(intent, Waiting):
            return self._slow_call_finding(intent, settings.call_seconds)
        if isinstance(intent, Thinking | Calling) and self.spent_seconds >= settings.run_seconds:
            # The agent gets one turn in which to act on a nudge.
            is_grace_turn = self.nudge_is_unheard and isinstance(intent, Thinking)
            return None if is_grace_turn else self._slow_run_finding(intent, settings.run_seconds)
        return None

    def expected_seconds(self, call: CallPlanned | None, settings: LatencySettings) -> float | None:
        """Seconds after which this call counts as far slower than usual, or None if that is not checked."""
        usual, is_off = self.usual.seconds(call), "off" in (settings.mode, settings.usual_mode)
        if usual is None or is_off or (call.tool if call else "") in self.known_to_be_slow:
            return None
        seconds = max(usual * settings.usual_times, MIN_SLOW_SECONDS)
        return seconds if seconds < settings.call_seconds else None

    def meter_readings(self, settings: LatencySettings, waiting_seconds: float) -> list[MeterReading]:
        spent, call_limit, run_limit = self.spent_seconds + waiting_seconds, settings.call_seconds, settings.run_seconds
        call_text = f"{int(waiting_seconds)} of {call_limit:,g} seconds for this call"
        run_text = f"{int(spent):,} of {run_limit:,g} seconds for the run"
        return [MeterReading(waiting_seconds, call_limit, call_text), MeterReading(spent, run_limit, run_text)]

    def _restart_clock(self) -> None:
        self.spent_seconds, self.raised_on_run, self.nudge_is_unheard = 0.0, frozenset(), False

    def _slower_than_usual_finding(self, waiting: Waiting, settings: LatencySettings) -> Finding:
        call, seconds = waiting.call, round(waiting.seconds, 1)
        usual = max(round(self.usual.seconds(call) or 0, 1), 0.1)
        slow = f"“{in_words(call.tool)}”" if call else "The model"
        return Finding(
            reason=f"{slow} usually answers within {duration(usual)}, and had not after {duration(seconds)}.",
            advice=f"{call.tool if call else 'The model'} is far slower than usual. Try another way, or say that you "
            "cannot do it.",
            call=call.call if call else "",
            evidence={"seconds": seconds, "usual_seconds": usual, "scope": "usual"}
            | ({"tool": call.tool} if call else {}),
            raised=self.raised_on_usual,
            mode="watch" if call and call.effect != "read" else settings.usual_mode,
        )

    def _slow_call_finding(self, waiting: Waiting, limit: float) -> Finding:
        # A call keeps the limit that it began with, even if the policy has allowed more since.
        limit = min(limit, round(waiting.seconds, 1))
        slow = waiting.call.tool if waiting.call else "The model"
        return Finding(
            reason=f"The time limit for one call is {duration(limit)}.",
            advice=f"{slow} gave no answer within {duration(limit)}. Try another way, or say that you cannot do it.",
            call=waiting.call.call if waiting.call else "",
            evidence={"seconds": round(waiting.seconds, 1), "limit": limit, "scope": "call"},
            raised=self.raised_on_call,
        )

    def _slow_run_finding(self, intent: Thinking | Calling, limit: float) -> Finding:
        return Finding(
            reason=f"The time limit for a run is {duration(limit)} of work.",
            advice="This is taking too long. Make no more calls: answer with what you have, and say what is undone.",
            call=intent.call.call if isinstance(intent, Calling) else "",
            evidence={"seconds": round(self.spent_seconds, 1), "limit": limit, "scope": "run"},
            raised=self.raised_on_run,
        )


RULE = Latency
