"""A budget that is shared with the runs below.

The invariant: what a run spends is entered in the ledger of each run above it by the commit that journals it, and
leaves a ledger by the commit that puts it in that run's journal. So a crash loses nothing and counts nothing twice.
"""

from collections.abc import Iterator
from dataclasses import replace

from django.db import transaction

from workflows.engine import child_scheduler
from workflows.engine.events import Alarm
from workflows.engine.spending import NOTHING, PartsSpent, Spending, spending_in
from workflows.lib.values import Json
from workflows.models import Run
from workflows.models.run import Ledger
from workflows.models.starts import PauseRequest

BY_THE_BUDGET = ""  # in place of the name of a person who asks for a pause


def open_ledger(run: Run, spent: Spending) -> None:
    Ledger.objects.update_or_create(run=run, defaults={"journalled": _to_json(spent), "below": _to_json(NOTHING)})


def pass_up(run: Run, spent: Spending) -> None:
    """Adds spending to each ancestor's ledger. Turns limit one request, so they stop at an item, which is one."""
    while run.parent:
        run, spent = run.parent, replace(spent, turns=0) if run.is_item else spent
        ledger = Ledger.objects.filter(run=run)
        if below := ledger.values_list("below", flat=True).first():
            ledger.update(below=_to_json(_from_json(below) + spent))


def take_child_spending(run: Run) -> PartsSpent | None:
    """Empties the ledger into an event, before a wake, pause or end. To sleep on, call `open_ledger` again."""
    ledger = Ledger.objects.filter(run=run)
    below = _from_json(stored) if (stored := ledger.values_list("below", flat=True).first()) else NOTHING
    if below == NOTHING:
        return None
    ledger.update(below=_to_json(NOTHING))
    return below.as_event()


def close_ledger(run: Run) -> None:
    """Deletes the ledger and its pause request. The run then answers for its budget itself, at its next turn."""
    Ledger.objects.filter(run=run).delete()
    PauseRequest.objects.filter(run=run, by=BY_THE_BUDGET).delete()


def ancestor_spending(run: Run) -> Iterator[tuple[Run, Spending]]:
    """Each run whose budget this one spends, with all that it has used. The highest comes first."""
    if run.parent:
        yield from ancestor_spending(run.parent)
        if ledger := Ledger.objects.filter(run=run.parent).first():
            yield run.parent, _from_json(ledger.journalled) + _from_json(ledger.below)


@transaction.atomic
def ask_to_pause(run: Run, alarm: Alarm) -> None:
    """Asks an over-budget run to pause. Its children stop at a safe point, and the last pauses it: one case in all."""
    child_scheduler.lock_family(run.family_id)
    if Ledger.objects.filter(run=run, run__ended_at=None).update(alarm=alarm.as_json()):
        PauseRequest.objects.get_or_create(run=run, defaults={"reason": alarm.reason, "by": BY_THE_BUDGET})


def stored_alarm(run_id: int) -> Alarm:
    return Alarm(**Ledger.objects.values_list("alarm", flat=True).get(run=run_id))


def _to_json(spent: Spending) -> Json:
    return {"spent": spent.as_event().as_json(), "excused": sorted(spent.excused)}


def _from_json(stored: Json) -> Spending:
    return replace(spending_in(PartsSpent(**stored["spent"])), excused=frozenset(stored["excused"]))
