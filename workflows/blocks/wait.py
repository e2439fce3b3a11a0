from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from django.utils import timezone

from workflows.blocks.block import BlockResult, BlockSettings, missing_values_text
from workflows.engine.active import ActiveRun
from workflows.engine.events import TimerSet
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.references import references_in
from workflows.lib.timezones import time_zones
from workflows.lib.values import shorten

MAX_WAIT = timedelta(days=366)
_UNITS = {"seconds": "Seconds", "minutes": "Minutes", "hours": "Hours", "days": "Days"}


class Wait(BlockSettings):
    type_name = "wait"
    label = "Wait"
    explanation = "Pauses the run for a while, or until a date. It survives a restart."
    icon = "clock"
    group = "Flow"
    palette_order = 150
    waits_for_time = True

    how: Literal["for", "until"] = setting("for", "Wait", labels={"for": "For a while", "until": "Until a date"})
    amount: int = setting(5, "How long", when={"how": ["for"]}, between=(1, 100_000))
    unit: Literal["seconds", "minutes", "hours", "days"] = setting(
        "minutes", "In", labels=_UNITS, when={"how": ["for"]}
    )
    until: str = setting(
        "",
        "Date and time",
        "Such as 2030-12-31 or 2030-12-31 09:00. A time that has passed means no wait.",
        widget="template-line",
        when={"how": ["until"]},
        max_length=200,
    )
    zone: str = setting("UTC", "Time zone", source="time_zone", when={"how": ["until"]}, max_length=80)

    def run(self, active: ActiveRun) -> BlockResult:
        """Suspends the run until its time, unless that is past or the run simulates. A bad time goes to a person."""
        visit, now = active.visit, timezone.now()
        if visit.has_slept or (visit.decision and visit.decision.action != "resume"):
            return BlockResult({})
        filled = active.fill(self.until)
        try:
            if self.how == "until" and filled.missing:
                raise ValueError(missing_values_text(filled.missing, active.file))
            end = self._wake_time(filled.text, now)
        except ValueError as error:
            active.hand_off("errors", str(error), ("approve",))
        if end > now and not active.state.started.simulate:
            active.suspend(TimerSet(end.isoformat()))
        return BlockResult({})

    def summary(self) -> str:
        if self.how == "until":
            return f"Until {self.until}"
        return f"{self.amount} {self.unit[: -1 if self.amount == 1 else None]}"

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if self.how == "until" and self.zone not in time_zones():
            yield Problem("Choose a time zone.", setting="zone")
        elif self.how == "for" or not references_in(self.until):
            try:
                self._wake_time(self.until, timezone.now())
            except ValueError as error:
                yield Problem(str(error), setting="until" if self.how == "until" else "amount")

    def _wake_time(self, text: str, now: datetime) -> datetime:
        """`now` plus the amount, or the date in `text`. Raises ValueError if that is no date, or is too far ahead."""
        if self.how == "for":
            end = now + timedelta(**{self.unit: self.amount})
        else:
            try:
                end = datetime.fromisoformat(text.strip())
                end = (end if end.tzinfo else end.replace(tzinfo=ZoneInfo(self.zone))).astimezone(UTC)
            except (ValueError, OverflowError):
                raise ValueError(f"“{shorten(text, 60)}” is not a date such as 2030-12-31 09:00.") from None
        if end - now > MAX_WAIT:
            raise ValueError(f"A run can wait at most {MAX_WAIT.days} days.")
        return end
