from django.db import transaction
from django.db.models import Q, QuerySet

from accounts import audit
from accounts.models import User
from workflows.builder import drafts
from workflows.graph.file import read_workflow
from workflows.models import Version, Workflow


def history_of(workflow: Workflow) -> QuerySet[Version]:
    """What was published or set aside, the newest first."""
    return workflow.versions.filter(Q(number__isnull=False) | Q(is_set_aside=True)).order_by("-pk")


@transaction.atomic
def restore(version: Version, *, by: User) -> Version | None:
    """Makes it the draft. A draft that no version holds is set aside first, and returned."""
    workflow = drafts.locked(version.workflow_id)
    draft, aside = read_workflow(workflow.draft).meaning(), None
    if all(one.file.meaning() != draft for one in history_of(workflow).iterator(20)):
        aside = Version.objects.create(workflow=workflow, content=workflow.draft, made_by=by, is_set_aside=True)
    drafts.save_draft(workflow.pk, version.file)
    audit.record(by, "workflow.restored", workflow, id=workflow.pk, version=version.number or "a draft set aside")
    return aside
