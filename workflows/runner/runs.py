from dataclasses import replace
from typing import Any

from django.db import IntegrityError, transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from workflows.blocks.start import start_of
from workflows.engine import journal
from workflows.engine.events import RunEnded, RunStarted
from workflows.graph.fields import with_money_read
from workflows.lib.values import Json, as_text, clean_text, gist
from workflows.lib.writing import with_values_written
from workflows.models import Entry, Run, Version, Via, Workflow, requesters
from workflows.models.starts import PauseRequest
from workflows.models.workspace import current_region
from workflows.resources.uploads import link_uploads_to_run
from workflows.runner.decisions import drop_open_calls, end_with_children

MAX_INPUT_LENGTH = 200_000
MAX_IDEMPOTENCY_KEY_LENGTH = 200


def start_run(
    workflow: Workflow,
    given: Json,
    *,
    by: User | None,
    key: str = "",
    via: str = "",
    requester: str = "",
    verified: Json | None = None,
    verified_by: str = "",
    turn: int = 0,
) -> Run:
    """Starts a run of the published version. The same `key` gives the same run, even in a race.

    `verified` is the id, email and name of a requester for whom the caller vouches, or who is known as `verified_by`
    says. Otherwise a program may name its requester in the input, and someone who is signed in is their own.
    """
    version = startable_version(workflow)
    check_idempotency_key(key)
    if by and not verified and (not via or requesters.is_account(requester)):
        trial = start_of(version.file).trial_requester if by.builds else None
        verified, verified_by = (trial, "trial") if trial else (requesters.verified_account(by), "account")
    key, read = clean_text(key), with_money_read(version.file.form, given)
    started = RunStarted(read, requester=verified, verified_by=verified_by)
    if earlier := _same_run_or_conflict(workflow, key, started):
        return earlier
    if via in (Via.API, Via.WEBHOOK):
        requester = named_requester(version, given, verified)
    try:
        return create_run(version, started, started_by=by, start_key=key, via=via, requester=requester, turn=turn)
    except IntegrityError:
        if earlier := _same_run_or_conflict(workflow, key, started):
            return earlier
        raise


def startable_version(workflow: Workflow) -> Version:
    """The version that a new run would use. Raises Conflict if the workflow takes no runs."""
    if workflow.published is None:
        raise Conflict(f"“{workflow.name}” has not been published yet. Publish it, then start it.")
    if workflow.is_archived:
        raise Conflict(f"“{workflow.name}” is archived. Restore it, then start it.")
    return workflow.published


def named_requester(version: Version, given: Json, verified: Json | None) -> str:
    """Whom a program says that a run is for: the verified requester, or else the one in Start's field, or ""."""
    if verified:
        return requesters.from_external_id(verified["id"])
    return requesters.from_input_field(given, start_of(version.file).requester_field)


def check_idempotency_key(key: str) -> None:
    if len(key) > MAX_IDEMPOTENCY_KEY_LENGTH:
        raise Refused(f"The Idempotency-Key is too long. It may have at most {MAX_IDEMPOTENCY_KEY_LENGTH} characters.")


@transaction.atomic
def create_run(version: Version, started: RunStarted, **fields: Any) -> Run:
    """Checks the input, creates the run with its uploads and first event, and queues it. Raises Refused."""
    if len(as_text(started.input)) > MAX_INPUT_LENGTH:
        raise Refused(f"The input is too long. It may have at most {MAX_INPUT_LENGTH:,} characters.")
    start = start_of(version.file)
    start.check_input(started.input)
    started = replace(started, input=with_money_read(start.fields, started.input))
    request = gist(with_values_written(started.input, current_region))
    run = Run.objects.create(workflow_id=version.workflow_id, version=version, request=request, **fields)
    link_uploads_to_run(run, started.input)
    opened = journal.Journal(run, [])
    opened.add(started)
    opened.commit()
    return run


def cancel_run(run: Run, by: User) -> None:
    """Cancels a run and its children. No step follows, because the commit takes their leases from their workers."""
    with journal.locked(run.pk) as opened:
        if opened.state.ended:
            raise Conflict(f"This run has already ended: it is {opened.run.get_status_display().lower()}.")
        cancel_locked_run(opened, f"Cancelled by {by.name}.")
        audit.record(by, "run.cancelled", run)


def cancel_locked_run(opened: journal.Journal, reason: str) -> None:
    drop_open_calls(opened, "The run was cancelled.")
    end_with_children(opened, RunEnded("cancelled", reason=reason), reason)


def _same_run_or_conflict(workflow: Workflow, key: str, started: RunStarted) -> Run | None:
    """The run that this idempotency key already started, if any. Raises Conflict if its input was different."""
    run = Run.objects.filter(workflow=workflow, start_key=key).exclude(start_key="").first() if key else None
    first = Entry.objects.get(run=run, seq=1).data if run else {}
    if run and (first["input"], first.get("requester")) != (started.input, started.requester):
        raise Conflict(f"This Idempotency-Key already started {run} with other input. Give each request its own key.")
    return run


def ask_to_pause(run_id: int, reason: str, by: str) -> bool:
    """Asks a run to pause for a person. Returns False if it has ended. Any pause that is there or comes first will do.

    The invariant: the pause comes at a safe point, when no call of the run or of any below it is under way. A worker
    checks between steps. A run that sleeps is paused by whichever commit leaves its children at rest.
    """
    with journal.locked(run_id) as opened:
        if opened.state.ended:
            return False
        if not opened.state.pause:
            PauseRequest.objects.get_or_create(run_id=run_id, defaults={"reason": reason, "by": by})
            journal.pause_sleepers(opened.run)
        return True
