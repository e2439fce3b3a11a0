"""How a run went, in the terms that a test case keeps: its path, ending, changes and result, and the decisions."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from workflows.builder.trials.authorship import Authorship, Marks, trace_authorship
from workflows.builder.trials.family import FamilyRun
from workflows.engine import events
from workflows.engine.journal import JournalLine
from workflows.lib.values import Json


class Change(BaseModel):
    tool: str
    arguments: Json
    marks: Marks | None = None


class Track(BaseModel):
    """What the run itself, or one that it started, did. `path` maps each block's id to its name, in order.

    Only a child has its `result` here. A track saved before results and marks were kept has None for `marks`.
    """

    where: str
    path: dict[str, str]
    ending: str
    ending_in_words: str
    changes: list[Change]
    result: Any = None
    marks: Marks | None = None


class Outcome(BaseModel):
    tracks: dict[str, Track]  # by address
    result: Any = None
    marks: Marks | None = None  # None also for a result that the builder typed

    def without_marks(self) -> Json:
        """As much as was kept before marks were."""
        track = {"marks": True, "result": True, "changes": {"__all__": {"marks"}}}
        return self.model_dump(exclude={"marks": True, "tracks": {"__all__": track}})  # type: ignore[arg-type]


class Played(BaseModel):
    """A person's decision, and the stop at which they took it."""

    address: str
    block: str
    kind: str
    where: str = ""
    decided: Json
    result: Any = None


def outcome_of(family: list[FamilyRun]) -> Outcome:
    authorship = trace_authorship(family)
    tracks = {member.address: _build_track(member, authorship) for member in family}
    result, marks = _marked_result(family[0], authorship)
    return Outcome(tracks=tracks, result=result, marks=marks)


def decisions_in(member: FamilyRun) -> Iterator[Played]:
    block, pause = "", None
    for line, following in zip(member.lines, [*member.lines[1:], None], strict=True):
        match event := line.event:
            case events.BlockStarted():
                block = event.block
            case events.Paused():
                pause = event
            case events.Decided() if pause:
                supplied = following.event if following and event.action == "supply" else None
                yield Played(
                    address=member.address,
                    block=block,
                    kind=pause.kind,
                    where=", ".join(filter(None, [f"“{member.block_label(block)}”", member.where])),
                    decided=event.as_json(),
                    result=supplied.result if isinstance(supplied, events.CallFinished) else None,
                )


def _marked_result(member: FamilyRun, authorship: Authorship) -> tuple[Any, Marks]:
    ended, visits = member.state.ended, member.state.visits
    return (ended.output, authorship.marks(member, visits[-1], ended.output)) if ended and visits else (None, {})


def _build_track(member: FamilyRun, authorship: Authorship) -> Track:
    """Sum up one run: the blocks that it passed, how it ended or where it stopped, and the changes it planned."""
    state = member.state
    path = {visit.block: member.block_label(visit.block) for visit in state.visits}
    at = f" at “{member.block_label(state.visit.block)}”" if state.visit else ""
    if pause := _undecided_pause(member.lines):
        ending, words = f"person {pause.kind}", f"stops for a person{at} ({pause.reason.rstrip('.')})"
    elif state.ended is None or _was_waiting_for_children(member.lines):
        ending, words = "waiting", f"waits for its parts{at}"
    elif state.ended.status == "succeeded":
        ending, words = "succeeded", "finishes"
    elif state.ended.status == "failed":
        ending, words = "failed", f"fails{at} ({state.ended.reason.rstrip('.')})"
    else:
        ending, words = "cancelled", f"is cancelled{at}"
    changes = [
        Change(
            tool=call.plan.tool,
            arguments=call.plan.arguments,
            marks=authorship.marks(member, visit, call.plan.arguments),
        )
        for visit in state.visits
        # The calls of a block without a model are tries at one and the same change.
        for call in (visit.calls if visit.conversation.messages and visit.task else visit.calls[-1:])
        if call.plan.effect != "read" and not call.plan.fault
    ]
    result, marks = _marked_result(member, authorship) if member.address else (None, {})
    return Track(
        where=member.where, path=path, ending=ending, ending_in_words=words, changes=changes, result=result, marks=marks
    )


def _undecided_pause(lines: list[JournalLine]) -> events.Paused | None:
    """The pause that nobody decided, if any. A run that was cancelled while it waited counts as stopping there."""
    stops = [line.event for line in lines if isinstance(line.event, events.Paused | events.Decided)]
    return stops[-1] if stops and isinstance(stops[-1], events.Paused) else None


def _was_waiting_for_children(lines: list[JournalLine]) -> bool:
    sleeps = [line.event for line in lines if isinstance(line.event, events.ChildrenStarted | events.Woke)]
    return bool(sleeps) and isinstance(sleeps[-1], events.ChildrenStarted)
