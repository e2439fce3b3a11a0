"""Making, saving and publishing workflows."""

from django.db import transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from workflows.blocks import label_of
from workflows.builder.checks import problems_in
from workflows.graph.file import WorkflowFile, read_workflow
from workflows.lib.address import is_secret_name, without_secrets
from workflows.lib.values import Json
from workflows.models import Version, Workflow

MOST_PROBLEMS_TOLD = 10


@transaction.atomic
def create_workflow(file: WorkflowFile, *, by: User | None) -> Workflow:
    workflow = Workflow.objects.create(name=file.name, draft=file.as_json())
    audit.record(by, "workflow.created", workflow, id=workflow.pk)
    return workflow


@transaction.atomic
def save_draft(workflow_id: int, file: WorkflowFile, *, revision: int | None = None) -> Workflow:
    """With `revision`, it is refused if the draft has changed since. Publishing is audited; autosaves are not."""
    workflow = locked(workflow_id, revision)
    workflow.name, workflow.draft = file.name, file.as_json()
    workflow.revision += 1
    workflow.save()
    return workflow


@transaction.atomic
def publish(workflow_id: int, *, by: User | None, revision: int | None = None) -> Version:
    workflow = locked(workflow_id, revision)
    file = read_workflow(workflow.draft)
    refuse_problems(file, "published")
    number = workflow.versions.exclude(number=None).count() + 1
    workflow.published = Version.objects.create(workflow=workflow, number=number, content=workflow.draft, made_by=by)
    workflow.save()
    audit.record(by, "workflow.published", workflow, id=workflow.pk, version=number)
    return workflow.published


def refuse_problems(file: WorkflowFile, done: str) -> None:
    if problems := [problem for problem in problems_in(file) if problem.blocking]:
        told = [f"{label_of(file.block[p.block])}: {p.message}" if p.block else p.message for p in problems]
        more = f" And {len(told) - MOST_PROBLEMS_TOLD} more." if len(told) > MOST_PROBLEMS_TOLD else ""
        raise Refused(f"This workflow cannot be {done} yet. {' '.join(told[:MOST_PROBLEMS_TOLD])}{more}")


def exported(workflow: Workflow) -> Json:
    """The draft as a file to share. A key that was typed into an address or a header is left out."""
    data = read_workflow(workflow.draft).as_json()
    for holder in (*data["actions"], *(block["settings"] for block in data["blocks"])):
        if isinstance(holder.get("url"), str):
            holder["url"] = without_secrets(holder["url"])
        for header in holder["headers"] if isinstance(holder.get("headers"), list) else ():
            if isinstance(header, dict) and is_secret_name(str(header.get("name")).strip()):
                header["value"] = ""
    return data


def locked(workflow_id: int, revision: int | None = None) -> Workflow:
    workflow = Workflow.objects.select_for_update(no_key=True).get(pk=workflow_id)
    if revision is not None and revision != workflow.revision:
        raise Conflict("This workflow was changed in another tab or by someone else. Reload to see the newer work.")
    return workflow
