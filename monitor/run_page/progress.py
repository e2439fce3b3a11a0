"""All that the run page shows, kept up to date from the journal's new lines, and the panels that render it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Q
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import SafeString

from accounts.models import User
from monitor.guard import for_run
from monitor.learning.labels import label_of
from monitor.policies.store import policy_for
from monitor.rules.rule import ModeOrOff
from monitor.run_page.step import DONE, Call, Step
from monitor.run_page.takeover import may_take_over, saved_case_rerun_ids
from monitor.run_page.timeline import Timeline
from monitor.watcher.kinds import KINDS, AlarmKind
from monitor.watcher.watcher import Meter
from workflows.agent.skills.decomposition import plan_of
from workflows.blocks.for_each import blocks_inside
from workflows.builder.from_run.saving import can_save_as_draft
from workflows.engine import journal, pacing, turns
from workflows.engine.child_scheduler import MAX_CHILD_DEPTH
from workflows.engine.identity import Identity
from workflows.engine.state import RunState
from workflows.models import ENDED, Run, Status, WaitsFor
from workflows.models.starts import PauseRequest
from workflows.resources.downloads import has_downloadable_rows

MAX_CHILDREN_SHOWN = 10


@dataclass(frozen=True)
class ChildSummary:
    total: int
    ended: int
    counts: list[tuple[str, str, int]]  # status, what it waits for, how many
    with_a_person: int
    # Those with a person or that did not finish, or all if they are few; each with the run, if any, that has its case.
    notable: list[tuple[Run, int | None]]


def summarise_child_runs(run: Run) -> ChildSummary:
    """Count the child runs by status and list some: of too many, only the failed, cancelled or with a person."""
    groups = run.children.values_list("status", "waits_for").annotate(Count("pk"))
    counts = sorted(groups, key=lambda group: (group[0] != Status.SUCCEEDED, group[:2]))
    total = sum(count for _, _, count in counts)
    shown, cases = run.children.defer("output").order_by("pk"), _cases_by_child(run)
    if total > MAX_CHILDREN_SHOWN:
        shown = shown.filter(
            Q(status__in=(Status.FAILED, Status.CANCELLED)) | Q(pk__in=sorted(cases)[:MAX_CHILDREN_SHOWN])
        )
    return ChildSummary(
        total=total,
        ended=sum(count for status, _, count in counts if status in ENDED),
        counts=counts,
        with_a_person=len(cases),
        notable=[(child, cases.get(child.pk)) for child in shown[:MAX_CHILDREN_SHOWN]],
    )


def _cases_by_child(run: Run) -> dict[int, int]:
    """For each child that waits for a person, the first run that a person has: the child itself, or one below it."""
    ancestors = ("__".join(["parent"] * depth) for depth in range(1, MAX_CHILD_DEPTH + 1))
    waiting = Run.objects.filter(root=run.family_id, status=Status.WAITING, waits_for=WaitsFor.PERSON)
    lines = waiting.order_by("-pk").values_list("pk", *ancestors)
    return {line[line.index(run.pk) - 1]: line[0] for line in lines if run.pk in line[1:]}


UNATTENDED_AFTER = timedelta(seconds=15)


class RunProgress:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.state = RunState(earlier=turns.earlier_turns(run))
        self.timeline = Timeline(run.version.file, self.state.earlier)
        self.parts: ChildSummary | None = None
        self.pausing_for = ""  # who has asked for a pause that is still to come
        self.awaited_limit = ""  # the model or service whose rate limit it waits for
        self._is_played_back = bool(saved_case_rerun_ids([run]))
        self._guard = for_run(run)
        self._last_line_at = run.created_at

    def advance(self, until: int | None = None) -> tuple[list[Step], list[Step]]:
        """Refresh the run, its parts and its meters from the journal's new lines. Returns the new and changed steps."""
        run = self.run
        run.refresh_from_db(fields=["status", "waits_for", "last_seq", "due_at", "ended_at"])
        # Lines past the head that was just read would disagree with its status.
        last = run.last_seq if until is None else min(until, run.last_seq)
        lines = journal.read(run.pk, self.timeline.last_seq, last) if last > self.timeline.last_seq else []
        for line in lines:
            self.state.apply(line.event)
            for event in turns.events_for_guard(line.event, self.state.earlier):
                self._guard.observe(event)
            self._last_line_at = line.at
        if run.waits_for == WaitsFor.RUNS or (lines and any(visit.has_slept for visit in self.state.visits)):
            self.parts = parts if (parts := summarise_child_runs(run)).total else None
        asked = PauseRequest.objects.filter(run=run).values_list("by", flat=True)
        self.pausing_for = "" if self._is_ended_or_with_person else asked.first() or ""
        self.awaited_limit = pacing.limit_awaited_by(run)
        return self.timeline.feed(lines)

    @property
    def _is_ended_or_with_person(self) -> bool:
        return self.run.has_ended or self.run.waits_for == WaitsFor.PERSON

    @property
    def identity(self) -> Identity:
        return Identity.of(self.state)

    @property
    def can_pause(self) -> bool:
        return not (self._is_ended_or_with_person or self.pausing_for or self._is_played_back)

    @property
    def modes(self) -> dict[str, ModeOrOff]:
        return {kind: settings.effective_mode for kind, settings in policy_for(self.run.workflow_id).items()}

    @property
    def wakes_at(self) -> datetime | None:
        return self.run.due_at if self.run.waits_for == WaitsFor.TIME else None

    @property
    def has_table(self) -> bool:
        return self.state.ended is not None and has_downloadable_rows(self.state.ended.output)

    @property
    def is_unattended(self) -> bool:
        """Whether nobody has taken the run from the queue, or its worker's lease lapsed and no sweep has noticed."""
        if self.run.due_at is None:  # a child that waits for its turn
            return False
        since = {Status.QUEUED: self._last_line_at, Status.RUNNING: self.run.due_at}.get(Status(self.run.status))
        return since is not None and timezone.now() - since > UNATTENDED_AFTER

    @property
    def is_working(self) -> bool:
        return self.run.status == Status.RUNNING and not self.is_unattended

    @property
    def is_thinking(self) -> bool:
        return self.is_working and self.timeline.is_thinking and not self.awaited_limit

    @property
    def meters(self) -> list[Meter]:
        since = self.timeline.waiting_since if self.is_working and not self.awaited_limit else None
        return self._guard.meters(max(int((timezone.now() - since).total_seconds()), 0) if since else 0)

    @property
    def current_block(self) -> str:
        """The id of the block that the run is at. A run that failed or was cancelled keeps the one where it stopped."""
        return self.state.visit.block if self.state.visit else ""

    @property
    def visited_blocks(self) -> list[str]:
        return [visit.block for visit in self.state.visits]

    @property
    def blocks_of_items(self) -> list[str]:
        """The ids of the blocks that this run left to its items, each of which has a path of its own."""
        begun = (visit.block for visit in self.state.visits if visit.has_slept)
        return sorted({inner for block in begun for inner in blocks_inside(block, self.run.version.file)})

    @property
    def blocks_outside_item(self) -> list[str]:
        """For the run of one For each item, the ids of the blocks that are no part of it."""
        file, inside = self.run.version.file, self.run.is_item and self.state.started.inside
        return sorted(file.block.keys() - blocks_inside(inside, file)) if inside else []

    @property
    def writes_in_doubt(self) -> list[Step]:
        return [step for step, call in self._steps_with_calls() if call.is_in_doubt]

    @property
    def writes_made(self) -> list[Step]:
        return [step for step, call in self._steps_with_calls() if call.writes and call.standing == DONE]

    def _steps_with_calls(self) -> list[tuple[Step, Call]]:
        return [(step, step.call) for step in self.timeline.steps.values() if step.call]


PANELS = (
    "badges",
    "requester",
    "actions",
    "standing",
    "outcome",
    "plan",
    "parts",
    "path",
    "activity",
    "near",
    "calm",
    "judged",
)
NEAR_LIMIT = 0.66
_MODES = {"off": "Off", "watch": "Records", "nudge": "Nudges first", "handoff": "Asks a person"}


def fullness(meter: Meter) -> float:
    """How full a meter is, from 0 to 1. One with no limit is full once it counts anything."""
    return min(meter.value / meter.limit, 1) if meter.limit else float(meter.value > 0)


@dataclass(frozen=True)
class Gauge:
    """One trigger, with as many meters as it has limits. It may have none."""

    kind: AlarmKind
    effective_mode: ModeOrOff
    meters: list[Meter]
    fired: int

    @property
    def mode(self) -> str:
        has_no_score = self.kind == KINDS["risk"] and self.effective_mode != "off" and not self.meters
        return "Not fitted" if has_no_score else _MODES[self.effective_mode]

    @property
    def bars(self) -> list[tuple[str, int, bool]]:
        """Each meter's words, its percentage, and whether that is near the limit."""
        meters = [] if self.effective_mode == "off" else self.meters
        return [(meter.text, round(fullness(meter) * 100), fullness(meter) >= NEAR_LIMIT) for meter in meters]

    @property
    def stands_out(self) -> bool:
        """Whether the trigger has fired or is near a limit."""
        return bool(self.fired) or any(is_near for _, _, is_near in self.bars)


def render_panels(progress: RunProgress, user: User) -> dict[str, SafeString]:
    """Render the parts of the run page that are replaced whole. The page and its socket both use this."""
    run, meters = progress.run, progress.meters
    gauges = [
        Gauge(KINDS[kind], mode, [meter for meter in meters if meter.kind == kind], progress.timeline.fired[kind])
        for kind, mode in progress.modes.items()
    ]
    context = {
        "progress": progress,
        "run": run,
        "user": user,
        "plan": plan_of(progress.state),
        "near": [gauge for gauge in gauges if gauge.stands_out],
        "calm": [gauge for gauge in gauges if not gauge.stands_out],
        "label": label_of(run) if run.has_ended else None,
        "can_save": user.builds and can_save_as_draft(run, progress.state),
        "can_take_over": may_take_over(user, run) and progress.can_pause,
    }
    return {name: render_to_string(f"monitor/run_page/{name}.html", context) for name in PANELS}


def render_initial_panels(progress: RunProgress, user: User) -> dict[str, SafeString]:
    """Render a fresh page's panels, with the fold of calm meters. That is never resent, so stays as it was left."""
    panels = render_panels(progress, user)
    return panels | {"meters": render_to_string("monitor/run_page/meters.html", panels)}
