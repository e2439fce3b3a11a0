"""Takes a run from where its journal ends to its next pause or its end. Recovery is this same path."""

import logging
from contextlib import suppress

from django.db import DatabaseError, transaction

from workflows.blocks import settings_of
from workflows.blocks.block import BlockSettings
from workflows.engine import child_scheduler, identity, lease
from workflows.engine.active import ActiveRun, ReleaseRun
from workflows.engine.events import BlockFinished, BlockStarted, RunEnded
from workflows.engine.guard import Proceeding
from workflows.graph.file import WorkflowFile
from workflows.lib.references import TooMuchInserted
from workflows.models import Run
from workflows.runner.outdated import hold_if_outdated

MAX_RECOVERIES = 5
logger = logging.getLogger(__name__)


def advance(run_id: int) -> None:
    """Claims a queued run and runs its blocks until it pauses, sleeps or ends."""
    with lease.claim(run_id) as held, suppress(lease.LeaseLost):
        if held and (run := Run.objects.select_related("version").filter(pk=run_id, lease=held.token).first()):
            active = ActiveRun(run, held)
            identity.follow_request(active)
            with suppress(ReleaseRun):
                while not active.state.ended:
                    is_new = active.state.visit is None
                    if is_new:
                        active.add(BlockStarted(_next_block_id(active.file, active.state.left_by)))
                    if active.file.block[active.visit.block].is_end:
                        active.get_ready()
                        _run_end_block(active)
                        return
                    if is_new:
                        active.stop_if_asked()
                    _run_current_block(active)
            active.get_ready()
            active.journal.commit()


@transaction.atomic
def _run_end_block(active: ActiveRun) -> None:
    """Runs the End block under the run's lock, so a remark or pause request is either seen or finds the run ended."""
    child_scheduler.lock_family(active.run.family_id)
    with suppress(ReleaseRun):
        active.listen()
        _run_current_block(active)
    active.journal.commit()


def _run_current_block(active: ActiveRun) -> None:
    """Runs the block and journals its result. Hands off after an unexpected error, repeated crashes or an alarm."""
    block = active.file.block[active.visit.block]
    settings = settings_of(block)
    active.answer_form = settings.answer_form()
    if active.state.recoveries >= MAX_RECOVERIES:
        _hand_off_error(active, settings, f"Its worker stopped {MAX_RECOVERIES} times in a row at this step.")
    choices = settings.choices_if_unguarded
    if choices and _is_unseen(active) and (alarm := active.consult(Proceeding(), can_nudge=False)):
        active.pause(alarm, choices)
    try:
        hold_if_outdated(active, settings)
        done = settings.run(active)
    except (ReleaseRun, lease.LeaseLost, DatabaseError):
        raise
    except TooMuchInserted as error:
        _hand_off_error(active, settings, str(error))
        raise
    except Exception:
        logger.exception("Block %s of %s failed", block.id, active.run)
        _hand_off_error(active, settings, "Handrail itself failed at this step. The server's log says why.")
        raise
    if isinstance(done, RunEnded):
        active.add(done)
    else:
        active.add(BlockFinished(block.id, done.output, done.port, done.sources or None))


def _is_unseen(active: ActiveRun) -> bool:
    """Whether neither the guard nor a person has seen the run yet, and this block has not begun its work."""
    seen = (visit.calls or visit.conversation.messages or visit.decision for visit in active.state.visits)
    return not (active.visit.has_slept or any(seen))


def _hand_off_error(active: ActiveRun, settings: BlockSettings, reason: str) -> None:
    held = next(iter(active.visit.open_calls), None)
    kind = "unknown_outcome" if held and held.started else "errors"
    active.hand_off(kind, reason, settings.choices(held), held.plan.call if held else "")


def _next_block_id(file: WorkflowFile, left_by: BlockFinished | None) -> str:
    """The block that the last one's port leads to, or the Start block if none has finished yet."""
    if left_by is None:
        return file.start.id
    first = settings_of(file.block[left_by.block]).ports()[0].name
    return file.targets(left_by.block, left_by.port or first, first=first)[0]
