"""Asking a run, from outside it, to pause for a person.

The invariant: the pause comes at a safe point, when no call of the run or of any part below it is under way. A worker
looks for the request between steps. A run that sleeps is paused by whichever commit leaves its parts at rest.
"""

from workflows.engine import journal
from workflows.models.starts import PauseRequest


def ask_to_pause(run_id: int, reason: str, by: str) -> bool:
    """Returns False if the run has ended. A pause that is there or comes first, of any kind, meets the request."""
    with journal.locked(run_id) as opened:
        if opened.state.ended:
            return False
        if not opened.state.pause:
            PauseRequest.objects.get_or_create(run_id=run_id, defaults={"reason": reason, "by": by})
            journal.pause_sleepers(opened.run)
        return True
