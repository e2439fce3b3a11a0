import logging
from dataclasses import asdict
from datetime import datetime
from itertools import islice

from django.db import DatabaseError, transaction
from django.utils import timezone

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from workflows.blocks.start import start_of
from workflows.lib.values import Json, as_text, in_words, shorten
from workflows.models import Schedule, Via, Workflow
from workflows.runner.runs import MAX_INPUT_LENGTH, start_run
from workflows.starts.timing import Timing

BATCH_SIZE = 200
logger = logging.getLogger(__name__)


@transaction.atomic
def set_schedule(workflow: Workflow, timing: Timing, given: Json, by: User) -> Schedule:
    """Create or replace the schedule, unpaused and with no miss noted. Refuse if it could not start a run now."""
    if problem := schedule_problem(workflow, given):
        raise Refused(problem)
    next_at = next(timing.times_after(timezone.now()))
    values = {"timing": asdict(timing), "input": given, "next_at": next_at, "missed_at": None, "missed_because": ""}
    audit.record(by, "schedule.set", workflow, timing=timing, zone=timing.zone)
    return Schedule.objects.update_or_create(workflow=workflow, defaults=values)[0]


@transaction.atomic
def pause_schedule(workflow: Workflow, by: User) -> None:
    if Schedule.objects.filter(workflow=workflow).update(next_at=None):
        audit.record(by, "schedule.paused", workflow)


@transaction.atomic
def resume_schedule(workflow: Workflow, by: User) -> None:
    if paused := Schedule.objects.filter(workflow=workflow, next_at=None).first():
        set_schedule(workflow, Timing(**paused.timing), paused.input, by)


@transaction.atomic
def remove_schedule(workflow: Workflow, by: User) -> None:
    if Schedule.objects.filter(workflow=workflow).delete()[0]:
        audit.record(by, "schedule.removed", workflow)


def skip_times_before_restore() -> None:
    """Skip the overdue times after a restore: the install that the backup came from may have started those runs."""
    now = timezone.now()
    for schedule in Schedule.objects.filter(next_at__lte=now):
        Schedule.objects.filter(pk=schedule.pk).update(
            next_at=next(Timing(**schedule.timing).times_after(now), None),
            missed_at=schedule.next_at,
            missed_because="Handrail was restored from an earlier backup, and this run may have been made already.",
        )


def schedule_problem(workflow: Workflow, given: Json) -> str:
    """Why a schedule with this input could not start a run now, if it could not."""
    if workflow.published is None:
        return "The workflow is not published. Publish it first."
    if workflow.is_archived:
        return "The workflow is archived. Restore it, or remove the schedule."
    if len(as_text(given)) > MAX_INPUT_LENGTH:
        return f"The input is too long. It may have at most {MAX_INPUT_LENGTH:,} characters."
    fields = {field.key: field for field in start_of(workflow.published.file).form}
    for key, field in fields.items():
        if given.get(key) in (None, ""):
            if field.required:
                return f"Start needs “{field.name}”, which the schedule does not give. Change the schedule."
        elif not field.accepts(field.from_program(given[key])):
            return f"“{field.name}” should now be {field.expected}. Change the schedule."
    if gone := [key for key, value in given.items() if key not in fields and value != ""]:
        return f"Start no longer asks for “{in_words(gone[0])}”. Check the schedule and save it again."
    return ""


def waits_for_last_run(schedule: Schedule) -> bool:
    """Whether its next run must wait. A second would find the same work still to do, and do it twice."""
    return bool(schedule.last_run and not schedule.last_run.has_ended and not schedule.timing.get("may_overlap"))


def start_due_runs() -> None:
    """Start one run for each due schedule, however many times it missed. Any number of workers may call it at once."""
    now = timezone.now()
    due = Schedule.objects.filter(next_at__lte=now).select_related("last_run").defer("last_run__output")
    for schedule in islice((one for one in due.order_by("next_at") if not waits_for_last_run(one)), BATCH_SIZE):
        try:
            _start_scheduled_run(schedule, now)
        except DatabaseError:
            raise
        except Exception:
            logger.exception("Schedule %s has no next time, and is paused", schedule.pk)
            because = "Its next time could not be worked out. Save it again."
            Schedule.objects.filter(pk=schedule.pk).update(next_at=None, missed_at=now, missed_because=because)


@transaction.atomic
def _start_scheduled_run(schedule: Schedule, now: datetime) -> None:
    """Move `next_at` on and start the run, or record a miss if refused. One worker wins; it is all or nothing."""
    this = Schedule.objects.filter(pk=schedule.pk)
    due_at = schedule.next_at
    if not this.filter(next_at=due_at).update(next_at=next(Timing(**schedule.timing).times_after(now))):
        return
    schedule.refresh_from_db()
    try:
        if problem := schedule_problem(schedule.workflow, schedule.input):
            raise Refused(problem)
        run = start_run(schedule.workflow, schedule.input, by=None, key=f"schedule:{due_at}", via=Via.SCHEDULE)
        this.update(last_run=run, missed_at=None, missed_because="")
    except Refused as refusal:
        this.update(missed_at=now, missed_because=shorten(str(refusal), 300))
        if schedule.missed_at is None:
            audit.record(None, "schedule.missed", schedule.workflow, reason=str(refusal))
