"""A case, and the rows that belong to it: notes, who has it open, and what finds it again as a similar case."""

from django.conf import settings
from django.db import models
from django.db.models.functions import Coalesce

from accounts.models import Team, User
from workflows.models import Run, Workflow
from workflows.models.memories import Lesson


class Priority(models.IntegerChoices):
    URGENT = 1
    HIGH = 2
    NORMAL = 3
    LOW = 4


# The order of the queue. Unlike NULLS LAST, this can be read from an index in SQLite too.
QUEUE_ORDER = (models.F("priority"), Coalesce("due_at", "created_at"), models.F("id"))


class Handoffs(models.QuerySet["Handoff"]):
    def visible_to(self, user: User) -> "Handoffs":
        """Keep the cases that the user may see; a builder has only test runs'. Every page, route and socket uses it."""
        if user.is_admin:
            return self
        if not user.operates:
            return self.filter(is_test=True)
        return self.filter(models.Q(is_limited=False) | models.Q(team__in=user.teams.values("pk")))


class Handoff(models.Model):
    """A pause, as the inbox lists it. All that it shows is derived from the run's journal up to `seq`."""

    class Status(models.TextChoices):
        OPEN = "open"
        DECIDED = "decided"
        CANCELLED = "cancelled"  # the run was cancelled from outside the case

    run = models.ForeignKey(Run, models.CASCADE, related_name="handoffs", db_index=False)
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="+", db_index=False)
    seq = models.PositiveIntegerField()
    status = models.CharField(max_length=12, choices=Status.choices, default=Status.OPEN)
    kind = models.CharField(max_length=32)
    headline = models.TextField()
    is_test = models.BooleanField(default=False)  # it is its builder's to decide, and stays out of the inbox
    created_at = models.DateTimeField(auto_now_add=True)
    action = models.CharField(max_length=12, blank=True)
    edits = models.TextField(blank=True, db_default="", default="")  # to the call that was approved, as "amount 77 → 7"
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    closed_at = models.DateTimeField(null=True)
    was_needed = models.BooleanField(null=True)  # in the opinion of whoever decided it

    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+", db_index=False)
    is_limited = models.BooleanField(default=False)  # to its team, and to admins
    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False)
    priority = models.PositiveSmallIntegerField(choices=Priority.choices, default=Priority.NORMAL)
    due_at = models.DateTimeField(null=True)
    snoozed_until = models.DateTimeField(null=True)
    cause = models.CharField(max_length=300, blank=True)  # the service or model that failed it, if one did

    objects = Handoffs.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["status", "id"], name="handoffs_by_status"),
            models.Index(fields=["-closed_at"], name="handoffs_by_closing"),
            models.Index(fields=["workflow", "-closed_at"], name="handoffs_of_workflow"),
            models.Index(fields=["kind", "-closed_at"], name="handoffs_of_kind"),
            models.Index(models.F("status"), *QUEUE_ORDER, name="handoffs_by_urgency"),
            models.Index(models.F("status"), models.F("assignee"), *QUEUE_ORDER, name="handoffs_by_assignee"),
            models.Index(fields=["status", "team"], name="handoffs_by_team"),
            models.Index(fields=["status", "due_at"], name="handoffs_by_due_time"),
            models.Index(fields=["status", "snoozed_until"], name="handoffs_by_snooze"),
            models.Index(fields=["status", "cause"], name="handoffs_by_cause"),
        ]
        constraints = [models.UniqueConstraint(fields=["run", "seq"], name="one_handoff_per_pause")]

    def __str__(self) -> str:
        return f"case {self.pk}"

    @property
    def is_open(self) -> bool:
        return self.status == self.Status.OPEN


class Note(models.Model):
    """A note between operators. It is kept apart from the journal, from which all that others see is made."""

    handoff = models.ForeignKey(Handoff, models.CASCADE, related_name="notes")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    text = models.TextField()
    mentioned = models.JSONField(default=list)  # names, as they were at the time
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"note {self.pk}"


class Presence(models.Model):
    """Someone has a case open. It is in the database so that every web process knows."""

    handoff = models.ForeignKey(Handoff, models.CASCADE, related_name="+", db_index=False)
    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    seen_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["handoff", "person"], name="one_presence_per_person")]

    def __str__(self) -> str:
        return f"presence {self.pk}"


class Situation(models.Model):
    """A case that a person decided, cut down to what finds it again when a like one comes."""

    handoff = models.OneToOneField(Handoff, models.CASCADE, primary_key=True, related_name="situation")
    cause = models.CharField(max_length=32)  # a digest of the workflow, the block, the trigger and the tool
    request_terms = models.TextField(blank=True)
    reply_terms = models.TextField(blank=True)
    words = models.TextField(blank=True)  # the start of what the person wrote
    lesson = models.ForeignKey(Lesson, models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["cause", "-handoff"], name="situations_by_cause")]

    def __str__(self) -> str:
        return f"the situation of case {self.handoff_id}"
