"""All that led up to a run's current block. For an item of a For each, that begins in the runs above it."""

from dataclasses import dataclass
from functools import lru_cache
from uuid import UUID

from workflows.engine import journal
from workflows.engine.state import RunState, Visit
from workflows.lib.values import Json
from workflows.models import Run


@dataclass(frozen=True)
class Lineage:
    """The visits in order, the current one last, and the whole output of each block. Neither may be changed."""

    visits: list[Visit]
    outputs: dict[str, Json]


def lineage_of(run: Run, state: RunState) -> Lineage:
    if not (run.is_item and run.parent):
        return Lineage(list(state.visits), dict(state.outputs))
    above = lineage_of(run.parent, _state_of_sleeper(run.parent.pk, run.parent.key, run.step))
    return Lineage([*above.visits, *state.visits], state.outputs | above.outputs)


@lru_cache(maxsize=8)
def _state_of_sleeper(run_id: int, _key: UUID, _step: str) -> RunState:
    """A run cannot go on while the items of this step are at work, so thousands of them can share one reading."""
    return journal.fold(journal.read(run_id))
