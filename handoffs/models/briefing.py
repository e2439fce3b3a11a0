from datetime import timedelta

from django.db import models
from django.utils import timezone

TIMEOUT_SECONDS = 60  # that the model has for its answer
LOST_AFTER = timedelta(seconds=TIMEOUT_SECONDS + 15)


class Briefing(models.Model):
    """What a model wrote about a case. `tokens` adds up all attempts."""

    class State(models.TextChoices):
        QUEUED = "queued"
        WRITING = "writing"
        ENDED = "ended"

    handoff = models.OneToOneField("handoffs.Handoff", models.CASCADE, primary_key=True, related_name="+")
    state = models.CharField(max_length=8, choices=State.choices, default=State.QUEUED)
    since = models.DateTimeField(default=timezone.now)
    attempt = models.PositiveIntegerField(default=1)
    text = models.TextField(blank=True)
    suggestion = models.CharField(max_length=80, blank=True)
    reason = models.TextField(blank=True)
    failure = models.TextField(blank=True)
    model = models.TextField(blank=True)
    tokens = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return f"the briefing on case {self.pk}"

    @property
    def is_lost(self) -> bool:
        """Whether its message or its worker is gone. Nothing sweeps for that: a person can simply ask again."""
        return self.state != self.State.ENDED and timezone.now() - self.since > LOST_AFTER

    @property
    def is_coming(self) -> bool:
        """Whether it is still queued or being written."""
        return self.state != self.State.ENDED and not self.is_lost


class BriefingSettings(models.Model):
    """There is at most one. The empty `model` is the default model."""

    for_every_case = models.BooleanField(default=False)
    model = models.CharField(max_length=80, blank=True)

    def __str__(self) -> str:
        return "the settings of briefings"

    @classmethod
    def current(cls) -> "BriefingSettings":
        return cls.objects.filter(pk=1).first() or cls()
