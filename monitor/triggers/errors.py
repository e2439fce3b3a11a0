"""The errors trigger: too many tool calls in a row have failed."""

from pydantic import Field

from monitor.rules.rule import Finding, MeterReading, ModeSetting, Rule, Settings
from monitor.rules.wording import pluralize
from workflows.engine.events import Alarm, BlockStarted, CallFinished, Event, Mode, RunStarted
from workflows.engine.guard import Intent, Thinking
from workflows.lib.values import as_text, shorten
from workflows.resources.connections.lost_secrets import LOST_SECRET_PATTERN


class ErrorsSettings(Settings):
    mode: ModeSetting = "nudge"
    limit: int = Field(3, ge=1, le=1000, title="Errors in a row")


class Errors(Rule[ErrorsSettings]):
    """Checked before the model's turn, so that a nudge drops no call."""

    kind = "errors"
    label = "Errors"
    icon = "triangle-alert"
    explanation = "The agent's tools answer with one error after another."
    defaults = ErrorsSettings()
    rank = 40
    presets = {"relaxed": {"limit": 5}, "careful": {"mode": "handoff"}}
    judges = (Thinking,)

    def __init__(self) -> None:
        self._reset_error_streak()

    def observe(self, event: Event) -> None:
        """Count failed calls in a row and note alarms. A call that succeeds, or a new block, ends the streak."""
        match event:
            case CallFinished(outcome="error"):
                self.count += 1
                self.last_error = shorten(as_text(event.result), 200)
            case CallFinished(outcome="ok" | "supplied") | RunStarted() | BlockStarted():
                # An earlier block's errors were dealt with there, and this block's model never saw them.
                self._reset_error_streak()
            case Alarm():
                self.raised |= {event.mode}
                if event.mode == "nudge":
                    self.nudged_at_count = self.count

    def dismiss_alarm(self, alarm: Alarm) -> None:
        self._reset_error_streak()

    def check(self, intent: Intent, settings: ErrorsSettings) -> Finding | None:
        """A finding once `limit` calls in a row have failed, unless just nudged; at once if a secret was lost."""
        evidence = {"count": self.count, "limit": settings.limit, "last_error": self.last_error}
        if LOST_SECRET_PATTERN.match(self.last_error):
            # Only a person can mend it, and an agent that was nudged would just give up.
            return Finding(self.last_error, evidence, raised=self.raised | {"nudge"})
        if self.count < settings.limit or self.count == self.nudged_at_count:
            return None
        return Finding(
            reason=f"{pluralize(self.count, 'tool call')} in a row failed, and the limit is {settings.limit}.",
            advice=f"Your last {pluralize(self.count, 'tool call')} failed. Read the errors and change your approach, "
            "or say that you cannot do it. After one more error a person will take over.",
            evidence=evidence,
            raised=self.raised,
        )

    def meter_readings(self, settings: ErrorsSettings, waiting_seconds: float) -> list[MeterReading]:
        text = f"{self.count} of {pluralize(settings.limit, 'error')} in a row"
        return [MeterReading(self.count, settings.limit, text)]

    def _reset_error_streak(self) -> None:
        self.count = 0
        self.nudged_at_count = 0
        self.last_error = ""
        self.raised: frozenset[Mode] = frozenset()


RULE = Errors
