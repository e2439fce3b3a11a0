"""A test run as the builder shows it: the blocks that it passed, and what went into and came out of each."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise

from django.utils import timezone

from workflows.agent.skills.decomposition import Checklist, PlanStep
from workflows.blocks import settings_of
from workflows.builder.trials.family import FamilyRun, block_that_started
from workflows.builder.versions.wording import settings_in_words
from workflows.engine import events
from workflows.engine.call import Call
from workflows.engine.journal import JournalLine
from workflows.engine.run_values import RunValues
from workflows.engine.state import Visit
from workflows.graph.block_kinds import kind_of
from workflows.lib.references import TooMuchInserted, fill
from workflows.lib.values import Json, in_words
from workflows.models import Status, WaitsFor

_NOT_SHOWN = ("on_failure", "tools")
_CALL_WORDS = {
    "ok": "Done",
    "error": "Failed",
    "supplied": "Answered by a person",
    "skipped": "Not made",
    "rejected": "Rejected",
    "unknown": "Outcome unknown",
}


@dataclass(frozen=True)
class TraceStep:
    """One visit to a block. `started` is every run that it started, and `items` those that are items of its list."""

    member: FamilyRun
    visit: Visit
    lines: list[JournalLine]
    depth: int
    started: list[FamilyRun]
    items: list[FamilyRun]
    chosen: FamilyRun | None

    @property
    def name(self) -> str:
        return self.member.block_label(self.visit.block)

    @property
    def plan(self) -> list[PlanStep]:
        return Checklist(self.visit).steps

    @property
    def is_done(self) -> bool:
        return self.visit is not self.member.state.visit

    @property
    def mark(self) -> str:
        """The status by which the canvas marks this block."""
        run = self.member.run
        if self.is_done:
            return "done"
        return "running" if run.waits_for in (WaitsFor.RUNS, WaitsFor.TIME, WaitsFor.LIMIT) else run.status

    @property
    def status(self) -> str:
        return "Done" if self.is_done else status_label(self.member)

    @property
    def seconds(self) -> float:
        until = self.lines[-1].at if self.is_done or self.member.state.ended or self.member.state.pause else None
        return ((until or timezone.now()) - self.lines[0].at).total_seconds()

    @property
    def tokens(self) -> tuple[int, int]:
        return count_tokens([*self.lines, *(line for member in self.started for line in member.lines)])

    @property
    def is_simulated(self) -> bool:
        """Whether any call of this step was simulated, or it is a wait for a time in a simulated run."""
        is_wait = (
            kind_of(self.member.file.block[self.visit.block]).waits_for_time and self.member.state.started.simulate
        )
        return is_wait or any(call.end and call.end.simulated for call in self.visit.calls)

    @property
    def given(self) -> Json:
        """The block's settings with the values filled in. Those that say nothing of this run are left out."""
        state, file = self.member.state, self.member.file
        block = file.block[self.visit.block]
        if block.is_start:
            return _label_outputs(state.input, self)
        settings = settings_of(block)
        shown = settings_in_words(settings, lambda template: _fill_or_error(template, state.outputs))
        fields = type(settings).model_fields
        idle = {f.title for name, f in fields.items() if name in _NOT_SHOWN or getattr(settings, name) == f.default}
        return {label: value for label, value in shown.items() if label not in idle}

    @property
    def gave(self) -> object:
        """The block's outputs by label, or the run's result if this step ended it."""
        ended = self.member.state.ended
        if ended and ended.status == "succeeded" and self.visit is self.member.state.visits[-1]:
            return ended.output
        return _label_outputs(self.member.state.outputs.get(self.visit.block, {}), self)

    @property
    def left_by(self) -> str:
        """The label of the port that the run took, if the block has several."""
        ports = settings_of(self.member.file.block[self.visit.block]).ports()
        finished = next((line.event for line in self.lines if isinstance(line.event, events.BlockFinished)), None)
        if finished is None or len(ports) < 2:
            return ""
        return next((port.label for port in ports if port.name == finished.port), ports[0].label)

    @property
    def calls(self) -> list[tuple[str, str, Call]]:
        """Each call of this step as (its tool in words, its outcome in words, the call)."""
        return [
            (in_words(call.plan.tool), _CALL_WORDS[call.end.outcome] if call.end else "Not made yet", call)
            for call in self.visit.calls
        ]

    @property
    def troubles(self) -> list[str]:
        """The reasons for the failures, alarms and ending in this step, each once."""
        kinds = (events.BlockFailed, events.ModelFailed, events.Alarm, events.RunEnded)
        reasons = (line.event.reason for line in self.lines if isinstance(line.event, kinds))
        return list(dict.fromkeys(filter(None, reasons)))


def trace_steps(family: list[FamilyRun], chosen: Collection[int]) -> list[TraceStep]:
    """List a run's steps. After a For each come those of one item: a `chosen` one, or the first that needs a look."""
    children: dict[tuple[int, str], list[FamilyRun]] = {}
    for member in family[1:]:
        children.setdefault((member.run.parent_id or 0, block_that_started(member.run)), []).append(member)

    def offspring(member: FamilyRun, block: str) -> list[FamilyRun]:
        own = children.get((member.run.pk, block), [])
        return [*own, *(run for child in own for visit in child.state.visits for run in offspring(child, visit.block))]

    def walk(member: FamilyRun, depth: int) -> Iterator[TraceStep]:
        starts = [n for n, line in enumerate(member.lines) if isinstance(line.event, events.BlockStarted)]
        for visit, (first, last) in zip(member.state.visits, pairwise([*starts, len(member.lines)]), strict=True):
            items = [child for child in children.get((member.run.pk, visit.block), []) if child.run.step == visit.block]
            item = min(items, key=lambda child: _chosen_paused_failed_first(child, chosen), default=None)
            yield TraceStep(member, visit, member.lines[first:last], depth, offspring(member, visit.block), items, item)
            if item:
                yield from walk(item, depth + 1)

    return list(walk(family[0], 0))


def links_taken(steps: list[TraceStep]) -> list[tuple[str, str]]:
    members = {step.member.run.pk: step.member.state for step in steps}
    paths = [[state.started.inside, *(visit.block for visit in state.visits)] for state in members.values()]
    return [link for path in paths for link in pairwise(path) if link[0]]


def status_label(member: FamilyRun) -> str:
    run = member.run
    return str(WaitsFor(run.waits_for).label if run.waits_for else Status(run.status).label)


def count_tokens(lines: list[JournalLine]) -> tuple[int, int]:
    replies = [line.event for line in lines if isinstance(line.event, events.ModelReplied)]
    return sum(reply.tokens_in for reply in replies), sum(reply.tokens_out for reply in replies)


def _chosen_paused_failed_first(item: FamilyRun, chosen: Collection[int]) -> tuple[bool, bool, bool]:
    return item.run.pk not in chosen, not item.state.pause, item.run.status != Status.FAILED


def _label_outputs(values: Json, step: TraceStep) -> Json:
    labels = {output.name: output.label for output in settings_of(step.member.file.block[step.visit.block]).outputs()}
    shown = RunValues({}, step.member.file).with_numbers(step.visit.block, values)
    return {labels.get(name, name): value for name, value in shown.items()}


def _fill_or_error(template: str, outputs: Json) -> object:
    try:
        return fill(template, outputs).value
    except TooMuchInserted as error:
        return str(error)
