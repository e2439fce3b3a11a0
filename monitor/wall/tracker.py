"""What the wall knows of each run. All viewers share it, so that this process reads each journal line once."""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from time import monotonic
from uuid import UUID

from django.utils import timezone

from monitor.guard import for_run
from monitor.policies.store import policy_for
from monitor.run_page.progress import NEAR_LIMIT, fullness
from monitor.triggers.risk import RiskSettings
from monitor.watcher.kinds import ALARM_OUTCOMES, get_alarm_kind
from workflows.blocks import BLOCKS, label_of
from workflows.engine import events, journal, turns
from workflows.engine.guard import Calling, Thinking
from workflows.engine.state import RunState
from workflows.graph.file import WorkflowFile
from workflows.lib.values import in_words, shorten
from workflows.models import Run, Status, Version, WaitsFor

FORGET_AFTER_SECONDS = 60


@dataclass(frozen=True)
class Concern:
    """The learned risk if `is_learned`, and otherwise how far the nearest trigger is on its way to firing."""

    percent: int
    is_learned: bool
    is_high: bool
    words: str


@dataclass(frozen=True)
class AlarmSummary:
    """The alarms of one trigger, told by the latest."""

    label: str
    icon: str
    outcome: str
    reason: str
    count: int


@dataclass(frozen=True)
class RunSnapshot:
    doing: str
    since: datetime
    concern: Concern
    alarms: tuple[AlarmSummary, ...]


class RunTracker:
    def __init__(self, run: Run, file: WorkflowFile) -> None:
        self.looked_at = monotonic()
        self._file, self._state, self._guard = file, RunState(earlier=turns.earlier_turns(run)), for_run(run)
        self._last_seq, self._since = 0, run.created_at
        self._alarms: dict[str, AlarmSummary] = {}
        self._learned: tuple[RiskSettings, Concern] | None = None

    def refresh(self, run: Run, risk: RiskSettings) -> RunSnapshot:
        """Read the run's new journal lines, and return what the wall shows of it."""
        self.looked_at = monotonic()
        for line in journal.read(run.pk, self._last_seq, run.last_seq) if run.last_seq > self._last_seq else ():
            self._update_state_and_alarms(line)
        has_score = risk.mode != "off" and risk.score is not None and risk.score.trial.beats_chance
        concern = (has_score and self._learned_risk(risk)) or self._nearest_trigger_concern(run)
        return RunSnapshot(self._describe_activity(run), self._since, concern, tuple(self._alarms.values()))

    def _update_state_and_alarms(self, line: journal.JournalLine) -> None:
        event = line.event
        self._state.apply(event)
        for seen in turns.events_for_guard(event, self._state.earlier):
            self._guard.observe(seen)
        self._last_seq, self._learned = line.seq, None
        if not isinstance(event, events.Alarm):
            self._since = line.at
        elif event.kind != "asked":
            kind, earlier = get_alarm_kind(event.kind), self._alarms.get(event.kind)
            outcome = "went to a person" if event.mode == "handoff" else ALARM_OUTCOMES[event.mode]
            count = earlier.count + 1 if earlier else 1
            reason = "" if event.kind == "risk" else shorten(event.reason, 200)  # the risk is shown with its own
            self._alarms[event.kind] = AlarmSummary(kind.label, kind.icon, outcome, reason, count)

    def _learned_risk(self, settings: RiskSettings) -> Concern | None:
        """The run's learned risk, or None for the moment that it takes a new score to reach the guard."""
        if self._learned is None or self._learned[0] is not settings:
            calls = self._state.visit.open_calls if self._state.visit else []
            intent = Calling(calls[0].plan) if calls else Thinking()
            if (risk := self._guard.risk(intent)) is None:
                return None
            why = "; ".join(self._guard.risk_reasons(intent))
            self._learned = settings, Concern(round(risk * 100), True, risk > settings.threshold, why)
        return self._learned[1]

    def _nearest_trigger_concern(self, run: Run) -> Concern:
        waited = max(int((timezone.now() - self._since).total_seconds()), 0) if run.status == Status.RUNNING else 0
        meters = [meter for meter in self._guard.meters(waited) if meter.mode != "off" and meter.kind != "risk"]
        nearest = max(meters, key=fullness, default=None)
        if nearest is None or not (share := fullness(nearest)):
            return Concern(0, False, False, "")
        return Concern(round(share * 100), False, share >= NEAR_LIMIT, f"{nearest.label}: {nearest.text}")

    def _describe_activity(self, run: Run) -> str:
        visit = self._state.visit
        if run.status == Status.QUEUED:
            return "Waiting for a worker"
        if run.waits_for == WaitsFor.LIMIT:
            return "Waiting for a rate limit"
        if run.waits_for == WaitsFor.TIME:
            return f"Waiting until {run.due_at:%d %B %Y, %H:%M} UTC"
        if visit is None:
            return "Starting"
        block = self._file.block[visit.block]
        if visit.open_calls and BLOCKS[block.type].is_agent:
            return f"Using “{shorten(in_words(visit.open_calls[0].plan.tool), 60)}”"
        return "The model is thinking" if BLOCKS[block.type].is_agent else f"At “{shorten(label_of(block), 60)}”"


_tracks: dict[UUID, RunTracker] = {}
_tracks_lock = threading.Lock()


def snapshot_runs(runs: Collection[Run]) -> dict[int, RunSnapshot]:
    """What the wall shows of each run, by id. Runs that nobody has looked at lately are forgotten."""
    risks = {workflow: policy_for(workflow)["risk"] for workflow in {run.workflow_id for run in runs}}
    sights = {}
    with _tracks_lock:
        versions = Version.objects.in_bulk({run.version_id for run in runs if run.key not in _tracks})
        for run in runs:
            # Taken out while it reads, so that an error leaves no half-read track behind.
            track = _tracks.pop(run.key, None) or RunTracker(run, versions[run.version_id].file)
            risk = risks[run.workflow_id]
            assert isinstance(risk, RiskSettings)
            sights[run.pk], _tracks[run.key] = track.refresh(run, risk), track
        for key in [key for key, track in _tracks.items() if monotonic() - track.looked_at > FORGET_AFTER_SECONDS]:
            del _tracks[key]
    return sights
