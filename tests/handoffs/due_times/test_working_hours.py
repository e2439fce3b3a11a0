from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handoffs.due_times.policy import WorkingCalendar

pytestmark = pytest.mark.one_mode
STEP = timedelta(minutes=15)
WEEKDAYS = frozenset(range(5))
OFFICE = WorkingCalendar("Europe/London", WEEKDAYS, time(9), time(17), frozenset({date(2026, 4, 3), date(2026, 4, 6)}))
NIGHTS = WorkingCalendar("Europe/London", frozenset({5}), time(22), time(6))
# Clocks change by an hour, by half an hour, at midnight, and by a whole day.
CHANGES = [
    ("Europe/London", date(2026, 3, 29)),
    ("Europe/London", date(2026, 10, 25)),
    ("America/New_York", date(2026, 3, 8)),
    ("America/New_York", date(2026, 11, 1)),
    ("Australia/Lord_Howe", date(2026, 4, 5)),
    ("Australia/Lord_Howe", date(2026, 10, 4)),
    ("America/Santiago", date(2026, 4, 5)),
    ("America/Santiago", date(2026, 9, 6)),
    ("Pacific/Apia", date(2011, 12, 30)),
    ("Asia/Kathmandu", date(2026, 1, 1)),
]


@pytest.mark.parametrize(
    ("hours", "start", "minutes", "due"),
    [
        (WorkingCalendar(), "2026-03-28 23:10:07Z", 600, "2026-03-29 09:10:07Z"),
        (OFFICE, "2026-03-27 16:00Z", 120, "2026-03-30 10:00+01:00"),
        (OFFICE, "2026-03-27 16:00Z", 60, "2026-03-27 17:00Z"),
        (OFFICE, "2026-04-02 20:00Z", 30, "2026-04-07 09:30+01:00"),
        (NIGHTS, "2026-03-28 12:00Z", 8 * 60, "2026-04-04 23:00+01:00"),  # that night is seven hours long
        (NIGHTS, "2026-10-24 12:00Z", 9 * 60, "2026-10-25 06:00Z"),  # and this one nine
        (NIGHTS, "2026-01-04 03:00Z", 60, "2026-01-04 04:00Z"),
    ],
)
def test_only_working_time_counts(hours, start, minutes, due):
    assert hours.after(datetime.fromisoformat(start), minutes) == datetime.fromisoformat(due)


def by_watching_the_clock(hours, start, minutes):
    """A quarter of an hour at a time, by a wall clock that stands still instead of going back."""
    moment, wall = start - timedelta(hours=3), datetime.min
    while minutes:
        wall = max(wall, moment.astimezone(ZoneInfo(hours.zone)).replace(tzinfo=None))
        now, day = wall.time(), wall.date()
        if hours.opens < hours.closes:
            is_open = hours.opens <= now < hours.closes
        else:
            is_open, day = not hours.closes <= now < hours.opens, day - timedelta(days=now < hours.opens)
        if moment >= start and is_open and day.weekday() in hours.days and day not in hours.holidays:
            minutes -= 15
        moment += STEP
    return moment


quarters = st.builds(time, st.integers(0, 3) | st.integers(0, 23), st.sampled_from([0, 15, 30, 45]))


@settings(max_examples=400)
@given(
    st.sampled_from(CHANGES),
    st.frozensets(st.integers(0, 6), max_size=4),
    quarters,
    quarters,
    st.frozensets(st.integers(-3, 6), max_size=3),
    st.integers(-200, 60),
    st.integers(1, 100),
)
def test_it_agrees_with_watching_the_clock_across_clock_changes(change, off, opens, closes, holidays, offset, steps):
    zone, day = change
    hours = WorkingCalendar(
        zone, frozenset(range(7)) - off, opens, closes, frozenset(day + timedelta(n) for n in holidays)
    )
    start = datetime.combine(day, time(), UTC) + offset * STEP
    assert hours.after(start, steps * 15) == by_watching_the_clock(hours, start, steps * 15)
