"""Which requests a dashboard page is about, as its address says: the workflow, version, policy and period."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.urls import reverse
from django.utils import timezone
from django.utils.dateformat import format as format_date

from handoffs.models.total import Span
from workflows.models import Version, Workflow

DAY = timedelta(days=1)
# Each is a few bars of one span, so a page reads as many totals for a year as for a fortnight.
PERIODS = {
    "1d": ("1 day", Span.DAY, 1),
    "7d": ("7 days", Span.DAY, 7),
    "30d": ("30 days", Span.DAY, 30),
    "13w": ("13 weeks", Span.WEEK, 13),
    "12m": ("12 months", Span.MONTH, 12),
}
DEFAULT_PERIOD = "30d"


@dataclass(frozen=True)
class Period:
    span: Span
    starts: tuple[date, ...]  # of its bars

    @property
    def first(self) -> date:
        return self.starts[0]

    @property
    def last(self) -> date:
        return next_span_start(self.span, self.starts[-1]) - DAY

    @property
    def words(self) -> str:
        """The period's range of dates, as a page shows it."""
        if self.first == self.last:
            return format_date(self.first, "j M Y")
        first = format_date(self.first, "j M" if self.first.year == self.last.year else "j M Y")
        return f"{first} to {format_date(self.last, 'j M Y')}"

    def bar_label(self, start: date) -> str:
        day = format_date(start, "M Y" if self.span == Span.MONTH else "j M")
        return f"Week of {day}" if self.span == Span.WEEK else day

    def next_period_end(self) -> date:
        """Returns the last day of the period that follows."""
        start = self.starts[-1]
        for _ in range(len(self.starts) + 1):
            start = next_span_start(self.span, start)
        return start - DAY


def period_ending(name: str, until: date) -> Period:
    """Returns the period of the length that `name` has in PERIODS, whose last bar holds the day `until`."""
    _, span, bars = PERIODS[name]
    starts = [span_start(span, until)]
    while len(starts) < bars:
        starts.append(span_start(span, starts[-1] - DAY))
    return Period(span, tuple(reversed(starts)))


def span_start(span: str, day: date) -> date:
    if span == Span.MONTH:
        return day.replace(day=1)
    return day - DAY * day.weekday() if span == Span.WEEK else day


def next_span_start(span: Span, start: date) -> date:
    return span_start(span, start + DAY * {Span.DAY: 1, Span.WEEK: 7, Span.MONTH: 31}[span])


POLICY_PATTERN = r"\A[0-9]{1,18}-[0-9]{1,18}\Z"


def day_field() -> forms.DateField:
    within = [MinValueValidator(date(2000, 1, 1)), MaxValueValidator(date(2999, 12, 31))]
    return forms.DateField(required=False, input_formats=["%Y-%m-%d"], validators=within)


@dataclass(frozen=True)
class Selection:
    workflow: Workflow | None = None
    version: Version | None = None
    policy: str = ""
    length: str = DEFAULT_PERIOD
    until: date | None = None  # None follows today

    @cached_property
    def period(self) -> Period:
        return period_ending(self.length, self.until or timezone.now().date())

    @property
    def fields(self) -> dict[str, object]:
        """The selection's query parameters that have a value."""
        named = {
            "workflow": self.workflow and self.workflow.pk,
            "version": self.version and self.version.pk,
            "policy": self.policy,
            "period": self.length,
            "until": self.until,
        }
        return {name: value for name, value in named.items() if value}

    def dashboard_url(self, **changes: object) -> str:
        return f"{reverse('dashboard')}?{self.query(**changes)}"

    def query(self, **changes: object) -> str:
        """Returns the selection as a query string, with these parameters changed."""
        return urlencode({name: value for name, value in (self.fields | changes).items() if value})

    def runs_url(self, figure: str, **changes: object) -> str:
        """Returns the address of the list of runs that a figure counts."""
        return f"{self._runs_path}?{self.query(figure=figure, **changes)}"

    @cached_property
    def _runs_path(self) -> str:
        return reverse("dashboard_runs")


class DashboardFilters(forms.Form):
    """The dashboard's filters. What is not valid is left out, and the page says so."""

    workflow = forms.ModelChoiceField(Workflow.objects.only("name", "published"), required=False)
    version = forms.ModelChoiceField(Version.objects.exclude(number=None).defer("content"), required=False)
    policy = forms.RegexField(POLICY_PATTERN, required=False)
    period = forms.ChoiceField(choices=[(name, name) for name in PERIODS], required=False)
    until = day_field()

    def clean(self) -> dict[str, Any]:
        """Rejects a version that is not of the chosen workflow, and a policy with no workflow."""
        workflow, version = self.cleaned_data.get("workflow"), self.cleaned_data.get("version")
        if version and not (workflow and version.workflow_id == workflow.pk):
            self.add_error("version", "It is a version of another workflow.")
        if self.cleaned_data.get("policy") and not workflow:
            self.add_error("policy", "It needs a workflow.")
        return self.cleaned_data

    def selection(self) -> Selection:
        self.is_valid()
        data: Mapping[str, Any] = self.cleaned_data
        length = data.get("period") or DEFAULT_PERIOD
        return Selection(data.get("workflow"), data.get("version"), data.get("policy", ""), length, data.get("until"))
