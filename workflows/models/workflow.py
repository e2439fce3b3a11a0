import uuid

from django.conf import settings
from django.db import models

from workflows.fields import JsonText
from workflows.graph.file import WorkflowFile, read_workflow
from workflows.graph.naming import Naming


class Workflow(models.Model):
    name = models.CharField(max_length=120)
    # How a workflow file names another workflow. An id would mean something else in another install.
    key = models.UUIDField(default=uuid.uuid4, db_index=True)
    draft = JsonText()
    revision = models.PositiveIntegerField(default=1)
    published = models.ForeignKey("Version", models.PROTECT, null=True, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)
    is_archived = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name

    def has_unpublished_changes(self) -> bool:
        """Whether the draft would run differently from the published version, or none is published."""
        return self.published is None or read_workflow(self.draft).meaning() != self.published.file.meaning()


class Version(models.Model):
    """A published workflow or, with no number, a draft as it stood for a test run. Only an erasure changes it."""

    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField(null=True)
    content = JsonText()
    published_at = models.DateTimeField(auto_now_add=True)
    made_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    is_set_aside = models.BooleanField(default=False)  # an unpublished draft that other work replaced
    first_names = JsonText(default=dict)  # of the tools and inputs that have been renamed: see `Naming`

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "number"], name="one_version_per_number")]

    def __str__(self) -> str:
        return f"version {self.number}" if self.number else "the draft"

    @property
    def file(self) -> WorkflowFile:
        return read_workflow(self.content)

    @property
    def naming(self) -> Naming:
        return Naming(**self.first_names)


class InstalledSample(models.Model):
    """A sample is installed once, so that a restart never undoes what people did to it."""

    name = models.CharField(max_length=60, unique=True)
    workflow = models.ForeignKey(Workflow, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.name


def find_published_version(key: str) -> Version | None:
    """The published version of the workflow with this key, unless the workflow is archived or gone."""
    try:
        workflow = Workflow.objects.filter(key=uuid.UUID(key), is_archived=False).select_related("published").first()
    except ValueError:
        return None
    return workflow.published if workflow else None
