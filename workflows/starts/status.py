"""All that a requester may learn of a run. Their pages and the webhook's replies are made from this alone."""

import math
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone

from accounts.secrets import digest
from workflows.blocks.start import WHEN, WITH_PERSON, start_of
from workflows.engine.children import cancellation_notes
from workflows.engine.recall import ENDING_WORDS
from workflows.engine.run_values import result_for_people
from workflows.lib.region import Region
from workflows.lib.writing import written
from workflows.models import ENDED, Entry, Run, Status, Via, WaitsFor
from workflows.models.starts import PauseRequest
from workflows.starts.questions import CodeRequest, Confirmation, question_for_requester

LATE = "It is taking longer than we expected. Sorry for the wait."
UNKNOWN = "We cannot say yet when they will answer."
# From here on a time of day says more than a span, and the browser gives one in its own time zone.
CLOCK_TIME_FROM = timedelta(hours=3)


def honest_wording(wording: str, left: timedelta | None) -> str:
    """The wording, with sentences that promise a time replaced by a notice if `left` has run out or is unknown."""
    if WHEN not in wording or (left is not None and left > timedelta(0)):
        return wording
    kept = [sentence for sentence in re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n+", wording) if WHEN not in sentence]
    return " ".join([*(list(filter(None, kept)) or ["A person has this."]), UNKNOWN if left is None else LATE])


def rough_time_left(left: timedelta) -> str:
    """The time left in words, always rounded up."""
    minutes = left.total_seconds() / 60
    if minutes <= 5:
        return "within a few minutes"
    if minutes <= 45:
        return f"within about {math.ceil(minutes / 5) * 5} minutes"
    if minutes <= 60:
        return "within about an hour"
    if minutes <= 36 * 60:
        return f"within about {math.ceil(minutes / 60)} hours"
    return f"within about {math.ceil(minutes / 1440)} days"


_WORDS = {
    "working": "Working on it…",
    "asking": "Getting a person for you…",
    "time": "This is waiting until a set time, and then carries on by itself.",
    "code": "Waiting for the requester to verify their email address.",
    "confirmation": "Waiting for the requester to confirm a change.",
    **ENDING_WORDS,
}


@dataclass(frozen=True)
class RequesterStatus:
    """While a person has it or any part of it, `wording` says so. `left` is the time until `expected_at`."""

    stage: str
    done: int = 0
    total: int = 0
    with_person: int = 0
    output: Any = None
    reason: str = ""
    by_practice_model: bool = False
    wording: str = ""
    expected_at: datetime | None = None
    left: timedelta = timedelta(0)
    question: Confirmation | CodeRequest | None = None

    @property
    def has_ended(self) -> bool:
        return self.stage in ENDED

    @property
    def is_attended(self) -> bool:
        """Whether a person has the request, or is being asked for."""
        return self.stage == "asking" or bool(self.wording)

    @property
    def is_far(self) -> bool:
        """Whether the answer is due so late that a time of day is shown."""
        return self.left >= CLOCK_TIME_FROM

    @property
    def around_when(self) -> tuple[str, str, str]:
        """The wording in three parts: before the expected time, that time in words, and after it."""
        before, has_time, after = self.wording.partition(WHEN)
        when = rough_time_left(self.left) if has_time else ""
        return before, when, after.replace(WHEN, when)

    @property
    def words(self) -> str:
        """The status as a sentence for the requester."""
        return "".join(self.around_when) if self.stage == "person" else _WORDS[self.stage]

    @property
    def mark(self) -> str:
        """A fingerprint that changes whenever there is something new to show."""
        return digest(
            f"{self.stage} {self.done} {self.total} {self.with_person} {self.around_when} {self.expected_at} "
            f"{self.question}"
        )[:16]


def requester_status(run: Run) -> RequesterStatus:
    if run.status == Status.SUCCEEDED:
        return RequesterStatus(run.status, output=run.output, by_practice_model=_used_practice_model(run))
    if run.has_ended:
        return RequesterStatus(run.status, reason=cancellation_notes([run.pk]).get(run.pk, ""))
    if run.waits_for == WaitsFor.PERSON:
        return _with_due_time(RequesterStatus("person"), run, [run.expected_at])
    if run.via == Via.CHAT and PauseRequest.objects.filter(run=run).exists():
        return RequesterStatus("asking")
    if question := question_for_requester(run):
        return RequesterStatus("code" if isinstance(question, CodeRequest) else "confirmation", question=question)
    if run.waits_for == WaitsFor.RUNS:
        return _status_from_children(run)
    return RequesterStatus("time" if run.waits_for == WaitsFor.TIME else "working")


def _with_due_time(status: RequesterStatus, run: Run, due: list[datetime | None]) -> RequesterStatus:
    """Add when the answer is due. It needs every case, so it is late if any is, and otherwise due with the last."""
    now, known = timezone.now(), [time for time in due if time]
    late = [time for time in known if time <= now]
    expected_at = min(late) if late else max(known) if len(known) == len(due) else None
    left = expected_at - now if expected_at else None
    wording = honest_wording(start_of(run.version.file).with_person.strip() or WITH_PERSON, left)
    return replace(status, wording=wording, expected_at=expected_at, left=left or timedelta(0))


def _status_from_children(run: Run) -> RequesterStatus:
    waiting = Run.objects.filter(status=Status.WAITING, waits_for=WaitsFor.PERSON, root=run)
    due = list(waiting.values_list("expected_at", flat=True))
    return _with_due_time(_status_from_items(run, len(due)), run, due) if due else _status_from_items(run, 0)


def _status_from_items(run: Run, with_person: int) -> RequesterStatus:
    """Count the latest step's child runs. The status is "person" only if all unfinished ones are with people."""
    step = run.children.order_by("-pk").values_list("step", flat=True).first() or ""
    if " " in step:  # a workflow that an agent uses as a tool, which is an inner step
        return RequesterStatus("person" if with_person else "working")
    items = run.children.filter(step=step).aggregate(total=Count("pk"), done=Count("pk", filter=Q(status__in=ENDED)))
    is_all_with_people = with_person >= max(items["total"] - items["done"], 1)
    return RequesterStatus("person" if is_all_with_people else "working", with_person=with_person, **items)


def reply_text(run: Run, reason: str, region: Region) -> str:
    """How an ended run answered, as text."""
    if run.status == Status.SUCCEEDED:
        return written(result_for_people(run.output, run, region), region) or _WORDS[run.status]
    return f"{_WORDS[run.status]} {reason}".strip()


def _used_practice_model(run: Run) -> bool:
    replies = Entry.objects.filter(type="model_replied", data__contains='"practice":true')
    return replies.filter(run=run).exists() or replies.filter(run__parent=run).exists()
