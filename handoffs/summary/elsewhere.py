"""What other runs changed for the same request: those that this one started, and earlier turns of its chat."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.models import User
from handoffs.cases.case import Case
from handoffs.models import Handoff
from handoffs.summary.changes import Change, changes_in
from workflows.engine import journal
from workflows.engine.child_scheduler import DEEPEST
from workflows.engine.events import TYPES, ChildrenStarted
from workflows.models import Entry, Receipt, Run

MOST_RUNS_READ = 20
_TELL_OF_WRITES = (
    "block_started",
    "call_planned",
    "write_started",
    "call_finished",
    "paused",
    "decided",
)
_SENT = Q(type="write_started")
_SUPPLIED = Q(type="decided", data__regex='^."action":"supply"')


@dataclass(frozen=True)
class Others:
    """`unread` counts further runs that may have changed something: too many to read, or kept from this reader."""

    changes: Sequence[Change] = ()
    unread: int = 0


@dataclass(frozen=True)
class Elsewhere:
    """`earlier` is None unless the run follows other turns of a chat that is stored."""

    parts: Others = Others()
    earlier: Others | None = None
    is_part: bool = False


def elsewhere_of(handoff: Handoff, case: Case, reader: User | None) -> Elsewhere:
    """The number of queries does not depend on the number of runs."""
    parts, earlier = Others(), None
    if any(isinstance(line.event, ChildrenStarted) for line in case.lines):
        parts = _read(Run.objects.filter(parent=handoff.run_id, created_at__lte=handoff.created_at), reader)
    if case.state.started.history:
        chat = Receipt.objects.filter(run=handoff.run_id).values_list("chat", flat=True).first()
        if chat:
            earlier = _read(Run.objects.filter(receipt__chat=chat, pk__lt=handoff.run_id), reader)
    return Elsewhere(parts, earlier, is_part=handoff.run.parent_id is not None)


def _read(runs: QuerySet[Run], reader: User | None) -> Others:
    levels = [runs]
    for _ in range(DEEPEST):
        levels.append(Run.objects.filter(parent__in=levels[-1].values("pk")))
    # A person may have made a held change themselves, and given its result.
    wrote = Exists(Entry.objects.filter(_SENT | _SUPPLIED, run=OuterRef("pk")))
    first, *below = (level.filter(wrote).values_list("pk", flat=True) for level in levels)
    writers = sorted(first.union(*below, all=True))
    allowed = Run.objects.visible_to(reader) if reader else Run.objects.unlimited()
    entries = Entry.objects.filter(run__in=allowed.filter(pk__in=writers[-MOST_RUNS_READ:]), type__in=_TELL_OF_WRITES)
    rows = entries.order_by("run_id", "seq").values_list("run_id", "seq", "at", "type", "data")
    changes, unread = [], len(writers)
    for run, own in groupby(rows, key=lambda row: row[0]):
        lines = [journal.Line(seq, at, TYPES[kind](**data)) for _, seq, at, kind, data in own]
        # A call that was never sent stands for a workflow, whose own writes are among these, or for a person's deed.
        found = changes_in(lines, journal.fold(lines), run)
        changes += [one for one in found if one.call.started or (one.call.end and one.call.end.outcome == "supplied")]
        unread -= 1
    return Others(changes, unread)
