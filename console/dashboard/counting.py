"""Keeping the totals.

The commit that ends a request adds one row to Uncounted, which no other run touches. A worker's chore takes that row
away in the transaction that adds the request to the totals. So each is counted once, whatever crashes and however many
workers there are. The chore waits for no run's lock, so it cannot be part of a deadlock with the engine or erasure.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

from django.db import connection, transaction

from accounts.models import Team
from console.dashboard.figures import Counts
from console.dashboard.measuring import Measured, measure
from console.dashboard.periods import start_of
from handoffs.models.total import Mark, Span, Total, Uncounted
from workflows.models import Run

BATCH = 100
SECONDS_AT_A_TIME = 2
_KEY = ("workflow_id", "version_id", "policy", "teams", "span", "start")


def note_ending(run: Run, **_: object) -> None:
    if run.parent_id is None and not run.is_test:
        Uncounted.objects.bulk_create([Uncounted(run_id=run.pk)], ignore_conflicts=True)


def count_what_ended() -> None:
    """Journals are read before the transaction begins, since in SQLite it keeps every run from writing."""
    stop = time.monotonic() + SECONDS_AT_A_TIME
    while waiting := list(Uncounted.objects.order_by("pk").values_list("pk", flat=True)[:BATCH]):
        if not take_in(measure(waiting)) or len(waiting) < BATCH or time.monotonic() > stop:
            return


@transaction.atomic
def take_in(measured: Sequence[Measured]) -> int:
    """Returns how many were still to be counted. What is passed over is measured again the next time."""
    _wait_for_turn()
    teams = set(Team.objects.values_list("pk", flat=True))
    waiting = Uncounted.objects.filter(pk__in=[one.run for one in measured if one.teams <= teams])
    # Locked, so that none is removed before its marks are stored. One that is being removed is passed over.
    runs = Run.objects.filter(pk__in=waiting.values("run")).select_for_update(no_key=True, skip_locked=True)
    taken = set(runs.values_list("pk", flat=True))
    Uncounted.objects.filter(pk__in=taken).delete()
    new = taken - set(Mark.objects.filter(run__in=taken).values_list("run", flat=True))
    add_to_totals([one for one in measured if one.run in new])
    return len(taken)


def add_to_totals(measured: Sequence[Measured]) -> None:
    added: defaultdict[tuple[int, int, str, str, str, date], Counts] = defaultdict(Counts)
    marks: list[Mark] = []
    for one in measured:
        cohort = (one.workflow, one.version, one.policy, _stored(one.teams))
        for span in Span.values:
            added[*cohort, span, start_of(span, one.day)].update(one.counts)
        shared = dict(zip(_KEY, cohort, strict=False), run_id=one.run, day=one.day, tokens=one.counts["+tokens"])
        marks += [Mark(figure=name, **shared) for name in one.counts if not name.startswith("+")]
    Mark.objects.bulk_create(marks, batch_size=500)
    near = Total.objects.filter(
        workflow__in={key[0] for key in added}, span__in=Span.values, start__in={key[-1] for key in added}
    )
    stored = {tuple(getattr(total, name) for name in _KEY): total for total in near}
    for key, counts in added.items():
        total = stored.get(key) or Total(**dict(zip(_KEY, key, strict=True)), counts={})
        counts.update(total.counts)
        total.counts = counts
        total.save()


def hand_down(team: Team, heir: Team | None, **_: object) -> None:
    """As with its cases, what only a removed team could see goes to its heir or, with none, to everyone."""
    _wait_for_turn()
    for before in set(Total.objects.exclude(teams="").values_list("teams", flat=True)):
        if team.pk in (teams := teams_in(before)):
            after = _stored(teams - {team.pk} | ({heir.pk} if heir else set()))
            Total.objects.filter(teams=before).update(teams=after)
            Mark.objects.filter(teams=before).update(teams=after)


def teams_in(stored: str) -> set[int]:
    return set(map(int, stored.split()))


def _stored(teams: Iterable[int]) -> str:
    return " ".join(map(str, sorted(teams)))


def _wait_for_turn() -> None:
    """Totals have one writer at a time. So has all of SQLite."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext('totals'))")
