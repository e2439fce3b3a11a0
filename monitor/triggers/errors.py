from pydantic import Field

from monitor.rules.rule import Finding, ModeSetting, Reading, Rule, Settings
from monitor.rules.wording import counted
from workflows.engine.events import Alarm, BlockStarted, CallFinished, Event, Mode, RunStarted
from workflows.engine.guard import Intent, Thinking
from workflows.lib.values import as_text, shorten
from workflows.resources.connections.lost_secrets import LOST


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
        self._end_row()

    def observe(self, event: Event) -> None:
        match event:
            case CallFinished(outcome="error"):
                self.count += 1
                self.last_error = shorten(as_text(event.result), 200)
            case CallFinished(outcome="ok" | "supplied") | RunStarted() | BlockStarted():
                # An earlier block's errors were dealt with there, and this block's model never saw them.
                self._end_row()
            case Alarm():
                self.raised |= {event.mode}
                if event.mode == "nudge":
                    self.told_at = self.count

    def forgive(self, alarm: Alarm) -> None:
        self._end_row()

    def check(self, intent: Intent, settings: ErrorsSettings) -> Finding | None:
        evidence = {"count": self.count, "limit": settings.limit, "last_error": self.last_error}
        if LOST.match(self.last_error):
            # Only a person can mend it, and an agent that was nudged would just give up.
            return Finding(self.last_error, evidence, raised=self.raised | {"nudge"})
        if self.count < settings.limit or self.count == self.told_at:
            return None
        return Finding(
            reason=f"{counted(self.count, 'tool call')} in a row failed, and the limit is {settings.limit}.",
            advice=f"Your last {counted(self.count, 'tool call')} failed. Read the errors and change your approach, "
            "or say that you cannot do it. After one more error a person will take over.",
            evidence=evidence,
            raised=self.raised,
        )

    def readings(self, settings: ErrorsSettings, waiting_seconds: float) -> list[Reading]:
        return [Reading(self.count, settings.limit, f"{self.count} of {counted(settings.limit, 'error')} in a row")]

    def _end_row(self) -> None:
        self.count = 0
        self.told_at = 0
        self.last_error = ""
        self.raised: frozenset[Mode] = frozenset()


RULE = Errors
