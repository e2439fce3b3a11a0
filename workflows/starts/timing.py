"""When a schedule is due."""

import calendar
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

REPEATS = {
    "minutes": "Every few minutes",
    "hourly": "Every hour",
    "daily": "Every day",
    "weekdays": "Monday to Friday",
    "weekly": "Every week",
    "monthly": "Every month",
}
INTERVALS = (1, 2, 5, 10, 15, 20, 30)
WEEKDAYS = dict(enumerate(calendar.day_name, 1))
LAST_DAY = 31
# Every month has these, so a monthly schedule never skips one.
DAYS = {day: f"Day {day}" for day in range(1, 29)} | {LAST_DAY: "The last day"}


@dataclass(frozen=True)
class Timing:
    repeat: str = "daily"
    zone: str = "UTC"
    interval: int = 15
    hour: int = 9
    minute: int = 0
    weekday: int = 1
    day: int = 1
    may_overlap: bool = False  # whether a run is due while the last one has not ended

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """Yield due times in UTC. One that the clocks skip comes at the gap's end; one that they repeat comes once."""
        moment = moment.astimezone(UTC)
        if self.repeat in ("minutes", "hourly"):
            # These keep their pace when the clocks change, so they are counted from the zone's offset in UTC.
            shift = int((moment.astimezone(ZoneInfo(self.zone)).utcoffset() or UTC.utcoffset(None)).total_seconds())
            step, first = (self.interval, 0) if self.repeat == "minutes" else (60, self.minute)
            yield from CronSim(f"{(first - shift // 60) % step}-59/{step} * * * *", moment)
            return
        for local in CronSim(
            f"{self.minute} {self.hour} {self._cron_date_fields()}", moment.astimezone(ZoneInfo(self.zone))
        ):
            # Asked during the second pass of a repeated hour, cronsim answers with a time in the first.
            if (time := local.astimezone(UTC)) > moment:
                yield time

    def _cron_date_fields(self) -> str:
        day = "L" if self.day == LAST_DAY else self.day
        days = {"daily": "* * *", "weekdays": "* * 1-5", "weekly": f"* * {self.weekday}", "monthly": f"{day} * *"}
        return days[self.repeat]

    def __str__(self) -> str:
        at = f"at {self.hour:02}:{self.minute:02}"
        return {
            "minutes": "Every minute" if self.interval == 1 else f"Every {self.interval} minutes",
            "hourly": f"Every hour at {self.minute} minutes past" if self.minute else "Every hour, on the hour",
            "weekly": f"Every {WEEKDAYS[self.weekday]} {at}",
            "monthly": f"{DAYS[self.day]} of every month {at}",
        }.get(self.repeat, f"{REPEATS[self.repeat]} {at}")
