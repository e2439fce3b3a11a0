"""Counting working time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

_DAY, _MINUTE = timedelta(days=1), timedelta(minutes=1)


@dataclass(frozen=True)
class Hours:
    """A shift that does not close later than it opens runs into the next day. It belongs to the day it opens on."""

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
        left, shifts = minutes * _MINUTE, self._shifts(start.astimezone(UTC))
        while True:
            opens, closes = next(shifts)
            if left <= closes - opens:
                return opens + left
            left -= closes - opens

    def _shifts(self, start: datetime) -> Iterator[tuple[datetime, datetime]]:
        day = start.astimezone(ZoneInfo(self.zone)).date() - _DAY
        while True:
            if day.weekday() in self.days and day not in self.holidays:
                opens = max(start, self._when_clocks_reach(day, self.opens))
                closes = self._when_clocks_reach(day if self.closes > self.opens else day + _DAY, self.closes)
                if opens < closes:
                    yield opens, closes
            day += _DAY

    def _when_clocks_reach(self, day: date, at: time) -> datetime:
        """In UTC. A time that the clocks show twice is the first; one that they skip is the moment of the jump."""
        zone, wanted = ZoneInfo(self.zone), datetime.combine(day, at)
        moment = wanted.replace(tzinfo=zone).astimezone(UTC)
        while (moment - _MINUTE).astimezone(zone).replace(tzinfo=None) >= wanted:
            moment -= _MINUTE
        return moment
