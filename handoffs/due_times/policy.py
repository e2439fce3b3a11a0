"""The working hours and each priority's deadline, as an admin has set them."""

from collections.abc import Sequence
from datetime import date

from django.db import transaction
from django.forms.models import model_to_dict

from accounts import audit
from accounts.models import User
from handoffs.due_times.hours import Hours
from handoffs.models import Priority
from handoffs.models.deadline import Deadline, WorkingHours

USUAL_WORDS = "Nobody was able to look at this in time. Please ask again if you still need it."
_USUAL_MINUTES: dict[int, tuple[int, int]] = {
    Priority.URGENT: (30, 60),
    Priority.HIGH: (2 * 60, 4 * 60),
    Priority.NORMAL: (8 * 60, 24 * 60),
    Priority.LOW: (24 * 60, 24 * 60),
}


def stored_hours() -> WorkingHours:
    return WorkingHours.objects.filter(pk=1).first() or WorkingHours(pk=1)


def working_hours() -> Hours:
    row = stored_hours()
    holidays = frozenset(map(date.fromisoformat, row.holidays.split()))
    return Hours(row.zone, frozenset(map(int, row.days)), row.opens, row.closes, holidays)


def deadline_for(priority: int) -> Deadline:
    due, grace = _USUAL_MINUTES[priority]
    stored = Deadline.objects.select_related("team").filter(pk=priority).first()
    return stored or Deadline(priority=priority, due_minutes=due, grace_minutes=grace, words=USUAL_WORDS)


@transaction.atomic
def set_due_times(hours: WorkingHours, deadlines: Sequence[Deadline], *, by: User | None) -> None:
    """Open cases keep the due times that their requesters were told."""
    pairs: list[tuple[WorkingHours | Deadline, WorkingHours | Deadline]] = [(stored_hours(), hours)]
    for before, after in (*pairs, *((deadline_for(one.priority), one) for one in deadlines)):
        was = model_to_dict(before)
        if changed := [name for name in was if model_to_dict(after)[name] != was[name]]:
            after.save()
            told = {name: {"was": getattr(before, name), "now": getattr(after, name)} for name in changed}
            audit.record(by, "due_times.changed", after, **told)
