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


def begin(run: Run, spent: Spending) -> None:
    Ledger.objects.update_or_create(run=run, defaults={"journalled": _stored(spent), "below": _stored(NOTHING)})


def pass_up(run: Run, spent: Spending) -> None:
    """Turns stop at an item of a For each: they limit how long one request may wander, and each item is a request."""
    while run.parent:
        run, spent = run.parent, replace(spent, turns=0) if run.is_item else spent
        ledger = Ledger.objects.filter(run=run)
        if below := ledger.values_list("below", flat=True).first():
            ledger.update(below=_stored(_read(below) + spent))


def take(run: Run) -> PartsSpent | None:
    """For a run that is about to wake, pause or end. If it sleeps on after a pause, `begin` is called again."""
    ledger = Ledger.objects.filter(run=run)
    below = _read(stored) if (stored := ledger.values_list("below", flat=True).first()) else NOTHING
    if below == NOTHING:
        return None
    ledger.update(below=_stored(NOTHING))
    return below.as_event()


def end(run: Run) -> None:
    """A run whose parts are all over answers for its budget itself, at its next turn."""
    Ledger.objects.filter(run=run).delete()
    PauseRequest.objects.filter(run=run, by=BY_THE_BUDGET).delete()


def above(run: Run) -> Iterator[tuple[Run, Spending]]:
    """Each run whose budget this one spends, with all that it has used. The highest comes first."""
    if run.parent:
        yield from above(run.parent)
        if ledger := Ledger.objects.filter(run=run.parent).first():
            yield run.parent, _read(ledger.journalled) + _read(ledger.below)


@transaction.atomic
def ask_to_pause(run: Run, alarm: Alarm) -> None:
    """As for a takeover, its parts stop at their next safe point, and the last to stop pauses it: one case for all."""
    child_scheduler.lock_family(run.family_id)
    if Ledger.objects.filter(run=run, run__ended_at=None).update(alarm=alarm.as_json()):
        PauseRequest.objects.get_or_create(run=run, defaults={"reason": alarm.reason, "by": BY_THE_BUDGET})


def alarm_of(run_id: int) -> Alarm:
    return Alarm(**Ledger.objects.values_list("alarm", flat=True).get(run=run_id))


def _stored(spent: Spending) -> Json:
    return {"spent": spent.as_event().as_json(), "excused": sorted(spent.excused)}


def _read(stored: Json) -> Spending:
    return replace(spending_in(PartsSpent(**stored["spent"])), excused=frozenset(stored["excused"]))
