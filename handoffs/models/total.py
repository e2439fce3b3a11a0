"""The dashboard's stored totals, and the requests behind each figure."""

from django.db import models

from workflows.fields import JsonText
from workflows.models import Run, Version, Workflow


class Span(models.TextChoices):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


class Uncounted(models.Model):
    """A request that has ended, and is not yet in the dashboard's totals."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return f"run {self.run_id}, to be counted"


class Cohort(models.Model):
    """What the dashboard can tell requests apart by."""

    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="+", db_index=False)
    version = models.ForeignKey(Version, models.PROTECT, related_name="+", db_index=False)
    policy = models.CharField(max_length=40)  # the ids of the default's version and the workflow's, as "3-0"
    teams = models.TextField(blank=True)  # the ids of those that a reader must all be in, as "2 7"

    class Meta:
        abstract = True


class Total(Cohort):
    """Sums for the requests that ended in one day, week or month. It names no run, and outlives them."""

    span = models.CharField(max_length=5, choices=Span.choices)
    start = models.DateField()
    counts = JsonText()

    class Meta:
        indexes = [
            models.Index(fields=["span", "start"], name="totals_by_time"),
            models.Index(fields=["workflow", "span", "start"], name="totals_of_workflow"),
        ]

    def __str__(self) -> str:
        return f"the {self.span} of {self.start}"


class Mark(Cohort):
    """Says that a request is one of those behind a figure."""

    pk = models.CompositePrimaryKey("run_id", "figure")
    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    figure = models.CharField(max_length=200)
    day = models.DateField()
    tokens = models.PositiveBigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["figure", "day", "run"], name="marks_by_figure"),
            models.Index(fields=["workflow", "figure", "day", "run"], name="marks_of_workflow"),
            models.Index(fields=["version", "figure", "day", "run"], name="marks_of_version"),
            models.Index(fields=["workflow", "policy", "figure", "day", "run"], name="marks_of_policy"),
        ]

    def __str__(self) -> str:
        return f"run {self.run_id}: {self.figure}"
