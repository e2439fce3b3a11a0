"""Who is waiting for a run, which decides its place in the queue and its share of the processor."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.utils import timezone

from workflows.engine.channels import channel_of
from workflows.engine.events import Decided, Event, RunStarted, TimerSet
from workflows.models import Run, RunPriority

MAX_AWAITED_CHILDREN = 10  # more are a batch, whoever started it
MAX_AWAITED_SLEEP = timedelta(minutes=1)


def after_events(run: Run, events: Iterable[Event]) -> RunPriority:
    """The run's priority once these events are in its journal."""
    priority = RunPriority(run.priority)
    for event in events:
        if isinstance(event, RunStarted):
            priority = _at_start(run)
        elif isinstance(event, Decided):
            priority = min(priority, RunPriority.SOON)
        elif isinstance(event, TimerSet) and datetime.fromisoformat(event.until) > timezone.now() + MAX_AWAITED_SLEEP:
            priority = RunPriority.BACKGROUND
    return priority


def of_children(parent: Run, count: int) -> RunPriority:
    return RunPriority(parent.priority) if count <= MAX_AWAITED_CHILDREN else RunPriority.BACKGROUND


def _at_start(run: Run) -> RunPriority:
    if run.is_test and not run.started_by_id:  # saved test cases, which are all started at once
        return RunPriority.SOON
    return RunPriority.AWAITED if run.turn or channel_of(run).is_awaited else RunPriority.BACKGROUND
