"""Opening and closing a handoff, in the same transaction as the event that causes it."""

import logging

from django.utils import timezone

from handoffs.cases import signals
from handoffs.cases.causes import outage_cause
from handoffs.models import Handoff
from handoffs.summary.headline import headline
from handoffs.teams.routing import route_case
from workflows.engine import broadcast
from workflows.engine.state import RunState
from workflows.models import Run, SavedCase

logger = logging.getLogger(__name__)


def open_handoff(run: Run, seq: int, state: RunState, **_: object) -> None:
    """Create, route and announce the case for a run that has paused. The rerun of a saved test case gets none."""
    assert state.pause
    if run.is_test and SavedCase.objects.filter(rerun=run.family_id).exists():
        return  # a test case plays back the decisions that it keeps
    try:
        title, cause = headline(run.version.file, state), outage_cause(run, state)
    except Exception:
        # A fault in the wording must never keep a case from the inbox.
        logger.exception("The headline for %s could not be written", run)
        title, cause = state.pause.reason, ""
    handoff = Handoff.objects.create(
        run=run,
        workflow_id=run.workflow_id,
        seq=seq,
        kind=state.pause.kind,
        headline=title,
        cause=cause,
        is_test=run.is_test,
    )
    if not handoff.is_test:
        route_case(handoff)
    signals.case_opened.send(Handoff, handoff=handoff, state=state)
    broadcast.after_commit(signals.INBOX)


def cancel_open_handoffs(run: Run, **_: object) -> None:
    for handoff in Handoff.objects.filter(run=run, status=Handoff.Status.OPEN):
        handoff.status, handoff.closed_at = Handoff.Status.CANCELLED, timezone.now()
        handoff.save(update_fields=["status", "closed_at"])
        signals.case_closed.send(Handoff, handoff=handoff, decision=None, by=None)
        broadcast.after_commit(signals.INBOX)


def end_snooze(handoff: Handoff, **_: object) -> None:
    """Bring a snoozed case back at once, because its requester has written."""
    if Handoff.objects.filter(pk=handoff.pk, snoozed_until__isnull=False).update(snoozed_until=None):
        broadcast.after_commit(signals.INBOX)
