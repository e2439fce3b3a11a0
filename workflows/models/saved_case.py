from django.db import models

from workflows.fields import JsonText
from workflows.models import requesters
from workflows.models.run import Run
from workflows.models.workflow import Version, Workflow


class SavedCase(models.Model):
    """A test case: what a past run was given, what people decided in it, and how it should go when run again."""

    class Changes(models.TextChoices):
        EQUALS = "equals", "The same changes, with exactly the same values"
        VALUES = "values", "The same changes and figures; a model may reword"
        TOOLS = "tools", "The same changes, with any values"
        ANY = "any", "Any changes"

    class Result(models.TextChoices):
        EQUALS = "equals", "Exactly the same result"
        VALUES = "values", "The same result and figures; a model may reword"
        CONTAINS = "contains", "A result that contains certain words"
        ANY = "any", "Any result"

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="cases")
    name = models.CharField(max_length=120)
    source = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    requester = models.CharField(max_length=requesters.MAX_LENGTH, blank=True)  # its source's, which it may outlive
    verified = JsonText(null=True)  # that requester's id, email and name, if someone vouched for them
    input = JsonText()
    history = JsonText(null=True)
    earlier_writes = JsonText(null=True)  # of those turns, so that a repeat, a doubt or a sum is one in a re-run too
    decisions = JsonText(default=list)

    expected = JsonText()  # a trials.outcome.Outcome
    same_path = models.BooleanField(default=True)
    same_ending = models.BooleanField(default=True)
    changes = models.CharField(max_length=10, choices=Changes.choices, default=Changes.VALUES)
    result = models.CharField(max_length=10, choices=Result.choices, default=Result.VALUES)
    phrases = models.TextField(blank=True)
    # What differs on each run: figures as `expected` writes them, and the names of whole values.
    varying_figures = JsonText(default=list)
    varying_fields = JsonText(default=list)

    # The latest try. It is under way until it has an `outcome`, or a `refusal` that says why it could not start.
    tried_on = models.ForeignKey(Version, models.SET_NULL, null=True, related_name="+")
    rerun = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="+")
    outcome = JsonText(null=True)
    refusal = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.name

    @property
    def as_audited(self) -> str:
        """What the audit log calls it. Not its name, which begins as the requester's words: the log erases nothing."""
        return f"test case {self.pk}"
