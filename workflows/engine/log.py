"""What the server's log is told of a run. It gets names and numbers, and never what anyone said."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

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


def log_events(run_id: int, workflow_id: int, events: Sequence[tuple[int, str, dict[str, Any]]]) -> None:
    """Logs a line for each event of a type in `_LOGGED`, with only the fields listed there."""
    with about_run(run_id):
        for seq, kind, data in events:
            if kind in _LOGGED:
                facts = {"workflow": workflow_id, "seq": seq} | {name: data.get(name) for name in _LOGGED[kind]}
                logger.info(kind, extra={"facts": facts})
