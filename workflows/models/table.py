from django.conf import settings
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from workflows.fields import JsonText


class _Visible(models.Manager["Table"]):
    def get_queryset(self) -> models.QuerySet["Table"]:
        return super().get_queryset().filter(hidden_at=None)


class Table(models.Model):
    """`columns` is a list of {"key", "name"}. Cells are stored by key, so a rename touches no row."""

    name = models.CharField(max_length=120)
    columns = JsonText(default=list)
    # A table that an import is still filling is hidden. This is when it was last written to.
    hidden_at = models.DateTimeField(null=True)

    objects = _Visible()
    with_hidden = models.Manager["Table"]()

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="one_table_per_name")]

    def __str__(self) -> str:
        return self.name


class Row(models.Model):
    """`cells` maps a column's key to text."""

    table = models.ForeignKey(Table, models.CASCADE, related_name="rows", db_index=False)
    cells = models.JSONField(default=dict)

    class Meta:
        indexes = [models.Index(fields=["table", "id"], name="rows_in_order")]

    def __str__(self) -> str:
        return f"row {self.pk}"


class TableImport(models.Model):
    """A file on its way into a table. A worker first makes its `preview`, and later imports it."""

    class Stage(models.TextChoices):
        CHECKING = "checking"
        READY = "ready"
        IMPORTING = "importing"
        DONE = "done"
        FAILED = "failed"

    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    filename = models.CharField(max_length=200)
    content = models.BinaryField()
    reading = JsonText(default=dict)
    preview = JsonText(default=dict)
    # A new table gets `name`, and is `table` once it is made.
    mode = models.CharField(max_length=8, default="new")
    name = models.CharField(max_length=120, blank=True)
    table = models.ForeignKey(Table, models.CASCADE, null=True, related_name="+")
    stage = models.CharField(max_length=10, choices=Stage.choices, default=Stage.CHECKING)
    fault = models.TextField(blank=True)
    rows_checked = models.PositiveIntegerField(default=0)
    rows_written = models.PositiveIntegerField(default=0)
    # Set by the worker that has the job, and checked on each of its writes.
    claim = models.CharField(max_length=32, blank=True)
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.filename

    @property
    def is_at_work(self) -> bool:
        return self.stage in (self.Stage.CHECKING, self.Stage.IMPORTING)
