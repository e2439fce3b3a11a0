"""The working hours and each priority's deadline, as an admin has set them, and counting working time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.db import transaction
from django.forms.models import model_to_dict

from accounts import audit
from accounts.models import User
from handoffs.models import Priority
from handoffs.models.deadline import Deadline, WorkingHours

_DAY, _MINUTE = timedelta(days=1), timedelta(minutes=1)


@dataclass(frozen=True)
class WorkingCalendar:
    """Weekly shifts. One that does not close later than it opens runs into the next day, and belongs to the first."""

    zone: str = "UTC"
    days: frozenset[int] = frozenset(range(7))  # Monday is 0
    opens: time = time()
    closes: time = time()
    holidays: frozenset[date] = frozenset()

    def __post_init__(self) -> None:
        if not self.days & set(range(7)):
            raise ValueError("Working hours need a working day.")

    def after(self, start: datetime, minutes: int) -> datetime:
        """The first moment at which this much working time has passed."""
        left, shifts = minutes * _MINUTE, self._shifts_from(start.astimezone(UTC))
        while True:
            opens, closes = next(shifts)
            if left <= closes - opens:
                return opens + left
            left -= closes - opens

    def _shifts_from(self, start: datetime) -> Iterator[tuple[datetime, datetime]]:
        """Yield each shift's opening and closing time, without end. A shift under way at `start` opens then."""
        day = start.astimezone(ZoneInfo(self.zone)).date() - _DAY
        while True:
            if day.weekday() in self.days and day not in self.holidays:
                opens = max(start, self._local_to_utc(day, self.opens))
                closes = self._local_to_utc(day if self.closes > self.opens else day + _DAY, self.closes)
                if opens < closes:
                    yield opens, closes
            day += _DAY

    def _local_to_utc(self, day: date, at: time) -> datetime:
        """Convert a local time to UTC. One shown twice is the first; one that is skipped is the moment of the jump."""
        zone, wanted = ZoneInfo(self.zone), datetime.combine(day, at)
        moment = wanted.replace(tzinfo=zone).astimezone(UTC)
        while (moment - _MINUTE).astimezone(zone).replace(tzinfo=None) >= wanted:
            moment -= _MINUTE
        return moment


DEFAULT_REASON = "Nobody was able to look at this in time. Please ask again if you still need it."
_DEFAULT_MINUTES: dict[int, tuple[int, int]] = {
    Priority.URGENT: (30, 60),
    Priority.HIGH: (2 * 60, 4 * 60),
    Priority.NORMAL: (8 * 60, 24 * 60),
    Priority.LOW: (24 * 60, 24 * 60),
}


def stored_hours() -> WorkingHours:
    return WorkingHours.objects.filter(pk=1).first() or WorkingHours(pk=1)


def working_hours() -> WorkingCalendar:
    row = stored_hours()
    holidays = frozenset(map(date.fromisoformat, row.holidays.split()))
    return WorkingCalendar(row.zone, frozenset(map(int, row.days)), row.opens, row.closes, holidays)


def deadline_for(priority: int) -> Deadline:
    due, grace = _DEFAULT_MINUTES[priority]
    stored = Deadline.objects.select_related("team").filter(pk=priority).first()
    return stored or Deadline(priority=priority, due_minutes=due, grace_minutes=grace, words=DEFAULT_REASON)


@transaction.atomic
def set_due_times(hours: WorkingHours, deadlines: Sequence[Deadline], *, by: User | None) -> None:
    """Save and audit the hours and deadlines. Open cases keep the due times that their requesters were told."""
    pairs: list[tuple[WorkingHours | Deadline, WorkingHours | Deadline]] = [(stored_hours(), hours)]
    for before, after in (*pairs, *((deadline_for(new.priority), new) for new in deadlines)):
        was = model_to_dict(before)
        if changed := [name for name in was if model_to_dict(after)[name] != was[name]]:
            after.save()
            details = {name: {"was": getattr(before, name), "now": getattr(after, name)} for name in changed}
            audit.record(by, "due_times.changed", after, **details)
