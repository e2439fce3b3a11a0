from django.db import models
from django.utils import timezone


class Retention(models.Model):
    """At most one row. Without it, runs are kept for ever."""

    days = models.PositiveIntegerField()
    next_at = models.DateTimeField(default=timezone.now)  # when a worker next looks for old runs
    unreported = models.PositiveIntegerField(default=0)  # runs removed since the last entry in the audit log

    def __str__(self) -> str:
        return f"runs are kept for {self.days} days"
