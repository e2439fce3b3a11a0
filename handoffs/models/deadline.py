from datetime import time

from django.db import models

from accounts.models import Team
from handoffs.models.handoff import Handoff, Priority


class WorkingHours(models.Model):
    """At most one row. Without it, every hour counts."""

    zone = models.CharField(max_length=64, default="UTC")
    days = models.CharField(max_length=7, default="0123456")  # Monday is 0
    opens = models.TimeField(default=time())
    closes = models.TimeField(default=time())
    holidays = models.TextField(blank=True)  # an ISO date on each line

    def __str__(self) -> str:
        return "working hours"


class Outcome(models.TextChoices):
    WAIT = "wait", "Keep waiting, and remind"
    REJECT = "reject", "Reject, where it can be"
    CANCEL = "cancel", "Cancel the run"


class Deadline(models.Model):
    """What an admin has set for one priority. Its minutes are working time."""

    priority = models.PositiveSmallIntegerField(choices=Priority.choices, primary_key=True)
    due_minutes = models.PositiveIntegerField()
    team = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="+")  # to escalate to; None is the admins
    grace_minutes = models.PositiveIntegerField()  # from the escalation to the outcome, and between reminders
    outcome = models.CharField(max_length=8, choices=Outcome.choices, default=Outcome.WAIT)
    words = models.TextField(blank=True)  # given with a rejection or a cancellation

    def __str__(self) -> str:
        return f"due time for {self.get_priority_display().lower()} cases"


class Clock(models.Model):
    """How far a case has got towards its outcome. It changes only while the case's row is locked."""

    handoff = models.OneToOneField(Handoff, models.CASCADE, primary_key=True, related_name="clock")
    priority = models.PositiveSmallIntegerField()  # that the due time was worked out for
    next_at = models.DateTimeField(null=True)  # None once the case is closed
    escalated_at = models.DateTimeField(null=True)
    escalated_to = models.CharField(max_length=80, blank=True)  # a team's name; empty for the admins

    class Meta:
        indexes = [models.Index(fields=["next_at"], condition=models.Q(next_at__isnull=False), name="running_clocks")]

    def __str__(self) -> str:
        return f"the clock of case {self.pk}"
