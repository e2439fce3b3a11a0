"""Which requests a page is about, as its address says."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.urls import reverse
from django.utils import timezone

from console.dashboard.periods import PERIODS, USUAL, Period, period_of
from workflows.models import Version, Workflow

POLICY = r"\A[0-9]{1,18}-[0-9]{1,18}\Z"


def day_field() -> forms.DateField:
    within = [MinValueValidator(date(2000, 1, 1)), MaxValueValidator(date(2999, 12, 31))]
    return forms.DateField(required=False, input_formats=["%Y-%m-%d"], validators=within)


@dataclass(frozen=True)
class Selection:
    workflow: Workflow | None = None
    version: Version | None = None
    policy: str = ""
    length: str = USUAL
    until: date | None = None  # None follows today

    @cached_property
    def period(self) -> Period:
        return period_of(self.length, self.until or timezone.now().date())

    @property
    def fields(self) -> dict[str, object]:
        named = {
            "workflow": self.workflow and self.workflow.pk,
            "version": self.version and self.version.pk,
            "policy": self.policy,
            "period": self.length,
            "until": self.until,
        }
        return {name: value for name, value in named.items() if value}

    def address(self, **changes: object) -> str:
        """Of the dashboard."""
        return f"{reverse('dashboard')}?{self.query(**changes)}"

    def query(self, **changes: object) -> str:
        return urlencode({name: value for name, value in (self.fields | changes).items() if value})

    def behind(self, figure: str, **changes: object) -> str:
        """The address of the runs behind a figure."""
        return f"{self._runs_address}?{self.query(figure=figure, **changes)}"

    @cached_property
    def _runs_address(self) -> str:
        return reverse("dashboard_runs")


class Filters(forms.Form):
    """What is not valid is left out, and the page says so."""

    workflow = forms.ModelChoiceField(Workflow.objects.only("name", "published"), required=False)
    version = forms.ModelChoiceField(Version.objects.exclude(number=None).defer("content"), required=False)
    policy = forms.RegexField(POLICY, required=False)
    period = forms.ChoiceField(choices=[(name, name) for name in PERIODS], required=False)
    until = day_field()

    def clean(self) -> dict[str, Any]:
        workflow, version = self.cleaned_data.get("workflow"), self.cleaned_data.get("version")
        if version and not (workflow and version.workflow_id == workflow.pk):
            self.add_error("version", "It is a version of another workflow.")
        if self.cleaned_data.get("policy") and not workflow:
            self.add_error("policy", "It needs a workflow.")
        return self.cleaned_data

    def selection(self) -> Selection:
        self.is_valid()
        given: Mapping[str, Any] = self.cleaned_data
        length = given.get("period") or USUAL
        return Selection(
            given.get("workflow"), given.get("version"), given.get("policy", ""), length, given.get("until")
        )
