"""How a run went, in the terms that a test case keeps: its path, ending, changes and result, and the decisions."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from workflows.builder.trials.family import Member
from workflows.engine import events
from workflows.engine.journal import Line
from workflows.lib.values import Json


class Change(BaseModel):
    tool: str
    arguments: Json


class Track(BaseModel):
    """Of the run itself, or of one run that it started. `path` maps each block's id to its name, in order."""

    where: str
    path: dict[str, str]
    ending: str
    ending_in_words: str
    changes: list[Change]


class Outcome(BaseModel):
    tracks: dict[str, Track]  # by address
    result: Any = None


class Played(BaseModel):
    """A person's decision, and the stop at which they took it."""

    address: str
    block: str
    kind: str
    where: str = ""
    decided: Json
    result: Any = None


def outcome_of(family: list[Member]) -> Outcome:
    ended = family[0].state.ended
    return Outcome(tracks={one.address: _track(one) for one in family}, result=ended and ended.output)


def decisions_in(member: Member) -> Iterator[Played]:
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
                    where=", ".join(filter(None, [f"“{member.name(block)}”", member.where])),
                    decided=event.as_json(),
                    result=supplied.result if isinstance(supplied, events.CallFinished) else None,
                )


def _track(member: Member) -> Track:
    state = member.state
    path = {visit.block: member.name(visit.block) for visit in state.visits}
    at = f" at “{member.name(state.visit.block)}”" if state.visit else ""
    if pause := _unanswered(member.lines):
        ending, words = f"person {pause.kind}", f"stops for a person{at} ({pause.reason.rstrip('.')})"
    elif state.ended is None or _was_cancelled_asleep(member.lines):
        ending, words = "waiting", f"waits for its parts{at}"
    elif state.ended.status == "succeeded":
        ending, words = "succeeded", "finishes"
    elif state.ended.status == "failed":
        ending, words = "failed", f"fails{at} ({state.ended.reason.rstrip('.')})"
    else:
        ending, words = "cancelled", f"is cancelled{at}"
    changes = [
        Change(tool=call.plan.tool, arguments=call.plan.arguments)
        for visit in state.visits
        # The calls of a block without a model are tries at one and the same change.
        for call in (visit.calls if visit.conversation.messages and visit.task else visit.calls[-1:])
        if call.plan.effect != "read" and not call.plan.fault
    ]
    return Track(where=member.where, path=path, ending=ending, ending_in_words=words, changes=changes)


def _unanswered(lines: list[Line]) -> events.Paused | None:
    """A run that was cancelled while it waited counts as one that stops there: nobody decided its case."""
    last = next((one.event for one in reversed(lines) if isinstance(one.event, events.Paused | events.Decided)), None)
    return last if isinstance(last, events.Paused) else None


def _was_cancelled_asleep(lines: list[Line]) -> bool:
    sleeps = [one.event for one in lines if isinstance(one.event, events.ChildrenStarted | events.Woke)]
    return bool(sleeps) and isinstance(sleeps[-1], events.ChildrenStarted)
