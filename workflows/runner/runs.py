"""Starting and cancelling runs."""

from typing import Any

from django.db import IntegrityError, transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from workflows.blocks.start import start_of
from workflows.engine import journal
from workflows.engine.events import RunEnded, RunStarted
from workflows.lib.values import Json, as_text, clean_text, gist
from workflows.models import Entry, Run, Version, Via, Workflow, requesters
from workflows.resources.uploads import note_given_files
from workflows.runner.decisions import drop_open_calls, end_with_parts

LONGEST_INPUT = 200_000
LONGEST_KEY = 200


def start_run(
    workflow: Workflow,
    given: Json,
    *,
    by: User | None,
    key: str = "",
    history: list[Json] | None = None,
    via: str = "",
    requester: str = "",
) -> Run:
    """The same `key` gives the same run, however often and however many at once.

    A program names its requester in the input.
    """
    if workflow.published is None:
        raise Conflict(f"“{workflow.name}” has not been published yet. Publish it, then start it.")
    if workflow.is_archived:
        raise Conflict(f"“{workflow.name}” is archived. Restore it, then start it.")
    check_key(key)
    key = clean_text(key)
    if earlier := _started_before(workflow, key, given):
        return earlier
    if via in (Via.API, Via.WEBHOOK):
        requester = requesters.named_in(given, start_of(workflow.published.file).requester_field)
    try:
        started = RunStarted(given, history)
        return begin(workflow.published, started, started_by=by, start_key=key, via=via, requester=requester)
    except IntegrityError:
        if earlier := _started_before(workflow, key, given):
            return earlier
        raise


def check_key(key: str) -> None:
    if len(key) > LONGEST_KEY:
        raise Refused(f"The Idempotency-Key is too long. It may have at most {LONGEST_KEY} characters.")


@transaction.atomic
def begin(version: Version, started: RunStarted, **head: Any) -> Run:
    if len(as_text(started.input)) > LONGEST_INPUT:
        raise Refused(f"The input is too long. It may have at most {LONGEST_INPUT:,} characters.")
    start_of(version.file).check_input(started.input)
    run = Run.objects.create(workflow_id=version.workflow_id, version=version, request=gist(started.input), **head)
    note_given_files(run, started.input)
    opened = journal.Journal(run, [])
    opened.add(started)
    opened.commit()
    return run


def cancel_run(run: Run, by: User) -> None:
    """No step follows a cancel: the commit takes the lease away from the run's worker, and from its children's."""
    with journal.locked(run.pk) as opened:
        if opened.state.ended:
            raise Conflict(f"This run has already ended: it is {opened.run.get_status_display().lower()}.")
        cancel_opened(opened, f"Cancelled by {by.name}.")
        audit.record(by, "run.cancelled", run)


def cancel_opened(opened: journal.Journal, reason: str) -> None:
    drop_open_calls(opened, "The run was cancelled.")
    end_with_parts(opened, RunEnded("cancelled", reason=reason), reason)


def _started_before(workflow: Workflow, key: str, given: Json) -> Run | None:
    run = Run.objects.filter(workflow=workflow, start_key=key).exclude(start_key="").first() if key else None
    if run and Entry.objects.get(run=run, seq=1).data["input"] != given:
        raise Conflict(f"This Idempotency-Key already started {run} with other input. Give each request its own key.")
    return run
