import zlib

from django.conf import settings
from django.db import models
from django.db.models.functions import Coalesce

from monitor.replay.recordings import Recording, read_recording
from workflows.fields import JsonText
from workflows.graph.business_rules import BusinessRule
from workflows.graph.naming import Naming
from workflows.models import Run, Workflow

_ID = models.BigIntegerField()


class StoredScore(models.Model):
    """A fitted risk score. It is large, so the versions of a policy share it."""

    content = JsonText()
    fitted_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"score {self.pk}"


class StoredPolicy(models.Model):
    """What an admin set for one workflow or, with no workflow, by default. Rows are only added; the latest counts."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, null=True, related_name="+", db_index=False)
    number = models.PositiveIntegerField()  # of the version, counted for each workflow and for the default
    content = JsonText()
    first_names = JsonText(default=dict)  # those of the workflow's version for which its business rules were written
    score = models.ForeignKey(StoredScore, models.PROTECT, null=True, related_name="+")
    set_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    set_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["workflow", "-id"], name="policies_by_workflow")]

    def __str__(self) -> str:
        return f"policy {self.pk}"

    @property
    def naming(self) -> Naming:
        return Naming(**self.first_names)


class JudgedBy(models.Model):
    """Two versions that were in force together while a run was at work. None is a layer that had never been set."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="judged_by", db_index=False)
    default = models.ForeignKey(StoredPolicy, models.CASCADE, null=True, related_name="+", db_index=False)
    own = models.ForeignKey(StoredPolicy, models.CASCADE, null=True, related_name="+", db_index=False)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                "run",
                Coalesce("default", 0, output_field=_ID),
                Coalesce("own", 0, output_field=_ID),
                name="judged_once_by_each",
            )
        ]

    def __str__(self) -> str:
        return f"a policy of run {self.run_id}"


class Tally(models.Model):
    """A running total for one trigger of one workflow. `what` is an alarm's mode, "needed" or "needless"."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=32)
    what = models.CharField(max_length=8)
    count = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "kind", "what"], name="one_tally_of_each")]

    def __str__(self) -> str:
        return f"{self.kind} {self.what}"


class Opinions(models.Model):
    """What operators have said of one run. With its requester's rating, they make its label."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="opinions")
    is_right = models.BooleanField(null=True)
    marked_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    was_helped = models.BooleanField(default=False)  # a person changed its course
    needed_a_person = models.BooleanField(null=True)

    def __str__(self) -> str:
        return f"the opinions of run {self.run_id}"


class HistoryFile(models.Model):
    """One upload of recorded conversations."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200)
    uploaded_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class RecordedRun(models.Model):
    """Stored once, however many files hold it. `did_well` repeats the latest label that any of them gives."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=32)
    name = models.CharField(max_length=80)
    request = models.CharField(max_length=200)
    did_well = models.BooleanField(null=True)
    packed_line = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "digest"], name="one_copy_of_a_recording")]

    def __str__(self) -> str:
        return f"Recording {self.name}"

    @property
    def recording(self) -> Recording:
        return read_recording(zlib.decompress(self.packed_line).decode())


class HistoryLine(models.Model):
    """A file holds a run, with this label."""

    file = models.ForeignKey(HistoryFile, models.CASCADE, related_name="lines")
    run = models.ForeignKey(RecordedRun, models.CASCADE, related_name="lines")
    did_well = models.BooleanField(null=True)

    def __str__(self) -> str:
        return f"line {self.pk}"


class Fit(models.Model):
    """A workflow's latest try at fitting, and what the last one that succeeded knew."""

    workflow = models.OneToOneField(Workflow, models.CASCADE, primary_key=True, related_name="+")
    attempt = models.PositiveIntegerField(default=0)
    asked_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    alive_at = models.DateTimeField(null=True)  # set while a task is queued or at work; if stale, the task was lost
    percent_read = models.PositiveSmallIntegerField(null=True)  # None until a task takes it
    failure = models.TextField(blank=True)
    score = models.ForeignKey(StoredScore, models.SET_NULL, null=True, related_name="+")
    labelled = JsonText(default=list)  # the keys of the runs that had a label when `score` was fitted

    def __str__(self) -> str:
        return f"the fit of workflow {self.workflow_id}"


class PolicyReading(models.Model):
    """A model's latest reading of a policy document for one workflow. A sentence is known by its place, from 0."""

    workflow = models.OneToOneField(Workflow, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200)
    sentences = JsonText()
    asked_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    alive_at = models.DateTimeField(null=True)  # set while a task is queued or at work; if stale, the task was lost
    sentences_read = models.PositiveIntegerField(null=True)  # None until a task takes it
    left_out = JsonText(default=dict)  # by sentence, the model's reason for giving it no rule
    failed = JsonText(default=dict)  # by sentence, why a rule that it gave could not be used
    failure = models.TextField(blank=True)
    model = models.CharField(max_length=200)
    tokens = models.PositiveBigIntegerField(default=0)
    cost = models.CharField(max_length=60, blank=True)  # empty if the model has no price

    def __str__(self) -> str:
        return f"the reading of {self.name}"


class ProposedRule(models.Model):
    """A business rule as a model proposed it. Nothing enforces it: accepting copies it into the policy."""

    class State(models.TextChoices):
        OPEN = "open"
        ACCEPTED = "accepted"
        DISMISSED = "dismissed"

    reading = models.ForeignKey(PolicyReading, models.CASCADE, related_name="proposals")
    rule = JsonText()
    sentences = JsonText()
    state = models.CharField(max_length=10, choices=State)

    def __str__(self) -> str:
        return f"proposed rule {self.pk}"

    @property
    def business_rule(self) -> BusinessRule:
        return BusinessRule.model_validate(self.rule)


class StoredUsual(models.Model):
    """What is usual for a workflow. It is only a copy: it can always be learned again from the latest runs."""

    workflow = models.OneToOneField(Workflow, models.CASCADE, primary_key=True, related_name="+")
    content = JsonText()
    runs = models.PositiveSmallIntegerField()  # from which it was learned
    learned_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"what is usual for workflow {self.pk}"


class Worker(models.Model):
    """A process that advances runs, as it last described itself."""

    id = models.UUIDField(primary_key=True)
    name = models.CharField(max_length=300)
    seen_at = models.DateTimeField()
    has_queue = models.BooleanField()
    places = models.PositiveIntegerField()
    key_mark = models.CharField(max_length=16)

    def __str__(self) -> str:
        return self.name


class Count(models.Model):
    """A total is the sum of the rows with its name and label. Each event adds a row, so no run waits for a lock."""

    name = models.CharField(max_length=32)
    label = models.CharField(max_length=32, blank=True)
    amount = models.FloatField(default=1)

    def __str__(self) -> str:
        return f"{self.name} {self.label}"
