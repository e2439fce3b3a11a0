"""What business rules keep outside the journals: an index of the calls that they count, and their locks."""

from django.db import models

from workflows.fields import JsonText
from workflows.models.run import Run
from workflows.models.workflow import Workflow


class CountedCall(models.Model):
    """A call as one tally counts it. It outlives its run, so it holds only a digest of what it was about, and amounts.

    Until it `is_settled`, only its run's journal says whether it was made.
    """

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+", db_index=False)
    tool = models.CharField(max_length=200)
    subject_digest = models.CharField(max_length=64)
    key = models.CharField(max_length=64)  # its Idempotency-Key, so a call that is sent again counts once
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    at = models.DateTimeField()
    amounts = JsonText()
    is_settled = models.BooleanField()
    is_daily = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["subject_digest", "at"], name="counted_by_subject")]
        constraints = [
            models.UniqueConstraint(fields=["workflow", "tool", "subject_digest", "key"], name="one_count_per_call")
        ]

    def __str__(self) -> str:
        return f"a counted call of {self.tool}"


class TallyProgress(models.Model):
    """How far the calls that were made without a tally have been read into it from the journals."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+", db_index=False)
    tally_digest = models.CharField(max_length=64)
    policy_digest = models.CharField(max_length=64)  # of the version under which it was last used
    noticed_at = models.DateTimeField()  # when that version was first seen
    through = models.DateTimeField()  # the runs that had ended by then are all in it

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "tally_digest"], name="one_progress_per_tally")]

    def __str__(self) -> str:
        return f"a tally of workflow {self.workflow_id}"


class RuleLock(models.Model):
    """Keeps other runs from a record, between a rule's look-up and the result of the call. It lapses with `lease`."""

    record_digest = models.CharField(max_length=64, unique=True)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    lease = models.CharField(max_length=32)
    for_child_until = models.DateTimeField(null=True)  # if the tool is a workflow, for which the run lets its lease go

    def __str__(self) -> str:
        return f"a lock of run {self.run_id}"
