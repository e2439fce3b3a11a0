"""A test run as the builder shows it: the blocks that it passed, and what went into and came out of each."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise

from django.utils import timezone

from workflows.agent.skills.decomposition import Checklist, PlanStep
from workflows.blocks import settings_of
from workflows.builder.trials.family import Member, block_that_started
from workflows.builder.versions.wording import settings_in_words
from workflows.engine import events
from workflows.engine.journal import Line
from workflows.engine.state import Call, Visit
from workflows.graph.block_kinds import kind_of
from workflows.lib.references import TooMuchInserted, fill
from workflows.lib.values import Json, in_words
from workflows.models import Status, WaitsFor

_BESIDE = ("on_failure", "tools")
_CALL_WORDS = {
    "ok": "Done",
    "error": "Failed",
    "supplied": "Answered by a person",
    "skipped": "Not made",
    "rejected": "Rejected",
    "unknown": "Outcome unknown",
}


@dataclass(frozen=True)
class Step:
    """One visit to a block. `started` is every run that it started, and `items` those that are items of its list."""

    member: Member
    visit: Visit
    lines: list[Line]
    depth: int
    started: list[Member]
    items: list[Member]
    chosen: Member | None

    @property
    def name(self) -> str:
        return self.member.name(self.visit.block)

    @property
    def plan(self) -> list[PlanStep]:
        return Checklist(self.visit).steps

    @property
    def is_done(self) -> bool:
        return self.visit is not self.member.state.visit

    @property
    def mark(self) -> str:
        run = self.member.run
        if self.is_done:
            return "done"
        return "running" if run.waits_for in (WaitsFor.RUNS, WaitsFor.TIME) else run.status

    @property
    def status(self) -> str:
        return "Done" if self.is_done else standing_of(self.member)

    @property
    def seconds(self) -> float:
        until = self.lines[-1].at if self.is_done or self.member.state.ended or self.member.state.pause else None
        return ((until or timezone.now()) - self.lines[0].at).total_seconds()

    @property
    def tokens(self) -> tuple[int, int]:
        return tokens_in([*self.lines, *(line for member in self.started for line in member.lines)])

    @property
    def is_simulated(self) -> bool:
        is_wait = (
            kind_of(self.member.file.block[self.visit.block]).waits_for_time and self.member.state.started.simulate
        )
        return is_wait or any(call.end and call.end.simulated for call in self.visit.calls)

    @property
    def given(self) -> Json:
        """Its settings with the values filled in. Those that say nothing of this run are left out."""
        state, file = self.member.state, self.member.file
        block = file.block[self.visit.block]
        if block.is_start:
            return _labelled(state.input, self)
        settings = settings_of(block)
        shown = settings_in_words(settings, lambda template: _filled(template, state.outputs))
        fields = type(settings).model_fields
        idle = {one.title for name, one in fields.items() if name in _BESIDE or getattr(settings, name) == one.default}
        return {label: value for label, value in shown.items() if label not in idle}

    @property
    def gave(self) -> object:
        ended = self.member.state.ended
        if ended and ended.status == "succeeded" and self.visit is self.member.state.visits[-1]:
            return ended.output
        return _labelled(self.member.state.outputs.get(self.visit.block, {}), self)

    @property
    def left_by(self) -> str:
        ports = settings_of(self.member.file.block[self.visit.block]).ports()
        finished = next((one.event for one in self.lines if isinstance(one.event, events.BlockFinished)), None)
        if finished is None or len(ports) < 2:
            return ""
        return next((port.label for port in ports if port.name == finished.port), ports[0].label)

    @property
    def calls(self) -> list[tuple[str, str, Call]]:
        return [
            (in_words(call.plan.tool), _CALL_WORDS[call.end.outcome] if call.end else "Not made yet", call)
            for call in self.visit.calls
        ]

    @property
    def troubles(self) -> list[str]:
        told = (events.BlockFailed, events.ModelFailed, events.Alarm, events.RunEnded)
        return list(
            dict.fromkeys(one.event.reason for one in self.lines if isinstance(one.event, told) and one.event.reason)
        )


def steps_of(family: list[Member], chosen: Collection[int]) -> list[Step]:
    """After a For each come the steps of one item: a `chosen` one, or else the first that needs a look."""
    children: dict[tuple[int, str], list[Member]] = {}
    for member in family[1:]:
        children.setdefault((member.run.parent_id or 0, block_that_started(member.run)), []).append(member)

    def offspring(member: Member, block: str) -> list[Member]:
        own = children.get((member.run.pk, block), [])
        return [*own, *(one for child in own for visit in child.state.visits for one in offspring(child, visit.block))]

    def walk(member: Member, depth: int) -> Iterator[Step]:
        starts = [n for n, line in enumerate(member.lines) if isinstance(line.event, events.BlockStarted)]
        for visit, (first, last) in zip(member.state.visits, pairwise([*starts, len(member.lines)]), strict=True):
            items = [one for one in children.get((member.run.pk, visit.block), []) if one.run.step == visit.block]
            item = min(items, key=lambda one: _interest(one, chosen), default=None)
            yield Step(member, visit, member.lines[first:last], depth, offspring(member, visit.block), items, item)
            if item:
                yield from walk(item, depth + 1)

    return list(walk(family[0], 0))


def links_taken(steps: list[Step]) -> list[tuple[str, str]]:
    members = {step.member.run.pk: step.member.state for step in steps}
    paths = [[state.started.inside, *(visit.block for visit in state.visits)] for state in members.values()]
    return [link for path in paths for link in pairwise(path) if link[0]]


def standing_of(member: Member) -> str:
    run = member.run
    return str(WaitsFor(run.waits_for).label if run.waits_for else Status(run.status).label)


def tokens_in(lines: list[Line]) -> tuple[int, int]:
    replies = [line.event for line in lines if isinstance(line.event, events.ModelReplied)]
    return sum(reply.tokens_in for reply in replies), sum(reply.tokens_out for reply in replies)


def _interest(item: Member, chosen: Collection[int]) -> tuple[bool, bool, bool]:
    return item.run.pk not in chosen, not item.state.pause, item.run.status != Status.FAILED


def _labelled(values: Json, step: Step) -> Json:
    labels = {one.name: one.label for one in settings_of(step.member.file.block[step.visit.block]).outputs()}
    return {labels.get(name, name): value for name, value in values.items()}


def _filled(template: str, outputs: Json) -> object:
    try:
        return fill(template, outputs).value
    except TooMuchInserted as error:
        return str(error)
