"""Asking for the pause, and giving its case to whoever asked."""

from contextlib import suppress

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from handoffs.models import Handoff
from handoffs.queue.triage import claim
from monitor.takeover import TAKEN_OVER, played_back
from workflows.engine import broadcast, journal
from workflows.models import Run
from workflows.models.starts import PauseRequest
from workflows.runner.takeover import ask_to_pause


def take_over(run: Run, by: User) -> None:
    """The first to ask gets the case. A run that has paused by itself meanwhile already has one."""
    if played_back([run]):
        raise Refused("This run plays back a test case, so it cannot be taken over. Start a test run of your own.")
    with journal.locked(run.pk) as opened:
        if opened.state.ended:
            raise Conflict(ended_first(run.pk))
        if not opened.state.pause and not PauseRequest.objects.filter(run=run).exists():
            audit.record(by, "run.paused", run)
            ask_to_pause(run.pk, TAKEN_OVER, by.name)
            broadcast.after_commit(broadcast.run_group(run.pk))
        elif case := Handoff.objects.filter(run=run, status=Handoff.Status.OPEN, is_test=False).first():
            with suppress(Conflict):  # the page that follows says who has it
                claim(case, by)


def ended_first(run_id: int) -> str:
    return f"Run {run_id} ended before it could be paused, so there is nothing to take over."
