"""Models for runs and their journals, with the team limits that decide who may see them."""

import uuid
from collections.abc import Collection

from django.conf import settings
from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone

from accounts.models import Team, User
from workflows.fields import JsonText
from workflows.models import requesters
from workflows.models.resources import Upload
from workflows.models.workflow import Version, Workflow

MAX_RUN_DEPTH = 4  # as deep as runs can start runs
_LISTED = models.Q(is_item=False)
_IN_QUEUE = models.Q(status="queued", due_at__isnull=False)


class Status(models.TextChoices):
    QUEUED = "queued", "Queued"
    RUNNING = "running", "Running"
    WAITING = "waiting", "Waiting"
    SUCCEEDED = "succeeded", "Finished"
    FAILED = "failed", "Failed"
    CANCELLED = "cancelled", "Cancelled"


ENDED = (Status.SUCCEEDED, Status.FAILED, Status.CANCELLED)


class WaitsFor(models.TextChoices):
    PERSON = "person", "With a person"
    TIME = "time", "Waiting for a time"
    RUNS = "runs", "Waiting for its parts"
    LIMIT = "limit", "Waiting for its turn"  # within the rate limit of a model or a service
    REQUESTER = "requester", "Waiting for the requester"  # to give a code, or to confirm a change


class Via(models.TextChoices):
    FORM = "form", "Form"
    CHAT = "chat", "Chat"
    WEBHOOK = "webhook", "Webhook"
    SCHEDULE = "schedule", "Schedule"
    API = "api", "API"


class RunPriority(models.IntegerChoices):
    """The lowest starts first."""

    AWAITED = 0, "Someone is waiting for its reply"
    SOON = 1, "Just decided, or a saved test case"
    BACKGROUND = 2, "Nobody is waiting"


class Runs(models.QuerySet["Run"]):
    def visible_to(self, user: User) -> "Runs":
        """The runs that the user may see: one must be in each limiting team. Every page, route and socket uses it."""
        return self if user.is_admin else self.filter(_not_limited_by(Limit.objects.exclude(team__in=user.teams.all())))

    def followed_by(self, user: User) -> "Runs":
        """The runs whose status and result the user may have: whoever started a run is owed its answer."""
        if user.is_admin:
            return self
        is_own = models.Q(started_by=user, parent=None)
        return self.filter(is_own | _not_limited_by(Limit.objects.exclude(team__in=user.teams.all())))

    def families(self, roots: "Collection[int] | models.QuerySet[Run]") -> "Runs":
        """These top-level runs, each with all the runs below it."""
        return self.filter(models.Q(pk__in=roots) | models.Q(root__in=roots))

    def unlimited(self) -> "Runs":
        """The runs that no team limits, for what is shown with no reader in mind."""
        return self.filter(_not_limited_by(Limit.objects.all()))


class Run(models.Model):
    """The head of a journal. `status`, `request` and `output` repeat what the journal says, for lists."""

    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="runs", db_index=False)
    version = models.ForeignKey(Version, models.PROTECT, related_name="runs")
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    via = models.CharField(max_length=8, choices=Via.choices, blank=True)
    requester = models.CharField(max_length=requesters.MAX_LENGTH, blank=True)  # a child has its parent's
    # Which turn of a conversation it is, from 1, or 0 if it is in none. A child has its parent's.
    turn = models.PositiveSmallIntegerField(default=0, db_default=0)
    status = models.CharField(max_length=12, choices=Status.choices, default=Status.QUEUED)
    waits_for = models.CharField(max_length=12, choices=WaitsFor.choices, blank=True)
    is_test = models.BooleanField(default=False)
    # A child is one item of a For each, or a workflow that an agent uses as a tool. `step` is the block or the
    # call of the parent that started it, and `place` its position among those that were started with it.
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children", db_index=False)
    root = models.ForeignKey("self", models.CASCADE, null=True, related_name="+", db_index=False)
    is_item = models.BooleanField(default=False)
    step = models.CharField(max_length=200, blank=True)
    place = models.PositiveIntegerField(default=0)
    at_once = models.PositiveSmallIntegerField(default=1)  # how many of this run's children may be at work
    request = models.CharField(max_length=200, blank=True)
    output = JsonText(null=True)
    # Unique beyond this install, as the Idempotency-Key of a write must be.
    key = models.UUIDField(default=uuid.uuid4)
    start_key = models.CharField(max_length=200, blank=True)
    last_seq = models.PositiveIntegerField(default=0)
    lease = models.CharField(max_length=32, blank=True)
    # When the sweep should queue the run: its lease lapses, or its timer ends. For a queued run, when it was queued;
    # one without it waits for its turn among its siblings or in its conversation, and no worker takes it.
    due_at = models.DateTimeField(null=True)
    priority = models.PositiveSmallIntegerField(
        choices=RunPriority.choices, default=RunPriority.BACKGROUND, db_default=RunPriority.BACKGROUND.value
    )
    expected_at = models.DateTimeField(null=True)  # while it is with a person: when its case is due
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    objects = Runs.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], name="runs_due", condition=models.Q(due_at__isnull=False)),
            models.Index(fields=["priority", "workflow", "due_at", "id"], name="queued_runs", condition=_IN_QUEUE),
            models.Index(fields=["workflow", "-id"], name="runs_by_workflow"),
            models.Index(fields=["status", "-id"], name="runs_by_status"),
            models.Index(fields=["requester", "-id"], name="runs_by_requester"),
            # The list of runs leaves items out, and there may be 2,000 of them to each run that it shows.
            models.Index(fields=["-id"], name="listed_runs", condition=_LISTED),
            models.Index(fields=["workflow", "-id"], name="listed_by_workflow", condition=_LISTED),
            models.Index(fields=["status", "-id"], name="listed_by_status", condition=_LISTED),
            models.Index(fields=["workflow", "status", "-id"], name="listed_by_both", condition=_LISTED),
            models.Index(fields=["parent", "-id"], name="listed_parts", condition=models.Q(parent__isnull=False)),
            # Without it, removing one run reads them all.
            models.Index(fields=["root"], name="runs_by_root", condition=models.Q(root__isnull=False)),
            models.Index(fields=["ended_at"], name="requests_by_ending", condition=models.Q(parent=None)),
            models.Index(
                fields=["parent", "status", "place"], name="runs_by_parent", condition=models.Q(parent__isnull=False)
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["workflow", "start_key"], condition=~models.Q(start_key=""), name="one_run_per_start_key"
            )
        ]

    def __str__(self) -> str:
        return f"run {self.pk}"

    @property
    def has_ended(self) -> bool:
        return self.status in ENDED

    @property
    def family_id(self) -> int:
        """The run at the top of its family: its root, or itself if it has none."""
        return self.root_id or self.pk

    def limiting_teams(self) -> list[Team]:
        """The teams to which the run is limited. The one that limits it most directly comes first."""
        found = (Limit.objects.filter(way).order_by("-pk") for way in _limit_filters(self.pk, self.family_id))
        return list(dict.fromkeys(limit.team for limits in found for limit in limits.select_related("team")))


class Limit(models.Model):
    """Keeps a run to one team, because `source` has a limited case. That is the run itself, or one below it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="limits", db_index=False)
    source = models.ForeignKey(Run, models.CASCADE, related_name="+")
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "source"], name="one_limit_per_source")]

    def __str__(self) -> str:
        return f"the limit on run {self.run_id}"


class GivenFile(models.Model):
    """Repeats what a journal says, so that a file can be removed with the last run that was given it."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="given", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")  # never a part of another

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "run"], name="one_given_file_per_run")]

    def __str__(self) -> str:
        return f"a file given to run {self.run_id}"


class LimitedFile(models.Model):
    """A file that a limited run was given."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "run"], name="one_limited_file_per_run")]

    def __str__(self) -> str:
        return f"a file of run {self.run_id}"


def _limit_filters(run: object, root: object) -> list[models.Q]:
    """A filter for each way that a limit reaches a run: on it, on a case above it, or on its chat's earlier turn."""
    paths = ("run" + "__children" * levels for levels in range(1, MAX_RUN_DEPTH + 1))
    return [
        models.Q(run=run),
        *(models.Q((path, run), run=models.F("source")) for path in paths),
        models.Q(run__receipt__chat__turns__run=root, run__lt=root),
    ]


def _not_limited_by(limits: models.QuerySet[Limit]) -> models.Q:
    run = models.OuterRef("pk")
    root = Coalesce(models.OuterRef("root"), run, output_field=models.BigIntegerField())
    return models.Q(*(~models.Exists(limits.filter(way)) for way in _limit_filters(run, root)))


class Entry(models.Model):
    """One event of a run's journal. Rows are only ever added."""

    pk = models.CompositePrimaryKey("run_id", "seq")
    run = models.ForeignKey(Run, models.CASCADE, related_name="entries", db_index=False)
    seq = models.PositiveIntegerField()
    at = models.DateTimeField()
    type = models.CharField(max_length=32)
    data = JsonText()

    def __str__(self) -> str:
        return f"{self.seq} {self.type}"


class Ledger(models.Model):
    """The budget of a run while it sleeps and the runs below it spend. It is changed under its family's lock."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    journalled = JsonText()  # of its present allowance
    below = JsonText()  # spent since, and not yet in its journal
    alarm = JsonText(null=True)  # for which it has been asked to pause

    def __str__(self) -> str:
        return f"the ledger of run {self.run_id}"
