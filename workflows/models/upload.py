import uuid

from django.db import models

from workflows.lib.values import Json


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
        """Its name may be its sender's own, and the audit log can erase nothing."""
        first = self.given.order_by("run").values_list("run", flat=True).first()
        return f"file {self.pk} of run {first}" if first else f"file {self.pk}"

    @property
    def as_value(self) -> Json:
        """How a run's input names it."""
        return {"file": self.key.hex, "name": self.name, "size": self.size}
