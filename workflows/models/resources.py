"""Models for what workflows use: tables, knowledge collections, connections, uploaded files and language models."""

import uuid

from django.conf import settings
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from workflows.fields import JsonText
from workflows.lib.values import Json


class _VisibleTableManager(models.Manager["Table"]):
    def get_queryset(self) -> models.QuerySet["Table"]:
        return super().get_queryset().filter(hidden_at=None)


class Table(models.Model):
    """`columns` is a list of {"key", "name"}. Cells are stored by key, so a rename touches no row.

    A column may also have a "kind" and a "currency", and "identifies" if an import knew the rows by it.
    """

    name = models.CharField(max_length=120)
    columns = JsonText(default=list)
    # A table that an import is still filling is hidden. This is when it was last written to.
    hidden_at = models.DateTimeField(null=True)

    objects = _VisibleTableManager()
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
    choices = JsonText(default=dict)  # which column each heading goes into, and the key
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


class Collection(models.Model):
    """Documents to search. `edition` changes with what a search would find, so each process knows to reindex."""

    name = models.CharField(max_length=120)
    edition = models.UUIDField(default=uuid.uuid4)
    by_meaning = models.BooleanField(default=False)
    meaning_fault = models.CharField(max_length=300, blank=True, default="")
    meaning_worked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="one_collection_per_name")]

    def __str__(self) -> str:
        return self.name


class Document(models.Model):
    """A file that was added to a collection. Only its passages are kept, not the file."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="documents")
    name = models.CharField(max_length=200)
    scanned_pages = models.PositiveIntegerField(default=0)
    audience = models.TextField(blank=True, default="")  # names with commas between them; empty for everyone
    added_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Passage(models.Model):
    """A piece of a document. `terms` are its words as stemmed in `language`; `vector` its float32 embedding."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="passages")
    heading = models.TextField(blank=True, default="")
    page = models.PositiveIntegerField(null=True)
    text = models.TextField()
    language = models.CharField(max_length=3, default="en")
    terms = models.TextField()
    vector = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"passage {self.pk}"


class Connection(models.Model):
    """A secret, picked by `name`. `details` holds what may be shown again, and `host` where the secret may go."""

    name = models.CharField(max_length=80, unique=True)
    kind = models.CharField(max_length=20)
    host = models.CharField(max_length=500)
    details = JsonText(default=dict)
    encrypted_secret = models.TextField()

    def __str__(self) -> str:
        return self.name


class Upload(models.Model):
    """A file that a run was given. It is in the database, because workers share no disk with the web process."""

    key = models.UUIDField(default=uuid.uuid4, unique=True)
    name = models.CharField(max_length=200)
    size = models.PositiveIntegerField()
    content = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True)
    is_loose = models.BooleanField(default=False)  # sent ahead of a run, which may never be started

    class Meta:
        indexes = [models.Index(fields=["created_at"], name="loose_uploads", condition=models.Q(is_loose=True))]

    def __str__(self) -> str:
        return self.name

    @property
    def as_audited(self) -> str:
        """What the audit log calls the file. Not its name, which may be its sender's own: the log can erase nothing."""
        first = self.given.order_by("run").values_list("run", flat=True).first()
        return f"file {self.pk} of run {first}" if first else f"file {self.pk}"

    @property
    def as_value(self) -> Json:
        """The JSON by which a run's input refers to the file."""
        return {"file": self.key.hex, "name": self.name, "size": self.size}


class ModelServer(models.Model):
    """A model that an admin added. Workflows choose it by `name`."""

    name = models.CharField(max_length=80, unique=True)
    preset = models.CharField(max_length=20)
    base_url = models.CharField(max_length=500)
    model = models.CharField(max_length=200)
    encrypted_key = models.TextField(blank=True)
    effort = models.CharField(max_length=20, blank=True, default="")
    is_default = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["is_default"], condition=models.Q(is_default=True), name="one_default_model"
            )
        ]

    def __str__(self) -> str:
        return self.name


class ModelPrice(models.Model):
    """The price of a million tokens. It goes by the model's name, since the environment's model has no row."""

    name = models.CharField(max_length=200, unique=True)
    sent = models.DecimalField(max_digits=12, decimal_places=6)
    written = models.DecimalField(max_digits=12, decimal_places=6)
    cached = models.DecimalField(max_digits=12, decimal_places=6, null=True)
    is_in_dollars = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name


class ModelAbilities(models.Model):
    """What Test last found, or null where it could not tell. It goes by the model and its address, not by its name."""

    fingerprint = models.CharField(max_length=16, unique=True)
    tools = models.BooleanField(null=True)
    fields = models.BooleanField(null=True)
    pictures = models.BooleanField(null=True)

    def __str__(self) -> str:
        return self.fingerprint


class ModelOutage(models.Model):
    """The run `scout` is retrying a model for all that found it down. It goes by name, as a price does."""

    model = models.CharField(max_length=200)
    scout = models.ForeignKey("workflows.Run", models.CASCADE, related_name="+")
    retries = models.PositiveIntegerField(default=1)
    until = models.DateTimeField()  # when the others stop waiting for word from it
    is_down = models.BooleanField(default=False)  # it has given up

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["model"], condition=models.Q(is_down=False), name="one_scout_for_a_model")
        ]

    def __str__(self) -> str:
        return self.model
