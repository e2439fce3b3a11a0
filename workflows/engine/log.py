"""What the server's log is told of a run. It gets names and numbers, and never what anyone said."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from workflows.engine.events import Event

# An outside call inherits it from the thread that makes it.
current_run: ContextVar[int | None] = ContextVar("current_run", default=None)
logger = logging.getLogger("handrail.runs")
_LOGGED = {
    "run_started": (),
    "write_started": ("call",),
    "call_abandoned": ("call",),
    "model_failed": (),
    "alarm": ("kind", "mode"),
    "paused": ("kind",),
    "decided": ("action",),
    "run_recovered": (),
    "run_ended": ("status",),
}


@contextmanager
def about_run(run_id: int) -> Iterator[None]:
    """Every line that is logged meanwhile carries the run's id."""
    token = current_run.set(run_id)
    try:
        yield
    finally:
        current_run.reset(token)


def log_events(run_id: int, workflow_id: int, events: Mapping[int, Event]) -> None:
    """Logs a line for each event of a type in `_LOGGED`, with only the fields listed there."""
    with about_run(run_id):
        for seq, event in events.items():
            if event.type in _LOGGED:
                facts = {name: getattr(event, name) for name in _LOGGED[event.type]}
                logger.info(event.type, extra={"facts": {"workflow": workflow_id, "seq": seq} | facts})
