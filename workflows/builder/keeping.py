"""Duplicating, importing, archiving and restoring whole workflows."""

from django.conf import settings
from django.db import transaction
from django.dispatch import Signal

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from workflows.builder import drafts
from workflows.graph.file import BadWorkflow, read_workflow
from workflows.lib.values import BadJson, parse_json
from workflows.models import SavedCase, Workflow, usage

# Sent inside the transaction, so that no copy exists without the safety settings that other apps keep for it.
workflow_duplicated = Signal()  # original, copy, by


@transaction.atomic
def duplicate(original: Workflow, *, by: User) -> Workflow:
    """The copy is an unpublished draft with the same test cases. Nothing can start it yet."""
    copy = drafts.create_workflow(read_workflow(original.draft | {"name": f"Copy of {original.name}"[:120]}), by=by)
    cases = list(original.cases.order_by("pk"))
    for case in cases:
        case.pk, case.workflow = None, copy
        case.tried_on, case.rerun, case.outcome, case.refusal = None, None, None, ""
    SavedCase.objects.bulk_create(cases)
    workflow_duplicated.send(Workflow, original=original, copy=copy, by=by)
    audit.record(by, "workflow.duplicated", copy, id=copy.pk, original=original.pk)
    return copy


def import_file(content: bytes, *, by: User) -> Workflow:
    """UTF-8, UTF-16 and UTF-32 are told apart by the parser, with or without a byte order mark."""
    largest = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if len(content) > largest:
        raise Refused(f"This file is too large. A workflow file may have at most {largest:,} bytes.")
    try:
        return drafts.create_workflow(read_workflow(parse_json(content)), by=by)
    except BadJson as error:
        raise Refused(f"This file {error}. Export the workflow again, and choose that file as it is.") from None
    except BadWorkflow as error:
        raise Refused(str(error)) from None


@transaction.atomic
def archive(workflow: Workflow, *, by: User) -> None:
    """Runs that have begun go on to their end."""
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
