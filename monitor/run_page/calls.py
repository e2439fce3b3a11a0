"""What is known of one tool call, and how to say it without claiming more than the journal does."""

from dataclasses import dataclass, replace
from typing import Any

from workflows.engine import events
from workflows.lib.values import Json, as_text, shorten


@dataclass(frozen=True)
class Standing:
    """With no `icon`, a spinner is shown."""

    word: str
    icon: str
    tone: str = ""


IN_PROGRESS = Standing("In progress", "", "accent")
NEXT = Standing("Waiting its turn", "clock")
HELD = Standing("Held", "hand", "warn")
DONE = Standing("Done", "check", "good")
PRETENDED = Standing("Simulated, not made", "flask-conical")
FAILED = Standing("Failed", "x", "bad")
SUPPLIED = Standing("Result given by a person", "user-check", "accent")
REJECTED = Standing("Rejected, never made", "ban")
NEVER_MADE = Standing("Never made", "circle-slash")
NO_ANSWER = Standing("No answer", "timer-off", "warn")
STOPPED = Standing("Stopped", "circle-stop")
UNKNOWN = Standing("Outcome unknown", "circle-question-mark", "bad")
_SETTLED = {"ok": DONE, "error": FAILED, "supplied": SUPPLIED, "unknown": UNKNOWN}


@dataclass(frozen=True)
class Call:
    planned: events.CallPlanned
    simulated: bool = False
    code_argument: str = ""  # this and `gives_rows` are as its ToolKind declares
    gives_rows: bool = False
    pretended: bool = False  # a write in a test run
    # Calls are made one at a time, so a call that is not first in line has not begun.
    first_in_line: bool = False
    held: bool = False
    sends: int = 0
    abandoned: str = ""
    approved_by: str = ""
    decided_by: str = ""
    edits: Json | None = None
    edited_by: str = ""
    outcome: events.Outcome | None = None
    result: Any = None
    seconds: float = 0

    def after(self, event: events.Event) -> "Call":
        match event:
            case events.WriteStarted():
                return replace(self, sends=self.sends + 1, held=False, abandoned="")
            case events.CallAbandoned():
                return replace(self, abandoned=event.reason, seconds=event.seconds)
            case events.Alarm(mode="nudge" | "handoff") | events.Paused():
                return replace(self, held=True)
            case events.Decided(action="approve"):
                approved = replace(self, held=False, abandoned="", seconds=0, approved_by=event.by)
                is_edited = event.arguments is not None and event.arguments != self.arguments
                return replace(approved, edits=event.arguments, edited_by=event.by) if is_edited else approved
            case events.Decided():
                return replace(self, decided_by=event.by)
            case events.CallFinished():
                seconds = event.seconds or self.seconds
                return replace(
                    self, outcome=event.outcome, result=event.result, seconds=seconds, pretended=event.simulated
                )
        return self

    @property
    def writes(self) -> bool:
        return self.planned.effect != "read"

    @property
    def arguments(self) -> Json:
        return self.planned.arguments if self.edits is None else self.edits

    @property
    def standing(self) -> Standing:
        if self.pretended:
            return PRETENDED
        if self.outcome == "error" and self.abandoned:
            return NO_ANSWER
        if self.outcome in _SETTLED:
            return _SETTLED[self.outcome]
        if not (self.outcome or self.held or self.abandoned):
            return IN_PROGRESS if self.first_in_line else NEXT
        if self.sends:
            return UNKNOWN
        if self.abandoned:
            return NO_ANSWER
        if self.outcome is None:
            return HELD
        if self.outcome == "rejected":
            return REJECTED
        # A read leaves no trace when it is sent, so one that was cut off may or may not have been made.
        return STOPPED if self.first_in_line and not (self.held or self.writes) else NEVER_MADE

    @property
    def is_in_doubt(self) -> bool:
        """A write was sent, and nothing since has settled whether it took effect."""
        return self.standing == UNKNOWN

    @property
    def notes(self) -> list[str]:
        said = []
        # The step stands where the call was planned, above the decision that let it through.
        if self.approved_by:
            said.append(f"Approved by {self.approved_by}.")
        if self.edits is not None:
            said.append(f"With {self.edited_by}’s edits.")
        if self.outcome == "ok" and not self.pretended and isinstance(self.result, str) and self.result.strip():
            said.append(f"It answered: “{shorten(self.result, 100)}”")  # "Done" alone would hide a "not found"
        if self.outcome == "supplied" and self.sends:
            said.append("It was sent, and no answer came.")
        elif self.sends > 1:
            said.append(f"Sent {self.sends} times. An earlier attempt may have taken effect.")
        if self.outcome == "supplied" and self.decided_by:
            said.append(f"The result came from {self.decided_by}, not from the tool.")
        if self.outcome == "error":
            said.append(shorten(self.planned.fault or as_text(self.result), 200))
        elif self.abandoned and self.outcome != "supplied":
            said.append(shorten(self.abandoned, 200))
        return [words for words in said if words]
