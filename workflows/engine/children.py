"""Starting child runs, and reading how they ended."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from django.utils import timezone

from workflows.engine import ledger
from workflows.engine.active import ActiveRun
from workflows.engine.events import ChildrenStarted, RunStarted
from workflows.engine.state import Call
from workflows.lib.values import gist
from workflows.models import Entry, Run, Version


@dataclass(frozen=True)
class Ending:
    run: int
    request: str
    status: str
    output: Any
    reason: str


def start(
    active: ActiveRun, version: Version, starts: Sequence[RunStarted], at_once: int, call: Call | None = None
) -> NoReturn:
    """The children are stored by the commit that puts their parent to sleep, so a crash makes all of them or none."""
    parent, step = active.run, _step(active.visit.block, call)
    starts = [replace(one, simulate=active.state.started.simulate, restored=active.state.restored) for one in starts]

    def store() -> None:
        Run.objects.filter(pk=parent.pk).update(at_once=at_once)
        ledger.begin(parent, active.journal.tally.spent)
        runs = Run.objects.bulk_create(
            Run(
                workflow_id=version.workflow_id,
                version=version,
                started_by_id=parent.started_by_id,
                requester=parent.requester,
                is_test=parent.is_test,
                parent=parent,
                root_id=parent.family_id,
                is_item=bool(started.inside),
                step=step,
                place=place,
                request=gist(started.input["item"] if started.inside else started.input),
                last_seq=1,
            )
            for place, started in enumerate(starts, 1)
        )
        now = timezone.now()
        Entry.objects.bulk_create(
            (
                Entry(run=run, seq=1, at=now, type=started.type, data=started.as_json())
                for run, started in zip(runs, starts, strict=True)
            ),
            batch_size=200,
        )

    active.journal.with_next_commit(store)
    active.fall_asleep(ChildrenStarted(len(starts), call.plan.call if call else ""))


def endings(parent: Run, block: str, call: Call | None = None) -> list[Ending]:
    runs = parent.children.filter(step=_step(block, call))
    stopped = Entry.objects.filter(run__in=runs.exclude(status="succeeded"), type="run_ended")
    reasons = {run: data.get("reason", "") for run, data in stopped.values_list("run", "data")}
    found = runs.order_by("place").values_list("pk", "request", "status", "output")
    return [Ending(pk, request, status, output, reasons.get(pk, "")) for pk, request, status, output in found]


def words_for_requester(run_ids: Collection[int]) -> dict[int, str]:
    """What operators wrote when they cancelled these runs. Other reasons name people and systems, and stay inside."""
    decisions = Entry.objects.filter(run__in=run_ids, type="decided").values_list("run", "data")
    return {run: data.get("guidance", "") for run, data in decisions if data["action"] == "cancel"}


def sent_a_write(run_id: int) -> bool:
    """Whether this run did, or any below it."""
    generation = [run_id]
    while generation:
        if Entry.objects.filter(run__in=generation, type="write_started").exists():
            return True
        generation = list(Run.objects.filter(parent__in=generation).values_list("pk", flat=True))
    return False


def depth(run: Run) -> int:
    return 1 + depth(run.parent) if run.parent else 0


def _step(block: str, call: Call | None) -> str:
    return f"{block} {call.number}" if call else block
