"""All that the run page shows, kept up to date by reading only the journal's new lines."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count
from django.utils import timezone

from monitor.guard import for_run
from monitor.policies.store import policy_for
from monitor.rules.rule import ModeOrOff
from monitor.run_page.calls import DONE, Call
from monitor.run_page.step import Step
from monitor.run_page.takeover import played_back
from monitor.run_page.timeline import Timeline
from monitor.watcher.watcher import Meter
from workflows.blocks.for_each import blocks_inside
from workflows.engine import journal
from workflows.engine.state import RunState
from workflows.models import ENDED, Run, Status, WaitsFor
from workflows.models.starts import PauseRequest
from workflows.resources.downloads import is_table

SHOWN = 10


@dataclass(frozen=True)
class Parts:
    total: int
    ended: int
    counts: list[tuple[str, str, int]]  # status, what it waits for, how many
    with_a_person: int
    notable: list[Run]  # those with a person or that did not finish; all of them, if they are few


def parts_of(run: Run) -> Parts:
    groups = run.children.values_list("status", "waits_for").annotate(Count("pk"))
    counts = sorted(groups, key=lambda group: (group[0] != Status.SUCCEEDED, group[:2]))
    total = sum(count for _, _, count in counts)
    shown = run.children.defer("output").order_by("pk")
    if total > SHOWN:
        shown = shown.filter(status__in=(Status.FAILED, Status.CANCELLED)) | shown.filter(
            status=Status.WAITING, waits_for=WaitsFor.PERSON
        )
    return Parts(
        total=total,
        ended=sum(count for status, _, count in counts if status in ENDED),
        counts=counts,
        with_a_person=sum(count for _, waits_for, count in counts if waits_for == WaitsFor.PERSON),
        notable=list(shown[:SHOWN]),
    )


UNATTENDED_AFTER = timedelta(seconds=15)


class Progress:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.timeline = Timeline(run.version.file)
        self.state = RunState()
        self.parts: Parts | None = None
        self.pausing_for = ""  # who has asked for a pause that is still to come
        self._is_played_back = bool(played_back([run]))
        self._guard = for_run(run)
        self._last_line_at = run.created_at

    def advance(self, until: int | None = None) -> tuple[list[Step], list[Step]]:
        """Returns the new steps and the changed ones."""
        run = self.run
        run.refresh_from_db(fields=["status", "waits_for", "last_seq", "due_at", "ended_at"])
        # Lines past the head that was just read would disagree with its status.
        last = run.last_seq if until is None else min(until, run.last_seq)
        lines = journal.read(run.pk, self.timeline.last_seq, last) if last > self.timeline.last_seq else []
        for line in lines:
            self.state.apply(line.event)
            self._guard.observe(line.event)
            self._last_line_at = line.at
        if run.waits_for == WaitsFor.RUNS or (lines and any(visit.has_slept for visit in self.state.visits)):
            self.parts = parts if (parts := parts_of(run)).total else None
        asked = PauseRequest.objects.filter(run=run).values_list("by", flat=True)
        self.pausing_for = "" if self._is_at_rest else asked.first() or ""
        return self.timeline.feed(lines)

    @property
    def _is_at_rest(self) -> bool:
        return self.run.has_ended or self.run.waits_for == WaitsFor.PERSON

    @property
    def can_pause(self) -> bool:
        return not (self._is_at_rest or self.pausing_for or self._is_played_back)

    @property
    def modes(self) -> dict[str, ModeOrOff]:
        return {kind: settings.acts_by for kind, settings in policy_for(self.run.workflow_id).items()}

    @property
    def wakes_at(self) -> datetime | None:
        return self.run.due_at if self.run.waits_for == WaitsFor.TIME else None

    @property
    def has_table(self) -> bool:
        return self.state.ended is not None and is_table(self.state.ended.output)

    @property
    def is_unattended(self) -> bool:
        """Nobody has taken the run from the queue, or its worker's lease lapsed and no sweep has noticed."""
        if self.run.due_at is None:  # a child that waits for its turn
            return False
        since = {Status.QUEUED: self._last_line_at, Status.RUNNING: self.run.due_at}.get(Status(self.run.status))
        return since is not None and timezone.now() - since > UNATTENDED_AFTER

    @property
    def is_working(self) -> bool:
        return self.run.status == Status.RUNNING and not self.is_unattended

    @property
    def is_thinking(self) -> bool:
        return self.is_working and self.timeline.is_thinking

    @property
    def meters(self) -> list[Meter]:
        since = self.timeline.waiting_since if self.is_working else None
        return self._guard.meters(max(int((timezone.now() - since).total_seconds()), 0) if since else 0)

    @property
    def current_block(self) -> str:
        """A run that failed or was cancelled keeps the block where it stopped."""
        return self.state.visit.block if self.state.visit else ""

    @property
    def visited_blocks(self) -> list[str]:
        return [visit.block for visit in self.state.visits]

    @property
    def blocks_of_items(self) -> list[str]:
        """Those that this run left to its items, each of which has a path of its own."""
        begun = (visit.block for visit in self.state.visits if visit.has_slept)
        return sorted({one for block in begun for one in blocks_inside(block, self.run.version.file)})

    @property
    def blocks_outside_item(self) -> list[str]:
        file, inside = self.run.version.file, self.run.is_item and self.state.started.inside
        return sorted(file.block.keys() - blocks_inside(inside, file)) if inside else []

    @property
    def writes_in_doubt(self) -> list[Step]:
        return [step for step, call in self._calls() if call.is_in_doubt]

    @property
    def writes_made(self) -> list[Step]:
        return [step for step, call in self._calls() if call.writes and call.standing == DONE]

    def _calls(self) -> list[tuple[Step, Call]]:
        return [(step, step.call) for step in self.timeline.steps.values() if step.call]
