"""What workers share while a model or a service limits their rate. Both tables are empty at other times."""

from django.db import models

from workflows.fields import JsonText
from workflows.models.run import Run


class SharedPace(models.Model):
    """The fields of a `workflows.llm.pace.Pace`. Its row is locked while a slot is booked."""

    key = models.CharField(max_length=64, primary_key=True)
    state = JsonText()

    def __str__(self) -> str:
        return f"the pace of {self.key}"


class PacedRequest(models.Model):
    """A run's request that is waiting for a slot. Its times are Unix times, as a pace's are."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    key = models.CharField(max_length=64)
    name = models.TextField()  # of the model or service, to begin a sentence
    is_urgent = models.BooleanField(default=False)
    place = models.FloatField()  # in the line, where the lowest is first
    since = models.FloatField()
    refusals = models.PositiveIntegerField(default=0)
    not_before = models.FloatField(default=0)
    called_at = models.FloatField(null=True)  # when its turn came

    class Meta:
        indexes = [models.Index(fields=["key", "-is_urgent", "place"], name="paced_requests_in_line")]

    def __str__(self) -> str:
        return f"a paced request of run {self.run_id}"
