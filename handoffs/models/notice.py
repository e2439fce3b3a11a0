import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone

from accounts.models import Team
from handoffs.models.handoff import Handoff
from workflows.fields import JsonText
from workflows.models import Connection


class Kind(models.TextChoices):
    OPENED = "opened", "A new case arrives"
    ASSIGNED = "assigned", "A case is assigned to me"
    MENTIONED = "mentioned", "I am mentioned in a note"
    REQUESTER_WROTE = "requester_wrote", "A requester writes"
    OVERDUE = "overdue", "A case is overdue"
    TIMED_OUT = "timed_out", "A case times out"


class Mailer(models.Model):
    """At most one row: the connection that notices are emailed through. Without it, none are."""

    connection = models.ForeignKey(Connection, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return "notices by email"


class Subscription(models.Model):
    """Where notices go outside Handrail: a person's email, or a webhook."""

    class Way(models.TextChoices):
        EMAIL = "email"
        SIGNED = "signed"
        SLACK = "slack"

    way = models.CharField(max_length=8, choices=Way.choices)
    kinds = JsonText(default=list)
    address = models.TextField()  # of a webhook, only its host
    person = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    name = models.CharField(max_length=80, blank=True)
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="+")  # whose cases a webhook gets
    encrypted_url = models.TextField(blank=True)
    encrypted_secret = models.TextField(blank=True)
    quiet_until = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name or self.address


class Delivery(models.Model):
    """One message, and the attempts to send it. Its id is the one that its receiver sees."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    subscription = models.ForeignKey(Subscription, models.CASCADE, related_name="deliveries")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    due_at = models.DateTimeField(null=True, db_index=True)  # None once it is given up; one that is sent is deleted
    tries = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"a notice to {self.subscription}"


class Notice(models.Model):
    """For a `person`'s own list, or to be sent to a `subscription`. The case's words are not copied here."""

    handoff = models.ForeignKey(Handoff, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind.choices)
    words = models.CharField(max_length=200)  # what happened, such as "Assigned to you by Sam"
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+", db_index=False)
    is_read = models.BooleanField(default=False)
    subscription = models.ForeignKey(Subscription, models.CASCADE, null=True, related_name="+", db_index=False)
    delivery = models.ForeignKey(Delivery, models.CASCADE, null=True, related_name="notices", db_index=False)

    class Meta:
        indexes = [
            models.Index(fields=["person", "-id"], name="notices_by_person"),
            models.Index(fields=["person", "-id"], condition=models.Q(is_read=False), name="unread_notices"),
            models.Index(fields=["delivery", "subscription"], name="notices_to_send"),
        ]

    def __str__(self) -> str:
        return f"{self.words}: case {self.handoff_id}"


class Holder(models.Model):
    """Who had an open case when people were last told of it, so that only a real change is announced."""

    handoff = models.OneToOneField(Handoff, models.CASCADE, primary_key=True, related_name="+")
    team_number = models.BigIntegerField(null=True)
    assignee_number = models.BigIntegerField(null=True)

    def __str__(self) -> str:
        return f"the holder of case {self.pk}"
