"""All that a requester may learn of a run. Their pages and the webhook's replies are made from this alone."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone

from accounts.secrets import digest
from workflows.blocks.start import WHEN, WITH_PERSON, start_of
from workflows.engine.children import words_for_requester
from workflows.lib.values import as_text
from workflows.models import ENDED, Entry, Run, Status, Via, WaitsFor
from workflows.models.starts import PauseRequest
from workflows.starts.expecting import FAR, honest, roughly

_WORDS = {
    "working": "Working on it…",
    "asking": "Getting a person for you…",
    "time": "This is waiting until a set time, and then carries on by itself.",
    "succeeded": "Done.",
    "failed": "Sorry, this could not be finished.",
    "cancelled": "This request was cancelled.",
}


@dataclass(frozen=True)
class Standing:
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

    @property
    def has_ended(self) -> bool:
        return self.stage in ENDED

    @property
    def is_attended(self) -> bool:
        return self.stage == "asking" or bool(self.wording)

    @property
    def is_far(self) -> bool:
        return self.left >= FAR

    @property
    def around_when(self) -> tuple[str, str, str]:
        before, has_time, after = self.wording.partition(WHEN)
        when = roughly(self.left) if has_time else ""
        return before, when, after.replace(WHEN, when)

    @property
    def words(self) -> str:
        return "".join(self.around_when) if self.stage == "person" else _WORDS[self.stage]

    @property
    def mark(self) -> str:
        """Changes whenever there is something new to show."""
        return digest(
            f"{self.stage} {self.done} {self.total} {self.with_person} {self.around_when} {self.expected_at}"
        )[:16]


def standing_of(run: Run) -> Standing:
    if run.status == Status.SUCCEEDED:
        return Standing(run.status, output=run.output, by_practice_model=_used_practice_model(run))
    if run.has_ended:
        return Standing(run.status, reason=words_for_requester([run.pk]).get(run.pk, ""))
    if run.waits_for == WaitsFor.PERSON:
        return _promised(Standing("person"), run, [run.expected_at])
    if run.via == Via.CHAT and PauseRequest.objects.filter(run=run).exists():
        return Standing("asking")
    if run.waits_for == WaitsFor.RUNS:
        return _of_parts(run)
    return Standing(run.waits_for or "working")


def _promised(standing: Standing, run: Run, due: list[datetime | None]) -> Standing:
    """The answer needs every case, so it is late if any is, and otherwise due with the last."""
    now, known = timezone.now(), [time for time in due if time]
    late = [time for time in known if time <= now]
    expected_at = min(late) if late else max(known) if len(known) == len(due) else None
    left = expected_at - now if expected_at else None
    wording = honest(start_of(run.version.file).with_person.strip() or WITH_PERSON, left)
    return replace(standing, wording=wording, expected_at=expected_at, left=left or timedelta(0))


def _of_parts(run: Run) -> Standing:
    waiting = Run.objects.filter(status=Status.WAITING, waits_for=WaitsFor.PERSON, root=run)
    due = list(waiting.values_list("expected_at", flat=True))
    return _promised(_progress(run, len(due)), run, due) if due else _progress(run, 0)


def _progress(run: Run, with_person: int) -> Standing:
    step = run.children.order_by("-pk").values_list("step", flat=True).first() or ""
    if " " in step:  # a workflow that an agent uses as a tool, which is an inner step
        return Standing("person" if with_person else "working")
    items = run.children.filter(step=step).aggregate(total=Count("pk"), done=Count("pk", filter=Q(status__in=ENDED)))
    is_all_with_people = with_person >= max(items["total"] - items["done"], 1)
    return Standing("person" if is_all_with_people else "working", with_person=with_person, **items)


def reply_of(run: Run, reason: str) -> str:
    """How an ended run answered, as text."""
    if run.status == Status.SUCCEEDED:
        return as_text(run.output) or _WORDS[run.status]
    return f"{_WORDS[run.status]} {reason}".strip()


def _used_practice_model(run: Run) -> bool:
    replies = Entry.objects.filter(type="model_replied", data__contains='"practice":true')
    return replies.filter(run=run).exists() or replies.filter(run__parent=run).exists()
