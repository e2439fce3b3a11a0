"""Models for what agents remember between runs: lessons from operators, and requesters' preferences."""

from django.conf import settings
from django.db import models

from accounts.models import User
from workflows.models import requesters
from workflows.models.run import Run
from workflows.models.workflow import Workflow


class Lessons(models.QuerySet["Lesson"]):
    def visible_to(self, user: User) -> "Lessons":
        """The lessons that the user may read. Each quotes its run, so is as hidden as that until it is put into use."""
        # Only someone who may read both the lesson and its run can put it into use.
        may_read_source = models.Exists(Run.objects.visible_to(user).filter(pk=models.OuterRef("source")))
        was_given = models.Exists(LessonUse.objects.filter(lesson=models.OuterRef("pk")))
        return self.filter(
            models.Q(status=Lesson.Status.ACCEPTED) | models.Q(source=None) | may_read_source | was_given
        )


class Lesson(models.Model):
    """Guidance for one agent. It is given when each part of its situation that is filled in holds."""

    class Status(models.TextChoices):
        PROPOSED = "proposed", "Proposed"
        ACCEPTED = "accepted", "In use"
        RETIRED = "retired", "Retired"

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+", db_index=False)
    block = models.CharField(max_length=200)
    status = models.CharField(max_length=12, choices=Status.choices, default=Status.PROPOSED)
    text = models.TextField()

    request = models.TextField(blank=True)  # the request is like this one
    tool = models.CharField(max_length=200, blank=True)  # this tool has answered,
    is_error = models.BooleanField(default=False)  # with an error or with a result,
    reply = models.TextField(blank=True)  # like this one

    # Whose details it may never hold. Only a lesson that is in use outlives its run.
    source = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    proposed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    proposed_at = models.DateTimeField(auto_now_add=True)

    objects = Lessons.as_manager()

    class Meta:
        indexes = [models.Index(fields=["workflow", "block", "status"], name="lessons_by_agent")]

    def __str__(self) -> str:
        return f"lesson {self.pk}"


class LessonUse(models.Model):
    """Repeats a LessonGiven of the journal, for counting. The two are committed together."""

    lesson = models.ForeignKey(Lesson, models.CASCADE, related_name="uses", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    is_test = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["lesson", "run"], name="one_use_per_run")]

    def __str__(self) -> str:
        return f"lesson {self.lesson_id} in run {self.run_id}"


MAX_PREFERENCE_LENGTH = 120


class Preferences(models.QuerySet["Preference"]):
    def visible_to(self, user: User) -> "Preferences":
        """The preferences that the user may read. Each quotes the run in which it was said, so is as hidden as that."""
        may_read_source = models.Exists(Run.objects.visible_to(user).filter(pk=models.OuterRef("source")))
        return self.filter(models.Q(source=None) | may_read_source)


class Preference(models.Model):
    """One thing that a requester liked or disliked. `workflow` is the one they spoke to, never one of its tools."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+")
    requester = models.CharField(max_length=requesters.MAX_LENGTH)
    item = models.CharField(max_length=MAX_PREFERENCE_LENGTH)
    key = models.CharField(max_length=64)  # the same for every spelling of the item
    is_liked = models.BooleanField()
    source = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    objects = Preferences.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["requester", "workflow", "key"], name="one_preference_per_item")]

    def __str__(self) -> str:
        return f"preference {self.pk}"
