from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from workflows.blocks import label_of
from workflows.builder.checks import problems_in
from workflows.builder.renames import naming_of_draft
from workflows.builder.signals import version_chosen, workflow_duplicated, workflow_exported, workflow_imported
from workflows.graph.file import BadWorkflow, WorkflowFile, read_workflow
from workflows.lib.address import is_secret_name, without_secrets
from workflows.lib.values import BadJson, Json, parse_json
from workflows.models import SavedCase, Version, Workflow, usage
from workflows.starts.open_tools import NeedsAgreement, agree_to, opened_by_publishing

MAX_PROBLEMS_SHOWN = 10


@transaction.atomic
def create_workflow(file: WorkflowFile, *, by: User | None) -> Workflow:
    workflow = Workflow.objects.create(name=file.name, draft=file.as_json())
    audit.record(by, "workflow.created", workflow, id=workflow.pk)
    return workflow


@transaction.atomic
def save_draft(workflow_id: int, file: WorkflowFile, *, revision: int | None = None) -> Workflow:
    """Replace the draft, or raise Conflict if it has changed since `revision`. Unlike publishing, it is not audited."""
    workflow = lock_workflow(workflow_id, revision)
    workflow.name, workflow.draft = file.name, file.as_json()
    workflow.revision += 1
    workflow.save()
    return workflow


@transaction.atomic
def publish(workflow_id: int, *, by: User | None, revision: int | None = None, open_to_anyone: bool = False) -> Version:
    """Make the draft the next numbered version, without checking test cases. Refuse if it has problems or is stale.

    One that opens a tool to the visitors of a shared link needs the builder's word, which `open_to_anyone` is.
    """
    workflow = lock_workflow(workflow_id, revision)
    file = read_workflow(workflow.draft)
    refuse_if_problems(file, "published")
    for link, tools in opened_by_publishing(workflow, file):
        if not open_to_anyone:
            raise NeedsAgreement(tools, f"“{link.workflow.name}” is shared by link, so this version")
        agree_to(link, tools, by)
    number = workflow.versions.exclude(number=None).count() + 1
    first_names = naming_of_draft(workflow, file).as_json()
    workflow.published = Version.objects.create(
        workflow=workflow, number=number, content=workflow.draft, made_by=by, first_names=first_names
    )
    workflow.save()
    version_chosen.send(Version, version=workflow.published)
    audit.record(by, "workflow.published", workflow, id=workflow.pk, version=number)
    return workflow.published


def has_problems(file: WorkflowFile) -> bool:
    return any(problem.blocking for problem in problems_in(file))


def refuse_if_problems(file: WorkflowFile, verb: str) -> None:
    if problems := [problem for problem in problems_in(file) if problem.blocking]:
        lines = [f"{label_of(file.block[p.block])}: {p.message}" if p.block else p.message for p in problems]
        more = f" And {len(lines) - MAX_PROBLEMS_SHOWN} more." if len(lines) > MAX_PROBLEMS_SHOWN else ""
        raise Refused(f"This workflow cannot be {verb} yet. {' '.join(lines[:MAX_PROBLEMS_SHOWN])}{more}")


def export_draft(workflow: Workflow) -> Json:
    """The draft as a file to share, with its policy. A key that was typed into an address or a header is left out."""
    data = read_workflow(workflow.draft).as_json()
    for holder in (*data["actions"], *(block["settings"] for block in data["blocks"])):
        if isinstance(holder.get("url"), str):
            holder["url"] = without_secrets(holder["url"])
        for header in holder["headers"] if isinstance(holder.get("headers"), list) else ():
            if isinstance(header, dict) and is_secret_name(str(header.get("name")).strip()):
                header["value"] = ""
    workflow_exported.send(Workflow, workflow=workflow, file=data)
    return data


def lock_workflow(workflow_id: int, revision: int | None = None) -> Workflow:
    """Lock the workflow's row and return it. Raise Conflict if `revision` is given and is not the current one."""
    workflow = Workflow.objects.select_for_update(no_key=True).get(pk=workflow_id)
    if revision is not None and revision != workflow.revision:
        raise Conflict("This workflow was changed in another tab or by someone else. Reload to see the newer work.")
    return workflow


@transaction.atomic
def duplicate_workflow(original: Workflow, *, by: User) -> Workflow:
    """Copy a workflow as an unpublished draft with the same test cases. Nothing can start the copy yet."""
    copy = create_workflow(read_workflow(original.draft | {"name": f"Copy of {original.name}"[:120]}), by=by)
    cases = list(original.cases.order_by("pk"))
    for case in cases:
        case.pk, case.workflow = None, copy
        case.tried_on, case.rerun, case.outcome, case.refusal = None, None, None, ""
    SavedCase.objects.bulk_create(cases)
    workflow_duplicated.send(Workflow, original=original, copy=copy, by=by)
    audit.record(by, "workflow.duplicated", copy, id=copy.pk, original=original.pk)
    return copy


def without_policy(data: Any) -> Any:
    """An exported file's workflow alone."""
    return {key: value for key, value in data.items() if key != "policy"} if isinstance(data, dict) else data


@transaction.atomic
def create_with_policy(data: Any, *, by: User | None) -> tuple[Workflow, list[str]]:
    """Create a draft from an exported file's JSON. Also returns the trigger settings that `by` may not bring in."""
    workflow = create_workflow(read_workflow(without_policy(data)), by=by)
    if data.get("policy") is None:
        return workflow, []
    replies = workflow_imported.send(Workflow, workflow=workflow, policy=data["policy"], by=by)
    return workflow, [setting for _, left_out in replies for setting in left_out or ()]


def import_workflow(content: bytes, *, by: User, with_policy: bool = True) -> tuple[Workflow, list[str]]:
    """`create_with_policy` for a file. The parser tells UTF-8, -16 and -32 apart, with or without a byte order mark."""
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if len(content) > limit:
        raise Refused(f"This file is too large. A workflow file may have at most {limit:,} bytes.")
    try:
        data = parse_json(content)
        return create_with_policy(data if with_policy else without_policy(data), by=by)
    except BadJson as error:
        raise Refused(f"This file {error}. Export the workflow again, and choose that file as it is.") from None
    except BadWorkflow as error:
        raise Refused(str(error)) from None


@transaction.atomic
def archive(workflow: Workflow, *, by: User) -> None:
    """Archive a workflow, unless a published one uses it as a tool. Runs that have begun go on to their end."""
    users = {
        use.workflow.name
        for key in (str(workflow.key), workflow.key.hex)
        for use in usage.workflows_using("workflow", key)
        if use.is_published and not use.workflow.is_archived and use.workflow != workflow
    }
    if users:
        named = ", ".join(f"“{name}”" for name in sorted(users))
        raise Conflict(f"“{workflow.name}” is a tool of {named}. Take it out there and publish again, then archive it.")
    if Workflow.objects.filter(pk=workflow.pk, is_archived=False).update(is_archived=True):
        audit.record(by, "workflow.archived", workflow, id=workflow.pk)


@transaction.atomic
def unarchive(workflow: Workflow, *, by: User) -> None:
    if Workflow.objects.filter(pk=workflow.pk, is_archived=True).update(is_archived=False):
        audit.record(by, "workflow.unarchived", workflow, id=workflow.pk)


def version_history(workflow: Workflow) -> QuerySet[Version]:
    """The versions that were published or set aside, the newest first."""
    return workflow.versions.filter(Q(number__isnull=False) | Q(is_set_aside=True)).order_by("-pk")


@transaction.atomic
def set_aside(workflow_id: int, file: WorkflowFile, *, by: User) -> Version | None:
    """Keep a file under Versions as an earlier draft, and return that. Return None if a version holds it already."""
    workflow, meaning = lock_workflow(workflow_id), file.meaning()
    if any(stored.file.meaning() == meaning for stored in version_history(workflow).iterator(20)):
        return None
    return Version.objects.create(workflow=workflow, content=file.as_json(), made_by=by, is_set_aside=True)


@transaction.atomic
def restore_version(version: Version, *, by: User) -> Version | None:
    """Make a version the draft. A draft that no version holds is set aside first, and returned."""
    workflow = lock_workflow(version.workflow_id)
    aside = set_aside(workflow.pk, read_workflow(workflow.draft), by=by)
    save_draft(workflow.pk, version.file)
    audit.record(by, "workflow.restored", workflow, id=workflow.pk, version=version.number or "a draft set aside")
    return aside
