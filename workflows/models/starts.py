"""Models for the ways a run starts (shared links, chats, webhooks, schedules), and for what is said to it meanwhile."""

import secrets

from django.db import models

from workflows.fields import JsonText
from workflows.models import requesters
from workflows.models.run import Run
from workflows.models.workflow import Workflow


def new_key() -> str:
    """A random key, for an address that nobody can guess."""
    return secrets.token_urlsafe(24)


class SharedLink(models.Model):
    """Opens a workflow's form or chat to people who are not signed in."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="links")
    page = models.CharField(max_length=8)
    key = models.CharField(max_length=32, unique=True, default=new_key)
    agreed = JsonText(default=list)  # the keys of the open tools that a builder lets any visitor use

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "page"], name="one_link_per_page")]

    def __str__(self) -> str:
        return f"the link to the {self.page}"


class DailyCap(models.Model):
    """What a workflow's shared links and webhook may spend in a day, and have spent on `day`. It outlives them."""

    workflow = models.OneToOneField(Workflow, models.CASCADE, primary_key=True, related_name="+")
    tokens = models.PositiveBigIntegerField(default=2_000_000)
    money = models.DecimalField(max_digits=11, decimal_places=2, null=True)
    day = models.DateField(null=True)
    spent = JsonText(default=dict)  # a PartsSpent
    turned_away = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"the daily cap of workflow {self.workflow_id}"


class Chat(models.Model):
    """One requester's conversation with a workflow. `key` tells their chats apart."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+", db_index=False)
    requester = models.CharField(max_length=requesters.MAX_LENGTH)
    key = models.CharField(max_length=32)
    title = models.CharField(max_length=80)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "requester", "key"], name="one_chat_per_key")]

    def __str__(self) -> str:
        return self.title


class Receipt(models.Model):
    """What lets a requester follow one run. In a chat it is one turn."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="receipt")
    key = models.CharField(max_length=32, unique=True, default=new_key)
    link = models.ForeignKey(SharedLink, models.SET_NULL, null=True, related_name="+")
    chat = models.ForeignKey(Chat, models.CASCADE, null=True, related_name="turns")
    message = models.TextField(blank=True)
    was_helpful = models.BooleanField(null=True)  # as the requester rated the answer

    def __str__(self) -> str:
        return f"the receipt for run {self.run_id}"


class Remark(models.Model):
    """One message between the requester and an operator. Its `run` is never a part of another."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="remarks", db_index=False)
    by = models.CharField(max_length=150, blank=True)  # the operator's name; empty for the requester
    text = models.TextField()
    key = models.CharField(max_length=64)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="one_remark_per_key")]
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"a remark in run {self.run_id}"


class PauseRequest(models.Model):
    """Someone wants this run to pause for a person. It stands, and holds the run's parts, until the decision."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    reason = models.TextField()
    by = models.CharField(max_length=150)

    def __str__(self) -> str:
        return f"the request to pause run {self.run_id}"


class Webhook(models.Model):
    workflow = models.OneToOneField(Workflow, models.CASCADE, related_name="webhook")
    key = models.CharField(max_length=32, unique=True, default=new_key)
    secret_digest = models.CharField(max_length=64)
    received_at = models.DateTimeField(null=True)
    last_run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    refused_at = models.DateTimeField(null=True)
    refusal = models.CharField(max_length=300, blank=True)

    def __str__(self) -> str:
        return f"the webhook of workflow {self.workflow_id}"


class Schedule(models.Model):
    workflow = models.OneToOneField(Workflow, models.CASCADE, related_name="schedule")
    timing = JsonText()
    input = JsonText()
    next_at = models.DateTimeField(null=True, db_index=True)  # None while it is paused
    last_run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    missed_at = models.DateTimeField(null=True)
    missed_because = models.CharField(max_length=300, blank=True)

    def __str__(self) -> str:
        return f"the schedule of workflow {self.workflow_id}"


class EmailCode(models.Model):
    """The latest code that was emailed for a request, as a keyed hash. `run` is never a part of another."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    address = models.CharField(max_length=254)
    digest = models.CharField(max_length=64)
    tries = models.PositiveSmallIntegerField(default=0)
    sent_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"the code for run {self.run_id}"
