"""One step on a run's page, and the details that are folded under it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from monitor.rules.wording import counted
from monitor.run_page.calls import Call
from monitor.watcher.kinds import in_a_line
from workflows.lib.values import Json, as_text, in_words, shorten

# Details larger than this are fetched when they are opened, so that a long run stays a small page.
LARGE_DETAIL = 2000


@dataclass(frozen=True)
class Detail:
    label: str
    data: Any
    form: Literal["value", "code", "rows"] = "value"

    @property
    def is_large(self) -> bool:
        return len(as_text(self.data)) > LARGE_DETAIL


@dataclass(frozen=True)
class Step:
    """`seq` is that of its first event. `shown` is always in view. `details` are folded; the first never changes."""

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
            return counted(len(steps), "step")
        return shorten(in_a_line(self.call.arguments, 60), 140) if self.call and self.call.arguments else ""


def details_of(call: Call) -> tuple[Detail, ...]:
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
