from django.db import models

from accounts.models import User
from workflows.models import requesters
from workflows.models.run import Run
from workflows.models.workflow import Workflow

LONGEST_ITEM = 120


class Preferences(models.QuerySet["Preference"]):
    def visible_to(self, user: User) -> "Preferences":
        """It quotes the run in which it was said, so it is as hidden as that run."""
        may_read_source = models.Exists(Run.objects.visible_to(user).filter(pk=models.OuterRef("source")))
        return self.filter(models.Q(source=None) | may_read_source)


class Preference(models.Model):
    """One thing that a requester liked or disliked. `workflow` is the one they spoke to, never one of its tools."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+")
    requester = models.CharField(max_length=requesters.LONGEST)
    item = models.CharField(max_length=LONGEST_ITEM)
    key = models.CharField(max_length=64)  # the same for every spelling of the item
    is_liked = models.BooleanField()
    source = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    objects = Preferences.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["requester", "workflow", "key"], name="one_preference_per_item")]

    def __str__(self) -> str:
        return f"preference {self.pk}"
