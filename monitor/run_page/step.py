from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from monitor.rules.wording import pluralize
from monitor.watcher.kinds import format_inline
from workflows.engine import events
from workflows.lib.values import Json, as_text, in_words, shorten
from workflows.lib.writing import with_values_written
from workflows.models.workspace import current_region


@dataclass(frozen=True)
class CallStatus:
    """A call's status as the page shows it. With no `icon`, a spinner is shown."""

    word: str
    icon: str
    tone: str = ""


IN_PROGRESS = CallStatus("In progress", "", "accent")
NEXT = CallStatus("Waiting its turn", "clock")
HELD = CallStatus("Held", "hand", "warn")
DONE = CallStatus("Done", "check", "good")
PRETENDED = CallStatus("Simulated, not made", "flask-conical")
FAILED = CallStatus("Failed", "x", "bad")
SUPPLIED = CallStatus("Result given by a person", "user-check", "accent")
REJECTED = CallStatus("Rejected, never made", "ban")
NEVER_MADE = CallStatus("Never made", "circle-slash")
NO_ANSWER = CallStatus("No answer", "timer-off", "warn")
STOPPED = CallStatus("Stopped", "circle-stop")
UNKNOWN = CallStatus("Outcome unknown", "circle-question-mark", "bad")
_STATUS_BY_OUTCOME = {"ok": DONE, "error": FAILED, "supplied": SUPPLIED, "unknown": UNKNOWN}


@dataclass(frozen=True)
class Call:
    planned: events.CallPlanned
    simulated: bool = False
    code_argument: str = ""  # this and `gives_rows` are as its ToolKind declares
    gives_rows: bool = False
    pretended: bool = False  # a write in a test run
    met_changed_row: bool = False  # it was sent, and is known to have changed nothing
    # Calls are made one at a time, so a call that is not first in line has not begun.
    first_in_line: bool = False
    held: bool = False
    sends: int = 0
    abandoned: str = ""
    retried_after: str = ""  # why a read was tried once more
    approved_by: str = ""
    decided_by: str = ""
    edits: Json | None = None
    edited_by: str = ""
    outcome: events.Outcome | None = None
    result: Any = None
    seconds: float = 0

    def after(self, event: events.Event) -> "Call":
        """A copy of the call with this event applied."""
        match event:
            case events.WriteStarted():
                return replace(self, sends=self.sends + 1, held=False, abandoned="")
            case events.CallAbandoned(will_retry=True):
                return replace(self, retried_after=event.reason)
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
                ended = replace(self, outcome=event.outcome, result=event.result, seconds=seconds)
                return replace(ended, pretended=event.simulated, met_changed_row=event.current is not None)
        return self

    @property
    def writes(self) -> bool:
        return self.planned.effect != "read"

    @property
    def arguments(self) -> Json:
        return self.planned.arguments if self.edits is None else self.edits

    @property
    def standing(self) -> CallStatus:
        """The status to show, which claims no more than the journal does."""
        if self.pretended:
            return PRETENDED
        if self.outcome == "error" and self.abandoned:
            return NO_ANSWER
        if self.outcome in _STATUS_BY_OUTCOME:
            return _STATUS_BY_OUTCOME[self.outcome]
        if not (self.outcome or self.held or self.abandoned):
            return IN_PROGRESS if self.first_in_line else NEXT
        if self.sends and not self.met_changed_row:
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
        """Whether a write was sent, and nothing since has settled whether it took effect."""
        return self.standing == UNKNOWN

    @property
    def notes(self) -> list[str]:
        """The sentences shown under the call: who approved or edited it, what it answered, what went wrong."""
        notes = []
        # The step stands where the call was planned, above the decision that let it through.
        if self.approved_by:
            notes.append(f"Approved by {self.approved_by}.")
        if self.edits is not None:
            notes.append(f"With {self.edited_by}’s edits.")
        if self.retried_after:
            notes.append(f"{self.retried_after} It was tried once more.")
        if self.outcome == "ok" and not self.pretended and isinstance(self.result, str) and self.result.strip():
            notes.append(f"It answered: “{shorten(self.result, 100)}”")  # "Done" alone would hide a "not found"
        if self.outcome == "supplied" and self.sends:
            notes.append("It was sent, and no answer came.")
        elif self.sends > 1:
            notes.append(f"Sent {self.sends} times. An earlier attempt may have taken effect.")
        if self.outcome == "supplied" and self.decided_by:
            notes.append(f"The result came from {self.decided_by}, not from the tool.")
        if self.outcome == "error" or self.met_changed_row:
            notes.append(shorten(self.planned.fault or as_text(self.result), 200))
        elif self.abandoned and self.outcome != "supplied":
            notes.append(shorten(self.abandoned, 200))
        return [words for words in notes if words]


# Details larger than this are fetched when they are opened, so that a long run stays a small page.
MAX_INLINE_DETAIL_LENGTH = 2000


@dataclass(frozen=True)
class Detail:
    label: str
    data: Any
    form: Literal["value", "code", "rows"] = "value"

    @property
    def is_large(self) -> bool:
        return len(as_text(self.data)) > MAX_INLINE_DETAIL_LENGTH


@dataclass(frozen=True)
class Step:
    """One timeline row. `seq` is its first event's. `shown` is in view; `details` are folded, the first unchanging."""

    seq: int
    at: datetime
    kind: str
    icon: str
    title: str
    tone: str = ""
    shown: Any = ""
    details: tuple[Detail, ...] = ()
    practice: bool = False
    call: Call | None = None
    evidence: Json | None = None
    turn: int = 0  # of the request to a model that it came from

    @property
    def brief(self) -> str:
        """Its call's arguments, in a line. The steps of a plan or a chain are shown by themselves."""
        if self.call and self.call.planned.skill and isinstance(steps := self.call.arguments.get("steps"), list):
            return pluralize(len(steps), "step")
        if not (self.call and self.call.arguments):
            return ""
        return shorten(format_inline(with_values_written(self.call.arguments, current_region), 60), 140)


def call_details(call: Call) -> tuple[Detail, ...]:
    details, written = [Detail("Planned with", given := call.planned.arguments)], call.code_argument
    if written and not call.planned.fault:
        details = [Detail(f"The {written} that the agent wrote", given.get(written), "code")]
        details += [Detail("Inputs", given["inputs"])] if given.get("inputs") else []
    if call.edits is not None:
        details.append(Detail(f"As {call.edited_by} edited it", call.edits))
    if call.gives_rows and isinstance(found := call.result, dict) and isinstance(found.get("rows"), list):
        details.append(Detail("Rows", found["rows"], "rows"))
        details += [Detail(in_words(name).capitalize(), part) for name, part in found.items() if name != "rows"]
    elif call.outcome in ("ok", "supplied", "error"):
        details.append(Detail("What went wrong" if call.outcome == "error" else "Result", call.result))
    return tuple(details)
